"""A table on its way out, and the one loop that writes it in any format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from itertools import chain
from typing import IO, Any, NamedTuple

from pcatool.data.block import Block
from pcatool.data.store import Store, StreamStore
from pcatool.writing.formats import FORMATS
from pcatool.writing.label_types import with_steady_types
from pcatool.writing.numbers import finished
from pcatool.writing.options import Style

_PIECE_CELLS = 1 << 17
_NARROW = 32


class Sheet(NamedTuple):
    names: Sequence[str]  # of the columns of numbers
    labels: Sequence[str] = ()
    slots: Sequence[int] | None = None  # columns of numbers left of each label; None is none
    named: bool = True
    rows: int | None = None
    # Widens a piece just before it is written, for results too large to make a block at a time.
    expand: Callable[[Block], Block] | None = None
    title: str = "scores"  # also its file's name in a folder of results
    is_by_feature: bool = False  # a row is a feature or a component, not one of the input's rows
    has_gaps: bool = False  # NaN is an empty cell, where it would otherwise be an overflow
    places: Sequence[int] = ()  # which order the labels that share a slot

    def runs(self) -> list[int | slice]:
        """The columns from left to right: a label's position, or a run of the numbers."""
        runs: list[int | slice] = []
        done = 0
        slots = self.slots or [0] * len(self.labels)
        places = self.places or slots
        for label in sorted(range(len(slots)), key=lambda at: (slots[at], places[at])):
            if slots[label] > done:
                runs.append(slice(done, slots[label]))
            runs.append(label)
            done = slots[label]
        return [*runs, slice(done, len(self.names))] if done < len(self.names) else runs

    def header(self) -> list[str]:
        runs = self.runs()
        return [
            n for r in runs for n in ([self.labels[r]] if isinstance(r, int) else self.names[r])
        ]

    def unique_header(self) -> list[str]:
        """The header, for formats in which no name may stand twice."""
        header = self.header()
        taken, counts, keys = set(header), dict.fromkeys(header, 0), []
        for name in header:
            counts[name] += 1
            while counts[name] > 1 and f"{name}_{counts[name]}" in taken:
                counts[name] += 1
            keys.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
        return keys

    def as_vector(self, name: str) -> Sheet:
        """The same columns, with one in the place of all the numbers."""
        return self._replace(names=[name], slots=[min(slot, 1) for slot in self.slots or ()])


class Encoding(NamedTuple):
    """A format's writer. `encode` runs on any thread; `write` gets its results in order."""

    encode: Callable[[Block], Any]
    write: Callable[[IO[bytes], Iterator[Any]], None]
    warnings: Sequence[str] = ()  # filled as it goes


def write_sheet(sheet: Sheet, store: Store, style: Style, file: IO[bytes]) -> None:
    form, job, width = FORMATS[style.format], store.job, len(sheet.names)
    if sheet.rows is None and form.is_matrix:
        sheet = sheet._replace(rows=sum(store.map(lambda block: block.rows)))
    if style.header is not None:
        sheet = sheet._replace(named=style.header)
    if style.vector_column:
        sheet = sheet.as_vector(style.vector_column)
    module = "aligned" if style.is_aligned else form.module
    encoding: Encoding = import_module(f"{__package__}.formats.{module}").encoding(sheet, style)
    most_rows = max(1, _PIECE_CELLS // max(width, 1))

    def encode(piece: Block) -> Any:
        piece = sheet.expand(piece) if sheet.expand else piece
        return encoding.encode(piece.with_values(finished(piece.dense, style, sheet.has_gaps)))

    def pieces(block: Block) -> list[Block]:
        return block.cut(most_rows) if block.rows else []

    encoded: Iterator[Any]
    # Rows of text that are answered as they arrive cannot wait for the types of later ones.
    is_live = form.is_text and style.is_stream and isinstance(store, StreamStore)
    if form.is_typed and sheet.labels and not is_live:
        encoded = job.map(encode, chain.from_iterable(map(pieces, with_steady_types(store))))
    # A narrow result's blocks are small, and a second pool of threads would cost more than they do.
    elif store.in_memory and width <= _NARROW and not (store.sparse or sheet.expand):
        encoded = chain.from_iterable(store.map(lambda block: list(map(encode, pieces(block)))))
    else:
        encoded = job.map(encode, chain.from_iterable(store.map(pieces)))
    try:
        encoding.write(file, encoded)
    finally:
        for message in encoding.warnings:
            job.warn_once(message)

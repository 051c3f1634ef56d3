"""A table on its way out, and the one loop that writes it in any format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.writing.formats import FORMATS

_PIECE_CELLS = 1 << 17
_NARROW = 32
_EXACT_POWERS = 10.0 ** np.arange(23)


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

    def runs(self) -> list[int | slice]:
        """The columns from left to right: a label's position, or a run of the numbers."""
        runs: list[int | slice] = []
        done = 0
        slots = self.slots or [0] * len(self.labels)
        for label in sorted(range(len(slots)), key=slots.__getitem__):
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


class Style(NamedTuple):
    format: str
    precision: int | None = None
    header: bool | None = None
    is_stream: bool = False
    is_terminal: bool = False


class Encoding(NamedTuple):
    """A format's writer. `encode` runs on any thread; `write` gets its results in order."""

    encode: Callable[[Block], Any]
    write: Callable[[IO[bytes], Iterator[Any]], None]


def write_sheet(sheet: Sheet, store: Store, style: Style, file: IO[bytes]) -> None:
    module = FORMATS[style.format].module
    if sheet.rows is None and module == "npy":
        sheet = sheet._replace(rows=sum(store.map(lambda block: block.rows)))
    if style.header is not None:
        sheet = sheet._replace(named=style.header)
    encoding: Encoding = import_module(f"{__package__}.formats.{module}").encoding(sheet, style)
    most_rows = max(1, _PIECE_CELLS // len(sheet.names))

    def encode(piece: Block) -> Any:
        piece = sheet.expand(piece) if sheet.expand else piece
        values = piece.dense
        if style.precision and np.isfinite(values).all():
            values = rounded(values, style.precision)
        if not np.isfinite(values).all():
            raise PcaError("a result is too large for a float to hold.\nFit with --scale.")
        return encoding.encode(piece._replace(values=np.ascontiguousarray(values, np.float64)))

    def pieces(block: Block) -> list[Block]:
        return block.cut(most_rows) if block.rows else []

    encoded: Iterator[Any]
    # A narrow result's blocks are small, and a second pool of threads would cost more than they do.
    if store.in_memory and len(sheet.names) <= _NARROW and not (store.sparse or sheet.expand):
        encoded = chain.from_iterable(store.map(lambda block: list(map(encode, pieces(block)))))
    else:
        encoded = store.job.map(encode, chain.from_iterable(store.map(pieces)))
    encoding.write(file, encoded)


def rounded(values: Array, digits: int) -> Array:
    """To `digits` significant digits, such that the shortest spelling has no more."""
    if digits >= 17:
        return values
    sizes = np.where(values == 0, 1, abs(values))
    shifts = digits - 1 - np.floor(np.log10(sizes)).astype(np.intp)
    powers = _EXACT_POWERS.take(abs(shifts), mode="clip")
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = np.where(shifts >= 0, values * powers, values / powers)
        whole = np.rint(scaled)
        result: Array = np.where(shifts >= 0, whole / powers, whole * powers)
    # An inexact power of ten, or a product that lands near a half, could round the wrong way.
    is_sure = (abs(shifts) < len(_EXACT_POWERS)) & (
        abs(scaled - whole) < 0.5 - 10.0 ** (digits - 15)
    )
    result[~is_sure] = [float(f"{value:.{digits}g}") for value in values[~is_sure].tolist()]
    return result

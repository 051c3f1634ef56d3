"""Embeddings that were saved as text: a cell such as [0.1, -0.4, 2.0] is a run of features."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels
from pcatool.data.packing import unpacked
from pcatool.data.table import Columns
from pcatool.data.values import Array, first_cell, pick_columns
from pcatool.errors import Place, PlacedError, quoted
from pcatool.reading.formats.typed import number_labels, ragged_list, vector_size
from pcatool.reading.options import Reading
from pcatool.reading.scan.cells import Spans
from pcatool.reading.scan.numbers import (
    MISSING,
    NUMBER,
    NumberStyle,
    label_spans,
    read_cell,
    read_numbers,
)
from pcatool.reading.source import FEATURE, LABEL, Part, Schema, Selection, Source
from pcatool.system.job import Job

_LIST = re.compile(r"\s*\[[-+.,\deE\sNanul]*\d[-+.,\deE\sNanul]*\]\s*")
_PARTS_ITEMS = np.isin(np.arange(256), list(b"[], \t\r\n"))


def list_size(texts: Iterable[str]) -> int:
    """The length of the lists that most of a column's `texts` hold; 0 if they hold none."""
    texts = list(texts)
    lists = [text for text in texts if _LIST.fullmatch(text)]
    if 2 * len(lists) <= len(texts):
        return 0
    sizes = [len(text.strip(" []\r\n").replace(",", " ").split()) for text in lists]
    size = vector_size(sizes, are_whole=not any("." in text for text in lists))
    return size if size > 1 else 0  # [1] is a footnote


def with_lists_read(source: Source, options: Reading, job: Job, expected: Columns | None) -> Source:
    """`source`, with a feature for each item of its lists. As in Parquet, the rest are labels."""
    stored = source.schema
    carried = (*expected.labels, *expected.excluded) if expected else ()
    lists = {at: size for at, size in stored.text_lists.items() if stored.names[at] not in carried}
    if not lists:
        return source
    sizes = np.array([lists.get(at, 1) for at in range(len(stored.names))])
    owners, firsts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    is_item, style = sizes[owners] > 1, NumberStyle(".", options.na)
    schema = Schema(
        [
            f"{stored.names[owner]}_{at - firsts[owner] + 1}"
            if is_item[at]
            else stored.names[owner]
            for at, owner in enumerate(owners.tolist())
        ],
        np.where(is_item, FEATURE, np.maximum(stored.roles[owners], LABEL)),
        stored.named,
        stored.layout,
        {stored.names[at]: range(firsts[at], firsts[at] + size) for at, size in lists.items()},
        numeric_labels=firsts[stored.roles == FEATURE].tolist(),
    )

    def convert(selection: Selection, read: Selection, part: Part) -> Part:
        if not (block := part.block):
            return part
        labels = dict(zip(read.labels, block.labels, strict=True))
        place = partial(_place_of, part)
        items = {
            at: _items(labels[at], size, style, partial(place, stored.names[at]))
            for at, size in lists.items()
            if at in labels
        }
        # The plain features come first, and then each list's items.
        held = [*firsts[read.features], *(firsts[at] + i for at in items for i in range(lists[at]))]
        where = np.zeros(len(owners), np.intp)
        where[held] = np.arange(len(held))
        numbers = np.hstack([unpacked(block.dense), *items.values()])
        values = pick_columns(numbers, where[selection.features])
        if (gaps := np.isnan(values)).any():
            row, feature = first_cell(values, gaps)
            part = part._replace(gap=place(schema.names[selection.features[feature]], row))
        columns = (
            number_labels(numbers[:, [where[at]]]) if is_item[at] else labels[owners[at]]
            for at in selection.labels
        )
        return part._replace(block=Block(values, tuple(columns)))

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        features = selection.features
        texts = {*owners[features[is_item[features]]], *owners[list(selection.labels)]}
        read = Selection(owners[features[~is_item[features]]], sorted(map(int, texts)))
        return job.map(partial(convert, selection, read), source.parts(read, span))

    return source._replace(schema=schema, parts=parts, sample=None)


def _place_of(part: Part, name: str, row: int) -> Place:
    return part.findings.place_of(row)._replace(column=quoted(name))


def _items(column: Labels, size: int, style: NumberStyle, place: partial[Place]) -> Array:
    """Rows x `size`. An empty list, or a mark for missing, is a row of missing cells."""
    cells = label_spans(column)
    edges = np.flatnonzero(np.diff(_PARTS_ITEMS[cells.data], prepend=True))
    items = Spans(cells.data, edges[::2].copy(), edges[1::2].copy())
    counts = np.diff(np.searchsorted(items.starts, cells.ends), prepend=0)
    is_list = counts == size
    for row in np.flatnonzero(~is_list & (counts > 0)).tolist():
        if read_cell(cells.at([row]).texts()[0], style)[1] != MISSING:
            raise PlacedError(place(row), ragged_list(int(counts[row]), size))
    items = items.at(np.repeat(is_list, counts))
    numbers, kinds = read_numbers(items, style)
    if (faulty := (kinds != NUMBER) & (kinds != MISSING)).any():
        first = int(faulty.argmax())
        raise PlacedError(
            place(int(np.flatnonzero(is_list)[first // size])),
            f"{quoted(items.at([first]).texts()[0])} in the list is not a finite number.\n"
            "Correct it, or mark it as missing with --na.",
        )
    values = np.full((len(counts), size), np.nan)
    values[is_list] = numbers.reshape(-1, size)
    return values

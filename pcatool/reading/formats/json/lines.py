"""JSON Lines: one object, or one array of cells, a line. The first lines give the columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from pcatool.errors import PcaError, Place, PlacedError, listed, quoted
from pcatool.reading.columns.roles import FIRST_ROWS
from pcatool.reading.formats.json.rows import NUMBER_TYPES, JsonRows, as_texts, fits, is_missing
from pcatool.reading.formats.json.scan import template_of
from pcatool.reading.formats.records import (
    TEXT_ROWS,
    Field,
    Picked,
    records_schema,
    sampler,
    with_texts_read,
    without_names,
)
from pcatool.reading.formats.typed import typed_part, vector_size
from pcatool.reading.scan.lines import Chunk, chunks, first_lines, narrow_to_lines, skip_lines
from pcatool.reading.scan.numbers import NumberStyle
from pcatool.reading.source import Part, Request, Selection, Source

_SAMPLE_BYTES = 1 << 20
# With its key, a cell is about this long. Chunks are sized by their cells.
_CELL_BYTES = 15
# Rows that each have keys of their own would make a table that is all gaps, and of any size.
_CELLS_ANYHOW, _CELLS_PER_VALUE = 1 << 22, 100


def open_source(request: Request) -> Source:
    try:
        table = _JsonTable(request)
    except PlacedError as error:
        raise error.within(request.stream.name, 0) from None
    sample = sampler(table.fields, table.schema, table.sample.first_numbers, request.options.na)
    return Source(request.stream.name, table.schema, table.parts, table.extent, sample=sample)


class _JsonTable:
    def __init__(self, request: Request) -> None:
        self.request, stream, options = request, request.stream, request.options
        opening = first_lines(stream, _SAMPLE_BYTES)
        sample = self.sample = JsonRows(opening, NumberStyle(".", options.na))
        self.first: Any = next(iter(sample.rows), {})
        sample.check_like(self.first)
        self.header_lines = sample.lines[0] if _has_header(sample, options.header) else 0
        if self.header_lines:
            del sample.rows[0], sample.lines[0]
        names: Any = self.first if self.header_lines else None
        self.fields, sample.style = _fields(sample, names, request)
        if not self.fields:
            raise PcaError(f"{stream.name} is empty: it has no rows to read.")
        _check_filling(sample, self.fields)
        self.schema = records_schema(
            self.fields, stream.name, "jsonl", sample.first_numbers, sample.style, request.job
        )
        if type(self.first) is list and not self.header_lines:
            self.schema = without_names(self.schema)
        skip_lines(stream, self.header_lines)
        self.extent, self.keys = stream.extent(), {field.key for field in self.fields}
        ending = b"\r\n" if opening.endswith(b"\r\n") else b"\n"
        self.template = template_of(sample.line_of(0) + ending, sample.rows[0], self.fields)

    def parts(self, selection: Selection, span: range | None) -> Iterator[Part]:
        stream, extent, picked = self.request.stream, self.extent, Picked(self.fields, selection)
        if span is None or not extent or span.start == extent.start:
            yield Part(None, self.header_lines)
        if span is not None and extent:
            narrow_to_lines(stream, span, extent)
        types = {field.key: self._label_type(field) for field in picked.labels}
        convert = partial(self._part, picked, types)
        yield from self.request.job.map(convert, chunks(stream, None, _CELL_BYTES))

    def _label_type(self, field: Field) -> type:
        cells = [cell for cell in self.sample.label_cells(field.key) if cell is not None]
        return next((kind for kind in (bool, int, float) if cells and fits(cells, kind)), str)

    def _part(self, picked: Picked, types: dict[Any, type], chunk: Chunk) -> Part:
        style, options = self.sample.style, self.request.options
        if block := self.template and self.template.block(chunk.raw, picked, types, style):
            part = typed_part(block, picked.selection, self.schema, options)
            return part._replace(gap=part.gap and Place(part.gap.line, part.gap.column))
        found = JsonRows(chunk.raw, style)
        if not found.rows:
            return Part(None, found.line_count)
        found.check_like(self.first)
        _check_filling(found, picked.fields)
        block = picked.block(
            len(found.rows), found.numbers, lambda f: found.labels(f.key, types[f.key])
        )

        def at_line(place: Place) -> Place:
            return Place(found.lines[place.line - 1], place.column)

        try:
            part = typed_part(block, picked.selection, self.schema, options)
        except PlacedError as error:
            raise PlacedError(at_line(error.place), error.problem) from None
        keys = dict.fromkeys(chain.from_iterable(found.rows)) if type(self.first) is dict else ()
        late = (f"the key {quoted(key)}" for key in keys if key not in self.keys)
        gap = part.gap and at_line(part.gap)
        return Part(part.block, found.line_count, gap, unread=list(islice(late, 5)))


def _has_header(sample: JsonRows, told: bool | None) -> bool:
    """A first array of texts, of which one stands over a number."""
    if not sample.rows or type(sample.rows[0]) is not list or told is not None:
        return bool(told and sample.rows and type(sample.rows[0]) is list)
    names, *rows = sample.rows[:FIRST_ROWS]
    are_texts = all(type(name) is str for name in names)
    return are_texts and any(type(cell) in (int, float, list) for row in rows for cell in row)


def _fields(
    sample: JsonRows, names: Sequence[Any] | None, request: Request
) -> tuple[list[Field], NumberStyle]:
    """The columns, and how numbers are written in those that have text."""
    columns: dict[Any, list[Any]] = defaultdict(list)
    for row in sample.rows:
        for key, cell in row.items() if type(row) is dict else enumerate(row):
            if len(cells := columns[key]) < TEXT_ROWS and cell is not None:
                cells.append(cell)
    fields = []
    for key, cells in columns.items():
        name = key if type(key) is str else str(names[key]) if names else f"x{key + 1}"
        fields.append(_field(Field(name, key, True), cells, sample.style))
    # The first line of a pipe is no guide to a column that a model has as a label.
    labels = request.expected.labels if request.expected else ()
    texts = {f.key: as_texts(columns[f.key]) for f in fields if f.is_text and f.name not in labels}
    return with_texts_read(fields, texts, request.options)


def _field(field: Field, cells: list[Any], style: NumberStyle) -> Field:
    if (types := set(map(type, cells))) <= NUMBER_TYPES:
        return field
    cells = [cell for cell in cells[:FIRST_ROWS] if not is_missing(cell, style)]
    lists = [c for c in cells if type(c) is list and set(map(type, c)) <= NUMBER_TYPES - {bool}]
    if 2 * len(lists) > len(cells):
        are_whole = float not in map(type, chain.from_iterable(lists))
        size = vector_size(list(map(len, lists)), are_whole)
        return field._replace(is_numeric=size > 0, size=size)
    return field._replace(is_numeric=False, is_text=not types <= {list, dict})


def _check_filling(found: JsonRows, fields: Sequence[Field]) -> None:
    cells = len(found.rows) * len(fields)
    if cells > _CELLS_ANYHOW and cells > _CELLS_PER_VALUE * sum(map(len, found.rows)):
        raise PlacedError(
            Place(found.lines[0]),
            f"the rows from here on have under one in {_CELLS_PER_VALUE} of their "
            f"{len(fields):,} keys each ({listed([f.name for f in fields], 3)}).\n"
            "Give every row the same keys, or save a sparse table as svmlight or MatrixMarket.",
        )

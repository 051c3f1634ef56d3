"""JSON Lines: one object, or one array of cells, a line. The first lines give the columns."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

from pcatool.errors import PcaError, Place, PlacedError, listed, quoted
from pcatool.reading.formats.json_rows import NUMBER_TYPES, JsonRows, fits, is_missing
from pcatool.reading.records import Field, Picked, records_schema, vector_size, without_names
from pcatool.reading.roles import FIRST_ROWS
from pcatool.reading.scan.lines import Chunk, chunks, first_lines, narrow_to_lines, skip_lines
from pcatool.reading.scan.numbers import NUMBER, NumberStyle, read_cell
from pcatool.reading.source import Part, Request, Selection, Source
from pcatool.reading.typed import typed_part

_SAMPLE_BYTES = 1 << 20
# Rows that each have keys of their own would make a table that is all gaps, and of any size.
_CELLS_ANYHOW, _CELLS_PER_VALUE = 1 << 22, 100
# Leading zeros, or more digits than a measurement has.
_CODE = re.compile(r"\s*(0\d+|\d{16,})\s*")


def open_source(request: Request) -> Source:
    stream, job, style = request.stream, request.job, NumberStyle(".", request.options.na)
    try:
        sample = JsonRows(first_lines(stream, _SAMPLE_BYTES), style)
        first: Any = next(iter(sample.rows), {})
        sample.check_like(first)
        header_lines = sample.lines[0] if _has_header(sample, request.options.header) else 0
        if header_lines:
            del sample.rows[0], sample.lines[0]
        fields = _fields(sample, first if header_lines else None)
        if not fields:
            raise PcaError(f"{stream.name} is empty: it has no rows to read.")
        _check_filling(sample, fields)
        schema = records_schema(fields, stream.name, "jsonl", sample.first_numbers, style.na, job)
    except PlacedError as error:
        raise error.within(stream.name, 0) from None
    if type(first) is list and not header_lines:
        schema = without_names(schema)
    skip_lines(stream, header_lines)
    known, extent = {field.key for field in fields}, stream.extent()

    @cache
    def label_type(key: Any) -> type:
        cells = [cell for cell in sample.label_cells(key) if cell is not None]
        return next((kind for kind in (bool, int, float) if cells and fits(cells, kind)), str)

    def convert(chunk: Chunk, picked: Picked) -> Part:
        found = JsonRows(chunk.raw, style)
        if not found.rows:
            return Part(None, found.line_count)
        found.check_like(first)
        _check_filling(found, picked.fields)
        block = picked.block(
            len(found.rows), found.numbers, lambda f: found.labels(f.key, label_type(f.key))
        )

        def at_line(place: Place) -> Place:
            return Place(found.lines[place.line - 1], place.column)

        try:
            part = typed_part(block, picked.selection, schema, request.options)
        except PlacedError as error:
            raise PlacedError(at_line(error.place), error.problem) from None
        keys = dict.fromkeys(chain.from_iterable(found.rows)) if type(first) is dict else ()
        late = (f"the key {quoted(key)}" for key in keys if key not in known)
        gap = part.gap and at_line(part.gap)
        return Part(part.block, found.line_count, gap, unread=list(islice(late, 5)))

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        picked = Picked(fields, selection)
        if span is None or not extent or span.start == extent.start:
            yield Part(None, header_lines)
        if span is not None and extent:
            narrow_to_lines(stream, span, extent)
        yield from job.map(lambda chunk: convert(chunk, picked), chunks(stream, None))

    return Source(stream.name, schema, parts, extent)


def _has_header(sample: JsonRows, told: bool | None) -> bool:
    """A first array of texts, of which one stands over a number."""
    if not sample.rows or type(sample.rows[0]) is not list or told is not None:
        return bool(told and sample.rows and type(sample.rows[0]) is list)
    names, *rows = sample.rows[:FIRST_ROWS]
    are_texts = all(type(name) is str for name in names)
    return are_texts and any(type(cell) in (int, float, list) for row in rows for cell in row)


def _fields(sample: JsonRows, names: Sequence[Any] | None) -> list[Field]:
    columns: dict[Any, list[Any]] = defaultdict(list)
    for row in sample.rows:
        for key, cell in row.items() if type(row) is dict else enumerate(row):
            if len(cells := columns[key]) < FIRST_ROWS and not is_missing(cell, sample.style):
                cells.append(cell)
    has_bare = any(type(cell) in (int, float, list) for c in columns.values() for cell in c)
    fields = []
    for key, cells in columns.items():
        name = key if type(key) is str else str(names[key]) if names else f"x{key + 1}"
        fields.append(_field(Field(name, key, True), cells, has_bare, sample.style))
    return fields


def _field(field: Field, cells: list[Any], has_bare: bool, style: NumberStyle) -> Field:
    """`has_bare`: some number in the file has no quotes, so that quotes are meant as text."""
    lists = [c for c in cells if type(c) is list and set(map(type, c)) <= NUMBER_TYPES - {bool}]
    if 2 * len(lists) > len(cells):
        are_whole = float not in map(type, chain.from_iterable(lists))
        size = vector_size(list(map(len, lists)), are_whole)
        return field._replace(is_numeric=size > 0, size=size)
    bare = sum(type(cell) in NUMBER_TYPES for cell in cells)
    spelt = [c for c in cells if type(c) is str and read_cell(c, style)[1] == NUMBER]
    if 2 * (bare + len(spelt)) <= len(cells):
        return field._replace(is_numeric=not cells)
    if bare:
        return field
    is_measured = not any(map(_CODE.fullmatch, spelt))
    is_measured &= not has_bare or any("." in cell for cell in spelt)
    are_all = len(spelt) == len(cells)
    return field._replace(is_numeric=is_measured and are_all, is_mixed=is_measured and not are_all)


def _check_filling(found: JsonRows, fields: Sequence[Field]) -> None:
    cells = len(found.rows) * len(fields)
    if cells > _CELLS_ANYHOW and cells > _CELLS_PER_VALUE * sum(map(len, found.rows)):
        raise PlacedError(
            Place(found.lines[0]),
            f"the rows from here on have under one in {_CELLS_PER_VALUE} of their "
            f"{len(fields):,} keys each ({listed([f.name for f in fields], 3)}).\n"
            "Give every row the same keys, or save a sparse table as svmlight or MatrixMarket.",
        )

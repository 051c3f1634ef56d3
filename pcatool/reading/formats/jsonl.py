"""JSON Lines: one object, or one list of numbers, a line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import orjson

from pcatool.data.labels import Labels, TextLabels
from pcatool.data.values import Array
from pcatool.errors import PcaError, Place, PlacedError, quoted
from pcatool.reading.records import Field, Records, ragged_list
from pcatool.reading.scan.lines import Chunk, check_text, chunks, first_lines, narrow_to_lines
from pcatool.reading.scan.numbers import MISSING, NUMBER, NumberStyle, read_cell
from pcatool.reading.source import Part, Request, Selection, Source
from pcatool.reading.typed import typed_part

_SAMPLE_BYTES = 1 << 20
_BARE_LIST = "x"
_ONE_A_LINE = "JSON Lines has one whole object on each line; jq -c '.[]' turns an array into that."
_NUMBER_TYPES = {int, float, type(None)}


class _Objects:
    """The objects of a chunk, each with its line."""

    def __init__(self, raw: bytes, style: NumberStyle) -> None:
        check_text(raw)
        self.style = style
        texts = raw.splitlines()
        self.line_count = len(texts)
        self.lines = [line for line, text in enumerate(texts, 1) if text.strip()]
        self.objects = [_parse(texts[line - 1], line) for line in self.lines]

    def names(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.objects)))

    def field(self, name: str) -> Field:
        cells = [c for item in self.objects if not self._is_missing(c := item.get(name))][:100]
        lists = [c for c in cells if type(c) is list and c and set(map(type, c)) <= _NUMBER_TYPES]
        if 2 * len(lists) > len(cells):
            return Field(name, True, len(lists[0]))
        numbers = [cell for cell in cells if type(cell) in _NUMBER_TYPES]
        spelt = [c for c in cells if type(c) is str and read_cell(c, self.style)[1] == NUMBER]
        is_numeric = bool(numbers) and 2 * (len(numbers) + len(spelt)) > len(cells)
        return Field(name, is_numeric or not cells, 0, np.array(numbers, float))

    def numbers(self, field: Field) -> Array:
        cells = [item.get(field.name) for item in self.objects]
        if field.size:
            lists = [self._as_list(cell, row, field) for row, cell in enumerate(cells)]
            cells = list(chain.from_iterable(lists))
        if not set(map(type, cells)) <= _NUMBER_TYPES:
            size = field.size or 1
            cells = [self._as_number(cell, at // size, field) for at, cell in enumerate(cells)]
        values = np.array(cells, np.float64)
        return values.reshape(-1, field.size) if field.size else values

    def labels(self, field: Field) -> Labels:
        return TextLabels.of_texts(_as_text(item.get(field.name)) for item in self.objects)

    def _is_missing(self, cell: Any) -> bool:
        return cell is None or (type(cell) is str and read_cell(cell, self.style)[1] == MISSING)

    def _as_list(self, cell: Any, row: int, field: Field) -> Sequence[Any]:
        if type(cell) is list and len(cell) == field.size:
            return cell
        if cell == [] or self._is_missing(cell):
            return [None] * field.size
        size = len(cell) if type(cell) is list else 1
        raise PlacedError(Place(self.lines[row], quoted(field.name)), ragged_list(size, field))

    def _as_number(self, cell: Any, row: int, field: Field) -> float:
        value, kind = read_cell(_as_text(cell), self.style)
        if kind not in (NUMBER, MISSING):
            raise PlacedError(
                Place(self.lines[row], quoted(field.name)),
                f"{quoted(_as_text(cell))} is not a finite number.\n"
                "Correct it, mark it as missing with --na, or carry the column as a label with -l.",
            )
        return value


def open_source(request: Request) -> Source:
    stream, style = request.stream, NumberStyle(".", request.options.na)
    try:
        sample = _Objects(first_lines(stream, _SAMPLE_BYTES), style)
    except PlacedError as error:
        raise error.within(stream.name, 0) from None
    known = sample.names()
    if not known:
        raise PcaError(f"{stream.name} is empty: it has no rows to read.")
    records = Records([sample.field(name) for name in known], request, "jsonl")
    extent = stream.extent()

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        def convert(chunk: Chunk) -> Part:
            found = _Objects(chunk.raw, style)
            if not found.objects:
                return Part(None, found.line_count)
            block = records.assemble(selection, len(found.objects), found.numbers, found.labels)
            part = typed_part(block, selection, records.schema, request.options)
            gap = part.gap and Place(found.lines[part.gap.line - 1], part.gap.column)
            late = [f"the key {quoted(key)}" for key in found.names() if key not in known]
            return Part(part.block, found.line_count, gap, unread=late)

        if span is not None and extent:
            narrow_to_lines(stream, span, extent)
        return request.job.map(convert, chunks(stream, None))

    return Source(stream.name, records.schema, parts, extent)


def _parse(text: bytes, line: int) -> dict[str, Any]:
    try:
        item = orjson.loads(text)
    except orjson.JSONDecodeError:
        import json

        # Python writes a missing value as a bare NaN, which is not strictly JSON.
        try:
            item = json.loads(text, parse_constant=str)
        except (ValueError, RecursionError) as error:
            raise PlacedError(
                Place(line, str(getattr(error, "colno", ""))),
                f"this is not JSON.\n{_ONE_A_LINE}",
            ) from None
    if type(item) is dict:
        return item
    if type(item) is list and not any(type(cell) in (dict, list) for cell in item[:1]):
        return {_BARE_LIST: item}
    raise PlacedError(Place(line), f"this is not one row.\n{_ONE_A_LINE}")


def _as_text(cell: Any) -> str:
    if cell is None or type(cell) in (str, int):
        return "" if cell is None else str(cell)
    return orjson.dumps(cell).decode()

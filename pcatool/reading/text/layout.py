"""A text table's layout, decided once from its head into one plain record."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pcatool.data import bits
from pcatool.data.table import position_names
from pcatool.data.values import Array
from pcatool.errors import PcaError, PlacedError
from pcatool.reading import limits
from pcatool.reading.options import WHITESPACE, parse_delimiter
from pcatool.reading.scan import lines
from pcatool.reading.scan.cells import find_cells
from pcatool.reading.scan.numbers import DOUBTFUL, MISSING, NUMBER, PERCENT, NumberStyle
from pcatool.reading.source import (
    EMPTY,
    FEATURE,
    LABEL,
    Request,
    Schema,
)
from pcatool.reading.text.dialect import choose_decimal, choose_delimiter
from pcatool.reading.text.header import Top, find_top
from pcatool.reading.text.prose import are_numbers_in_text
from pcatool.reading.text.sample import Sample
from pcatool.reading.text.thousands import unsure_points

_HEAD_BYTES = 128 << 10
_HEAD_ROWS = 6
_HEAD_LABELS = 100  # columns whose texts are looked at
# The head grows up to this size while a column has shown no cell yet.
_LONGEST_HEAD = 8 << 20


class Layout(NamedTuple):
    schema: Schema
    delimiter: str
    style: NumberStyle
    body_offset: int  # bytes and lines above the data, after --skip
    body_lines: int
    passed: Sequence[tuple[int, str]]
    has_multiline_cells: bool
    cell_bytes: float
    classes: frozenset[str]  # labels that several rows have, and so mark no summary
    unsure_points: dict[int, PlacedError]  # by column: raised if that is read as numbers

    @property
    def width(self) -> int:
        return len(self.schema.names)


def decide_layout(request: Request) -> Layout:
    stream, size = request.stream, _HEAD_BYTES
    while True:
        head = stream.peek(size)[:size]
        is_whole = stream.ended and len(head) < size
        is_waiting = len(head) < size and not is_whole
        is_final = is_whole or size >= _LONGEST_HEAD
        least_rows = 1 if is_waiting else 2 if size > _LONGEST_HEAD else _HEAD_ROWS
        sample = _sample(head, request, is_whole, least_rows)
        if sample:
            expected = request.expected
            names = expected.features if expected and expected.named else ()
            top = find_top(sample, request.options.header, names)
            body = sample.rows >= top.body
            has_numbers = request.labels_only or sample.number_counts[top.body :].any()
            shows_all = (sample.kinds[body] != MISSING).any(axis=0) | ~sample.filled.any(axis=0)
            if is_final or (has_numbers and (is_waiting or shows_all.all())):
                return _layout(sample, top, request)
        if is_whole:
            raise PcaError(f"{stream.name} is empty: it has no rows to read.")
        if is_waiting:
            stream.wait_for_more()
        elif size > 4 * limits.LINE_BYTES:
            raise PcaError(f"{stream.name} has no table in its first {size >> 20} MiB.")
        else:
            size *= 4 if sample or lines.LF not in head else 2


def _sample(head: bytes, request: Request, is_whole: bool, least_rows: int) -> Sample | None:
    options = request.options
    complete = lines.whole_rows(head, None, is_whole)[0].raw
    lines.check_text(complete or head[:4096].decode(errors="ignore").encode())
    if not is_whole and bits.count(lines.line_ends(complete)) < least_rows:
        return None
    if options.delimiter:
        delimiter = parse_delimiter(options.delimiter)
    else:
        delimiter = choose_delimiter(complete, options.decimal, request.labels_only)
    cells = find_cells(lines.whole_rows(head, delimiter, is_whole)[0], delimiter)
    if not cells.spans.are_filled().any():
        return None
    limits.check_columns(request.stream.name, int(np.diff(cells.bounds).max()), request.job)
    style = NumberStyle(options.decimal or choose_decimal(cells.spans), options.na)
    return Sample(cells, delimiter, style)


def _layout(sample: Sample, top: Top, request: Request) -> Layout:
    cells = sample.cells
    body = sample.rows >= top.body
    if (with_numbers := body & (sample.number_counts[sample.rows] > 0)).any():
        body = with_numbers
    kinds = sample.kinds[body]
    roles = _roles(sample, body, top.names)
    names = top.names or position_names(sample.width)
    if "" in names:
        # Only the cell above the row names stays empty.
        first = int(np.argmax(roles != EMPTY))
        names = [name or ("" if i == first else f"x{i + 1}") for i, name in enumerate(names)]
    mixed = (roles == LABEL) & (kinds <= DOUBTFUL).any(axis=0) & ~sample.numeric_columns(body)
    first_rows = np.flatnonzero(body)[:_HEAD_ROWS]
    for column in np.flatnonzero(roles == LABEL)[:_HEAD_LABELS].tolist():
        mixed[column] |= are_numbers_in_text(sample.grid.at((first_rows, column)).texts())
    above = np.flatnonzero(sample.filled_counts[: top.body]).tolist()
    texts = [row for row in above if row != top.header]
    text_lines = cells.chunk.lines_at([cells.offset(row) for row in texts])
    passed = [(line, cells.text(row)) for line, row in zip(text_lines, texts, strict=True)]
    head, rest = cells.cut(above[-1] + 1 if above else 0)
    skip = request.options.skip
    record: dict[str, Any] = {
        "format": "text",
        "encoding": request.options.encoding,
        "delimiter": "whitespace" if sample.delimiter == WHITESPACE else sample.delimiter,
        "decimal": sample.style.decimal or ".",
        "header": top.header is not None,
        "header_line": None if top.header is None else skip + cells.line(top.header),
    }
    plain = (kinds == NUMBER) & (sample.values[body] != 0)
    has_fractions = bool((sample.values[body] % 1 > 0).any())
    schema = Schema(
        names,
        roles,
        top.names is not None,
        record,
        mixed=np.flatnonzero(mixed).tolist(),
        has_rows=bool(sample.filled_counts[top.body :].any()),
        percent=(kinds == PERCENT).sum(axis=0) > plain.sum(axis=0),
        decimal=sample.style.decimal or ("?" if has_fractions else None),
        first_rows=sample.values[body],
        unnamed=[i for i, name in enumerate(top.names or ()) if not name],
    )
    if top.is_doubtful and not request.expected:
        request.job.warn(
            f"{request.stream.name}: line {skip + cells.line(top.body)} is read as data, but looks "
            "like names; say which with --header or --no-header"
        )
    return Layout(
        schema,
        sample.delimiter,
        sample.style,
        len(cells.chunk.raw) - len(rest),
        head.lines,
        passed,
        cells.lines - cells.rows > head.lines - head.rows,
        len(cells.chunk.raw) / len(cells.spans.starts),
        _classes(sample, body, roles, request.stream.eager),
        unsure_points(sample, body),
    )


def _classes(sample: Sample, body: Array, roles: Array, is_eager: bool) -> frozenset[str]:
    # Rows that come one by one must not wait to be judged for lack of a label.
    found = {""} if is_eager else set()
    for column in np.flatnonzero(roles == LABEL)[:_HEAD_LABELS].tolist():
        counts = Counter(sample.grid.at((body, column)).texts())
        found |= {text for text, n in counts.items() if n > 1 and "total" not in text.lower()}
    return frozenset(found)


def _roles(sample: Sample, body: Array, names: Sequence[str] | None) -> Array:
    is_all_missing = (sample.kinds[body] == MISSING).all(axis=0)
    roles: Array = np.where(sample.numeric_columns(body) | is_all_missing, FEATURE, LABEL)
    for column in np.flatnonzero(~sample.filled[body].any(axis=0)).tolist():
        if not (names and names[column]):
            roles[column] = EMPTY
    return roles

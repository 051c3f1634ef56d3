"""A text table's layout, decided once from its opening into one plain record."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pcatool.data import bits
from pcatool.data.table import position_names
from pcatool.data.values import Array, gather
from pcatool.errors import PcaError, Place, PlacedError, quoted
from pcatool.reading import limits
from pcatool.reading.columns.roles import FIRST_ROWS
from pcatool.reading.columns.words import is_stray_mark, says
from pcatool.reading.formats.text_lists import list_size
from pcatool.reading.options import WHITESPACE, parse_delimiter
from pcatool.reading.scan.cells import find_cells
from pcatool.reading.scan.column_types import (
    are_padded,
    choose_decimal,
    have_padding,
    have_percent,
    may_be_measured,
)
from pcatool.reading.scan.lines import LF, check_text, line_ends, whole_rows
from pcatool.reading.scan.numbers import MISSING, NUMBER, TEXT, NumberStyle
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Request, Schema
from pcatool.reading.text.classify import BLANK, COMMENT, ROW, SENTENCE, Lines
from pcatool.reading.text.delimiter import choose_delimiter
from pcatool.reading.text.findings import Passed
from pcatool.reading.text.parsed import Parsed
from pcatool.reading.text.top import Top, find_top

_OPENING_BYTES, _OPENING_ROWS = 128 << 10, 6
# The opening grows up to this size while a column has shown no cell yet.
_LONGEST_OPENING = 8 << 20
_LABELS_LOOKED_AT = 100


class Layout(NamedTuple):
    schema: Schema
    delimiter: str
    style: NumberStyle
    numeric: Array  # the columns that hold numbers, whatever their role
    has_comments: bool  # as opposed to labels that all start with #
    body_offset: int  # bytes and lines above the data, after --skip
    body_lines: int
    passed: Passed
    has_multiline_cells: bool
    cell_bytes: float  # in the mean
    wordless: dict[int, str]  # columns that have shown nothing but a mark such as -
    unsure_points: dict[int, PlacedError]  # by column: raised if that is read as numbers
    has_sentences: bool  # as the names of its rows
    one_worded: set[int]  # labels that have shown one text alone, which may be a mark for missing

    @property
    def width(self) -> int:
        return len(self.schema.names)


def decide_layout(request: Request) -> Layout:
    """From the first bytes, of which more are taken until every column has shown a cell."""
    stream, size = request.stream, _OPENING_BYTES
    while True:
        opening = stream.peek(size)[:size]
        is_whole = stream.ended and len(opening) < size
        is_waiting = len(opening) < size and not is_whole
        is_final = is_whole or size >= _LONGEST_OPENING
        least_rows = 1 if is_waiting else 2 if size > _LONGEST_OPENING else _OPENING_ROWS
        if parsed := _parse(opening, request, is_whole, least_rows):
            lines, has_comments = _classified(parsed, is_final)
            rows = lines.types[parsed.rows] == ROW
            has_numbers = request.labels_only or lines.has_numbers[parsed.rows[rows]].any()
            shows_all = (parsed.kinds[rows] != MISSING).any(axis=0) | ~parsed.filled.any(axis=0)
            if is_final or (has_numbers and (is_waiting or shows_all.all())):
                return _layout(lines, has_comments, find_top(lines, request), request)
        if is_whole:
            raise PcaError(f"{stream.name} is empty: it has no rows to read.")
        if is_waiting:
            stream.wait_for_more()
        elif size > 4 * limits.LINE_BYTES:
            raise PcaError(f"{stream.name} has no table in its first {size >> 20} MiB.")
        else:
            size *= 4 if parsed or LF not in opening else 2


def _parse(opening: bytes, request: Request, is_whole: bool, least_rows: int) -> Parsed | None:
    options = request.options
    complete = whole_rows(opening, None, is_whole)[0].raw
    check_text(complete or opening[:4096].decode(errors="ignore").encode())
    if not is_whole and bits.count(line_ends(complete)) < least_rows:
        return None
    if options.delimiter:
        delimiter = parse_delimiter(options.delimiter)
    else:
        delimiter = choose_delimiter(complete, options.decimal)
    cells = find_cells(whole_rows(opening, delimiter, is_whole)[0], delimiter)
    if not cells.spans.are_filled().any():
        return None
    limits.check_columns(request.stream.name, int(np.diff(cells.bounds).max()), request.job)
    remembered = request.expected.notation.decimal if request.expected else None
    # Between commas, 2.345 is more likely a decimal, whatever a model remembers.
    remembered = None if remembered == delimiter else remembered
    decimal = options.decimal or choose_decimal(cells.spans) or remembered
    return Parsed(cells, delimiter, NumberStyle(decimal, options.na))


def _classified(parsed: Parsed, is_final: bool) -> tuple[Lines, bool]:
    """The lines, and whether a # starts a comment. If nearly all rows have one, it does not."""
    voting, is_hashed = parsed.number_counts[parsed.rows] > 0, parsed.is_hashed[parsed.rows]
    are_labels = is_hashed[voting].sum() > 0.9 * voting.sum() and (is_final or not is_hashed.all())
    if not are_labels:
        voting &= ~is_hashed
    # The first row with numbers may be a header, which must not outvote a short table.
    if voting.sum() > 1:
        voting[voting.argmax()] = False
    return Lines(parsed, parsed.numeric_columns(voting), not are_labels), not are_labels


def _layout(lines: Lines, has_comments: bool, top: Top, request: Request) -> Layout:
    parsed, cells = lines.parsed, lines.parsed.cells
    body = (parsed.rows >= top.body) & (lines.types[parsed.rows] != COMMENT)
    if (rows := body & (lines.types[parsed.rows] == ROW)).any():
        body = rows
    numeric = parsed.numeric_columns(body)
    above = np.flatnonzero(lines.types[: top.body] != BLANK)
    passed = above[np.array([line not in top.header for line in above.tolist()], bool)]
    header, rest = cells.cut(int(above[-1]) + 1 if len(above) else 0)
    record: dict[str, Any] = {
        "format": "text",
        "encoding": request.options.encoding,
        "delimiter": "whitespace" if parsed.delimiter == WHITESPACE else parsed.delimiter,
        "decimal": parsed.style.decimal or ".",
        "header": bool(top.header),
        "header_line": request.options.skip + cells.line(top.header[0]) if top.header else None,
    }
    is_guessed = request.options.header is None and not request.expected
    if top.header and lines.has_numbers[top.header[0]] and is_guessed:
        request.job.note(
            f"{request.stream.name}: the numbers on line {record['header_line']} are taken as the "
            "columns' names; --no-header makes them data"
        )
    schema = _schema(parsed, body, numeric, top, record)
    labels = np.flatnonzero(schema.roles == LABEL)[:_LABELS_LOOKED_AT].tolist()
    texts = {
        i: set(parsed.grid.at((body & (parsed.kinds[:, i] == TEXT), i)).texts()) for i in labels
    }
    remembered = request.expected and request.expected.notation.decimal
    expects_commas = remembered == "," and not request.options.delimiter
    sizes = {i: list_size(sorted(texts[i])[:FIRST_ROWS]) for i in labels}
    schema = schema._replace(
        mixed=[i for i in labels if may_be_measured(parsed.kinds[body, i], texts[i])],
        text_lists={i: size for i, size in sizes.items() if size},
        has_rows=bool((lines.types[top.body :] > COMMENT).any()),
    )
    return Layout(
        schema=schema,
        delimiter=parsed.delimiter,
        style=parsed.style,
        numeric=numeric | (schema.roles == FEATURE),
        has_comments=has_comments,
        body_offset=len(cells.chunk.raw) - len(rest),
        body_lines=header.lines,
        passed=Passed.of(cells, passed, lines.has_numbers & np.isin(lines.types, (ROW, COMMENT))),
        has_multiline_cells=cells.lines - cells.rows > header.lines - header.rows,
        cell_bytes=len(cells.chunk.raw) / len(cells.spans.starts),
        wordless={i: min(t) for i, t in texts.items() if t and all(map(is_stray_mark, t))},
        unsure_points=_unsure_points(parsed, body, expects_commas),
        has_sentences=any(t.endswith((".", "。")) and SENTENCE.match(t) for t in texts.get(0, ())),
        one_worded={i for i, t in texts.items() if len(t) == 1},
    )


def _schema(
    parsed: Parsed, body: Array, numeric: Array, top: Top, record: dict[str, Any]
) -> Schema:
    kinds, values = parsed.kinds[body], parsed.values[body]
    roles: Array = np.where(numeric | (kinds == MISSING).all(axis=0), FEATURE, LABEL)
    names = top.names or [""] * parsed.width
    unnamed = np.flatnonzero([not name for name in names])
    roles[unnamed[~parsed.filled[body][:, unnamed].any(axis=0)]] = EMPTY
    if len(unnamed):
        # Only the cell above the row names stays empty.
        first = int(np.argmax(roles != EMPTY)) if top.names else None
        spare = position_names(parsed.width)
        names = [name or ("" if i == first else spare[i]) for i, name in enumerate(names)]
    is_padded = are_padded(parsed.trimmed)[parsed.index].reshape(-1, parsed.width)[body]
    return Schema(
        names,
        roles,
        top.names is not None,
        record,
        percent=have_percent(values, kinds),
        decimal=parsed.style.decimal,
        assumes_points=not parsed.style.decimal and bool((values % 1 > 0).any()),
        first_rows=values,
        spelt_as_codes=set(np.flatnonzero(have_padding(is_padded)).tolist()),
        unnamed=unnamed.tolist() if top.names else (),
    )


def _unsure_points(parsed: Parsed, body: Array, expects_commas: bool) -> dict[int, PlacedError]:
    """Where only the likes of 1.230 are to be seen, 987 in the same column hints at thousands.

    So does a model that was fitted to decimal commas.
    """
    if parsed.style.decimal or (parsed.delimiter == "," and not expects_commas):
        return {}
    data, starts, ends = grid = parsed.grid.at(body)
    values, are_numbers = np.abs(parsed.values[body]), parsed.kinds[body] == NUMBER
    has_point = are_numbers & (ends - starts > 4) & (gather(data, ends - 4) == ord("."))
    is_bare = are_numbers & ~has_point & (values % 1 == 0) & (values > 0) & (values < 1000)
    if parsed.delimiter != ";" and not expects_commas:
        # Whoever writes a whole decimal bare would not pad another with a zero.
        has_point &= gather(data, ends - 1) == ord("0")
    if not (is_unsure := has_point & (is_bare.any(axis=0) | expects_commas)).any():
        return {}
    is_unsure[[says(label, "mean") for label in grid.at((slice(None), 0)).texts()]] = False
    columns = np.flatnonzero(is_unsure.any(axis=0))
    firsts = grid.at((is_unsure.argmax(axis=0)[columns], columns))
    lines = parsed.cells.chunk.lines_at(firsts.starts.tolist())
    return {
        column: PlacedError(
            Place(line, str(column + 1)),
            f"{quoted(text)} is ambiguous: its point may group thousands.\n"
            "Give --decimal , if it does, or --decimal . if it marks decimals.",
        )
        for column, line, text in zip(columns.tolist(), lines, firsts.texts(), strict=True)
    }

"""The rows of one chunk of delimited text, read under a decided layout."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.blocks import Array, Block, pick_columns
from pcatool.errors import Place, PlacedError, counted, quoted
from pcatool.options import WHITESPACE
from pcatool.packing import column_sums
from pcatool.reading import prose
from pcatool.reading.cells import Cells, Spans, find_cells, fit_rows
from pcatool.reading.layout import Layout
from pcatool.reading.lines import Chunk, check_text, whole_rows
from pcatool.reading.numbers import (
    DOUBTFUL,
    MISSING,
    NUMBER,
    PERCENT,
    TEXT,
    read_cell,
    read_numbers,
)
from pcatool.reading.source import EMPTY, FEATURE, Part, Selection, Summary, column_title

_LEADING_CELLS = 8  # as far into a row as a summary's label or a note's words are looked for
_WIDEST_PACKED = 500


class RowReader:
    def __init__(self, layout: Layout, selection: Selection) -> None:
        self.layout = layout
        self.labels = selection.labels
        # Cells are converted in the order of their bytes, and put in the wanted order afterwards.
        self.features = np.sort(selection.features)
        self.order = np.searchsorted(self.features, selection.features)
        assert layout.schema.percent is not None
        self.percent = layout.schema.percent[self.features]
        self.has_percent = bool(self.percent.any())
        self.numeric = layout.schema.roles == FEATURE
        self.numeric[self.features] = True
        self.numeric[list(self.labels)] = False
        empty = layout.schema.roles == EMPTY
        empty[[*self.features.tolist(), *self.labels] if empty.any() else []] = False
        self.has_gap = False  # set once the first is known, as finding its line takes time
        self.empty = np.flatnonzero(empty)

    def read(self, chunk: Chunk) -> tuple[Part, bytes]:
        """A chunk's rows, and its last lines unread if they may be the file's footer."""
        check_text(chunk.raw)
        cells = find_cells(chunk, self.layout.delimiter)
        rows = self._rows_before_notes(cells)
        if rows and self._summary_label(cells, rows - 1):
            rows -= 1
        if rows == cells.rows:
            return self._part(cells), b""
        kept, footer = cells.cut(rows)
        return self._part(kept), footer

    def read_as_data(self, raw: bytes) -> Part:
        return self._part(self._cells_of(raw))

    def read_footer(self, raw: bytes) -> list[Part]:
        """The end of the file: perhaps rows, then perhaps a summary row, then notes."""
        cells = self._cells_of(raw)
        rows = self._rows_before_notes(cells)
        label = rows and self._summary_label(cells, rows - 1)
        data, rest = cells.cut(rows - bool(label))
        cells = self._cells_of(rest)
        filled = np.flatnonzero(cells.per_row(cells.spans.are_filled())).tolist()
        notes = [(cells.line(row), cells.text(row)) for row in filled[bool(label) :]]
        if not label:
            return [self._part(data), Part(None, cells.lines, passed=notes)]
        line, fault = cells.line(filled[0]), None
        summary = cells.cut(filled[0] + 1)[0]
        try:
            part = self._part(summary)
        except PlacedError as error:
            part, fault = self._part(summary, is_lenient=True), error
        return [self._part(data), part._replace(passed=notes, summary=Summary(line, label, fault))]

    def _cells_of(self, raw: bytes) -> Cells:
        delimiter = self.layout.delimiter
        return find_cells(whole_rows(raw, delimiter, True)[0] if raw else Chunk(b""), delimiter)

    def _rows_before_notes(self, cells: Cells) -> int:
        rows = cells.rows
        while rows and self._is_note(cells, rows - 1):
            rows -= 1
        return rows

    def _leading(self, cells: Cells, row: int) -> list[str]:
        _, starts, ends = cells.row(row).at(slice(_LEADING_CELLS))
        raw = cells.chunk.raw
        return [raw[a:b].decode().strip(' \t"') for a, b in zip(starts, ends, strict=True)]

    def _is_note(self, cells: Cells, row: int) -> bool:
        """Whether a row at the end is blank or a remark. A faulty row of data is neither."""
        spans, style = cells.row(row), self.layout.style
        fits = len(spans.starts) == self.layout.width
        leading = self._leading(cells, row)
        kinds = [read_cell(cell, style)[1] for cell in leading]
        in_features = [kind for kind, flag in zip(kinds, self.numeric, strict=False) if flag]
        if fits and TEXT not in in_features and min(in_features, default=TEXT) <= DOUBTFUL:
            return False
        filled = int(spans.are_filled().sum())
        if not filled:
            return not (fits and self.layout.width == 1 and '"' in cells.text(row))
        text = cells.text(row)
        all_kinds = read_numbers(spans, style)[1]
        numbers = all_kinds <= DOUBTFUL
        is_remark = prose.is_comment(text) or prose.is_keyed(text)
        if not fits or filled == 1:
            first = next((cell for cell in leading if cell), "")
            has_words = any(character.isalpha() for character in text) and TEXT in kinds
            if fits:
                is_apart = self._follows_blank(cells, row)
                return has_words and (is_remark or is_apart or prose.is_sentence(first))
            is_wordy = self.layout.delimiter == WHITESPACE and kinds[:2] == [TEXT, TEXT]
            is_wordy &= 2 * numbers.sum() < filled and TEXT in in_features
            is_rule = TEXT in kinds and not any(map(str.isalnum, text))
            return is_remark or is_rule or (has_words and (is_wordy or not numbers.any()))
        if not (all_kinds[self.numeric] == TEXT).any():
            return is_remark and not numbers[self.numeric].any()
        return is_remark or (not numbers.any() and self._follows_blank(cells, row))

    def _follows_blank(self, cells: Cells, row: int) -> bool:
        return row > 0 and not cells.row(row - 1).are_filled().any()

    def _summary_label(self, cells: Cells, row: int) -> str:
        return next(filter(prose.names_a_summary, self._leading(cells, row)), "")

    def _part(self, cells: Cells, is_lenient: bool = False) -> Part:
        grid, _, ragged = fit_rows(cells, self.layout.width, self.layout.delimiter)
        passed = [] if is_lenient else self._comments(cells, ragged.tolist())
        rows = len(grid.starts)
        if not rows:
            return Part(None, cells.lines, passed=passed)
        starts, ends = (pick_columns(edges, self.features).ravel() for edges in grid[1:])
        spans = Spans(grid.data, starts, ends)
        # Percentages are checked by value, and a wide table is passed over too often to unpack.
        may_pack = not self.has_percent and len(self.features) <= _WIDEST_PACKED
        values, kinds = read_numbers(spans, self.layout.style, may_pack)
        gaps = np.empty(0, np.intp)
        if kinds.max(initial=NUMBER) != NUMBER or self.has_percent:
            gaps = np.flatnonzero(kinds == MISSING)
            if not is_lenient:
                self._check(cells.chunk, spans, values, kinds)
        is_first_gap = len(gaps) and not (self.has_gap or is_lenient)
        gap = self._place(cells.chunk, spans, int(gaps[0])) if is_first_gap else None
        if len(self.empty):
            self._check_empty(cells.chunk, grid)
        values = values.reshape(rows, len(self.features))
        sums = column_sums(values, gaps)[self.order]  # to know a row of totals by
        values = pick_columns(values, self.order)
        labels = tuple(grid.at((slice(None), column)).labels() for column in self.labels)
        return Part(Block(values, labels), cells.lines, gap, passed, sums)

    def _comments(self, cells: Cells, ragged: Sequence[int]) -> list[tuple[int, str]]:
        """Among the data, only comments may have another width."""
        for row in ragged:
            if not cells.text(row).lstrip().startswith("#"):
                raise self._ragged(cells, row)
        lines = cells.chunk.lines_at([cells.offset(row) for row in ragged]) if ragged else []
        return [(line, cells.text(row)) for line, row in zip(lines, ragged, strict=True)]

    def _ragged(self, cells: Cells, row: int) -> PlacedError:
        count, width = len(cells.row(row).starts), self.layout.width
        remedy = "Correct the row; if the cells were split wrongly, give --delimiter"
        if self.layout.delimiter == ",":
            remedy += " or --decimal"
        elif self.layout.delimiter == WHITESPACE:
            remedy += ", or quote labels that hold spaces"
        return PlacedError(
            Place(cells.line(row), str(min(count, width) + 1)),
            f"the row has {counted(count, 'cell')} where the table has {width:,}: "
            f"{quoted(cells.text(row))}\n{remedy}.",
        )

    def _place(self, chunk: Chunk, spans: Spans, cell: int) -> Place:
        column = int(self.features[cell % len(self.features)])
        line = chunk.line_at(int(spans.starts[cell]))
        return Place(line, column_title(self.layout.schema, column))

    def _check(self, chunk: Chunk, spans: Spans, values: Array, kinds: Array) -> None:
        faulty = (kinds == TEXT) | (kinds == DOUBTFUL)
        if self.has_percent:
            percent = np.tile(self.percent, len(kinds) // len(self.percent))
            faulty |= np.where(percent, (kinds == NUMBER) & (values != 0), kinds == PERCENT)
        else:
            faulty |= kinds == PERCENT
        if faulty.any():
            cell = int(faulty.argmax())
            text = spans.at([cell]).texts()[0]
            column = int(self.features[cell % len(self.features)]) + 1
            raise PlacedError(
                self._place(chunk, spans, cell), self._explain(text, int(kinds[cell]), column)
            )

    def _explain(self, text: str, kind: int, column: int) -> str:
        shown, decimal = quoted(text), self.layout.style.decimal
        if kind in (NUMBER, PERCENT):
            return (
                f"{shown} is in a column that mixes numbers with and without %.\n"
                "Write them all one way."
            )
        if kind == DOUBTFUL and ("," in text or (decimal == "," and "." in text)):
            why = f"does not fit the file's decimal mark '{decimal}'" if decimal else "is ambiguous"
            return (
                f"{shown} {why}.\nGive the mark with --decimal . or --decimal , "
                f"or carry the column as a label with -l {column}."
            )
        header = (
            ""
            if self.layout.schema.named
            else "\nIf the line holds names, give --header; if it is above the table, --skip."
        )
        return (
            f"{shown} is not a {'finite ' if kind == DOUBTFUL else ''}number.\nCorrect it, mark it "
            f"as missing with --na, or carry the column as a label with -l {column}.{header}"
        )

    def _check_empty(self, chunk: Chunk, grid: Spans) -> None:
        spans = Spans(
            grid.data, grid.starts[:, self.empty].ravel(), grid.ends[:, self.empty].ravel()
        )
        if (filled := spans.are_filled()).any():
            cell = int(filled.argmax())
            column = self.empty[cell % len(self.empty)] + 1
            raise PlacedError(
                Place(chunk.line_at(int(spans.starts[cell])), str(column)),
                f"{quoted(spans.at([cell]).texts()[0])} is in a column that has no name and was "
                f"empty so far.\nName the column, or carry it as a label with -l {column}.",
            )

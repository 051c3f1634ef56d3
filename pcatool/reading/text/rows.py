"""The rows of one chunk of delimited text, read under a decided layout."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.data.block import Block
from pcatool.data.packing import column_sums
from pcatool.data.values import Array, gather, pick_columns
from pcatool.errors import Place, PlacedError, counted, quoted
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.cells import Cells, Spans, find_cells, fit_rows
from pcatool.reading.scan.lines import SPACE, Chunk, check_text, whole_rows
from pcatool.reading.scan.numbers import (
    DOUBTFUL,
    MISSING,
    NUMBER,
    PERCENT,
    TEXT,
    read_numbers,
)
from pcatool.reading.source import EMPTY, FEATURE, Part, Selection, Summary, column_title
from pcatool.reading.text.footer import Footer
from pcatool.reading.text.layout import Layout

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
        numeric = layout.schema.roles == FEATURE
        numeric[self.features] = True
        numeric[list(self.labels)] = False
        self.footer = Footer(layout, numeric)
        empty = layout.schema.roles == EMPTY
        empty[[*self.features.tolist(), *self.labels] if empty.any() else []] = False
        self.first_gap_is_known = False  # set by the caller, as finding a gap's line takes time
        self.empty = np.flatnonzero(empty)

    def read(self, chunk: Chunk) -> tuple[Part, bytes]:
        """A chunk's rows, and its last lines unread if they may be the file's footer."""
        check_text(chunk.raw)
        cells = find_cells(chunk, self.layout.delimiter)
        rows = self.footer.find(cells, is_end=False).start
        if rows == cells.rows:
            return self._part(cells), b""
        kept, footer = cells.cut(rows)
        return self._part(kept), footer

    def read_as_data(self, raw: bytes) -> Part:
        return self._part(self._cells_of(raw))

    def read_footer(self, raw: bytes) -> list[Part]:
        """The end of the file: perhaps rows, then perhaps summary rows, then notes."""
        cells = self._cells_of(raw)
        summaries = self.footer.find(cells, is_end=True)
        data, rest = cells.cut(summaries.start)
        parts = [self._part(data)]
        for _ in summaries:
            cells = self._cells_of(rest)
            summary, rest = cells.cut(_filled_rows(cells)[0] + 1)
            parts.append(self._summary(summary))
        cells = self._cells_of(rest)
        notes = [(cells.line(row), cells.text(row)) for row in _filled_rows(cells)]
        return [*parts, Part(None, cells.lines, passed=notes)]

    def _summary(self, cells: Cells) -> Part:
        row, fault = cells.rows - 1, None
        try:
            part = self._part(cells)
        except PlacedError as error:
            part, fault = self._part(cells, is_lenient=True), error
        label = self.footer.label(cells, row)
        return part._replace(summary=Summary(cells.line(row), cells.text(row), label, fault))

    def _cells_of(self, raw: bytes) -> Cells:
        delimiter = self.layout.delimiter
        return find_cells(whole_rows(raw, delimiter, True)[0] if raw else Chunk(b""), delimiter)

    def _part(self, cells: Cells, is_lenient: bool = False) -> Part:
        grid, fitting, ragged = fit_rows(cells, self.layout.width, self.layout.delimiter)
        if len(remarks := self._remarks(grid)):
            ragged = np.union1d(ragged, fitting[remarks])
            grid = grid.at(np.delete(np.arange(len(fitting)), remarks))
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
        is_first_gap = len(gaps) and not (self.first_gap_is_known or is_lenient)
        gap = self._place(cells.chunk, spans, int(gaps[0])) if is_first_gap else None
        if len(self.empty):
            self._check_empty(cells.chunk, grid)
        values = values.reshape(rows, len(self.features))
        present = rows - np.bincount(gaps % values.shape[1], minlength=values.shape[1])
        sums = np.array([column_sums(values, gaps), present])[:, self.order]
        values = pick_columns(values, self.order)
        labels = tuple(grid.at((slice(None), column)).labels() for column in self.labels)
        return Part(Block(values, labels), cells.lines, gap, passed, sums)

    def _remarks(self, grid: Spans) -> Array:
        """The rows that fit the table only by chance: comments that hold no number."""
        marked = np.flatnonzero(gather(grid.data, grid.starts[:, 0]) == ord("#"))
        second, third = (gather(grid.data, grid.starts[marked, 0] + place) for place in (1, 2))
        marked = marked[(second == SPACE) & (third > ord("9"))]  # "# 2" is a row's name
        if not len(marked) or not len(self.features):
            return np.empty(0, np.intp)
        kinds = read_numbers(grid.at(marked).flat(), self.layout.style)[1]
        return np.asarray(marked[kinds.reshape(len(marked), -1).min(axis=1) > DOUBTFUL])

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
        line = chunk.line_at(int(spans.starts[cell]))
        return Place(line, column_title(self.layout.schema, self._column_of(cell)))

    def _column_of(self, cell: int) -> int:
        return int(self.features[cell % len(self.features)])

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
            column = self._column_of(cell) + 1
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
        if self.layout.schema.named and text == self.layout.schema.names[column - 1]:
            return (
                f"{shown} is the header again.\n"
                "To stack tables, name their files one after another; do not join them."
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
        spans = grid.at((slice(None), self.empty)).flat()
        if (filled := spans.are_filled()).any():
            cell = int(filled.argmax())
            column = self.empty[cell % len(self.empty)] + 1
            raise PlacedError(
                Place(chunk.line_at(int(spans.starts[cell])), str(column)),
                f"{quoted(spans.at([cell]).texts()[0])} is in a column that has no name and was "
                f"empty so far.\nName the column, or carry it as a label with -l {column}.",
            )


def _filled_rows(cells: Cells) -> list[int]:
    return list(np.flatnonzero(cells.per_row(cells.spans.are_filled())).tolist())

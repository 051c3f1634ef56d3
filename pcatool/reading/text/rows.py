"""The rows of one chunk of delimited text, read under a decided layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pcatool.data import bits
from pcatool.data.block import Block
from pcatool.data.packing import column_sums, unpacked
from pcatool.data.values import Array, as_index, pick_columns
from pcatool.reading.columns.words import is_stray_mark
from pcatool.reading.scan.cells import Cells, Spans, find_cells, fit_rows
from pcatool.reading.scan.lines import Chunk, check_text, whole_rows
from pcatool.reading.scan.numbers import DOUBTFUL, MISSING, NUMBER, TEXT, read_cell, read_numbers
from pcatool.reading.source import Part, Selection
from pcatool.reading.text.checks import Checks, Rows
from pcatool.reading.text.classify import BLANK, COMMENT, NAMES, Lines
from pcatool.reading.text.findings import EDGE_ROWS, Edge, Findings, Passed
from pcatool.reading.text.layout import Layout
from pcatool.reading.text.parsed import Parsed, hashed_rows

_WIDEST_PACKED = 500
_PROBED_CELLS = 4


class RowReader:
    def __init__(self, layout: Layout, selection: Selection, is_transposed: bool) -> None:
        self.layout, self.labels, self.is_transposed = layout, selection.labels, is_transposed
        # Cells are converted in the order of their bytes, and put in the wanted order afterwards.
        self.features = np.sort(selection.features)
        self.order = as_index(np.searchsorted(self.features, selection.features))
        self._columns = as_index(self.features)
        self.checks = Checks(layout, selection)
        # Percentages are checked by value, and a wide table is passed over too often to unpack.
        self.may_pack = not self.checks.has_percent and len(self.features) <= _WIDEST_PACKED
        # Only the store takes packed cells, so they must go straight there.
        self.may_pack &= not (is_transposed or selection.absent)
        self._probed = np.flatnonzero(layout.numeric)[:_PROBED_CELLS]

    def read(self, chunk: Chunk) -> tuple[Part, bytes]:
        """A chunk's rows, and its last lines unread if they may be notes under the table."""
        check_text(chunk.raw)
        cells = find_cells(chunk, self.layout.delimiter)
        if self._ends_in_numbers(cells):
            return self._part(cells), b""
        for start in (max(cells.rows - EDGE_ROWS, 0), 0):
            if stop := self._lines(cells.from_row(start)).after_rows():
                break
        kept, rest = cells.cut(start + stop)
        return self._part(kept), rest

    def read_as_data(self, raw: bytes) -> Part:
        return self._part(self._cells_of(raw))

    def read_ending(self, pieces: Sequence[bytes]) -> Iterator[Part]:
        """What follows the last row with numbers: perhaps rows with none, then notes."""
        is_apart = are_notes = False
        for cells in map(self._cells_of, pieces):
            lines = self._lines(cells)
            start = 0 if are_notes else lines.notes_start(is_apart, self.layout.has_sentences)
            is_apart, are_notes = lines.types[-1] == BLANK, start is not None
            if start is None:
                yield self._part(cells, lines)
                continue
            data = cells.cut(start)[0]
            notes = start + np.flatnonzero(lines.types[start:] != BLANK)
            part = self._part(data)
            passed = part.findings.passed.joined(Passed.of(cells, notes, lines.has_numbers), 0)
            yield part._replace(lines=cells.lines, findings=part.findings._replace(passed=passed))

    def _cells_of(self, raw: bytes) -> Cells:
        delimiter = self.layout.delimiter
        return find_cells(whole_rows(raw, delimiter, True)[0], delimiter)

    def _lines(self, cells: Cells) -> Lines:
        layout = self.layout
        parsed = Parsed(cells, layout.delimiter, layout.style, layout.width)
        return Lines(parsed, layout.numeric, layout.has_comments)

    def _ends_in_numbers(self, cells: Cells) -> bool:
        """A quick sign that the last row is data, as it is in nearly every chunk."""
        _, starts, ends = cells.row(cells.rows - 1)
        if len(starts) != self.layout.width or not len(self._probed):
            return False
        raw, style = cells.chunk.raw, self.layout.style
        probed = zip(starts[self._probed].tolist(), ends[self._probed].tolist(), strict=True)
        kinds = {read_cell(raw[a:b].decode().strip('"'), style)[1] for a, b in probed}
        return NUMBER in kinds and TEXT not in kinds and raw[starts[0]] != ord("#")

    def _part(self, cells: Cells, lines: Lines | None = None) -> Part:
        grid, fitting, ragged = fit_rows(cells, self.layout.width, self.layout.delimiter)
        passed, blank = Passed(), _rows_of_separators(cells, fitting, ragged)
        if self.layout.has_comments and (is_hashed := hashed_rows(cells)).any():
            lines = lines or self._lines(cells)
            passed = Passed.of(cells, np.flatnonzero(lines.types == COMMENT), lines.has_numbers)
            grid, fitting = grid.at(~is_hashed[fitting]), fitting[~is_hashed[fitting]]
            ragged = ragged[~is_hashed[ragged]]
        self.checks.refuse_damage(cells, ragged)
        blank_rows = np.searchsorted(fitting, blank).tolist()
        if not len(fitting):
            return Part(None, cells.lines, findings=Findings(passed, blank_rows=blank_rows))
        rows = self._convert(cells, grid, fitting)
        word_rows: list[tuple[str, Sequence[str]]] = []
        if self.is_transposed and rows.kinds.max(initial=NUMBER) == TEXT:
            rows, word_rows = self._without_word_rows(rows)
        if not len(rows.rows):
            return Part(None, cells.lines, findings=Findings(passed, word_rows=word_rows))
        block, found = self._block(rows)
        found = found._replace(passed=passed, word_rows=word_rows, blank_rows=blank_rows)
        return Part(block, cells.lines, findings=found)

    def _convert(self, cells: Cells, grid: Spans, fitting: Array) -> Rows:
        starts, ends = (pick_columns(edges, self._columns).ravel() for edges in grid[1:])
        values, kinds = read_numbers(
            Spans(grid.data, starts, ends), self.layout.style, self.may_pack
        )
        shape = len(fitting), len(self.features)
        return Rows(cells, grid, fitting, values.reshape(shape), kinds.reshape(shape))

    def _without_word_rows(self, rows: Rows) -> tuple[Rows, list[tuple[str, Sequence[str]]]]:
        """A row of words, such as each sample's group, is a label of the turned table."""
        is_data = np.ones(len(rows.rows), bool)
        found: list[tuple[str, Sequence[str]]] = []
        numbers = (rows.kinds <= DOUBTFUL).sum(axis=1)
        for row in np.flatnonzero(self._lines(rows.cells).types[rows.rows] == NAMES).tolist():
            texts = rows.grid.at(row).texts()
            words = [texts[i] for i in self.features[rows.kinds[row] == TEXT].tolist()]
            if sum(not is_stray_mark(word) for word in words) > max(numbers[row], 1):
                is_data[row] = False
                name = texts[self.labels[0]] if self.labels else ""
                found.append((name, [texts[i] for i in self.features[self.order].tolist()]))
        grid = rows.grid.at(is_data)
        return Rows(rows.cells, grid, *(array[is_data] for array in rows[2:])), found

    def _block(self, rows: Rows) -> tuple[Block, Findings]:
        count, width = rows.kinds.shape
        is_clean = rows.kinds.max(initial=NUMBER) == NUMBER
        gaps = np.empty(0, np.intp) if is_clean else bits.where(rows.kinds >= DOUBTFUL)
        present = count - np.bincount(gaps % max(width, 1), minlength=width)
        sums = pick_columns(np.array([column_sums(rows.values, gaps), present]), self.order)
        values = pick_columns(rows.values, self.order)
        edges = _edges(rows, values)
        found = Findings(
            edges=edges,
            anchors=_anchors(rows, edges),
            sums=sums,
            gaps=[] if is_clean else self.checks.first_gaps(rows, rows.kinds == MISSING),
            strays=self.checks.strays(rows, is_clean),
            warnings=self.checks.doubts(rows),
        )
        labels = tuple(rows.grid.at((slice(None), column)).labels() for column in self.labels)
        return Block(values, labels), found


def _rows_of_separators(cells: Cells, fitting: Array, ragged: Array) -> Array:
    """The blank rows that a spreadsheet wrote, as against empty lines. They may be respondents."""
    if len(fitting) == cells.rows:
        return fitting[:0]
    is_blank = np.diff(cells.bounds) > 0
    is_blank[fitting] = is_blank[ragged] = False
    rows = np.flatnonzero(is_blank)
    return np.compress([bool(text.strip(" ")) for text in cells.texts(rows)], rows)


def _anchors(rows: Rows, edges: Sequence[Edge]) -> Array:
    if edges[-1].line - edges[0].line == edges[-1].row:
        return np.array([[0, edges[0].line]])
    lines = np.array(rows.cells.lines_of(rows.rows))
    jumps = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
    return np.column_stack([jumps, lines[jumps]])


def _edges(rows: Rows, values: Array) -> list[Edge]:
    every = range(len(values))
    first, last = every[:EDGE_ROWS], every[EDGE_ROWS:][-EDGE_ROWS:]
    at = rows.rows[[*first, *last]]
    numbers = [*unpacked(values[: first.stop]), *unpacked(values[last.start :])]
    return list(map(Edge, (*first, *last), rows.cells.lines_of(at), rows.cells.texts(at), numbers))

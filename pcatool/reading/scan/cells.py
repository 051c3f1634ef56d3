"""Finding the cells of a chunk. A cell is a span of its bytes; nothing is copied."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data import bits
from pcatool.data.labels import TextLabels
from pcatool.data.values import Array, gather
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.lines import CR, LF, QUOTE, SPACE, TAB, Chunk, end_of_line, line_ends

_USUAL_PADDING = 16
# A row of nothing else holds no cell, whichever of them is the file's delimiter.
_SEPARATORS = ',;|\t "'
_IS_SEPARATOR = np.isin(np.arange(256), list(_SEPARATORS.encode()))


class Spans(NamedTuple):
    data: Array
    starts: Array
    ends: Array

    def at(self, index: object) -> Spans:
        return Spans(self.data, self.starts[index], self.ends[index])  # type: ignore[call-overload]

    def flat(self) -> Spans:
        return Spans(self.data, self.starts.ravel(), self.ends.ravel())

    def _edge_bytes(self) -> Array:
        """Each span's first and last byte, as two rows."""
        return gather(self.data, np.array([self.starts, self.ends - 1]))

    def unpadded(self) -> Spans:
        starts = _past_padding(self.data, self.starts, self.ends, 1)
        return Spans(self.data, starts, _past_padding(self.data, self.ends - 1, starts - 1, -1) + 1)

    def unquoted(self) -> tuple[Spans, Array]:
        """The spans inside any padding and quotes, and which of them were quoted."""
        spans, edges = self, self._edge_bytes()
        if edges.min(initial=QUOTE) <= SPACE:
            spans = self.unpadded()
            edges = spans._edge_bytes()
        data, starts, ends = spans
        quoted = (edges == QUOTE).all(axis=0)
        if not quoted.any():
            return spans, quoted
        quoted &= ends - starts > 1
        return Spans(data, starts + quoted, ends - quoted), quoted

    def trimmed(self) -> Spans:
        """The spans without padding, outside or inside quotes."""
        inner, quoted = self.unquoted()
        return inner.unpadded() if quoted.any() else inner

    def are_filled(self) -> Array:
        _, starts, ends = self.trimmed()
        return starts < ends

    def labels(self) -> TextLabels:
        inner, quoted = self.flat().unquoted()
        column = TextLabels.of_spans(*inner)
        if not column.holds(b'"'):
            return column
        cells = zip(column.cells(), quoted.tolist(), strict=True)
        return TextLabels.of_cells(
            cell.replace(b'""', b'"') if quoted else cell for cell, quoted in cells
        )

    def texts(self) -> list[str]:
        return self.labels().texts()


def _past_padding(data: Array, edges: Array, stops: Array, step: int) -> Array:
    """Each edge, moved by `step` until it is off padding or at its stop."""
    for _ in range(_USUAL_PADDING):
        characters = gather(data, edges)
        moving = ((characters == SPACE) | (characters == TAB)) & (edges != stops)
        count = np.count_nonzero(moving)
        if not count:
            return edges
        edges = edges + moving if step > 0 else edges - moving
        if 8 * count < len(edges):
            edges[moving] = _past_padding(data, edges[moving], stops[moving], step)
            return np.asarray(edges)
    solid = np.concatenate([[-1], np.flatnonzero((data != SPACE) & (data != TAB)), [len(data)]])
    if step > 0:
        return np.asarray(np.minimum(solid[np.searchsorted(solid, edges)], stops))
    return np.asarray(np.maximum(solid[np.searchsorted(solid, edges, "right") - 1], stops))


class Cells(NamedTuple):
    """A chunk's cells as one flat run, which costs the same at any width of table."""

    chunk: Chunk
    spans: Spans
    bounds: Array  # row i has the cells from bounds[i] up to bounds[i + 1]
    lines: int

    @property
    def rows(self) -> int:
        return len(self.bounds) - 1

    def row(self, row: int) -> Spans:
        return self.spans.at(slice(self.bounds[row], self.bounds[row + 1]))

    def offset(self, row: int) -> int:
        """Where a row that is not blank starts."""
        return int(self.spans.starts[self.bounds[row]])

    def line(self, row: int) -> int:
        return self.chunk.line_at(self.offset(row))

    def lines_of(self, rows: Array) -> list[int]:
        if self.lines == self.rows:
            return list((rows + 1).tolist())
        return self.chunk.lines_at(self.spans.starts[self.bounds[rows]].tolist())

    def from_row(self, row: int) -> Cells:
        """The later rows, for a look at their cells. Their lines are not counted anew."""
        first = self.bounds[row]
        return self._replace(
            spans=self.spans.at(slice(first, None)), bounds=self.bounds[row:] - first
        )

    def text(self, row: int, limit: int = 500) -> str:
        """The start of a row that is not blank, as it stands in the file."""
        start, end = self.offset(row), self.spans.ends[self.bounds[row + 1] - 1]
        return self.chunk.raw[start : min(end, start + limit)].decode(errors="ignore")

    def texts(self, rows: Array, limit: int = 500) -> list[str]:
        """`text` of each of many rows."""
        starts = self.spans.starts[self.bounds[rows]]
        ends = np.minimum(self.spans.ends[self.bounds[rows + 1] - 1], starts + limit)
        edges = zip(starts.tolist(), ends.tolist(), strict=True)
        return [self.chunk.raw[start:end].decode(errors="ignore") for start, end in edges]

    def are_filled(self, inner: Spans) -> Array:
        """Which cells hold anything. `inner` are their spans without padding."""
        filled: Array = inner.starts < inner.ends
        is_solid = filled & ~_IS_SEPARATOR[gather(inner.data, inner.ends - 1)]
        if (filled != is_solid).any():
            may_be_blank = (self.per_row(is_solid) == 0) & (self.per_row(filled) > 0)
            for row in np.flatnonzero(may_be_blank).tolist():
                text = self.text(row, len(self.chunk.raw))
                if not text.strip(_SEPARATORS) and text.strip(' "'):
                    filled[self.bounds[row] : self.bounds[row + 1]] = False
        return filled

    def per_row(self, flags: Array) -> Array:
        """How many cells of each row are flagged."""
        return np.diff(np.append(0, np.cumsum(flags))[self.bounds])

    def cut(self, rows: int) -> tuple[Cells, bytes]:
        """The first `rows` rows, and the bytes after them."""
        while rows and self.bounds[rows] == self.bounds[rows - 1]:
            rows -= 1
        raw, count = self.chunk.raw, self.bounds[rows]
        rest = raw[end_of_line(raw, int(self.spans.ends[count - 1])) :] if rows else raw
        lines = self.lines - len(rest.splitlines())
        return Cells(self.chunk, self.spans.at(slice(count)), self.bounds[: rows + 1], lines), rest


def find_cells(chunk: Chunk, delimiter: str) -> Cells:
    data = np.frombuffer(chunk.raw, np.uint8)
    breaks, is_spaced = line_ends(chunk.raw), delimiter == WHITESPACE
    lines = bits.count(breaks)
    gaps = breaks | bits.pack(data <= SPACE if is_spaced else data == ord(delimiter))
    if len(chunk.quotes):
        gaps &= ~bits.between(chunk.quotes, len(gaps))
    if is_spaced and (gaps & (after_gaps := bits.later(gaps, 1))).any():
        ends = bits.positions(gaps & ~after_gaps)
        starts = bits.positions(after_gaps & ~gaps)[: len(ends)]
        row_ends = np.searchsorted(starts, bits.positions(breaks & gaps))
    else:
        ends = bits.positions(gaps)
        starts = np.empty_like(ends)
        starts[:1] = 0
        np.add(ends[:-1], 1, out=starts[1:])
        last = _last_cells(data, ends, lines)
        at = ends[last]
        if (has_return := gather(data, at - 1) == CR).any():
            ends[last] -= has_return & (data[at] == LF) & (at > starts[last])
        row_ends = last + 1
    return Cells(chunk, Spans(data, starts, ends), np.append(0, row_ends), lines)


def _last_cells(data: Array, ends: Array, lines: int) -> Array:
    """The cells that end a row. They are looked for first where rows of one width would end."""

    def are_line_ends(offsets: Array) -> Array:
        marks = gather(data, offsets)
        return np.asarray((marks == LF) | (marks == CR))

    width = len(ends) // max(lines, 1)
    if width * lines == len(ends) > 0 and are_line_ends(ends[width - 1 :: width]).all():
        return np.arange(width - 1, len(ends), width)
    return bits.where(are_line_ends(ends))


class Grid(NamedTuple):
    """The rows of a chunk that fit a table's width."""

    spans: Spans  # rows x width
    rows: Array  # each one's row in the chunk
    ragged: Array  # the rows that neither fit nor are blank


def fit_rows(cells: Cells, width: int, delimiter: str) -> Grid:
    """Pass over blank rows and empty cells at a row's end, and in a long row doubled tabs."""
    data, starts, ends = cells.spans
    widths = np.diff(cells.bounds)
    if (widths == width).all():
        grid = Spans(data, starts.reshape(-1, width), ends.reshape(-1, width))
        if not _may_have_blank_rows(grid):
            return Grid(grid, np.arange(cells.rows), np.empty(0, np.intp))
    # In a table of one column, "" is how a missing cell differs from a blank line.
    inner = cells.spans.unpadded() if width == 1 else cells.spans.trimmed()
    filled = cells.are_filled(inner)
    within = np.arange(len(starts)) - np.repeat(cells.bounds[:-1], widths) < width
    counts = cells.per_row(filled)
    fits = (counts > 0) & (widths >= width) & (cells.per_row(filled & ~within) == 0)
    keep = within & np.repeat(fits, widths)
    if delimiter == "\t":
        doubled = ~fits & (counts == width)
        keep |= filled & np.repeat(doubled, widths)
        fits |= doubled
    grid = Spans(data, starts[keep].reshape(-1, width), ends[keep].reshape(-1, width))
    return Grid(grid, np.flatnonzero(fits), np.flatnonzero(~fits & (counts > 0)))


def _may_have_blank_rows(grid: Spans) -> bool:
    """A cell that is not filled has no bytes, or ends in padding, a quote or a separator."""

    def may_be_empty(spans: Spans) -> Array:
        return np.asarray(
            _IS_SEPARATOR[gather(spans.data, spans.ends - 1)] | (spans.starts == spans.ends)
        )

    width, suspects = grid.starts.shape[1], np.arange(len(grid.starts))
    for quarter in (4, 2, 3, 1, 0):
        suspects = suspects[may_be_empty(grid.at((suspects, (width - 1) * quarter // 4)))]
        if not len(suspects):
            return False
    probes = grid.at((suspects[:, None], [0, width // 2, width - 1])).flat().trimmed()
    return bool(may_be_empty(probes).reshape(-1, 3).all(axis=1).any())

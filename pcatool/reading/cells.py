"""Finding the cells of a chunk. A cell is a span of its bytes; nothing is copied."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.blocks import (
    Array,
    gather_labels,
    join_labels,
    label_texts,
    split_labels,
    true_positions,
)
from pcatool.options import WHITESPACE
from pcatool.reading.lines import CR, LF, QUOTE, SPACE, TAB, Chunk, end_of_line, line_ends

_USUAL_PADDING = 16


class Spans(NamedTuple):
    data: Array
    starts: Array
    ends: Array

    def at(self, index: object) -> Spans:
        return Spans(self.data, self.starts[index], self.ends[index])  # type: ignore[call-overload]

    def unpadded(self) -> Spans:
        starts = _past_padding(self.data, self.starts, self.ends, 1)
        return Spans(self.data, starts, _past_padding(self.data, self.ends - 1, starts - 1, -1) + 1)

    def unquoted(self) -> tuple[Spans, Array]:
        """The spans inside any padding and quotes, and which of them were quoted."""
        data, starts, ends = self.unpadded()
        quoted = (data.take(starts) == QUOTE) & (data.take(ends - 1) == QUOTE) & (ends - starts > 1)
        inner = (starts + quoted, ends - quoted) if quoted.any() else (starts, ends)
        return Spans(data, *inner), quoted

    def trimmed(self) -> Spans:
        """The spans without padding, outside or inside quotes."""
        inner, quoted = self.unquoted()
        return inner.unpadded() if quoted.any() else inner

    def are_filled(self) -> Array:
        _, starts, ends = self.trimmed()
        return starts < ends

    def labels(self) -> bytes:
        inner, quoted = self.unquoted()
        column = gather_labels(*inner)
        if b'""' not in column:
            return column
        cells = zip(split_labels(column), quoted.tolist(), strict=True)
        return join_labels(cell.replace(b'""', b'"') if quoted else cell for cell, quoted in cells)

    def texts(self) -> list[str]:
        return label_texts(self.labels())


def _past_padding(data: Array, edges: Array, stops: Array, step: int) -> Array:
    """Each edge, moved by `step` until it is off padding or at its stop."""
    for _ in range(_USUAL_PADDING):
        characters = data.take(edges)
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

    def text(self, row: int, limit: int = 500) -> str:
        """The start of a row that is not blank, as it stands in the file."""
        start, end = self.offset(row), self.spans.ends[self.bounds[row + 1] - 1]
        return self.chunk.raw[start : min(end, start + limit)].decode(errors="ignore")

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
    breaks = line_ends(chunk.raw)
    if delimiter == WHITESPACE:
        gaps = data <= SPACE
    else:
        gaps = data == ord(delimiter)
        gaps |= breaks
    if len(chunk.quotes):
        gaps &= _outside(chunk.quotes, len(data))
    if delimiter == WHITESPACE and len(data) and (gaps[0] or (gaps[1:] & gaps[:-1]).any()):
        edges = np.flatnonzero(np.diff(gaps, prepend=True))
        starts, ends = edges[0::2].copy(), edges[1::2].copy()
        row_ends = np.searchsorted(starts, true_positions(breaks & gaps))
    else:
        ends = true_positions(gaps)
        starts = np.empty_like(ends)
        starts[:1] = 0
        np.add(ends[:-1], 1, out=starts[1:])
        last = true_positions(breaks.take(ends, mode="clip"))
        if CR in chunk.raw:
            at = ends[last]
            ends[last] -= (data.take(at) == LF) & (data.take(at - 1) == CR) & (at > starts[last])
        row_ends = last + 1
    # Only inside quotes does a line end not end a row.
    lines = int(np.count_nonzero(breaks)) if len(chunk.quotes) else len(row_ends)
    return Cells(chunk, Spans(data, starts, ends), np.append(0, row_ends), lines)


def _outside(quotes: Array, size: int) -> Array:
    """True for the bytes outside quotes: a running parity, taken 64 bytes a step."""
    flags = np.zeros(size + -size % 64, bool)
    flags[quotes] = True
    parity = np.packbits(flags, bitorder="little").view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << shift
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> 63)
    return np.unpackbits((~parity).view(np.uint8), count=size, bitorder="little").view(bool)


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
    filled = cells.spans.are_filled()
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
    # Only padding or quotes can end a cell that is not filled, unless it has no bytes at all.
    first_ends = grid.ends[:, 0]
    suspect = (grid.data.take(first_ends - 1) <= QUOTE) | (first_ends == grid.starts[:, 0])
    rows = np.flatnonzero(suspect)
    width = grid.starts.shape[1]
    for column in (width - 1, width // 2, 0):
        if len(rows):
            rows = rows[~grid.at((rows, column)).are_filled()]
    return bool(len(rows))

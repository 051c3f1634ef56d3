"""MatrixMarket. Entries come in any order, so they are sorted into buckets of rows first."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store.spill import BlockReference, SpillCache
from pcatool.data.values import Array, Values, narrowed, sparse_rows
from pcatool.errors import PcaError, Place, PlacedError, quoted
from pcatool.reading import limits
from pcatool.reading.formats.sparse import bucket_rows
from pcatool.reading.formats.typed import matrix_part
from pcatool.reading.options import WHITESPACE, Reading
from pcatool.reading.scan.cells import Spans, find_cells, fit_rows
from pcatool.reading.scan.lines import Chunk, check_text, chunks, first_lines, skip_lines
from pcatool.reading.scan.numbers import MISSING, NUMBER, NumberStyle, read_numbers
from pcatool.reading.source import Part, Request, Selection, Source, unnamed_schema
from pcatool.reading.streams import Stream
from pcatool.system.job import Job

_MIRROR_SIGNS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}


class MatrixFile:
    """An open file whose banner and size line have been read."""

    def __init__(self, stream: Stream, options: Reading, job: Job, turned: bool = False) -> None:
        self.stream, self.job, self.turned = stream, job, turned
        self.style = NumberStyle(".", options.na)
        self.lines = 0
        try:
            self._read_header()
        except PlacedError as error:
            raise error.within(stream.name, self.lines) from None
        self.shape = self.stored_shape[::-1] if turned else self.stored_shape
        if not turned:  # 10x names its rows and columns
            limits.check_filling(stream.name, *self.shape, self.entries)
        limits.check_sparse_shape(stream.name, *self.shape, self.entries, job)
        if stream.is_plain and 2 * self.entries > (stream.size or 0):
            raise self._miscounted("too few bytes for them")

    def _read_header(self) -> None:
        banner = self._next_line().lower().split()
        self.is_dense, self.field = banner[2:3] == ["array"], "".join(banner[3:4])
        self.field = self.field.removeprefix("unsigned-")
        if (
            len(banner) != 5
            or banner[:3] not in (["%%matrixmarket", "matrix", f] for f in ("coordinate", "array"))
            or self.field not in ("real", "double", "integer", "pattern")
            or banner[4] not in _MIRROR_SIGNS
        ):
            raise PlacedError(
                Place(0),
                f"{quoted(' '.join(banner), 80)} is not the banner of a real matrix.\n"
                "pcatool reads real, integer and pattern matrices, as coordinate or array.",
            )
        self.mirror_sign = _MIRROR_SIGNS[banner[4]]
        while (line := self._next_line()).startswith("%") or line.isspace():
            pass
        sizes = line.split()
        if len(sizes) != 3 - self.is_dense or not all(s.isdecimal() and len(s) < 30 for s in sizes):
            raise PlacedError(Place(0), f"{quoted(line.strip())} should be the matrix's size.")
        rows, columns = self.stored_shape = int(sizes[0]), int(sizes[1])
        if not rows or not columns or (self.mirror_sign and rows != columns):
            raise PlacedError(Place(0), f"a {banner[4]} matrix cannot be {rows} by {columns}.")
        triangle = rows * (rows + self.mirror_sign) // 2
        whole = triangle if self.mirror_sign else rows * columns
        self.entries = whole if self.is_dense else int(sizes[2])

    def _next_line(self) -> str:
        line = first_lines(self.stream, 4096).splitlines(keepends=True)[:1]
        skip_lines(self.stream, 1)
        self.lines += 1
        return b"".join(line).decode(errors="replace")

    def matrices(self) -> Iterator[Values]:
        """The matrix as runs of rows."""
        rows, columns = self.shape
        step = bucket_rows(rows, self.entries, self.job)
        buckets = self._fill_buckets(step)

        def assemble(index: int) -> Values:
            pieces, buckets[index] = [(a(), b()) for a, b in buckets[index]], []
            shape = (min(step, rows - index * step), columns)
            if not pieces:
                return sparse_rows(shape)
            row, column = np.concatenate([at.dense for at, _ in pieces], axis=1, dtype=np.int32)
            values = np.concatenate([cells.dense for _, cells in pieces], dtype=np.float64)
            del pieces
            matrix = sparse_rows((values, (row, column)), shape)
            return matrix.toarray() if self.is_dense else narrowed(matrix)

        return self.job.map(assemble, list(range(len(buckets))))

    def _fill_buckets(self, step: int) -> list[list[tuple[BlockReference, BlockReference]]]:
        spill_cache = SpillCache(self.job.memory // 4)
        buckets: list[list[tuple[BlockReference, BlockReference]]] = [
            [] for _ in range(0, self.shape[0], step)
        ]
        count = 0

        def read(chunk: Chunk) -> tuple[_Entries, list[tuple[Array, Array]]]:
            found = self._read_entries(chunk)
            return found, [] if self.is_dense else self._sort(found.columns, step, len(buckets))

        try:
            for found, pieces in self.job.map(read, chunks(self.stream, None)):
                size = len(found.columns[0])
                if count + size > self.entries:
                    raise self._miscounted("more")
                if self.is_dense:
                    where = self._dense_places(np.arange(count, count + size))
                    pieces = self._sort([*where, *found.columns], step, len(buckets))
                for bucket, (places, cells) in zip(buckets, pieces, strict=True):
                    if len(cells):
                        bucket.append(
                            (spill_cache.put(Block(places)), spill_cache.put(Block(cells)))
                        )
                count += size
                self.lines += found.lines
        except PlacedError as error:
            raise error.within(self.stream.name, self.lines) from None
        if count < self.entries:
            raise self._miscounted(f"only {count:,}")
        return buckets

    def _read_entries(self, chunk: Chunk) -> _Entries:
        check_text(chunk.raw)
        cells = find_cells(chunk, WHITESPACE)
        width = 1 if self.is_dense else 3 - (self.field == "pattern")
        grid, _, ragged = fit_rows(cells, width, WHITESPACE)
        for row in ragged.tolist():
            if not cells.text(row).startswith("%"):
                problem = f"{quoted(cells.text(row))} should be an entry of {width} numbers."
                raise PlacedError(Place(cells.line(row)), problem)
        bounds = () if self.is_dense else self.stored_shape
        columns = []
        for column in range(width):
            spans = Spans(grid.data, grid.starts[:, column].copy(), grid.ends[:, column].copy())
            is_index = column < len(bounds)
            values, kinds = read_numbers(
                spans, NumberStyle(None, () if is_index else self.style.na)
            )
            if is_index:
                wanted = f"an index from 1 to {bounds[column]:,}"
                faulty = (kinds != NUMBER) | (values < 1) | (values > bounds[column])
            else:
                wanted = "a whole number" if self.field == "integer" else "a finite number"
                faulty = (kinds != NUMBER) & (kinds != MISSING)
            if values.dtype.kind == "f" and (is_index or self.field == "integer"):
                faulty |= values % 1 > 0
            if faulty.any():
                cell = spans.at([faulty.argmax()])
                place = Place(chunk.line_at(int(cell.starts[0])), str(column + 1))
                raise PlacedError(place, f"{quoted(cell.texts()[0])} is not {wanted}.")
            columns.append(values.astype(np.int32) - 1 if is_index else values)
        if self.field == "pattern":
            columns.append(np.ones(len(grid.starts), np.uint8))
        return _Entries(columns, cells.lines)

    def _dense_places(self, order: Array) -> tuple[Array, Array]:
        """Where an array file's values go: down each column, or down its lower triangle."""
        rows = self.stored_shape[0]
        if not self.mirror_sign:
            return order % rows, order // rows
        heights = np.arange(rows, 0, -1) - (self.mirror_sign < 0)
        ends = np.cumsum(heights)
        columns = np.searchsorted(ends, order, "right")
        return rows - (ends[columns] - order), columns

    def _sort(self, found: list[Array], step: int, buckets: int) -> list[tuple[Array, Array]]:
        """Each bucket's own rows and columns, as one array, and its values."""
        places, cells = np.array(found[1::-1] if self.turned else found[:2], np.int32), found[2]
        if self.mirror_sign:
            is_mirrored = places[0] != places[1]
            places = np.concatenate([places, places[::-1, is_mirrored]], axis=1)
            cells = np.append(cells, cells[is_mirrored] * float(self.mirror_sign))
        owners = (places[0] // step).astype(np.min_scalar_type(buckets))
        places[0] -= owners * np.int32(step)
        places = places.astype(np.min_scalar_type(max(step, self.shape[1])))
        order = np.argsort(owners, kind="stable")
        cuts = np.searchsorted(owners.take(order), np.arange(1, buckets, dtype=owners.dtype))
        return [(places.take(run, axis=1), cells.take(run)) for run in np.split(order, cuts)]

    def _miscounted(self, found: str) -> PcaError:
        return PcaError(
            f"{self.stream.name} declares {self.entries:,} entries but has {found}.\n"
            "If it was cut short, fetch or write it again."
        )


class _Entries(NamedTuple):
    columns: list[Any]
    lines: int


def _hint_at_barcodes(request: Request) -> None:
    name = request.stream.name
    prefix, is_matrix, _ = name.rpartition("matrix.mtx")
    has_barcodes = any(os.path.isfile(f"{prefix}barcodes.tsv{end}") for end in ("", ".gz"))
    if (
        is_matrix
        and has_barcodes
        and not (request.options.input_format or request.options.transpose)
    ):
        request.job.warn(
            f"{name} lies beside its barcodes, but is read by itself, so its rows are the genes; "
            "for cells as rows, give its folder or --input-format 10x"
        )


def open_source(request: Request) -> Source:
    file = MatrixFile(request.stream, request.options, request.job)
    schema = unnamed_schema(file.shape[1], format="mtx")
    _hint_at_barcodes(request)

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        return (matrix_part(rows, selection, schema, request.options) for rows in file.matrices())

    return Source(request.stream.name, schema, parts)

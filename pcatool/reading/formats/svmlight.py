"""svmlight: a target, then index:value pairs. Its width is known only once it has all been read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.store.spill import SpillCache
from pcatool.data.table import position_names
from pcatool.data.values import Array, arrays_of, narrowed, pick_columns, sparse_rows
from pcatool.errors import PcaError, Place, PlacedError, UsageError, quoted
from pcatool.reading import limits
from pcatool.reading.formats.typed import number_labels, typed_part
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.cells import Spans, find_cells
from pcatool.reading.scan.lines import Chunk, check_text, chunks
from pcatool.reading.scan.numbers import MISSING, NUMBER, NumberStyle, read_numbers
from pcatool.reading.source import FEATURE, LABEL, Part, Request, Schema, Selection, Source

_IGNORED = re.compile(rb"#[^\r\n]*|\bqid:\d+")


class _Rows(NamedTuple):
    block: Block  # a column an index, as written
    lines: int


def open_source(request: Request) -> Source:
    stream, job, expected = request.stream, request.job, request.expected
    found = _all_rows(request)
    if expected and expected.notation.first_index is not None:
        first_index, count = expected.notation.first_index, expected.width - 1
    else:
        spill_cache, references = SpillCache(job.memory // 4), []
        lowest, highest, entries = 1, -1, 0
        for block in found:
            indices = arrays_of(block.values)[1]
            lowest, highest = int(indices.min(initial=lowest)), int(indices.max(initial=highest))
            entries += len(indices)
            references.append(spill_cache.put(block))
        if highest < 0:
            raise PcaError(f"{stream.name} is empty: it has no index:value entries.")
        first_index, count = lowest, highest - lowest + 1
        limits.check_filling(stream.name, 0, count, entries)
        # Files that are stacked are all read before any is used.
        stream.finish()
        references.reverse()
        found = (references.pop()() for _ in range(len(references)))
    limits.check_columns(stream.name, count, job)
    schema = svmlight_schema(count, first_index)

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        if 0 in selection.features:
            raise UsageError("the target of an svmlight file is a label, and cannot be a feature")
        # Position 0 is the target.
        shift = (first_index if selection.first_index is None else selection.first_index) - 1
        needed = max(int(selection.features.max(initial=0)), *selection.labels, 0) + shift + 1

        def convert(block: Block) -> Part:
            values = block.values
            shape = (block.rows, max(needed, values.shape[1]))
            values = sparse_rows(arrays_of(values), shape)
            labels = tuple(
                number_labels(values[:, [column + shift]]) if column else block.labels[0]
                for column in selection.labels
            )
            block = Block(pick_columns(values, selection.features + shift), labels)
            return typed_part(block, selection, schema, request.options)

        return job.map(convert, found)

    return Source(stream.name, schema, parts)


def svmlight_schema(features: int, first_index: int) -> Schema:
    roles = np.append(LABEL, np.full(features, FEATURE))
    layout = {"format": "svmlight", "header": False, "first_index": first_index}
    return Schema(
        ["target", *position_names(features)], roles, True, layout, first_index=first_index
    )


def _all_rows(request: Request) -> Iterator[Block]:
    style, lines = NumberStyle(None, request.options.na), 0
    try:
        for rows in request.job.map(lambda c: _read(c, style), chunks(request.stream, None)):
            lines += rows.lines
            yield rows.block
    except PlacedError as error:
        raise error.within(request.stream.name, lines) from None


def _read(chunk: Chunk, style: NumberStyle) -> _Rows:
    import scipy.sparse

    check_text(chunk.raw)
    if b"#" in chunk.raw or b"q" in chunk.raw:
        chunk = Chunk(_IGNORED.sub(b"", chunk.raw))
    cells = find_cells(chunk, WHITESPACE)
    data, starts, ends = cells.spans
    firsts = cells.bounds[:-1][np.diff(cells.bounds) > 0]
    colons = np.flatnonzero(data == ord(":"))
    # A row's first cell is its target, unless it is an entry already.
    following = np.append(colons, len(data)).take(np.searchsorted(colons, starts[firsts]))
    has_target = following > ends[firsts]
    is_entry = np.ones(len(starts), bool)
    is_entry[firsts[has_target]] = False
    entries = cells.spans.at(is_entry)

    def check(faulty: Array, wanted: str = "index:value, with a finite value") -> None:
        if faulty.any():
            cell = entries.at([faulty.argmax()])
            problem = f"{quoted(cell.texts()[0])} should be {wanted}."
            raise PlacedError(Place(chunk.line_at(int(cell.starts[0]))), problem)

    if (
        len(colons) != len(entries.starts)
        or (colons >= entries.ends).any()
        or (colons < entries.starts).any()
    ):
        check(np.searchsorted(colons, entries.ends) - np.searchsorted(colons, entries.starts) != 1)
    indices, kinds = read_numbers(Spans(data, entries.starts, colons), NumberStyle(None))
    check((kinds != NUMBER) | (indices < 0) | (indices != np.floor(indices)))
    check(indices > limits.COLUMNS, f"within the limit of {limits.COLUMNS:,} columns")
    values, kinds = read_numbers(Spans(data, colons + 1, entries.ends), style)
    check(((kinds != NUMBER) & (kinds != MISSING)) | (colons + 1 == entries.ends))
    pointers = np.append(firsts - np.cumsum(has_target) + has_target, len(values)).astype(np.int32)
    shape = (len(firsts), int(indices.max(initial=0)) + 1)
    matrix = scipy.sparse.csr_array(
        (values.astype(float), indices.astype(np.int32), pointers), shape
    )
    matrix.sum_duplicates()
    target_ends = np.where(has_target, ends[firsts], starts[firsts])
    return _Rows(
        Block(narrowed(matrix), (TextLabels.of_spans(data, starts[firsts], target_ends),)),
        cells.lines,
    )

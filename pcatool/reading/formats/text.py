"""Delimited text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PlacedError
from pcatool.reading.columns.words import says
from pcatool.reading.scan.cells import find_cells, fit_rows
from pcatool.reading.scan.lines import check_text, chunks, narrow_to_lines, skip_lines, whole_rows
from pcatool.reading.scan.numbers import read_numbers
from pcatool.reading.source import Part, Request, Selection, Source
from pcatool.reading.streams import Stream
from pcatool.reading.text.findings import EDGE_ROWS, Findings
from pcatool.reading.text.layout import Layout, decide_layout
from pcatool.reading.text.rows import RowReader

# A sample of wider rows has fewer of them, so that it takes no longer.
_SAMPLED_ROW_BYTES = 80


def open_source(request: Request) -> Source:
    stream, options, job = request.stream, request.options, request.job
    skip_lines(stream, options.skip)
    try:
        layout = decide_layout(request)
    except PlacedError as error:
        raise error.within(stream.name, options.skip) from None
    stream.read(layout.body_offset)
    # A line end inside a quoted cell would be taken for a place to cut.
    extent = None if layout.has_multiline_cells else stream.extent()

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        unsure = layout.unsure_points
        if unsure and (columns := [c for c in selection.features.tolist() if c in unsure]):
            raise unsure[columns[0]].within(stream.name, options.skip)
        if span is not None and extent:
            narrow_to_lines(stream, span, extent)
        if span is None or not extent or span.start == extent.start:
            yield Part(None, options.skip)
            yield Part(None, layout.body_lines, findings=Findings(layout.passed))
        reader = RowReader(layout, selection, bool(options.transpose))
        # What looks like notes under the table is that only if no data follows it.
        held: list[bytes] = []
        # Labels take many short calls, in which threads wait for each other: so fewer chunks.
        cell_bytes = layout.cell_bytes * (1.25 if selection.labels else 1)
        results = job.map(reader.read, chunks(stream, layout.delimiter, cell_bytes))
        while True:
            try:
                part, rest = next(results)
            except StopIteration:
                break
            except PlacedError:
                yield from map(reader.read_as_data, held)
                raise
            if part.lines:
                yield from map(reader.read_as_data, held)
                is_urgent = stream.eager and not stream.ended
                yield part._replace(findings=part.findings._replace(is_urgent=is_urgent))
                held = []
            if rest:
                held.append(rest)
        if span is not None and extent and span.stop < extent.stop:
            yield from map(reader.read_as_data, held)
        else:
            yield from reader.read_ending(held)

    return Source(
        stream.name, layout.schema, parts, extent, sample=partial(_sample, stream, layout)
    )


def _sample(stream: Stream, layout: Layout, columns: Sequence[int], rows: int) -> Array:
    size, none = rows * _SAMPLED_ROW_BYTES, np.empty((0, len(columns)))
    ahead = stream.peek(size)[:size]
    try:
        chunk = whole_rows(ahead, layout.delimiter, stream.ended and len(ahead) < size)[0]
        check_text(chunk.raw)
    except PlacedError:  # it is raised again, with its true line, when the rows are read
        return none
    if not chunk.raw:
        return none
    grid = fit_rows(find_cells(chunk, layout.delimiter), layout.width, layout.delimiter).spans
    count = len(grid.starts)
    # A row of means under the table would put a fraction among the years.
    last = grid.at((slice(-EDGE_ROWS, None), 0)).texts()
    while last and says(last.pop(), "total", "mean", "statistic"):
        count -= 1
    cells = grid.at((slice(min(count, rows)), columns)).flat()
    return read_numbers(cells, layout.style)[0].reshape(-1, len(columns))

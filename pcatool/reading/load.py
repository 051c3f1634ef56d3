"""From inputs to one table: open each, select its columns, and stack its blocks in a store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store, StreamStore
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Heading, Table
from pcatool.errors import PcaError, Place, UsageError
from pcatool.reading.columns import ColumnLists, Columns, select
from pcatool.reading.formats import open_input
from pcatool.reading.matching import check_same_notation, select_alike, selected_parts
from pcatool.reading.options import Reading
from pcatool.reading.roles import with_label_rules
from pcatool.reading.source import Selection, Source
from pcatool.reading.streams import STANDARD_INPUT
from pcatool.reading.tally import Tally
from pcatool.system.job import Job

Selector = Callable[[Source], tuple[Selection, Heading]]


class Inputs(NamedTuple):
    """Paths or matrices in memory, and how to read them."""

    items: Sequence[Any]
    reading: Reading
    columns: Columns


def load_table(
    inputs: Inputs,
    job: Job,
    expected: Heading | None = None,
    selector: Selector | None = None,
    *,
    streamed: bool = False,
    needs_features: bool = True,
) -> Table:
    """Read `inputs` as one table.

    `selector` picks the columns in place of the user's lists, for data that follows the model
    whose heading is `expected`. A `streamed` table is read during its one pass.
    """
    reading = inputs.reading
    streamed = streamed and not reading.transpose and not job.cluster
    if sum(isinstance(item, str) and item == STANDARD_INPUT for item in inputs.items) > 1:
        raise UsageError("standard input can be read only once")
    if job.cluster and (reading.transpose or not all(map(_is_shareable, inputs.items))):
        raise UsageError(
            "--cluster needs files that the workers can open: not a pipe, and not --transpose"
        )
    job.progress("reading")
    stack = _Stack(inputs, job, None if reading.transpose else expected, streamed)
    if selector and not reading.transpose:
        selection, heading = selector(stack.first)
    else:
        selection, heading = select(stack.first, inputs.columns, job, needs_features)
    heading = heading._replace(na=list(reading.na))
    selected = stack.selected(selection, heading)
    store: Store
    if job.cluster:
        from pcatool.cluster.loading import load_on_cluster

        store = load_on_cluster(zip(stack.inputs.items, selected, strict=True), stack.account, job)
    elif reading.transpose:
        from pcatool.reading.transpose import transposed

        whole, heading = transposed(stack.blocks(selected), heading, job, stack.size())
        store = LocalStore(job, [whole], job.memory)
    else:
        store = (StreamStore if streamed else LocalStore)(job, stack.blocks(selected))
    if not store.rows and not streamed:
        raise PcaError(f"{stack.first.name} is empty: it has no rows of data.")
    layout = {"file": stack.first.name, **stack.first.schema.layout}
    schema = stack.first.schema
    declared = ColumnLists(schema.names, schema.groups).positions(inputs.columns.label, "-l")
    ruled = set(schema.numeric_labels).intersection(selection.labels).difference(declared)
    layout["numeric_labels"] = [schema.names[i] for i in sorted(ruled) if schema.names[i]]
    layout["defaults"] = dict(schema.defaults)
    layout["inputs"] = [tally.name for tally in stack.tallies] or [stack.first.name]
    layout["passed_over"] = [
        {"file": tally.name, "line": line, "text": text}
        for tally in stack.tallies
        for line, text in tally.passed[:100]
    ][:100]
    if not streamed:
        skipped = [*range(1, reading.skip + 1), *(line for line, _ in stack.tallies[0].passed)]
        layout["skipped_lines"] = skipped
    epsilon = stack.first.schema.epsilon
    if epsilon is not None:
        epsilon = epsilon[selection.features]
        if reading.transpose or selection.absent:
            epsilon = np.full(len(heading.features), epsilon.max())
    table = Table(store, heading, layout, stack.first_gap, epsilon)
    if selector and reading.transpose:
        from pcatool.reading.transpose import reselected

        table = reselected(table, selector, stack.first.name)
    if inputs.columns.metadata:
        from pcatool.reading.metadata import with_metadata

        table = with_metadata(table, inputs.columns.metadata, reading, job)
    return table


def _is_shareable(item: Any) -> bool:
    if not isinstance(item, str) or item == STANDARD_INPUT or item.startswith("/dev/fd/"):
        return False
    return os.path.isfile(item) or os.path.isdir(item) or not os.path.exists(item)


class _Stack:
    """The inputs, opened one at a time so that any number of them can be stacked."""

    def __init__(self, inputs: Inputs, job: Job, expected: Heading | None, eager: bool) -> None:
        self.inputs, self.job, self.eager = inputs, job, eager
        self.tallies: list[Tally] = []
        self.first = self._open(inputs.items[0], expected)
        # A header with no rows cannot say which columns are features.
        while not self.first.schema.has_rows and self.inputs.items[1:]:
            self.inputs = inputs._replace(items=self.inputs.items[1:])
            self.first = self._open(self.inputs.items[0], expected)
        self._opened: list[Source] = []
        if self.first.schema.first_index is not None and not expected:
            self._widen_to_all()

    def _open(self, item: Any, expected: Heading | None) -> Source:
        source = self._open_as_stored(item, expected)
        return source._replace(schema=with_label_rules(source.schema))

    def _open_as_stored(self, item: Any, expected: Heading | None) -> Source:
        if isinstance(item, str):
            return open_input(item, self.inputs.reading, self.job, expected, eager=self.eager)
        from pcatool.reading.formats.array import array_source

        return array_source(item, self.inputs.reading, self.job)

    def _widen_to_all(self) -> None:
        """svmlight files state no width: together they have the indices that any of them uses."""
        from pcatool.reading.formats.svmlight import svmlight_schema

        self._opened = [self._open(item, None) for item in self.inputs.items[1:]]
        spans = [
            (schema.first_index, schema.first_index + len(schema.names) - 1)
            for schema in (source.schema for source in (self.first, *self._opened))
            if schema.first_index is not None
        ]
        lowest, stop = min(span[0] for span in spans), max(span[1] for span in spans)
        self.first = self.first._replace(schema=svmlight_schema(stop - lowest, lowest))

    def selected(self, first: Selection, heading: Heading) -> Iterator[tuple[Source, Selection]]:
        yield self.first, first
        for source in self._opened or (self._open(item, heading) for item in self.inputs.items[1:]):
            selection = select_alike(source, heading, self.job, first.absent is not None)
            check_same_notation(self.first, first, source, selection)
            yield source, selection

    def account(self, name: str) -> Tally:
        self.tallies.append(Tally(name))
        return self.tallies[-1]

    def blocks(self, selected: Iterator[tuple[Source, Selection]]) -> Iterator[Block]:
        for source, selection in selected:
            tally = self.account(source.name)
            yield from tally.blocks(selected_parts(source, selection, None))
            yield from tally.settle(self.job)
            if source.request:
                source.request.stream.finish()

    def first_gap(self) -> Place | None:
        return next((tally.gap for tally in self.tallies if tally.gap), None)

    def size(self) -> int:
        paths = [item for item in self.inputs.items if isinstance(item, str)]
        return sum(os.path.getsize(path) for path in paths if os.path.isfile(path))

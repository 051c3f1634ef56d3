"""From inputs to one table: open each, select its columns, and stack its blocks in a store."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.store import Store, StreamStore
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Heading, Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, UsageError
from pcatool.reading.columns import Columns, select
from pcatool.reading.metadata import read_metadata
from pcatool.reading.options import Reading
from pcatool.reading.source import Selection, Source
from pcatool.reading.stack import Stack
from pcatool.reading.streams import STANDARD_INPUT
from pcatool.reading.transpose import reselected, transposed
from pcatool.system.job import Job

Selector = Callable[[Source], tuple[Selection, Heading]]
_LINES_REPORTED = 100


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
    items, reading, columns = inputs
    streamed = streamed and not reading.transpose and not job.cluster
    if sum(isinstance(item, str) and item == STANDARD_INPUT for item in items) > 1:
        raise UsageError("standard input can be read only once")
    if job.cluster and (reading.transpose or not all(map(_is_shareable, items))):
        raise UsageError(
            "--cluster needs files that the workers can open: not a pipe, and not --transpose"
        )
    job.progress("reading")
    if expected and reading.transpose:
        expected = Heading((), (), decimal=expected.decimal)  # its names are those of the rows
    stack = Stack(items, reading, job, expected, streamed)
    metadata = read_metadata(columns, reading, job)
    if selector and not reading.transpose:
        selection, heading = selector(stack.lead)
    else:
        keys = metadata.keys_in(stack.lead.schema) if metadata and not reading.transpose else []
        columns = replace(columns, label=[*columns.label, *keys])
        selection, heading = select(stack.lead, columns, job, needs_features)
    heading = heading._replace(na=list(reading.na))
    selected = stack.selected(selection, heading)
    store: Store
    if job.cluster:
        from pcatool.cluster.loading import load_on_cluster

        store = load_on_cluster(zip(stack.items, selected, strict=True), stack.account, job)
    elif reading.transpose:
        whole, heading = transposed(stack, selected, heading, job)
        store = LocalStore(job, [whole], job.memory)
    else:
        store = (StreamStore if streamed else LocalStore)(job, stack.blocks(selected))
    if not store.rows and not streamed:
        raise PcaError(f"{stack.lead.name} is empty: it has no rows of data.")
    layout = _layout(stack, selection, streamed)
    table = Table(store, heading, layout, stack.first_gap, _epsilon(stack, selection, heading))
    if selector and reading.transpose:
        table = reselected(table, selector, stack.lead.name)
    return metadata.joined_to(table) if metadata else table


def _is_shareable(item: Any) -> bool:
    if not isinstance(item, str) or item == STANDARD_INPUT or item.startswith("/dev/fd/"):
        return False
    return os.path.isfile(item) or os.path.isdir(item) or not os.path.exists(item)


def _layout(stack: Stack, selection: Selection, streamed: bool) -> dict[str, Any]:
    """How the inputs were read. A streamed table has passed over nothing yet."""
    schema = stack.lead.schema
    ruled = sorted(set(schema.numeric_labels).intersection(selection.undeclared))
    passed = [
        {"file": tally.name, "line": line, "text": text}
        for tally in stack.tallies
        for line, text in tally.passed.listed[:_LINES_REPORTED]
    ]
    layout = {
        "file": stack.lead.name,
        **schema.layout,
        "inputs": stack.names,
        "numeric_labels": [schema.names[i] for i in ruled if schema.names[i]],
        "passed_over": passed[:_LINES_REPORTED],
        "defaults": dict(schema.defaults),
    }
    if not streamed:
        lines = [line for line, _ in stack.tallies[0].passed.listed]
        layout["skipped_lines"] = [*range(1, stack.reading.skip + 1), *lines]
    return layout


def _epsilon(stack: Stack, selection: Selection, heading: Heading) -> Array | None:
    epsilon = stack.lead.schema.epsilon
    if epsilon is None:
        return None
    epsilon = epsilon[selection.features]
    if stack.reading.transpose or selection.absent:
        return np.full(len(heading.features), epsilon.max(initial=0))
    return np.asarray(epsilon)

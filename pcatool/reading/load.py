"""From inputs to one table: open each, select its columns, and stack its blocks in a store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store, StreamStore
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Columns, Notation, Table
from pcatool.data.values import Array, first_cell
from pcatool.errors import PcaError, Place, UsageError, quoted
from pcatool.reading.assemble.sources import with_source_label
from pcatool.reading.assemble.stacking import Stack
from pcatool.reading.assemble.transposing import reselected, transposed
from pcatool.reading.columns.metadata import read_metadata
from pcatool.reading.columns.roles import without_label_rules
from pcatool.reading.columns.selection import ColumnOptions, RequiredLabels, select
from pcatool.reading.options import Reading
from pcatool.reading.source import Selection, Source
from pcatool.reading.streams import STANDARD_INPUT
from pcatool.system.job import Job

Selector = Callable[[Source], tuple[Selection, Columns]]
_LINES_REPORTED = 100


class Inputs(NamedTuple):
    """Paths or matrices in memory, and how to read them."""

    items: Sequence[Any]
    reading: Reading
    columns: ColumnOptions
    required: RequiredLabels = RequiredLabels()
    has_role_rules: bool = True  # without them, every column of numbers is a feature
    # Reads the inputs on other machines.
    share_out: Callable[[Stack, Iterator[tuple[Source, Selection]]], Store] | None = None


def load_table(
    inputs: Inputs,
    job: Job,
    expected: Columns | None = None,
    selector: Selector | None = None,
    *,
    streamed: bool = False,
) -> Table:
    """Read `inputs` as one table.

    `selector` picks the columns in place of the user's lists, for data that follows the model
    whose columns are `expected`. A `streamed` table is read during its one pass.
    """
    items, reading, columns, required, has_role_rules, share_out = inputs
    if sum(isinstance(item, str) and item == STANDARD_INPUT for item in items) > 1:
        raise UsageError("standard input can be read only once")
    if share_out and (reading.transpose or not all(map(_is_shareable, items))):
        raise UsageError(
            "--cluster needs files that the workers can open: not a pipe, and not --transpose"
        )
    job.progress("reading")
    metadata = read_metadata(columns, reading, job)
    streamed = streamed and not reading.transpose and not share_out
    of_model = expected.features if expected else ()
    if expected and reading.transpose:
        # Its names are those of the rows.
        expected = Columns((), (), notation=Notation(expected.notation.decimal))
    stack = Stack(items, reading, job, expected, streamed)
    if not has_role_rules:
        stack.lead = without_label_rules(stack.lead)
    if selector and not reading.transpose:
        selection, table_columns = selector(stack.lead)
    else:
        keys = metadata.keys_in(stack.lead.schema) if metadata and not reading.transpose else []
        columns = replace(columns, label=[*columns.label, *keys])
        selection, table_columns = select(
            stack.lead, columns, job, RequiredLabels() if reading.transpose else required
        )
    table_columns = table_columns._replace(na=list(reading.na))
    if metadata and metadata.is_in_doubt([*table_columns.labels, columns.source_label or ""]):
        streamed = False
    selected = stack.selected(selection, table_columns)
    store: Store
    first_gap = stack.first_gap
    if share_out:
        store = share_out(stack, selected)
    elif reading.transpose:
        store, table_columns = transposed(stack, selected, table_columns, job, of_model)
    elif stack.lead.whole and not (stack.items[1:] or reading.na):
        store, streamed = stack.lead.whole(next(selected)[1]), False
        stack.account(stack.lead.name).count(store.rows)
        first_gap = cache(partial(_first_gap, store, table_columns, stack.lead.name))
    else:
        store = (StreamStore if streamed else LocalStore)(job, stack.blocks(selected))
    if not store.rows and not streamed:
        raise PcaError(f"{stack.lead.name} is empty: it has no rows of data.")
    layout = _layout(stack, selection, streamed)
    table = Table(
        store, table_columns, layout, first_gap, _epsilon(stack, selection, table_columns)
    )
    if not reading.transpose:
        table = table._replace(place_of=stack.place_of, blank_rows=stack.blank_rows)
    if selector and reading.transpose:
        table = reselected(table, selector, stack.lead.name)
    if columns.source_label:
        starts = [0] if reading.transpose else stack.starts
        table = with_source_label(table, columns.source_label, stack.items, starts)
    return metadata.joined_to(table) if metadata else table


def _first_gap(store: Store, columns: Columns, name: str) -> Place | None:
    def in_block(block: Block) -> Place | None:
        if not (gaps := np.isnan(block.dense)).any():
            return None
        row, column = first_cell(block.values, gaps)
        return Place(block.start + row + 1, quoted(columns.features[column]), name, "row")

    if store.by_columns and not store.by_columns.has_gaps():
        return None
    return next(filter(None, store.unlabelled().map(in_block)), None)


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


def _epsilon(stack: Stack, selection: Selection, columns: Columns) -> Array | None:
    epsilon = stack.lead.schema.epsilon
    if epsilon is None:
        return None
    epsilon = epsilon[selection.features]
    if stack.reading.transpose or selection.absent:
        return np.full(len(columns.features), epsilon.max(initial=0))
    return np.asarray(epsilon)

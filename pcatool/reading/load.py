"""From inputs to one table: open each, select its columns, and stack its blocks in a store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from pcatool.data.store import Store, StreamStore
from pcatool.data.store.local import LocalStore
from pcatool.data.table import PERCENT_SIGN, Columns, Table
from pcatool.errors import PcaError, UsageError, listed, quoted
from pcatool.options import require
from pcatool.reading.assemble.sources import with_source_label
from pcatool.reading.assemble.stacking import Check, Stack
from pcatool.reading.assemble.transposing import Transposer
from pcatool.reading.columns.answers import (
    WordedFeatures,
    offering_words,
    warn_of_words,
    with_advice_on_words,
)
from pcatool.reading.columns.matching import find_names
from pcatool.reading.columns.metadata import Metadata, read_metadata
from pcatool.reading.columns.premises import (
    check_rows_are_observations,
    first_row_names,
    with_counts_only,
)
from pcatool.reading.columns.roles import without_label_rules
from pcatool.reading.columns.selection import ColumnOptions, NoFeaturesError, RequiredLabels, select
from pcatool.reading.options import Reading
from pcatool.reading.source import Selection, Source, first_gap_in, no_rows
from pcatool.reading.streams import STANDARD_INPUT
from pcatool.system.job import Job

Selector = Callable[[Source], tuple[Selection, Columns]]


class Inputs(NamedTuple):
    """Paths or matrices in memory, and how to read them."""

    items: Sequence[Any]
    reading: Reading
    columns: ColumnOptions
    required: RequiredLabels = RequiredLabels()
    has_role_rules: bool = True  # without them, every column of numbers is a feature
    # Reads the inputs on other machines.
    share_out: Callable[[Stack, Iterator[tuple[Source, Selection]]], Store] | None = None
    check_further: Check | None = None  # of each input after the first
    # Takes the place of `select` and its refusals, for `inspect`.
    select: Callable[[Source, ColumnOptions], tuple[Selection, Columns]] | None = None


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
    items, reading, columns = inputs.items, inputs.reading, inputs.columns
    if sum(isinstance(item, str) and item == STANDARD_INPUT for item in items) > 1:
        raise UsageError("standard input can be read only once")
    if inputs.share_out and (reading.transpose or not all(map(_is_shareable, items))):
        raise UsageError(
            "--cluster needs files that the workers can open: not a pipe, and not --transpose"
        )
    require(
        not (columns.answers and reading.transpose),
        "--answers needs a column for each question, so it does not go with --transpose",
    )
    job.progress("reading")
    metadata = read_metadata(columns, reading, job)
    if reading.transpose:
        transposer = Transposer(inputs, job, metadata, expected, selector)
        table, starts = transposer.table(), transposer.starts
    else:
        streamed = streamed and not (inputs.share_out or columns.answers)
        stack = Stack(items, reading, job, expected, streamed)
        require(
            not (columns.source_label and stack.lead.genotypes and len(stack.items) < len(items)),
            "--source-label names each row's one file, but these files are joined side by side",
        )
        table = _stacked(stack, inputs, metadata, selector)
        items, starts = stack.items, stack.starts
    table = table._replace(columns=_named(table.columns, columns.name_by, expected))
    if columns.source_label:
        table = with_source_label(table, columns.source_label, items, starts)
    return metadata.joined_to(table) if metadata else table


def _stacked(
    stack: Stack, inputs: Inputs, metadata: Metadata | None, selector: Selector | None
) -> Table:
    """Choose the columns by the leading input, and read those of every input into one store."""
    job, reading, streamed = stack.job, inputs.reading, stack.eager
    if not inputs.has_role_rules:
        stack.lead = without_label_rules(stack.lead)
    schema, options = stack.lead.schema, inputs.columns
    if not stack.expected:
        stack.lead = offering_words(stack.lead, options)
    try:
        selection, columns = selector(stack.lead) if selector else _select(stack, inputs, metadata)
    except NoFeaturesError as error:
        raise with_advice_on_words(error, stack.lead, reading.na) from None
    except PcaError as error:
        raise error.among_rows(first_row_names(stack.lead) if error.absent else (), False) from None
    worded = WordedFeatures(schema, selection, columns._replace(na=list(reading.na)), options)
    selection, columns = worded.selection, worded.columns
    if metadata and metadata.is_in_doubt([*columns.labels, inputs.columns.source_label or ""]):
        streamed = False
    selected = stack.selected(selection, columns, inputs.check_further)
    store: Store
    first_gap = stack.first_gap
    if inputs.share_out:
        store = inputs.share_out(stack, selected)
    elif stack.are_genotypes and not reading.na:
        store, streamed = stack.genotype_store(selected), False
        first_gap = cache(partial(first_gap_in, store, columns, stack.place_of))
    else:
        store = (StreamStore if streamed else LocalStore)(job, stack.blocks(selected))
    if not store.rows and not streamed:
        raise no_rows(stack.lead.name)
    layout = stack.layout(selection, streamed)
    epsilon = stack.epsilon(selection, len(columns.features))
    table = Table(store, columns, layout, first_gap, epsilon, stack.place_of, stack.blank_rows)
    table = worded.coded(table, are_chosen=bool(stack.expected or options.columns))
    if not (selector or inputs.required.are_features or options.columns):
        warn_of_words(table, {*selection.undeclared, *worded.places})
    return table


def _select(stack: Stack, inputs: Inputs, metadata: Metadata | None) -> tuple[Selection, Columns]:
    """By the user's lists and the premises of the layout, for a table that is to be fitted."""
    options, required = inputs.columns, inputs.required
    keys = metadata.keys_in(stack.lead.schema) if metadata else []
    options = replace(options, label=[*options.label, *keys])
    if inputs.has_role_rules:
        stack.lead = with_counts_only(stack.lead, options, required.are_counts, stack.job)
    if inputs.select:
        return inputs.select(stack.lead, options)
    selection, columns = select(stack.lead, options, stack.job, required)
    if inputs.reading.transpose is None:
        check_rows_are_observations(stack.lead, columns, required)
    return selection, columns


def _named(columns: Columns, name_by: str | None, model: Columns | None) -> Columns:
    """With the annotation of --name-by. New rows are named as the model's fit was."""
    if name_by is not None:
        known = [name for name in columns.annotations if name != PERCENT_SIGN]
        (found,) = find_names([name_by], known)
        others = f"It has {listed(known, 12)}" if known else "It has none"
        if found is None:
            raise UsageError(
                f"--name-by: the input has no annotation {quoted(name_by)}.\n{others}. They come "
                "from the other label columns under -T, AnnData's var, or a survey's labels."
            )
        name_by = known[found]
    if model is None:
        return columns._replace(name_by=name_by)
    return columns._replace(
        name_by=name_by or model.name_by,
        variable_labels={**columns.variable_labels, **model.variable_labels},
        value_labels={**columns.value_labels, **model.value_labels},
    )


def _is_shareable(item: Any) -> bool:
    if not isinstance(item, str) or item == STANDARD_INPUT or item.startswith("/dev/fd/"):
        return False
    return os.path.isfile(item) or os.path.isdir(item) or not os.path.exists(item)

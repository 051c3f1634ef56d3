"""How an input is read, as the record that `inspect` shows."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import PlacedError
from pcatool.preparing.moments import measure
from pcatool.reading.columns.selection import (
    DROPPED,
    ColumnOptions,
    assign_roles,
    declared_labels,
    with_roles,
)
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.scan.numbers import MISSING_MARKS
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Selection, Source
from pcatool.system.job import Job

_ROLES = {FEATURE: "feature", LABEL: "label", EMPTY: "empty", DROPPED: "dropped"}
_FOR_THE_REPORT = ("inputs", "passed_over", "defaults", "numeric_labels")


def inspect_input(inputs: Inputs, job: Job) -> dict[str, Any]:
    """A bad cell is a `problem`, and the layout is still given."""
    opened: list[tuple[Source, Array]] = []

    def select(source: Source, options: ColumnOptions) -> tuple[Selection, Columns]:
        """Unlike a fit, it refuses no layout."""
        schema, roles = source.schema, assign_roles(source.schema, options)
        opened.append((source, roles))
        return with_roles(schema, roles, declared=declared_labels(schema, options))

    table, problem = None, None
    try:
        table = load_table(inputs._replace(select=select), job)
    except PlacedError as error:
        if not opened:
            raise
        problem = str(error)
    if table and inputs.reading.transpose:
        return _turned(table, _missing_cells(table, inputs.reading.na))
    source, roles = opened[0]
    layout, missing = {**source.schema.layout, "rows": None}, {}
    if table:
        read, layout = table.columns, {**table.layout, "rows": table.store.rows}
        positions = [*read.feature_positions, *read.label_positions]
        missing = dict(zip(positions, _missing_cells(table, inputs.reading.na), strict=True))
        # Under --answers, only its words have told whether a column of text is a feature.
        roles[[at for at in read.label_positions if 0 <= at < read.width]] = LABEL
    gaps = map(missing.get, range(len(roles)))
    columns = zip(source.schema.names, roles.tolist(), gaps, strict=True)
    return _record({"file": source.name, **layout, "problem": problem}, columns)


def _missing_cells(table: Table, na: Sequence[str]) -> list[int]:
    """Their number in each feature, and then in each label."""
    marks = {mark.lower().encode() for mark in (*MISSING_MARKS, *na)}

    def in_labels(block: Block) -> Array:
        counts = (Counter(column.cells()) for column in block.labels)
        return np.array([sum(n for cell, n in c.items() if cell.lower() in marks) for c in counts])

    counts = [*measure(table.store).missing, *table.store.fold(in_labels, operator.add)]
    return list(map(int, counts))


def _turned(table: Table, missing: list[int]) -> dict[str, Any]:
    """The labels stand first, as they do in results."""
    features, labels = table.columns.features, table.columns.labels
    roles = [FEATURE] * len(features) + [LABEL] * len(labels)
    columns = list(zip([*features, *labels], roles, missing, strict=True))
    record = {**table.layout, "rows": table.store.rows, "problem": None}
    return _record(record, columns[len(features) :] + columns[: len(features)])


def _record(
    layout: dict[str, Any], columns: Iterable[tuple[str, int, int | None]]
) -> dict[str, Any]:
    described = [
        {"position": position, "name": name, "role": _ROLES[role], "missing": missing}
        for position, (name, role, missing) in enumerate(columns, 1)
    ]
    kept = {key: value for key, value in layout.items() if key not in _FOR_THE_REPORT}
    return {**kept, "columns": described}

"""How an input is read, as the record that `inspect` shows."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import PlacedError
from pcatool.preparing.moments import measure
from pcatool.reading.columns.selection import DROPPED, assign_roles, declared_labels, with_roles
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.scan.numbers import MISSING_MARKS
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Selection, Source
from pcatool.system.job import Job

_ROLES = {FEATURE: "feature", LABEL: "label", EMPTY: "empty", DROPPED: "dropped"}
_FOR_THE_REPORT = ("inputs", "passed_over", "defaults", "numeric_labels")


def inspect_input(inputs: Inputs, job: Job) -> dict[str, Any]:
    """A bad cell is a `problem`, and the layout is still given."""
    opened: list[tuple[Source, Array]] = []

    def selector(source: Source) -> tuple[Selection, Columns]:
        schema, columns = source.schema, inputs.columns
        keys = [name for name in schema.names if columns.on and name == columns.on.split("=")[0]]
        columns = replace(columns, label=[*columns.label, *keys])
        opened.append((source, assign_roles(schema, columns)))
        return with_roles(schema, opened[0][1], declared=declared_labels(schema, columns))

    marks = {mark.lower().encode() for mark in (*MISSING_MARKS, *inputs.reading.na)}

    def missing_labels(block: Block) -> Array:
        counts = (Counter(column.cells()) for column in block.labels)
        return np.array(
            [sum(n for c, n in count.items() if c.lower() in marks) for count in counts]
        )

    is_transposed = inputs.reading.transpose
    record: dict[str, Any] = {"rows": None, "problem": None}
    missing: dict[int, int] = {}
    try:
        table = load_table(inputs, job, selector=None if is_transposed else selector)
    except PlacedError as error:
        if not opened:
            raise
        layout, record["problem"] = opened[0][0].schema.layout, str(error)
    else:
        table_columns, layout, record["rows"] = table.columns, table.layout, table.store.rows
        counts = [*measure(table.store).missing, *table.store.fold(missing_labels, operator.add)]
        if is_transposed:
            return _turned(table, counts)
        positions = [*table_columns.feature_positions, *table_columns.label_positions]
        if inputs.columns.answers:  # only its words tell whether a column of text is a feature
            opened[0][1][
                [at for at in table_columns.label_positions if 0 <= at < table_columns.width]
            ] = LABEL
        missing = dict(zip(positions, map(int, counts), strict=True))
    source, roles = opened[0]
    gaps = map(missing.get, range(len(roles)))
    columns = zip(source.schema.names, roles.tolist(), gaps, strict=True)
    return _record({"file": source.name, **layout, **record}, columns)


def _turned(table: Table, missing: list[int]) -> dict[str, Any]:
    """The labels stand first, as they do in results."""
    features, labels = table.columns.features, table.columns.labels
    roles = [FEATURE] * len(features) + [LABEL] * len(labels)
    columns = list(zip([*features, *labels], roles, map(int, missing), strict=True))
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

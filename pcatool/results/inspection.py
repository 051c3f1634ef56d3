"""How an input is read, as the record that `inspect` shows."""

from __future__ import annotations

import operator
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Heading
from pcatool.data.values import Array
from pcatool.errors import PlacedError
from pcatool.preparing.moments import measure
from pcatool.reading.columns import DROPPED, assign_roles, declared_labels, with_roles
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.scan.numbers import MISSING_MARKS
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Selection, Source
from pcatool.system.job import Job

_ROLES = {FEATURE: "feature", LABEL: "label", EMPTY: "empty", DROPPED: "dropped"}
_FOR_THE_REPORT = ("inputs", "passed_over", "defaults", "numeric_labels")


def inspect_input(inputs: Inputs, job: Job) -> dict[str, Any]:
    """The table as it is stored. A bad cell is a `problem`, and the layout is still given."""
    opened: list[tuple[Source, Array]] = []

    def selector(source: Source) -> tuple[Selection, Heading]:
        schema, columns = source.schema, inputs.columns
        keys = [name for name in schema.names if name == columns.on]
        columns = replace(columns, label=[*columns.label, *keys])
        opened.append((source, assign_roles(schema, columns)))
        return with_roles(schema, opened[0][1], declared=declared_labels(schema, columns))

    marks = {mark.lower().encode() for mark in (*MISSING_MARKS, *inputs.reading.na)}

    def missing_labels(block: Block) -> Array:
        counts = (Counter(column.cells()) for column in block.labels)
        return np.array(
            [sum(n for c, n in count.items() if c.lower() in marks) for count in counts]
        )

    as_stored = inputs._replace(reading=replace(inputs.reading, transpose=False))
    record: dict[str, Any] = {"rows": None, "problem": None}
    missing: dict[int, int] = {}
    try:
        table = load_table(as_stored, job, selector=selector)
    except PlacedError as error:
        if not opened:
            raise
        layout, record["problem"] = opened[0][0].schema.layout, str(error)
    else:
        heading, layout, record["rows"] = table.heading, table.layout, table.store.rows
        counts = [*measure(table.store).missing, *table.store.fold(missing_labels, operator.add)]
        positions = [*heading.feature_positions, *heading.label_positions]
        missing = dict(zip(positions, map(int, counts), strict=True))
    source, roles = opened[0]
    layout = {key: value for key, value in layout.items() if key not in _FOR_THE_REPORT}
    columns = [
        {"position": index + 1, "name": name, "role": _ROLES[role], "missing": missing.get(index)}
        for index, (name, role) in enumerate(zip(source.schema.names, roles.tolist(), strict=True))
    ]
    return {"file": source.name, **layout, **record, "columns": columns}

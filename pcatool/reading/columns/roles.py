"""Which columns of numbers are labels. The rules are the same for every format."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pcatool.data.values import Array
from pcatool.reading.columns.label_names import (
    LEAST_RUN,
    are_a_grid,
    are_ordered,
    are_whole,
    are_within,
    are_years,
    conditions_of,
)
from pcatool.reading.columns.words import ANNOTATIONS
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Schema, Source

# The first rows of every column are looked at, and many more of those that may be labels.
FIRST_ROWS, SAMPLE_ROWS = 256, 25_000
# Among thousands of genes or words, some are called "ID" or "year". Labels stand at the edges.
_WIDE, EDGE = 1000, 20


def with_label_rules(source: Source, depth: int, is_transposed: bool) -> Source:
    """`source`, in which the numbers that identify, classify or date the rows are labels.

    The columns that may be such are judged by `depth` rows.
    """
    schema, width = source.schema, len(source.schema.names)
    if schema.first_rows is None:
        return source
    near = range(width) if width <= _WIDE else [*range(EDGE), *range(width - EDGE, width)]
    first = {i: _known(schema.first_rows[:, i]) for i in near if schema.roles[i] == FEATURE}
    suspects = [
        i
        for i, values in first.items()
        if (schema.named and conditions_of(schema.names[i]))
        or i in schema.spelt_as_codes
        or _are_days(values)
        or _are_long_codes(values)
        or _counts_rows(values[:FIRST_ROWS], LEAST_RUN)
    ]
    columns = {i: first[i] for i in suspects}
    may_go_deeper = suspects and depth >= len(schema.first_rows)
    if may_go_deeper and source.sample and (rows := source.sample(suspects, depth)).size:
        columns = dict(zip(suspects, map(_known, rows.T), strict=True))
    found: set[int] = set()
    if schema.named:
        found = (_row_names(schema, first) | _annotations(schema.names, near)) & first.keys()
        found |= {i for i, values in columns.items() if is_named_as_label(schema.names[i], values)}
    # These signs need no name, so they give way where they would leave nothing to analyse.
    with_codes = found | _codes(schema, columns)
    if is_transposed and not with_codes and LABEL not in schema.roles:
        with_codes = _axis_in_front(first)
    if len(with_codes) < np.count_nonzero(schema.roles == FEATURE):
        found = with_codes
    roles = schema.roles.copy()
    roles[list(found)] = LABEL
    return source._replace(schema=schema._replace(roles=roles, numeric_labels=sorted(found)))


def without_label_rules(source: Source) -> Source:
    """`source`, in which all that is stored as numbers is a feature, whatever its name."""
    schema, roles = source.schema, source.schema.roles.copy()
    codes = [column for column in schema.numeric_labels if column in schema.spelt_as_codes]
    roles[[column for column in schema.numeric_labels if column not in codes]] = FEATURE
    return source._replace(schema=schema._replace(roles=roles, numeric_labels=codes))


def is_named_as_label(name: str, values: Array) -> bool:
    known = _known(values)
    return _are_days(known) or any(holds(known) for holds in conditions_of(name))


def _known(values: Array) -> Array:
    return np.asarray(values[np.isfinite(values)], np.float64)


def _row_names(schema: Schema, columns: dict[int, Array]) -> set[int]:
    """R leaves the first name empty, and pandas one for each level of its index."""
    found: list[int] = []
    for column, name in enumerate(schema.names):
        if schema.roles[column] == EMPTY:
            continue
        is_level = name == f"x{column + 1}" and column in schema.unnamed
        if name.strip() and not (is_level and are_whole(columns.get(column, np.empty(0)))):
            break
        found.append(column)
    return set(found)


def _annotations(names: Sequence[str], near: Sequence[int]) -> set[int]:
    plain = {column: re.sub(r"[\W_]", "", names[column]).lower() for column in near}
    known = {word for name in plain.values() for word in ANNOTATIONS.get(name, "").split()}
    return {column for column, name in plain.items() if name in known}


def _codes(schema: Schema, columns: dict[int, Array]) -> set[int]:
    """Row counters, and whole numbers that are written as no amount is."""
    front = int(np.argmax(schema.roles != EMPTY))
    # A short run of 1, 2, 3 comes by chance, so it counts the rows only in the first column.
    counters = {
        i
        for i, values in columns.items()
        if _counts_rows(values, LEAST_RUN if i == front else 2 * LEAST_RUN)
    }
    if front in counters:
        # Beside the row numbers, another run is more likely a quantity: ages, or 0, 1, 2 children.
        counters = {i for i in counters if i == front or are_years(columns[i])}
    return counters | {
        i
        for i, values in columns.items()
        if _are_long_codes(values) or (i in schema.spelt_as_codes and are_whole(values))
    }


def _axis_in_front(columns: dict[int, Array]) -> set[int]:
    """Of a table that is to be turned: a first column of evenly spaced points names the rest."""
    pair = list(columns)[:2]
    are_axes = [are_ordered(columns[i]) and are_a_grid(columns[i]) for i in pair]
    return {pair[0]} if are_axes == [True, False] else set()


def _counts_rows(values: Array, least: int) -> bool:
    """1, 2, 3 or 3, 2, 1, perhaps with a few gone. Heights of 58, 59, 60 start at no round one."""
    if len(values) < least or not (are_whole(values) and are_ordered(values)):
        return False
    is_dense = np.mean(abs(np.diff(values)) == 1) >= 0.9
    return bool(is_dense and (values.min() % 100 <= 1 or are_years(values)))


def _are_long_codes(values: Array) -> bool:
    """Of one size, and with more digits than a measurement has or a float can hold."""
    if not are_within(values, 2.0**53, 1e24):
        return False
    return bool(values.max() < 10 * values.min() and (values % 1e6).any())


def _are_days(values: Array) -> bool:
    """Such as 20240131."""
    if len(values) < LEAST_RUN or not are_within(values, 1500_01_01, 2200_12_31):
        return False
    months, days = values // 100 % 100, values % 100
    return are_whole(values) and are_within(months, 1, 12) and are_within(days, 0, 31)

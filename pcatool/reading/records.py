"""Typed records (Parquet, JSON Lines), in which a list of numbers is a run of columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels
from pcatool.data.values import EPSILON, Array, pick_columns
from pcatool.reading import limits
from pcatool.reading.source import (
    FEATURE,
    LABEL,
    Request,
    Schema,
    Selection,
    identifies_rows,
    may_identify,
)
from pcatool.reading.typed import column_epsilon, number_labels


class Field(NamedTuple):
    name: str
    is_numeric: bool
    size: int = 0  # of a list; 0 for a single value
    sample: Array | None = None  # first values, where they decide whether it is an id
    rounding: float = EPSILON


class Records:
    def __init__(self, fields: Sequence[Field], request: Request, format_name: str) -> None:
        self.fields = fields
        sizes = np.array([field.size or 1 for field in fields], np.intp)
        limits.check_columns(request.stream.name, int(sizes.sum()), request.job)
        self._starts = np.cumsum(sizes) - sizes
        self._owner = np.repeat(np.arange(len(fields)), sizes)
        has_lists = any(field.size for field in fields)
        names, roles, groups = [], [], {}
        for field, start in zip(fields, self._starts.tolist(), strict=True):
            if field.size:
                names += [f"{field.name}_{item}" for item in range(1, field.size + 1)]
                groups[field.name] = range(start, start + field.size)
            else:
                names.append(field.name)
            is_feature = field.size or (field.is_numeric and not has_lists and not _is_id(field))
            roles.append(FEATURE if is_feature else LABEL)
        epsilon = column_epsilon([field.rounding for field in fields], sizes)
        layout = {"format": format_name}
        self.schema = Schema(names, np.repeat(roles, sizes), True, layout, groups, epsilon=epsilon)

    def fields_in(self, selection: Selection) -> list[Field]:
        owners = self._owner[[*selection.features.tolist(), *selection.labels]]
        return [self.fields[index] for index in sorted(set(owners.tolist()))]

    def assemble(
        self,
        selection: Selection,
        rows: int,
        numbers: Callable[[Field], Array],
        labels: Callable[[Field], Labels],
    ) -> Block:
        """The selected columns, from functions that read one field."""
        owners = sorted(set(self._owner[selection.features].tolist()))
        fields = [self.fields[owner] for owner in owners]
        if len(fields) == 1:
            values = numbers(fields[0]).reshape(rows, -1)
        else:
            # Stored by columns, so that each field is copied as one run of memory.
            values, done = np.empty((rows, sum(f.size or 1 for f in fields)), order="F"), 0
            for field in fields:
                values[:, done : done + (field.size or 1)] = numbers(field).reshape(rows, -1)
                done += field.size or 1
        present = np.flatnonzero(np.isin(self._owner, owners))
        values = pick_columns(values, np.searchsorted(present, selection.features))

        def label(column: int) -> Labels:
            field = self.fields[owner := self._owner[column]]
            if not field.size:
                return labels(field)
            return number_labels(numbers(field)[:, column - self._starts[owner]])

        return Block(values, tuple(map(label, selection.labels)))


def _is_id(field: Field) -> bool:
    if field.sample is None or not may_identify(field.name):
        return not field.name
    return identifies_rows(field.name, field.sample.astype(np.float64))


def ragged_list(size: int, field: Field) -> str:
    return (
        f"the list has {size:,} numbers where others have {field.size:,}.\n"
        "Give them all one length, or drop the column with -x."
    )

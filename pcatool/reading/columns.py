"""Which columns are features and which are labels: by their content and the user's lists."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcatool.data.table import Heading
from pcatool.data.values import Array
from pcatool.errors import PcaError, UsageError, counted, listed, quoted
from pcatool.options import Options, option
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Schema, Selection, Source
from pcatool.system.job import Job

DROPPED = EMPTY + 1


@dataclass(frozen=True)
class Columns(Options):
    """Which columns are features, labels or dropped. Each entry is a column list."""

    columns: Sequence[str] = option(
        "-c --columns",
        "LIST",
        "The features: names, positions, ranges (3-12) or patterns (gene*).",
        (),
        repeats=True,
    )
    label: Sequence[str] = option(
        "-l --label", "LIST", "Columns to carry through, not analyse.", (), repeats=True
    )
    exclude: Sequence[str] = option("-x --exclude", "LIST", "Columns to drop.", (), repeats=True)
    metadata: str | None = option(
        "--metadata", "FILE", "More labels, joined on its first column to the row names."
    )


class ColumnLists:
    """Resolves names, 1-based positions, ranges and * patterns."""

    def __init__(self, names: Sequence[str], groups: Mapping[str, range] | None = None) -> None:
        self.names, self.groups = names, groups or {}

    @cached_property
    def _by_name(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact: dict[str, list[int]] = {name: list(items) for name, items in self.groups.items()}
        loose: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            exact.setdefault(name, []).append(position)
            loose.setdefault(loosely(name), []).append(position)
        return exact, loose

    def positions(self, lists: Sequence[str], option: str) -> list[int]:
        found: list[int] = []
        for text in lists:
            for item in [text] if self._named(text) else text.split(","):
                positions = self._named(item) or self._span(item.strip())
                if not positions:
                    raise UsageError(
                        f"{option}: there is no column {quoted(item)}.\nThe input has "
                        f"{counted(len(self.names), 'column')}: {listed(self.names, 12)}."
                    )
                found += positions
        return found

    def _named(self, item: str) -> list[int]:
        exact, loose = self._by_name
        return exact.get(item) or loose.get(loosely(item), [])

    def _single(self, item: str) -> list[int]:
        is_position = item.isdecimal() and len(item) < 10 and 1 <= int(item) <= len(self.names)
        return (item and self._named(item)) or ([int(item) - 1] if is_position else [])

    def _span(self, item: str) -> list[int]:
        if single := self._single(item):
            return single
        for dash in re.finditer("-", item):
            first, last = item[: dash.start()].strip(), item[dash.end() :].strip()
            start = self._single(first) if first else [0]
            stop = self._single(last) if last else [len(self.names) - 1]
            if start and stop and (first or last):
                return list(range(min(start + stop), max(start + stop) + 1))
        pattern = ".*".join(map(re.escape, item.split("*")))
        for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE):
            if found := [i for i, n in enumerate(self.names) if re.fullmatch(pattern, n, flags)]:
                return found
        return []


def loosely(name: str) -> str:
    return " ".join(name.casefold().split())


def assign_roles(schema: Schema, columns: Columns) -> Array:
    """FEATURE, LABEL, EMPTY or DROPPED for each column. -x wins over -l, and -l over -c."""
    lists, roles = ColumnLists(schema.names, schema.groups), schema.roles.copy()
    if columns.columns:
        chosen = np.array(lists.positions(columns.columns, "-c"))
        roles[roles == FEATURE] = DROPPED
        roles[chosen[roles[chosen] != EMPTY]] = FEATURE
    roles[lists.positions(columns.label, "-l")] = LABEL
    roles[lists.positions(columns.exclude, "-x")] = DROPPED
    return roles


def select(
    source: Source, columns: Columns, job: Job, needs_features: bool = True
) -> tuple[Selection, Heading]:
    schema = source.schema
    roles = assign_roles(schema, columns)
    if needs_features and FEATURE not in roles:
        raise PcaError(
            f"{source.name} has no columns of numbers to analyse; its columns are "
            f"{listed(schema.names)}.\nCheck the reading with `pcatool inspect`: "
            "--delimiter, --decimal, --skip or -c may help."
        )
    declared = ColumnLists(schema.names, schema.groups).positions(columns.label, "-l")
    if mixed := [schema.names[i] for i in schema.mixed if roles[i] == LABEL and i not in declared]:
        job.warn(
            f"{listed(mixed)}: holds numbers among other text, so it is carried as a label; "
            "confirm that with -l, or mend its cells (or give --na) to make it a feature"
        )
    return with_roles(schema, roles)


def with_roles(
    schema: Schema, roles: Array, features: Array | None = None
) -> tuple[Selection, Heading]:
    """`features` gives them in another order than the input's."""
    features = np.flatnonzero(roles == FEATURE) if features is None else features
    labels, dropped = (np.flatnonzero(roles == role).tolist() for role in (LABEL, DROPPED))
    positions, names = features.tolist(), schema.names
    heading = Heading(
        [names[i] for i in positions],
        positions,
        [names[i] for i in labels],
        labels,
        len(names),
        schema.named,
        [names[i] for i in dropped],
        first_index=schema.first_index,
    )
    return Selection(features, labels, schema.first_index), heading

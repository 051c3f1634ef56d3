"""Which columns are features and which are labels: by the user's lists, or to match a heading."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pcatool.blocks import Array
from pcatool.errors import PcaError, UsageError, counted, listed, quoted
from pcatool.job import Job
from pcatool.options import Columns
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Schema, Selection, Source
from pcatool.table import Heading

DROPPED = EMPTY + 1


class ColumnLists:
    """Resolves names, 1-based positions, ranges and * patterns."""

    def __init__(self, schema: Schema) -> None:
        self.names, self.groups = schema.names, schema.groups

    @cached_property
    def _by_name(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact: dict[str, list[int]] = {name: list(items) for name, items in self.groups.items()}
        loose: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            exact.setdefault(name, []).append(position)
            loose.setdefault(_loosely(name), []).append(position)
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
        return exact.get(item) or loose.get(_loosely(item), [])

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


def _loosely(name: str) -> str:
    return " ".join(name.casefold().split())


def assign_roles(schema: Schema, columns: Columns) -> Array:
    """FEATURE, LABEL, EMPTY or DROPPED for each column. -x wins over -l, and -l over -c."""
    lists, roles = ColumnLists(schema), schema.roles.copy()
    if columns.columns:
        chosen = np.array(lists.positions(columns.columns, "-c"))
        roles[roles == FEATURE] = DROPPED
        roles[chosen[roles[chosen] != EMPTY]] = FEATURE
    roles[lists.positions(columns.label, "-l")] = LABEL
    roles[lists.positions(columns.exclude, "-x")] = DROPPED
    return roles


def select(source: Source, columns: Columns, job: Job) -> tuple[Selection, Heading]:
    schema = source.schema
    roles = assign_roles(schema, columns)
    if FEATURE not in roles:
        raise PcaError(
            f"{source.name} has no columns of numbers to analyse; its columns are "
            f"{listed(schema.names)}.\nCheck the reading with `pcatool inspect`: "
            "--delimiter, --decimal, --skip or -c may help."
        )
    declared = ColumnLists(schema).positions(columns.label, "-l")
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


def _find(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Each name's position. Repeated names match in order; letter case matters only in a tie."""
    if list(wanted) == list(names):
        return list(range(len(names)))

    def numbered(keys: Sequence[str]) -> list[tuple[str, int]]:
        seen: Counter[str] = Counter()
        return [(key, seen.update([key]) or seen[key]) for key in keys]

    exact = {key: position for position, key in enumerate(numbered(names))}
    found = [exact.get(key) for key in numbered(wanted)]
    if None in found:
        free = {_loosely(names[i]): i for i in sorted(set(range(len(names))) - set(found))}
        found = [
            free.pop(_loosely(name), None) if position is None else position
            for name, position in zip(wanted, found, strict=True)
        ]
    return found


def select_alike(source: Source, first: Heading, job: Job) -> Selection:
    """The columns of a further file, to stack under the first."""
    schema = source.schema
    if first.first_index is not None and schema.first_index is not None:
        return Selection(
            np.array(first.feature_positions), first.label_positions, first.first_index
        )
    if not (first.named and schema.named):
        if len(schema.names) != first.width:
            raise PcaError(
                f"{source.name} has {counted(len(schema.names), 'column')} where the first file "
                f"has {first.width:,}.\nFiles without a header are stacked by position."
            )
        return Selection(np.array(first.feature_positions), first.label_positions)
    wanted = [*first.features, *first.labels, *first.excluded]
    found = _find(wanted, schema.names)
    count = len(first.features)
    positions = _all_present(found[: count + len(first.labels)], wanted, source, "the first file")
    others = set(np.flatnonzero(schema.roles != EMPTY).tolist()) - set(found)
    if others:
        job.warn(
            f"{source.name}: {listed([schema.names[i] for i in sorted(others)])} left out, "
            "as the first file has no such column"
        )
    return Selection(np.array(positions[:count]), positions[count:])


def select_for_model(
    source: Source, model: Heading, columns: Columns, job: Job
) -> tuple[Selection, Heading]:
    """A model's features in new data. Its labels are carried if present, and so are new ones."""
    schema = source.schema
    roles = assign_roles(schema, columns)
    declared = ColumnLists(schema).positions(columns.label, "-l")
    labels: Sequence[int | None]
    if model.first_index is not None and schema.first_index is not None:
        features, labels, excluded = list(model.feature_positions), model.label_positions, []
    elif model.named and schema.named:
        count = len(model.features)
        found = _find([*model.features, *model.labels, *model.excluded], schema.names)
        features = _all_present(found[:count], model.features, source, "the model")
        labels, excluded = (
            found[count : count + len(model.labels)],
            found[count + len(model.labels) :],
        )
        if others := sorted(set(np.flatnonzero(roles == FEATURE).tolist()) - set(found)):
            job.note(f"not in the model, so left out: {listed([schema.names[i] for i in others])}")
    else:
        features, labels, excluded = _by_position(source, model, roles)
        if model.named and schema.layout["format"] != "array":
            job.warn(f"{source.name} has no header, so its columns are taken in the model's order")
    roles[[i for i in labels if i is not None and 0 <= i < len(roles) and roles[i] != DROPPED]] = (
        LABEL
    )
    roles[[i for i in excluded if i is not None and i not in declared]] = DROPPED
    roles[[i for i in features if i < len(roles)]] = FEATURE
    return with_roles(schema, roles, np.array(features))


def _by_position(
    source: Source, model: Heading, roles: Array
) -> tuple[list[int], Sequence[int], list[int | None]]:
    if len(roles) == model.width:
        others = set(range(model.width)) - {*model.feature_positions, *model.label_positions}
        return list(model.feature_positions), model.label_positions, list(others)
    numeric = np.flatnonzero(roles == FEATURE).tolist()
    if len(numeric) != len(model.features):
        raise PcaError(
            f"{source.name} has {counted(len(numeric), 'column')} of numbers, but the model needs "
            f"{len(model.features):,}: {listed(model.features)}.\n"
            "Without names on both sides they are matched by position; -c, -l or -x picks them."
        )
    return numeric, (), []


def _all_present(
    found: Sequence[int | None], wanted: Sequence[str], source: Source, owner: str
) -> list[int]:
    if absent := [name for name, position in zip(wanted, found, strict=False) if position is None]:
        raise PcaError(
            f"{source.name} has no column {listed(absent)}, which {owner} has.\n"
            f"Columns are matched by name, and it has {listed(source.schema.names)}."
        )
    return [position for position in found if position is not None]

"""Finding the columns of a first file, or of a model, in a further input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pcatool.data.packing import unpacked
from pcatool.data.table import Heading, numbered
from pcatool.data.values import Array, Values, is_sparse, sparse_rows
from pcatool.errors import PcaError, Place, counted, listed, quoted
from pcatool.reading.columns import DROPPED, ColumnLists, Columns, assign_roles, loosely, with_roles
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Part, Selection, Source
from pcatool.system.job import Job


def _find(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Each name's position. Repeated names match in order; letter case matters only in a tie."""
    if list(wanted) == list(names):
        return list(range(len(names)))

    exact = {key: position for position, key in enumerate(numbered(names))}
    found = [exact.get(key) for key in numbered(wanted)]
    if None in found:
        free = {loosely(names[i]): i for i in sorted(set(range(len(names))) - set(found))}
        found = [
            free.pop(loosely(name), None) if position is None else position
            for name, position in zip(wanted, found, strict=True)
        ]
    return found


def select_alike(source: Source, first: Heading, job: Job, allow_absent: bool = False) -> Selection:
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
    features, absent = _present(found[:count], wanted, source, "the first file", allow_absent)
    labels = _present(found[count:][: len(first.labels)], first.labels, source, "the first file")[0]
    others = set(np.flatnonzero(schema.roles != EMPTY).tolist()) - set(found)
    if others:
        job.warn(
            f"{source.name}: {listed([schema.names[i] for i in sorted(others)])} left out, "
            "as the first file has no such column"
        )
    return Selection(np.array(features, np.intp), labels, absent=absent)


def check_same_notation(first: Source, its: Selection, other: Source, theirs: Selection) -> None:
    """Each file's numbers are read by its own content, which must not change what they mean."""
    if {first.schema.decimal, other.schema.decimal} == {",", "?"}:
        raise PcaError(
            f"one of {first.name} and {other.name} has decimal commas, so a number such as 1.234 "
            "in the other is ambiguous.\nGive --decimal, or save both files the same way."
        )
    ones, others = first.schema.percent, other.schema.percent
    if ones is None or others is None or not other.schema.has_rows or its.absent or theirs.absent:
        return
    if (differs := ones[its.features] != others[theirs.features]).any():
        name = first.schema.names[its.features[differs.argmax()]]
        raise PcaError(
            f"{quoted(name)} has % in only one of {first.name} and {other.name}.\n"
            "Write them all one way."
        )


def select_for_model(
    source: Source, model: Heading, columns: Columns, job: Job, allow_absent: bool = False
) -> tuple[Selection, Heading]:
    """A model's features in new data. Its labels are carried if present, and so are new ones.

    With `allow_absent`, a feature that the data lacks is read as missing cells.
    """
    absent: Sequence[int] | None = () if allow_absent else None
    schema = source.schema
    roles = assign_roles(schema, columns)
    declared = ColumnLists(schema.names, schema.groups).positions(columns.label, "-l")
    labels: Sequence[int | None]
    if model.first_index is not None and schema.first_index is not None:
        features, labels, excluded = list(model.feature_positions), model.label_positions, []
    elif model.named and schema.named:
        count = len(model.features)
        found = _find([*model.features, *model.labels, *model.excluded], schema.names)
        features, absent = _present(
            found[:count], model.features, source, "the model", allow_absent
        )
        carried = count + len(model.labels)
        labels, excluded = found[count:carried], found[carried:]
        if others := sorted(set(np.flatnonzero(roles == FEATURE).tolist()) - set(found)):
            job.note(f"not in the model, so left out: {listed([schema.names[i] for i in others])}")
    else:
        features, labels, excluded = _by_position(source, model, roles)
        if model.named and schema.layout["format"] != "array":
            job.warn(f"{source.name} has no header, so its columns are taken in the model's order")
    present = [i for i in labels if i is not None and 0 <= i < len(roles)]
    roles[[i for i in present if roles[i] != DROPPED]] = LABEL
    roles[[i for i in excluded if i is not None and i not in declared]] = DROPPED
    roles[[i for i in features if i < len(roles)]] = FEATURE
    selection, heading = with_roles(schema, roles, np.array(features))
    if absent:
        positions = np.full(len(model.features), -1)
        positions[np.delete(np.arange(len(positions)), absent)] = features
        heading = heading._replace(features=model.features, feature_positions=positions.tolist())
    return selection._replace(absent=absent), heading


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


def _present(
    found: Sequence[int | None],
    wanted: Sequence[str],
    source: Source,
    owner: str,
    allow_absent: bool = False,
) -> tuple[list[int], list[int] | None]:
    """The positions that were found, and where the others are among `wanted`."""
    absent = [index for index, position in enumerate(found) if position is None]
    if absent and (not allow_absent or len(absent) == len(found)):
        raise PcaError(
            f"{source.name} has no column {listed([wanted[i] for i in absent])}, which {owner} "
            f"has.\nColumns are matched by name, and it has {listed(source.schema.names)}."
        )
    return [
        position for position in found if position is not None
    ], absent if allow_absent else None


def selected_parts(source: Source, selection: Selection, span: range | None) -> Iterator[Part]:
    """The parts of `source`, with missing cells for the features that it lacks."""
    for part in source.parts(selection, span):
        if selection.absent and part.block is not None:
            block = part.block.with_values(_widened(part.block.values, selection.absent))
            gap = Place(1, unit="row") if part.gap is None else part.gap
            part = part._replace(block=block, gap=gap)
        yield part


def _widened(values: Values, absent: Sequence[int]) -> Values:
    before = np.array(absent) - np.arange(len(absent))
    if not is_sparse(values):
        return np.insert(unpacked(values).astype(np.float64), before, np.nan, axis=1)
    import scipy.sparse

    rows, count = values.shape
    gaps = scipy.sparse.csr_array(np.full((rows, len(absent)), np.nan))
    order = np.insert(np.arange(count), before, count + np.arange(len(absent)))
    return sparse_rows(scipy.sparse.hstack([values, gaps], "csr")[:, order])

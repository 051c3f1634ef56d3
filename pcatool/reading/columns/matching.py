"""Finding the columns of a first file, or of a model, in a further input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from pcatool.data.table import PERCENT_SIGN, Columns, numbered
from pcatool.data.values import Array, Values, is_sparse, sparse_rows
from pcatool.errors import PcaError, Place, counted, listed
from pcatool.reading.columns.lists import loosely
from pcatool.reading.columns.selection import (
    DROPPED,
    ColumnOptions,
    assign_roles,
    declared_labels,
    text_columns,
    with_roles,
)
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Part, Selection, Source
from pcatool.system.job import Job


def find_names(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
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


def select_alike(source: Source, first: Columns, its: Selection, job: Job) -> Selection:
    """The columns of a further file, to stack under the first, of which `its` were selected."""
    schema = source.schema
    if first.notation.first_index is not None and schema.first_index is not None:
        return Selection(
            np.array(first.feature_positions), first.label_positions, first.notation.first_index
        )
    if not (first.named and schema.named):
        if len(schema.names) != first.width:
            raise PcaError(
                f"{source.name} has {counted(len(schema.names), 'column')} where the first file "
                f"has {first.width:,}.\nFiles without a header are stacked by position."
            )
        positions = np.array(first.feature_positions, np.intp)
        return Selection(positions, first.label_positions, percent=_percent(first))
    wanted = [*first.features, *first.labels, *first.excluded]
    found = find_names(wanted, schema.names)
    count, allow_absent = len(first.features), its.absent is not None
    features, absent = _present(found[:count], wanted, source, "the first file", allow_absent)
    labels = _present(found[count:][: len(first.labels)], first.labels, source, "the first file")[0]
    others = set(np.flatnonzero(schema.roles != EMPTY).tolist()) - set(found)
    if others:
        job.warn(
            f"{source.name}: {listed([schema.names[i] for i in sorted(others)])} left out, "
            "as the first file has no such column"
        )
    undeclared = [
        ours for ours, theirs in zip(labels, its.labels, strict=True) if theirs in its.undeclared
    ]
    return Selection(
        np.array(features, np.intp), labels, None, absent, _percent(first, absent), undeclared
    )


def _percent(columns: Columns, absent: Sequence[int] | None = None) -> Array | None:
    """Which features had %, if that is known."""
    if (signs := columns.annotations.get(PERCENT_SIGN)) is None:
        return None
    return np.delete(np.array(list(map(bool, signs)), bool), absent or [])


def check_same_notation(first: Source, other: Source) -> None:
    """Each file's numbers are read by its own content, which must not change what they mean."""
    pair = first.schema, other.schema
    if first.schema.log_base != other.schema.log_base:
        raise PcaError(
            f"{first.name} and {other.name} are not on one scale: only one says that it is logged, "
            "or their bases differ.\nGive --layer for counts that both have."
        )
    if any(one.decimal == "," and two.assumes_points for one, two in (pair, pair[::-1])):
        raise PcaError(
            f"one of {first.name} and {other.name} has decimal commas, so a number such as 1.234 "
            "in the other is ambiguous.\nGive --decimal, or save both files the same way."
        )


def select_for_model(
    source: Source, model: Columns, columns: ColumnOptions, job: Job, allow_absent: bool = False
) -> tuple[Selection, Columns]:
    """A model's features in new data. Its labels are carried if present, and so are new ones.

    With `allow_absent`, a feature that the data lacks is read as missing cells.
    """
    absent: Sequence[int] | None = () if allow_absent else None
    schema = source.schema
    roles = assign_roles(schema, columns)
    declared = declared_labels(schema, columns)
    labels: Sequence[int | None]
    if model.notation.first_index is not None and schema.first_index is not None:
        features, labels, excluded = list(model.feature_positions), model.label_positions, []
    elif model.named and schema.named:
        count = len(model.features)
        found = find_names([*model.features, *model.labels, *model.excluded], schema.names)
        features, absent = _present(
            found[:count], model.features, source, "the model", allow_absent
        )
        carried = count + len(model.labels)
        labels, excluded = found[count:carried], found[carried:]
        others = sorted(set(np.flatnonzero(roles == FEATURE).tolist()) - set(found))
        roles[others] = DROPPED
        if others and _knows_every_column(model):
            job.note(f"not in the model, so left out: {listed([schema.names[i] for i in others])}")
    else:
        features, labels, excluded = _by_position(source, model, roles)
        if model.named and schema.layout["format"] != "array":
            job.warn(f"{source.name} has no header, so its columns are taken in the model's order")
    present = [i for i in labels if i is not None and 0 <= i < len(roles)]
    roles[[i for i in present if roles[i] != DROPPED]] = LABEL
    roles[[i for i in excluded if i is not None and i not in declared]] = DROPPED
    roles[[i for i in features if i < len(roles)]] = FEATURE
    selection, table_columns = with_roles(
        schema, roles, np.array(features, np.intp), {*declared, *present, *text_columns(schema)}
    )
    if schema.layout["format"] not in ("text", "workbook"):
        _check_typed_notation(source, model, job)
    if not absent:
        table_columns = table_columns._replace(
            annotations={**table_columns.annotations, **model.annotations}
        )
    else:
        positions = np.full(len(model.features), -1)
        positions[np.delete(np.arange(len(positions)), absent)] = features
        table_columns = table_columns.with_features_of(model, positions.tolist())
    return selection._replace(absent=absent, percent=_percent(model, absent)), table_columns


def _knows_every_column(model: Columns) -> bool:
    """Whether a column that it does not name is new. It forgets the variants that it filtered."""
    labels = sum(0 <= at < model.width for at in model.label_positions)
    return len(model.features) + labels + len(model.excluded) >= model.width


def _check_typed_notation(source: Source, model: Columns, job: Job) -> None:
    """Text files are read as the model's fit was. Other formats can only be compared with it."""
    if model.notation.decimal == "," and source.schema.assumes_points:
        raise PcaError(
            f"the model was fitted to decimal commas, so text such as 1.234 in {source.name} is "
            "ambiguous.\nGive --decimal , if the point groups thousands, or else --decimal ."
        )
    if not (with_sign := list(compress(model.features, model.annotations.get(PERCENT_SIGN, ())))):
        return
    names, percent = source.schema.names, source.schema.percent
    marked = set() if percent is None else set(compress(names, percent.tolist()))
    if bare := [name for name in with_sign if name not in marked]:
        job.warn(
            f"{listed(bare)} had % in the model's fit, where 12% was 12; "
            f"the numbers of {source.name} are taken to be on that scale"
        )


def _by_position(
    source: Source, model: Columns, roles: Array
) -> tuple[list[int], Sequence[int], list[int | None]]:
    if len(roles) == model.width:
        others = set(range(model.width)) - {*model.feature_positions, *model.label_positions}
        return list(model.feature_positions), model.label_positions, list(others)
    numeric = np.flatnonzero(roles == FEATURE).tolist()
    if len(numeric) + len(source.schema.numeric_labels) == len(model.features):
        numeric = sorted([*numeric, *source.schema.numeric_labels])
    if len(numeric) != len(model.features):
        raise PcaError(
            f"{source.name} has {counted(len(numeric), 'column')} of numbers, but the model needs "
            f"{len(model.features):,}: {listed(model.features)}.\n"
            "Without names on both sides they are matched by position; -c, -l or -x picks them, "
            "and -T turns a table whose rows are the features."
        ).lacking(model.features)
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
        remedy = "\n--missing project scores rows by the columns that they have."
        raise PcaError(
            f"{source.name} has no column {listed([wanted[i] for i in absent])}, which {owner} "
            f"has.\nColumns are matched by name, and it has {listed(source.schema.names)}."
            + (remedy if owner == "the model" and len(absent) < len(found) else "")
        ).lacking([wanted[i] for i in absent])
    positions = [position for position in found if position is not None]
    return positions, absent if allow_absent else None


def selected_parts(source: Source, selection: Selection, span: range | None) -> Iterator[Part]:
    """The parts of `source`, with missing cells for the features that it lacks."""
    for part in source.parts(selection, span):
        if selection.absent and part.block is not None:
            block = part.block.with_values(widened(part.block.values, selection.absent))
            part = part._replace(block=block, gap=part.gap or Place(1, unit="row"))
        yield part


def widened(values: Values, absent: Sequence[int]) -> Values:
    """With columns of missing cells, which come to stand at the positions `absent`."""
    before = np.array(absent) - np.arange(len(absent))
    if not is_sparse(values):
        return np.insert(values.astype(np.float64), before, np.nan, axis=1)
    import scipy.sparse

    rows, count = values.shape
    gaps = scipy.sparse.csr_array(np.full((rows, len(absent)), np.nan))
    order = np.insert(np.arange(count), before, count + np.arange(len(absent)))
    return sparse_rows(scipy.sparse.hstack([values, gaps], "csr")[:, order])

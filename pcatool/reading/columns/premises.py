"""What a table's layout must be like, checked on its first rows before the columns are chosen.

Tests: tests/reading/columns/test_layout_premises.py.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from contextlib import suppress
from itertools import compress, islice

import numpy as np

from pcatool.data.table import Columns
from pcatool.data.values import Array
from pcatool.errors import PcaError, listed, quoted
from pcatool.reading.columns.label_names import LEAST_RUN, are_ordered, is_axis_name
from pcatool.reading.columns.lists import as_number
from pcatool.reading.columns.roles import EDGE, SAMPLE_ROWS
from pcatool.reading.columns.selection import DROPPED, ColumnOptions, RequiredLabels, assign_roles
from pcatool.reading.source import FEATURE, LABEL, Selection, Source
from pcatool.system.job import Job

# The reads that HTSeq and STAR could give to no gene. Old HTSeq has no underscores in front.
_COUNTERS = frozenset(
    prefix + name
    for name in ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
    for prefix in ("__", "X__", "")
) | {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
_PARTS_SEARCHED = 8  # for the names of rows, so that an error is not slow to come


def counters_among(names: Sequence[str], kept: Container[str], job: Job) -> list[int]:
    """The positions of an aligner's counters, bar those that a model has `kept`."""
    # Alone, "ambiguous" may be any word that was counted.
    if _COUNTERS.intersection(names) <= {"ambiguous"}:
        return []
    found = [at for at, name in enumerate(names) if name in _COUNTERS and name not in kept]
    if found:
        job.warn_once(
            f"{listed([names[at] for at in found])} left out, as an aligner's counters are no genes"
        )
    return found


def with_counts_only(source: Source, columns: ColumnOptions, needed: bool, job: Job) -> Source:
    """Without an aligner's counters. If counts are `needed`, describing constants are labels."""
    schema = source.schema
    if columns.columns or not schema.named or schema.first_rows is None:
        return source
    roles, own = schema.roles.copy(), assign_roles(schema, columns)
    if not _COUNTERS.isdisjoint(schema.names):
        names = [
            name if role == FEATURE else "" for name, role in zip(schema.names, own, strict=True)
        ]
        counters = counters_among(names, (), job)
        roles[counters] = own[counters] = DROPPED
    if constants := _describing_constants(source, own) if needed else []:
        roles[constants] = LABEL
        job.note(
            f"{listed([schema.names[at] for at in constants])}: one value throughout, so a label "
            "and no count; -c makes it a feature"
        )
    labels = sorted([*schema.numeric_labels, *constants])
    return source._replace(schema=schema._replace(roles=roles, numeric_labels=labels))


def _describing_constants(source: Source, roles: Array) -> list[int]:
    """As mothur's label and numOtus: they stand before a label, or give the number of counts."""
    rows, features = source.schema.first_rows, np.flatnonzero(roles == FEATURE)
    if rows is None or len(rows) < 2:
        return []
    near = np.unique([*features[:EDGE], *features[-EDGE:]])
    constants = near[_are_constant(rows[:, near])].tolist() if len(near) else []
    if constants and source.sample and (deeper := source.sample(constants, SAMPLE_ROWS)).size:
        constants = list(compress(constants, _are_constant(deeper)))
    found: list[int] = []
    for at in reversed(constants):
        if at + 1 in found or LABEL in roles[at + 1 : at + 2]:
            found.append(at)
    count = len(features) - len(found)
    sizes = [at for at in constants if at not in found and rows[0, at] == count - 1]
    return sorted([*found, *sizes]) if len(sizes) < count else []


def _are_constant(rows: Array) -> Array:
    return np.asarray((rows == rows[0]).all(axis=0) & (rows[0] != 0))


def check_rows_are_observations(source: Source, columns: Columns, required: RequiredLabels) -> None:
    """A spectrum's axis among the labels shows that each row is one point of every spectrum."""
    schema = source.schema
    if schema.first_rows is None:
        return
    # A step that asks for the axis, as --pivot does, knows what the rows are.
    needed = required.positions(schema, schema.roles)
    for name, at in zip(columns.labels, columns.label_positions, strict=True):
        points = schema.first_rows[:, at]
        is_axis = is_axis_name(name) and len(points) >= LEAST_RUN and are_ordered(points)
        # A matrix of covariances has the axis both ways.
        if is_axis and at not in needed and points[0] not in map(as_number, columns.features[:1]):
            raise PcaError(
                f"{source.name}: the rows are points of the axis {quoted(name)}, so the spectra "
                "seem to be the columns.\nGive -T to analyse the spectra, or --no-transpose if "
                "the rows are the observations."
            )


def first_row_names(source: Source) -> list[str]:
    """The cells of the first label column, at the top of an input that is being refused."""
    labels = np.flatnonzero(source.schema.roles == LABEL).tolist()[:1]
    names: list[str] = []
    if labels and not source.genotypes:
        with suppress(PcaError):
            parts = islice(
                source.parts(Selection(np.empty(0, np.intp), labels), None), _PARTS_SEARCHED
            )
            names += (name for part in parts if part.block for name in part.block.labels[0].texts())
    return names

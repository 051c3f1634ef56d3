"""PERMANOVA (Anderson 2001) and the test of equal dispersions (Anderson 2006), a label at a time.

They are vegan's adonis2, and betadisper to the centroid with permutest. Both take the ratio
F = (between / (g - 1)) / (within / (n - g)) of sums of squares, for n rows in g groups: the first
of the rows themselves, the second of their distances to their group's centroid.

Tests: tests/methods/test_permanova.py.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels, WholeLabels, stack_labels
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Table
from pcatool.data.values import EPSILON, Array
from pcatool.errors import PcaError, counted, quoted
from pcatool.methods.permanova.geometry import PRODUCT_GAIN, Geometry, Points
from pcatool.methods.tables import NamedTable, result_columns
from pcatool.preparing.levels import level_names, levels_of
from pcatool.system.job import Job

_TIE = EPSILON**0.5  # sums of squares this near, as a share of the total, are equal
_NULL = 1e-12  # of the total; a smaller sum of squares is rounding
_BATCH_CELLS = 1 << 19  # of the indicators of the permutations that are worked on together


class Grouping(NamedTuple):
    name: str
    groups: Array  # each row's, from 0; -1 where the label is missing


class Tests(NamedTuple):
    dof: int
    R2: float
    F: float
    p_value: float
    dispersion_F: float
    dispersion_p_value: float


def groupings(table: Table, labels: Sequence[int], are_named: bool) -> list[Grouping]:
    """Those of the `labels` that divide the rows into groups of two or more.

    If the user named them, a group of one is an error, and a label without groups gets a warning.
    """
    job, found, passed_over, lonely = table.store.job, [], [], []
    parts = list(
        table.store.map(lambda block: (block.positions, [block.labels[i] for i in labels]))
    )
    positions = np.concatenate([places for places, _ in parts])
    for at, name in enumerate(table.columns.labels[label] or "row names" for label in labels):
        cells, codes = levels_of(
            stack_labels([own[at] for _, own in parts]), table.columns.label_na
        )
        names = level_names(cells)
        levels = sorted({names[cells[code]] for code in set(codes.tolist())} - {""})
        places = {level: place for place, level in enumerate(levels)}
        groups = np.array([places.get(names[cell], -1) for cell in cells])[codes]
        sizes = np.bincount(groups[groups >= 0])
        if len(sizes) < 2 or sizes.max() == 1:
            why = "has only one level" if len(sizes) < 2 else "has only groups of one row"
            passed_over.append(f"{quoted(name)} {why if levels else 'has no values'}")
            continue
        if lacking := int((groups < 0).sum()):
            job.warn(
                f"{quoted(name)} is missing in {counted(lacking, 'row')}, left out of its test"
            )
        if (alone := np.flatnonzero(sizes == 1)).size:
            place = table.place_of(positions[groups == alone[0]][0])
            lonely.append(
                f"{quoted(name)} has {counted(len(alone), 'group')} of one row, such as "
                f"{quoted(levels[alone[0]])} at {place}, and one row has no spread"
            )
        else:
            found.append(Grouping(name, groups))
    if lonely and (are_named or not found):
        raise PcaError(f"{lonely[0]}.\nMerge such groups, or leave them out with --where.")
    if not found:
        reasons = "; ".join(passed_over[:5]) or "there is none"
        raise PcaError(
            f"no label divides the rows into groups: {reasons}."
            "\nName a column of groups with --by, and join it with --metadata if need be."
        )
    for reason in passed_over if are_named else lonely:
        job.warn(f"{reason}, so it is passed over")
    return found


def permanova(
    geometry: Geometry, found: Sequence[Grouping], permutations: int, seed: int, job: Job
) -> NamedTable:
    """A row for each grouping. Each has the same permutations, whatever others are tested."""
    job.progress("permuting")
    tests = [_tests(geometry, grouping, permutations, seed, job) for grouping in found]
    numbers, names = np.array(tests), TextLabels.of_texts(grouping.name for grouping in found)
    store = LocalStore(
        job, [Block(numbers[:, 1:], (names, WholeLabels(numbers[:, 0])))], sys.maxsize
    )
    columns = result_columns(Tests._fields[1:], ["column", "dof"])
    return NamedTable("permanova", columns, store, len(tests), is_by_feature=True, has_gaps=True)


def _tests(geometry: Geometry, grouping: Grouping, permutations: int, seed: int, job: Job) -> Tests:
    groups, whole = grouping.groups, geometry.total()
    if (groups < 0).any():
        geometry, groups = geometry.of_rows(np.flatnonzero(groups >= 0)), groups[groups >= 0]
    if (total := geometry.total()) <= _NULL * whole:
        raise PcaError(
            f"the rows that have a {quoted(grouping.name)} are all alike: there is nothing to test."
        )
    sizes, as_they_are = np.bincount(groups), np.arange(len(groups))[None]
    dof = len(sizes) - 1

    def f_ratio(between: float, within: float) -> float:
        with np.errstate(divide="ignore"):
            return float(np.divide(between / dof, within / (len(groups) - dof - 1)))

    def p_value(permuted: Geometry, share: float) -> float:
        """(1 + hits) / (1 + permutations). F rises with the share between the groups."""
        between, least = permuted.between(groups), (share - _TIE) * permuted.total()
        batches = _orders(len(groups), len(sizes), permutations, seed)
        hits = sum(job.map(lambda orders: int((between(orders) >= least).sum()), batches))
        return (1 + hits) / (1 + permutations)

    squares = geometry.squares_to_centroids(groups)
    share = float(geometry.between(groups)(as_they_are)[0] / total)
    # Where distances are not Euclidean a square can be negative, and vegan takes it as 0.
    spreads = np.sqrt(np.where(squares > EPSILON * total, squares, 0))
    means = np.bincount(groups, spreads) / sizes
    # As permutest does, it is the residuals from each group's mean spread that are permuted.
    residuals = Points((spreads - means[groups])[:, None])
    between, within = float(sizes @ (means - spreads.mean()) ** 2), residuals.total()
    dispersion = [np.nan, np.nan]
    if within > EPSILON * total:
        dispersion = [f_ratio(between, within), p_value(residuals, between / (between + within))]
    else:
        job.warn(
            f"the dispersions of {quoted(grouping.name)} cannot be tested: in each group the rows "
            "are equally far from the centroid, as two rows always are"
        )
    location = f_ratio(share, 1 - share if abs(1 - share) > _NULL else 0)
    return Tests(dof, share, location, p_value(geometry, share), *dispersion)


def _orders(rows: int, groups: int, count: int, seed: int) -> Iterator[Array]:
    """`count` random orders of the rows, in batches of the shape (b, rows)."""
    random = np.random.default_rng(seed)
    step = max(1, _BATCH_CELLS // (rows * min(groups, PRODUCT_GAIN)))
    for start in range(0, count, step):
        yield random.permuted(np.tile(np.arange(rows), (min(step, count - start), 1)), axis=1)

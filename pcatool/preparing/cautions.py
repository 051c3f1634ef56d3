"""Warnings about tables whose result is likely not what their owner wants.

Tests: tests/preparing/test_cautions.py.
"""

from __future__ import annotations

import operator

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Table
from pcatool.data.values import Array
from pcatool.errors import counted, listed, quoted
from pcatool.preparing.moments import Moments
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling_rules import SCALE

_COLUMNS_SHARE, _MOST_COLUMNS = 0.95, 3  # so few columns dominate if they hold this much variance
_ROW_SHARE, _LEAST_ROWS = 0.8, 6  # the same for one row, among so many or more
_CHEAP_CELLS = 1_000_000  # a sparse table has no extremes to go by, so only a small one is searched
_NINES = [float("9" * digits + tail) for digits in range(2, 11) for tail in ("", ".9", ".99")]
_OTHERS = [-32768, -(2**31), 1e20, 1e30, -1e30]
_SENTINELS = np.sort(np.array([*_NINES, *(-x for x in _NINES), *_OTHERS], np.float32))
_FAR = 10  # standard deviations of the column's other cells


def warn_of_sentinels(table: Table, moments: Moments) -> None:
    """Warn if a column's extreme is a code such as -999, far from all its other values."""
    extremes = np.array([moments.low, moments.high])
    # Compared in float32, in which such marks are often stored.
    with np.errstate(over="ignore"):
        narrow = extremes.astype(np.float32)
    sides, columns = np.nonzero(
        _SENTINELS.take(np.searchsorted(_SENTINELS, narrow), mode="clip") == narrow
    )
    # Among many counts, some column is bound to end at 99 or 999.
    is_count = (moments.low[columns] >= 0) & (len(moments.low) > moments.rows)
    sides, columns = sides[~is_count], columns[~is_count]
    if not len(columns):
        return
    marks = extremes[sides, columns]

    def sums(block: Block) -> Array:
        cells = block.dense[:, columns] - marks
        others = np.nan_to_num(cells)
        are_near = (others != 0) & (abs(others) < marks / 2)
        terms = (cells == 0, others != 0, are_near, others, others**2)
        return np.array([term.sum(0) for term in terms])

    hits, count, near, total, squares = table.store.unlabelled().fold(sums, operator.add)
    distance = total / np.maximum(count, 1)
    spread = np.sqrt(np.maximum(squares / np.maximum(count, 1) - distance**2, 0))
    # A single 99 or 999 may be a true value. A repeated, negative or larger one hardly is.
    is_telling = (hits > 1) | (marks < 0) | (marks > 9000)
    is_mark = (count > 2) & (spread > 0) & (abs(distance) > _FAR * spread) & is_telling
    # The tail of counts reaches that far too, but other counts lead up to it.
    is_mark &= (moments.low[columns] != 0) | (near == 0)
    for mark in dict.fromkeys(marks[is_mark].tolist()):
        names = [table.columns.features[i] for i in columns[is_mark & (marks == mark)].tolist()]
        table.store.job.warn(
            f"{mark:.7g} in {listed(names, 3)} is far from the other values; if it marks a "
            f"missing cell, give --na={mark:.7g}"
        )


def warn_of_columns(prepared: PreparedTable) -> None:
    """Warn if a few columns hold nearly all the variance, each 19 times an average other's."""
    if SCALE.name not in prepared.given.accepted:  # the method has a scaling of its own
        return
    spread = prepared.scaling.prepared_spread
    shares = np.square(spread / spread.max())
    shares /= shares.sum()
    largest = np.argsort(-shares, kind="stable")[:_MOST_COLUMNS]
    count = int(np.searchsorted(np.cumsum(shares[largest]), _COLUMNS_SHARE, "right")) + 1
    others, share = np.count_nonzero(spread) - count, float(shares[largest[:count]].sum())
    if count > len(largest) or not others:
        return
    if shares[largest[count - 1]] * (1 - _COLUMNS_SHARE) > (1 - share) / others * _COLUMNS_SHARE:
        names = listed([prepared.table.columns.features[i] for i in largest[:count].tolist()])
        prepared.job.warn(
            f"{names} alone {'holds' if count == 1 else 'hold'} {share:.1%} of the variance; "
            "if the columns have different units, give --scale"
        )


def warn_of_a_row(prepared: PreparedTable) -> None:
    """Warn if most of the variance would go with one row."""
    moments, scaling, store = prepared.moments, prepared.scaling, prepared.own_table.store
    if moments.rows < _LEAST_ROWS or not (prepared.recipe.is_centred and prepared.has_rows):
        return
    # Leaving a row out takes n / (n - 1) times its squared length off the sum of squares.
    whole = scaling.total_variance * prepared.divisor * (1 - 1 / moments.rows)
    with np.errstate(over="ignore"):
        reach = np.maximum(moments.high - scaling.center, scaling.center - moments.low)
        longest = np.square(reach / scaling.scale).sum()
    is_possible = store.cells <= _CHEAP_CELLS if store.sparse else longest > _ROW_SHARE * whole
    if not is_possible:
        return

    def farthest(block: Block) -> tuple[float, int, str]:
        if not block.rows:
            return 0, 0, ""
        weights = 1 if block.weights is None else block.weights
        lengths = scaling.squared_lengths(block.values) * weights
        row = int(lengths.argmax())
        name = block.labels[0].cut([row, row + 1])[0].texts()[0] if block.labels else ""
        return float(lengths[row]), int(block.positions[row]), name

    length, position, name = store.fold(farthest, max)
    if _ROW_SHARE * whole < length < np.inf:
        prepared.job.warn(
            f"row {position + 1:,}{f' ({quoted(name)})' if name else ''} alone accounts for "
            f"{min(length / whole, 1):.0%} of the variance; if it is a total or a fault, "
            "remove it (`pcatool outliers` finds such rows)"
        )


def warn_of_blank_rows(table: Table) -> None:
    """Warn if skipped rows break the order by which unlabelled results join the file."""
    if not table.columns.labels and (blank := table.blank_rows()):
        table.store.job.warn(
            f"{counted(len(blank), 'row')} of bare separators passed over, the first before "
            f"{table.place_of(blank[0])}; nothing labels the rows, so the results no longer line "
            "up with the file (--missing drop-rows numbers them)"
        )

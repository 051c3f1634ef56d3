"""Under --transpose, the columns of numbers that are no observations: a total, a gene's length.

They are told by arithmetic on the first rows. Samples of one table rank its features alike, and
have values of one kind. An annotation does neither, whereas a deep or odd sample does one of them.

Tests: tests/reading/test_transposing.py.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array

# Of a total of fractions: rounding stays below this, and the noise of a measured mixture above it.
_SUM_SLACK = 1e-4
_LEAST_ROWS, _MOST_ROWS = 10, 1000  # that are compared; more change no correlation that matters
_MOST_AT_EDGE, _MOST_COMPARED = 12, 24  # xcms writes about ten annotations
# How far a column lies outside the range of all the samples, for a sign of another kind. Libraries
# of one study seldom differ tenfold in depth, and gene lengths have half the counts' spread.
_SIZE_RATIO, _SPREAD_RATIO, _MANY_ZEROS, _FEW_ZEROS = 10, 1.5, 0.05, 0.01
_CLOSE = 0.7  # a rank correlation that bulk samples pass, and the variables of a table seldom do
_AFFIXES = (slice(3), slice(-3, None))


def total_among(rows: Array) -> int | None:
    """The column of `rows`, shape (n, p), that is the sum of at least two others."""
    cells = np.nan_to_num(_some(rows))
    sums = cells.sum(axis=0)
    column = int(abs(2 * sums - sums.sum()).argmin())
    total = cells[:, column]
    if np.count_nonzero(total) < 3 or np.count_nonzero(cells.any(axis=0)) < 3:
        return None
    slack = _SUM_SLACK * abs(total).sum() if (np.floor(cells) < cells).any() else 0
    return column if abs(cells.sum(axis=1) - 2 * total).sum() <= slack else None


def unlike_at_edges(rows: Array, names: Sequence[str], known: Sequence[bool] = ()) -> list[int]:
    """The first or last columns that are plainly unlike the rest, or unlike those `known`."""
    rows, width = _some(rows), len(names)
    if len(rows) < _LEAST_ROWS or width < 3:
        return []
    samples = np.flatnonzero(known).tolist()
    if len(samples) > 1:
        outer = [*range(samples[0]), *range(samples[-1] + 1, width)]
        profile = _Samples(rows, names, samples)
        return [column for column in outer if profile.is_unlike(column)]
    # Either edge may be annotations, so each is first held against the other half.
    front = _Samples(rows, names, range(width // 2, width)).doubted(range(width // 2))
    middle = (len(front) + width + 1) // 2
    back = _Samples(rows, names, range(len(front), middle)).doubted(
        range(width - 1, middle - 1, -1)
    )
    if width - len(front) - len(back) < 2:
        return []
    core = _Samples(rows, names, range(len(front), width - len(back)))

    def annotations(run: list[int]) -> list[int]:
        """What stands outside an annotation, and is in doubt itself, is one too."""
        for count in range(len(run), 0, -1):
            # Where columns share no profile all are in doubt, so only the rest can vouch for one.
            rest = [column for column in range(width) if column not in run[:count]]
            samples = core if core.has_profile else _Samples(rows, names, rest)
            if samples.is_unlike(run[count - 1]):
                return run[:count]
        return []

    return sorted([*annotations(front), *annotations(back)])


def _some(rows: Array) -> Array:
    """Evenly spaced ones, no more than are compared."""
    return rows[:: -(-len(rows) // _MOST_ROWS)].astype(np.float64)


class _Samples:
    """What the columns that are taken for samples have in common."""

    def __init__(self, rows: Array, names: Sequence[str], columns: Sequence[int]) -> None:
        self._rows, self._names = rows, names
        places = np.linspace(0, len(columns) - 1, min(len(columns), _MOST_COMPARED))
        self._compared = [columns[round(place)] for place in places.tolist()]
        ranks = [_ranks(rows[:, column]) for column in self._compared]
        self._profile = np.sum(ranks, axis=0)
        # The median of Spearman's correlation between one sample and the others together.
        agreements = sorted(_cosine(own, self._profile - own) for own in ranks)
        self._agreement = agreements[len(ranks) // 2]

    def doubted(self, inwards: Sequence[int]) -> list[int]:
        """The columns from an edge `inwards`, up to the first that ranks as a sample does."""
        return list(takewhile(self._dissent, inwards[:_MOST_AT_EDGE]))

    def is_unlike(self, column: int) -> bool:
        """It takes three signs, one or two of them from the ranks."""
        if not (dissent := self._dissent(column)):
            return False
        kinds = np.array([_kind(self._rows[:, other]) for other in self._compared])
        low, high = _Kind(*np.fmin.reduce(kinds)), _Kind(*np.fmax.reduce(kinds))
        own = _kind(self._rows[:, column])
        # Columns that agree little, and differ in size or are empty, may each be of its own kind.
        tolerated = _SIZE_RATIO ** (2 if self.has_profile else 0.5)
        if self._agreement < _CLOSE and not high.size <= tolerated * low.size:
            return False
        signs = (
            not low.size / _SIZE_RATIO <= own.size <= high.size * _SIZE_RATIO,
            not low.spread / _SPREAD_RATIO <= own.spread <= high.spread * _SPREAD_RATIO,
            low.absent > _MANY_ZEROS,
            low.is_whole == high.is_whole != own.is_whole,
        )
        return bool(dissent + sum(signs) >= 3)

    @property
    def has_profile(self) -> bool:
        """Whether they agree by over three standard errors of a correlation."""
        return self._agreement > 3 / math.sqrt(len(self._rows))

    def _dissent(self, column: int) -> int:
        """2 if it ranks the features quite otherwise, 1 if far less alike, and 0 for a sample."""
        cells = self._rows[:, column]
        # A blank or a failed sample lacks many features, which no annotation does.
        if np.mean(cells == 0) > _FEW_ZEROS or np.isnan(cells).mean() > _MANY_ZEROS:
            return 0
        if self._is_named_alike(self._names[column]):
            return 0
        r = _cosine(_ranks(cells), self._profile)
        if self.has_profile and r < self._agreement / 2:
            return 2
        return int(not self.has_profile or 1 - r > 3 * (1 - self._agreement))

    def _is_named_alike(self, name: str) -> bool:
        """As lib07 is beside lib01, or "Blank Peak area" among the other areas."""
        others = [self._names[column] for column in self._compared]
        has_affix = any(len({n[end] for n in (name, *others)}) == 1 for end in _AFFIXES)
        series = re.compile(r"\d+".join(map(re.escape, re.split(r"\d+", name))))
        return has_affix or any(n != name and series.fullmatch(n) for n in self._names)


def _ranks(cells: Array) -> Array:
    """Centred, with ties at their mean rank and missing cells lowest."""
    known = np.where(np.isnan(cells), -np.inf, cells)
    ordered = np.sort(known)
    return (ordered.searchsorted(known) + ordered.searchsorted(known, "right") - len(cells)) / 2


def _cosine(first: Array, second: Array) -> float:
    return float(first @ second / (np.sqrt((first @ first) * (second @ second)) or 1))


class _Kind(NamedTuple):
    """What a column's values are like, apart from their order."""

    size: float  # the median of those that are not zero
    spread: float  # the logarithm of the ninth decile over the first
    absent: float  # the share that is zero or missing
    is_whole: bool


def _kind(cells: Array) -> _Kind:
    sizes = np.sort(abs(cells[abs(cells) > 0]))
    if not len(sizes):
        return _Kind(np.nan, np.nan, 1, True)
    low, middle, high = sizes[[len(sizes) // 10, len(sizes) // 2, -1 - len(sizes) // 10]]
    return _Kind(middle, np.log(high / low), 1 - len(sizes) / len(cells), not (sizes % 1).any())

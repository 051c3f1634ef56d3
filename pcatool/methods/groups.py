"""Whether a far cluster is only one more of a table's groups, and so no outlier."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.distances import Measures

# Rows in groups have a T² with under this share of a Gaussian's variance, or a gap of so many
# deviations among their scores, beyond what few rows leave by chance.
_FLAT, _GAP, _CHANCE_GAP = 0.25, 0.15, 50
# A cluster of at least this share of the rows may be one more group, within so many times the
# other groups' squared distance from their centre.
LEAST_GROUP, _GROUP_REACH = 0.08, 12


def reach_of_groups(sound: Measures, variances: Array) -> float:
    """The squared distance within which a cluster is just one more of the table's groups."""
    white = sound.scores / np.sqrt(variances)
    gaussian = 2 * np.arange(1, len(variances) + 1)
    is_flat = np.cumsum(np.square(white), axis=1).var(axis=0) < _FLAT * gaussian
    tenth = len(white) // 10
    gaps = np.diff(np.sort(white, axis=0)[tenth : len(white) - tenth], axis=0).max(axis=0)
    grouped = np.flatnonzero(is_flat | (gaps > _GAP + _CHANCE_GAP / len(white)))
    if not len(grouped):
        return 0.0
    return float(_GROUP_REACH * variances[: grouped[-1] + 1].sum() + np.median(sound.q))

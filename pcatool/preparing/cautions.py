"""Warnings about tables whose result is likely not what their owner wants."""

from __future__ import annotations

import numpy as np

from pcatool.errors import quoted
from pcatool.preparing.recipe import PreparedTable

_DOMINANT_SHARE = 0.95


def warn_of_dominance(prepared: PreparedTable) -> None:
    spread = prepared.scaling.prepared_spread
    share = 1 / float(np.square(spread / spread.max()).sum())
    if np.count_nonzero(spread) > 1 and share > _DOMINANT_SHARE:
        name = prepared.table.heading.features[int(spread.argmax())]
        prepared.job.warn(
            f"{quoted(name)} alone holds {share:.1%} "
            "of the variance; if the columns have different units, give --scale"
        )

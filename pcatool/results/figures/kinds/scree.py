"""Each component's share of the variance, and their running total."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.methods.pca.result import PcaFit
from pcatool.results.figures.chart import BLUE, GREY, VERMILION, Axis, Chart, Mark, Panel
from pcatool.results.figures.figure_data import FigureData

MOST_BARS = 50
_WRITTEN_BARS = 12


def suits(data: FigureData) -> bool:
    """It says least about the data, so it is drawn unasked only where a command puts it first."""
    return data.fit.method.charts[0] == "scree"


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    fit, kept = data.fit, len(data.fit.names)
    known = np.append(fit.variances, fit.spectrum[kept:] if isinstance(fit, PcaFit) else [])
    shares = 100 * (known[:MOST_BARS] / fit.total_variance)
    numbers, is_few = np.arange(1, len(shares) + 1), len(shares) <= _WRITTEN_BARS
    texts = [f"{share:.1f}" for share in shares] if is_few else []
    marks = [Mark("bars", [numbers[:kept], shares[:kept]], BLUE, "each component", texts[:kept])]
    if len(shares) > kept:
        marks.append(Mark("bars", [numbers[kept:], shares[kept:]], GREY, "not kept", texts[kept:]))
    marks.append(Mark("curve", [numbers, np.cumsum(shares)], VERMILION, "cumulative", size=1.3))
    ticked = numbers if is_few else numbers[(numbers == 1) | (numbers % 5 == 0)]
    ticks = [(float(number), str(number)) for number in ticked]
    sides = [
        Axis("component", range=(0.4, len(shares) + 0.6), ticks=ticks),
        Axis("share of the variance (%)", range=(0, 1.08 * float(shares.sum()))),
    ]
    caption = f"The first {len(shares)} of {len(known):,}." if len(known) > len(shares) else ""
    return Chart("Variance by component", [Panel(sides, marks)], [caption], (7, 4.2))

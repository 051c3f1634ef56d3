"""The scores, with an arrow for each of the strongest features."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import Chart, Panel
from pcatool.results.figures.marks import (
    arrows,
    cloud_names,
    plane_size,
    score_cloud,
    strongest_caption,
)
from pcatool.results.figures.subject import Subject

_MOST_ARROWS = 12


def suits(subject: Subject) -> bool:
    return len(subject.heading.features) <= _MOST_ARROWS


def chart(subject: Subject, axes: Sequence[int]) -> Chart:
    points = subject.points
    rows = score_cloud(points, axes)
    features = arrows(subject, [subject.loadings[axis] for axis in axes], _MOST_ARROWS)
    # One factor for both axes keeps the arrows' directions and lengths true.
    reach, longest = np.percentile(np.hypot(*rows.at), 98), np.hypot(*features.at).max()
    factor = float(f"{0.8 * reach / longest:.2g}") if reach and longest else 1
    features = features._replace(at=[factor * tips for tips in features.at])
    marks = [rows, features, cloud_names(points, rows.at)]
    captions = [
        f"Arrows are loadings × {factor:g}.",
        strongest_caption(subject, len(features.texts)),
        points.caption,
    ]
    size = plane_size(list(map(np.append, rows.at, features.at)))
    panel = Panel(list(map(subject.axis, axes)), marks, has_equal_scales=True)
    return Chart("Biplot", [panel], captions, size)

"""The kinds of figure. Each is a module here with `chart(data, axes)`, and a line below.

A module may also have `suits(data)`, if it should be drawn unasked only where that is true.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal, NamedTuple

MOST_AXES = 10


class Kind(NamedTuple):
    topic: str  # its heading on the page
    needs: Collection[Literal["rows", "model", "limits", "masses"]] = ()
    # How many components it can be given, and how many `plot` computes for it if there is no -k.
    least_axes: int = 0
    usual_axes: int = 0
    most_axes: int = 0
    goes_before: str = ""  # wherever a method lists that kind, if this one suits
    goes_after: str = ""  # likewise

    def takes(self, axes: int) -> bool:
        return self.least_axes <= axes <= self.most_axes


KINDS = {
    "map": Kind("Scores", {"rows", "model", "masses"}, 2, 2, 2),
    "scores": Kind("Scores", {"rows"}, 1, 2, 3),
    "biplot": Kind("Scores", {"rows", "model"}, 2, 2, 2),
    "pairs": Kind("Scores", {"rows"}, 2, 4, 6, goes_before="scores"),
    "series": Kind("Scores", {"rows"}, 1, 3, MOST_AXES),
    "reconstruction": Kind("Scores", {"rows", "model"}, 1, 1, 1, goes_before="biplot"),
    "scree": Kind("Variance"),
    "loadings": Kind("Loadings", {"model"}, 1, 2, MOST_AXES),
    "profile": Kind("Loadings", {"model"}, 1, 3, MOST_AXES, goes_before="loadings"),
    "circle": Kind("Loadings", {"model"}, 2, 2, 2),
    "outliers": Kind("Outliers", {"rows", "limits"}),
    "control": Kind("Outliers", {"rows", "limits"}),
    "contributions": Kind("Outliers", {"rows", "limits"}, goes_after="outliers"),
}

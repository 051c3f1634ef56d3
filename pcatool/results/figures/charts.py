"""Each kind of figure, as plain marks that either renderer can draw."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import UsageError, counted
from pcatool.methods.fit import Fit, LinearFit
from pcatool.methods.pca_fit import PcaFit
from pcatool.results.figures.points import Points, gather_points
from pcatool.results.views import shortened, strongest

# Okabe and Ito's colours, which colour-blind readers tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#B8A800")
BLUE, VERMILION, GREY, DARK = PALETTE[0], PALETTE[5], "#A8A8A8", "#333333"
_NAMED_POINTS = 60
_ARROWS = 12
_BARS = 20
_SCREE_BARS = 50
MANY_POINTS = 3000  # beyond which they are drawn small and faint


class Mark(NamedTuple):
    """`line` breaks at NaN; `arrows` start at the origin; `bars` and `rows` stand and lie."""

    kind: Literal["points", "line", "curve", "limit", "bars", "rows", "arrows", "names"]
    at: Sequence[Array]
    color: str | Array
    name: str = ""
    texts: Sequence[str] = ()
    shape: int = 0
    rows: Array | None = None  # which of the gathered points these are
    thickness: float = 0.8


class Chart(NamedTuple):
    title: str
    axes: Sequence[str]
    marks: Sequence[Mark]
    color_title: str = ""
    caption: str = ""
    is_square: bool = False  # both axes in the same units
    categories: Sequence[str] | None = None  # the ticks of the vertical axis

    @property
    def crowd(self) -> int:
        return sum(len(mark.at[0]) for mark in self.marks if mark.kind == "points")


class Charts:
    def __init__(self, fit: Fit, axes: Sequence[int], color: str | None) -> None:
        """`axes` counts from 1."""
        count = len(fit.names)
        if axes and max(axes) > count:
            raise UsageError(f"--axes {max(axes)}: the fit has {counted(count, 'component')}")
        self.fit, self.color = fit, color
        self.model = fit.model if isinstance(fit, LinearFit) else None
        self.limits = fit.judge.limits if isinstance(fit, PcaFit) and fit.judge else None
        self.axes = [axis - 1 for axis in axes] or list(range(min(2, count)))
        self.features = fit.prepared.table.heading.features

    @cached_property
    def points(self) -> Points:
        return gather_points(self.fit, self.axes, self.color)

    def most_useful(self) -> Chart:
        if self.model and len(self.features) == 2 and not self.points.colouring:
            return self.reconstruction()
        is_legible = len(self.features) <= _ARROWS and len(self.axes) == 2
        return self.biplot() if self.model and is_legible else self.scores()

    def _axis_titles(self, count: int) -> list[str]:
        return [f"{self.fit.names[a]} ({self.fit.ratios[a]:.1%})" for a in self.axes[:count]]

    def _coloured(self, at: Sequence[Array], name: str = "") -> list[Mark]:
        colouring, everything = self.points.colouring, np.arange(len(at[0]))
        if colouring is None or colouring.groups is None:
            shade = colouring.numbers if colouring and colouring.numbers is not None else BLUE
            return [Mark("points", at, shade, name, rows=everything)]
        groups = np.array(colouring.groups, object)
        marks = []
        for index, group in enumerate(sorted(set(colouring.groups), key=_naturally)):
            rows = everything[groups == group]
            shown = shortened(group, 30) or "(empty)"
            color = PALETTE[index % len(PALETTE)]
            marks.append(Mark("points", [axis[rows] for axis in at], color, shown, (), index, rows))
        return marks

    def _with_points(self, title: str, axes: Sequence[str], marks: Sequence[Mark]) -> Chart:
        colouring = self.points.colouring
        legend = shortened(colouring.title, 30) if colouring else ""
        return Chart(title, axes, marks, legend, self.points.caption)

    def scores(self, dimensions: int = 3) -> Chart:
        at, titles = list(self.points.scores.T[:dimensions]), self._axis_titles(dimensions)
        if len(at) == 1:
            jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(at[0]))
            marks = self._coloured([at[0], jitter])
            lanes = [m._replace(at=[m.at[0], m.at[1] + lane]) for lane, m in enumerate(marks)]
            chart = self._with_points("Scores", [*titles, ""], lanes)
            return chart._replace(categories=[mark.name for mark in marks])
        marks = self._coloured(at)
        if len(at) == 2 and len(at[0]) <= _NAMED_POINTS and self.points.labels:
            marks.append(
                Mark("names", at, DARK, texts=[shortened(n, 20) for n in self.points.names])
            )
        return self._with_points("Scores", titles, marks)

    def biplot(self) -> Chart:
        if len(self.axes) < 2:
            raise UsageError("a biplot needs two components; give -k 2 or more")
        assert self.model
        loadings = self.model.loadings()[:, self.axes[:2]]
        shown = strongest(np.linalg.norm(loadings, axis=1), _ARROWS)
        reach = np.percentile(abs(self.points.scores[:, :2]), 99.5, axis=0)
        # One factor for both axes keeps the arrows' directions true.
        excess = (abs(loadings).max(axis=0) / np.where(reach > 0, reach, np.inf)).max()
        tips = loadings[shown] * 0.85 / excess
        texts = [shortened(self.features[i], 24) for i in shown]
        chart = self.scores(2)
        title = (
            "Biplot" if len(shown) == len(loadings) else f"Biplot, {len(shown)} strongest features"
        )
        return chart._replace(
            title=title, marks=[*chart.marks, Mark("arrows", list(tips.T), DARK, texts=texts)]
        )

    def scree(self) -> Chart:
        fit = self.fit
        known = (
            fit.spectrum
            if isinstance(fit, PcaFit) and len(fit.spectrum) > len(fit.names)
            else fit.variances
        )
        shares = 100 * known[:_SCREE_BARS] / fit.total_variance
        numbers, kept = np.arange(1, len(shares) + 1), len(fit.names)
        marks = [Mark("bars", [numbers[:kept], shares[:kept]], BLUE, "each component")]
        if len(shares) > kept:
            marks.append(Mark("bars", [numbers[kept:], shares[kept:]], GREY, "not kept"))
        marks.append(Mark("curve", [numbers, np.cumsum(shares)], VERMILION, "cumulative"))
        caption = f"the first {len(shares)} of {len(known):,}" if len(known) > len(shares) else ""
        return Chart(
            "Variance by component",
            ["component", "share of the variance (%)"],
            marks,
            caption=caption,
        )

    def loadings(self) -> Chart:
        assert self.model
        loadings = self.model.loadings()[:, self.axes]
        # Each component gets its turn, so that a strong one does not crowd out the others.
        turns = zip(*(strongest(column, _BARS) for column in loadings.T), strict=True)
        shown = list(dict.fromkeys(feature for turn in turns for feature in turn))[:_BARS]
        shown.sort(key=lambda feature: loadings[feature, 0])
        thickness, lanes = 0.8 / len(self.axes), np.arange(len(shown)) + 0.4
        marks = [
            Mark(
                "rows",
                [loadings[shown, i], lanes - (i + 0.5) * thickness],
                PALETTE[i],
                title,
                thickness=thickness,
            )
            for i, title in enumerate(self._axis_titles(3))
        ]
        total = len(self.features)
        caption = f"the {len(shown)} strongest of {total:,} features" if len(shown) < total else ""
        names = [shortened(self.features[feature], 30) for feature in shown]
        return Chart("Loadings", ["loading", ""], marks, caption=caption, categories=names)

    def reconstruction(self) -> Chart:
        """The rows in the first two features, and where the first axis alone puts them."""
        model, facts = self.model, self.points.facts
        assert model
        if len(self.features) < 2:
            raise UsageError("a picture of the reconstruction needs two features")
        scaling, along = model.recipe.scaling, self.axes[0]
        direction = model.basis[:2, along] * model.score_scale[along] * scaling.scale[:2]
        rebuilt = np.outer(self.points.scores[:, 0], direction) + scaling.center[:2]
        original = [facts["x"], facts["y"]]
        some = slice(None, None, len(rebuilt) // 200 + 1)
        links = [
            np.column_stack([a[some], b[some], a[some] * np.nan]).ravel()
            for a, b in zip(original, rebuilt.T, strict=True)
        ]
        axis = self._axis_titles(1)[0]
        marks = [
            Mark("line", links, GREY),
            *self._coloured(original, "original"),
            Mark("points", list(rebuilt.T), VERMILION, f"rebuilt from {axis}"),
        ]
        titles = [shortened(name) for name in self.features[:2]]
        chart = self._with_points(
            f"Original points and their reconstruction on {axis}", titles, marks
        )
        return chart._replace(is_square=bool((scaling.scale == 1).all()))

    def outliers(self) -> Chart:
        facts, limits = self.points.facts, self.limits
        assert limits
        kept = f"{counted(len(self.fit.names), 'component')} ({self.fit.cumulative[-1]:.1%})"
        has_q = facts["q"].any()
        x, y = (facts["t2"], facts["q"]) if has_q else (facts["number"], facts["t2"])
        right, top = 1.05 * max(x.max(), limits.t2 * has_q), 1.05 * max(y.max(), limits.q)
        if has_q:
            fence = [[limits.t2, limits.t2, np.nan, 0, right], [0, top, np.nan, limits.q, limits.q]]
        else:
            fence = [[0, right], [limits.t2, limits.t2]]
        is_odd = facts["oddness"] > 1
        usual, odd = np.flatnonzero(~is_odd), np.flatnonzero(is_odd)
        named = odd[strongest(facts["oddness"][odd], 8)]
        marks = [
            Mark("points", [x[usual], y[usual]], BLUE, "within the limits", rows=usual),
            Mark(
                "points",
                [x[odd], y[odd]],
                VERMILION,
                f"outliers ({self.points.flagged:,})",
                (),
                1,
                odd,
            ),
            Mark(
                "limit", list(np.array(fence, float)), DARK, f"limits at alpha = {limits.alpha:g}"
            ),
            Mark(
                "names",
                [x[named], y[named]],
                DARK,
                texts=[shortened(self.points.names[i], 20) for i in named],
            ),
        ]
        t2_title = f"T², the distance within {kept}"
        axes = [t2_title, "Q, the squared distance from them"] if has_q else ["row", t2_title]
        return Chart("Outliers", axes, marks, caption=self.points.caption)


def _naturally(text: str) -> tuple[int, str]:
    return (len(text) if text.isdecimal() else 1000, text)

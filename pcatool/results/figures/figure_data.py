"""What the figures of one fit draw from. Each part is worked out when it is first wanted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import UsageError, counted, listed, quoted
from pcatool.methods.base import Fit, LinearFit
from pcatool.methods.outliers.detector import Detector
from pcatool.model.linear import LinearModel
from pcatool.reading.columns.lists import ColumnLists
from pcatool.results.figures.abridging import abridged
from pcatool.results.figures.causes import Causes, Tally, causes_of
from pcatool.results.figures.chart import SHAPES, Axis, Mark
from pcatool.results.figures.colouring import Column, Grouping, Scale, usual_column
from pcatool.results.figures.kinds import MOST_AXES
from pcatool.results.figures.options import Drawing
from pcatool.results.figures.points import Points, Wanted, categories_of, gather_points


class FigureData:
    """Kinds count their axes among `components`, which begin with those of --axes."""

    def __init__(self, fit: Fit, drawing: Drawing, tests_rows: bool = False) -> None:
        """Rows get their T² and Q only if `tests_rows`, as those cost more than their scores."""
        count, asked = len(fit.names), [abs(axis) - 1 for axis in drawing.axes]
        if asked and max(asked) >= count:
            raise UsageError(f"--axes {max(asked) + 1}: the fit has {counted(count, 'component')}")
        self.fit, self.drawing, self.tests_rows = fit, drawing, tests_rows
        self.columns = fit.prepared.table.columns
        self.shown_features = self.columns.shown_features
        self.categories = categories_of(fit.prepared.recipe)
        self._label_titles = [*self.columns.labels, *(c.title for c in self.categories)]
        self.components = list(dict.fromkeys([*asked, *range(min(count, MOST_AXES))]))[:MOST_AXES]
        self.signs = np.array([-1 if -1 - c in drawing.axes else 1 for c in self.components])
        self.titles = [
            f"{'−' if sign < 0 else ''}{fit.names[c]} ({fit.ratios[c]:.1%})"
            for c, sign in zip(self.components, self.signs, strict=True)
        ]
        self._model = fit.model if isinstance(fit, LinearFit) else None
        self._detector = fit.detector if isinstance(fit, LinearFit) else None
        self.lacks: dict[str, str] = {}  # by what a kind needs
        if not fit.prepared.has_rows:
            self.lacks["rows"] = "rows, and a covariance matrix has none"
        if not self._model:
            self.lacks["model"] = "loadings, and this method has none"
        if not (self._model and self._model.has_masses):
            self.lacks["masses"] = "a correspondence analysis; use `ca`, or --kind biplot"
        if not self._detector:
            self.lacks["limits"] = "limits for outliers, which only principal components have"
        self._color = self._position(drawing.color, "--color")
        self._shape = self._position(drawing.shape, "--shape")
        self.more_features: Sequence[int] = ()  # to gather, for the page
        self.names_by_axes: dict[tuple[int, ...], Mark] = {}

    @property
    def model(self) -> LinearModel:
        if not self._model:
            raise UsageError(f"this figure needs {self.lacks['model']}")
        return self._model

    @property
    def detector(self) -> Detector:
        if not self._detector:
            raise UsageError(f"this figure needs {self.lacks['limits']}")
        return self._detector

    @property
    def has_outlier_scores(self) -> bool:
        return self.tests_rows and not self.lacks.keys() & {"rows", "limits"}

    @property
    def is_changed(self) -> bool:
        """Whether the features' values may be other than the file's."""
        return any(step.name != "missing" for step in self.fit.prepared.recipe.steps)

    def axis(self, axis: int) -> Axis:
        return Axis(self.titles[axis], has_zero_line=True)

    def feature_names(self, features: Sequence[int], width: int) -> list[str]:
        return abridged([self.shown_features[feature] for feature in features], width)

    @cached_property
    def loadings(self) -> list[Array]:
        return self.by_axis(self.model.loadings())

    @cached_property
    def correlations(self) -> list[Array]:
        return self.by_axis(self.model.loadings("correlation"))

    @cached_property
    def every_feature(self) -> Array:
        return np.arange(len(self.columns.features))

    @cached_property
    def loading_intervals(self) -> list[list[Array]]:
        """Each axis's two ends, or nothing without --bootstrap."""
        ends = self.fit.loading_intervals if isinstance(self.fit, LinearFit) else None
        return [list(pair) for pair in zip(*map(self.by_axis, ends or ()), strict=True)]

    @cached_property
    def kept_scores(self) -> list[Array]:
        """Those of the fit, by axis, where the rows are new and the model has some."""
        scores = self.model.kept_scores if self.fit.is_saved_model else None
        return [] if scores is None else self.by_axis(scores)

    @cached_property
    def causes(self) -> tuple[Causes | None, Tally]:
        return causes_of(self.fit.prepared.table.store, self.detector, self.points)

    def by_axis(self, by_feature: Array) -> list[Array]:
        return list(np.ascontiguousarray((by_feature[:, self.components] * self.signs).T))

    @cached_property
    def points(self) -> Points:
        """All the rows, or a sample and the oddest."""
        return gather_points(self.fit, self._wanted())

    def points_along(self, axes: Sequence[int]) -> Points:
        """All the rows, or those that a line along them needs: of the `axes`, else T² and Q."""
        if self.fit.prepared.rows <= Wanted.most_rows:
            return self.points
        return gather_points(self.fit, self._wanted(), along=list(axes))

    @property
    def chosen_features(self) -> list[int]:
        """Those that --color and --shape name."""
        labels = len(self._label_titles)
        return [at - labels for at in (self._color, self._shape) if at is not None and at >= labels]

    def _wanted(self) -> Wanted:
        first = range(min(2, len(self.columns.features)))
        features = sorted({*first, *self.more_features, *self.chosen_features})
        detector = self._detector if self.tests_rows else None
        return Wanted(self.components, self.signs, features, self.categories, detector)

    @cached_property
    def colouring(self) -> Grouping | Scale | None:
        if self._color is not None:
            return self._column(self._color).colouring
        shaped = self.shaping and self.shaping.column
        column = usual_column([c for c in self.points.labels if c is not shaped])
        if self.shaping and not (column and isinstance(column.colouring, Grouping)):
            return self.shaping
        return column.colouring if column else None

    @cached_property
    def shaping(self) -> Grouping | None:
        if self._shape is None:
            return None
        column = self._column(self._shape)
        if len(column.counts) > len(SHAPES):
            raise UsageError(
                f"--shape tells up to {len(SHAPES)} groups apart, and {quoted(column.title)} has "
                f"{len(column.counts):,}; use --color for it"
            )
        return column.grouping

    @property
    def ringed(self) -> Grouping | None:
        """The groups that get ellipses or hulls."""
        if not self.drawing.outlines:
            return None
        if grouping := self.colouring if isinstance(self.colouring, Grouping) else self.shaping:
            return grouping
        flag, *_ = self.drawing.outlines.values()
        raise UsageError(f"{flag} needs groups; name a column of them with --color or --shape")

    def _column(self, position: int) -> Column:
        labels = self.points.labels
        if position < len(labels):
            return labels[position]
        return self.points.features[position - len(labels)]

    def _position(self, name: str | None, flag: str) -> int | None:
        """Among the labels and then the features."""
        if name is None:
            return None
        names = [*self._label_titles, *self.columns.features]
        if name not in names and name in self.shown_features:
            return len(self._label_titles) + self.shown_features.index(name)
        is_position = name.isdecimal() and name not in names
        wanted = self._names_by_position().get(name) if is_position else name
        found = [] if wanted is None else ColumnLists(names).positions([wanted], flag, True)
        if not found:
            raise UsageError(
                f"{flag}: there is no column {quoted(name)} among the fit's labels and features.\n"
                f"It has {listed(names, 12)}. Give -l to carry another column along."
            )
        if len(found) > 1:
            raise UsageError(f"{flag} is one column")
        return found[0]

    def _names_by_position(self) -> dict[str, str]:
        """Counted in the input, from 1, as in every list of columns."""
        read = self.fit.prepared.recipe.columns_in
        positions = [*read.feature_positions, *read.label_positions, *self.columns.label_positions]
        names = [*read.features, *read.labels, *self.columns.labels]
        return {str(position + 1): name for position, name in zip(positions, names, strict=True)}

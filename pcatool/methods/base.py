"""What a method gives: scores and variances, and the tables, sections and charts that it offers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array
from pcatool.methods.outliers.detector import Detector
from pcatool.methods.tables import NamedTable, reconstruction, row_table, scores_table, small_table
from pcatool.model.linear import LinearModel, component_names, shares
from pcatool.preparing.recipe import PreparedTable
from pcatool.system.job import Job


class Method(NamedTuple):
    name: str
    title: str
    prefix: str  # of its components' names
    charts: Sequence[str]  # the kinds of picture that suit it, the most useful first
    is_principal: bool = False  # its basis is orthonormal, and so its own unmixing


class Section(NamedTuple):
    """A small table of a report. A terminal, a page and a workbook each lay it out their way."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    styles: Sequence[str] = (".3f",)  # for the columns after the first; the last one repeats
    remarks: Sequence[str] = ()
    topic: str = "Variance"  # the heading that it stands under on the page

    def texts(self, most: int | None = None) -> list[list[str]]:
        """The header and the first rows, spelt for reading."""
        styles = ["", *self.styles, *[self.styles[-1]] * len(self.header)]

        def spelt(cell: str | float, style: str) -> str:
            return cell if isinstance(cell, str) else format(cell, style)

        return [list(self.header), *(list(map(spelt, row, styles)) for row in self.rows[:most])]


class Scree(NamedTuple):
    """The falling values that k is chosen from, before any rotation."""

    values: Array
    total: float  # of them all, found or not
    noun: str = "eigenvalue"
    chance: Array | None = None  # what parallel analysis compared them with


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """A method's result on a prepared table. Its variances fall, and have the shape (k,)."""

    method: Method
    backend: str
    prepared: PreparedTable
    details: Mapping[str, Any] = field(default_factory=dict)  # what the method adds to the report
    is_saved_model: bool = False  # the rows are new, and took no part in the fit
    ratio_intervals: tuple[Array, Array] | None = None  # the low and high ends, each (k,)
    # The command's own results, by title, for a page to open on.
    own_tables: Mapping[str, NamedTable] = field(default_factory=dict)

    @property
    def variances(self) -> Array:
        raise NotImplementedError

    @property
    def total_variance(self) -> float:
        raise NotImplementedError

    def scorer(self) -> Callable[[Block], Array]:
        """Of a block of `prepared.table`. It may be sent to a cluster, so it holds no fit."""
        raise NotImplementedError

    @property
    def job(self) -> Job:
        return self.prepared.job

    @property
    def names(self) -> list[str]:
        return component_names(self.method.prefix, len(self.variances))

    @property
    def ratios(self) -> Array:
        return shares(self.variances, self.total_variance)

    @property
    def cumulative(self) -> Array:
        return np.asarray(np.minimum(np.cumsum(self.ratios), 1.0))

    def scree(self, count: int) -> Scree:
        """With `count` values or more, if the method can find those beyond the kept ones."""
        return Scree(self.variances, self.total_variance, "variance")

    def drawn_as(self, *charts: str) -> Self:
        """With these kinds of picture before the method's own."""
        kinds = tuple(dict.fromkeys([*charts, *self.method.charts]))
        return replace(self, method=self.method._replace(charts=kinds))

    def with_limits(self) -> Self:
        """With the limits for outliers, if the method has them. They take a pass over the rows."""
        return self

    def tables(self) -> dict[str, Callable[[], NamedTable]]:
        """The tables that it can write, by title. None is made until it is called for."""
        prepared = self.prepared
        offered: dict[str, Callable[[], NamedTable]] = {
            title: partial(NamedTable, title, table.columns, table.store)
            for title, table in prepared.tables.items()
        }
        return offered | {"scores": self.scores_table, "variance": self.variance_table}

    def scores_table(self) -> NamedTable:
        return row_table(
            "scores", self.prepared.table, self.names, self.scorer(), self.prepared.rows
        )

    def variance_table(self) -> NamedTable:
        values = np.column_stack([self.variances, self.ratios, self.cumulative])
        names = ["variance", "ratio", "cumulative"]
        table = small_table("variance", {"component": self.names}, names, values, self.job)
        return table._replace(format="tsv")

    def variance_section(self) -> Section:
        numbers = (self.variances.tolist(), self.ratios.tolist(), self.cumulative.tolist())
        rows = list(zip(self.names, *numbers, strict=True))
        header = ["component", "variance", "ratio", "cumulative"]
        return Section("Variance explained", header, rows, (".6g", ".2%"))

    def sections(self) -> Iterator[Section]:
        """The small tables of a report, after that of the variances."""
        yield from ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Embedding(Fit):
    """Coordinates for the fitted rows alone: there is no model for new ones."""

    coordinates: Array
    total: float
    following: Sequence[float] = ()  # the eigenvalues after the kept ones, where they were found

    @property
    def variances(self) -> Array:
        squares = np.square(self.coordinates).sum(axis=0)
        return np.asarray(squares / (len(self.coordinates) - self.prepared.recipe.ddof))

    @property
    def total_variance(self) -> float:
        return self.total

    @property
    def ratios(self) -> Array:
        """Negative eigenvalues lower the total, so these may sum to more than 1."""
        return np.asarray(self.variances / self.total)

    @property
    def cumulative(self) -> Array:
        return np.cumsum(self.ratios)

    def scree(self, count: int) -> Scree:
        divisor = len(self.coordinates) - self.prepared.recipe.ddof
        return Scree(np.append(self.variances * divisor, self.following), self.total * divisor)

    def sections(self) -> Iterator[Section]:
        rows = [("residual variance", self.details["residual_variance"])]
        remark = "1 - r² between the distances that were scaled and those in the map: 0 is perfect."
        yield Section("Fit to the distances", ["measure", "value"], rows, (".4g",), [remark])

    def scorer(self) -> Callable[[Block], Array]:
        positions = np.concatenate(list(self.prepared.fitted.map(lambda block: block.positions)))
        coordinates = self.coordinates
        return lambda block: coordinates[np.searchsorted(positions, block.positions)]


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearFit(Fit):
    """A fit with a model, which also scores new rows."""

    model: LinearModel
    detector: Detector | None = None  # of outliers, once there are limits
    loading_intervals: tuple[Array, Array] | None = None  # the low and high ends, each (p, k)

    @property
    def variances(self) -> Array:
        return self.model.variances

    @property
    def total_variance(self) -> float:
        return self.model.total_variance

    def scorer(self) -> Callable[[Block], Array]:
        model = self.model
        return lambda block: model.scores(block.values)

    def tables(self) -> dict[str, Callable[[], NamedTable]]:
        return super().tables() | {
            "basis": lambda: self.by_feature("basis", self.model.basis),
            "loadings": lambda: self.by_feature("loadings", self.model.loadings()),
            "reconstruction": lambda: reconstruction(self.scores_table(), self.model, True),
        }

    def scores_table(self) -> NamedTable:
        return scores_table(self.prepared.table, self.model, self.prepared.rows)

    def by_feature(self, title: str, values: Array) -> NamedTable:
        features = {"feature": self.prepared.table.columns.features}
        return small_table(title, features, self.names, values, self.job)


def linear_model(
    method: Method,
    prepared: PreparedTable,
    basis: Array,
    unmixing: Array,
    variances: Array,
    score_scale: Array | None = None,
) -> LinearModel:
    """The model of a fit. `basis` and `unmixing` are (p, k), and `variances` is (k,)."""
    return LinearModel(
        method=method.name,
        prefix=method.prefix,
        rows=prepared.observations,
        total_variance=prepared.scaling.total_variance,
        basis=basis,
        unmixing=unmixing,
        score_scale=np.ones(len(variances)) if score_scale is None else score_scale,
        variances=variances,
        has_unit_basis=method.is_principal,
        is_principal=method.is_principal,
        recipe=prepared.recipe,
    )

"""What a method gives: scores and variances, and the tables, sections and charts that it offers.

Tests: tests/results/test_reports.py, tests/results/test_out_dir.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array
from pcatool.methods.outliers.detector import Detector
from pcatool.methods.tables import NamedTable, reconstruction, row_table, scores_table, small_table
from pcatool.methods.trust import separation
from pcatool.model.linear import LinearModel, component_names, shares
from pcatool.preparing.recipe import PreparedTable
from pcatool.system.job import Job


class Method(NamedTuple):
    name: str
    title: str
    prefix: str  # of its components' names
    charts: Sequence[str]  # the kinds of picture that suit it, the most useful first
    is_principal: bool = False  # its basis is orthonormal, and so its own unmixing
    spread: str = "variance"  # its field's word for what the components share out


class Section(NamedTuple):
    """A small table of a report. A terminal, a page and a workbook each lay it out their way."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    styles: Sequence[str] = (".3f",)  # for the columns after the first; the last one repeats
    remarks: Sequence[str] = ()
    topic: str = "Variance"  # the heading that it stands under on the page
    faint: Array | None = None  # flags of the numbers that a workbook sets in grey

    def texts(self, most: int | None = None) -> list[list[str]]:
        """The header and the first rows, spelt for reading."""
        styles = ["", *self.styles, *[self.styles[-1]] * len(self.header)]

        def spelt(cell: str | float, style: str) -> str:
            return cell if isinstance(cell, str) else format(cell, style)

        return [list(self.header), *(list(map(spelt, row, styles)) for row in self.rows[:most])]


class Scree(NamedTuple):
    """The falling values that k is chosen from, before any rotation."""

    values: Array
    total: float  # the sum of them all, found or not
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
    # More columns of the table of variances, each (k,), by name. NaN is an empty cell.
    measures: Mapping[str, Array] = field(default_factory=dict)
    # The command's own results, by title, for a page to open on.
    own_tables: Mapping[str, NamedTable] = field(default_factory=dict)

    @property
    def variances(self) -> Array:
        raise NotImplementedError

    @property
    def total_variance(self) -> float:
        raise NotImplementedError

    def scorer(self) -> Callable[[Block], Array]:
        """Gives the scores of a block of `prepared.table`. It holds no fit, so it can be sent."""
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

    def with_stretches(self) -> Self:
        """With a model that knows how new rows shrink, if the method does. It may take passes."""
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

    def variance_columns(self) -> dict[str, Array]:
        usual = {"variance": self.variances, "ratio": self.ratios, "cumulative": self.cumulative}
        return {**usual, **self.measures}

    def variance_table(self) -> NamedTable:
        columns = self.variance_columns()
        values = np.column_stack(list(columns.values()))
        table = small_table("variance", {"component": self.names}, list(columns), values, self.job)
        return table._replace(format="tsv", has_gaps=bool(np.isnan(values).any()))

    def variance_section(self) -> Section:
        columns = self.variance_columns()
        cells = (["" if math.isnan(x) else x for x in c.tolist()] for c in columns.values())
        rows = list(zip(self.names, *cells, strict=True))
        styles = [{"variance": ".6g", "congruence": ".3f"}.get(name, ".2%") for name in columns]
        return Section("Variance explained", ["component", *columns], rows, styles)

    def sections(self) -> Iterator[Section]:
        """The small tables of a report, after that of the variances."""
        yield from ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Embedding(Fit):
    """Coordinates for the fitted rows alone: there is no model for new ones."""

    coordinates: Array  # (n, k)
    total: float  # the variance of all the dimensions, kept or not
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
    # The same of another form of the loadings, where --as asks for one.
    form_intervals: Mapping[str, tuple[Array, Array]] = field(default_factory=dict)

    @property
    def variances(self) -> Array:
        return self.model.variances

    @property
    def total_variance(self) -> float:
        return self.model.total_variance

    def scorer(self) -> Callable[[Block], Array]:
        return self.model.block_scores

    def tables(self) -> dict[str, Callable[[], NamedTable]]:
        return super().tables() | {
            "basis": lambda: self.by_feature("basis", self.model.basis),
            "loadings": self.loadings_table,
            "reconstruction": lambda: reconstruction(self.scores_table(), self.model, True),
        }

    def scores_table(self) -> NamedTable:
        return scores_table(self.prepared.table, self.model, self.prepared.rows)

    def variance_section(self) -> Section:
        runs = self.details.get("inseparable") if self.model.is_principal else None
        # The bootstrap says better which are steady.
        names_others = self.ratio_intervals is None
        remarks = [] if runs is None else separation.meaning(runs, self.model, names_others)
        return super().variance_section()._replace(remarks=remarks)

    def loadings_table(self, form: str = "loading") -> NamedTable:
        return self.by_feature("loadings", *self.loading_columns(form))

    def loading_columns(self, form: str = "loading") -> tuple[Array, list[str]]:
        """The loadings and their names. Each component is followed by its intervals, if any."""
        values = self.model.loadings(form)
        ends = self.loading_intervals if form == "loading" else self.form_intervals.get(form)
        if ends is None:
            return values, self.names
        names = [name + end for name in self.names for end in ("", "_low", "_high")]
        return np.stack([values, *ends], axis=2).reshape(len(values), -1), names

    def by_feature(self, title: str, values: Array, names: Sequence[str] = ()) -> NamedTable:
        features = {"feature": self.prepared.table.columns.written_features}
        return small_table(title, features, names or self.names, values, self.job)


def deviations_or_ones(variances: Array) -> Array:
    """What scores are divided by for a variance of 1. Null components stay zeros."""
    return np.asarray(np.sqrt(np.where(variances > 0, variances, 1)))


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

"""The frozen result of PCA, factor analysis or ICA: prepare, multiply in, multiply back."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcatool.data.block import SUPPLEMENTARY, Block
from pcatool.data.values import Array, Values
from pcatool.options import Option
from pcatool.preparing.recipe import Recipe
from pcatool.preparing.scaling import Projector

LOADING_FORM = Option(
    "--as",
    "FORM",
    "What to write for each feature: {choices}. Default: loading.",
    "loading",
    choices=("loading", "basis", "correlation", "contribution", "cos2", "coefficient"),
)


@dataclass(frozen=True, eq=False)
class Monitor:
    """The principal axes before any rotation, and how far the rows lie from them.

    Each sequence is a mean, a deviation and a skewness, which give a limit at any alpha.
    """

    axes: Array  # features x components, of unit length
    variances: Array
    residuals: Sequence[float] = (0.0, 0.0, 0.0)  # of the fitted rows' Q
    following: float = 0.0  # the variance of the first component that was not kept
    # Of rows that the fit did not see. Without them T² is taken as F, and Q as `residuals`.
    unseen_t2: Sequence[float] = ()
    unseen_q: Sequence[float] = ()
    fitted_t2: Sequence[float] = ()  # without it, the fitted rows' T² is taken as Beta
    expects_moves: bool = False  # of constant features, as new rows of counts have new words
    shares_alpha: bool = False  # Q gets what T² leaves of alpha; in earlier formats, half

    def fits(self, features: int) -> bool:
        optional = (self.unseen_t2, self.unseen_q, self.fitted_t2)
        is_whole = len(self.residuals) == 3 and set(map(len, optional)) <= {0, 3}
        is_whole &= bool(self.fitted_t2 and self.unseen_t2) or not self.shares_alpha
        return self.axes.shape == (features, len(self.variances)) and is_whole


def component_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def shares(variances: Array, total: float) -> Array:
    """Rounding must not take one past the whole."""
    return np.asarray(np.minimum(variances / total, 1.0))


@dataclass(frozen=True, eq=False)
class LinearModel:
    """scores = prepared rows x `unmixing` / `score_scale`, and back by `score_scale` x `basis`ᵀ."""

    method: str
    prefix: str  # of the components' names
    rows: int
    total_variance: float
    basis: Array  # features x components
    unmixing: Array  # the basis itself, for PCA
    score_scale: Array
    variances: Array
    has_unit_basis: bool  # else the basis holds the loadings
    recipe: Recipe
    is_principal: bool = False  # principal components, rotated or not
    has_masses: bool = False  # each feature's scale is the root of its mass, as under ca
    monitor: Monitor | None = None  # for judging new rows
    correlations: Array | None = None  # between the components, after an oblique rotation
    unit_length: bool = False  # each row's scores are divided by their length when written
    composite_cuts: Array | None = None  # rising, between the groups of --quantiles
    kept_scores: Array | None = None  # of a sample of the fitted rows, to draw new ones over
    # By principal axis, how much more the fitted rows spread than new ones; 0 if it is noise.
    stretches: Array | None = None
    unshrinks: bool = False  # new rows are stretched so, in this run
    fit_command: str | None = None  # without folders
    fit_options: str = "{}"  # JSON: the options that chose, prepared and fitted, by their names

    def __post_init__(self) -> None:
        if self.correlations is not None and self.correlations.shape != self.variances.shape * 2:
            raise ValueError("its correlations do not fit its components")
        if self.kept_scores is not None and self.kept_scores.shape[1:] != self.variances.shape:
            raise ValueError("its kept scores do not fit its components")
        if self.composite_cuts is not None and self.composite_cuts.ndim != 1:
            raise ValueError("its cuts are no list")
        if self.stretches is not None and self.stretches.shape != self.variances.shape:
            raise ValueError("its stretches do not fit its components")
        if not isinstance(json.loads(self.fit_options), dict):
            raise ValueError("its options are no record")

    @property
    def names(self) -> list[str]:
        return component_names(self.prefix, len(self.variances))

    @cached_property
    def _projector(self) -> Projector:
        return self.recipe.scaling.projector(self.unmixing, self.score_scale)

    def scores(self, values: Values) -> Array:
        """Of rows that have had the recipe's steps."""
        return self._projector(values)

    def block_scores(self, block: Block) -> Array:
        """As they are written: those of new rows are stretched, under --unshrink."""
        return self.unshrunk(block, self.scores(block.values))

    def unshrunk(self, block: Block, scores: Array) -> Array:
        """The block's `scores`, plain or standardised, after any stretching of its new rows."""
        if not self.unshrinks or self._stretching is None:
            return scores
        is_new = block.per_row.get(SUPPLEMENTARY, np.ones(block.rows, bool))
        return np.where(is_new[:, None], scores @ self._stretching, scores)

    @cached_property
    def _stretching(self) -> Array | None:
        """Shape (k, k). Rotated scores are turned back to the principal axes, to be stretched."""
        if self.stretches is None or self.monitor is None:
            return None
        turn = self.monitor.axes.T @ self.unmixing
        return np.asarray(np.linalg.pinv(turn) * np.maximum(self.stretches, 1) @ turn)

    def rebuilt(self, scores: Block) -> Block:
        """Prepared rows, for the recipe to undo."""
        return scores.with_values((scores.dense * self.score_scale) @ self.basis.T)

    def loadings(self, form: str = "loading") -> Array:
        """Features x components, in a form of `LOADING_FORM`. Contributions are in %."""
        LOADING_FORM.check(form)
        if form == "basis":
            return self.basis
        if form == "coefficient":
            return np.asarray(self.unmixing / self.score_scale)
        if form == "contribution":
            return np.asarray(100 * self.directions() ** 2)
        if form == "loading":
            pattern = self._pattern()
            return pattern / self.recipe.scaling.scale[:, None] if self.has_masses else pattern
        correlations = self.standardised(self.structure())
        return correlations**2 if form == "cos2" else correlations

    def structure(self) -> Array:
        """Each feature's covariance with each standardised component."""
        return self._pattern() if self.correlations is None else self.basis @ self.correlations

    def _pattern(self) -> Array:
        return self.basis * np.sqrt(self.variances) if self.has_unit_basis else self.basis

    def standardised(self, loadings: Array) -> Array:
        """As if every feature had variance 1."""
        spread = self.recipe.scaling.prepared_spread
        return np.asarray(loadings / np.where(spread > 0, spread, 1)[:, None])

    def directions(self) -> Array:
        """The basis with columns of length 1, or 0 if they are null."""
        if self.has_unit_basis:
            return self.basis
        lengths = np.linalg.norm(self.basis, axis=0)
        return np.asarray(self.basis / np.where(lengths > 0, lengths, 1))

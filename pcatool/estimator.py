"""`pcatool.PCA`: scikit-learn's PCA, fitted by pcatool's pipeline.

It is a subclass, so what follows from the public attributes, such as `score`, is inherited.

Tests: tests/test_estimator.py.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from pcatool.api import FIT_OPTIONS, Reduction, check_keywords, fitting, gathered, written_scorer
from pcatool.data.store.local import BLOCK_CELLS
from pcatool.data.values import Array
from pcatool.errors import PcaError, import_extra
from pcatool.methods.pca.result import PcaFit
from pcatool.methods.selection.evidence import likeliest_count
from pcatool.methods.selection.rules import ROUNDING
from pcatool.presets import with_preset
from pcatool.results.record import model_with_origin
from pcatool.solvers.nulls import with_null_directions
from pcatool.system.job import Job
from pcatool.system.resources import Resources
from pcatool.writing.options import Writing

import_extra("sklearn", "sklearn", "pcatool.PCA is a scikit-learn transformer")

from sklearn import decomposition  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402

_INHERITED = decomposition.PCA().get_params()
# A transformer keeps every row, and its rows are observations even if they are symmetric.
_OWN = {
    **{
        o.name: o.default
        for o in FIT_OPTIONS
        if o.name not in ("components", "matrix", "observations", "where", "min_features")
    },
    "reading": None,
    "resources": None,
}
_DEFAULTS = _INHERITED | _OWN
_FLOATS = (np.float64, np.float32)
_EMPTY_ROW = "Input X contains NaN in every feature of a row, which a transformer cannot leave out"


class PCA(decomposition.PCA):  # type: ignore[misc]
    """Principal components. It takes scikit-learn's parameters, and the keywords of `pcatool.fit`.

    `n_components` is a count, a share of the variance between 0 and 1, "mle", or None for all.
    The fit is exact whatever `svd_solver` and its settings are.
    """

    def __init__(self, n_components: float | str | None = None, **options: Any) -> None:
        check_keywords("pcatool.PCA", options, _DEFAULTS)
        self.__dict__.update(_DEFAULTS, n_components=n_components, **options)

    # scikit-learn learns an estimator's parameters from its signature.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            *list(inspect.signature(__init__).parameters.values())[:2],
            *(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                for name, default in _DEFAULTS.items()
                if name != "n_components"
            ),
        ]
    )

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """A whole weight counts its row so many times. Of other weights only the ratios count."""
        with self._fitting(X, sample_weight):
            return self

    def fit_transform(self, X: Any, y: object = None, sample_weight: Any = None) -> Array:
        with self._fitting(X, sample_weight) as fitted:
            if self._is_plain:
                return self._projected(X)
            scorer = written_scorer(self.reduction_.model)
            scores = gathered(fitted.prepared.table.store, scorer, self.n_components_)
            return scores.astype(self.components_.dtype, copy=False)

    def transform(self, X: Any) -> Array:
        self._require_fit()
        if self._is_plain:
            return self._projected(X)
        data = self._validated(X, is_fit=False)
        with _value_errors():
            scores = self.reduction_.transform(data, self.reading)
        if len(scores) < data.shape[0]:
            raise ValueError(_EMPTY_ROW)
        return scores.astype(np.result_type(_float_type(data), self.components_), copy=False)

    def inverse_transform(self, X: Any) -> Any:
        self._require_fit()
        if self._is_plain:
            return super().inverse_transform(check_array(X, dtype=_FLOATS))
        with _value_errors():
            return self.reduction_.reconstruct(check_array(X))

    def score_samples(self, X: Any) -> Any:
        self._require_fit()
        if not self._is_plain:
            raise ValueError(
                "the likelihood is of the table as it is, so it does not go with options that "
                "prepare or rotate; put those steps before this one in a pipeline"
            )
        return super().score_samples(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support, tags.input_tags.sparse = False, True
        tags.input_tags.allow_nan = self.missing not in (None, "error")
        return tags

    def _require_fit(self) -> None:
        if "components_" not in vars(self):
            check_is_fitted(self, "components_")

    @contextmanager
    def _fitting(self, X: Any, sample_weight: Any) -> Iterator[PcaFit]:
        data, options, count = self._validated(X, is_fit=True), self._options(), self.n_components
        (rows, width), weights = data.shape, _checked_weights(sample_weight, data.shape[0])

        def fitted_by(**rule: Any) -> Any:
            return fitting(data, row_weights=weights, has_role_rules=False, **options | rule)

        rule: dict[str, Any] = {}
        with _value_errors():
            if count == "mle":
                if rows < width:
                    raise ValueError("n_components='mle' needs no fewer rows than columns")
                with fitted_by() as whole:
                    features, observations = len(whole.features), whole.model.rows
                    count = likeliest_count(whole.spectrum, features, observations)
            if isinstance(count, Integral) and 0 <= int(count) <= rows:
                # The last of `rows` components is null, and is added afterwards.
                rule = {"components": max(int(count) - (count == rows <= width), 1)}
            elif isinstance(count, Real) and 0 < float(count) <= 1:
                # scikit-learn keeps enough to pass the share, and not only to reach it.
                rule = {"variance": min(float(count) + 2 * ROUNDING, 1)}
            elif count is not None:
                raise ValueError(
                    f"n_components is a count of at most {min(rows, width):,}, a share above 0 "
                    f"and up to 1, 'mle' or None, not {count!r}"
                )
            with fitted_by(**rule) as fitted:
                if fitted.prepared.dropped_rows:
                    raise ValueError(_EMPTY_ROW)
                if not (rule or options.keys() & {"variance", "choose", "components"}):
                    count = min(fitted.model.rows, width) - (self.svd_solver == "arpack")
                self._is_plain = self._has_no_steps(fitted, width, weights is not None)
                self._keep(fitted, int(count) if isinstance(count, Integral) else None, data)
                yield fitted

    def _options(self) -> dict[str, Any]:
        """Those for `fitting`: the ones that were changed, and then a preset's."""
        options = {name: v for name in _OWN if (v := getattr(self, name)) is not _OWN[name]}
        if isinstance(self.random_state, Integral):
            options.setdefault("seed", self.random_state)
        if self.preset:
            accepted = [o for o in FIT_OPTIONS if o.name in (*_OWN, "components")]
            typed = {o.name: options[o.name] for o in accepted if o.name in options}
            if self.n_components is not None:
                typed["components"] = 1  # so that the preset brings no count of its own
            with _value_errors():
                options = {**with_preset(accepted, typed).preset, **options, "preset": None}
        if options.get("diff") or options.get("missing") == "drop-rows":
            raise ValueError("a transformer must keep every row, which diff and drop-rows do not")
        return {"reading": None, "resources": _usual_resources(), "matrix": "rows", **options}

    def _has_no_steps(self, fitted: PcaFit, width: int, is_weighted: bool) -> bool:
        """Then the scores follow from the attributes alone, as scikit-learn's do."""
        recipe = fitted.prepared.recipe
        return bool(
            [step.missing_policy() for step in recipe.steps[is_weighted:]] == ["error"]
            and list(recipe.columns_in.feature_positions) == list(range(width))
            and (recipe.scaling.scale == 1).all()
            and fitted.model.has_unit_basis
            and not (fitted.prepared.given.gather(Writing).unit_length or self.reading)
        )

    def _keep(self, fitted: PcaFit, count: int | None, data: Any) -> None:
        """Set the attributes. A plain fit has `count` components, even if some are null."""
        self.reduction_ = Reduction(model_with_origin(fitted), None, self.resources or Resources())
        model, recipe = self.reduction_.model, fitted.prepared.recipe
        basis, variances = model.basis, model.variances
        if self._is_plain and count is not None:
            basis = with_null_directions(basis[:, variances > 0][:, :count], count)
            variances = np.append(variances, np.zeros(count))[:count]
        dtype, total = _float_type(data), model.total_variance
        self.n_samples_, self.n_components_ = model.rows, len(variances)
        self.components_ = np.array(basis.T, dtype, order="C")
        self.mean_ = recipe.scaling.center.astype(dtype)
        self.explained_variance_ = variances.astype(dtype)
        self.explained_variance_ratio_ = np.minimum(variances / total, 1).astype(dtype)
        self.singular_values_ = np.sqrt(variances * (model.rows - recipe.ddof)).astype(dtype)
        others = min(model.rows, len(basis)) - len(variances)
        rest = fitted.spectrum[len(variances) :].sum()
        rest = rest if fitted.is_whole_spectrum else max(total - variances.sum(), 0)
        self.noise_variance_ = dtype(rest / others if others > 0 else 0)

    def _projected(self, X: Any) -> Array:
        """(X - mean) V, in the type of X. Centring comes first, as it would cancel afterwards."""
        is_ready = type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS and len(X)
        if not is_ready or X.shape[1] != self.n_features_in_ or "feature_names_in_" in vars(self):
            X = validate_data(self, X, reset=False, dtype=_FLOATS, accept_sparse=("csr", "csc"))
        weights, variances = self.components_.T, self.explained_variance_
        if self.whiten:
            weights = weights / np.sqrt(np.where(variances > 0, variances, 1))
        if not isinstance(X, np.ndarray):
            return np.asarray(X @ weights - self.mean_ @ weights)
        scores, step = np.empty((len(X), weights.shape[1]), np.result_type(X, weights)), len(X)

        def is_finite(start: int) -> bool:
            rows = slice(start, start + step)
            with np.errstate(invalid="ignore"):
                found = np.matmul(X[rows] - self.mean_, weights, out=scores[rows])
            # A cell that is not finite spoils all of its row's scores.
            return bool(np.isfinite(found[:, :1]).all())

        if X.size <= BLOCK_CELLS:
            are_finite = [is_finite(0)]
        else:
            weights, step = np.ascontiguousarray(weights), max(BLOCK_CELLS // 4 // X.shape[1], 256)
            with Job(self.resources or _usual_resources()) as job:
                are_finite = list(job.map(is_finite, list(range(0, len(X), step))))
        if not all(are_finite):
            check_array(X, input_name="X")
        return scores

    def _validated(self, X: Any, is_fit: bool) -> Any:
        """A frame goes on as it is, as it may hold text. The pipeline itself finds bad cells."""
        is_frame = hasattr(X, "columns")
        is_ready = type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS and min(X.shape) > 1
        return validate_data(
            self,
            X,
            reset=is_fit,
            skip_check_array=is_frame or is_ready,
            accept_sparse=True,
            ensure_all_finite=False,
            ensure_min_samples=2 if is_fit else 1,
        )


@cache
def _usual_resources() -> Resources:
    """Finding the machine's limits takes as long as a small fit."""
    with Job(Resources()) as job:
        return Resources(memory=job.memory, threads=job.threads)


def _float_type(data: Any) -> type[np.floating]:
    types = data.dtypes if hasattr(data, "columns") else [data.dtype]
    return np.float32 if all(str(t).lower() == "float32" for t in types) else np.float64


def _checked_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {rows:,} rows")
    if not weights.any():
        raise ValueError("every sample_weight is zero, so there is no row to fit")
    return np.full(rows, weights)


@contextmanager
def _value_errors() -> Iterator[None]:
    try:
        yield
    except PcaError as error:
        is_gap = re.match(r".*(missing cell|cell is missing)", str(error))
        kind = "Input X contains NaN: " if is_gap else ""
        raise ValueError(f"{kind}{error}") from None

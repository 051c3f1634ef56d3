"""`pcatool.PCA`: the same pipeline as a scikit-learn transformer."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np

from pcatool.api import FIT_OPTIONS, Reduction, check_keywords, fitting, gathered, written_scorer
from pcatool.data.values import Array
from pcatool.errors import PcaError, import_extra
from pcatool.methods.base import Fit
from pcatool.presets import with_preset
from pcatool.results.record import model_with_origin
from pcatool.system.resources import Resources

import_extra("sklearn", "sklearn", "pcatool.PCA is a scikit-learn transformer")

from sklearn.base import BaseEstimator, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402

# A transformer's rows are observations, even when they happen to be square and symmetric.
_DEFAULTS = {
    **{
        o.name: o.default
        for o in FIT_OPTIONS
        if o.name not in ("components", "matrix", "observations", "where", "min_features")
    },
    "reading": None,
    "resources": None,
}


_EMPTY_ROW = "Input X contains NaN in every feature of a row, which a transformer cannot leave out"


class PCA(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal components. The keywords are those of `pcatool.fit`.

    `n_components` is a count, a share of the variance between 0 and 1, or None for all.
    """

    def __init__(self, n_components: float | None = None, **options: Any) -> None:
        check_keywords("pcatool.PCA", options, ["n_components", *_DEFAULTS])
        self.n_components = n_components
        for name, value in (_DEFAULTS | options).items():
            setattr(self, name, value)

    # scikit-learn learns an estimator's parameters from its signature.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            *list(inspect.signature(__init__).parameters.values())[:2],
            *(
                inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=d)
                for n, d in _DEFAULTS.items()
            ),
        ]
    )

    def fit(self, X: Any, y: object = None) -> Self:
        with self._fitting(X):
            return self

    def fit_transform(self, X: Any, y: object = None) -> Array:
        with self._fitting(X) as fitted:
            return gathered(
                fitted.prepared.table.store,
                written_scorer(self.reduction_.model),
                self.n_components_,
            )

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        data = self._validated(X, is_fit=False)
        with self._value_errors():
            scores = self.reduction_.transform(data, self.reading)
        if len(scores) < data.shape[0]:
            raise ValueError(_EMPTY_ROW)
        return scores

    def inverse_transform(self, X: Any) -> Array:
        check_is_fitted(self)
        scores = check_array(X)
        with self._value_errors():
            return self.reduction_.reconstruct(scores)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        check_is_fitted(self)
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if list(known) != list(input_features):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}"
                )
        return np.array(self.reduction_.model.names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing not in (None, "error")
        return tags

    @contextmanager
    def _fitting(self, X: Any) -> Iterator[Fit]:
        data, options, count = self._validated(X, is_fit=True), self.get_params(), self.n_components
        del options["n_components"]
        if count is not None:
            options["components" if isinstance(count, Integral) else "variance"] = count
        if self.preset:
            options = self._with_preset(options)
        if options.get("diff") or options.get("missing") == "drop-rows":
            raise ValueError("a transformer must keep every row, which diff and drop-rows do not")
        with (
            self._value_errors(),
            fitting(data, has_role_rules=False, matrix="rows", **options) as fitted,
        ):
            if fitted.prepared.dropped_rows:
                raise ValueError(_EMPTY_ROW)
            self.reduction_ = reduction = Reduction(
                model_with_origin(fitted), None, self.resources or Resources()
            )
            self.components_, self.mean_ = reduction.basis.T, reduction.mean
            self.explained_variance_, self.explained_variance_ratio_ = (
                reduction.variances,
                reduction.ratios,
            )
            self.n_components_ = len(reduction.variances)
            yield fitted

    def _with_preset(self, options: dict[str, Any]) -> dict[str, Any]:
        """Those of its options that a transformer has, where the parameter is at its default."""
        accepted = [o for o in FIT_OPTIONS if o.name in (*_DEFAULTS, "components")]
        changed = {name: v for name, v in options.items() if v is not _DEFAULTS.get(name)}
        typed = {o.name: changed[o.name] for o in accepted if o.name in changed}
        with self._value_errors():
            preset = with_preset(accepted, typed).preset
        return {"reading": None, "resources": None, **preset, **changed, "preset": None}

    def _validated(self, X: Any, is_fit: bool) -> Any:
        """A frame goes on as it is, as it may hold text. The pipeline itself finds bad cells."""
        return validate_data(
            self,
            X,
            reset=is_fit,
            skip_check_array=hasattr(X, "columns"),
            accept_sparse=True,
            ensure_all_finite=False,
            ensure_min_samples=2 if is_fit else 1,
        )

    @contextmanager
    def _value_errors(self) -> Iterator[None]:
        try:
            yield
        except PcaError as error:
            is_gap = re.match(r".*(missing cell|cell is missing)", str(error))
            kind = "Input X contains NaN: " if is_gap else ""
            raise ValueError(f"{kind}{error}") from None

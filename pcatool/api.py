"""The Python API: fit, transform, reconstruct, save and load."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.errors import PcaWarning, UsageError, quoted
from pcatool.methods.pca.fit import PRINCIPAL_OPTIONS, fit_principal
from pcatool.methods.pca.result import PcaFit
from pcatool.methods.pca.scores import composite_scorer, scorer
from pcatool.methods.trust.recall import RECALL, with_recall
from pcatool.methods.trust.shrinkage import for_new_rows
from pcatool.model.file import load_model, save_model
from pcatool.model.linear import LinearModel, shares
from pcatool.options import require
from pcatool.pipeline import Pipeline
from pcatool.preparing.cautions import warn_of_blank_rows
from pcatool.preparing.fitting import PREPARING_OPTIONS
from pcatool.preparing.steps.weights import with_row_weights
from pcatool.presets import PRESET, with_preset
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.options import Reading
from pcatool.results.options import KEEP_SCORES
from pcatool.results.record import model_with_origin, report_record
from pcatool.system.job import Job
from pcatool.system.resources import Resources
from pcatool.writing.files import Files
from pcatool.writing.numbers import finished
from pcatool.writing.options import Style, Writing

PathLike = str | os.PathLike[str]
FIT_OPTIONS = (
    PRESET,
    *PRINCIPAL_OPTIONS,
    *PREPARING_OPTIONS,
    *ColumnOptions.declared(),
    *Writing.declared("unit_length"),
)
_KEYWORDS = (*FIT_OPTIONS, RECALL, KEEP_SCORES, *Reading.declared())
_SCIKIT_LEARNS = {"random_state": "seed", "svd_solver": "backend"}


class KeywordError(UsageError, TypeError):
    """A TypeError too, as Python has it for an unknown keyword."""


class _WarningJob(Job):
    def warn(self, message: str) -> None:
        super().warn(message)
        warnings.warn(message, PcaWarning, stacklevel=2)


@dataclass(frozen=True, eq=False, repr=False)
class Reduction:
    """A fitted model. `data` is an array, a sparse matrix, a data frame, or one or more paths."""

    model: LinearModel
    report: dict[str, Any] | None = None  # as the JSON report; a loaded model has none
    resources: Resources = Resources()  # noqa: RUF009
    loading_intervals: tuple[Array, Array] | None = None  # the low and high ends, from `bootstrap`

    def __repr__(self) -> str:
        return (
            f"<{self.model.method} of {len(self.features)} features, k = {len(self.variances)}, "
            f"{self.ratios.sum():.2%} retained>"
        )

    @property
    def features(self) -> list[str]:
        """Those of the basis: after any step that picks or makes columns, and under name_by."""
        return list(self.model.recipe.columns_out.written_features)

    @property
    def basis(self) -> Array:
        """Features x components."""
        return self.model.basis

    @property
    def variances(self) -> Array:
        return self.model.variances

    @property
    def ratios(self) -> Array:
        return shares(self.model.variances, self.model.total_variance)

    @property
    def mean(self) -> Array:
        return self.model.recipe.scaling.center

    def loadings(self, form: str = "loading") -> Array:
        """Features x components, in one of the forms of `loadings --as`."""
        return self.model.loadings(form)

    def transform(
        self,
        data: Any,
        reading: Reading | None = None,
        missing: str | None = None,
        form: str = "scores",
        unshrink: bool = False,
    ) -> Array:
        """Rows x components: scores, cos2 or contribution. `missing` overrules the fit's."""
        with _WarningJob(self.resources) as job:
            model = for_new_rows(self.model, unshrink, job)
        numbers = written_scorer(model) if form == "scores" else scorer(model, form)
        return self._of_rows(data, reading, missing, numbers, len(self.variances))

    def composite(
        self, data: Any, reading: Reading | None = None, missing: str | None = None
    ) -> Array:
        """Each row's standardised scores, weighted by their shares of the variance kept."""
        composite = composite_scorer(self.model)
        return self._of_rows(data, reading, missing, lambda b: composite(b)[:, None], 1)[:, 0]

    def _of_rows(
        self,
        data: Any,
        reading: Reading | None,
        missing: str | None,
        numbers: Callable[[Block], Array],
        width: int,
    ) -> Array:
        data = _as_rows(data, len(self.model.recipe.columns_in.features))
        with _WarningJob(self.resources) as job:
            table = _pipeline(job, data, reading, {"missing": missing}).new_rows(self.model)
            found = gathered(table.store, numbers, width)
            warn_of_blank_rows(table._replace(columns=table.columns._replace(labels=())))
            return found

    def reconstruct(self, scores: Any) -> Array:
        """Rows x features, in the original units as far as the steps can be undone."""
        model, undo = self.model, self.model.recipe.inverse(has_input=False)
        with _WarningJob(self.resources) as job:
            table = _pipeline(job, _as_rows(scores, len(self.variances)), None, {}).scores(model)
            width = len(undo.columns.features)
            return gathered(table.store, lambda block: undo(model.rebuilt(block)).dense, width)

    def save(self, path: PathLike) -> None:
        with Job(self.resources) as job:
            files = Files(job, [])
            files.claim(os.fspath(path), "the model")
            with files.open(os.fspath(path)) as file:
                save_model(self.model, file)
            files.commit()


def fit(
    data: Any,
    k: int | None = None,
    *,
    reading: Reading | None = None,
    resources: Resources | None = None,
    **options: Any,
) -> Reduction:
    """Principal components of `data`.

    The keywords are the options of `reduce` that choose columns, prepare and fit, such as
    `scale=True`, `variance=0.95` or `normalize_rows="clr"`. Each means what its option does.
    """
    check_keywords("pcatool.fit", options, [declared.name for declared in _KEYWORDS])
    if k is not None:
        require(options.get("components") is None, "give only one of k and components")
        options["components"] = k
    with fitting(data, reading, resources, **options) as found:
        found = found.with_stretches().with_limits() if found.prepared.has_rows else found
        model, report = model_with_origin(found), report_record(found)
        return Reduction(model, report, resources or Resources(), found.loading_intervals)


def check_keywords(owner: str, keywords: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first that is not `known`, and say what may be meant."""
    for name in keywords:
        if name in known:
            continue
        from difflib import get_close_matches

        hints = {
            **{o.name: f"reading=pcatool.Reading({o.name}=...)" for o in Reading.declared()},
            **{o.name: f"resources=pcatool.Resources({o.name}=...)" for o in Resources.declared()},
            **{other: other for other in known},
        }
        near = get_close_matches(_SCIKIT_LEARNS.get(name, name), hints, 1, cutoff=0.7)
        remedy = f"Did you mean {hints[near[0]]}?" if near else f"It takes {', '.join(known)}."
        raise KeywordError(f"{owner} has no keyword {quoted(name)}.\n{remedy}")


@contextmanager
def fitting(
    data: Any,
    reading: Reading | None,
    resources: Resources | None,
    has_role_rules: bool = True,
    row_weights: Array | None = None,
    **options: Any,
) -> Iterator[PcaFit]:
    """The fit, while its rows are still at hand."""
    with _WarningJob(resources or Resources()) as job:
        pipeline = _pipeline(job, data, reading, options)
        pipeline.inputs = pipeline.inputs._replace(has_role_rules=has_role_rules)
        table = pipeline.read()
        if row_weights is not None:
            table, pipeline.given = with_row_weights(table, pipeline.given, row_weights)
        prepared = pipeline.prepare(table)
        yield with_recall(fit_principal(prepared, pipeline.fitting), pipeline.fitting.seed)


def load(path: PathLike) -> Reduction:
    """A model that `Reduction.save` or --save-model wrote."""
    with Job(Resources()) as job:
        return Reduction(load_model(os.fspath(path), job))


def _pipeline(job: Job, data: Any, reading: Reading | None, options: Mapping[str, Any]) -> Pipeline:
    items = data if isinstance(data, list | tuple) and data and _is_path(data[0]) else [data]
    # What a Reading leaves at its default must not overrule a preset.
    plain = vars(Reading())
    changed = {name: v for name, v in vars(reading or Reading()).items() if v != plain[name]}
    given = with_preset(_KEYWORDS, {**changed, **options})
    return Pipeline(job, [os.fspath(item) if _is_path(item) else item for item in items], given)


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _as_rows(data: Any, width: int) -> Any:
    """A flat list of `width` numbers is one row."""
    is_flat = isinstance(data, list | tuple | np.ndarray) and len(data) == width
    return [data] if is_flat and isinstance(data[0], int | float | np.number) else data


def written_scorer(model: LinearModel) -> Callable[[Block], Array]:
    """Gives the scores as the command line writes them."""
    style = Style("npy", unit_length=True)
    if model.unit_length:
        return lambda block: finished(model.block_scores(block), style, has_gaps=False)
    return scorer(model, "scores")


def gathered(store: Store, function: Callable[[Block], Array], width: int) -> Array:
    whole, done = np.empty((store.rows, width)), 0
    for rows in store.unlabelled().map(function):
        whole[done : done + len(rows)] = rows
        done += len(rows)
    return whole[:done]

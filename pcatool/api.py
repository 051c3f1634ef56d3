"""The Python API: fit, transform, reconstruct, save and load."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcatool.data.store import Store
from pcatool.data.values import Array, Values, to_dense
from pcatool.errors import PcaWarning
from pcatool.methods.fit import Fit
from pcatool.methods.options import Fitting
from pcatool.methods.pca import fit_pca
from pcatool.model.file import load_model, save_model
from pcatool.model.linear import Model, shares
from pcatool.model.new_rows import load_new_rows, load_scores
from pcatool.preparing.options import Preparing
from pcatool.preparing.prepare import prepare
from pcatool.reading.columns import Columns
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading
from pcatool.results.report import report_record
from pcatool.system.job import Job
from pcatool.system.resources import Resources
from pcatool.writing.files import Files

PathLike = str | os.PathLike[str]


class _WarningJob(Job):
    def warn(self, message: str) -> None:
        super().warn(message)
        warnings.warn(message, PcaWarning, stacklevel=2)


@dataclass(frozen=True, eq=False, repr=False)
class Reduction:
    """A fitted model. `data` is an array, a sparse matrix, a data frame, or one or more paths."""

    model: Model
    report: dict[str, Any] | None = None  # as the JSON report; a loaded model has none
    resources: Resources = Resources()  # noqa: RUF009

    def __repr__(self) -> str:
        return (
            f"<{self.model.method} of {len(self.features)} features, k = {len(self.variances)}, "
            f"{self.ratios.sum():.2%} retained>"
        )

    @property
    def features(self) -> list[str]:
        return list(self.model.heading.features)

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
        return self.model.preparation.center

    def loadings(self, form: str = "loading") -> Array:
        """Features x components: loading, basis, correlation, contribution (in %) or cos2."""
        return self.model.loadings(form)

    def transform(self, data: Any, reading: Reading | None = None) -> Array:
        """Rows x components."""
        model = self.model
        with _WarningJob(self.resources) as job:
            inputs = _inputs(_as_rows(data, len(self.features)), reading, Columns())
            table = load_new_rows(model, inputs, job, streamed=False)
            return _gather(table.store, model.transform, len(self.variances))

    def reconstruct(self, scores: Any) -> Array:
        """Rows x features, in the original units."""
        model = self.model
        with _WarningJob(self.resources) as job:
            inputs = _inputs(_as_rows(scores, len(self.variances)), None, Columns())
            table = load_scores(model, inputs, job, streamed=False)
            return _gather(
                table.store, lambda values: model.reconstruct(to_dense(values)), len(self.features)
            )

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
    variance: float | str | None = None,
    choose: str | None = None,
    backend: str = "auto",
    whiten: bool = False,
    seed: int = 0,
    missing: str = "error",
    normalize_rows: float | None = None,
    log1p: bool = False,
    center: bool = True,
    scale: bool = False,
    ddof: int = 1,
    columns: str | Sequence[str] = (),
    label: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    reading: Reading | None = None,
    resources: Resources | None = None,
) -> Reduction:
    """Principal components of `data`. Each keyword means what the option of that name does."""
    share = (
        Fitting.declared("variance")[0].read(variance) if isinstance(variance, str) else variance
    )
    fitting = Fitting(k, share, choose, backend, whiten, seed)
    preparing = Preparing(missing, normalize_rows, log1p, center, scale, ddof)
    lists = ([x] if isinstance(x, str) else list(map(str, x)) for x in (columns, label, exclude))
    inputs, resources = _inputs(data, reading, Columns(*lists)), resources or Resources()  # type: ignore[arg-type]
    with _WarningJob(resources) as job:
        fitted: Fit = fit_pca(
            prepare(load_table(inputs, job), preparing, job), fitting
        ).with_limits()
        assert fitted.model
        return Reduction(fitted.model, report_record(fitted), resources)


def load(path: PathLike) -> Reduction:
    """A model that `Reduction.save` or --save-model wrote."""
    with Job(Resources()) as job:
        return Reduction(load_model(os.fspath(path), job))


def _inputs(data: Any, reading: Reading | None, columns: Columns) -> Inputs:
    items = data if isinstance(data, list | tuple) and data and _is_path(data[0]) else [data]
    return Inputs(
        [os.fspath(i) if _is_path(i) else i for i in items], reading or Reading(), columns
    )


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _as_rows(data: Any, width: int) -> Any:
    """A flat list of `width` numbers is one row."""
    is_flat = isinstance(data, list | tuple | np.ndarray) and len(data) == width
    return [data] if is_flat and isinstance(data[0], int | float | np.number) else data


def _gather(store: Store, function: Callable[[Values], Array], width: int) -> Array:
    whole, done = np.empty((store.rows, width)), 0
    for rows in store.unlabelled().map(lambda block: function(block.values)):
        whole[done : done + len(rows)] = rows
        done += len(rows)
    return whole[:done]

"""What principal components offer beyond any linear fit: outlier limits, and advice on k.

Tests: tests/methods/interpret/test_explaining.py.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.base import Method, Scree, Section
from pcatool.methods.interpret.adequacy import correlations_of
from pcatool.methods.interpret.loadings import ExplainedFit, eigenvalue_section, oblique_record
from pcatool.methods.interpret.reliability import reliability
from pcatool.methods.outliers.detector import DEFAULT_ALPHA, detector_for_fitted_rows
from pcatool.methods.selection import rules
from pcatool.methods.trust.shrinkage import stretches
from pcatool.solvers.decompose import decompose, matrix_of

PCA = Method(
    "pca",
    "Principal components",
    "PC",
    ("biplot", "scores", "scree", "loadings", "circle", "outliers"),
    is_principal=True,
)


class _Details(Mapping[str, Any]):
    """A report's details. Those in `more` take a pass, which only a report should pay for."""

    def __init__(self, known: Mapping[str, Any], more: Callable[[], Mapping[str, Any]]) -> None:
        self.known, self.more = known, more

    def __getitem__(self, key: str) -> Any:
        return self.known[key] if key in self.known else self.more()[key]

    def __iter__(self) -> Iterator[str]:
        return iter({**self.known, **self.more()})

    def __len__(self) -> int:
        return len(list(iter(self)))


@dataclass(frozen=True, eq=False, kw_only=True)
class PcaFit(ExplainedFit):
    spectrum: Array  # every variance that was found, kept or not, before any rotation
    is_whole_spectrum: bool
    chance: Array | None = None  # the variances that parallel analysis compared them with

    def with_findings(self) -> Self:
        """With the adequacy, and what a rotation adds, among its details."""
        return replace(self, details=_Details(self.details, cache(self._findings)))

    def _findings(self) -> dict[str, Any]:
        found = oblique_record(self.model)
        if self.unrotated and (between := self.correlations or correlations_of(self.prepared)):
            found["reliability"] = reliability(self.model, between)
        if not self.correlations:
            return found
        for obstacle in self.correlations.obstacles():
            self.job.note(obstacle)
        return self.correlations.record() | found

    def with_limits(self, alpha: float = DEFAULT_ALPHA) -> Self:
        if self.detector or self.prepared.estimate:
            return self
        detector = detector_for_fitted_rows(self.unrotated or self.model, self.prepared, alpha)
        details = _Details({"limits": detector.limits.record()}, lambda: self.details)
        model = replace(self.model, monitor=detector.model.monitor)
        return replace(self, model=model, detector=detector, details=details)

    def with_stretches(self) -> Self:
        """With the factors by which new rows' scores shrink, from trust/shrinkage.py."""
        prepared, model = self.prepared, self.model
        is_of_rows = prepared.has_rows and not prepared.estimate
        if model.stretches is not None or not (is_of_rows and model.monitor):
            return self
        spectrum = self.spectrum if self.is_whole_spectrum else None
        found = stretches(prepared, model.monitor, spectrum)
        return replace(self, model=replace(model, stretches=found))

    def scree(self, count: int) -> Scree:
        values = self.spectrum
        if len(values) < min(count, self.prepared.rank_limit) and not self.is_whole_spectrum:
            with suppress(PcaError):  # there may be memory for the kept ones only
                values = decompose(matrix_of(self.prepared), count).known
        return Scree(values, self.total_variance, chance=self.chance)

    def suggestions(self) -> dict[str, str]:
        """The k that each rule gives, where it can be told from the variances that were found."""
        ratios = self.spectrum / self.total_variance
        return rules.suggestions(ratios, self.prepared.dimensions, self.is_whole_spectrum)

    def suggestions_section(self) -> Section:
        remark = f"Kaiser's rule suggests {self.suggested()}: those above the average variance."
        rows, remarks = list(self.suggestions().items()), [remark] if self.suggested() else []
        return Section("How many to keep", ["rule", "k"], rows, remarks=remarks)

    def suggested(self) -> int | None:
        """The k of Kaiser's rule; None if it is unknown, or the components are rotated."""
        count = self.suggestions()["kaiser"]
        return int(count) if count.isdecimal() and not self.unrotated else None

    def sections(self) -> Iterator[Section]:
        if self.unrotated:
            yield eigenvalue_section(
                "Variance before rotation", self.unrotated.variances, self.total_variance
            )
        yield self.suggestions_section()
        yield from super().sections()

    def whole_sections(self) -> Iterator[Section]:
        values = self.spectrum
        if self.correlations and np.isclose(self.total_variance, self.correlations.size):
            values = self.correlations.eigen[0][::-1]
        yield eigenvalue_section("Eigenvalues", values, self.total_variance)
        yield from super().whole_sections()

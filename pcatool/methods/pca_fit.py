"""What principal components offer beyond any linear fit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from pcatool.data.values import Array
from pcatool.methods import choosing
from pcatool.methods.fit import LinearFit, Method, Section
from pcatool.methods.outliers import DEFAULT_ALPHA, fitted_judge

PCA = Method(
    "pca",
    "Principal components",
    "PC",
    ("biplot", "scores", "scree", "loadings", "circle", "outliers"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class PcaFit(LinearFit):
    spectrum: Array  # every variance that was found, kept or not
    is_whole_spectrum: bool

    def with_limits(self, alpha: float = DEFAULT_ALPHA) -> Self:
        if self.judge:
            return self
        judge = fitted_judge(self.model, self.prepared, alpha)
        details = {**self.details, "limits": judge.limits.record()}
        return replace(self, model=judge.model, judge=judge, details=details)

    def suggestions(self) -> dict[str, str]:
        """The k that each rule gives, where it can be told from the variances that were found."""
        ratios = self.spectrum / self.total_variance
        return choosing.suggestions(ratios, self.prepared.rank_limit, self.is_whole_spectrum)

    def sections(self) -> Iterator[Section]:
        yield Section("How many to keep", ["rule", "k"], list(self.suggestions().items()))

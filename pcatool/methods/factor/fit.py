"""Exploratory factor analysis: R ≈ L Lᵀ + Ψ, with loadings L, shape (p, k), and uniquenesses Ψ.

The fit needs only the correlations R. It follows Lawley and Maxwell (1971), as R's factanal does.

Tests: tests/methods/factor/test_factor.py.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError, listed
from pcatool.methods.base import Method, Scree, Section, linear_model
from pcatool.methods.factor.extraction import EXTRACTIONS, FLOOR, Extracted, extract
from pcatool.methods.factor.fit_indices import TITLES, fit_indices
from pcatool.methods.interpret import rotation
from pcatool.methods.interpret.adequacy import Correlations, rows_of_test
from pcatool.methods.interpret.loadings import (
    ExplainedFit,
    by_name,
    eigenvalue_section,
    oblique_record,
)
from pcatool.methods.interpret.orientation import oriented
from pcatool.methods.interpret.reliability import reliability
from pcatool.methods.options import Fitting
from pcatool.methods.pca.fit import fit_pca
from pcatool.methods.selection.parallel_analysis import parallel_factors
from pcatool.methods.selection.rules import leading
from pcatool.methods.trust.bootstrap import bootstrapped
from pcatool.model.linear import LinearModel
from pcatool.model.supplementary import with_projected_gaps
from pcatool.options import Option
from pcatool.preparing.correlations.estimate import CORRELATION
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.steps.missing import FILLING
from pcatool.solvers.decompose import matrix_of

FACTOR = Method("factor", "Factors", "F", ("loadings", "scores", "biplot", "circle", "scree"))
EXTRACTION = Option(
    "--extraction",
    "NAME",
    "Maximum likelihood, minimum residual or principal axes: {choices}. Default: ml.",
    "ml",
    choices=tuple(EXTRACTIONS),
)
ROTATION = rotation.ROTATION._replace(
    help="Rotate by {choices}. Default: varimax.", default="varimax"
)
SCORES = Option(
    "--scores",
    "NAME",
    "The kind of factor scores: {choices}. Default: regression.",
    "regression",
    choices=("regression", "bartlett"),
)
# The cut-offs of a good fit are Hu and Bentler's (1999).
_HOW_TO_JUDGE = (
    "A good fit has an RMSEA under 0.06 and a TLI over 0.95; 0.08 and 0.90 are fair. "
    "A small p-value says that the fit is not exact, as it seldom is with many rows."
)
# Below this eigenvalue, R⁻¹ would magnify what an estimate of R gets wrong about the rows.
_LEAST_TO_INVERT = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class FactorFit(ExplainedFit):
    uniquenesses: Array
    chosen_from: Scree  # the eigenvalues that the factors are counted from

    def scree(self, count: int) -> Scree:
        return self.chosen_from

    def shares(self) -> dict[str, Array]:
        return super().shares() | {"uniqueness": self.uniquenesses}

    def sections(self) -> Iterator[Section]:
        yield from super().sections()
        yield self._test_section()

    def whole_sections(self) -> Iterator[Section]:
        values = np.array(self.details["eigenvalues"])
        yield eigenvalue_section("Eigenvalues", values, len(values))
        yield from super().whole_sections()
        yield self._test_section()

    def _test_section(self) -> Section:
        details, rows = self.details, []
        if details.get("dof"):
            rows = rows_of_test("chi-square", details)
            rows += [(title, details[key]) for key, title in TITLES.items() if key in details]
            remark = _HOW_TO_JUDGE
            if self.prepared.given[CORRELATION] == "polychoric":
                remark += " These measures understate the fit to polychoric correlations."
        elif "dof" in details:
            remark = "no degrees of freedom are left to test the fit"
        elif self.correlations and self.correlations.is_smoothed:
            remark = "no test, as the correlation matrix had to be smoothed"
        elif self.prepared.has_count:
            remark = "no test, as the correlation matrix is singular"
        else:
            remark = "no test without the number of rows: give --observations N"
        return Section("Test of fit", ["measure", "value"], rows, (".6g",), [remark], "Loadings")


def fit_factors(prepared: PreparedTable, fitting: Fitting) -> FactorFit:
    """Extract, rotate and test the factors of a table that is centred and scaled."""
    given, job, features = prepared.given, prepared.job, prepared.table.columns.written_features
    correlations = Correlations(prepared)
    _check_features(correlations)
    count, scree = _factor_count(correlations, fitting)
    if given[ROTATION] != "none":
        rotation.check_size(correlations.size, count)
    job.progress("fitting")
    found = _extracted(correlations, count, fitting.seed)
    if floored := correlations.names(found.uniquenesses == FLOOR):
        job.warn(
            f"{listed(floored)}: uniqueness at the floor of {FLOOR} (a Heywood case); "
            "fewer factors (-k), or dropping a near-duplicate (-x), may fit better"
        )
    model = oriented(_model(correlations, found, given[ROTATION], fitting.seed), prepared)
    is_rotated = given[ROTATION] != "none" and count > 1
    uniquenesses = np.ones(len(features))
    uniquenesses[correlations.active] = found.uniquenesses
    details = {
        "iterations": found.steps,
        "uniquenesses": by_name(features, uniquenesses),
        "communalities": by_name(features, (model.basis * model.structure()).sum(axis=1)),
        "factor_correlations": np.eye(count).tolist(),
        **oblique_record(model),
        **_test_of_fit(correlations, found),
        **correlations.record(),
        "eigenvalues": correlations.eigen[0][::-1].tolist(),
    }
    if not prepared.recipe.categories:
        details["reliability"] = reliability(model, correlations)
    for obstacle in correlations.obstacles():
        job.note(obstacle)
    fit = FactorFit(
        method=FACTOR,
        backend=given[EXTRACTION],
        prepared=with_projected_gaps(prepared, model),
        details=details,
        model=model,
        unrotated=_model(correlations, found, "none", fitting.seed) if is_rotated else None,
        correlations=correlations,
        uniquenesses=uniquenesses,
        chosen_from=scree,
    )
    return bootstrapped(fit, fitting, partial(_refitted, count, fitting.seed))


def _extracted(correlations: Correlations, count: int, seed: int) -> Extracted:
    """The likelihood holds ln|R|, so it cannot fit a singular matrix."""
    prepared = correlations.prepared
    extraction = prepared.given[EXTRACTION]
    if extraction == "ml" and correlations.singularity and not correlations.is_smoothed:
        cause, remedy = correlations.singularity
        if prepared.recipe.categories:
            cause, remedy = "a category's levels depend on each other", "Leave out --categorical"
        raise PcaError(
            f"the correlation matrix is singular: {cause}.\n"
            f"{remedy}, give --extraction minres, or use `reduce`."
        )
    return extract(correlations, extraction, count, seed)


def _refitted(count: int, seed: int, resample: PreparedTable) -> Array:
    """A resample's loadings before rotation, shape (p, count)."""
    return matrix_of(resample).widened(_extracted(Correlations(resample), count, seed).loadings)


def _check_features(correlations: Correlations) -> None:
    prepared, size = correlations.prepared, correlations.size
    prepared.job.require_memory(
        100 * size**2, f"factor analysis of {size:,} features", "Pick fewer with -c"
    )
    if prepared.missing_cells and (policy := prepared.recipe.missing_policy) in FILLING:
        prepared.job.warn(
            f"--missing {policy} fills the gaps, which biases the correlations and so the factors; "
            "--missing pairwise uses only the known cells"
        )
    if constant := np.flatnonzero(~prepared.scaling.varies).tolist():
        names = [prepared.table.columns.features[column] for column in constant]
        prepared.job.warn(f"{listed(names)}: constant, so given no loadings")


def _model(correlations: Correlations, found: Extracted, name: str, seed: int) -> LinearModel:
    """The loadings under the rotation `name`, with the weights, (p, k), that give scores.

    Regression scores use R⁻¹ times the structure (Thomson 1939). Bartlett's (1937) use
    Ψ⁻¹ L (Lᵀ Ψ⁻¹ L)⁻¹.
    """
    prepared = correlations.prepared
    rotated = rotation.rotate(found.loadings, name, seed, prepared.given[rotation.KAISER_NORMALIZE])
    if prepared.given[SCORES] == "regression":
        is_shaky = prepared.estimate and prepared.estimate.least_eigenvalue < _LEAST_TO_INVERT
        inverse = np.linalg.inv(found.implied) if is_shaky else correlations.inverse
        weights = inverse @ found.loadings @ rotated.axes
    else:
        weighted = rotated.pattern / found.uniquenesses[:, None]
        weights = weighted @ np.linalg.inv(rotated.pattern.T @ weighted)
    basis, unmixing = map(matrix_of(prepared).widened, (rotated.pattern, weights))
    model = linear_model(FACTOR, prepared, basis, unmixing, rotated.variances)
    return replace(model, correlations=rotated.correlations)


def _test_of_fit(correlations: Correlations, found: Extracted) -> dict[str, Any]:
    """The likelihood-ratio test, from tr(Σ⁻¹R) - ln|Σ⁻¹R| - p with Σ = L Lᵀ + Ψ."""
    if correlations.singularity or not correlations.prepared.has_count:
        return {}
    size, count = found.loadings.shape
    ratio = np.linalg.solve(found.implied, correlations.matrix)
    misfit = max(float(np.trace(ratio) - np.linalg.slogdet(ratio)[1]) - size, 0.0)
    test = correlations.test(misfit, _degrees_of_freedom(size, count), count)
    if not test["dof"]:
        return test
    return test | fit_indices(test, correlations.record()["bartlett"], correlations.rows)


def _degrees_of_freedom(size: int, count: int) -> int:
    """Of the test of fit: ((p - k)² - p - k) / 2."""
    return ((size - count) ** 2 - size - count) // 2


def _factor_count(correlations: Correlations, fitting: Fitting) -> tuple[int, Scree]:
    """The number of factors, and the eigenvalues that it is chosen from."""
    prepared, size = correlations.prepared, correlations.size
    scree = Scree(correlations.eigen[0][::-1], size)
    most = max((k for k in range(size) if _degrees_of_freedom(size, k) >= 0), default=0)
    if not most:
        raise PcaError("factor analysis needs three or more features that vary.\nTry `reduce`.")
    if fitting.components is None:
        if fitting.choose == "parallel":
            values, chance = parallel_factors(correlations, fitting.seed)
            scree = Scree(values, size, "factor eigenvalue", chance)
            if not (chosen := leading(values > chance.clip(0))):
                prepared.job.warn("no factor passes --choose parallel; the first is kept anyway")
        else:
            chosen = len(fit_pca(prepared, fitting).variances)
        if chosen > most:
            prepared.job.warn(
                f"{size} features identify only {most} of the {chosen} factors chosen"
            )
        return min(max(chosen, 1), most), scree
    if fitting.components > most:
        raise PcaError(
            f"{fitting.components} factors are too many: {size} features can identify a maximum "
            f"of {most}.\nGive -k {most} or less."
        )
    return fitting.components, scree

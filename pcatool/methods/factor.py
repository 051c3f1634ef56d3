"""Maximum-likelihood factor analysis, from the correlations alone."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError, counted, listed
from pcatool.methods.distributions import chi_square_tail
from pcatool.methods.fit import LinearFit, Method, Section, linear_model
from pcatool.methods.options import Fitting
from pcatool.methods.pca import fit_pca
from pcatool.methods.rotation import promax, varimax
from pcatool.options import Option
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import matrix_of, signs

FACTOR = Method("factor", "Factors", "F", ("loadings", "scores", "biplot", "circle", "scree"))
ROTATION = Option(
    "--rotation",
    "NAME",
    "{choices}. Default: varimax.",
    "varimax",
    choices=("varimax", "promax", "none"),
)
SCORES = Option(
    "--scores",
    "NAME",
    "{choices}. Default: regression.",
    "regression",
    choices=("regression", "bartlett"),
)
FLOOR = 0.005
_LOG_FLOOR = math.log(FLOOR)
_SINGULAR = 1e-10
_TOLERANCE = 3e-6
_MOST_STEPS = 500
_MANY_STARTS = 15
_CHEAP_FEATURES = 100


class _Point(NamedTuple):
    """The misfit at some log-uniquenesses, with the eigenpairs of Ψ^-½ R Ψ^-½ behind it."""

    logs: Array
    misfit: float
    values: Array
    vectors: Array
    common: int  # how many of them are factors


@dataclass(frozen=True, eq=False, kw_only=True)
class FactorFit(LinearFit):
    def sections(self) -> Iterator[Section]:
        details, features = self.details, self.prepared.table.heading.features
        shares = (details[key].values() for key in ("communalities", "uniquenesses"))
        lines = zip(features, self.model.basis.tolist(), *shares, strict=True)
        rows = [[name, *loadings, *rest] for name, loadings, *rest in lines]
        test = (
            f"chi-square {details['chi_square']:.2f} on {details['dof']} degrees of freedom, "
            f"p = {details['p_value']:.3g} (a small p says that more factors are needed)"
            if details["dof"]
            else "no degrees of freedom are left to test the fit"
        )
        remarks = [test, f"KMO {details['kmo']:.2f} (from 0 to 1; factors need 0.5 or more)"]
        header = ["feature", *self.names, "communality", "uniqueness"]
        yield Section("Loadings", header, rows, remarks=remarks)
        if details["rotation"] == "promax":
            between = zip(self.names, details["factor_correlations"], strict=True)
            rows = [[name, *row] for name, row in between]
            yield Section("Factor correlations", ["correlation", *self.names], rows)


def fit_factors(prepared: PreparedTable, fitting: Fitting, rotation: str, scores: str) -> FactorFit:
    """`prepared` is centred and scaled."""
    matrix, features = matrix_of(prepared), prepared.table.heading.features
    job, size = matrix.job, matrix.size
    names = [features[column] for column in matrix.active.tolist()]
    job.require(80 * size**2, f"factor analysis of {size:,} features", "Pick fewer with -c")
    if size < matrix.width:
        constant = np.flatnonzero(~prepared.scaling.varies).tolist()
        job.warn(f"{listed([features[i] for i in constant])}: constant, so given no loadings")
    count = _factor_count(prepared, fitting, size)
    job.progress("fitting")
    correlations = matrix.cross_product() * matrix.unit**2
    inverse = _invert(correlations, names, prepared.rows)
    point, steps = _maximise_likelihood(correlations, inverse, count, fitting.seed)
    uniquenesses = np.maximum(np.exp(point.logs), FLOOR)
    uniquenesses[point.logs <= _LOG_FLOOR] = FLOOR
    if (floored := np.flatnonzero(uniquenesses == FLOOR)).size:
        job.warn(
            f"{listed([names[i] for i in floored])}: uniqueness at the floor of {FLOOR} (a Heywood "
            "case); fewer factors (-k), or dropping a near-duplicate (-x), may fit better"
        )
    if point.common < count:
        raise PcaError(
            f"the correlations hold only {counted(point.common, 'common factor')}.\n"
            "Give a smaller -k."
        )
    unrotated = point.vectors[:, :count] * np.sqrt(np.outer(uniquenesses, point.values[:count] - 1))
    loadings, between = _rotate(unrotated, rotation)
    if scores == "regression":
        weights = inverse @ loadings @ between
    else:
        weighted = loadings / uniquenesses[:, None]
        weights = weighted @ np.linalg.inv(loadings.T @ weighted)
    dof = _degrees_of_freedom(size, count)
    chi_square = (prepared.rows - 1 - (2 * size + 5) / 6 - 2 * count / 3) * max(point.misfit, 0)
    communalities = matrix.widened(np.square(unrotated).sum(axis=1)[:, None])[:, 0]
    all_uniquenesses = np.ones(matrix.width)
    all_uniquenesses[matrix.active] = uniquenesses
    keys = _distinct(features)
    details = {
        "rotation": rotation,
        "scores": scores,
        "iterations": steps,
        "uniquenesses": dict(zip(keys, all_uniquenesses.tolist(), strict=True)),
        "communalities": dict(zip(keys, communalities.tolist(), strict=True)),
        "factor_correlations": between.tolist(),
        "chi_square": chi_square,
        "dof": dof,
        "p_value": chi_square_tail(chi_square, dof) if dof else math.nan,
        "kmo": _kaiser_meyer_olkin(correlations, inverse),
    }
    basis, unmixing = matrix.widened(loadings), matrix.widened(weights)
    model = linear_model(FACTOR, prepared, basis, unmixing, _explained(loadings, between))
    return FactorFit(method=FACTOR, backend="ml", prepared=prepared, details=details, model=model)


def _degrees_of_freedom(size: int, count: int) -> int:
    return ((size - count) ** 2 - size - count) // 2


def _factor_count(prepared: PreparedTable, fitting: Fitting, size: int) -> int:
    most = max((k for k in range(size) if _degrees_of_freedom(size, k) >= 0), default=0)
    if not most:
        raise PcaError("factor analysis needs three or more features that vary.\nTry `reduce`.")
    if fitting.components is None:
        chosen = len(fit_pca(prepared, fitting).variances)
        if chosen > most:
            prepared.job.warn(
                f"{size} features identify only {most} of the {chosen} factors chosen"
            )
        return min(chosen, most)
    if fitting.components > most:
        raise PcaError(
            f"{fitting.components} factors are too many: {size} features can identify a maximum "
            f"of {most}.\nGive -k {most} or less."
        )
    return fitting.components


def _invert(correlations: Array, names: Sequence[str], rows: int) -> Array:
    values, vectors = np.linalg.eigh(correlations)
    if values[0] > _SINGULAR * values[-1]:
        return np.asarray((vectors / values) @ vectors.T)
    if rows <= len(names):
        cause = f"{rows:,} rows are too few for {len(names):,} features.\nPick fewer with -c"
    else:
        involved = np.linalg.norm(vectors[:, values <= _SINGULAR * values[-1]], axis=1) > 1e-3
        dependent = listed([name for name, flag in zip(names, involved, strict=True) if flag])
        cause = f"{dependent} depend on each other exactly.\nDrop one of them with -x"
    raise PcaError(f"the correlation matrix is singular: {cause}, or use `reduce`.")


def _evaluate(correlations: Array, logs: Array, count: int) -> _Point:
    scales = np.exp(-logs / 2)
    values, vectors = np.linalg.eigh(correlations * np.outer(scales, scales))
    values, vectors = values[::-1], vectors[:, ::-1]
    common = int((values[:count] > 1).sum())
    rest = values[common:]
    return _Point(logs, float((rest - np.log(rest) - 1).sum()), values, vectors, common)


def _derivatives(point: _Point) -> tuple[Array, Array]:
    """The misfit's gradient and Hessian in the log-uniquenesses."""
    rest, vectors = point.values[point.common :], point.vectors[:, point.common :]
    hessian = ((vectors * rest) @ vectors.T) * (vectors @ vectors.T)
    for value, vector in zip(point.values[: point.common], point.vectors.T, strict=False):
        coupling = (rest - 1) * (rest + value) / np.minimum(rest - value, -1e-12)
        hessian += np.outer(vector, vector) * ((vectors * coupling) @ vectors.T)
    return np.square(vectors) @ (1 - rest), hessian


def _maximise_likelihood(
    correlations: Array, inverse: Array, count: int, seed: int
) -> tuple[_Point, int]:
    """From the customary start, and from more where that fails or ends on the floor.

    The likelihood has local maxima, and mostly there.
    """
    ceiling, random = 1 / inverse.diagonal(), np.random.default_rng(seed)
    best = _newton(correlations, (1 - count / len(inverse) / 2) * ceiling, count)
    is_doubtful = best is None or best[0].logs.min() <= _LOG_FLOOR
    is_cheap = len(inverse) <= _CHEAP_FEATURES
    for _ in range((_MANY_STARTS if is_cheap else 2) if is_doubtful else 2 * is_cheap):
        other = _newton(correlations, random.uniform(0.05, 1, len(ceiling)) * ceiling, count)
        if other and (best is None or other[0].misfit < best[0].misfit - 1e-8):
            best = other
    if best is None:
        raise PcaError("the factor fit did not converge.\nFewer factors (-k) usually do.")
    return best


def _newton(correlations: Array, start: Array, count: int) -> tuple[_Point, int] | None:
    """Newton's method from some uniquenesses, projected onto the floor."""
    point = _evaluate(correlations, np.log(np.maximum(start, FLOOR)).clip(_LOG_FLOOR), count)
    for step in range(1, _MOST_STEPS):
        gradient, hessian = _derivatives(point)
        free = (point.logs > _LOG_FLOOR) | (gradient < 0)
        slope = float(abs(gradient[free]).max(initial=0))
        curvatures, axes = np.linalg.eigh(hessian[np.ix_(free, free)])
        newton = np.zeros(len(free))
        newton[free] = -axes @ (gradient[free] @ axes / np.maximum(abs(curvatures), 1e-6))
        if slope < _TOLERANCE:
            # The misfit is too flat here to guide a search, but one more step squares the error.
            last = _evaluate(correlations, np.maximum(point.logs + newton, _LOG_FLOOR), count)
            return last if last.misfit < point.misfit + 1e-9 else point, step
        better = _descend(correlations, point, newton, count)
        if not (better := better or _descend(correlations, point, -gradient, count)):
            break
        point = better
    return None


def _descend(correlations: Array, point: _Point, direction: Array, count: int) -> _Point | None:
    direction = direction / max(1, abs(direction).max())
    for halvings in range(20):
        logs = np.maximum(point.logs + direction / 2**halvings, _LOG_FLOOR)
        if (trial := _evaluate(correlations, logs, count)).misfit < point.misfit:
            return trial
    return None


def _explained(loadings: Array, between: Array) -> Array:
    """Each factor's part of the common variance; the parts add up even when factors correlate."""
    return np.asarray(((loadings @ between) * loadings).sum(axis=0))


def _rotate(loadings: Array, rotation: str) -> tuple[Array, Array]:
    """Loadings in order and signed, and the factors' correlations."""
    between = np.eye(loadings.shape[1])
    if rotation == "varimax":
        loadings = varimax(loadings)
    elif rotation == "promax":
        loadings, between = promax(loadings)
    order = np.argsort(-_explained(loadings, between), kind="stable")
    flips = signs(loadings[:, order])
    return loadings[:, order] * flips, between[np.ix_(order, order)] * np.outer(flips, flips) + 0.0


def _kaiser_meyer_olkin(correlations: Array, inverse: Array) -> float:
    partial = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    direct, indirect = (np.square(np.triu(square, 1)).sum() for square in (correlations, partial))
    return float(direct / (direct + indirect))


def _distinct(names: Sequence[str]) -> list[str]:
    repeats = Counter(names)
    return [name if repeats[name] == 1 else f"{name} ({i})" for i, name in enumerate(names, 1)]

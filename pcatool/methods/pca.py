"""Principal components. Order, signs, nulls, k and warnings are settled here for every backend."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.methods import choosing
from pcatool.methods.fit import Fit, linear_fit, signs
from pcatool.methods.options import Fitting
from pcatool.preparing.prepare import Prepared
from pcatool.solvers import BACKENDS, auto
from pcatool.solvers.matrix import Matrix
from pcatool.solvers.spectrum import Spectrum

ACCURACY = 1e-6
# The error bound is several times the error, so `auto` meets 1e-9 with this.
_AUTO_ACCURACY = 4e-9
_FIRST_GUESS = 24


class _Found(NamedTuple):
    spectrum: Spectrum
    real: Array  # positions in the spectrum of the components that are not null
    wanted: int
    is_whole: bool

    def doubt(self) -> float:
        """The bound on the relative error of the smallest variance wanted."""
        if not self.spectrum.error:
            return 0.0
        values = self.spectrum.values
        is_found = self.wanted <= len(self.real)
        smallest = (
            values[self.real[max(self.wanted, 1) - 1]] if is_found else values[: self.wanted][-1]
        )
        return float(self.spectrum.error / max(smallest, self.spectrum.error))


def fit_pca(prepared: Prepared, fitting: Fitting) -> Fit:
    matrix = Matrix(prepared, fitting.seed)
    job, asked = matrix.job, fitting.components
    _check_count(asked, prepared)
    count, sample_rows = asked, None
    if fitting.choose == "parallel":
        count, sample_rows = choosing.parallel(matrix)
        count = _at_least_one(count, fitting, matrix)
    job.progress("fitting")
    found = _search(matrix, fitting, count)
    spectrum = found.spectrum
    if not len(found.real):
        raise PcaError("the table has no variance beyond the rounding of its values.")
    if found.doubt() > ACCURACY:
        job.warn(
            f"{spectrum.backend} cannot resolve variances below about "
            f"{spectrum.error / ACCURACY * matrix.unit**2:.1e}, and takes the very smallest "
            "as null; "
            f"--backend svd can{' with more --memory' if fitting.backend == 'auto' else ''}"
        )
    kept = found.real[: _at_least_one(found.wanted, fitting, matrix)]
    _warn_of_tie(found, len(kept), matrix)
    basis, variances = _vectors(spectrum, kept, matrix), spectrum.values[kept] * matrix.unit**2
    if asked and (nulls := asked - len(kept)):
        job.warn(
            f"the table has only {counted(len(kept), 'component')}: the other {nulls:,} that -k "
            "asks for are null, and all zeros"
        )
        basis, variances = np.pad(basis, ((0, 0), (0, nulls))), np.pad(variances, (0, nulls))
    score_scale = np.where(variances > 0, np.sqrt(variances), 1) if fitting.whiten else None
    fit = linear_fit(
        "pca", spectrum.backend, prepared, basis, basis, variances, score_scale,
        whitened=fitting.whiten, iterations=spectrum.iterations, parallel_rows=sample_rows,
    )  # fmt: skip
    known = spectrum.values[found.real] * matrix.unit**2
    return fit._replace(spectrum=known, is_whole_spectrum=found.is_whole)


def _check_count(asked: int | None, prepared: Prepared) -> None:
    features = len(prepared.table.heading.features)
    most = min(prepared.rows - prepared.options.center, features)
    if asked and asked > most:
        raise PcaError(
            f"-k {asked} is too large: the maximum for {counted(prepared.rows, 'row')} and "
            f"{counted(features, 'feature')} is {most}.\nGive -k {most} or less."
        )


def _at_least_one(count: int, fitting: Fitting, matrix: Matrix) -> int:
    if not count:
        matrix.job.warn(f"no component passes --choose {fitting.choose}; the first is kept anyway")
    return max(count, 1)


def _search(matrix: Matrix, fitting: Fitting, count: int | None) -> _Found:
    """Solve for `count` components, or for more and more until the rule is satisfied."""
    limit, is_auto = matrix.rank_limit, fitting.backend == "auto"
    rule = None if count else _rule(fitting, limit)
    size = min(count or (_FIRST_GUESS if rule else limit), limit)
    name: str = fitting.backend
    needs_svd = False
    while True:
        if is_auto and not needs_svd:
            name = auto.choose(matrix, size)
        backend = BACKENDS[name]
        if rule and backend.is_direct and backend.memory(matrix, limit) <= matrix.job.workspace:
            size = limit
        _require_memory(matrix, name, size, bool(count or rule))
        solve = auto.iterate_or_eig if is_auto and name == "sparse-svd" else backend.solve
        spectrum = solve(matrix, size)
        real = _real_components(spectrum, matrix)
        wanted = min(rule(spectrum.values[real] / matrix.total), limit) if rule else size
        found = _Found(spectrum, real, wanted, len(spectrum.values) >= limit)
        if rule and wanted >= size == len(real) and not found.is_whole:
            size = min(3 * size, limit)
        elif is_auto and _is_worth_svd(found, matrix):
            name, needs_svd = "svd", True
        else:
            return found


def _rule(fitting: Fitting, limit: int) -> Callable[[Array], int] | None:
    if (share := fitting.variance) is not None and share < 1:
        return lambda ratios: choosing.for_share(ratios, share)
    if fitting.choose:
        rule = choosing.kaiser if fitting.choose == "kaiser" else choosing.broken_stick
        return lambda ratios: rule(ratios, limit)
    return None


def _is_worth_svd(found: _Found, matrix: Matrix) -> bool:
    # svd works on dense rows, which is dear for a sparse table.
    bound = ACCURACY if matrix.store.sparse and matrix.size > 1000 else _AUTO_ACCURACY
    fits = BACKENDS["svd"].memory(matrix, found.wanted) <= matrix.job.workspace
    return found.doubt() > bound and fits


def _require_memory(matrix: Matrix, name: str, count: int, is_chosen: bool) -> None:
    if not is_chosen:
        purpose, remedy = f"keeping all {count:,} components", "Ask for fewer with -k"
    elif BACKENDS[name].is_direct:
        purpose = f"--backend {name} on {matrix.size:,} features"
        remedy = "Give --backend sparse-svd with a small -k"
    else:
        purpose, remedy = f"finding {counted(count, 'component')}", "Lower -k" * (count > 1)
    matrix.job.require(BACKENDS[name].memory(matrix, count), purpose, remedy)


def _real_components(spectrum: Spectrum, matrix: Matrix) -> Array:
    """Those above the solver's error, and above what rounding of the input could produce."""
    values = spectrum.values
    is_real = values > spectrum.error
    # Only the few below the greatest possible noise need their vectors looked at.
    doubtful = np.flatnonzero(is_real & (values <= matrix.noise @ matrix.noise))
    if len(doubtful):
        vectors = spectrum.vectors[:, doubtful]
        vectors = matrix.directions(vectors) if spectrum.of_rows else vectors
        is_real[doubtful] = np.sqrt(values[doubtful]) > matrix.noise @ abs(vectors)
    return np.flatnonzero(is_real)[: matrix.rank_limit]


def _vectors(spectrum: Spectrum, kept: Array, matrix: Matrix) -> Array:
    vectors = spectrum.vectors.take(kept, axis=1)
    if spectrum.of_rows:
        vectors = matrix.directions(vectors)
    vectors *= signs(vectors)
    vectors += 0.0  # no negative zeros
    return matrix.widened(vectors)


def _warn_of_tie(found: _Found, count: int, matrix: Matrix) -> None:
    values = np.append(found.spectrum.values[found.real], found.spectrum.following)
    if values[count] > values[count - 1] * (1 - ACCURACY):
        matrix.job.warn(
            f"components {count} and {count + 1} have equal variances, so keeping {count} splits "
            "them at an arbitrary direction; give another -k"
        )

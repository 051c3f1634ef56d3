"""Rules for how many components to keep. Each counts along falling variances."""

from __future__ import annotations

import numpy as np

from pcatool.data.store.draw import sample_rows
from pcatool.data.values import Array, to_dense
from pcatool.solvers.matrix import Matrix

_ROUNDING = 1e-12
_SAMPLE_CELLS = 500_000
_LEAST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS = 1000, 10_000
_SHUFFLES, _FEWER_SHUFFLES = 100, 20


def _leading(passes: Array) -> int:
    return len(passes) if passes.all() else int(passes.argmin())


def for_share(ratios: Array, share: float) -> int:
    """The fewest that reach `share`; one more than there are, if they do not."""
    return _leading(np.cumsum(ratios) < share - _ROUNDING) + 1


def kaiser(ratios: Array, components: int) -> int:
    return _leading(ratios * components > 1 + _ROUNDING)


def broken_stick(ratios: Array, components: int) -> int:
    """Against the expected pieces of a stick broken at random into `components`."""
    pieces = np.cumsum(1 / np.arange(components, 0, -1))[::-1] / components
    return _leading(ratios > pieces[: len(ratios)] + _ROUNDING)


def parallel(matrix: Matrix) -> tuple[int, int]:
    """Horn's count of variances above the 95th percentile of column shuffles, and the rows used."""
    job = matrix.job
    wanted = min(max(_SAMPLE_CELLS // matrix.size, _LEAST_SAMPLE_ROWS), _MOST_SAMPLE_ROWS)
    size = 8 * min(wanted, matrix.rows) * matrix.width * (3 + job.threads)
    job.require(size, "--choose parallel", "Choose by --variance or another rule")
    job.progress("parallel analysis")
    drawn = sample_rows(matrix.store, wanted / matrix.rows, matrix.seed).values
    columns = matrix.preparation.dense(to_dense(drawn)).T[matrix.active] / matrix.unit
    if matrix.preparation.center.any():
        columns -= columns.mean(axis=1, keepdims=True)

    def spectrum(table: Array) -> Array:
        gram = table @ table.T if len(table) < table.shape[1] else table.T @ table
        return np.linalg.eigvalsh(gram)[::-1]

    def shuffled(index: int) -> Array:
        return spectrum(np.random.default_rng([matrix.seed, index]).permuted(columns, axis=1))

    shuffles = _SHUFFLES if columns.size <= 2 * _SAMPLE_CELLS else _FEWER_SHUFFLES
    chance = np.percentile(list(job.map(shuffled, list(range(shuffles)))), 95, axis=0)
    rows = columns.shape[1]
    if rows < matrix.rows:
        job.note(f"parallel analysis used a sample of {rows:,} of the {matrix.rows:,} rows")
    return _leading(spectrum(columns) > chance * (1 + _ROUNDING)), rows

"""Rules for how many components to keep. Each counts along falling variances."""

from __future__ import annotations

import numpy as np

from pcatool.data.store.draw import sample_rows
from pcatool.data.values import Array, to_dense
from pcatool.methods.options import Fitting
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import Rule
from pcatool.solvers.matrix import Matrix

_ROUNDING = 1e-12
_SHARES = (0.8, 0.9, 0.95, 0.99)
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


def rule_for(fitting: Fitting, components: int) -> Rule | None:
    """`components` is how many the table can have."""
    if (share := fitting.variance) is not None and share < 1:
        return lambda ratios: for_share(ratios, share)
    if rule := _RULES.get(fitting.choose or ""):
        return lambda ratios: rule(ratios, components)
    return None


def suggestions(ratios: Array, components: int, is_whole: bool) -> dict[str, str]:
    """The k of each rule. "9+" says that more variances would have to be found to tell."""
    found = len(ratios)

    def text(count: int, is_known: bool) -> str:
        return str(min(max(count, 1), found)) if is_known or is_whole else f"{count}+"

    counts = {f"{share:.0%} of the variance": for_share(ratios, share) for share in _SHARES}
    ruled = {name: rule(ratios, components) for name, rule in _RULES.items()}
    return {name: text(k, k <= found) for name, k in counts.items()} | {
        name: text(k, k < found) for name, k in ruled.items()
    }


_RULES = {"kaiser": kaiser, "broken-stick": broken_stick}


def parallel(prepared: PreparedTable, matrix: Matrix) -> tuple[int, int]:
    """Horn's count of variances above the 95th percentile of column shuffles, and the rows used."""
    job = matrix.job
    wanted = min(max(_SAMPLE_CELLS // matrix.size, _LEAST_SAMPLE_ROWS), _MOST_SAMPLE_ROWS)
    size = 8 * min(wanted, matrix.rows) * matrix.width * (3 + job.threads)
    job.require(size, "--choose parallel", "Choose by --variance or another rule")
    job.progress("parallel analysis")
    drawn = sample_rows(prepared.fitted, wanted / matrix.rows, matrix.seed).values
    columns = matrix.scaling.dense(to_dense(drawn)).T[matrix.active] / matrix.unit
    if matrix.scaling.center.any():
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

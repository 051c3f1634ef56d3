"""The bootstrap's resamples (Efron 1979). A resample is a weight for each row: its count of draws.

A short table is drawn from with replacement. In a long one each row is drawn a Poisson(1) number of
times, which is the same in the limit (Hanley and MacGibbon 2006) and needs only the row's position.
So the draws do not depend on how the rows are cut into blocks, or on where these are.

Tests: tests/methods/trust/test_bootstrap.py.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from pcatool.data.block import Block, row_hashes
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.resampling import refits
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.scaling_rules import FREQUENCIES

# Beyond this, a Poisson resample's size is within 5% of the table's, 19 times in 20.
_SHORT_TABLE = 2000
_HASH_BITS = 16
# Beyond this width, the solvers' own choice of backend beats a whole eigenproblem a resample.
_NARROW_TABLE = 600
# These keep the factors of a product in the cache, and it at full speed.
_PIECE, _MOST_AT_ONCE = 512, 1000
_CANCELLED = 1e-12  # of a column's sum of squares: the rest is rounding, so it is constant

# From a block to what each resample multiplies its rows' weights by, shape (resamples, rows).
Draws = Callable[[Block], Array]


def resampled(prepared: PreparedTable, count: int, seed: int) -> Iterator[PreparedTable]:
    """The table under each of `count` resamples, centred and scaled anew.

    One that leaves no variance is passed over. Those of a narrow table are only covariances, many
    of which are summed in one pass, unless the fit is of another kind of correlation.
    """
    job, width = prepared.job, len(prepared.table.columns.features)
    draws_of = _drawing(prepared, seed)
    if prepared.estimate or width > min(_NARROW_TABLE, prepared.moments.rows):
        for number in range(count):
            job.progress(f"resample {number + 1:,} of {count:,}")
            yield from _as_rows(prepared, draws_of(range(number, number + 1)))
        return
    # Each thread has a few blocks' sums under way.
    room = job.workspace // (4 * (width + 2) ** 2 * (2 * job.threads + 4))
    step = min(max(room, 1), _MOST_AT_ONCE)
    for start in range(0, count, step):
        numbers = range(start, min(start + step, count))
        job.progress(f"resamples {start + 1:,} to {numbers.stop:,} of {count:,}")
        work = partial(_sums_of_products, prepared.scaling, draws_of(numbers))
        for number, sums in enumerate(prepared.fitted.fold(work, operator.iadd), start):
            job.progress("refitting", number, count)
            yield from _as_covariance(prepared, sums)


def _drawing(prepared: PreparedTable, seed: int) -> Callable[[range], Draws]:
    """Gives the draws of the resamples with these numbers."""
    are_counts = FREQUENCIES in prepared.given
    if prepared.moments.rows > _SHORT_TABLE:
        return lambda numbers: partial(_poisson_draws, seed, numbers, are_counts)
    parts = prepared.fitted.map(lambda block: (block.positions, block.weights_or_ones))
    positions, weights = map(np.concatenate, zip(*parts, strict=True))
    sizes = weights if are_counts else (weights > 0) * 1.0

    def draws_of(numbers: range) -> Draws:
        randoms = (np.random.default_rng([seed, number]) for number in numbers)
        counts = [random.multinomial(round(sizes.sum()), sizes / sizes.sum()) for random in randoms]
        factors = np.array(counts) / np.maximum(sizes, 1)
        return lambda block: factors[:, np.searchsorted(positions, block.positions)]

    return draws_of


@cache
def _poisson_quantiles() -> Array:
    """Of Poisson(1), at evenly spaced probabilities."""
    below = np.cumsum([1 / (math.e * math.factorial(count)) for count in range(12)])
    return np.searchsorted(below, (np.arange(1 << _HASH_BITS) + 0.5) / (1 << _HASH_BITS)) * 1.0


def _poisson_draws(seed: int, numbers: range, are_counts: bool, block: Block) -> Array:
    # Each row's hash seeds a stream of its own, with a place in it for each resample.
    places = row_hashes(block.positions, seed) + np.array(numbers, np.uint64)[:, None]
    hashes = row_hashes(places, seed) >> np.uint64(64 - _HASH_BITS)
    counts = _poisson_quantiles().take(hashes.view(np.int64))
    if not are_counts:
        return np.asarray(counts)
    # A row that stands for f gets the mean f and the variance f, as f rows together would.
    return np.asarray(1 + (counts - 1) / np.sqrt(np.maximum(block.weights_or_ones, 1)))


def _as_rows(prepared: PreparedTable, draws: Draws) -> Iterator[PreparedTable]:
    """A row that is drawn twice counts as two, so the weights are taken as frequencies."""
    unit = prepared.observations / prepared.moments.weight
    counted = replace(prepared, given=prepared.given.with_defaults({FREQUENCIES.name: "draws"}))
    return (refit.prepared for refit in refits(counted, [lambda block: draws(block)[0] * unit]))


def _sums_of_products(scaling: Scaling, draws: Draws, block: Block) -> Array:
    """Σ w zᵢ zⱼ for each resample and each i ≤ j, of the prepared rows z with a last cell of 1."""
    first, second = np.triu_indices(block.values.shape[1] + 1)
    sums = None
    for piece in block.cut(_PIECE):
        weights = draws(piece) * piece.weights_or_ones
        columns = np.ones((first[-1] + 1, piece.rows))
        columns[:-1] = scaling.dense(piece.values).T
        sums = np.zeros((len(weights), len(first))) if sums is None else sums
        for start in range(0, len(first), _PIECE):
            pairs = slice(start, start + _PIECE)
            sums[:, pairs] += weights @ (columns[first[pairs]] * columns[second[pairs]]).T
    return np.asarray(sums)


def _as_covariance(prepared: PreparedTable, sums: Array) -> Iterator[PreparedTable]:
    """The resample with these `_sums_of_products`, as the covariance of its prepared rows."""
    before, weight = prepared.scaling, float(sums[-1])
    if not weight:
        return
    whole = np.zeros((len(before.scale) + 1,) * 2)
    upper = np.triu_indices(len(whole))
    whole[upper] = whole.T[upper] = sums
    products, mean = whole[:-1, :-1], whole[-1, :-1] / weight
    squares = products.diagonal() - weight * mean**2
    varies = squares > _CANCELLED * products.diagonal()
    if prepared.recipe.is_centred:
        products, mean = products - weight * np.outer(mean, mean), mean * varies
    moments = prepared.moments._replace(
        weight=weight,
        mass=np.full(len(mean), weight),
        origin=before.center,
        offset=before.center_rest + mean * before.scale,
        root_sum_squares=np.sqrt(squares * varies + 0.0) * before.scale,
        gram=None,
    )
    try:
        again = prepared.with_moments(moments)
    except PcaError:
        return
    after = again.scaling
    change = np.where(after.varies, before.scale / after.scale, 0)
    # It stays in prepared units, as the features' own squares may leave the range of a float.
    zeros = np.zeros(len(mean))
    scaling = Scaling(zeros, zeros, after.prepared_spread, after.size / after.scale, zeros + 1)
    covariance = products * np.outer(change, change) / again.divisor
    if again.rank_limit:
        yield replace(again, recipe=replace(again.recipe, scaling=scaling), covariance=covariance)

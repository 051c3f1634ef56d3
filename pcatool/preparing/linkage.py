"""Which variants are linked: r² of their counts, over the samples that have both calls.

One product of the centred counts, with zeros in the gaps, rules out most pairs. The others get the
exact sums, of which there are six where calls are missing.

Tests: tests/preparing/test_variant_filters.py.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.values import Array, pick_columns, to_dense
from pcatool.preparing.moments import Moments

_TASK_CELLS = 1 << 21  # calls that one thread works on at a time
_BAND = 50  # variants in one product. More would waste work on pairs that share no window.
_BYTES_PER_CELL = 32  # of a task, with its working copies
# Far above the rounding of the float32 product, and of the exact sums.
_SCREEN_MARGIN, _EXACT_MARGIN = 0.999, 1 + 1e-12


class Stretch(NamedTuple):
    """Variants of one chromosome, over which a window moves from the first."""

    variants: Array  # positions among the features
    window: int
    step: int
    own: int | None = None  # the variants after so many are only there as their partners

    def reach(self, at: int) -> int:
        """The end of the last window that holds the variant `at`."""
        return min(at // self.step * self.step + self.window, len(self.variants))

    def cut(self, size: int) -> Iterator[Stretch]:
        """Pieces of about `size` variants, which overlap so that no window is split."""
        size = -(-max(size, self.window) // self.step) * self.step
        for start in range(0, len(self.variants), size):
            own = min(size, len(self.variants) - start)
            variants = self.variants[start : self.reach(start + own - 1)]
            yield self._replace(variants=variants, own=own)


def linked_variants(
    store: Store, moments: Moments, stretches: Sequence[Stretch], r2: float
) -> Iterator[int]:
    """For each variant in turn, a bit set of the later ones that it is linked to.

    Bit d is set if its r² with the d-th variant after it exceeds `r2`. Only pairs that share a
    window are sure to be tested.
    """
    job, rows = store.job, moments.rows
    tasks = [task for stretch in stretches for task in stretch.cut(_TASK_CELLS // rows)]
    size = max(len(task.variants) for task in tasks) * rows * _BYTES_PER_CELL
    job.require_memory(size, f"--prune on {rows:,} samples", "Give a smaller window")
    work = partial(_links, moments.mean, r2)
    each = job.map if size * job.threads <= job.workspace else map
    if runs := store.by_columns:
        found = each(lambda task: work(task, runs.columns(task.variants), None), tasks)
        return chain.from_iterable(found)
    # Each pass over the rows gathers the variants of as many tasks as memory holds.
    count = max(1, job.workspace // size)
    batches = (tasks[start : start + count] for start in range(0, len(tasks), count))
    gathered = chain.from_iterable(_gathered(store, batch) for batch in batches)
    return chain.from_iterable(each(lambda arguments: work(*arguments), gathered))


def _gathered(
    store: Store, tasks: Sequence[Stretch]
) -> Iterator[tuple[Stretch, Array, Array | None]]:
    variants = np.concatenate([task.variants for task in tasks])

    def pick(block: Block) -> tuple[Array, Array | None]:
        return to_dense(pick_columns(block.values, variants)).T, block.weights

    parts, weights = zip(*store.unlabelled().map(pick), strict=True)
    each = None if weights[0] is None else np.concatenate(weights)
    start = 0
    for task in tasks:
        own = slice(start, start := start + len(task.variants))
        yield task, np.concatenate([part[own] for part in parts], axis=1, dtype=np.float64), each


def _links(
    means: Array, r2: float, task: Stretch, calls: Array, weights: Array | None
) -> list[int]:
    """The bit sets of a task's own variants, from its `calls`, (variants, n), NaN if missing."""
    is_gap = np.isnan(calls)
    gaps = np.flatnonzero(is_gap)
    calls.put(gaps, 0)
    centred = np.subtract(calls, means[task.variants, None], dtype=calls.dtype)
    centred.put(gaps, 0)
    gap_rows, gap_columns = np.divmod(gaps, calls.shape[1])
    each = np.ones(calls.shape[1]) if weights is None else weights
    missing = np.bincount(gap_rows, each[gap_columns], len(calls))
    if weights is not None:
        centred *= np.sqrt(weights)
    squares = np.vecdot(centred, centred)
    found = [0] * (task.own or 0)
    for start in range(0, len(found), _BAND):
        own = slice(start, min(start + _BAND, len(found)))
        near = slice(start, task.reach(own.stop - 1))
        least = _least_products(squares[near], missing[near].max(), each.sum(), r2)
        is_candidate = abs(centred[own] @ centred[near].T) >= least[: own.stop - start]
        is_candidate = np.triu(is_candidate & (squares[near] > 0), 1)
        firsts = np.flatnonzero(is_candidate.any(axis=1) & (squares[own] > 0)) + start
        seconds = np.flatnonzero(is_candidate.any(axis=0)) + start
        if not len(firsts):
            continue
        known = (~is_gap[firsts], ~is_gap[seconds]) if missing[near].any() else None
        is_linked = np.zeros((len(firsts), near.stop - start), bool)
        is_linked[:, seconds - start] = _exceeds(calls[firsts], calls[seconds], known, weights, r2)
        rows = np.packbits(is_linked, axis=1, bitorder="little")
        for first, row in zip(firsts.tolist(), rows, strict=True):
            found[first] = int.from_bytes(row, "little") >> first - start & ~1
    return found


def _least_products(squares: Array, missing: float, samples: float, r2: float) -> Array:
    """What |u·v| of two centred variants must reach for r² to be exceeded, a band's rows first.

    A pair loses up to g = `missing` samples from each, whose centred counts are 2 at most. That
    takes up to 4g from a sum of squares, and the new means up to 4g² / (n - 2g) from any sum.
    """
    shift = 4 * missing**2 / max(samples - 2 * missing, 1e-9)
    roots = np.sqrt(np.maximum(squares - 4 * missing - shift, 0))
    return np.asarray(np.outer(_SCREEN_MARGIN * np.sqrt(r2) * roots[:_BAND], roots) - shift)


def _exceeds(
    x: Array, y: Array, known: tuple[Array, Array] | None, weights: Array | None, r2: float
) -> Array:
    """Whether (nΣxy - ΣxΣy)² > r2 (nΣx² - (Σx)²) (nΣy² - (Σy)²), for each row of x and of y.

    They hold 0 where they are not `known`. Sums of whole counts are exact, in float32 too.
    """
    has_x, has_y = (mask.astype(x.dtype) for mask in known or [np.ones((1, x.shape[1]))] * 2)

    def total(left: Array, right: Array) -> Array:
        return np.asarray((left if weights is None else left * weights) @ right.T, np.float64)

    n, sum_x, sum_y = total(has_x, has_y), total(x, has_y), total(has_x, y)
    squares_x, squares_y = n * total(x * x, has_y), n * total(has_x, y * y)
    # A variant that is constant among the shared samples is linked to none, whatever the rounding.
    spread_x = squares_x * _EXACT_MARGIN - sum_x**2
    spread_y = squares_y * _EXACT_MARGIN - sum_y**2
    covariance = n * total(x, y) - sum_x * sum_y
    return np.asarray(covariance**2 > r2 * spread_x * spread_y)

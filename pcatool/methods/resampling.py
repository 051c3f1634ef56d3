"""Refitting on a part of the rows, for cross-validation and for held-out limits.

A refit centres and scales again, keeps the steps as they were fitted, and says nothing to the user.

Tests: tests/methods/pca/test_gaps.py, tests/methods/outliers/test_outliers.py.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pcatool.data.block import POSITION, WEIGHT, Block, drawn_rows, stack_blocks
from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.model.linear import Monitor
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling_rules import FREQUENCIES
from pcatool.solvers.decompose import Decomposition, Rule, decompose, matrix_of

# Gives each row of a block its part in a refit: true or false, or how many times it is drawn.
Split = Callable[[Block], Array]


class Refit(NamedTuple):
    prepared: PreparedTable  # centred and scaled by the rows that take part
    held_out: Store  # the rows that take none


def split_rows(store: Store, split: Split) -> tuple[Store, Store]:
    """The rows that take part, weighted by how many times they do; and the others."""

    def taking_part(block: Block) -> Block:
        parts = split(block)
        if parts.dtype != bool:
            block = block.with_per_row(WEIGHT, block.weights_or_ones * parts)
        return block.where(parts > 0)

    return store.view(taking_part), store.view(lambda block: block.where(split(block) == 0))


def refits(prepared: PreparedTable, splits: Iterable[Split]) -> Iterator[Refit]:
    """The table prepared again under each split, unless that leaves its rows no variance."""
    for split in splits:
        rows, held_out = split_rows(prepared.fitted, split)
        try:
            again = prepared.fitted_to(rows)
        except PcaError:
            continue
        if again.rank_limit:
            yield Refit(again, held_out)


def monitor_from(found: Decomposition) -> Monitor:
    """The axes and variances that outlier detection needs, and the first variance left out."""
    following = np.append(found.known, found.following)[len(found.variances)]
    return Monitor(found.basis, found.variances, following=max(float(following), 0.0))


def axes_of(prepared: PreparedTable, count: int | Rule) -> Monitor:
    """The leading principal axes. A PcaError says that these rows have no variance."""
    if not prepared.rank_limit:
        raise PcaError("these rows have no variance.")
    return monitor_from(decompose(matrix_of(prepared), count))


def are_among(positions: Array, wanted: Array) -> Array:
    """For each of the sorted `positions`, whether it is one of the sorted `wanted`."""
    if not len(positions):
        return np.zeros(0, bool)
    first, last = np.searchsorted(wanted, [positions[0], positions[-1] + 1])
    return np.isin(positions, wanted[first:last])


def without_rows(store: Store, positions: Array) -> Store:
    view = split_rows(store, lambda block: ~are_among(block.positions, positions))[0]
    # Sparse tables are passed over many times.
    return view.kept() if store.sparse else view


def drawn_observations(prepared: PreparedTable, count: float, seed: int) -> Block:
    """About `count` of them, without weights. A frequency repeats its row, at even steps."""
    share, are_frequencies = count / prepared.observations, FREQUENCIES in prepared.given

    def draw(block: Block) -> Block:
        weights = block.weights_or_ones
        if are_frequencies:
            ends = np.cumsum(np.append(0, weights)) * min(share, 1) + 0.5
            rows = np.repeat(np.arange(block.rows), np.diff(ends.astype(int)))
        else:
            rows = np.flatnonzero(drawn_rows(block, share, seed) & (weights > 0))
        return Block(block.values[rows], per_row={POSITION: block.positions[rows]})

    return stack_blocks(list(prepared.fitted.map(draw)))

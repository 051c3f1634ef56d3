"""Silent fits to some of a table's rows, by which the others are judged as new."""

from __future__ import annotations

import math

import numpy as np

from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.model.monitor import Monitor
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import Decomposition, Rule, decompose, matrix_of


def monitor_from(found: Decomposition) -> Monitor:
    following = np.append(found.known, found.following)[len(found.variances)]
    return Monitor(found.basis, found.variances, following=max(float(following), 0.0))


def axes_of(prepared: PreparedTable, count: int | Rule) -> Monitor:
    """A PcaError says that these rows have no variance."""
    if not prepared.rank_limit:
        raise PcaError("these rows have no variance.")
    return monitor_from(decompose(matrix_of(prepared), count))


def noise_variance(monitor: Monitor, total: float, rows: float) -> float:
    """The variance of noise whose chance alignment in `rows` rows gives `monitor.following`."""
    per_row = max(total - float(monitor.variances.sum()), 0) / rows
    return max(math.sqrt(monitor.following) - math.sqrt(per_row), 0) ** 2


def are_among(positions: Array, wanted: Array) -> Array:
    """Both rise."""
    if not len(positions):
        return np.zeros(0, bool)
    first, last = np.searchsorted(wanted, [positions[0], positions[-1] + 1])
    return np.isin(positions, wanted[first:last])


def without_rows(store: Store, positions: Array) -> Store:
    view = store.view(lambda block: block.where(~are_among(block.positions, positions)))
    # Sparse tables are passed over many times.
    return view.kept() if store.sparse else view

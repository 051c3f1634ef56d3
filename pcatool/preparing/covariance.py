"""Square tables that are not rows of data: covariances or correlations, and distances.

Tests: tests/solvers/test_matrices.py.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, counted, quoted
from pcatool.options import Option, OptionValues, counting_number, require
from pcatool.preparing.column_lists import own_label_positions
from pcatool.preparing.moments import Moments
from pcatool.preparing.recipe import PreparedTable, Recipe
from pcatool.preparing.scaling_rules import DDOF, fit_scaling

MATRIX = Option(
    "--matrix",
    "KIND",
    "What a square, symmetric table holds: {choices}.",
    choices=("covariance", "rows"),
)
OBSERVATIONS = Option(
    "--observations", "N", "How many rows the covariance is of, for tests.", parse=counting_number
)
_ASYMMETRY = 1e-6  # of the cells' size; a smaller difference is rounding
# Published matrices are rounded, which can take an eigenvalue this share of the first below zero.
_ROUNDED = 1e-3


def is_covariance(given: OptionValues) -> bool:
    return bool(given[MATRIX] == "covariance")


def check_matrix_options(given: OptionValues, for_rows: Sequence[Option]) -> None:
    if not is_covariance(given):
        require(OBSERVATIONS not in given, "--observations is for --matrix covariance")
        return
    needless = [declared.flag for declared in for_rows if declared in given]
    require(not needless, f"--matrix covariance has no rows, so leave out {', '.join(needless)}")
    require(given[OBSERVATIONS] != 1, "--observations is 2 or more")


def refuse_symmetric(table: Table) -> None:
    """A symmetric table is hardly ever rows of data, and would silently give nonsense.

    It is told in one pass, by whether A v = Aᵀ v for a random v (Freivalds 1977).
    """
    store, size = table.store.unlabelled(), len(table.columns.features)
    if store.sparse or store.rows != size or size < 2:
        return
    probe = np.random.default_rng(0).uniform(1, 2, size)

    def products(block: Block) -> Array:
        """A v, Aᵀ v, |A| v and the diagonal's sizes, shape (4, p)."""
        rows, at, found = block.dense.astype(np.float64), block.positions, np.zeros((4, size))
        found[0, at], found[1], found[2, at] = rows @ probe, probe[at] @ rows, abs(rows) @ probe
        found[3, at] = abs(rows[np.arange(block.rows), at])
        return found

    with np.errstate(all="ignore"):
        forward, backward, reach, diagonal = store.fold(products, operator.add)
        if not (reach.any() and (abs(forward - backward) <= _ASYMMETRY * reach).all()):
            return
    raise PcaError(
        "the table is square and symmetric, so it is unlikely to be rows of data.\n"
        + (
            "If it holds covariances or correlations, give --matrix covariance"
            if diagonal.any()
            else "If it holds distances, use `pcatool pcoa`"
        )
        + "; if it is plain data, give --matrix rows."
    )


def symmetric_matrix(table: Table, remedy: str, diagonal: float = np.nan) -> tuple[Array, Block]:
    """The table as a whole matrix, and its rows. One triangle is enough.

    `diagonal` stands in for empty cells there.
    """
    names = table.columns.features
    table.store.job.require_memory(40 * table.store.rows * len(names), "the matrix")
    whole = stack_blocks(list(table.store.map(lambda block: block)))
    if (chosen := rows_of_features(table.columns, whole.rows)) is None:
        width = table.columns.width - len(own_label_positions(table.columns))
        raise PcaError(
            f"the matrix is not square: it has {counted(whole.rows, 'row')} and "
            f"{counted(width, 'column')} of numbers.\n{remedy}"
        )
    stored = whole.dense[chosen].astype(np.float64, copy=False)
    matrix = np.where(np.isnan(stored), stored.T, stored)
    np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal(), nan=diagonal))
    differs = ~(abs(matrix - matrix.T) <= _ASYMMETRY * np.nanmax(abs(matrix), initial=0))
    if differs.any():
        row, column = divmod(int(differs.argmax()), len(names))
        pair = f"{quoted(names[row])} and {quoted(names[column])}"
        if np.isnan(matrix[row, column]):
            raise PcaError(f"the matrix has no value for {pair}.\nFill it in, or drop one with -x.")
        raise PcaError(
            f"the matrix is not symmetric: it has both {matrix[row, column]:g} and "
            f"{matrix[column, row]:g} for {pair}.\n{remedy}"
        )
    return (matrix + matrix.T) / 2, whole.where(np.isin(np.arange(whole.rows), chosen))


def rows_of_features(columns: Columns, rows: int) -> Array | None:
    """Each feature's own row, in a table that was square before -c and -x; else None."""
    if rows == len(columns.features):
        return np.arange(rows)
    labels, places = np.sort(own_label_positions(columns)), np.array(columns.feature_positions, int)
    return places - np.searchsorted(labels, places) if rows == columns.width - len(labels) else None


def prepare_covariance(table: Table, given: OptionValues) -> PreparedTable:
    """The moments that rows with this covariance would have, so the solvers can take it."""
    covariance, _ = symmetric_matrix(
        table, "Its rows must follow its columns; `pcatool inspect` shows how it is read."
    )
    _check_semidefinite(covariance, table.columns.features)
    size, count = len(covariance), given[OBSERVATIONS]
    rows = count or size + 1  # enough for any rank
    zeros, roots = np.zeros(size), np.sqrt(covariance.diagonal() * (rows - given[DDOF]))
    moments = Moments.of_whole_rows(rows, zeros, zeros, roots, zeros, zeros)
    recipe = Recipe(table.columns, (), fit_scaling(moments, given), zeros, True, given[DDOF])
    store, columns = table.store.unlabelled(), table.columns._replace(labels=(), label_positions=())
    table = table._replace(store=store, columns=columns)
    return PreparedTable(table, count or 0, recipe, store, moments, given, covariance=covariance)


def _check_semidefinite(covariance: Array, names: Sequence[str]) -> None:
    variances = covariance.diagonal()
    if not variances.any():
        raise PcaError("the matrix has zeros on its diagonal.\nFor distances, use `pcatool pcoa`.")
    if variances.min() < 0:
        raise PcaError(f"the variance of {quoted(names[int(variances.argmin())])} is negative.")
    deviations = np.sqrt(np.where(variances > 0, variances, variances.max()))
    values = np.linalg.eigvalsh(covariance / np.outer(deviations, deviations))
    if values[0] < -_ROUNDED * values[-1]:
        raise PcaError(
            "the matrix is not positive semidefinite, so no table has these covariances: as "
            f"correlations it has the eigenvalue {values[0]:.3g}.\nLook for a mistyped entry; "
            "correlations from pairwise deletion can be like this too."
        )

"""A Gram matrix in float32, corrected from the rows, against LAPACK in float64."""

import numpy as np
import pytest
import scipy.sparse
from helpers import correlated, lapack, planted

import pcatool
from pcatool.data.store import local
from pcatool.preparing import gram
from pcatool.solvers import row_matrix

pytestmark = pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")
ROWS, COLUMNS = 4000, 40


@pytest.fixture(autouse=True)
def squarings(monkeypatch):
    """Makes every table large, and lists the types in which a fit's Gram matrices are formed."""
    monkeypatch.setattr(local, "BLOCK_CELLS", 1)
    monkeypatch.setattr(local, "WIDE_BLOCK_ROWS", 500)
    monkeypatch.setattr(gram, "_LEAST_CELLS", 0)
    monkeypatch.setattr(gram, "FLOAT32_CELLS", 0)
    found = []

    def watch(name, bits):
        method = getattr(row_matrix.RowMatrix, name)

        def watched(matrix):
            square = method(matrix)
            found.extend([] if square is None else [bits])
            return square

        monkeypatch.setattr(row_matrix.RowMatrix, name, watched)

    watch("gram_matrix", 64)
    watch("rough_gram_matrix", 32)
    return found


def falling(by, count=3):
    """The variance of component `count` is the first's over `by`."""
    variances = float(by) ** -np.minimum(
        np.arange(COLUMNS) / (count - 1), 1 + np.arange(COLUMNS) / 99
    )
    return planted(ROWS, COLUMNS, variances)[0]


def assert_right(table, digits, **options):
    dense = scipy.sparse.csr_array(table).toarray().astype(float)
    fitted = pcatool.PCA(3, **options).fit(table).reduction_
    np.testing.assert_allclose(fitted.variances, lapack(dense)[0][:3], 10.0**-digits)
    assert fitted.model.total_variance == pytest.approx(dense.var(axis=0, ddof=1).sum(), 5e-7)
    return fitted


@pytest.mark.parametrize("offset", [0, 9, 1e4])
@pytest.mark.parametrize("by", [2, 1000])
def test_flat_and_steep_spectra_are_squared_once_in_float32(squarings, by, offset):
    table = (falling(by) + offset).astype(np.float32)
    fitted = assert_right(table, 7)
    assert squarings == [32]
    np.testing.assert_allclose(
        fitted.transform(table), lapack(table.astype(float))[1][:, :3], atol=1e-4
    )


@pytest.mark.parametrize(("by", "corrections"), [(2, 0), (1000, 1)])
def test_the_rows_correct_the_variances_only_where_rounding_would_show(
    monkeypatch, by, corrections
):
    method, calls = row_matrix.RowMatrix.projected_gram, []
    monkeypatch.setattr(
        row_matrix.RowMatrix, "projected_gram", lambda *given: calls.append(1) or method(*given)
    )
    monkeypatch.setattr(local, "WIDE_BLOCK_ROWS", 100)
    assert_right(falling(by).astype(np.float32), 7)
    assert len(calls) == corrections


def test_variances_too_small_for_float32_are_found_in_float64(squarings):
    assert_right(falling(1e6).astype(np.float32), 8)
    assert squarings == [32, 64]


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_sizes_whose_squares_float32_cannot_hold(squarings, size):
    assert_right((falling(3) * size).astype(np.float32), 9)
    assert squarings == [64]


def test_float64_cells_a_named_backend_and_many_components_stay_in_float64(squarings):
    assert_right(falling(3), 12)
    assert_right(falling(3).astype(np.float32), 12, backend="eig")
    pcatool.PCA(20).fit(falling(3).astype(np.float32))
    assert squarings == [64, 64, 64]


@pytest.mark.parametrize("seed", range(6))
def test_rounding_that_does_not_cancel(seed):
    """Two values only, as in quantised embeddings: every block then rounds the same way."""
    size = np.random.default_rng(seed).uniform(0.01, 1)
    assert_right((np.sign(correlated(ROWS, COLUMNS, seed) - 5) * size).astype(np.float32), 6.7)


@pytest.mark.parametrize("row", [0, 2001])
@pytest.mark.parametrize("size", [30, 999])
def test_a_wild_row_costs_no_digits(row, size):
    table = falling(3).astype(np.float32)
    table[row] = size * np.linspace(3, 7, COLUMNS)
    assert_right(table, 6.7)


@pytest.mark.parametrize("offset", [0, 0.3])
def test_an_uncentred_fit(squarings, offset):
    table = (falling(3) + offset).astype(np.float32)
    expected = np.linalg.svd(table.astype(float), compute_uv=False)[:3] ** 2 / (ROWS - 1)
    found = pcatool.PCA(3, center=False).fit(table).reduction_.variances
    np.testing.assert_allclose(found, expected, 1e-7)
    assert squarings == [32]


def test_wide_sparse_counts_with_weights(squarings, monkeypatch):
    random = np.random.default_rng(0)
    counts, weights = (
        random.poisson(0.4, (ROWS, COLUMNS)) + (np.arange(COLUMNS) == 0) * 50,
        random.integers(1, 4, ROWS),
    )
    expected = lapack(counts.repeat(weights, axis=0) * 1.0, scale=True)[0][:3]
    for width in (COLUMNS, COLUMNS - 1):
        monkeypatch.setattr(row_matrix, "_WIDE_SPARSE", width)
        fitted = pcatool.PCA(3, scale=True).fit(scipy.sparse.csr_array(counts), None, weights)
        np.testing.assert_allclose(fitted.explained_variance_, expected, 1e-10)
    assert squarings == [64, 32]


@pytest.mark.parametrize("offset", [0, 1e3])
def test_float32_scores_are_right_to_their_rows_rounding(run, offset):
    np.save("t.npy", table := (falling(50) + offset).astype(np.float32))
    for dtype in ("float32", "float64"):
        assert (
            run("reduce", "t.npy", "-k", 3, "--whiten", "--dtype", dtype, "-o", f"{dtype}.npy").code
            == 0
        )
    variances, scores = lapack(table.astype(float))
    np.testing.assert_allclose(
        np.load("float32.npy"), (scores / np.sqrt(variances))[:, :3], atol=1e-4
    )
    np.testing.assert_allclose(np.load("float32.npy"), np.load("float64.npy"), atol=1e-5)

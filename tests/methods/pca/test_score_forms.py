"""cos2, contributions, the composite and its rank."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import correlated, lapack, write, write_table
from scipy import stats

TABLE = correlated(150, 5)
VARIANCES, SCORES = lapack(TABLE, scale=True)


@pytest.fixture
def path(small_blocks):
    return write_table("t.csv", TABLE)


@pytest.mark.parametrize("options", [[], ["--whiten"], ["--ddof", 0]])
def test_cos2_and_contributions_follow_their_formulas(run, path, options):
    squares, call = np.square(SCORES), ["reduce", path, "--scale", "-k", 2, *options]
    cosines = squares / squares.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(run(*call, "--as", "cos2").numbers(), cosines[:, :2])
    shares = 100 * squares / squares.sum(axis=0)
    np.testing.assert_allclose(run(*call, "--as", "contribution").numbers(), shares[:, :2])


def test_under_rotation_they_are_still_cosines_and_shares(run, path):
    call = [path, "--scale", "-k", 3, "--rotation", "promax"]
    rows, pattern = stats.zscore(TABLE), run("loadings", *call).numbers(labels=1)
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(pattern, axis=0))
    cosines = run("reduce", *call, "--as", "cos2").numbers()
    np.testing.assert_allclose(cosines, np.square(rows @ pattern / lengths))
    np.testing.assert_allclose(run("reduce", *call, "--as", "contribution").numbers().sum(0), 100)


def test_a_row_at_the_centre_has_no_angle(run):
    path = write("t.csv", "a,b\n0.1,0.7\n0.2,0.2\n0.3,-0.3\n0.2,0.5\n0.2,-0.1\n")
    cosines = run("reduce", path, "--as", "cos2").numbers()
    np.testing.assert_allclose(cosines.sum(axis=1), [1, 0, 1, 1, 1])


@pytest.mark.parametrize("rotation", ["none", "varimax"])
def test_the_composite_weighs_standardised_scores_by_their_variances(run, path, rotation):
    call = [path, "--scale", "-k", 3, "--rotation", rotation]
    outcome = run("reduce", *call, "--composite", "--save-model", "m.npz")
    assert outcome.rows[0][-2:] == ["composite", "rank"]
    found, variances = outcome.numbers(), run("explain-variance", *call).numbers(labels=1)[:, 0]
    expected = stats.zscore(found[:, :3], ddof=1) @ variances / variances.sum()
    np.testing.assert_allclose(found[:, 3], expected)
    np.testing.assert_array_equal(found[:, 4], stats.rankdata(-expected))
    assert run("transform", "m.npz", path, "--composite").out == outcome.out
    assert run("reconstruct", "m.npz", write("s.csv", outcome.out)).numbers().shape == (150, 7)


def test_equal_rows_share_the_better_rank(run, small_blocks):
    found = run(
        "reduce", write_table("t.csv", np.tile(TABLE[:41], (3, 1))), "--composite"
    ).numbers()
    np.testing.assert_array_equal(found[:, -1], stats.rankdata(-found[:, -2].round(9), "min"))


@pytest.mark.parametrize("form", ["cos2", "contribution"])
def test_sparse_spilled_and_new_rows_give_the_same(run, small_blocks, form):
    dense = np.where(TABLE > 6, TABLE, 0)
    scipy.io.mmwrite("t.mtx", scipy.sparse.coo_array(dense))
    path, options = write_table("t.csv", dense, header=False), ["--as", form, "--composite"]
    expected = run("reduce", path, "-k", 2, *options, "--save-model", "m.npz").numbers(False)
    for call in (
        ["reduce", "t.mtx", "-k", 2],
        ["reduce", path, "-k", 2, "--memory", "2K"],
        ["transform", "m.npz", path],
    ):
        np.testing.assert_allclose(run(*call, *options).numbers(False), expected, atol=1e-9)


def test_combinations_that_make_no_sense_are_refused(run, path):
    run("reduce", path, "--composite", "--unit-length").fails(2, "--composite", "--unit-length")
    run("reduce", path, "--as", "cos2", "-o", "t.h5ad").fails(2, "plain scores")
    run("reduce", path, "--as", "loading").fails(2, "scores, cos2 or contribution")
    assert run("factor", path, "-k", 1, "--save-model", "m.npz").code == 0
    run("transform", "m.npz", path, "--as", "cos2").fails(1, "principal components")


def test_contributions_and_the_composite_honour_weights(run):
    weights = np.arange(150) % 4 * 3.0
    path = write_table("t.csv", TABLE, labels=weights)
    call, shares = ["reduce", path, "--weights", "name", "-k", 2], weights / weights.mean()
    scores = run(*call).numbers(labels=1)
    squares = shares[:, None] * scores**2
    found = run(*call, "--as", "contribution", "--composite").numbers(labels=1)
    np.testing.assert_allclose(found[:, :2], 100 * squares / squares.sum(axis=0))
    variances = squares.sum(axis=0) / 149
    np.testing.assert_allclose(found[:, 2], scores @ np.sqrt(variances) / variances.sum())

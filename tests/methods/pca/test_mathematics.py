"""The options of the fit, against published figures and plain NumPy."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from helpers import correlated, lapack, planted, write, write_table

import pcatool

pytestmark = pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")


def test_codinglabs_tutorial(run):
    points = write("points.txt", "-1 -2\n-1 0\n0 0\n2 1\n0 1\n")
    report = run("explain-variance", points, "--ddof", 0, "--json").json
    assert [c["variance"] for c in report["components"]] == pytest.approx([2, 0.4])
    scores = run("reduce", points, "--ddof", 0, "-k", 1).numbers(header=False)
    assert scores.ravel() * 2**0.5 == pytest.approx([-3, -1, 0, 3, 1])


def test_ratio_divides_by_the_whole_variance():
    assert pcatool.fit(planted(60, 3, [6, 3, 1])[0], 1).ratios == pytest.approx([0.6])


@pytest.mark.parametrize(("share", "count"), [("0.6", 1), ("61%", 2), ("0.9", 2), ("1", 3)])
def test_variance_keeps_the_fewest_that_reach_it(run, share, count):
    table = write_table("t.csv", planted(60, 4, [6, 3, 1])[0])
    assert (
        len(run("explain-variance", table, "--variance", share, "--json").json["components"])
        == count
    )


def test_no_center_keeps_its_accuracy_at_a_large_offset():
    table = np.random.default_rng(0).normal(size=(30, 2)) + 1e12
    a, b = ([Fraction(x) for x in column] for column in table.T)
    aa, bb, ab = (sum(map(Fraction.__mul__, *pair)) for pair in ((a, a), (b, b), (a, b)))
    smaller = float((aa * bb - ab**2) / (aa + bb)) / 29  # determinant over trace, to 1e-24
    assert pcatool.fit(table, center=False).variances[1] == pytest.approx(smaller, 1e-6)


def test_no_center_is_the_plain_svd():
    table = correlated(40, 4)
    squares = np.linalg.svd(table, compute_uv=False) ** 2
    found = pcatool.fit(table, center=False)
    np.testing.assert_allclose(found.variances, squares / 39)
    np.testing.assert_allclose(found.ratios, squares / np.square(table).sum())


@pytest.mark.parametrize("ddof", [0, 1])
def test_scaled_variances_sum_to_the_columns_that_vary(ddof):
    table = np.column_stack([correlated(30, 3), np.full(30, 0.1)])
    found = pcatool.fit(table, scale=True, ddof=ddof)
    assert found.variances.sum() == pytest.approx(3)
    assert not found.basis[3].any()
    np.testing.assert_allclose(found.reconstruct(found.transform(table)), table)


def test_whiten_changes_only_the_scores():
    table = correlated(80, 5)
    plain, white = pcatool.fit(table, 2), pcatool.fit(table, 2, whiten=True)
    assert white.transform(table).var(axis=0, ddof=1) == pytest.approx([1, 1])
    np.testing.assert_array_equal(white.basis, plain.basis)
    np.testing.assert_allclose(
        white.reconstruct(white.transform(table)), plain.reconstruct(plain.transform(table))
    )


@pytest.mark.parametrize("as_matrix", [np.asarray, scipy.sparse.csr_array])
def test_steps_apply_in_order_fill_normalise_log_centre_scale(as_matrix, small_blocks):
    table = np.random.default_rng(0).poisson(0.8, (200, 12)).astype(float)
    table[5, 2] = table[150, 7] = np.nan
    filled = np.where(np.isnan(table), np.nanmean(table, axis=0), table)
    expected = lapack(np.log1p(100 * filled / filled.sum(axis=1, keepdims=True)), scale=True)[1]
    found = pcatool.fit(
        as_matrix(table), missing="mean", normalize_rows=100, log1p=True, scale=True
    )
    np.testing.assert_allclose(found.transform(as_matrix(table)), expected, atol=1e-9)


@pytest.mark.parametrize("as_matrix", [np.asarray, scipy.sparse.csr_array])
def test_dropping_is_as_if_the_rows_or_columns_were_not_there(as_matrix, small_blocks):
    table = correlated(200, 5)
    table[:70, 1] = np.nan
    for policy, rest in (("drop-rows", table[70:]), ("drop-columns", np.delete(table, 1, 1))):
        found = pcatool.fit(as_matrix(table), missing=policy)
        np.testing.assert_allclose(found.transform(as_matrix(table)), lapack(rest)[1], atol=1e-9)


def test_a_huge_sparse_table_is_never_made_dense():
    table = scipy.sparse.random_array((200_000, 100_000), density=2e-6, rng=0, format="lil")
    table[:50, 0] = 300
    found = pcatool.fit(table, 1, log1p=True)
    assert found.basis[0, 0] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("column", "options", "mention"),
    [
        (lambda x: x * 1e3, [], "--scale"),
        (lambda x: np.where(np.arange(40) < 30, np.nan, x), ["--missing", "drop-rows"], "30 of 40"),
    ],
)
def test_doubtful_tables_get_a_warning(run, column, options, mention):
    table = correlated(40, 3)
    assert run("explain-variance", write_table("t.csv", table), "--json").json["warnings"] == []
    table[:, 0] = column(table[:, 0])
    outcome = run("explain-variance", write_table("t.csv", table), "-q", "--json", *options)
    assert mention in outcome.err
    assert any(mention in warning for warning in outcome.json["warnings"])

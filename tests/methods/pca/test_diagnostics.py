"""Loadings and outliers."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import correlated, lapack, planted, write, write_table
from scipy import stats

from pcatool.methods import distributions

TABLE = correlated(200, 5) * [1, 2, 3, 1, 1]


@pytest.mark.parametrize("scale", [False, True])
def test_the_five_forms_of_loadings(run, scale):
    def form(name):
        options = ["--as", name, *["--scale"] * scale]
        return run("loadings", write_table("t.csv", TABLE), *options).numbers(labels=1)

    variances, scores = lapack(TABLE, scale)
    correlations = np.corrcoef(TABLE.T, scores.T)[:5, 5:]
    np.testing.assert_allclose(form("correlation"), correlations, atol=1e-10)
    np.testing.assert_allclose(form("cos2"), correlations**2, atol=1e-10)
    np.testing.assert_allclose(form("loading"), form("basis") * np.sqrt(variances))
    np.testing.assert_allclose(form("contribution"), 100 * form("basis") ** 2)


def outlier_scores(outcome):
    header, *rows = outcome.rows
    assert header[-4:] == ["T2", "Q", "outlier", "worst"]
    return np.array([row[-4:-1] for row in rows], float), [row[-1] for row in rows]


@pytest.mark.parametrize("form", ["csv", "mtx"])
def test_statistics_and_limits_follow_their_definitions(run, form, small_blocks):
    write_table("t.csv", TABLE)
    scipy.io.mmwrite("t.mtx", scipy.sparse.coo_array(TABLE))
    found, _ = outlier_scores(
        run("outliers", f"t.{form}", "-k", 2, "--alpha", 0.1, "--report", "r.json")
    )
    variances, scores = lapack(TABLE)
    t2, q = (scores[:, :2] ** 2 / variances[:2]).sum(axis=1), (scores[:, 2:] ** 2).sum(axis=1)
    limits = json.loads(Path("r.json").read_text())["limits"]
    for name, x in {"T2": t2, "Q": q}.items():
        wanted = stats.pearson3.isf(0.05, stats.skew(x), x.mean(), x.std() / (1 + 2.2 / 186))
        assert limits[name] == pytest.approx(wanted)
    assert limits["T2"] == pytest.approx(199**2 / 200 * stats.beta.isf(0.05, 1, 197 / 2), 0.02)
    expected = np.column_stack([t2, q, (t2 > limits["T2"]) | (q > limits["Q"])])
    np.testing.assert_allclose(found, expected, 1e-9)


@pytest.mark.parametrize(
    "variances", [[30, 9, 3, 1, 1, 1], [100, 8, *[0.02] * 60], np.geomspace(9, 1, 20)]
)
def test_about_alpha_of_gaussian_rows_are_flagged_fitted_or_new(run, variances):
    for seed, name in enumerate(("old.npy", "new.npy")):
        np.save(
            name,
            np.random.default_rng(seed).normal(size=(30_000, len(variances))) * np.sqrt(variances),
        )
    fitted = run("outliers", "old.npy", "--save-model", "m.npz")
    for outcome, alpha in (
        (fitted, 0.01),
        (run("outliers", "new.npy", "--model", "m.npz", "--alpha", 0.05), 0.05),
    ):
        assert outlier_scores(outcome)[0][:, 2].mean() == pytest.approx(alpha, rel=0.25)


def test_the_feature_that_was_changed_is_blamed(run):
    table = planted(300, 8, [50, 20])[0] + np.random.default_rng(1).normal(0, 0.1, (300, 8))
    table[17, 5] += 3
    found, worst = outlier_scores(run("outliers", write_table("t.csv", table), "-k", 2))
    assert (found[17, 2], worst[17]) == (1, "f6")


def test_rounding_alone_flags_no_row(run):
    found, _ = outlier_scores(
        run("outliers", write_table("t.csv", planted(300, 6, [4, 1])[0] + 1e6), "-k", 2)
    )
    assert not found[:, 1].any()


def test_a_constant_column_that_moves_flags_its_row(run):
    table = np.column_stack([TABLE, np.full(200, 0.1)])
    run("reduce", write_table("t.csv", table), "--scale", "-k", 2, "--save-model", "m.npz")
    new = np.tile(table.mean(axis=0), (2, 1))
    new[:, 5] = [0.1, 0.1001]
    found, worst = outlier_scores(run("outliers", write_table("new.csv", new), "--model", "m.npz"))
    assert (found[:, 2].tolist(), worst[1]) == ([0, 1], "f6")


def test_options_of_a_fit_beside_a_model_are_a_wrong_call(run):
    run("outliers", write("t.csv", "1,2\n"), "--model", "m.npz", "-k", 1).fails(2, "--model")


@pytest.mark.parametrize("probability", [0.4, 0.005, 1e-9])
@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (1, 4), (2.5, 5e5), (300, 20), (0.01, 3)])
def test_tails_agree_with_scipy(a, b, probability):
    def quantile(tail, *shape):
        return distributions.upper_quantile(lambda x: tail(x, *shape), probability)

    assert quantile(distributions.beta_tail, a, b) == pytest.approx(
        stats.beta.isf(probability, a, b), 1e-7
    )
    assert quantile(distributions.chi_square_tail, b) == pytest.approx(
        stats.chi2.isf(probability, b), 1e-7
    )

"""Factor analysis."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from conftest import SAMPLES
from helpers import Read, correlated, write_table
from scipy import stats

from pcatool.methods.factor import extraction

# The example in the documentation of R's factanal (R Core Team).
R_EXAMPLE = np.array(
    [
        list(map(int, digits))
        for digits in (
            "111111111133333456", "121111212134333465", "333331111111111546",
            "334331121111211564", "111113333311111645", "111213334311121654",
        )
    ]
).T  # fmt: skip


def factored(run, table, *options):
    outcome = run(
        "factor", table, "--loadings", "l.csv", "--report", "r.json", "-o", "s.csv", *options
    )
    assert outcome.code == 0, outcome.err
    return Read("l.csv").values, Read("s.csv").values, json.loads(Path("r.json").read_text())


def test_factor_reproduces_the_example_of_r(run):
    loadings, _, report = factored(run, write_table("t.csv", R_EXAMPLE), "-k", 3)
    uniquenesses = list(report["uniquenesses"].values())
    np.testing.assert_allclose(uniquenesses, [0.005, 0.101, 0.005, 0.224, 0.084, 0.005], atol=1e-3)
    published = [[0.944, 0.182, 0.267], [0.236, 0.210, 0.946], [0.242, 0.881, 0.286]]
    np.testing.assert_allclose(loadings[::2], published, atol=0.005)
    assert "'f1', 'f3', 'f6'" in report["warnings"][0]
    assert (report["dof"], report["p_value"]) == (0, None)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_factor_finds_the_optimum_that_a_general_optimiser_finds(run, count):
    correlations = np.corrcoef(Read(SAMPLES / "survey.csv").values.T)
    loadings, _, report = factored(run, SAMPLES / "survey.csv", "-k", count, "--rotation", "none")

    def misfit(flat):
        common = flat[9:].reshape(9, count)
        ratio = np.linalg.solve(common @ common.T + np.diag(flat[:9]), correlations)
        return np.trace(ratio) - np.linalg.slogdet(ratio)[1] - 9

    found = np.append(list(report["uniquenesses"].values()), loadings)
    bounds = [(0.005, 1)] * 9 + [(-1, 1)] * loadings.size
    assert misfit(found) <= scipy.optimize.minimize(misfit, 0.9 * found, bounds=bounds).fun + 1e-9
    assert report["chi_square"] == pytest.approx((399 - 23 / 6 - 2 * count / 3) * misfit(found))
    assert report["p_value"] == pytest.approx(stats.chi2.sf(report["chi_square"], report["dof"]))


@pytest.mark.parametrize("scoring", ["regression", "bartlett"])
@pytest.mark.parametrize("rotation", ["varimax", "promax", "oblimin"])
def test_rotations_keep_the_fit_and_scores_follow_their_formulas(run, rotation, scoring):
    path = SAMPLES / "survey.csv"
    options = [
        "--choose",
        "parallel",
        "--rotation",
        rotation,
        "--scores",
        scoring,
        "--save-model",
        "m.npz",
    ]
    loadings, scores, report = factored(run, path, *options)
    standard, between = (
        stats.zscore(Read(path).values, ddof=1),
        np.array(report["factor_correlations"]),
    )
    unique = np.array(list(report["uniquenesses"].values()))
    np.testing.assert_allclose((loadings @ between @ loadings.T).diagonal() + unique, 1, atol=1e-6)
    assert ((abs(loadings) > 0.4).sum(axis=1) == 1).all()
    if scoring == "regression":
        expected = standard @ np.linalg.solve(np.corrcoef(standard.T), loadings @ between)
    else:
        expected = np.linalg.lstsq(
            loadings / np.sqrt(unique)[:, None], (standard / np.sqrt(unique)).T
        )[0].T
    np.testing.assert_allclose(scores, expected, atol=1e-9)
    np.testing.assert_allclose(
        run("transform", "m.npz", path).numbers(labels=1), scores, atol=1e-12
    )


def test_kmo_compares_correlations_with_those_of_residuals(run):
    table = Read(SAMPLES / "survey.csv").values
    direct = partial = 0
    for pair in zip(*np.triu_indices(9, 1), strict=True):
        others = np.column_stack([np.ones(400), np.delete(table, pair, 1)])
        residuals = table[:, pair] - others @ np.linalg.lstsq(others, table[:, pair])[0]
        direct += np.corrcoef(table[:, pair].T)[0, 1] ** 2
        partial += np.corrcoef(residuals.T)[0, 1] ** 2
    assert factored(run, SAMPLES / "survey.csv", "-k", 3)[2]["kmo"] == pytest.approx(
        direct / (direct + partial)
    )


def test_factor_refuses_what_it_cannot_fit(run, monkeypatch):
    table = write_table("t.csv", R_EXAMPLE)
    run("factor", table).fails(2, "-k")
    run("factor", table, "-k", 4).fails(1, "too many", "-k 3")
    dependent = write_table("d.csv", np.column_stack([R_EXAMPLE, R_EXAMPLE[:, :2].sum(axis=1)]))
    run("factor", dependent, "-k", 2).fails(1, "singular", "'f1', 'f2', 'f7'", "-x")
    monkeypatch.setattr(extraction, "MOST_STEPS", 2)
    run("factor", table, "-k", 2).fails(1, "did not converge", "-k")


def test_the_fit_does_not_depend_on_the_seed_where_there_are_local_maxima(run):
    for table in range(8):
        path = write_table("t.csv", correlated(60, 8, table))
        fits = [factored(run, path, "-k", 3, "--seed", seed)[2]["chi_square"] for seed in (0, 1)]
        assert fits[0] == pytest.approx(fits[1], 1e-6)


def test_a_constant_column_has_no_loadings(run):
    loadings, scores, _ = factored(
        run, write_table("t.csv", np.insert(R_EXAMPLE, 2, 7, axis=1)), "-k", 2
    )
    assert not loadings[2].any()
    assert abs(scores).max() < 5


@pytest.mark.parametrize("count", [1, 2, 3])
def test_minres_leaves_the_least_off_the_diagonal(run, count):
    correlations = np.corrcoef(Read(SAMPLES / "survey.csv").values.T)
    options = ["-k", count, "--extraction", "minres", "--rotation", "none"]
    loadings, _, report = factored(run, SAMPLES / "survey.csv", *options)

    def residuals(flat):
        common = flat.reshape(9, count)
        return (correlations - common @ common.T)[np.triu_indices(9, 1)]

    starts = np.random.default_rng(0).normal(0, 0.3, (5, loadings.size))
    best = min(scipy.optimize.least_squares(residuals, start).cost for start in starts)
    assert np.square(residuals(loadings)).sum() / 2 <= best + 1e-9
    np.testing.assert_allclose(list(report["uniquenesses"].values()), 1 - (loadings**2).sum(1))


def test_minres_with_oblimin_gives_the_figures_of_psych(run):
    """psych 2.2.9: fa(survey, 3)."""
    options = ["-k", 3, "--extraction", "minres", "--rotation", "oblimin"]
    loadings, _, report = factored(run, SAMPLES / "survey.csv", *options)
    expected = [0.8029, 0.6324, 0.6399, 0.8928, 0.6088, 0.6806, 0.7521, 0.7184, 0.527]
    np.testing.assert_allclose(abs(loadings).max(axis=1), expected, atol=1e-4)
    assert report["chi_square"] == pytest.approx(9.612, abs=1e-3)


def test_minres_takes_a_singular_matrix_and_leaves_out_the_tests(run):
    table = Read(SAMPLES / "survey.csv").values
    path = write_table("t.csv", np.column_stack([table, table[:, :3].sum(axis=1)]))
    loadings, scores, report = factored(run, path, "-k", 3, "--extraction", "minres")
    assert np.isfinite([*loadings.flat, *scores.flat]).all()
    assert not {"kmo", "chi_square"} & report.keys()

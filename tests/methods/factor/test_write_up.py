"""What a write-up needs of factors: their number, extraction, rotation, fit and reliability."""

import numpy as np
import pytest
from helpers import report_of, write_table
from scipy import optimize, stats

from pcatool.methods.factor.fit_indices import fit_indices
from pcatool.methods.factor.one_factor import one_factor
from pcatool.methods.interpret.rotation import rotate


def traits(rows=500, count=3, items=5, between=0.3, loading=0.65, seed=0):
    random = np.random.default_rng(seed)
    levels = random.multivariate_normal(
        np.zeros(count), between + (1 - between) * np.eye(count), rows
    )
    loadings = loading + np.tile(np.linspace(-0.1, 0.1, items), count)
    noise = random.normal(size=(rows, count * items)) * np.sqrt(1 - loadings**2)
    return levels.repeat(items, axis=1) * loadings + noise


@pytest.fixture
def fitted(run):
    return lambda table, *options, command="factor": report_of(
        run(command, write_table("t.csv", table), *options, "--report", "r.json")
    )


def least_residuals(matrix):
    def residuals(loadings):
        return np.triu(matrix - np.outer(loadings, loadings), 1).ravel()

    return optimize.least_squares(residuals, matrix[0] / 2, xtol=1e-14, ftol=1e-14).x


def test_parallel_analysis_counts_correlated_factors_that_make_one_component(fitted):
    table = traits(between=0.8, loading=0.7, rows=1000)
    assert len(fitted(table, "--choose", "parallel")["components"]) == 3
    assert (
        len(fitted(table, "--scale", "--choose", "parallel", command="reduce")["components"]) == 1
    )


def test_parallel_analysis_says_when_there_is_no_factor(fitted):
    report = fitted(np.random.default_rng(0).normal(size=(200, 8)), "--choose", "parallel")
    assert "no factor passes" in report["warnings"][0]


@pytest.mark.parametrize("command", ["factor", "reduce"])
def test_parallel_analysis_allows_for_the_noise_of_tetrachoric_correlations(fitted, command):
    table = traits(400, 1, 30, loading=0.4) > 1
    options = ["--scale", "--correlation", "polychoric", "--choose", "parallel"]
    assert len(fitted(table, *options, command=command)["components"]) == 1


def test_principal_axes_are_iterated_until_they_rest(fitted):
    table = traits()
    reduced = np.corrcoef(table.T)
    for _ in range(300):
        values, vectors = np.linalg.eigh(reduced)
        np.fill_diagonal(reduced, vectors[:, -3:] ** 2 @ values[-3:])
    found = fitted(table, "-k", 3, "--extraction", "pa")["communalities"]
    np.testing.assert_allclose(list(found.values()), reduced.diagonal(), atol=1e-6)


def test_normalised_oblimin_is_that_of_rows_of_length_one(fitted):
    options = ["-k", 3, "--rotation", "oblimin"]
    plain, normalised = (fitted(traits(), *options, *more) for more in ([], ["--kaiser-normalize"]))
    pattern, between = np.array(list(plain["pattern"].values())), plain["factor_correlations"]
    loadings = pattern @ np.linalg.cholesky(between)
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    wanted, found = (
        rotate(loadings / lengths, "oblimin").pattern * lengths,
        list(normalised["pattern"].values()),
    )
    np.testing.assert_allclose(np.sort(np.abs(found)), np.sort(abs(wanted)), atol=1e-6)
    assert abs(np.sort(np.abs(found)) - np.sort(abs(pattern))).max() > 1e-3


def test_normalised_promax_aims_at_the_fourth_power_of_rows_of_length_one(run):
    options = ["loadings", write_table("t.csv", traits()), "--scale", "-k", 3, "--rotation"]
    varimax = run(*options, "varimax").numbers(labels=1)
    unit = varimax / np.linalg.norm(varimax, axis=1, keepdims=True)
    turn = np.linalg.lstsq(varimax, np.sign(unit) * unit**4)[0]
    wanted = varimax @ turn * np.sqrt(np.linalg.inv(turn.T @ turn).diagonal())
    found = run(*options, "promax", "--kaiser-normalize").numbers(labels=1)
    np.testing.assert_allclose(np.sort(found), np.sort(wanted), atol=1e-8)
    run(*options, "none", "--kaiser-normalize").fails(2, "--rotation")


@pytest.mark.parametrize(
    ("chi_square", "dof"), [(3, 5), (12, 1), (230, 186), (5000, 40), (4e5, 200)]
)
def test_rmsea_has_the_limits_of_the_noncentral_chi_square(chi_square, dof):
    test, null = {"chi_square": chi_square, "dof": dof}, {"chi_square": 1e6, "dof": 300}
    found = fit_indices(test, null, 1001)
    assert found["rmsea"] ** 2 * dof * 1000 == pytest.approx(max(chi_square - dof, 0))
    for key, tail in (("rmsea_low", 0.05), ("rmsea_high", 0.95)):
        reached = stats.ncx2.sf(chi_square, dof, found[key] ** 2 * dof * 1000)
        assert reached == pytest.approx(tail, abs=1e-3) if found[key] else reached > tail


def test_the_indices_tell_too_few_factors_from_enough(fitted):
    few, enough = (fitted(traits(), "-k", k) for k in (2, 3))
    assert enough["rmsea_high"] < 0.05 < few["rmsea_low"]
    own, null = (test["chi_square"] / test["dof"] for test in (few, few["bartlett"]))
    assert few["tli"] == pytest.approx((null - own) / (null - 1))
    np.testing.assert_allclose(
        few["eigenvalues"], np.linalg.eigvalsh(np.corrcoef(traits().T))[::-1]
    )
    assert "rmsea" not in fitted(traits()[:, :3], "-k", 1)
    assert "tli" not in fit_indices({"chi_square": 1, "dof": 2}, {"chi_square": 5, "dof": 6}, 50)


@pytest.mark.parametrize("options", [["factor"], ["reduce", "--scale"], ["reduce"]])
def test_reliability_is_of_the_raw_items_with_negative_ones_reversed(fitted, options):
    table = traits(count=2) * np.linspace(1, 1.5, 10)
    noise = np.random.default_rng(5).normal(size=500)
    stored = np.column_stack([table * [-1, *[1] * 9], table[:, 9] / 50 + noise])
    report = fitted(stored, *options[1:], "-k", 2, "--rotation", "varimax", command=options[0])
    scales = {scale["items"][0]: scale for scale in report["reliability"].values()}
    assert list(report["reliability"]) == [each["name"] for each in report["components"]]
    assert (scales["f1"]["items"], scales["f1"]["reversed"]) == (
        ["f1", "f2", "f3", "f4", "f5"],
        ["f1"],
    )
    assert "f11" not in scales["f6"]["items"]
    items, loadings = table[:, :5], least_residuals(np.corrcoef(table[:, :5].T))
    assert scales["f1"]["alpha"] == pytest.approx(
        5 / 4 * (1 - items.var(0).sum() / items.sum(1).var())
    )
    common = loadings.sum() ** 2
    assert scales["f1"]["omega"] == pytest.approx(common / (common + (1 - loadings**2).sum()))


def test_two_items_have_an_alpha_but_no_omega(fitted):
    report = fitted(traits(items=2), "--scale", "-k", 3, "--rotation", "varimax", command="reduce")
    assert all(s["alpha"] > 0.4 and s["omega"] is None for s in report["reliability"].values())


def test_no_loading_of_one_factor_passes_one():
    matrix = np.array([[1, 0.8, 0.8], [0.8, 1, 0.4], [0.8, 0.4, 1]])
    assert abs(one_factor(matrix[None])).max() ** 2 == pytest.approx(0.995)

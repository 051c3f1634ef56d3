"""Factor analysis, ICA and Isomap."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from conftest import SAMPLES
from helpers import Read, correlated, write_table
from scipy import stats
from scipy.sparse import csgraph
from scipy.spatial import distance_matrix

from pcatool.methods import factor, ica, isomap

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
@pytest.mark.parametrize("rotation", ["varimax", "promax"])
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
    monkeypatch.setattr(factor, "_MOST_STEPS", 2)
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


def mixed_sources(rows=4000):
    random, time = np.random.default_rng(3), np.arange(rows) / 50
    waves = [np.sin(2.1 * time), np.sign(np.sin(3.4 * time))]
    sources = np.column_stack([*waves, random.laplace(size=rows), random.uniform(size=rows)])
    return sources, sources @ random.normal(size=(4, 4)) + 10


@pytest.mark.parametrize("rows", [4000, 30_000])
def test_ica_recovers_planted_sources_despite_dependent_and_constant_columns(run, rows):
    sources, mixed = mixed_sources(rows)
    np.save(
        "t.npy", table := np.column_stack([mixed, mixed[:, 0] - mixed[:, 1], np.full(rows, 0.1)])
    )
    outcome = run("ica", "t.npy", "--basis", "mixing.csv", "--reconstruction", "r.npy")
    found, mixing = outcome.numbers(header=False), Read("mixing.csv").values
    assert abs(np.corrcoef(sources.T, found.T)[:4, 4:]).max(axis=1).min() > 0.99
    np.testing.assert_allclose(np.cov(found.T), np.eye(4), atol=1e-9)
    np.testing.assert_allclose(found @ mixing.T + table.mean(axis=0), table, atol=1e-9)
    np.testing.assert_allclose(np.load("r.npy"), table, atol=1e-9)
    assert (np.diff(np.square(mixing).sum(axis=0)) < 0).all()
    assert "warning" not in outcome.err
    np.testing.assert_allclose(
        run("ica", "t.npy", "--seed", 5).numbers(header=False), found, atol=1e-3
    )


def test_ica_models_transform_and_reconstruct(run):
    path = SAMPLES / "signals.csv"
    run("ica", path, "--scale", "--save-model", "m.npz", "-o", "s.csv")
    np.testing.assert_allclose(
        run("transform", "m.npz", path).numbers(), Read("s.csv").values, atol=1e-12
    )
    np.testing.assert_allclose(
        run("reconstruct", "m.npz", "s.csv").numbers(), Read(path).values, atol=1e-9
    )
    run("outliers", path, "--model", "m.npz").fails(1, "reduce")


@pytest.mark.parametrize(("rows", "columns"), [(100, 3), (2000, 5), (30_000, 8)])
def test_gaussian_sources_get_a_warning(run, rows, columns):
    np.save("t.npy", correlated(rows, columns))
    outcome = run("ica", "t.npy")
    assert outcome.code == 0
    assert "too Gaussian" in outcome.err


def test_ica_says_when_it_has_not_converged(run, monkeypatch):
    monkeypatch.setattr(ica, "_MOST_STEPS", 1)
    monkeypatch.setattr(ica, "_FINE", 0)
    run("ica", SAMPLES / "signals.csv").fails(1, "did not converge", "-k")


def plain_isomap(points, neighbours, count):
    lengths = distance_matrix(points, points)
    is_near = lengths <= np.sort(lengths, axis=1)[:, [neighbours]]
    squares = csgraph.shortest_path(lengths * is_near, directed=False) ** 2
    centring = np.eye(len(points)) - 1 / len(points)
    values, vectors = np.linalg.eigh(-centring @ squares @ centring / 2)
    return vectors[:, ::-1][:, :count] * np.sqrt(values[::-1][:count])


@pytest.mark.parametrize("width", [3, 20])
def test_isomap_is_classical_scaling_of_all_shortest_paths(run, width, small_blocks):
    roll = Read(SAMPLES / "roll.csv").values[:800]
    points = roll[:, 1:] @ np.linalg.qr(np.random.default_rng(0).normal(size=(width, 3)))[0].T
    found = run("isomap", write_table("t.csv", points), "-k", 2, "--neighbors", 8).numbers()
    expected = plain_isomap(points, 8, 2)
    np.testing.assert_allclose(found, expected * np.sign(found[0] * expected[0]), atol=1e-6)
    assert abs(stats.spearmanr(found[:, 0], roll[:, 0])[0]) > 0.99


def test_landmarks_are_announced_and_come_close(run, monkeypatch):
    call = ("isomap", SAMPLES / "roll.csv", "-l", "turn", "-k", 2)
    exact = run(*call).numbers(labels=1)
    monkeypatch.setattr(isomap, "EXACT_ROWS", 1000)
    outcome = run(*call)
    assert "400 landmarks" in outcome.err
    np.testing.assert_allclose(abs(outcome.numbers(labels=1)), abs(exact), atol=1)


def test_equal_rows_stay_joined(run):
    line = np.repeat(np.arange(20.0), 2)[:, None] * [3, 4]
    found = run("isomap", write_table("t.csv", line), "-k", 1, "--neighbors", 5).numbers()
    np.testing.assert_allclose(
        abs(found[:, 0]), abs(np.repeat(np.arange(20) - 9.5, 2)) * 5, atol=1e-9
    )


def test_isomap_refuses_a_disconnected_graph_and_has_no_model(run):
    table = write_table("t.csv", np.vstack([correlated(30, 2), correlated(30, 2) + 1000]))
    run("isomap", table, "-k", 1).fails(1, "disconnected", "--neighbors")
    run("isomap", table, "-k", 1, "--save-model", "m.npz").fails(2)

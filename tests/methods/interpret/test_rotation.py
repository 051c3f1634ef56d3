"""Rotated components, against general optimisers, plain formulas and R's figures."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from conftest import SAMPLES
from helpers import Read, correlated, lapack, write_table
from scipy import stats

import pcatool
from pcatool.methods.interpret import simple_structure
from pcatool.methods.interpret.rotation import rotate

ROTATIONS = ["varimax", "promax", "oblimin"]
TABLE = correlated(200, 8, seed=4)


def varimax_criterion(loadings):
    return np.square(loadings / np.linalg.norm(loadings, axis=1)[:, None]).var(axis=0).sum()


def overlap(pattern):
    products = np.square(pattern).T @ np.square(pattern)
    return products.sum() - np.trace(products)


def loadings_of(table, count):
    values, vectors = np.linalg.eigh(np.corrcoef(table.T))
    return (vectors * np.sqrt(values))[:, : -count - 1 : -1]


def by_general_optimiser(objective, count, starts):
    random = np.random.default_rng(0)
    return [
        scipy.optimize.minimize(
            lambda flat: objective(flat.reshape(count, count)), random.normal(size=count**2)
        ).fun
        for _ in range(starts)
    ]


def test_varimax_passes_the_local_optimum_at_which_one_start_stops(monkeypatch):
    loadings = np.random.default_rng(135).normal(size=(16, 4))
    optima = by_general_optimiser(
        lambda m: -varimax_criterion(loadings @ np.linalg.qr(m)[0]), 4, 12
    )
    for seed in range(3):
        found = varimax_criterion(rotate(loadings, "varimax", seed).pattern)
        assert found == pytest.approx(-min(optima), 1e-7)
    monkeypatch.setattr(simple_structure, "STARTS", 1)
    assert varimax_criterion(rotate(loadings, "varimax").pattern) < found - 1e-3


def test_varimax_leaves_a_start_that_is_its_worst_point():
    pattern = rotate(np.array([[0.9, 0.4], [0.9, -0.4]]), "varimax").pattern
    np.testing.assert_allclose(np.sort(pattern), np.array([[0.5, 1.3]] * 2) / 2**0.5, atol=1e-9)


@pytest.mark.parametrize("units", [1, np.logspace(-1, 1, 8)[:, None]])
def test_oblimin_has_the_least_overlap(units):
    loadings = loadings_of(TABLE, 3) * units

    def objective(axes):
        return overlap(loadings @ np.linalg.inv(axes / np.linalg.norm(axes, axis=0)).T)

    best = min(by_general_optimiser(objective, 3, 6))
    assert overlap(rotate(loadings, "oblimin").pattern) == pytest.approx(best, 1e-6)


def test_oblimin_recovers_planted_clusters_and_their_correlation():
    pattern, between = np.kron(np.eye(2), [[0.8], [0.7], [0.6]]), np.array([[1, 0.4], [0.4, 1]])
    pattern[:, 1] *= 0.9
    found = rotate(pattern @ np.linalg.cholesky(between), "oblimin")
    np.testing.assert_allclose(found.pattern, pattern, atol=1e-8)
    np.testing.assert_allclose(found.correlations, between, atol=1e-8)


def test_promax_fits_the_fourth_power_of_varimax():
    loadings = loadings_of(TABLE, 3)
    orthogonal = rotate(loadings, "varimax").pattern
    transform = np.linalg.lstsq(orthogonal, np.sign(orthogonal) * orthogonal**4)[0]
    expected = orthogonal @ transform * np.sqrt(np.linalg.inv(transform.T @ transform).diagonal())
    found = rotate(loadings, "promax").pattern
    np.testing.assert_allclose(np.sort(abs(found)), np.sort(abs(expected)), atol=1e-8)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("rotation", ROTATIONS)
def test_rotation_changes_the_axes_and_nothing_else(rotation, scale):
    plain, turned = (pcatool.fit(TABLE, 3, scale=scale, rotation=r) for r in ("none", rotation))
    scores, report = turned.transform(TABLE), turned.report
    assert [c["name"] for c in report["components"]] == ["RC1", "RC2", "RC3"]
    assert list(turned.variances) == sorted(turned.variances, reverse=True)
    assert report["retained"] == pytest.approx(plain.report["retained"], 1e-12)
    assert report["limits"] == pytest.approx(plain.report["limits"])
    np.testing.assert_allclose(
        turned.reconstruct(scores), plain.reconstruct(plain.transform(TABLE))
    )
    between = report.get("factor_correlations", np.eye(3))
    np.testing.assert_allclose(np.cov(scores.T), between, atol=1e-10)
    prepared = stats.zscore(TABLE, ddof=1) if scale else TABLE - TABLE.mean(axis=0)
    np.testing.assert_allclose(prepared @ turned.loadings("coefficient"), scores, atol=1e-10)
    np.testing.assert_allclose(np.linalg.lstsq(scores, prepared)[0].T, turned.loadings(), atol=1e-9)
    correlations = np.corrcoef(TABLE.T, scores.T)[:8, 8:]
    np.testing.assert_allclose(turned.loadings("correlation"), correlations, atol=1e-10)
    np.testing.assert_allclose(turned.loadings("contribution").sum(axis=0), 100)
    if rotation != "varimax":
        structure = np.array(list(report["structure"].values()))
        np.testing.assert_allclose(structure, prepared.T @ scores / 199, atol=1e-9)


@pytest.mark.parametrize("whiten", [False, True])
def test_coefficients_give_unrotated_scores(whiten):
    fitted = pcatool.fit(TABLE, 2, whiten=whiten)
    variances, scores = lapack(TABLE)
    expected = (scores / np.sqrt(variances) ** whiten)[:, :2]
    np.testing.assert_allclose((TABLE - fitted.mean) @ fitted.loadings("coefficient"), expected)


def test_a_saved_model_follows_the_rotation_and_judges_rows_without_it(run):
    path = SAMPLES / "plants.csv"
    fitting = [path, "--scale", "-k", 2]
    turned = run("reduce", *fitting, "--rotation", "oblimin", "--save-model", "r.npz")
    assert run("reduce", *fitting, "--save-model", "p.npz").code == 0
    assert turned.rows[0] == ["plant", "habitat", "RC1", "RC2"]
    assert run("transform", "r.npz", path).out == turned.out
    assert pcatool.load("r.npz").model.correlations.shape == (2, 2)
    judged = [run("outliers", path, "--model", model).out for model in ("r.npz", "p.npz")]
    assert judged[0] == judged[1] != ""
    assert run("outliers", *fitting, "--rotation", "promax").out == run("outliers", *fitting).out


def test_sparse_rows_rotate_as_dense_ones():
    dense = np.where(TABLE > 6, TABLE, 0)
    fits = [pcatool.fit(t, 3, rotation="varimax") for t in (dense, scipy.sparse.csr_array(dense))]
    np.testing.assert_allclose(fits[0].basis, fits[1].basis, atol=1e-7)


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_constant_features_and_null_components_stay_zero(run, rotation):
    table = np.column_stack([TABLE[:, :3], TABLE[:, :3].sum(axis=1), np.ones(200)])
    options = [write_table("t.csv", table), "--scale", "-k", 4, "--rotation", rotation]
    loadings = run("loadings", *options).numbers(labels=1)
    assert not loadings[4].any()
    assert not loadings[:, 3].any()
    np.testing.assert_allclose(run("reduce", *options).numbers().var(axis=0, ddof=1), [1, 1, 1, 0])


@pytest.mark.parametrize("size", [1e-120, 1e30])
def test_the_magnitude_of_the_table_does_not_matter(size):
    scores = [pcatool.fit(t, 3, rotation="oblimin").transform(t) for t in (TABLE, TABLE * size)]
    np.testing.assert_allclose(*scores, atol=1e-7)


def test_what_cannot_be_rotated_gets_a_plain_message(run, monkeypatch):
    path = write_table("t.csv", TABLE)
    outcome = run("reduce", path, "-k", 1, "--rotation", "promax", "--report", "r.json")
    assert (
        "one component cannot be rotated" in json.loads(Path("r.json").read_text())["warnings"][0]
    )
    np.testing.assert_allclose(
        outcome.numbers()[:, 0], stats.zscore(lapack(TABLE)[1][:, 0], ddof=1)
    )
    run("reduce", path, "--rotation", "equamax").fails(2, "varimax, promax, oblimin or none")
    wide = write_table("w.csv", np.random.default_rng(0).normal(size=(130, 110)))
    run("reduce", wide, "--rotation", "varimax").fails(1, "at most 100", "-k 100")
    units = write_table("u.csv", TABLE * np.logspace(0, 7, 8))
    outcome = run("reduce", units, "-k", 4, "--rotation", "promax")
    outcome.fails(1, "collapse", "--scale")
    monkeypatch.setattr(simple_structure, "MOST_STEPS", 2)
    run("reduce", path, "-k", 3, "--rotation", "oblimin").fails(1, "did not converge", "-k")


def test_the_survey_sample_gives_the_figures_of_psych(run):
    """psych 2.2.9: principal(survey, 3, rotate = "oblimin")."""
    options = ["--scale", "-k", 3, "--rotation", "oblimin", "-o", "l.csv"]
    assert run("loadings", SAMPLES / "survey.csv", *options).code == 0
    expected = [0.8425, 0.7854, 0.7886, 0.8771, 0.7778, 0.8172, 0.8294, 0.8172, 0.7222]
    np.testing.assert_allclose(abs(Read("l.csv").values).max(axis=1), expected, atol=1e-4)


def test_oblimin_of_unstructured_loadings_takes_few_steps():
    loadings, calls = (
        np.random.default_rng(0).normal(size=(3000, 20)) * np.geomspace(1, 0.1, 20),
        [],
    )

    def counting(*arguments):
        calls.append(1)
        return simple_structure.quartimin(*arguments)

    point, _ = simple_structure._descend(loadings, counting, 5000, np.eye(20), 1e-6)
    assert point.complexity == pytest.approx(overlap(loadings @ np.linalg.inv(point.axes).T) / 4)
    assert len(calls) < 700

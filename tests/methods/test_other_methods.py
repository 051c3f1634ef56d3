"""ICA and Isomap."""

import numpy as np
import pytest
from conftest import SAMPLES
from helpers import Read, correlated, write_table
from scipy import stats
from scipy.sparse import csgraph
from scipy.spatial import distance_matrix

from pcatool.methods import ica
from pcatool.methods.embedding import isomap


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
    monkeypatch.setattr(ica, "MOST_STEPS", 1)
    monkeypatch.setattr(ica, "FINE", 0)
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

"""Isomap, against all the shortest paths in plain SciPy."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES
from helpers import Read, correlated, write_table
from scipy import stats
from scipy.sparse import csgraph
from scipy.spatial import distance_matrix

from pcatool.methods.embedding import isomap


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


@pytest.mark.parametrize("exact_rows", [6000, 100], ids=["exact", "landmarks"])
def test_isomap_shares_do_not_depend_on_k(run, exact_rows, monkeypatch):
    monkeypatch.setattr("pcatool.methods.embedding.isomap.EXACT_ROWS", exact_rows)
    turn, height = np.random.default_rng(0).uniform([5, 0], [14, 21], (600, 2)).T
    np.save("t.npy", np.c_[turn * np.cos(turn), height, turn * np.sin(turn)])

    def first_share(k):
        run("isomap", "t.npy", "-k", k, "--report", "r.json")
        return json.loads(Path("r.json").read_text())["components"][0]["ratio"]

    assert [first_share(2), first_share(15)] == pytest.approx([first_share(1)] * 2, 1e-9)

"""ICA, on mixtures of known sources."""

import numpy as np
import pytest
from conftest import SAMPLES
from helpers import Read, correlated, write_table

from pcatool.methods import ica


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


def test_ica_weighs_a_row_as_it_would_its_copies(run):
    random = np.random.default_rng(0)
    table, copies = random.laplace(size=(1500, 3)) @ random.normal(size=(3, 3)), np.arange(1500) % 3
    weighted = write_table("w.csv", np.c_[table, copies / 2])
    run("ica", weighted, "--weights", "f4", "--ddof", 0, "--basis", "w.npy")
    run("ica", write_table("c.csv", table.repeat(copies, axis=0)), "--ddof", 0, "--basis", "c.npy")
    np.testing.assert_allclose(np.load("w.npy"), np.load("c.npy"), atol=1e-3)


def test_ica_finds_no_source_in_the_rounding_of_float32(run):
    random = np.random.default_rng(0)
    sources = random.laplace(size=(3000, 7))
    np.save("t.npy", (sources @ random.normal(size=(7, 8)) + 3).astype(np.float32))
    found = run("ica", "t.npy").numbers(header=False)
    assert found.shape[1] == 7
    assert abs(np.corrcoef(sources.T, found.T)[:7, 7:]).max(axis=1).min() > 0.98

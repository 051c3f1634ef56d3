"""--unshrink, against the spread of rows that are really new."""

import runpy

import numpy as np
import pytest
from conftest import ROOT
from helpers import fileset, write_table

import pcatool
from pcatool.methods.trust import shrinkage

pytestmark = pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")


def groups(rows, features=600, seed=0, apart=0.4):
    """Three groups, so two real components."""
    centres = np.random.default_rng(0).normal(0, apart, (3, features))
    noise = np.random.default_rng(seed + 1).normal(size=(rows, features))
    return (centres[np.arange(rows) % 3] + noise).round(2)


def spread(scores):
    return np.sqrt(np.square(scores).mean(axis=0))


def test_new_rows_spread_as_the_fitted_ones_and_noise_is_left_alone(run, store):
    old = run("reduce", *store(groups(60)), "-k", 3, "--save-model", "m").numbers(header=False)
    call = ["transform", "m", write_table("new.csv", groups(90, seed=1), header=False)]
    plain, stretched = run(*call), run(*call, "--unshrink")
    before, after = (spread(x.numbers(header=False)) / spread(old) for x in (plain, stretched))
    assert (before[:2] < 0.85).all()
    np.testing.assert_allclose(after[:2], 1, atol=0.06)
    assert after[2] == pytest.approx(before[2])
    assert "too near the centre on PC1 and PC2" in plain.err
    assert "--unshrink corrects" in plain.err
    assert "PC3 is in the noise" in stretched.err
    assert "warning" not in stretched.err


def test_only_supplementary_rows_are_stretched_and_the_model_forgets_it(run):
    table = write_table("t.csv", groups(90), labels=["old"] * 60 + ["new"] * 30)
    call = ["reduce", table, "-k", 2, "--fit-where", "name=old", "--save-model", "m"]
    plain, stretched = run(*call), run(*call, "--unshrink").numbers(labels=2)
    assert "--unshrink" in plain.err
    again = run("transform", "m", table).numbers(labels=1)
    np.testing.assert_allclose(again, plain.numbers(labels=2), atol=1e-9)
    np.testing.assert_allclose(stretched[:60], again[:60], atol=1e-9)
    np.testing.assert_allclose(spread(stretched[60:]) / spread(again[:60]), 1, atol=0.08)


def test_rotated_whitened_and_composite_scores_follow_the_principal_ones(run):
    old, new = groups(60), groups(30, seed=1)
    plain = pcatool.fit(old, 3)
    for options in ({"rotation": "promax"}, {"whiten": True}):
        other = pcatool.fit(old, 3, **options)
        turn = np.linalg.lstsq(plain.transform(old), other.transform(old))[0]
        wanted = plain.transform(new, unshrink=True) @ turn
        np.testing.assert_allclose(other.transform(new, unshrink=True), wanted, atol=1e-9)
    plain.save("m")
    table = write_table("t.csv", new, header=False)
    found = run("transform", "m", table, "--unshrink", "--composite").numbers(header=False)
    weights = np.sqrt(plain.variances) / plain.variances.sum()
    np.testing.assert_allclose(found[:, 3], plain.transform(new, unshrink=True) @ weights)


@pytest.mark.parametrize("by_columns", [False, True])
def test_a_few_passes_stand_in_for_the_whole_spectrum(monkeypatch, by_columns):
    monkeypatch.setattr(shrinkage, "_SHORT_SPECTRUM", 0)
    table = (groups(150, 900, apart=0.25) + 1).round().clip(0, 2)
    table = fileset("g", table.astype(int)) if by_columns else table
    for count in (1, 4):  # a real component is left out, or noise is kept
        whole, partial = (pcatool.fit(table, count, backend=b) for b in ("eig", "sparse-svd"))
        assert list(whole.model.stretches > 1.1) == [True, True, False, False][:count]
        np.testing.assert_allclose(partial.model.stretches, whole.model.stretches, 0.02)


@pytest.mark.parametrize("backend", ["eig", "sparse-svd"])
@pytest.mark.parametrize("linked", [1, 12])
def test_pure_noise_is_not_stretched(backend, linked):
    for seed in range(6):
        random = np.random.default_rng(seed)
        table = random.normal(size=(40, 400)).repeat(random.integers(1, linked + 1, 400), axis=1)
        assert not pcatool.fit(table, 2, backend=backend).model.stretches.any()


def test_many_equal_components_are_not_taken_for_noise():
    deviations = np.sqrt(np.repeat([30, 1], [30, 970]))
    table = np.random.default_rng(0).normal(size=(150, 1000)) * deviations
    assert (pcatool.fit(table, 2).model.stretches > 1.05).all()


def test_where_the_noise_has_no_edge_only_clear_components_are_stretched():
    table = np.random.default_rng(0).normal(size=(100, 1000)) * np.arange(1, 1001) ** -0.3
    found = pcatool.fit(table, 8).model.stretches
    assert found[0] > 1
    assert not found[6:].any()


@pytest.mark.parametrize("shape", [(40, 6), (3000, 60)])
def test_a_tall_table_has_no_pull_to_warn_of(run, shape):
    np.save("t.npy", groups(*shape, apart=2))
    assert run("reduce", "t.npy", "-k", 2, "--backend", "sparse-svd", "--save-model", "m").code == 0
    plain, stretched = (
        run("transform", "m", "t.npy", "-q"),
        run("transform", "m", "t.npy", "--unshrink"),
    )
    assert plain.err == ""
    np.testing.assert_allclose(stretched.numbers(), plain.numbers(), 0.02)


def test_what_makes_no_sense_is_refused(run):
    table = write_table("t.csv", groups(50, 6, apart=2))
    run("reduce", table, "--unshrink").fails(2, "--fit-where")
    assert run("reduce", table, "-k", 2, "--save-model", "m").code == 0
    run("transform", "m", table, "--unshrink", "--as", "cos2").fails(2, "--unshrink")
    assert run("factor", table, "-k", 1, "--save-model", "m").code == 0
    run("transform", "m", table, "--unshrink").fails(1, "principal components")


def test_unshrunk_rows_lie_where_a_joint_fit_puts_them():
    script = runpy.run_path(str(ROOT / "benchmarks" / "shrinkage.py"))
    _, distance, size, left = script["errors"](script["Setting"](120, 1200, 3, 0.04), 2)
    assert left < 0.1 < distance
    assert size == pytest.approx(1, abs=0.05)


def test_scores_of_length_one_lie_no_nearer_the_centre(run):
    table = write_table("t.csv", groups(60), header=False)
    run("reduce", table, "-k", 3, "--unit-length", "--save-model", "m")
    outcome = run("transform", "m", write_table("new.csv", groups(9, seed=1), header=False))
    assert outcome.code == 0 and "too near" not in outcome.err

"""Filling gaps from components, and choosing k by cross-validation."""

import numpy as np
import pytest
from helpers import Read, write, write_table
from test_steps import store  # noqa: F401

import pcatool
from pcatool.methods import completion

NOISE = 0.3


def planted_with_gaps(rows, columns, missing, seed=0):
    random = np.random.default_rng(seed)
    table = random.normal(size=(rows, 4)) * [3, 2, 1.5, 1] @ random.normal(size=(4, columns))
    table += random.normal(10, NOISE, table.shape)
    return table, np.where(random.random(table.shape) < missing, np.nan, table)


def test_iterative_filling_is_nearly_as_good_as_the_noise_allows(run, store):  # noqa: F811
    whole, gapped = planted_with_gaps(500, 30, 0.3)
    options = [
        "--missing",
        "iterative",
        "-k",
        4,
        "--completed",
        "filled.npy",
        "--save-model",
        "m.npz",
    ]
    scores = run("reduce", *store(gapped), *options).numbers(False)
    filled, gaps = np.load("filled.npy"), np.isnan(gapped)
    assert np.sqrt(np.mean((filled - whole)[gaps] ** 2)) < 1.3 * NOISE
    np.testing.assert_array_equal(filled[~gaps], whole[~gaps])
    again = run("transform", "m.npz", *store(gapped[:1], "new")).numbers(False)
    np.testing.assert_allclose(again, scores[:1], atol=1e-8)


def test_iterative_filling_is_the_fixed_point_of_josse_and_hussons_algorithm(run):
    _, gapped = planted_with_gaps(25, 8, 0.2)
    gaps, (n, p), k = np.isnan(gapped), gapped.shape, 2
    filled = np.where(gaps, np.nanmean(gapped, axis=0), gapped)
    for _ in range(2000):
        mean, sd = filled.mean(axis=0), filled.std(axis=0)
        left, singular, right = np.linalg.svd((filled - mean) / sd, full_matrices=False)
        noise = min(n * (singular[k:] ** 2).sum() / ((n - 1 - k) * (p - k)), singular[k] ** 2)
        shrunk = singular[:k] - noise / singular[:k]
        filled[gaps] = (left[:, :k] * shrunk @ right[:k] * sd + mean)[gaps]
    options = ["--missing", "iterative", "--scale", "-k", k, "--completed", "filled.csv"]
    assert run("reduce", write_table("t.csv", gapped), *options).code == 0
    np.testing.assert_allclose(Read("filled.csv").values, filled, atol=1e-3)


@pytest.mark.parametrize(("rows", "columns"), [(500, 30), (60, 200), (5000, 12)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_cross_validation_finds_the_planted_rank(rows, columns, missing):
    gapped = planted_with_gaps(rows, columns, missing, seed=rows)[1]
    found = pcatool.fit(gapped, choose="cv", missing="iterative" if missing else None)
    assert len(found.variances) == 4


def test_cross_validation_looks_beyond_its_first_guess():
    random = np.random.default_rng(0)
    table = random.normal(size=(400, 13)) @ random.normal(size=(13, 60)) + random.normal(
        size=(400, 60)
    )
    assert len(pcatool.fit(table, choose="cv").variances) == 13


def test_projection_keeps_scores_from_shrinking_when_half_the_columns_are_absent(run):
    whole, _ = planted_with_gaps(300, 30, 0)
    scores = run("reduce", write_table("t.csv", whole), "-k", 4, "--save-model", "m.npz").numbers()
    half = write_table("half.csv", whole[:, :15])
    found = run("transform", "m.npz", half, "--missing", "project").numbers()
    basis, centred = pcatool.load("m.npz").basis[:15], (whole - whole.mean(axis=0))[:, :15]
    np.testing.assert_allclose(found, np.linalg.lstsq(basis, centred.T)[0].T, atol=1e-6)
    np.testing.assert_allclose(found.std(axis=0), scores.std(axis=0), rtol=0.05)
    run("transform", "m.npz", half).fails(1, "'f16'")


def test_projection_is_refused_after_a_step_that_needs_whole_rows(run):
    table = write_table("t.csv", planted_with_gaps(30, 5, 0)[0])
    run("reduce", table, "--normalize-rows", "snv", "-k", 2, "--save-model", "m.npz")
    run("transform", "m.npz", table, "--missing", "project").fails(2, "whole rows")


def test_a_gap_is_not_filled_with_what_a_logarithm_would_refuse():
    table = np.exp(planted_with_gaps(200, 8, 0.2)[1] / 4)
    assert np.isfinite(pcatool.fit(table, 2, missing="iterative", log=True).variances).all()


def test_an_iteration_that_does_not_converge_is_an_error(run, monkeypatch):
    monkeypatch.setattr(completion, "_MOST_ROUNDS", 2)
    table = write_table("t.csv", planted_with_gaps(50, 8, 0.3)[1])
    run("reduce", table, "--missing", "iterative", "-k", 2).fails(1, "converge", "-k")


def test_counts_of_an_allele_are_filled_from_0_to_2(run):
    counts = np.clip((planted_with_gaps(80, 30, 0.1)[1] - 9).round(), 0, 2)
    options = ["--scale-by", "binomial", "-k", 2, "--completed", "f.npy", "--save-model", "m.npz"]
    table = write_table("t.csv", counts)
    scores = run("reduce", table, "--missing", "iterative", *options).numbers()
    filled = np.load("f.npy")[np.isnan(counts)]
    assert (filled.min(), filled.max()) == (0, 2)
    np.testing.assert_allclose(run("transform", "m.npz", table).numbers(), scores, atol=1e-8)


@pytest.mark.parametrize(("groups", "numbers"), [(1, 0), (4, 0), (4, 3)])
def test_cross_validation_holds_out_the_levels_of_a_column_together(run, groups, numbers):
    random = np.random.default_rng(0)
    group = random.integers(groups, size=(400, 1))
    answers = np.where(random.random((400, 8)) < 0.7, group, random.integers(4, size=(400, 8)))
    cells = np.c_[np.array(list("abcd"))[answers], group + random.normal(size=(400, numbers))]
    lines = [[f"q{i}" for i in range(8 + numbers)], *cells]
    table = write("t.csv", "".join(",".join(line) + "\n" for line in lines))
    found = run("explain-variance", table, "--categorical", "auto", "--choose", "cv", "--json")
    assert len(found.json["components"]) == max(groups - 1, 1)


def test_cross_validation_is_not_misled_by_steps_that_tie_a_row(run):
    random = np.random.default_rng(0)
    table = random.normal(size=(300, 2)) @ random.normal(size=(2, 12))
    table += random.normal(30, NOISE, table.shape)
    assert len(pcatool.fit(table, choose="cv", normalize_rows=100).variances) == 2
    options = ["reduce", write_table("t.csv", table), "--choose", "cv"]
    run(*options, "--savgol", "5,2").fails(2, "--choose parallel", "-k")
    run(*options, "--normalize-rows", 100, "-c", "f1-f4").fails(1, "--choose parallel", "-k")

"""Filling gaps from components, and choosing k by cross-validation."""

import numpy as np
import pandas as pd
import pytest
from helpers import Read, write, write_table

import pcatool
from pcatool.methods.pca import imputation

NOISE = 0.3


def planted_with_gaps(rows, columns, missing, seed=0):
    random = np.random.default_rng(seed)
    table = random.normal(size=(rows, 4)) * [3, 2, 1.5, 1] @ random.normal(size=(4, columns))
    table += random.normal(10, NOISE, table.shape)
    return table, np.where(random.random(table.shape) < missing, np.nan, table)


def test_iterative_filling_is_nearly_as_good_as_the_noise_allows(run, store):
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


def rows_of_many_sizes(rows, columns, normalising):
    """Of rank 2 once they are normalised. Their noise is a tenth of their signal."""
    random = np.random.default_rng(0)
    signal = random.normal(size=(rows, 2)) @ random.normal(size=(2, columns))
    table = signal + random.normal(0, 0.1, signal.shape) + random.uniform(20, 90, columns)
    table = np.exp(table / 20) if normalising in ("clr", "median-ratio") else table
    return table * random.lognormal(0, 0.5, (rows, 1))


def spectra(rows, columns):
    """Three peaks of varying height on a wavy baseline."""
    random, places = np.random.default_rng(0), np.linspace(0, 1, columns)
    peaks = np.exp(-np.square((places - [[0.3], [0.5], [0.65]]) / 0.15))
    table = random.normal(size=(rows, 3)) @ peaks + 20 + 9 * np.sin(20 * places)
    return table + random.normal(0, 0.005, table.shape)


def miss(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("later", [[], ["--top", 50, "--scale"]])
@pytest.mark.parametrize("normalising", [100, "snv", "length", "clr", "median-ratio"])
def test_projection_finds_the_scores_of_normalised_rows(run, store, normalising, later):
    whole = rows_of_many_sizes(60, 60, normalising)
    options = ["--normalize-rows", normalising, *later, "-k", 2, "--save-model", "m.npz"]
    scores = run("reduce", *store(whole), *options).numbers(False)
    gapped = np.where(np.random.default_rng(1).random(whole.shape) < 0.4, np.nan, whole)
    gapped[0] = whole[0]
    found = run("transform", "m.npz", *store(gapped, "new"), "--missing", "project").numbers(False)
    np.testing.assert_allclose(found[0], scores[0], atol=1e-9)
    assert miss(found, scores) < (0.1 if normalising == "median-ratio" else 0.03)
    alone = pcatool.load("m.npz").transform(gapped[7], missing="project")
    np.testing.assert_allclose(alone[0], found[7], atol=1e-9)


def test_projection_scores_counts_that_lack_half_the_genes():
    random = np.random.default_rng(0)
    rates = random.dirichlet([0.3] * 3, 300) @ random.lognormal(0, 1, (3, 600))
    counts = random.poisson(rates * random.lognormal(-1, 0.5, (300, 1)))
    frame = pd.DataFrame(counts).add_prefix("g")
    fitted = pcatool.fit(frame, 2, normalize_rows=1e4, log1p=True, top=300)
    found, scores = (
        fitted.transform(frame.iloc[:, :300], missing="project"),
        fitted.transform(frame),
    )
    np.testing.assert_allclose((found * scores).sum(0) / (scores**2).sum(0), 1, atol=0.08)


def test_projection_allows_for_the_noise_in_a_rows_length():
    random = np.random.default_rng(0)
    table = random.normal(size=(300, 3)) @ random.normal(size=(3, 100)) / 2
    table += random.normal(size=table.shape)
    fitted, gapped = pcatool.fit(table, 3, normalize_rows="length"), table.copy()
    gapped[:, 50:] = np.nan
    found, scores = fitted.transform(gapped, missing="project"), fitted.transform(table)
    assert (found * scores).sum() / (scores**2).sum() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("normalising", [None, "snv"])
def test_projection_bridges_the_gaps_of_smoothed_rows(normalising):
    whole = spectra(60, 200)
    fitted = pcatool.fit(whole, 3, savgol=(11, 2, 1), normalize_rows=normalising)
    gapped = np.where(np.random.default_rng(1).random(whole.shape) < 0.2, np.nan, whole)
    gapped[:, 190:] = np.nan
    assert miss(fitted.transform(gapped, missing="project"), fitted.transform(whole)) < 0.03
    gapped[1] = np.nan
    with pytest.warns(pcatool.PcaWarning, match=r"no feature is known.*row 2"):
        assert len(fitted.transform(gapped[:3], missing="project")) == 2


def test_a_projected_row_is_rebuilt_at_its_own_size(run):
    whole = rows_of_many_sizes(60, 30, 100)
    options = ["--normalize-rows", 100, "-k", 2, "--save-model", "m.npz"]
    run("reduce", write_table("t.csv", whole), *options)
    half = write_table("half.csv", whole[:, :15])
    outcome = run("outliers", half, "--model", "m.npz", "--missing", "project", "--out-dir", "d")
    assert outcome.code == 0, outcome.err
    np.testing.assert_allclose(Read("d/reconstruction.csv").values, whole, rtol=0.04)


def test_projection_is_refused_for_a_fit_before_any_reading(run):
    run("reduce", write("t.csv", ""), "--missing", "project").fails(2, "needs a model")


def test_a_gap_is_not_filled_with_what_a_logarithm_would_refuse():
    table = np.exp(planted_with_gaps(200, 8, 0.2)[1] / 4)
    assert np.isfinite(pcatool.fit(table, 2, missing="iterative", log=True).variances).all()


def test_an_iteration_that_does_not_converge_is_an_error(run, monkeypatch):
    monkeypatch.setattr(imputation, "MOST_ROUNDS", 2)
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


@pytest.mark.parametrize("columns", [6, 60])
@pytest.mark.parametrize("normalising", [100, "snv", "length", "clr", "median-ratio"])
def test_cross_validation_does_not_count_a_rows_size(normalising, columns):
    table, log = rows_of_many_sizes(200, columns, normalising), normalising == "median-ratio"
    assert len(pcatool.fit(table, choose="cv", normalize_rows=normalising, log=log).variances) == 2


@pytest.mark.parametrize("derivative", [0, 1])
def test_cross_validation_does_not_count_smoothed_noise(derivative):
    options = {"choose": "cv", "savgol": (11, 2, derivative)}
    assert len(pcatool.fit(spectra(80, 150), **options).variances) == 3
    noise = np.random.default_rng(0).normal(size=(300, 40))
    assert len(pcatool.fit(noise, **options).variances) == 1
    with pytest.raises(pcatool.PcaError, match=r"(?s)window.*-k"):
        pcatool.fit(noise[:, :20], **options)

"""--vst, against DESeq2's figures and the closed form in plain NumPy."""

import numpy as np
import pytest
from helpers import lapack, report_of, variances_of, write_table

import pcatool


def simulated(rows, features, seed=1):
    """Negative binomial counts with the dispersion 0.05 + 3 / mean. RandomState is frozen."""
    random = np.random.RandomState(seed)
    means = np.exp(random.uniform(0, 8, features))
    shapes, expected = 1 / (0.05 + 3 / means), np.exp(random.normal(0, 0.4, (rows, 1))) * means
    return random.negative_binomial(shapes, shapes / (shapes + expected)).astype(float)


COUNTS = simulated(14, 150)


def stabilised(rows, fit, a, b):
    usable = (fit > 0).all(axis=0)
    with np.errstate(divide="ignore"):
        ratios = np.log(rows[:, usable]) - np.log(fit[:, usable]).mean(axis=0)
    q = rows / np.exp([[np.median(row[np.isfinite(row)])] for row in ratios])
    return np.log2((1 + b + 2 * a * q + 2 * np.sqrt(a * q * (1 + b + a * q))) / (4 * a))


def trend_of(table, **options):
    step = pcatool.fit(table, 2, vst=True, **options).model.recipe.steps[-1]
    return step.asymptotic_dispersion, step.extra_poisson


@pytest.mark.parametrize(
    ("rows", "trend", "variances"),
    [
        (4, (0.048496, 4.48344), (36.6399, 31.6284)),
        (30, (0.050335, 2.68729), (3.95524, 3.77275)),
    ],
)
def test_the_trend_and_the_variances_are_deseq2s(run, rows, trend, variances):
    """The figures are from DESeq2 1.38: vst, then prcomp of the 500 features that vary most."""
    np.save("t.npy", table := simulated(rows, 2000))
    np.testing.assert_allclose(trend_of(table), trend, rtol=3e-3)
    report = report_of(run("reduce", "t.npy", "--vst", "--top", 500, "--report", "r.json"))
    np.testing.assert_allclose(variances_of(report)[:2], variances, rtol=2e-3)
    assert report["notes"] == []


def test_fitted_and_new_rows_get_the_closed_form_on_every_store(run, store):
    table, new = COUNTS[:-1], COUNTS[-1:]
    trend = trend_of(table)
    files = ["--save-model", "m.npz", "--reconstruction", "back.npy", "-o", "scores.npy"]
    outcome = run("reduce", *store(table), "--vst", *files)
    assert "DESeq2's vst asks for 1,000" in outcome.err
    prepared, scores = stabilised(table, table, *trend), np.load("scores.npy")[:, :3]
    np.testing.assert_allclose(scores, lapack(prepared)[1][:, :3], atol=1e-6)
    np.testing.assert_allclose(np.load("back.npy"), table, atol=1e-6)
    basis = np.linalg.lstsq(prepared - prepared.mean(axis=0), scores, 1e-9)[0]
    assert run("transform", "m.npz", *store(new, "new"), "-o", "new.npy").code == 0
    expected = (stabilised(new, table, *trend) - prepared.mean(axis=0)) @ basis
    np.testing.assert_allclose(np.load("new.npy")[:, :3], expected, atol=1e-6)


def test_frequencies_equal_repeated_rows():
    times = np.arange(len(COUNTS)) % 3 + 1
    found = trend_of(np.column_stack([times, COUNTS]), frequencies="1")
    np.testing.assert_allclose(found, trend_of(np.repeat(COUNTS, times, axis=0)), rtol=1e-6)


@pytest.mark.parametrize("cell", [2.5, -3])
@pytest.mark.parametrize("policy", ["error", "mean"])
def test_what_is_no_count_is_refused_by_its_place(run, cell, policy):
    faulty = COUNTS.copy()
    faulty[4, 6] = cell
    outcome = run("reduce", write_table("t.csv", faulty), "--vst", "--missing", policy)
    outcome.fails(1, "t.csv", "line 6", "f7", "raw counts", str(cell))


def test_new_rows_must_be_counts_but_may_have_gaps(run):
    assert run("reduce", write_table("t.csv", COUNTS), "--vst", "--save-model", "m.npz").code == 0
    run("transform", "m.npz", write_table("new.csv", COUNTS / 2)).fails(1, "raw counts")
    gapped = COUNTS.copy()
    gapped[:, 0] = np.nan
    whole = run("transform", "m.npz", "t.csv").numbers()[:, 0]
    for policy in ("mean", "project"):
        found = run("transform", "m.npz", write_table("new.csv", gapped), "--missing", policy)
        assert np.corrcoef(found.numbers()[:, 0], whole)[0, 1] > 0.99


def test_a_trend_that_cannot_be_fitted_is_refused(run):
    random = np.random.default_rng(0)
    means = np.linspace(10, 1000, 200)
    rising = random.poisson(random.gamma(2000 / means, means**2 / 2000, (30, 200))) + 1
    for table in (rising, random.integers(1, 4, (9, 40)), np.tile(means.round(), (5, 1))):
        outcome = run("reduce", write_table("t.csv", table), "--vst")
        outcome.fails(1, "dispersion trend", "median-ratio --log1p")


@pytest.mark.parametrize(
    "other",
    [
        "--log",
        "--log1p",
        "--normalize-rows 1",
        "--top-by dispersion --top 5",
        "--missing iterative",
    ],
)
def test_options_that_it_replaces_are_refused_before_the_work(run, other):
    run("reduce", "absent.csv", "--vst", *other.split()).fails(2, "--vst", other.split()[0])

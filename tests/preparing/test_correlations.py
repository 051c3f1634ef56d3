"""Pairwise, Spearman's and polychoric correlations, against pandas and SciPy."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import correlated, report_of, variances_of, write_table
from scipy import optimize, stats

import pcatool
from pcatool.preparing.correlations import estimate, polychoric
from pcatool.preparing.correlations.crosstabs import Crosstabs

PAIRWISE = ["--scale", "--missing", "pairwise"]
REPORT = ["--report", "r.json"]


def latent(rows=200, size=5, loading=0.7, seed=0):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(rows, size)) * np.sqrt(1 - loading**2)
    return loading * random.normal(size=(rows, 1)) * (-1) ** np.arange(size) + noise


def coded(values):
    shifts = np.linspace(-0.6, 0.6, values.shape[1])
    return np.searchsorted([-0.9, 0, 0.7], values + shifts).astype(float)


def gapped(table, share=0.15):
    gaps = np.random.default_rng(1).random(table.shape) < share
    gaps[gaps.all(axis=1), 0] = False
    return np.where(gaps, np.nan, table)


def falling(matrix):
    return np.linalg.eigvalsh(matrix)[::-1]


def most_likely(table, row_margin, column_margin):
    """By a general optimiser, over the conditional distribution of one variable given the other."""
    h, k = (
        stats.norm.ppf(np.cumsum([0, *m]) / sum(m)).clip(-9, 9) for m in (row_margin, column_margin)
    )
    nodes, weights = np.polynomial.legendre.leggauss(200)
    x = h[:-1, None] + np.diff(h)[:, None] * (nodes + 1) / 2
    mass = stats.norm.pdf(x) * weights * np.diff(h)[:, None] / 2

    def misfit(rho):
        z = (k[:, None, None] - rho * x) / np.sqrt(1 - rho**2)
        lower, upper = np.diff(stats.norm.cdf(z), axis=0), -np.diff(stats.norm.sf(z), axis=0)
        chances = (np.where(z[:-1] > 0, upper, lower) * mass).sum(axis=2).T
        return -(table * np.log(np.maximum(chances, 1e-300))).sum()

    return optimize.minimize_scalar(misfit, bounds=(-0.999, 0.999), options={"xatol": 1e-9}).x


def expected(table, kind):
    frame = pd.DataFrame(table)
    if kind != "polychoric":
        return frame.corr(kind).to_numpy()
    found, margins = np.eye(table.shape[1]), [frame[at].value_counts().sort_index() for at in frame]
    for i, j in combinations(frame, 2):
        cells = pd.crosstab(frame[i], frame[j]).to_numpy()
        found[i, j] = found[j, i] = most_likely(cells, margins[i], margins[j])
    return found


@pytest.mark.parametrize("kind", ["pearson", "spearman", "polychoric"])
def test_each_kind_is_of_the_rows_that_have_both_cells(run, store, kind):
    table = gapped(coded(latent(size=4)))
    found = run("explain-variance", *store(table), *PAIRWISE, "--correlation", kind, "--json")
    np.testing.assert_allclose(variances_of(found.json), falling(expected(table, kind)), atol=1e-5)


@pytest.mark.parametrize("share", [0, 0.2])
def test_spearman_ranks_many_values_anew_for_each_pair(run, store, share):
    table = gapped(np.exp(latent()).round(1), share)
    options = [*PAIRWISE, "--correlation", "spearman", "--json"]
    found = variances_of(run("explain-variance", *store(table), *options).json)
    np.testing.assert_allclose(found, falling(expected(table, "spearman")))


@pytest.mark.parametrize(
    "cells",
    [
        [[40, 10], [5, 45]],
        [[300, 9, 0, 1], [8, 200, 9, 0], [0, 7, 200, 8], [0, 0, 9, 300]],  # one careless answer
        [[0, 2, 90], [3, 80, 4], [70, 5, 0]],
        [[50, 1, 0], [2, 50, 1], [0, 1, 51]],
        [[9, 8, 7], [7, 9, 8], [8, 7, 9]],
    ],
)
def test_polychoric_finds_the_peak_of_the_likelihood(cells):
    table = np.array(cells, float)
    margins = np.array([table.sum(axis=1), table.sum(axis=0)])
    (found,) = polychoric.polychoric(Crosstabs(margins, table[None].copy()), 1)
    assert found == pytest.approx(most_likely(table, *margins), abs=2e-6)


def test_an_empty_cell_counts_a_half_only_in_a_fourfold_table():
    def estimated(table):
        margins = np.array([table.sum(axis=1), table.sum(axis=0)])
        return polychoric.polychoric(Crosstabs(margins, table[None].copy()), 1)[0]

    halved = most_likely(np.array([[30, 0.5], [10, 20]]), [30, 30], [40, 20])
    assert estimated(np.array([[30.0, 0], [10, 20]])) == pytest.approx(halved, abs=1e-6)
    assert estimated(np.diag([10.0, 20, 10])) > 0.999


@pytest.mark.parametrize("share", [0.15, 0.6])
def test_a_row_with_gaps_is_scored_by_regression_on_its_known_cells(run, store, share):
    table = gapped(latent(600, loading=0.5), share) * [1, 10, 100, 1, 1] + 5
    source = store(table)
    scores = run("reduce", *source, *PAIRWISE, "-k", 1, "--save-model", "m.npz", "-f", "csv")
    between, basis = expected(table, "pearson"), pcatool.load("m.npz").basis
    cells = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0, ddof=1)
    wanted = [
        row[known] @ np.linalg.solve(between[np.ix_(known, known)], (between @ basis)[known])
        for row, known in zip(cells, ~np.isnan(cells), strict=True)
    ]
    np.testing.assert_allclose(scores.numbers(False)[:, -1:], wanted, atol=1e-9)
    np.testing.assert_allclose(pcatool.load("m.npz").transform(table), wanted, atol=1e-9)


def test_tests_take_the_harmonic_mean_of_the_pairs_counts(run):
    table = gapped(latent(), 0.3)
    report = report_of(run("factor", write_table("t.csv", table), "-k", 1, *PAIRWISE, *REPORT))
    known = ~np.isnan(table) * 1.0
    rows = stats.hmean((known.T @ known)[np.triu_indices(5, 1)])
    misfit = -np.linalg.slogdet(expected(table, "pearson"))[1]
    assert report["bartlett"]["chi_square"] == pytest.approx((rows - 1 - 15 / 6) * misfit)
    assert report["rows"] == 200


@pytest.mark.parametrize(
    ("kind", "make"),
    [("pearson", np.exp), ("spearman", np.exp), ("spearman", coded), ("polychoric", coded)],
)
def test_weights_count_as_repeated_rows_do(run, kind, make):
    table, counts = gapped(make(latent())), np.random.default_rng(2).integers(0, 4, 200)
    options = ["-k", 1, "--missing", "pairwise", "--correlation", kind, *REPORT]
    whole = report_of(run("factor", write_table("a.csv", table.repeat(counts, axis=0)), *options))
    source = write_table("b.csv", np.column_stack([table, counts]))
    counted = report_of(run("factor", source, *options, "--frequencies", 6))
    weighted = report_of(run("factor", source, *options, "--weights", 6))
    assert counted["chi_square"] == pytest.approx(whole["chi_square"], 1e-5)
    assert counted["reliability"]["F1"]["alpha"] == pytest.approx(
        whole["reliability"]["F1"]["alpha"]
    )
    for report in (counted, weighted):
        np.testing.assert_allclose(report["eigenvalues"], whole["eigenvalues"], atol=1e-6)


@pytest.mark.parametrize("extraction", ["ml", "minres"])
def test_correlations_that_contradict_each_other_are_smoothed(run, extraction):
    table = latent(300, 6)
    table[:100, 1], table[100:200, 2], table[200:, 2] = (
        table[:100, 0],
        table[100:200, 0],
        -table[200:, 1],
    )
    table[:100, 2] = table[100:200, 1] = table[200:, 0] = np.nan
    table[:, :3] += np.random.default_rng(3).normal(0, 0.2, (300, 3))
    options = ["-k", 1, *PAIRWISE, "--extraction", extraction, *REPORT]
    outcome = run("factor", write_table("t.csv", table), *options)
    report = report_of(outcome)
    assert "not positive definite" in report["warnings"][0]
    assert min(report["eigenvalues"]) > 0
    assert sum(report["eigenvalues"]) == pytest.approx(6)
    assert "chi_square" not in report
    assert 0.5 < outcome.numbers().std() < 1.3


def test_pairwise_correlations_take_one_pass(monkeypatch):
    passes, real = [], estimate.pairwise
    monkeypatch.setattr(estimate, "pairwise", lambda *given: passes.append(1) or real(*given))
    table = gapped(latent()) * 1e200 + 1e206
    found = pcatool.fit(table, scale=True, missing="pairwise")
    np.testing.assert_allclose(
        found.variances, falling(expected(gapped(latent()), "pearson")), 1e-7
    )
    assert len(passes) == 1


def test_steps_that_keep_the_gaps_come_first():
    table = gapped(latent())
    found = pcatool.fit(np.exp(table), scale=True, missing="pairwise", log=True)
    plain = pcatool.fit(table, scale=True, missing="pairwise")
    np.testing.assert_allclose(found.transform(np.exp(table)), plain.transform(table), atol=1e-9)


def test_a_bootstrap_estimates_the_correlations_again(run):
    source = write_table("t.csv", gapped(coded(latent(400))))
    options = [*PAIRWISE, "--correlation", "polychoric", "-k", 1, "--bootstrap", 30, *REPORT]
    (first,) = report_of(run("factor", source, *options))["components"]
    assert first["ratio_low"] < first["ratio"] < first["ratio_high"] < first["ratio"] + 0.15


def test_rows_outside_the_fit_may_have_the_only_gaps(run):
    table = np.column_stack([latent(), np.arange(200) < 150])
    table[150:, 0] = np.nan
    options = [*PAIRWISE, "-k", 1, "-l", 6, "--fit-where", "6=1"]
    assert np.isfinite(run("reduce", write_table("t.csv", table), *options).numbers()).all()


def test_the_scores_that_a_model_keeps_have_no_gaps(run):
    options = [*PAIRWISE, "-k", 2, "--save-model", "m.npz", "--keep-scores"]
    scores = run("reduce", write_table("t.csv", gapped(latent())), *options).numbers()
    np.testing.assert_allclose(pcatool.load("m.npz").model.kept_scores, scores)


def test_factor_advises_pairwise_first_and_warns_of_a_fill(run):
    source = write_table("t.csv", gapped(latent()))
    run("factor", source, "-k", 1).fails(1, "Give --missing pairwise")
    assert "pairwise" not in run("reduce", source).err
    assert "biases" in run("factor", source, "-k", 1, "--missing", "mean").err


def test_pairs_without_a_correlation_are_named(run):
    table = coded(latent())
    table[2:100, 1] = table[100:, 3] = np.nan
    run("reduce", write_table("t.csv", table), *PAIRWISE).fails(1, "'f2' and 'f4'", "2 rows", "-x")
    table[:10, 1] = 1
    run("reduce", write_table("t.csv", table), *PAIRWISE).fails(1, "constant in the 10 rows")


@pytest.mark.parametrize(
    ("column", "fault"),
    [(np.arange(200) % 4 / 2, "fractions"), (np.arange(200) % 11, "over 10 values")],
)
def test_polychoric_needs_a_few_whole_numbers(run, column, fault):
    source = write_table("t.csv", np.column_stack([coded(latent()), column]))
    run("factor", source, "-k", 1, "--correlation", "polychoric").fails(
        1, fault, "'f6'", "spearman"
    )


@pytest.mark.parametrize(
    ("call", "mention"),
    [
        ("reduce --missing pairwise", "--scale"),
        ("reduce --correlation spearman", "--scale"),
        ("reduce --scale --correlation spearman --robust", "--robust"),
        ("reduce --scale --missing pairwise --no-center", "--no-center"),
        ("reduce --scale --missing pairwise --choose cv", "--choose cv"),
        ("reduce --scale --missing pairwise --normalize-rows 1", "--normalize-rows"),
        ("factor -k 1 --missing pairwise --categorical 1", "--categorical"),
        ("factor -k 1 --correlation spearman --matrix covariance", "needs rows"),
        ("ica --scale --missing pairwise", "needs whole rows"),
        ("outliers --scale --missing pairwise", "needs whole rows"),
    ],
)
def test_what_makes_no_sense_is_refused(run, call, mention):
    run(*call.split(), write_table("t.csv", correlated(20, 4))).fails(2, mention)


def test_a_model_of_estimates_has_no_limits_and_another_no_pairwise_scores(run):
    source = write_table("t.csv", latent())
    run("reduce", source, "--scale", "--correlation", "spearman", "--save-model", "m.npz")
    run("outliers", source, "--model", "m.npz").fails(1, "no limits")
    run("transform", "m.npz", source, "--missing", "pairwise").fails(2, "fitted with it")

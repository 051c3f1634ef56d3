"""--normalize-rows median, hellinger and msc on every kind of store, against plain NumPy."""

import numpy as np
import pytest
import scipy.sparse
from helpers import lapack, write_table

import pcatool
from pcatool.data.block import Block

RANDOM = np.random.default_rng(5)
DEPTHS = RANDOM.uniform(0.5, 2, (200, 1))
COUNTS = RANDOM.poisson(DEPTHS * np.array([30, 0.4, 40, 1, 2, 0.6, 50, 3, 5.0])).astype(float)


def by_median(rows, fit):
    totals = fit.sum(axis=1)
    return rows / rows.sum(axis=1, keepdims=True).clip(1) * np.median(totals[totals > 0])


def hellinger(rows, fit):
    return np.sqrt(rows / rows.sum(axis=1, keepdims=True).clip(1))


def msc(rows, fit):
    slopes, intercepts = np.polyfit(fit.mean(axis=0), rows.T, 1)
    return (rows - intercepts[:, None]) / slopes[:, None]


FORMULAS = {"median": by_median, "hellinger": hellinger, "msc": msc}


@pytest.mark.parametrize("how", FORMULAS)
def test_fitted_and_new_rows_get_the_formula(run, store, how):
    table, new = COUNTS[:-1].copy(), 3 * COUNTS[-1:]
    table[:20] = table[:20, ::-1] if how == "msc" else 0  # negative slopes, or empty rows
    options = ["--normalize-rows", how, "--save-model", "m.npz", "--reconstruction", "back.npy"]
    scores = run("reduce", *store(table), *options).numbers(False)[:, :2]
    prepared = FORMULAS[how](table, table)
    np.testing.assert_allclose(scores, lapack(prepared)[1][:, :2], atol=1e-7)
    np.testing.assert_allclose(np.load("back.npy"), table, atol=1e-7)
    basis = np.linalg.lstsq(prepared - prepared.mean(axis=0), scores, 1e-9)[0]
    found = run("transform", "m.npz", *store(new, "new")).numbers(False)[:, :2]
    np.testing.assert_allclose(found, (FORMULAS[how](new, table) - prepared.mean(axis=0)) @ basis)


@pytest.mark.parametrize("how", FORMULAS)
def test_frequencies_equal_repeated_rows(how):
    times = np.arange(len(COUNTS)) % 4
    fit = pcatool.fit(np.column_stack([times, COUNTS]), 2, frequencies="1", normalize_rows=how)
    rows = np.repeat(COUNTS, times, axis=0)
    np.testing.assert_allclose(fit.variances, lapack(FORMULAS[how](rows, rows))[0][:2])


@pytest.mark.parametrize("how", ["median", "hellinger"])
def test_sparse_counts_stay_sparse(how):
    model = pcatool.fit(COUNTS, 1, normalize_rows=how).model
    step, block = model.recipe.steps[-1], Block(scipy.sparse.csr_array(COUNTS))
    assert not step.makes_dense
    assert step.apply(block, model.recipe.columns_in).values.nnz == np.count_nonzero(COUNTS)


def test_rows_that_msc_turns_over_are_warned_of(run):
    table = write_table("t.csv", [[1, 2, 9], [2, 3, 8], [3, 2, 1], [0, 4, 7]])
    assert "turns over 1 row" in run("reduce", table, "--normalize-rows", "msc").err


@pytest.mark.parametrize("how", FORMULAS)
def test_a_row_with_a_gap_is_projected_near_its_place(how):
    fit = pcatool.fit(COUNTS, 2, normalize_rows=how)
    gapped = COUNTS.copy()
    gapped[:, 1] = np.nan
    found, whole = fit.transform(gapped, missing="project"), fit.transform(COUNTS)
    assert np.corrcoef(found[:, 0], whole[:, 0])[0, 1] > 0.95


@pytest.mark.parametrize(
    ("how", "table", "mentions"),
    [
        ("hellinger", [[1, 2, 4], [3, -1, 5], [2, 2, 7]], ["line 3", "f2", "-1"]),
        ("msc", [[1, 2, 4], [0.1, 0.1, 0.1], [2, 2, 7]], ["line 3", "slope"]),
        ("msc", [[1, 2, 3], [3, 2, 1], [4, 4, 4]], ["flat", "snv"]),
        ("median", [[-1, 0, -3], [-3, -2, 1], [0, 0, 0]], ["positive sum"]),
    ],
)
def test_rows_that_cannot_be_normalised_are_refused(run, how, table, mentions):
    run("reduce", write_table("t.csv", table), "--normalize-rows", how).fails(1, *mentions)

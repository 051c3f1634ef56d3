"""The pass that measures and squares a large table at once, against LAPACK."""

import numpy as np
import pytest
from helpers import correlated, lapack

import pcatool
from pcatool.data.block import Block
from pcatool.data.store import local
from pcatool.preparing import gram
from pcatool.system.job import Job
from pcatool.system.resources import Resources

pytestmark = pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")
ROWS, COLUMNS = 6000, 12


@pytest.fixture(autouse=True)
def every_table_is_large(monkeypatch):
    monkeypatch.setattr(local, "BLOCK_CELLS", 1)
    monkeypatch.setattr(local, "WIDE_BLOCK_ROWS", 200)
    monkeypatch.setattr(gram, "_LEAST_CELLS", 0)


def measured(table):
    with Job(Resources()) as job:
        store = local.LocalStore(job, [Block(table)])
        return gram.measure_with_gram(store)


def changed(change):
    table = correlated(ROWS, COLUMNS)
    change(table)
    return table


SQUARED = {
    "plain": lambda t: None,
    "near zero": lambda t: np.subtract(t, 5, out=t),
    "far offset": lambda t: np.add(t, 1e9, out=t),
    "trend": lambda t: np.add(t[:, 0], np.arange(ROWS), out=t[:, 0]),
    "constant": lambda t: t[:, 3].fill(0.1),
    "constant at first": lambda t: t[:900, 3].fill(0.1),
}
MEASURED_AGAIN = {
    "misleading start": lambda t: t[:200, 0].fill(1e7),
    "tiny": lambda t: np.multiply(t[:, 1], 1e-170, out=t[:, 1]),
    "huge": lambda t: np.multiply(t[:, 1], 1e170, out=t[:, 1]),
}


@pytest.mark.parametrize("name", [*SQUARED, *MEASURED_AGAIN])
def test_the_variances_are_exact_wherever_the_columns_lie(name):
    table = changed((SQUARED | MEASURED_AGAIN)[name])
    assert (measured(table).gram is not None) == (name in SQUARED)
    tame = table - table[-1]
    tame = (tame / np.maximum(abs(tame).max(axis=0), 1e-300))[:, tame.any(axis=0)]
    found = pcatool.fit(table, 6, scale=True)
    np.testing.assert_allclose(found.variances, lapack(tame, scale=True)[0][:6], 1e-10)


@pytest.mark.parametrize("backend", ["auto", "eig", "sparse-svd", "gradient"])
def test_each_backend_gives_lapacks_scores(backend):
    table = correlated(ROWS, COLUMNS)
    scores = pcatool.fit(table, 3, backend=backend).transform(table)
    np.testing.assert_allclose(scores, lapack(table)[1][:, :3], atol=1e-6)


@pytest.mark.parametrize("name", ["plain", "near zero", "trend", "constant"])
def test_an_uncentred_fit_is_of_the_rows_themselves(name):
    table = changed(SQUARED[name])
    expected = np.linalg.svd(table, compute_uv=False)[:3] ** 2 / (ROWS - 1)
    np.testing.assert_allclose(pcatool.fit(table, 3, center=False).variances, expected, 1e-10)


def test_a_late_gap_is_counted_and_filled():
    table = correlated(ROWS, COLUMNS)
    table[-5, 2] = np.nan
    assert measured(table).missing.sum() == 1
    filled = np.where(np.isnan(table), np.nanmean(table, axis=0), table)
    found = pcatool.fit(table, 3, missing="mean")
    np.testing.assert_allclose(found.variances, lapack(filled)[0][:3], 1e-10)


def test_spreads_just_too_small_to_be_moderate():
    table = correlated(ROWS, COLUMNS)
    table /= table.std(axis=0)
    found = pcatool.fit(table * 3e-101, 3, scale=True, backend="eig")
    np.testing.assert_allclose(found.variances, lapack(table, scale=True)[0][:3], 1e-10)

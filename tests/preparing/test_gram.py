"""The pass that measures and squares a large table at once, against LAPACK."""

import numpy as np
import pytest
from helpers import correlated, lapack, planted

import pcatool
from pcatool.api import fitting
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
    for name in ("_LEAST_CELLS", "_FLOAT32_WIDTH", "_FLOAT32_CELLS"):
        monkeypatch.setattr(gram, name, 0)


def measured(table, count=None, cuts=()):
    with Job(Resources()) as job:
        store = local.LocalStore(job, map(Block, np.split(table, cuts)))
        return gram.measure_with_gram(store, count)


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


def test_an_uncentred_fit_is_of_the_rows_themselves():
    table = correlated(ROWS, COLUMNS)
    expected = np.linalg.svd(table, compute_uv=False)[:3] ** 2 / (ROWS - 1)
    np.testing.assert_allclose(pcatool.fit(table, 3, center=False).variances, expected, 1e-10)


def test_a_late_gap_is_counted_and_filled():
    table = correlated(ROWS, COLUMNS)
    table[-5, 2] = np.nan
    assert measured(table).missing.sum() == 1
    filled = np.where(np.isnan(table), np.nanmean(table, axis=0), table)
    found = pcatool.fit(table, 3, missing="mean")
    np.testing.assert_allclose(found.variances, lapack(filled)[0][:3], 1e-10)


def is_squared_in_float32(table, count):
    return not np.allclose(
        measured(table, count).root_sum_squares, measured(table).root_sum_squares, 1e-12, 0
    )


def test_float32_is_kept_where_it_leaves_seven_digits():
    table = (planted(ROWS, COLUMNS, np.linspace(3, 1, COLUMNS))[0] + 9).astype(np.float32)
    assert is_squared_in_float32(table, 3)
    expected = lapack(table.astype(float))[0][:3]
    np.testing.assert_allclose(pcatool.fit(table, 3).variances, expected, 1e-7)
    np.testing.assert_allclose(pcatool.fit(table, 3, backend="eig").variances, expected, 1e-12)


@pytest.mark.parametrize("size", [1, 1e-25, 1e25])
def test_float32_gives_way_to_small_variances_and_extreme_sizes(size):
    variances = [1, 0.5, 1e-5] if size == 1 else [3, 2, 1, 0.9]
    table = (planted(ROWS, COLUMNS, variances)[0] * size).astype(np.float32)
    assert not is_squared_in_float32(table, 3)
    expected = lapack(table.astype(float))[0][:3]
    np.testing.assert_allclose(pcatool.fit(table, 3).variances, expected, 1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_rounding_that_does_not_cancel_is_noticed(seed):
    """Two values only, as in quantised embeddings: every block then rounds the same way."""
    random = np.random.default_rng(seed)
    table = (np.sign(correlated(ROWS, COLUMNS, seed) - 5) * random.uniform(0.01, 1)).astype("f4")
    expected = lapack(table.astype(float))[0][:3]
    np.testing.assert_allclose(pcatool.fit(table, 3).variances, expected, 3e-7)


@pytest.mark.parametrize("row", range(1001, ROWS, 1000))
@pytest.mark.parametrize("size", [30, 999])
def test_a_wild_row_costs_no_digits_wherever_it_lies(row, size):
    table = planted(ROWS, COLUMNS, np.linspace(3, 1, COLUMNS))[0].astype(np.float32)
    table[row] = size * np.linspace(3, 7, COLUMNS)
    expected = lapack(table.astype(float))[0][:3]
    np.testing.assert_allclose(pcatool.fit(table, 3).variances, expected, 1e-7)


def test_a_few_checked_rows_do_not_speak_for_the_table(monkeypatch):
    monkeypatch.setattr(local, "SLAB_BYTES", 20_000)
    monkeypatch.setattr(gram, "CHECKED_SHARE", 0)
    table = planted(ROWS, COLUMNS, np.linspace(3, 1, COLUMNS))[0].astype(np.float32)
    table[:20] = table[:20].round()  # which float32 squares all but exactly
    assert measured(table, 3, [20]).gram.resolved is None


def test_float32_lists_no_variance_that_is_its_own_rounding():
    table = planted(ROWS, COLUMNS, [3, 2.5, 2, 1.5, 1e-8])[0].astype(np.float32)
    assert is_squared_in_float32(table, 3)
    with fitting(table, None, None, components=3) as found:
        np.testing.assert_allclose(found.spectrum, lapack(table.astype(float))[0][:4], 1e-6)
        assert not found.is_whole_spectrum


def test_spreads_just_too_small_to_be_moderate():
    table = correlated(ROWS, COLUMNS)
    table /= table.std(axis=0)
    found = pcatool.fit(table * 3e-101, 3, scale=True, backend="eig")
    np.testing.assert_allclose(found.variances, lapack(table, scale=True)[0][:3], 1e-10)

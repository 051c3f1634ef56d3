"""Products that are cut up for a processor's small kernels equal NumPy's own, on any processor."""

import numpy as np
import pytest

from pcatool.data import products


@pytest.fixture(autouse=True, params=[False, True])
def _either_processor(request, monkeypatch):
    monkeypatch.setattr(products, "_has_small_kernels", lambda: request.param)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("length", "count"), [(5, 2), (2304, 16), (3001, 16), (700, 400), (9, 0)])
def test_long_rows_are_multiplied_from_both_sides(length, count, order):
    random = np.random.default_rng(0)
    rows = np.asarray(random.normal(size=(48, length + 3)), order=order)[:, :length]
    vectors, weights = random.normal(size=(length, count)), random.normal(size=(48, count))
    long_rows, total = products.LongRows(rows, count), np.ones((count, length))
    long_rows.add_combined(weights, total)
    np.testing.assert_allclose(long_rows.times(vectors), rows @ vectors, atol=1e-10)
    np.testing.assert_allclose(total, 1 + weights.T @ rows, atol=1e-10)


def test_many_rows_are_multiplied_in_batches():
    random = np.random.default_rng(0)
    rows, vectors = random.normal(size=(1001, 300)), random.normal(size=(300, 16))
    np.testing.assert_allclose(products.times(rows, vectors), rows @ vectors, atol=1e-10)

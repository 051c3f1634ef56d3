"""`pcatool.PCA` beside scikit-learn's PCA, on arrays in one process."""

import statistics
import sys
import time

import numpy as np
import sklearn.decomposition
from cases import SHAPES
from inputs import generate

import pcatool

MAKERS = (pcatool.PCA, sklearn.decomposition.PCA)


def compare(name, table, k, repeats=1, rows=None):
    """Times `fit_transform` of the table, or `transform` of its first `rows`."""
    times, fitted = {make: [] for make in MAKERS}, {make: make(k).fit(table) for make in MAKERS}
    given = table if rows is None else table[:rows]
    for make in (*MAKERS, *MAKERS[::-1], *MAKERS):
        call = fitted[make].fit_transform if rows is None else fitted[make].transform
        time.sleep(0.3)  # BLAS's threads spin for a while after the other's turn
        start = time.perf_counter()
        for _ in range(repeats):
            call(given)
        times[make].append(1000 * (time.perf_counter() - start) / repeats)
    # scikit-learn approximates some of these.
    np.testing.assert_allclose(*(fit.explained_variance_ for fit in fitted.values()), 1e-2)
    ours, theirs = map(statistics.median, times.values())
    times = " | ".join(f"{x:,.0f}" if x >= 100 else f"{x:.2g}" for x in (ours, theirs))
    shape = f"{given.shape[0]:,} × {given.shape[1]:,}"
    print(f"| {name} | {shape} | {k} | {times} | {theirs / ours:.2f} |", flush=True)


def falling(random, rows, columns):
    """The variance of component j is 1 / j."""
    basis = np.linalg.qr(random.normal(size=(columns, columns)))[0]
    return random.normal(size=(rows, columns)) / np.sqrt(np.arange(1, columns + 1)) @ basis


def main(seed=0):
    print("| array | shape | k | pcatool, ms | scikit-learn, ms | × peer |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    random = np.random.default_rng(seed)
    for case in (case for case in SHAPES if case.name != "pixels"):
        compare(case.name, generate(case.input.varied(seed), random)[0].astype(float), case.k)
    compare("float32", falling(random, 100_000, 384).astype(np.float32), 32)
    compare("small", small := falling(random, 2000, 64), 10, repeats=50)
    compare("`transform` of one row", small, 10, repeats=500, rows=1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

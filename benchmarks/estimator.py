"""`pcatool.PCA` beside scikit-learn's PCA: `fit_transform` of arrays, in one process."""

import statistics
import sys
import time

import numpy as np
import sklearn.decomposition
from cases import SHAPES
from inputs import generate

import pcatool


def main(seed=0):
    print("| array | shape | k | pcatool, s | scikit-learn, s | × peer |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for case in (case for case in SHAPES if case.name != "pixels"):
        spec = case.input.varied(seed)
        table = generate(spec, np.random.default_rng(seed))[0].astype(float)
        makers = (pcatool.PCA, sklearn.decomposition.PCA)
        times, fitted = {make: [] for make in makers}, {}
        for make in (*makers, *makers[::-1], *makers, *makers[::-1], *makers):
            start, fitted[make] = time.perf_counter(), make(case.k)
            fitted[make].fit_transform(table)
            times[make].append(time.perf_counter() - start)
        # scikit-learn approximates some of these.
        np.testing.assert_allclose(*(fit.explained_variance_ for fit in fitted.values()), 1e-2)
        ours, theirs = map(statistics.median, times.values())
        print(
            f"| {case.name} | {spec.rows:,} × {spec.columns:,} | {case.k} | {ours:.2f} | "
            f"{theirs:.2f} | {theirs / ours:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

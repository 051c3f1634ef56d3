"""Checking what pcatool wrote against the truth that was kept with the input."""

import json

import numpy as np
import polars as pl
from scipy.stats import spearmanr


def _numbers(path):
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".csv":
        with path.open() as file:
            first = file.readline()
        frame = pl.read_csv(path, has_header=not first.lstrip("-")[0].isdigit())
    else:
        frame = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_excel(path)
    return frame.select(pl.col(pl.Float64)).to_numpy()


def _assert_spectrum(rows, variances):
    found = np.linalg.eigvalsh(np.atleast_2d(np.cov(rows.T)))[::-1][: len(variances)]
    np.testing.assert_allclose(found, variances, 1e-9)


def _best_matches(planted, found):
    return abs(np.corrcoef(planted.T, found.T)[: planted.shape[1], planted.shape[1] :]).max(axis=1)


def check(case, output, truth):
    spec, job = case.input, case.job
    count = case.k or min(spec.rows - 1, spec.columns)
    variances = truth["scaled" if job == "scale" else "plain"][:count]
    if job == "plot":
        assert output.read_bytes().startswith(b"\x89PNG")
        return
    if job == "inspect":
        record = json.loads(output.read_text())
        assert (record["rows"], len(record["columns"])) == (spec.rows, spec.columns)
        return
    found = _numbers(output)
    if job == "explain-variance":
        np.testing.assert_allclose(found[:, 0], variances, 1e-9)
    elif job == "loadings":
        np.testing.assert_allclose(np.square(found).sum(axis=0), variances, 1e-9)
    elif job == "outliers":
        means = [count, truth["plain"][count:].sum()]
        np.testing.assert_allclose(found.sum(axis=0) / (spec.rows - 1), means, 1e-9)
    elif job in ("factor", "ica"):
        assert _best_matches(truth["planted"], found).min() > (0.9 if job == "factor" else 0.97)
    elif job == "isomap":
        assert abs(spearmanr(truth["planted"][:, 0], found[:, 0])[0]) > 0.99
    elif job == "reconstruct":
        _assert_spectrum(found, variances)
    else:
        assert found.shape == (spec.rows, count)
        np.testing.assert_allclose(found.var(axis=0, ddof=1), variances, 1e-9)
        _assert_spectrum(found, variances)
        if job == "reconstruction":
            _assert_spectrum(_numbers(output.with_name("rebuilt.csv")), variances)

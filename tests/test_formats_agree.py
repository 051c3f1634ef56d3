"""A table reads the same in every format, and on a cluster."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from dask_cluster import Dask
from helpers import Read, lapack, write
from hypothesis import given, settings
from hypothesis import strategies as st

KINDS = {
    "fractions": lambda random, rows: random.normal(size=rows).round(3),
    "counts": lambda random, rows: random.integers(0, 900, rows),
    "counter": lambda random, rows: np.arange(1, rows + 1),
    "years": lambda random, rows: random.integers(1990, 2020, rows),
    "words": lambda random, rows: random.choice(["red", "green"], rows),
}
NAMES = ["id", "CustomerID", "year", "class", "height", "leaf_number", "index", "x"]


@settings(max_examples=25)
@given(st.dictionaries(st.sampled_from(NAMES), st.sampled_from(list(KINDS))), st.integers(12, 400))
def test_the_format_changes_no_role_and_no_value(kinds, rows):
    random = np.random.default_rng(rows)
    columns = {name: KINDS[kind](random, rows) for name, kind in kinds.items()}
    frame = pd.DataFrame({**columns, "mass": KINDS["fractions"](random, rows)})
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    frame.to_feather("t.arrow")
    write("t.jsonl", "".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))
    expected = Read("t.csv")
    for name in ("t.parquet", "t.arrow", "t.jsonl"):
        found = Read(name)
        assert (found.features, list(found.labels)) == (expected.features, list(expected.labels))
        np.testing.assert_array_equal(found.values, expected.values)


def test_workers_read_their_spans_of_anndata(run, tmp_path):
    counts = np.random.default_rng(0).poisson(np.linspace(0.1, 3, 40), (2000, 40)).astype("f4")
    obs = pd.DataFrame({"kind": pd.Categorical(["a", "b"] * 1000)}, [f"c{i}" for i in range(2000)])
    with Dask(tmp_path) as dask:
        dask.workers(2)
        for form in (np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix):
            anndata.AnnData(form(counts), obs).write_h5ad("t.h5ad")
            outcome = run("reduce", tmp_path / "t.h5ad", "-k", 2, "--cluster", dask.address)
            assert [row[:2] for row in outcome.rows[1:]] == obs.reset_index().to_numpy().tolist()
            scores = lapack(counts.astype(float))[1][:, :2]
            assert outcome.numbers(labels=2) == pytest.approx(scores, abs=1e-8)

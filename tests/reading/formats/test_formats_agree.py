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

from pcatool.errors import PcaError

KINDS = {
    "fractions": lambda random, rows: random.normal(size=rows).round(3),
    "counts": lambda random, rows: random.integers(0, 900, rows),
    "counter": lambda random, rows: np.arange(1, rows + 1),
    "years": lambda random, rows: random.integers(1990, 2020, rows),
    "words": lambda random, rows: random.choice(["red", "green"], rows),
    "spelt counts": lambda random, rows: random.integers(0, 900, rows).astype(str),
    "spelt truths": lambda random, rows: random.choice(["TRUE", "false", "NA"], rows),
    "percent": lambda random, rows: [f"{x}%" for x in random.integers(0, 99, rows)],
    "money": lambda random, rows: [f"${x:,.2f}" for x in random.uniform(0, 9e3, rows)],
    "padded": lambda random, rows: [f"{x:03}" for x in random.integers(0, 99, rows)],
    "long codes": lambda random, rows: random.integers(2**60, 2**61, rows),
    "tickets": lambda random, rows: [f"{'PC ' * (i % 3 > 0)}{i * i}" for i in range(rows)],
}
NAMES = ["id", "CustomerID", "year", "class", "height", "leaf_number", "index", "x"]


@settings(max_examples=50)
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
    for name in ("t.parquet", "t.arrow", "t.jsonl", frame):
        found = Read(name)
        assert (found.features, list(found.labels)) == (expected.features, list(expected.labels))
        np.testing.assert_array_equal(found.values, expected.values)


def saved_every_way(**columns):
    frame = pd.DataFrame({**columns, "mass": np.sqrt(np.arange(len(pd.DataFrame(columns))) + 2)})
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    frame.to_json("t.jsonl", orient="records", lines=True)
    return "t.csv", "t.parquet", "t.jsonl", frame


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["TRUE", "false", "True"], [1, 0, 1]),
        (["12%", "0", "7.5%"], [12, 0, 7.5]),
        (["12", "5", "7"], [12, 5, 7]),
        (["007", "120", "015"], None),
        (["1234567890123456789", "1234567890123456790", "1334567890123456789"], None),
    ],
)
def test_text_is_what_it_spells_in_every_format(cells, values):
    for item in saved_every_way(x=cells):
        found = Read(item)
        assert found.labels == ({} if values else {"x": cells})
        assert not values or found.values[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["12%", "3%", "0.12"], "with %"),
        (["1.5", "2", "lost"], "'lost'"),
        (["lost"] * 400 + ["1.5"] * 600, "'lost'"),
        (["1,234"] * 3, "--decimal"),
    ],
)
def test_text_that_spells_no_sound_number_is_refused_in_every_format(cells, cause):
    for item in saved_every_way(x=cells)[cause == "--decimal" :]:
        with pytest.raises(PcaError, match=cause):
            Read(item)


@pytest.mark.parametrize(
    ("name", "cells"), [("user", ["8841", "17", "520"]), ("x", ["4006381333931", "73513537999"])]
)
def test_identifiers_that_were_stored_as_text_stay_labels(name, cells):
    for item in saved_every_way(**{name: cells})[1:]:
        assert Read(item).labels == {name: cells}


def test_a_label_sets_no_decimal_mark(run):
    for item in saved_every_way(x=["1.234", "2.345", "4.567"], note=["1,2", "ok", "fine"])[1:]:
        assert Read(item).values[:, 0].tolist() == [1.234, 2.345, 4.567]
    fitted = run("reduce", "t.parquet", "-k", 1, "--save-model", "m.npz").out.splitlines()
    first = pd.read_parquet("t.parquet")[:1]
    first.to_csv("new.tsv", sep="\t", index=False)
    first.to_json("new.jsonl", orient="records", lines=True)
    for name in ("new.tsv", "new.jsonl"):
        score = run("transform", "m.npz", name).out.split()[-1]
        assert float(score) == pytest.approx(float(fitted[1].split()[-1]))


def test_decimal_commas_in_typed_text():
    for item in saved_every_way(x=["1,5", "2.000", "2,25"])[1:]:
        assert Read(item).values[:, 0].tolist() == [1.5, 2000, 2.25]


def test_a_model_of_decimal_commas_asks_about_points_in_typed_text(run):
    saved_every_way(x=["1.200,5", "3.100", "2,25"])
    run("reduce", "t.parquet", "--save-model", "m.npz", "-k", 1)
    saved_every_way(x=["2.345", "3.100"])
    run("transform", "m.npz", "t.parquet").fails(1, "--decimal")
    assert run("transform", "m.npz", "t.parquet", "--decimal", ",").numbers().min() > 900


def test_a_model_holds_typed_text_to_its_percent(run):
    saved_every_way(x=["12%", "3%", "5%"])
    fitted = run("reduce", "t.parquet", "--save-model", "m.npz")
    assert run("transform", "m.npz", "t.jsonl").numbers() == pytest.approx(fitted.numbers())
    for item in saved_every_way(x=["0.12", "0.03", "0.05"])[:3]:
        run("transform", "m.npz", item).fails(1, "with %")


@pytest.mark.parametrize(
    ("name", "cells", "is_label"),
    [
        ("sample", [0] * 2900 + [0.5] * 100, False),
        ("wild_type", [0] * 2000 + [1] * 1000, False),
        ("school", [1] * 2900 + [40] * 100, False),
        ("index", [*range(2000), *range(1000)], False),
        ("block", np.arange(3000) // 600 + 1, True),
        ("time", np.arange(3000) / 4, True),
        ("time", np.arange(3000) % 300, True),
        ("wavelength", np.geomspace(400, 900, 3000), True),
    ],
)
def test_the_order_of_the_rows_changes_no_role(name, cells, is_label):
    for ordered in (cells, cells[::-1], np.random.default_rng(0).permutation(cells)):
        for item in saved_every_way(**{name: ordered}):
            assert (name in Read(item, transpose=False).labels) == is_label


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

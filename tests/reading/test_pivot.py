"""Long tables, against the wide ones that they were made from."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import lapack, write, write_table

import pcatool
from pcatool.reading.assemble import pivoting

RANDOM = np.random.default_rng(8)
COUNTS = RANDOM.poisson(RANDOM.gamma(0.3, 1, 40) * RANDOM.uniform(0.5, 2, (150, 1))) * 1.0
COUNTS[:, 0] += 1
COUNTS[0] += 1
PIVOT = ["--pivot", "sample,taxon,count"]


def long_frame(table, shuffled=True):
    rows, columns = np.nonzero(table)
    frame = pd.DataFrame(
        {
            "taxon": [f"t{column}" for column in columns],
            "site": np.where(rows % 3, "gut", "skin"),
            "count": table[rows, columns],
            "sample": [f"s{row}" for row in rows],
            "family": [f"F{column // 2}" for column in columns],
            "quality": RANDOM.random(len(rows)),
        }
    )
    return frame.sample(frac=1, random_state=0) if shuffled else frame


def long_file(table, name="long.csv"):
    long_frame(table).to_csv(name, index=False)
    return name


def in_order(outcome):
    rows = sorted(outcome.rows[1:], key=lambda row: int(row[0][1:]))
    return np.array([row[2:] for row in rows], float)


@pytest.mark.parametrize("kind", ["dense", "sparse", "spilled", "cluster"])
def test_a_long_table_gives_the_wide_ones_scores(run, request, small_blocks, monkeypatch, kind):
    options = request.getfixturevalue("cluster") if kind == "cluster" else []
    options = ["--memory", "40K"] if kind == "spilled" else options
    monkeypatch.setattr(pivoting, "_SMALL_CELLS", 0 if kind == "sparse" else 10**6)
    monkeypatch.setattr(pivoting, "_MOST_BAND_BYTES", 9000)
    outcome = run("reduce", long_file(COUNTS), *PIVOT, "--missing", "zero", "-k", 2, *options)
    assert outcome.rows[0] == ["sample", "site", "PC1", "PC2"]
    assert all((row[1] == "skin") == (int(row[0][1:]) % 3 == 0) for row in outcome.rows[1:])
    assert "'quality' left out" in outcome.err
    np.testing.assert_allclose(in_order(outcome), lapack(COUNTS)[1][:, :2], atol=1e-8)


@pytest.mark.parametrize("small", [0, 10**6])
def test_a_repeated_pair_is_named(run, monkeypatch, small):
    monkeypatch.setattr(pivoting, "_SMALL_CELLS", small)
    frame = long_frame(COUNTS, shuffled=False)
    pd.concat([frame, frame[3:4]]).to_csv("t.csv", index=False)
    outcome = run("reduce", "t.csv", *PIVOT, "--missing", "zero", "-q")
    outcome.fails(1, "'s0' in 'sample'", "'t3' in 'taxon'")


def test_an_absent_pair_is_missing(run):
    run("reduce", long_file(COUNTS), *PIVOT, "-q").fails(1, "missing cells", "--missing zero")
    report = run("explain-variance", "long.csv", *PIVOT, "--missing", "mean", "--json").json
    gaps = np.where(COUNTS == 0, np.nan, COUNTS)
    filled = np.where(COUNTS == 0, np.nanmean(gaps, axis=0), COUNTS)
    assert report["missing_cells"] == (COUNTS == 0).sum()
    assert report["components"][0]["variance"] == pytest.approx(lapack(filled)[0][0])


def test_a_table_of_mostly_absent_pairs_beyond_memory_is_refused(run):
    lines = "".join(f"r{i},c{i},1.5\n" for i in range(9000))
    table = write("t.csv", "a,b,x\n" + lines)
    outcome = run("reduce", table, "--pivot", "a,b,x", "--missing", "mean", "--memory", "1M")
    outcome.fails(1, "--missing zero")


def test_other_options_see_the_wide_table(run):
    options = ["--missing", "zero", "--where", "site=gut", "-x", "t1", "-l", "t0"]
    options += ["--min-rows", 5, "--report", "r.json"]
    outcome = run("loadings", long_file(COUNTS), *PIVOT, *options, "-k", 1)
    rows = COUNTS[np.arange(150) % 3 > 0, 2:]
    rows = rows[:, (rows > 0).sum(axis=0) >= 5]
    report = json.loads(Path("r.json").read_text())
    assert report["components"][0]["variance"] == pytest.approx(lapack(rows)[0][0])
    assert report["inputs"] == ["long.csv"]
    assert len(outcome.rows) == 1 + rows.shape[1]


def test_new_rows_need_no_line_for_every_feature(run):
    options = [*PIVOT, "--missing", "zero", "-k", 2, "--save-model", "m"]
    fitted = in_order(run("reduce", long_file(COUNTS), *options))
    new = np.where(np.isin(np.arange(150), [4, 9])[:, None], COUNTS, 0)
    found = in_order(run("transform", "m", long_file(new, "new.csv"), *PIVOT))
    np.testing.assert_allclose(found, fitted[[4, 9]], atol=1e-8)
    other = write("other.csv", "sample,taxon,count\ns1,u,1\ns1,v,2\n")
    run("transform", "m", other, *PIVOT).fails(1, "which the model has")


def test_dates_and_wavelengths_are_put_in_order(run):
    lines = ["2030-01-03,10,1", "2030-01-01,10,2", "2030-01-02,9,4", "2030-01-01,9,8"]
    table = write("t.csv", "day,nm,x\n" + "\n".join(lines))
    options = ["--pivot", "day,nm,x", "--missing", "zero", "--completed", "wide.csv"]
    assert run("reduce", table, *options).code == 0
    wide = pd.read_csv("wide.csv")
    assert (list(wide), wide["9"].tolist()) == (["day", "9", "10"], [8, 4, 0])


@pytest.mark.parametrize(
    ("options", "code", "mention"),
    [
        (["a,b"], 2, "ROW,COLUMN,VALUE"),
        (["a,b,y"], 2, "no column 'y'"),
        (["a,a,x"], 2, "three different"),
        (["a,x,b"], 1, "line 2"),
        (["a,gap,x"], 1, "line 3"),
        (["a,b,x", "-T"], 2, "--pivot"),
        (["a,b,x", "-c", "a"], 2, "is a label"),
    ],
)
def test_a_bad_pivot_is_refused_with_its_cause(run, options, code, mention):
    table = write("t.csv", "a,b,gap,x\nr,u,k,1\nr,v,,2\ns,u,k,4\ns,v,m,3\n")
    run("reduce", table, "-q", "--pivot", *options).fails(code, mention)


def test_a_data_frame_is_pivoted_from_python():
    found = pcatool.fit(long_frame(COUNTS), 2, pivot=["sample", "taxon", "count"], missing="zero")
    np.testing.assert_allclose(found.variances, lapack(COUNTS)[0][:2])
    families = found.model.recipe.columns_in.annotations["family"]
    assert families == [f"F{int(name[1:]) // 2}" for name in found.features]


def test_missing_zero_fills_any_table(run, store):
    gaps = np.where(RANDOM.random(COUNTS.shape) < 0.05, np.nan, COUNTS)
    options = ["--missing", "zero", "-k", 2, "--save-model", "m", "-o", "s.npy"]
    assert run("reduce", *store(gaps), *options).code == 0
    np.testing.assert_allclose(np.load("s.npy"), lapack(np.nan_to_num(gaps))[1][:, :2], atol=1e-8)
    assert run("reduce", write_table("w.csv", COUNTS), "-k", 2, "--save-model", "m").code == 0
    found = run("transform", "m", write_table("g.csv", gaps), "--missing", "zero").numbers()
    expected = run("transform", "m", write_table("z.csv", np.nan_to_num(gaps))).numbers()
    np.testing.assert_allclose(found, expected)

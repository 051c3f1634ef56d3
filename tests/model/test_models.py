from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from helpers import Read, correlated, lapack, write, write_table

import pcatool

COUNTS = np.random.default_rng(0).poisson(np.linspace(0.7, 4, 6), (120, 6)).astype(float)
NAMES = [f"r{i}" for i in range(120)]
PREPARATIONS = [
    "", "--scale", "--no-center", "--no-center --scale", "--whiten", "--ddof 0 --scale", "--log1p",
    "--normalize-rows 100", "--missing mean", "--missing drop-rows", "--missing drop-columns",
    "--missing mean --normalize-rows 10 --log1p --scale --whiten",
]  # fmt: skip


@pytest.mark.parametrize("form", ["csv", "mtx"])
@pytest.mark.parametrize("options", PREPARATIONS)
def test_reduce_transform_reconstruct_round_trips(run, options, form, small_blocks):
    table = COUNTS.copy()
    if "missing" in options:
        table[3, 1] = np.nan
    if form == "csv":
        fitted = write_table("t.csv", table, labels=NAMES)
        rows = [line.split(",") for line in Path(fitted).read_text().splitlines()]
        new = write("new.csv", "".join(",".join(row[::-1]) + "\n" for row in rows))
    else:
        scipy.io.mmwrite(fitted := "t.mtx", scipy.sparse.coo_array(table))
        new = fitted
    files = ["--save-model", "m.npz", "--reconstruction", "fitted.csv", "-o", "scores.csv"]
    assert run("reduce", fitted, *options.split(), *files).code == 0
    assert run("transform", "m.npz", new, "-o", "again.csv").code == 0
    assert run("reconstruct", "m.npz", "again.csv", "-o", "back.csv").code == 0
    numbered = {"label": ["1"]} if "drop-rows" in options else {}
    scores, again, back = (Read(f"{name}.csv", **numbered) for name in ("scores", "again", "back"))
    np.testing.assert_allclose(again.values, scores.values, atol=1e-10)
    assert again.labels == scores.labels == back.labels
    expected = {"drop-rows": np.delete(table, 3, 0), "drop-columns": np.delete(table, 1, 1)}.get(
        options.split(" ")[-1], np.where(np.isnan(table), np.nanmean(table, axis=0), table)
    )
    np.testing.assert_allclose(Read("fitted.csv", **numbered).values, expected, atol=1e-9)
    if "normalize" in options:
        expected *= (100 if "100" in options else 10) / expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(back.values, expected, atol=1e-9)


@pytest.fixture
def model(run):
    table = write(
        "t.csv", "n,a,year,b,junk\nx,1,2001,2,0\ny,4,2002,-9,0\nz,2,2001,9,1\nw,8,2003,3,1\n"
    )
    options = [
        "-l",
        "year",
        "-x",
        "junk",
        "--na",
        "-9",
        "--missing",
        "mean",
        "--save-model",
        "m.npz",
    ]
    return run("reduce", table, *options).rows


def test_the_model_remembers_labels_exclusions_and_missing_marks(run, model):
    assert run("transform", "m.npz", "t.csv").rows == model


def test_one_row_without_its_labels_gets_its_fitted_score(run, model):
    scores = run("transform", "m.npz", write("new.csv", "B,a\n,4\n")).numbers()
    assert scores[0] == pytest.approx(list(map(float, model[2][2:])))


def test_rows_without_a_header_are_taken_by_position_with_a_warning(run, model):
    outcome = run("transform", "m.npz", write("new.csv", "1,2\n"))
    assert outcome.numbers(header=False)[0] == pytest.approx(list(map(float, model[1][2:])))
    assert "no header" in outcome.err
    run("transform", "m.npz", write("new.csv", "1,2,3\n")).fails(1, "needs 2")


def test_reconstruct_refuses_the_scores_of_a_larger_fit(run, model):
    run("reconstruct", "m.npz", write("s.csv", "PC1,PC2,PC3\n1,2,3\n")).fails(1, "PC3")


def test_a_missing_feature_is_named(run, model):
    run("transform", "m.npz", write("new.csv", "n,a\nx,1\n")).fails(1, "'b'")


def test_a_late_fault_in_a_file_leaves_standard_output_empty(run, model, small_blocks):
    rows = "a,b\n" + "1,2\n" * 5000
    run("transform", "m.npz", write("new.csv", rows + "x,1\n")).fails(1, "line 5002")
    run("transform", "m.npz", write("new.csv", rows + "1,\n"), "--missing", "error").fails(
        1, "line 5002"
    )


def test_names_that_are_numbers_match_a_header_of_one_row(run):
    text = "1,2,3\n1,2,4\n2,2,1\n3,1,1\n5,4,4\n"
    fitted = run("reduce", write("t.csv", text), "--header", "--save-model", "m.npz")
    np.testing.assert_allclose(
        run("transform", "m.npz", write("n.csv", "3,2,1\n4,2,1\n")).numbers(), fitted.numbers()[:1]
    )


def test_svmlight_rows_need_not_use_every_index(run):
    fitted = run("reduce", write("a", "1 0:1 2:3\n0 1:2\n1 0:2 1:1 2:5\n"), "--save-model", "m.npz")
    found = run("transform", "m.npz", write("b", "0 1:2 7:1\n"))
    np.testing.assert_allclose(found.numbers(labels=1), fitted.numbers(labels=1)[1:2])


def test_a_transposed_table_matches_by_its_row_names(run):
    fitted = run(
        "reduce", write("t.csv", "g,s,t,u\na,1,2,4\nb,3,1,1\n"), "-T", "--save-model", "m.npz"
    )
    found = run("transform", "m.npz", write("n.csv", "g,u\nb,1\na,4\n"), "-T")
    assert found.rows[1][0] == "u"
    np.testing.assert_allclose(found.numbers(labels=1), fitted.numbers(labels=1)[2:])


def test_the_api_fits_arrays_sparse_matrices_and_paths_alike(run):
    table = correlated(60, 4)
    path, expected = Path(write_table("t.csv", table)), lapack(table)[1][:, :2]
    for data in (table, table.tolist(), scipy.sparse.coo_matrix(table), path, [path]):
        np.testing.assert_allclose(pcatool.fit(data, 2).transform(data), expected, atol=1e-10)
    pcatool.fit(path, 2).save("m.npz")
    np.testing.assert_allclose(run("transform", "m.npz", path).numbers(), expected, atol=1e-10)
    np.testing.assert_allclose(pcatool.load("m.npz").transform(table[0]), expected[:1], atol=1e-10)


def test_the_api_leaves_its_input_alone_and_raises_its_own_errors():
    table = correlated(60, 4)
    table[0, 0] = np.nan
    table.flags.writeable = False
    found = pcatool.fit(table, missing="mean", scale=True, backend="svd")
    assert found.transform(table).shape == (60, 4)
    for call in (
        lambda: pcatool.fit(table),
        lambda: found.transform(table[:, :3]),
        lambda: pcatool.fit([["a"]]),
    ):
        with pytest.raises(pcatool.PcaError):
            call()


def test_a_frame_is_matched_by_names_that_are_numbers():
    table = correlated(60, 3)
    frame = pd.DataFrame(table, columns=[400, 410, 420])
    fitted, turned = pcatool.fit(frame, 2), frame[[420, 410, 400]]
    np.testing.assert_allclose(fitted.transform(turned), lapack(table)[1][:, :2], atol=1e-10)


def test_a_compressed_model_opens(run):
    path = write_table("t.csv", correlated(60, 3))
    scores = run("reduce", path, "--save-model", "m.npz.gz").numbers()
    np.testing.assert_array_equal(run("transform", "m.npz.gz", path).numbers(), scores)


def test_scores_in_one_list_are_mapped_back_with_their_labels(run):
    table = correlated(20, 4)
    path = write_table("t.csv", table, labels=[f"r{row}" for row in range(20)])
    run("reduce", path, "--vector-column", "e", "-o", "s.parquet", "--save-model", "m.npz")
    outcome = run("reconstruct", "m.npz", "s.parquet", "-f", "csv")
    np.testing.assert_allclose(outcome.numbers(labels=1), table)

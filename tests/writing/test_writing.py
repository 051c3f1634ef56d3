import csv
import json
import os
import resource
import signal
import stat
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow.parquet
import pytest
from conftest import SAMPLES, spawn
from helpers import Read, correlated, lapack, write, write_table
from hypothesis import given
from hypothesis import strategies as st

from pcatool.data.block import Block
from pcatool.writing.arrow_tables import arrow_tables
from pcatool.writing.numbers import rounded
from pcatool.writing.options import Style
from pcatool.writing.sheet import Sheet

TABLE = correlated(300, 4)
LABELS = ["-1+1", "007", 'a,"b";c', " é中 ", "x\ty", "two\nlines", "<b>&_x000A_", "plain"]


@pytest.fixture
def labelled():
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        rows = ([LABELS[i % len(LABELS)], *row] for i, row in enumerate(TABLE.tolist()))
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([["name", *"abcd"], *rows])
    return "t.csv"


@pytest.mark.parametrize(
    "name",
    [
        "s.csv",
        "s.TSV",
        "s.txt",
        "s.parquet",
        "s.xlsx",
        "s.csv.gz",
        "s.xlsx.gz",
        "s.tsv.bz2",
        "s.csv.xz",
        "s.csv.zst",
    ],
)
def test_every_format_reads_back_to_the_same_floats_and_labels(run, labelled, name, small_blocks):
    run("reduce", labelled, "-o", "exact.npy")
    assert run("reduce", labelled, "-o", name).out == ""
    found = Read(name)
    np.testing.assert_array_equal(found.values, np.load("exact.npy"))
    np.testing.assert_allclose(found.values, lapack(TABLE)[1], atol=1e-10)
    assert found.labels["name"][:8] == LABELS
    assert found.features == ["PC1", "PC2", "PC3", "PC4"]


def test_other_programs_read_the_files(run, labelled):
    for name in ("s.csv", "s.xlsx", "s.parquet"):
        run("reduce", labelled, "-k", 1, "-o", name)
    with open("s.csv", newline="", encoding="utf-8") as file:
        assert [row[0] for row in csv.reader(file)][1:9] == LABELS
    assert pyarrow.parquet.read_table("s.parquet")["name"].to_pylist()[:8] == LABELS
    sheet = openpyxl.load_workbook("s.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].data_type, sheet["B2"].data_type) == ("-1+1", "s", "n")


def test_npy_warns_that_it_drops_the_labels(run, labelled):
    assert "'name'" in run("reduce", labelled, "-q", "-o", "s.npy").err


@pytest.mark.parametrize(
    ("delimiter", "written"), [(",", ","), (";", ","), ("\t", "\t"), (" ", "\t")]
)
def test_standard_output_follows_the_input(run, delimiter, written):
    table = write_table("t", TABLE, delimiter=delimiter)
    assert run("reduce", table, "-k", 2).out.startswith(f"PC1{written}PC2\n")


def test_csv2_has_semicolons_and_decimal_commas(run):
    table = write("t.csv", "n,a\nv1.0,1\nv2.0,2\n")
    assert run("reduce", table, "-f", "csv2").out == "n;PC1\nv1.0;-0,5\nv2.0;0,5\n"


def test_a_header_is_written_when_the_input_had_names(run):
    bare, named = write_table("a.csv", TABLE, header=False), write_table("b.csv", TABLE)
    assert len(run("reduce", bare, "--basis", "basis.csv").rows) == 300
    assert Path("basis.csv").read_text().startswith("feature,PC1,PC2,PC3,PC4\nx1,")
    assert run("reduce", bare, "--output-header").rows[0][0] == "PC1"
    assert len(run("reduce", named, "--no-output-header").rows) == 300


def test_reconstruction_has_the_columns_of_the_input_in_order(run):
    table = write("t.csv", "a,n,b,junk,c,g\n1,x,2,0,3,p\n4,y,1,0,7,q\n2,z,9,0,4,p\n8,w,3,0,1,q\n")
    run("reduce", table, "-x", "junk", "--scale", "--reconstruction", "r.csv", "--precision", 9)
    assert Path("r.csv").read_text().splitlines()[:2] == ["a,n,b,c,g", "1.0,x,2.0,3.0,p"]


def test_dropping_unlabelled_rows_numbers_the_rest(run, small_blocks):
    table = TABLE.copy()
    table[[0, 150]] = np.nan
    rows = run("reduce", write_table("t.csv", table), "--missing", "drop-rows").rows
    assert [row[0] for row in rows] == ["row", *(str(n) for n in range(2, 301) if n != 151)]


@given(st.floats(-1e300, 1e300), st.integers(1, 17))
def test_precision_is_significant_digits(value, digits):
    assert rounded(np.array([value]), digits)[0] == float(f"{value:.{digits}g}")


def test_out_dir_holds_every_result(run):
    outcome = run("reduce", SAMPLES / "plants.csv", "-k", 2, "--out-dir", "a/b")
    assert (outcome.code, outcome.out) == (0, "")
    names = ["basis.csv", "model.npz", "reconstruction.csv", "report.json", "scores.csv"]
    assert sorted(os.listdir("a/b")) == names
    report = json.loads(Path("a/b/report.json").read_text())
    assert (report["rows"], report["features"], report["label_columns"]) == (
        150,
        6,
        ["plant", "habitat"],
    )


@pytest.mark.parametrize(
    ("name", "start"),
    [("r.csv", "component,variance,ratio,cumulative"), ("r.txt", "300 rows"), ("r.json", "{")],
)
def test_the_report_follows_its_extension(run, name, start):
    run("reduce", write_table("t.csv", TABLE), "--report", name)
    assert Path(name).read_text().startswith(start)


@pytest.mark.parametrize("name", ["s.csv.gz", "s.xlsx", "s.parquet"])
def test_the_same_call_gives_the_same_bytes(run, labelled, name, small_blocks):
    def written():
        run("reduce", labelled, "-o", name, "--save-model", "m.npz", "--backend", "sparse-svd")
        return Path(name).read_bytes(), Path("m.npz").read_bytes()

    assert written() == written()


@pytest.mark.parametrize(
    ("options", "code", "mention"),
    [
        (["-o", "t.csv"], 2, "input"),
        (["--basis", "link.csv"], 2, "input"),
        (["--basis", "b.csv", "--report", "./b.csv"], 2, "both"),
        (["--out-dir", "d", "--basis", "d/scores.csv"], 2, "both"),
        (["-o", "nowhere/s.csv"], 1, "cannot write"),
        (["-o", "."], 1, "folder"),
        (["-o", "s.xls"], 2, ".xlsx"),
        (["--plot", "p.jpg"], 2, ".png"),
    ],
)
def test_a_bad_destination_is_refused_before_the_input_is_read(run, options, code, mention):
    os.symlink(write("t.csv", "not a table"), "link.csv")
    run("reduce", "t.csv", *options).fails(code, mention)
    assert sorted(os.listdir()) == ["link.csv", "t.csv"]


def test_a_full_disk_leaves_older_files_as_they_were():
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    table, old = write_table("t.csv", TABLE), [write(name, "old") for name in ("b.csv", "s.csv")]
    spawn("reduce", table, "--basis", "b.csv", "-o", "s.csv", preexec_fn=small_disk).fails(
        1, "s.csv", "space"
    )
    assert [Path(name).read_text() for name in old] == ["old", "old"]
    assert sorted(os.listdir()) == ["b.csv", "s.csv", "t.csv"]


def test_replacing_a_file_keeps_its_mode_and_its_links(run):
    os.chmod(write("private.csv", "old"), 0o600)
    os.symlink("private.csv", "link.csv")
    run("reduce", write_table("t.csv", TABLE), "-o", "link.csv")
    assert os.path.islink("link.csv")
    assert Path("private.csv").read_text().startswith("PC1")
    assert stat.S_IMODE(os.stat("private.csv").st_mode) == 0o600


@pytest.mark.parametrize(
    ("command", "name"),
    [("outliers", "outliers"), ("loadings", "loadings"), ("explain-variance", "variance")],
)
def test_a_folder_of_results_spares_an_input_named_like_one(run, command, name):
    os.mkdir("d")
    path = Path(write_table(f"d/{name}.csv", TABLE))
    before = path.read_bytes()
    run(command, path, "--out-dir", "d", "-f", "csv").fails(2, "overwrite an input")
    assert path.read_bytes() == before
    other = write_table("t.csv", TABLE)
    run(command, other, "--out-dir", "d", "-o", path).fails(2, "are both")


def test_the_report_lists_a_warning_about_the_main_result(run, labelled):
    run("reduce", labelled, "-o", "s.npy", "--report", "r.json")
    assert ".npy holds only numbers" in json.loads(Path("r.json").read_text())["warnings"][-1]


def test_a_very_wide_result_is_not_gathered_without_bound():
    names, piece = [f"x{column}" for column in range(50_000)], Block(np.zeros((2, 50_000)))
    pieces = iter([piece] * 400)
    arrow_tables(Sheet(names), Style("parquet"), pieces)
    assert (400 - len(list(pieces))) * piece.nbytes < 128 << 20

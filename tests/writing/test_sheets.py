"""What a table's cells become in each format: labels' types, gaps, vectors and formulas."""

import csv
import datetime
import io
import json
import os
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import polars
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from helpers import correlated, lapack, write, write_table
from hypothesis import given
from hypothesis import strategies as st

from pcatool.data.block import Block
from pcatool.data.labels import ArrowLabels, TextLabels
from pcatool.data.store import StreamStore
from pcatool.data.store.local import LocalStore
from pcatool.system.job import Job
from pcatool.system.resources import Resources
from pcatool.writing.files import Files
from pcatool.writing.formulas import without_formulas
from pcatool.writing.options import Style
from pcatool.writing.sheet import Sheet, write_sheet
from pcatool.writing.tables import write_parts

TABLE = correlated(50, 4)
READERS = {"parquet": pyarrow.parquet.read_table, "arrow": pyarrow.feather.read_table}
TYPED = {
    "id": pa.array([2**62, None, -3]),
    "small": pa.array([1, 2, None], pa.uint8()),
    "share": pa.array([0.1, None, 2], pa.float32()),
    "flag": pa.array([True, None, False]),
    "price": pa.array([Decimal("1.50"), None, Decimal("2.25")]),
    "day": pa.array([datetime.date(2020, 1, 2), None, datetime.date(2021, 3, 4)]),
    "time": pa.array([1, None, 3], pa.timestamp("ns", "UTC")),
    "text": pa.array(["", None, 'a"é'], pa.large_string()),
    "kind": pa.array(["x", None, "y"]).dictionary_encode(),
    "tags": pa.array([["a"], None, []], pa.list_(pa.field("element", pa.string()))),
    "nothing": pa.nulls(3),
}


def block_of(*columns):
    labels = [TextLabels.of_texts(c) if isinstance(c, list) else ArrowLabels(c) for c in columns]
    return Block(np.ones((len(columns[0]), 1)), tuple(labels))


def written(form, sheet, blocks, store=StreamStore, memory=1 << 30, **style):
    file = io.BytesIO()
    with Job(Resources(memory)) as job:
        write_sheet(sheet, store(job, blocks), Style(form, **style), file)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("form", READERS)
@pytest.mark.parametrize("memory", [1024, 1 << 30])
def test_labels_keep_their_types_and_nulls(form, memory, small_blocks):
    blocks = [block_of(*TYPED.values()).where(np.ones(3, bool))] * 150
    found = READERS[form](written(form, Sheet(["PC1"], list(TYPED)), blocks, LocalStore, memory))
    for name, cells in TYPED.items():
        assert found[name].combine_chunks().equals(pa.concat_arrays([cells] * 150)), name


@pytest.mark.parametrize("form", READERS)
@pytest.mark.parametrize("store", [StreamStore, LocalStore])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("one", "other", "kind", "cells"),
    [
        (pa.array([1, None], pa.int8()), pa.array([2**40]), "int64", [1, None, 2**40]),
        (pa.array([1, None]), pa.array([0.5]), "double", [1, None, 0.5]),
        (pa.nulls(2), pa.array([True]), "bool", [None, None, True]),
        (pa.array([1, None]), ["a"], "string", ["1", None, "a"]),
        (pa.array([2**60 + 1, None]), pa.array([0.5]), "string", [str(2**60 + 1), None, "0.5"]),
        (TYPED["flag"][:2], TYPED["day"][:1], "string", ["true", None, "2020-01-02"]),
        (pa.array(["a", None], pa.string_view()), ["b"], "string", ["a", None, "b"]),
        (TYPED["kind"][:2], pa.array(["z"]).dictionary_encode(), "dictionary", ["x", None, "z"]),
    ],
)  # fmt: skip
def test_inputs_that_disagree_get_a_type_that_loses_nothing(
    form, store, order, one, other, kind, cells, monkeypatch
):
    monkeypatch.setattr("pcatool.data.store.local.SLAB_BYTES", 8)
    blocks = [block_of(one), block_of(other)][::order]
    file = written(form, Sheet(["PC1"], ["id"]), blocks, store, 1024)
    found = READERS[form](file)["id"]
    assert kind in str(found.type)
    assert found.to_pylist() == (cells if order == 1 else cells[2:] + cells[:2])
    if form == "arrow":
        assert polars.read_ipc(file.getvalue())["id"].to_list() == found.to_pylist()


def test_stacked_files_keep_their_labels_types_from_end_to_end(run):
    for name, ids in (("a", pa.array([1, None, 3], pa.int8())), ("b", pa.array([2**40, 5, 6]))):
        table = pa.table({"id": ids, "day": TYPED["day"], "x": TABLE[:3, 0], "y": TABLE[:3, 1]})
        pyarrow.parquet.write_table(table, f"{name}.parquet")
    call = ["a.parquet", "b.parquet", "-l", "id"]
    run("reduce", *call, "-o", "s.parquet", "--save-model", "m.npz")
    run("transform", "m.npz", *call, "-o", "s.arrow")
    for form, read in READERS.items():
        assert read(f"s.{form}")["id"].to_pylist() == [1, None, 3, 2**40, 5, 6]
        assert read(f"s.{form}")["day"].type == pa.date32()


def test_parts_share_their_labels_types_and_their_warning():
    class Parted(LocalStore):
        def each_part(self, function):
            for index, block in enumerate(self.map(lambda block: block)):
                yield function(LocalStore(Job(Resources()), [block]), index)

    blocks = [block_of(pa.array([1, None])), block_of(["=a", "b"]), block_of(["=c"])]
    with Job(Resources()) as job:
        store, files = Parted(job, []), Files(job, [])
        store._references = [(store.spill_cache.put(block), block.rows) for block in blocks]
        for form in ("parquet", "csv"):
            paths = [f"{index}.{form}" for index in range(3)]
            write_parts(Sheet(["PC1"], ["id"]), store, Style(form), paths, files)
        files.commit()
    assert pyarrow.parquet.read_table("0.parquet")["id"].to_pylist() == ["1", None]
    assert len(job.warnings) == 1


def test_typed_numbers_are_numbers_in_a_workbook_unless_digits_would_go():
    file = written("xlsx", Sheet(["PC1"], list(TYPED)), [block_of(*TYPED.values())])
    _, first, second, third = openpyxl.load_workbook(file).active.values
    assert first[:6] == (str(2**62), 1, 0.1, True, 1.5, "2020-01-02")
    assert second == (None, 2, *[None] * 9, 1)
    assert third[:4] == (-3, None, 2, False)


def test_json_lines_keep_types_and_can_hold_a_vector():
    sheet, block = Sheet(['a"%s', "b"], list(TYPED), has_gaps=True), block_of(*TYPED.values())
    blocks = [block.with_values(np.array([[0.1, np.nan]] * 3))]
    first, second, third = map(json.loads, written("jsonl", sheet, blocks))
    assert list(first.values())[:6] == [2**62, 1, 0.1, True, 1.5, "2020-01-02"]
    assert second == dict.fromkeys([*TYPED, "b"]) | {"small": 2, 'a"%s': 0.1}
    assert (third["text"], third["kind"], third["tags"]) == ('a"é', "y", [])
    lines = written("jsonl", sheet, blocks, vector_column="v", dtype="float32")
    assert json.loads(lines.readline())["v"] == [0.1, None]


def test_json_lines_hold_the_same_floats(run, small_blocks):
    table = write_table("t.csv", TABLE, labels="ab" * 25)
    rows = [json.loads(line) for line in run("reduce", table, "-f", "jsonl").out.splitlines()]
    assert [row.pop("name") for row in rows] == list("ab" * 25)
    assert [list(row.values()) for row in rows] == run("reduce", table).numbers(labels=1).tolist()


def test_a_gap_is_an_empty_cell_where_the_sheet_has_gaps():
    sheet = Sheet(["a", "b"], ["n"], has_gaps=True)
    blocks = [Block(np.array([[np.nan, 1.25], [2, np.nan]]), (TextLabels.of_texts(["null", "y"]),))]
    assert written("csv", sheet, blocks, precision=2).read() == b"n,a,b\nnull,,1.2\ny,2.0,\n"
    aligned = written("csv", sheet, blocks, is_aligned=True).read().splitlines()
    assert aligned[1:] == [b"null         1.250", b"y     2.000"]
    for form, read in READERS.items():
        assert read(written(form, sheet, blocks))["a"].to_pylist() == [None, 2]
    rows = list(openpyxl.load_workbook(written("xlsx", sheet, blocks)).active.values)
    assert rows[1:] == [("null", None, 1.25), ("y", 2, None)]


def test_no_name_stands_twice_in_a_typed_format():
    assert Sheet(["a", "a_2"], ["a", "a"]).unique_header() == ["a", "a_3", "a_4", "a_2"]


def test_a_terminal_gets_columns_that_line_up_piece_by_piece():
    def blocks():
        values = np.array([[1.23456, 2e-3, 3e-9], [-1e-9, -4e-3, 1e-8]])
        yield Block(values, (TextLabels.of_texts(["中文字", "\x1b[2J"]),))
        yield Block(np.array([[-123.4, 0, 0]]), (TextLabels.of_texts(["=é"]),))

    shown = written("csv", Sheet(["a", "b", "c"], ["n"]), blocks(), is_aligned=True)
    assert shown.read().decode().splitlines() == [
        "n            a         b          c",
        "中文字   1.235   0.00200  3.000e-09",
        "\\x1b[2J  0.000  -0.00400  1.000e-08",
        "=é       -123.400   0.00000  0.000e+00",
    ]


@pytest.mark.parametrize("options", [[], ["-f", "csv"], ["--precision", 17]])
def test_only_a_terminal_with_no_format_asked_is_rounded(run, monkeypatch, options):
    call = ["reduce", write("t.csv", "n,a\nx,0\nlong,0.2469\n"), *options]
    piped = run(*call).out
    monkeypatch.setattr(os, "isatty", lambda descriptor: descriptor == 1)
    assert piped == "n,PC1\nx,-0.12345\nlong,0.12345\n"
    assert run(*call).out == (piped if options else "n        PC1\nx     -0.123\nlong   0.123\n")


@given(st.lists(st.tuples(*[st.text('a,"\n é', max_size=40)] * 2), min_size=1))
def test_any_labels_read_back_from_between_the_numbers(rows):
    numbers = np.random.default_rng(0).normal(size=(len(rows), 2))
    labels = tuple(map(TextLabels.of_texts, zip(*rows, strict=True)))
    keep = np.arange(len(rows)) != 1
    sheet, block = Sheet(["a", "b"], ["m", "n"], [0, 1]), Block(numbers, labels).where(keep)
    found = list(csv.reader(io.TextIOWrapper(written("csv", sheet, [block]), "utf-8", newline="")))
    expected = [[m, str(a), n, str(b)] for (m, n), (a, b) in zip(rows, numbers, strict=True)]
    assert found == [["m", "a", "n", "b"], *expected[:1], *expected[2:]]


@given(st.lists(st.text("=+-@(|!a5 é", max_size=4), min_size=1))
def test_only_formulas_get_an_apostrophe(texts):
    expected = ["'" + text if re.match(r"=|[-+@].*[(|!]", text) else text for text in texts]
    assert without_formulas(TextLabels.of_texts(texts)).texts() == expected


def test_formulas_in_delimited_files_are_disarmed_with_one_warning(run):
    labels = ["=2*3", "@SUM(1,2)", "-5", "+/+", "@name"]
    rows = "".join(f'"{label}",{i},{i * i}\n' for i, label in enumerate(labels))
    call = ["reduce", write("t.csv", "name,=a,b\n" + rows), "-q", "-l", "name", "--scale"]
    outcome = run(*call, "--out-dir", "d")
    assert outcome.err.count("--keep-formulas") == 1
    found = list(csv.reader(Path("d/reconstruction.csv").read_text().splitlines()))
    assert found[0] == ["name", "'=a", "b"]
    assert [row[0] for row in found[1:]] == ["'=2*3", "'@SUM(1,2)", *labels[2:]]
    assert "\n'=a," in Path("d/basis.csv").read_text()
    kept = run(*call, "--keep-formulas")
    assert kept.rows[1][0] == "=2*3"
    assert "formulas" not in kept.err + run(*call, "-o", "s.parquet").err
    assert pyarrow.parquet.read_table("s.parquet")["name"].to_pylist() == labels


@pytest.mark.parametrize("name", ["s.safetensors", "s.RDS", "s.h5", "s.pkl.gz", "s.csv.zip"])
def test_an_extension_of_another_format_is_refused(run, name):
    table = write_table("t.csv", TABLE)
    run("reduce", table, "-o", name).fails(2, "does not write", ".parquet")
    run("reduce", table, "--basis", name).fails(2, "does not write")
    assert run("reduce", table, "-o", "s.eigenvec").code == 0


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_dtype_is_for_scores_and_reconstruction(run, dtype):
    call = ["reduce", write_table("t.csv", TABLE), "--dtype", dtype]
    run(*call, "-o", "s.npy", "--reconstruction", "r.arrow", "--basis", "b.npy")
    assert (np.load("s.npy").dtype, np.load("b.npy").dtype) == (dtype, "float64")
    np.testing.assert_allclose(np.load("s.npy"), lapack(TABLE)[1].astype(dtype), atol=1e-12)
    rebuilt = pyarrow.feather.read_table("r.arrow")["f1"].to_numpy()
    assert rebuilt.dtype == dtype
    np.testing.assert_allclose(rebuilt, TABLE[:, 0].astype(dtype), atol=1e-12)
    np.testing.assert_array_equal(run(*call).numbers().astype(dtype), np.load("s.npy"))


def test_a_result_too_large_for_its_dtype_is_an_error(run):
    table = write_table("t.csv", TABLE * 1e5)
    run("reduce", table, "--dtype", "float16", "-o", "s.parquet").fails(1, "too large", "float16")
    assert os.listdir() == ["t.csv"]


@pytest.mark.parametrize("form", READERS)
def test_scores_as_one_vector_of_unit_length(run, form):
    table = write_table("t.csv", TABLE, labels="ab" * 25)
    options = ["--vector-column", "v", "--unit-length", "--basis", "b.csv"]
    run("reduce", table, "-k", 3, "-o", f"s.{form}", "--reconstruction", "r.npy", *options)
    found, scores = READERS[form](f"s.{form}"), lapack(TABLE)[1][:, :3]
    assert found.schema.names == ["name", "v"]
    expected = scores / np.linalg.norm(scores, axis=1, keepdims=True)
    np.testing.assert_allclose(found["v"].to_pylist(), expected, atol=1e-12)
    np.testing.assert_allclose(np.load("r.npy").mean(axis=0), TABLE.mean(axis=0))


def test_unit_length_holds_at_any_size():
    blocks = [Block(np.array([[3e200, 4e200], [0, 0], [-3e-200, 4e-200]]))]
    found = np.load(written("npy", Sheet(["a", "b"], rows=3), blocks, unit_length=True))
    np.testing.assert_allclose(found, [[0.6, 0.8], [0, 0], [-0.6, 0.8]])


@pytest.mark.parametrize("to", ["", "-o s.csv", "-o s.npy", "-f xlsx", "--out-dir d"])
def test_a_vector_column_is_refused_before_the_work_where_it_has_no_place(run, to):
    table = write("t.csv", "not a table")
    run("reduce", table, "--vector-column", "v", *to.split()).fails(2, "holds lists", "parquet")


def test_an_option_that_shapes_none_of_the_tables_is_refused(run):
    call = ["loadings", write_table("t.csv", TABLE), "--reconstruction", "r.csv"]
    assert run(*call, "--dtype", "float32").code == 0
    run(*call, "--unit-length").fails(2, "--unit-length is for scores")


def test_float16_vectors_cut_to_a_third_take_a_third_of_the_space(run):
    cells = np.random.default_rng(0).normal(size=2000 * 384).astype(np.float16)
    vectors = pa.table({"v": pa.FixedSizeListArray.from_arrays(cells, 384)})
    pyarrow.parquet.write_table(vectors, "t.parquet", use_dictionary=False)
    options = ["--dtype", "float16", "--vector-column", "v", "-o", "s.parquet"]
    assert run("reduce", "t.parquet", "-k", 128, *options).code == 0
    assert 0.3 < os.path.getsize("s.parquet") / os.path.getsize("t.parquet") < 0.36

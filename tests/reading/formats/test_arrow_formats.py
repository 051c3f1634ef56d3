"""Parquet, Arrow IPC and data frames, which take one road."""

import datetime
import decimal
import gzip
import os
import resource
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import spawn
from helpers import Listener, Read, correlated, lapack, write

import pcatool
from pcatool.data.block import stack_blocks
from pcatool.data.values import to_dense
from pcatool.errors import PcaError
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.opening import open_input
from pcatool.reading.options import Reading
from pcatool.reading.source import Selection
from pcatool.system.job import Job
from pcatool.system.resources import Resources

TABLE = correlated(600, 3)
NUMBERS = dict(zip("abc", TABLE.T, strict=True))


def parquet(table, name="t.parquet", **options):
    pq.write_table(pa.table(table), name, **options)
    return name


def ipc(table, new=pa.ipc.new_file, **options):
    with new("t.arrow", table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, 100)
    return "t.arrow"


def polars_ipc(table):
    pl.from_arrow(table).write_ipc("t.arrow")
    return "t.arrow"


FORMS = {
    "parquet": parquet,
    "row groups": lambda table: parquet(table, row_group_size=70),
    "ipc file": lambda table: ipc(table, compression="lz4"),
    "ipc stream": lambda table: ipc(table, pa.ipc.new_stream),
    "polars ipc": polars_ipc,
    "table": lambda table: table,
    "pandas": lambda table: table.to_pandas(),
    "polars": pl.from_arrow,
}


def load(item, resources=None, columns=(), **reading):
    """The table, all its rows as one block, and its labels by name."""
    with Job(resources or Resources()) as job:
        table = load_table(Inputs([item], Reading(**reading), ColumnOptions(columns)), job)
        whole = stack_blocks(list(table.store.map(lambda block: block)))
    return table, whole, dict(zip(table.columns.labels, whole.labels, strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_a_column_has_one_role_in_every_form(form):
    ids, flags = 2**60 + 7 * np.arange(600)[::-1], TABLE[:, 0] > 5
    names = [None, *(f"é{i}" for i in range(599))]
    kinds = pa.array(["x", "y"] * 300).dictionary_encode()
    columns = {"user_id": ids, "name": names, "kind": kinds, **NUMBERS, "ok": flags}
    table, whole, labels = load(FORMS[form](pa.table(columns)))
    assert list(table.columns.features) == ["a", "b", "c", "ok"]
    np.testing.assert_array_equal(whole.values, np.column_stack([TABLE, flags]))
    assert labels["user_id"].as_arrow().to_pylist() == ids.tolist()
    assert labels["name"].as_arrow().to_pylist() == names
    assert labels["kind"].texts() == ["x", "y"] * 300


@pytest.mark.parametrize("form", FORMS)
def test_a_float32_embedding_stays_float32_and_says_so(form):
    vectors = TABLE.astype("f4")
    columns = {"score": TABLE[:, 0], "v": pa.array(list(vectors))}
    table, whole, labels = load(FORMS[form](pa.table(columns)))
    assert whole.values.dtype == np.float32
    np.testing.assert_array_equal(whole.values, vectors)
    assert (list(labels), table.epsilon.tolist()) == (["score"], [2.0**-23] * 3)


@pytest.mark.parametrize("form", FORMS)
def test_each_column_has_its_own_rounding_and_marks_match_it(form):
    narrow = np.array([-999.9, 1, 2], "f4")
    columns = {"a": narrow, "b": [-999.9, float(narrow[0]), 3]}
    table, whole, _ = load(FORMS[form](pa.table(columns)), na=["-999.9"])
    np.testing.assert_array_equal(whole.values, [[np.nan, np.nan], [1, narrow[0]], [2, 3]])
    assert table.epsilon.tolist() == [2.0**-23, 2.0**-52]


@pytest.mark.parametrize("memory", [20_000, 1 << 30])
@pytest.mark.parametrize("group", [70, 600])
def test_float32_columns_stay_float32_at_any_memory(memory, group):
    name = parquet({n: v.astype("f4") for n, v in NUMBERS.items()}, row_group_size=group)
    values = load(name, Resources(memory, threads=2))[1].values
    assert values.dtype == np.float32
    np.testing.assert_array_equal(values, TABLE.astype("f4"))


def test_a_row_group_beyond_memory_is_read_by_way_of_a_file(monkeypatch):
    monkeypatch.setattr("pcatool.system.job._LEAST_WORKSPACE", 0)
    monkeypatch.setattr("pcatool.reading.formats.arrow.table._BATCH_BYTES", 2000)
    name = parquet({"name": list(map(str, range(600))), **NUMBERS})
    _, whole, labels = load(name, Resources(40_000, threads=2))
    np.testing.assert_array_equal(whole.values, TABLE)
    assert labels["name"].texts() == list(map(str, range(600)))


def test_labels_keep_their_types():
    day, noon = datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 12)
    typed = {
        "day": pa.array([day, None]),
        "at": pa.array([noon, noon], pa.timestamp("ns", "Europe/Paris")),
        "tags": pa.array([["a"], None]),
        "id": pa.array([None, 4], pa.uint8()),
    }
    _, whole, labels = load(parquet({**typed, "x": [decimal.Decimal("0.1"), None]}))
    np.testing.assert_array_equal(whole.values, [[0.1], [np.nan]])
    for name, array in typed.items():
        assert labels[name].as_arrow().equals(array)


INDEXES = {
    "sample": (pd.RangeIndex(1000, 1006, 2, name="sample"), ["1000", "1002", "1004"]),
    "": (pd.Index([0.5, 9, 2]), ["0.5", "9", "2"]),
    "month": (pd.period_range("1969-12", periods=3, freq="M", name="month"), None),
    "quarter": (pd.period_range("2020Q4", periods=3, freq="Q-MAR", name="quarter"), None),
    "week": (pd.period_range("2020-01-01", periods=3, freq="W-WED", name="week"), None),
}


@pytest.mark.parametrize("name", INDEXES)
def test_the_index_of_pandas_is_a_label(name):
    index, texts = INDEXES[name]
    frame = pd.DataFrame({"a": [1.5, 2, 7], "b": [3.5, 1, 2]}, index)
    for item in (frame, parquet(frame, row_group_size=2), ipc(pa.table(frame))):
        table, _, labels = load(item)
        assert list(table.columns.features) == ["a", "b"]
        assert labels[name].texts() == (texts or list(map(str, index)))


def test_periods_and_categories_are_labels_where_pandas_is_not_loaded():
    months = pd.period_range("2020-01", periods=3, freq="M")
    frame = pd.DataFrame({"p": months, "dose": pd.Categorical([5, 9, 5]), "a": [1.5, 2, 7]})
    rows = spawn("reduce", parquet(frame)).rows
    assert [row[:-1] for row in rows[:2]] == [["p", "dose"], ["2020-01", "5"]]


def test_slices_of_one_frame_stack_in_any_order():
    frame = pd.DataFrame(NUMBERS)
    first, second = parquet(frame[:300], "1"), parquet(frame[300:], "2")
    assert (Read(first, second).labels, Read(first, second).warnings) == ({}, [])
    assert Read(second, first).labels[""][299:301] == ["599", "0"]


def test_tensors_and_lists_of_lists_are_flattened():
    cubes = TABLE.reshape(100, 3, 6)
    for column in (pa.FixedShapeTensorArray.from_numpy_ndarray(cubes), pa.array(cubes.tolist())):
        np.testing.assert_array_equal(Read(parquet({"t": column})).values, cubes.reshape(100, 18))


def test_a_list_of_texts_from_polars_is_a_label_that_reaches_parquet(run):
    tags = [["a tag too long to be stored in its view"] * (1 + i % 3) for i in range(600)]
    run("reduce", polars_ipc(pa.table({"tags": tags, **NUMBERS})), "-o", "s.parquet")
    assert pq.read_table("s.parquet")["tags"].to_pylist() == tags


def test_ragged_tags_are_a_label_and_a_fault_in_a_late_vector_has_its_row():
    tags = [list(range(1 + i % 3)) for i in range(600)]
    assert Read(parquet({"tags": tags, **NUMBERS})).features == ["a", "b", "c"]
    vectors = [None] * 300 + TABLE.tolist()
    assert np.isnan(Read(parquet({"v": vectors})).values).sum() == 900
    vectors[777] = [1.0]
    with pytest.raises(PcaError, match=r"row 778.*1 numbers where others have 3"):
        Read(parquet({"v": vectors}, row_group_size=100))


@pytest.mark.parametrize("size", [3, 500])
def test_the_vectors_of_spark(size):
    def sparse(indices, values):
        return {"type": 0, "size": size, "indices": indices, "values": values}

    def column(vectors):
        # Left to infer the type, older releases of Arrow sort the fields by name.
        lists = {"indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
        return pa.array(vectors, pa.struct({"type": pa.int8(), "size": pa.int32(), **lists}))

    dense = {"type": 1, "size": None, "indices": None, "values": [7.0] * size}
    vectors = [sparse([0, 2], [1.0, 2.0])] * 6 + [sparse([], []), dense, None]
    expected = np.zeros((9, size))
    expected[:6, [0, 2]], expected[7], expected[8] = [1, 2], 7, np.nan
    found = Read(parquet({"features": column(vectors), "y": np.arange(9.0)}))
    np.testing.assert_array_equal(found.values, expected)
    assert found.is_sparse == (size == 500)
    with pytest.raises(PcaError, match="beyond its size"):
        Read(parquet({"features": column([sparse([size], [1.0])])}))


def test_text_that_spells_numbers_is_a_feature_unless_they_are_codes():
    texts = {"zone": ["007", "8", "9"], "a": ["1.5", "NA", "2"]}
    found = Read(parquet({**texts, "b": [1.5, 2, 3]}))
    assert (found.features, len(found.warnings)) == (["a", "b"], 0)
    np.testing.assert_array_equal(Read("t.parquet", columns=["a"]).values, [[1.5], [np.nan], [2]])
    assert Read(parquet({"name": ["x", "y", "z"], "a": texts["a"]})).features == ["a"]
    with pytest.raises(PcaError, match=r"row 1, column 'name': 'x' is not"):
        Read("t.parquet", columns=["name"])


def test_a_page_that_fails_its_checksum_is_refused(run):
    options = {"write_page_checksum": True, "compression": None, "use_dictionary": False}
    content = bytearray(Path(parquet(NUMBERS, **options)).read_bytes())
    content[1000] ^= 1
    run("reduce", write("t.parquet", bytes(content))).fails(1, "checksum")


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_comes_through_a_pipe_and_is_refused_when_cut(run, new):
    content = Path(ipc(pa.table(NUMBERS), new)).read_bytes()
    assert spawn("explain-variance", "--json", stdin=content).json["rows"] == 600
    run("reduce", write("cut", content[:-500])).fails(1, "cut short")


def test_a_folder_of_parts_has_its_keys_as_labels(run):
    folders = ["k=2/site=a%2Fb", "k=10/site=__HIVE_DEFAULT_PARTITION__", "k=10/site=c"]
    for folder, rows in zip(folders, np.split(TABLE, 3), strict=True):
        os.makedirs(f"d/{folder}")
        for number, half in zip((9, 10), np.split(rows, 2), strict=True):
            columns = dict(zip("abc", half.T, strict=True))
            note = ["x" if number == 10 else None] * 100
            parquet({**columns, "note": note}, f"d/{folder}/part.{number}.parquet")
        write(f"d/{folder}/.part.9.parquet.crc", "crc")
    write("d/_SUCCESS", "")
    _, whole, labels = load("d")
    np.testing.assert_array_equal(whole.values, TABLE)
    assert labels["k"].as_arrow().to_pylist()[::200] == [2, 10, 10]
    assert labels["site"].as_arrow().to_pylist()[::200] == ["a/b", None, "c"]
    assert labels["note"].as_arrow().to_pylist()[:200:100] == [None, "x"]
    parquet({"a": [1.0]}, "d/k=2/other.parquet")
    run("reduce", "d").fails(1, "not parts of one table", "other.parquet")


@pytest.mark.parametrize("form", ["row groups", "ipc file"])
def test_spans_add_up_to_the_whole(form):
    name = FORMS[form](pa.table(pd.DataFrame(NUMBERS, pd.RangeIndex(5, 605))))
    with Listener() as job:
        source = open_input(name, Reading(), job)
        spans = (source.extent[:2], source.extent[2:])
        parts = [p for span in spans for p in source.parts(Selection(np.arange(3), [3]), span)]
    whole = stack_blocks([part.block for part in parts])
    np.testing.assert_array_equal(whole.values, TABLE)
    assert whole.labels[0].texts() == list(map(str, range(5, 605)))


def test_more_files_than_descriptors():
    def cap():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    os.mkdir("d")
    names = [
        parquet({n: v[i::60] for n, v in NUMBERS.items()}, f"d/{i}.parquet") for i in range(60)
    ]
    packed = [write(Path(n).name, gzip.compress(Path(n).read_bytes())) for n in names]
    assert (
        spawn("explain-variance", *names, *packed, "d", "--json", preexec_fn=cap).json["rows"]
        == 1800
    )


def test_a_frame_of_numbers_is_not_copied_and_default_names_are_none():
    tall = correlated(400_000, 3)
    for frame in (pd.DataFrame(tall, columns=list("abc")), pd.DataFrame(tall)):
        with Listener() as job:
            table = load_table(Inputs([frame], Reading(), ColumnOptions()), job)
            assert all(table.store.map(lambda block: np.shares_memory(block.values, tall)))
        assert table.columns.named == ("a" in frame)


def test_the_odd_columns_of_pandas():
    frame = pd.DataFrame({
        "marks": [1.5, "?", 3], "nullable": pd.array([1, None, 4], "Int64"),
        "yes": pd.array([True, None, False], "boolean"), "any": np.array([1, None, 2.5], object),
        "sparse": pd.arrays.SparseArray([0, 0, 2.0]), "mixed": ["a", 1, None],
        "bin": pd.cut([1, 2, 9], [0, 5, 10]),
    })  # fmt: skip
    _, whole, labels = load(frame)
    gaps = [np.nan] * 4
    np.testing.assert_array_equal(
        to_dense(whole.values), [[1.5, 1, 1, 1, 0], [*gaps, 0], [3, 4, 0, 2.5, 2]]
    )
    assert labels["mixed"].as_arrow().to_pylist() == ["a", "1", None]
    assert labels["bin"].texts() == ["(0, 5]", "(0, 5]", "(5, 10]"]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_with_text_is_fitted_and_transformed(make):
    frame = make({"id": np.arange(600) * 3, "name": ["x"] * 600, **NUMBERS})
    variances, scores = lapack(TABLE)
    fitted = pcatool.fit(frame)
    np.testing.assert_allclose(fitted.variances, variances)
    np.testing.assert_allclose(fitted.transform(frame), scores, atol=1e-9)

"""Formats other than plain text, compression, and the limits."""

import bz2
import datetime
import gzip
import json
import lzma
import os
import pickle
import resource
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse
from conftest import spawn
from helpers import Read, correlated, write, write_table

from pcatool.errors import PcaError
from pcatool.reading import limits

TABLE = correlated(400, 4)
COMPRESS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", COMPRESS)
def test_compression_is_told_from_the_content_and_a_cut_archive_is_refused(run, name):
    plain = Path(write_table("t.csv", TABLE)).read_bytes()
    packed = COMPRESS[name](plain[:9000]) + COMPRESS[name](plain[9000:])
    np.testing.assert_array_equal(Read(write("packed", packed)).values, TABLE)
    run("reduce", write("cut", packed[:-20])).fails(1, name, "cut short")


@pytest.mark.parametrize(
    "array", [TABLE, np.asfortranarray(TABLE), TABLE.astype(">f4"), TABLE > 5, TABLE[:, 0]]
)
def test_npy(array, monkeypatch):
    monkeypatch.setattr("pcatool.reading.formats.numpy.npy.SLAB_BYTES", 1000)
    np.save("t.npy", array)
    np.testing.assert_array_equal(Read("t.npy").values, array.reshape(400, -1))


def test_nan_in_a_matrix_is_missing_and_infinity_an_error(run):
    for value, mention in ((np.nan, "1 missing cell"), (np.inf, "infinite")):
        table = TABLE.copy()
        table[6, 2] = value
        np.save("t.npy", table)
        run("reduce", "t.npy").fails(1, mention, "row 7, column 3")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_nothing_is_unpickled(run):
    np.save("t.npy", np.array([Trap()]))
    np.savez("t.npz", np.array([Trap()]))
    for name in ("t.npy", "t.npz", write("t.pkl", pickle.dumps(Trap()))):
        run("reduce", name).fails(1)
        run("transform", name, name).fails(1)
    assert not Path("sprung").exists()


def test_parquet_columns_keep_their_roles():
    columns = {
        "id": [7, 8, 9], "name": ["é", None, "z"], "a": [1.5, None, 3.0], "b": [1, 2, 4],
        "day": [datetime.date(2024, 1, d) for d in (1, 2, 3)], "flag": [True, False, True],
    }  # fmt: skip
    pyarrow.parquet.write_table(pyarrow.table(columns), "t.parquet", row_group_size=2)
    found = Read("t.parquet")
    np.testing.assert_array_equal(found.values, [[1.5, 1, 1], [np.nan, 2, 0], [3, 4, 1]])
    assert found.labels == {
        "id": ["7", "8", "9"], "name": ["é", "", "z"],
        "day": ["2024-01-01", "2024-01-02", "2024-01-03"],
    }  # fmt: skip


def write_records(form, records):
    if form == "jsonl":
        return write("t.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), "t.parquet")
    return "t.parquet"


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
def test_an_embedding_is_the_features_and_the_rest_are_labels(form, small_blocks):
    records = [
        {"text": f"t{i}", "year": 2000 + i, "v": row} for i, row in enumerate(TABLE.tolist())
    ]
    found = Read(write_records(form, records))
    np.testing.assert_array_equal(found.values, TABLE)
    assert found.features == ["v_1", "v_2", "v_3", "v_4"]
    assert found.labels["year"][-1] == "2399"
    assert Read(write_records(form, records), columns=["v,year"]).values.shape == (400, 5)
    records[300]["v"] = [1.0]
    with pytest.raises(PcaError, match=r"(row|line) 301.*1 numbers where others have 4"):
        Read(write_records(form, records))


def test_json_lines_in_any_key_order_with_gaps(run):
    lines = '{"a": 1, "b": 2, "n": "x"}\n\n{"n": "y", "b": NaN, "a": 3}\n{"b": 5, "a": "6"}\n'
    found = Read(write("t.jsonl", lines))
    np.testing.assert_array_equal(found.values, [[1, 2], [3, np.nan], [6, 5]])
    run("reduce", "t.jsonl").fails(1, "line 3")
    run("reduce", write("t.jsonl", lines + '{"a": "x", "b": 1}\n')).fails(1, "line 5", "'x'")
    run("reduce", write("t.jsonl", lines + '{"a": \n')).fails(1, "line 5", "not JSON")


def test_a_workbook_is_read_like_text(run):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("Data")
    rows = [["Title"], [], ["id", "day", 'a "b"', "c"], [7, datetime.date(2024, 1, 2), 0.1, 3]]
    for row in [*rows, [8, "x,\ny", 2.5, 1e-20], ["Total", None, 2.6, 3]]:
        sheet.append(row)
    book.create_sheet("Bad").append(["a", "b"])
    for row in ([1, 2], [3, "#DIV/0!"], [4, 5]):
        book["Bad"].append(row)
    book.save("t.xlsx")
    found = Read("t.xlsx")
    assert (found.features, found.values.tolist()) == (['a "b"', "c"], [[0.1, 3], [2.5, 1e-20]])
    assert found.labels == {"id": ["7", "8"], "day": ["2024-01-02", "x,\ny"]}
    run("reduce", "t.xlsx", "--sheet", "3").fails(1, "line 3", "#DIV/0!")
    run("reduce", "t.xlsx", "--sheet", "Other").fails(2, "'Data'")


SPARSE = scipy.sparse.random_array((90, 90), density=0.2, rng=0).tocsc()


@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        (SPARSE[:, :30], {}),
        (SPARSE + SPARSE.T, {"symmetry": "symmetric"}),
        (SPARSE - SPARSE.T, {"symmetry": "skew-symmetric"}),
        ((SPARSE * 900).astype(int), {}),
        ((SPARSE > 0).astype(float), {"field": "pattern"}),
        (SPARSE[:, :30].toarray(), {}),
        ((SPARSE + SPARSE.T).toarray(), {"symmetry": "symmetric"}),
        ((SPARSE - SPARSE.T).toarray(), {"symmetry": "skew-symmetric"}),
    ],
)
def test_matrix_market_as_scipy_writes_it(matrix, options, small_blocks, monkeypatch):
    monkeypatch.setattr("pcatool.reading.formats.sparse.SPARSE_BLOCK_CELLS", 200)
    scipy.io.mmwrite("t.mtx", matrix, **options)
    found, dense = Read("t.mtx"), scipy.sparse.csr_array(matrix).toarray()
    np.testing.assert_array_equal(found.values, dense)
    np.testing.assert_array_equal(Read("t.mtx", transpose=True).values, dense.T)
    assert found.is_sparse == scipy.sparse.issparse(matrix)


@pytest.mark.parametrize(
    ("field", "body", "mention"),
    [
        ("real", "1 1 1,7\n2 2 1\n", "line 3"),
        ("integer", "1 1 1\n2 2 1.7\n", "line 4"),
        ("real", "1 1 1\n3 2 1\n", "line 4"),
        ("real", "1 1 1\n2 2\n", "line 4"),
        ("real", "1 1 1\n", "only 1"),
        ("real", "1 1 1\n1 2 1\n2 2 1\n", "has more"),
        ("complex", "1 1 1 0\n2 2 1 0\n", "real"),
    ],
)
def test_bad_matrix_market_is_refused(run, field, body, mention):
    text = f"%%MatrixMarket matrix coordinate {field} general\n2 2 2\n{body}"
    run("reduce", write("t.mtx", text)).fails(1, mention)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr"])
def test_scipy_npz(form):
    scipy.sparse.save_npz("t.npz", SPARSE.asformat(form))
    found = Read("t.npz")
    np.testing.assert_array_equal(found.values, SPARSE.toarray())
    assert found.is_sparse


def test_an_npz_whose_indices_lie_is_refused(run):
    np.savez(
        "t.npz", format="csr", shape=[2, 2], data=[1.0, 2], indices=[0, 9**9], indptr=[0, 1, 2]
    )
    run("reduce", "t.npz").fails(1, "not a sound")


def test_a_10x_folder_has_its_cells_as_named_rows():
    os.mkdir("cells")
    matrix = "%%MatrixMarket matrix coordinate integer general\n3 2 3\n3 1 5\n1 2 7\n2 2 1\n"
    genes = "E1\tACTB\tGene\nE2\tDUP\tGene\nE3\tDUP\tGene\n"
    for name, text in (
        ("matrix.mtx", matrix),
        ("features.tsv", genes),
        ("barcodes.tsv", "AC\nGT\n"),
    ):
        write(f"cells/{name}.gz", gzip.compress(text.encode()))
    found = Read("cells")
    assert found.values.tolist() == [[0, 0, 5], [7, 1, 0]]
    assert (found.features, found.labels) == (["ACTB", "E2", "E3"], {"barcode": ["AC", "GT"]})


def write_10x(folder, prefix=""):
    os.makedirs(folder, exist_ok=True)
    scipy.io.mmwrite(
        f"{folder}/{prefix}matrix.mtx", scipy.sparse.coo_array([[1, 2], [3, 0], [9, 8]])
    )
    features = "E1\tA\tGene Expression\nE2\tB\tGene Expression\nC\tC\tAntibody Capture\n"
    write(f"{folder}/{prefix}features.tsv", features)
    write(f"{folder}/{prefix}barcodes.tsv", f"{prefix}AC\n{prefix}GT\n")


def test_of_10x_features_only_genes_are_read_unless_others_are_named():
    write_10x("cells")
    write("cells/._matrix.mtx", b"\0\5\x16\7")
    found = Read("cells")
    assert (found.features, found.values.tolist()) == (["A", "B"], [[1, 3], [2, 0]])
    assert "1 of 'Antibody Capture'" in found.notes[0]
    assert Read("cells", columns=["C"]).values.tolist() == [[9], [8]]


def test_10x_samples_that_share_a_folder_are_told_by_their_prefixes(run):
    write_10x("geo", "GSM1_")
    assert Read("geo").labels == {"barcode": ["GSM1_AC", "GSM1_GT"]}
    write_10x("geo", "GSM2_")
    run("reduce", "geo").fails(1, "more than one sample", "--input-format 10x")
    both = Read("geo/GSM1_matrix.mtx", "geo/GSM2_matrix.mtx", input_format="10x")
    assert both.labels["barcode"] == ["GSM1_AC", "GSM1_GT", "GSM2_AC", "GSM2_GT"]
    assert "its rows are the genes" in Read("geo/GSM1_matrix.mtx").warnings[0]
    os.remove("geo/GSM2_barcodes.tsv")
    run("reduce", "geo/GSM2_matrix.mtx", "--input-format", "10x").fails(1, "GSM2_barcodes.tsv")


def test_matrix_market_of_unsigned_integers():
    text = "%%MatrixMarket matrix coordinate unsigned-integer general\n2 2 2\n1 1 4\n2 2 7\n"
    assert Read(write("t.mtx", text)).values.tolist() == [[4, 0], [0, 7]]


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8"])
@pytest.mark.parametrize("mark", ["-999.9", "-inf", "0.1"])
def test_a_mark_for_missing_matches_as_the_type_stores_it(dtype, mark):
    np.save("t.npy", np.array([[float(mark), 0], [1, 2]], dtype))
    found = Read("t.npy", na=[mark, "1e-300", "1e300"])
    np.testing.assert_array_equal(found.values, [[np.nan, 0], [1, 2]])


def test_svmlight(run):
    found = Read(write("a", "# made up\n+1 qid:3 1:0.5 3:2 # note\n-1\n\n2 2:1e3\n"))
    assert found.values.tolist() == [[0.5, 0, 2], [0, 0, 0], [0, 1000, 0]]
    assert found.labels == {"target": ["+1", "-1", "2"]}
    assert Read("a", write("b", "1 0:4 4:1\n")).values[[0, 3]].tolist() == [
        [0, 0.5, 0, 2, 0],
        [4, 0, 0, 0, 1],
    ]
    run("reduce", write("c", "1 1:2\n1 1:3 2:x\n")).fails(1, "line 2", "'2:x'")


def test_clock_times_are_not_svmlight():
    assert Read(write("t", "1.5 12:30\n2.5 12:45\n")).labels == {"x2": ["12:30", "12:45"]}


def test_telling_the_format_does_not_hang_on_blank_lines():
    assert len(Read(write("t", "1.5\n\n \n2\r\n\r\n" * 400)).values) == 800


@pytest.mark.parametrize("form", ["parquet", "npy", "xlsx"])
def test_binary_formats_come_through_a_pipe_and_are_refused_when_cut(run, form):
    table = write_table("t.csv", TABLE)
    assert run("reduce", table, "-o", f"scores.{form}").code == 0
    content = Path(f"scores.{form}").read_bytes()
    assert spawn("explain-variance", "--json", stdin=content).json["rows"] == 400
    run("reduce", write(f"cut.{form}", content[:-99])).fails(1, "cut short")


def npy_declaring(shape):
    with open("t.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    return "t.npy"


def npz_declaring(shape):
    with zipfile.ZipFile("t.npz", "w") as archive:
        archive.write(npy_declaring(shape))
    return "t.npz"


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("t.xlsx")
    return "t.xlsx"


BANNER = "%%MatrixMarket matrix coordinate real general\n"
OVERSIZED = {
    "rows": lambda: write("t", BANNER + "4000000000 5 1\n1 1 1\n"),
    "empty rows": lambda: write("t", BANNER + "400000000 5 1\n1 1 1\n"),
    "columns": lambda: write("t", BANNER + "5 4000000000 1\n1 1 1\n"),
    "entries": lambda: write("t", BANNER + "5 5 9000000000\n1 1 1\n"),
    "index": lambda: write("t", "1 1:1 99999999999:1\n"),
    "unused indices": lambda: write("t", "1 1:1 9999999:2\n0 2:1\n1 1:3\n"),
    "unused shape": lambda: write("t", BANNER + "100000000 9000000 2\n1 1 1\n2 2 3\n"),
    "keys": lambda: write("t", "".join(f'{{"k{i}": 1}}\n' for i in range(20_000))),
    "npy": lambda: npy_declaring((10**9, 10**3)),
    "npz": lambda: npz_declaring((10**9, 10**3)),
    "sheet": far_cell,
    "line": lambda: write("t", gzip.compress(b"1," * (1 << 20)) * 300),
    "late line": lambda: write(
        "t", gzip.compress(b"1,2\n" * 10**5) + gzip.compress(b"1" * 2**21) * 300
    ),
    "quote": lambda: write("t", gzip.compress(b'1,2\n"') + gzip.compress(b"1,2\n" * 2**19) * 300),
    "zeros": lambda: write("t", gzip.compress(bytes(1 << 21)) * 300),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_past_a_limit_the_refusal_is_clear_under_a_memory_cap(name):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 29, 3 << 29))

    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    outcome = spawn("reduce", OVERSIZED[name](), "--threads", 2, preexec_fn=cap, env=environment)
    outcome.fails(1)
    assert "ran out of memory" not in outcome.err


def test_too_many_columns_of_text_are_refused(run, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 3)
    run("reduce", write_table("t.csv", TABLE)).fails(1, "4 columns", "limit")

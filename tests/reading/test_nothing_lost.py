"""Files that hold more, or other, than their names and first lines suggest."""

import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas
import pyarrow
import pyarrow.compute
import pyarrow.feather
import pyreadstat
import pytest
import scipy.sparse
from helpers import Read, correlated, csv_text, fileset, read_text, write
from scipy.spatial.distance import pdist, squareform

from pcatool import PcaError

TABLE = correlated(30, 4).round(3)
CSV = csv_text("abcd", *TABLE)


def part(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pandas.DataFrame(rows, columns=list("abcd")).to_parquet(path)


def test_every_parquet_file_of_a_folder_is_a_part():
    for name, rows in zip(["a.parquet.gzip", "b/c/d", "e.snappy"], np.split(TABLE, 3), strict=True):
        part(f"parts/{name}", rows)
    for name, content in {"_SUCCESS": "", "b_$folder$": "", "README.md": "Some parts."}.items():
        write(f"parts/{name}", content)
    assert Read("parts").values.tolist() == TABLE.tolist()
    write("parts/more.csv", CSV)
    with pytest.raises(PcaError, match=r"more\.csv.*not one"):
        Read("parts")


@pytest.mark.parametrize("name", ["citations.csv", "README.txt", "license_fees.csv", "t.names"])
def test_every_table_in_a_zip_counts(name):
    def zipped(content):
        with zipfile.ZipFile("t.zip", "w") as archive:
            archive.writestr("t.csv", CSV)
            archive.writestr(name, content)
        return "t.zip"

    assert len(Read(zipped("Made up, as a test.\nNo rights, no duties.\n")).values) == 30
    with pytest.raises(PcaError, match="not of one table"):
        Read(zipped(CSV))


@pytest.mark.parametrize(
    ("extension", "change"),
    [
        (".fam", lambda text: text.replace("\n", " 1.5 x\n")),
        (".fam", lambda text: text.replace("\n", " 1.5\n", 2)),
        (".fam", lambda text: "#FID IID PAT MAT SEX P\n" + text),
        (".bim", lambda text: text.replace("\t0\t", "\t")),
    ],
)
def test_filesets_with_other_columns_are_read(extension, change):
    calls = np.random.default_rng(0).binomial(2, 0.4, (9, 20))
    usual, path = Read(fileset("g", calls)), Path(f"g{extension}")
    path.write_text(change(path.read_text()))
    found = Read("g.bed")
    assert (found.features, found.labels) == (usual.features, usual.labels)


def test_a_layer_picks_the_genome_of_a_10x_file():
    with h5py.File("t.h5", "w") as file:
        for genome, factor in (("human", 1), ("mouse", 2)):
            counts = scipy.sparse.csr_array(factor * np.eye(3, 4, dtype=int))
            arrays = {"data": counts.data, "indices": counts.indices, "indptr": counts.indptr}
            names = {"genes": list("abcd"), "gene_names": list("ABCD"), "barcodes": list("xyz")}
            for key, value in {**arrays, **names, "shape": [4, 3]}.items():
                file[f"{genome}/{key}"] = value
    assert Read("t.h5", layer="mouse").values.sum() == 6
    with pytest.raises(PcaError, match="--layer: 'human', 'mouse'"):
        Read("t.h5")


@pytest.mark.parametrize(
    ("kind", "declared", "stored", "text"),
    [
        ("sav", "MOYR8", 14_231_462_400, "2033-10-05"),
        ("sav", "DATE11", 14_231_462_400, "2033-10-05"),
        ("dta", "%tm", 852, "2031-01"),
        ("dta", "%tq", 285, "2031Q2"),
        ("dta", "%tdnn/dd/CCYY", 26_012, "2031-03-21"),
    ],
)
def test_a_date_is_a_label_by_its_declared_format_however_late_it_starts(
    kind, declared, stored, text
):
    frame = pandas.DataFrame({"a": np.arange(400) % 7 / 2, "paid": [np.nan] * 399 + [stored]})
    getattr(pyreadstat, f"write_{kind}")(frame, f"t.{kind}", variable_format={"paid": declared})
    found = Read(f"t.{kind}")
    assert (found.features, found.labels["paid"][-2:]) == (["a"], ["", text])


def test_run_ends_and_list_views_are_read_as_their_values():
    runs = pyarrow.compute.run_end_encode(pyarrow.array(np.repeat(TABLE[:10, 0], 3)))
    pyarrow.feather.write_feather(pyarrow.table({"a": runs, "b": TABLE[:, 1]}), "runs.arrow")
    assert Read("runs.arrow").values[:, 0].tolist() == runs.to_pylist()
    views = pyarrow.array(TABLE.tolist(), pyarrow.large_list_view(pyarrow.float64()))
    pyarrow.feather.write_feather(pyarrow.table({"v": views}), "views.arrow")
    assert Read("views.arrow").values.tolist() == TABLE.tolist()


SPECTRA = np.random.default_rng(0).normal(0.5, 0.05, (15, 24)).round(4)
WAVENUMBERS = np.arange(4000, 3760, -10)
NAMED = [[f"s{at}", *row] for at, row in enumerate(SPECTRA)]


@pytest.mark.parametrize(
    "header",
    [
        [["cm-1", *WAVENUMBERS], ["nm", *(1e7 / WAVENUMBERS).round(2)]],
        [["nm", *(1e7 / WAVENUMBERS).round(2)], ["cm-1", *WAVENUMBERS]],
        [["time", *(f"T{at}" for at in range(24))], ["", *(101 + np.arange(24) ** 2)]],
    ],
)
def test_several_lines_of_numbers_can_be_header(run, header):
    found = read_text(csv_text(*header, *NAMED))
    assert found.values.tolist() == SPECTRA.tolist()
    assert found.features == list(map(str, header[0][1:]))
    run("reduce", "table.txt", "-k", 1, "--save-model", "m.npz")
    assert len(run("transform", "m.npz", "table.txt").rows) == 16


def test_numbers_under_names_that_may_be_either_are_asked_about():
    text = csv_text(["time", *"abcd"], ["tag", 101, 102, 105, 110], *(row[:5] for row in NAMED))
    with pytest.raises(PcaError, match=r"(?s)line 2.*--header.*--skip 1"):
        read_text(text)
    assert len(read_text(text, header=True).values) == 16
    assert len(read_text(text, header=True, skip=1).values) == 15


@pytest.mark.parametrize(
    "spell", [str, lambda row: str(np.array(row)), lambda r: str(r).replace(" ", "")]
)
@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "jsonl"])
def test_a_list_in_a_text_cell_is_an_embedding(small_blocks, spell, extension):
    frame = pandas.DataFrame({"n": np.arange(30) % 7, "v": list(map(spell, TABLE.tolist()))})
    savers = {
        "csv": lambda name: frame.to_csv(name, index=False),
        "tsv": lambda name: frame.to_csv(name, index=False, sep="\t"),
        "parquet": frame.to_parquet,
        "jsonl": lambda name: frame.to_json(name, orient="records", lines=True),
    }
    savers[extension](f"t.{extension}")
    found = Read(f"t.{extension}")
    assert (found.features, list(found.labels)) == (["v_1", "v_2", "v_3", "v_4"], ["n"])
    assert found.values.tolist() == TABLE.tolist()
    assert Read(f"t.{extension}", columns=["n,v_3"]).values[8].tolist() == [1, TABLE[8, 2]]


def test_lists_in_text_may_lack_a_header_or_a_row_but_not_an_item():
    lines = [f'doc,"{row}"\n' for row in TABLE.tolist()]
    found = read_text("".join([*lines, "doc,\n"]))
    np.testing.assert_array_equal(found.values, np.vstack([TABLE, np.full(4, np.nan)]))
    with pytest.raises(PcaError, match=r"line 32.*2 numbers where others have 4"):
        read_text("".join(["t,v\n", *lines, 'doc,"[1.5, 2]"\n']))


@pytest.mark.parametrize("order", "CF")
def test_an_array_has_a_row_for_each_first_index(order):
    np.save("t.npy", np.asarray(np.arange(60.0).reshape(5, 2, 3, 2), order=order))
    assert Read("t.npy").values.tolist() == np.arange(60).reshape(5, 12).tolist()


@pytest.mark.parametrize("beyond", [0, 1, 9], ids=["lower", "with its diagonal", "square"])
def test_phylips_distances_are_read(beyond):
    distances = squareform(pdist(TABLE[:6])).round(4)
    rows = ([f"0{at}", *row[: at + beyond]] for at, row in enumerate(distances))
    found = read_text("  6\n" + csv_text(*rows, delimiter=" "))
    assert (found.values.tolist(), found.features[1]) == (distances.tolist(), "01")


def test_jcamp_is_refused_by_name():
    with pytest.raises(PcaError, match="JCAMP-DX"):
        read_text("##TITLE=x\n##JCAMP-DX=4.24\n##XYDATA=(X++(Y..Y))\n400 1 2 3\n404 4 5 7\n")


@pytest.mark.parametrize("label", ["Total", "North total", "Subtotal", "Zwischensumme"])
def test_subtotals_are_refused_without_a_grand_total(small_blocks, label):
    def table(shift):
        rows = [["name", *"abcd"]]
        for group in np.split(np.tile(TABLE, (4, 1)), 3):
            rows += [
                *(["x", *row] for row in group),
                [label, *(group.sum(axis=0) * shift).round(3)],
            ]
        return csv_text(*rows)

    with pytest.raises(PcaError, match=r"line 42.*subtotals"):
        read_text(table(1))
    assert len(read_text(table(0.1)).values) == 123

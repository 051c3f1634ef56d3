"""Which format an input has: archives, folders, and the formats that are refused by name."""

import gzip
import io
import pickle
import sys
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
from helpers import Listener, Read, correlated, write, write_table

from pcatool.errors import PcaError
from pcatool.reading.formats import FORMATS
from pcatool.reading.streams import Stream

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TABLE = correlated(30, 3)


def zipped(members):
    with zipfile.ZipFile("t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "t.zip"


def csv():
    return Path(write_table("t.csv", TABLE)).read_bytes()


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["a", "b", "c"], *TABLE.tolist()]:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def tar():
    with tarfile.open("t.tar", "w") as archive:
        archive.add(write_table("t.csv", TABLE))
    return Path("t.tar").read_bytes()


def hdf5(*paths):
    with h5py.File("t.h5", "w") as file:
        for path in paths:
            file[path] = [1]
    return Path("t.h5").read_bytes()


def netcdf_4():
    with h5py.File("t.h5", "w") as file:
        file["obs"], file.attrs["_NCProperties"] = [1], "version=2"
    return Path("t.h5").read_bytes()


def test_each_format_in_the_table_has_its_module():
    for known in FORMATS:
        assert (
            Path(sys.modules["pcatool.reading.formats"].__path__[0])
            / f"{known.module.replace('.', '/')}.py"
        ).exists()


@pytest.mark.parametrize("content", [csv, lambda: gzip.compress(csv()), workbook])
def test_a_zip_of_one_table_is_that_table(content):
    members = {"d/": "", "d/table": content(), "__MACOSX/d/._table": "x", "README.txt": "Hello"}
    np.testing.assert_allclose(Read(zipped(members)).values, TABLE, rtol=1e-15)
    again = write("t.zip.gz", gzip.compress(Path("t.zip").read_bytes()))
    np.testing.assert_allclose(Read(again).values, TABLE, rtol=1e-15)


def test_a_zip_of_more_tables_or_a_damaged_one_is_refused(run):
    run("reduce", zipped({"a.csv": csv(), "b.csv": csv()})).fails(1, "'a.csv', 'b.csv'")
    whole = Path(zipped({"a.csv": csv()})).read_bytes()
    run("reduce", zipped({"a.zip": whole})).fails(1, "another zip")
    run("reduce", write("t.zip", whole[:200] + b"xx" + whole[202:])).fails(1, "damaged")


def test_zstd_with_a_frame_to_skip():
    packed = b"\x50\x2a\x4d\x18\x04\0\0\0abcd" + zstd.compress(csv())
    np.testing.assert_array_equal(Read(write("t", packed)).values, TABLE)


def test_zstd_with_a_long_window_within_memory(run):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    name = write("t", packer.compress(csv()) + packer.flush())
    assert run("explain-variance", name, "--json", "--memory", "1G").json["rows"] == 30
    run("reduce", name, "--memory", "100M").fails(1, "window", "--memory")


REFUSED = {
    "a BCF file": (lambda: gzip.compress(b"BCF\x02\x02"), "plink2"),
    ".pgen": (lambda: b"\x6c\x1b\x10\5\0\0\0", "--pfile PREFIX --max-alleles 2"),
    "a NetCDF": (lambda: b"CDF\1\0\0\0\0", "xarray"),
    "NetCDF file": (netcdf_4, "xarray"),
    "GRIB": (lambda: b"GRIB\0\0\0\2", "cfgrib"),
    "shapefile": (lambda: b"\0\0\x27\x0a" + bytes(96), "ogr2ogr"),
    "is an image": (lambda: b"P5\n2 1\n255\n\xff\xfe", "imageio"),
    "a BIOM": (lambda: b'{"id": null, "format": "Biological Observation Matrix 1.0"}', "biom"),
    "BIOM table": (lambda: hdf5("observation/ids", "sample/ids"), "biom convert"),
    "loom": (lambda: hdf5("matrix", "row_attrs/Gene"), "read_loom"),
    "HDF5": (lambda: hdf5("weights"), "'weights'"),
    "RDS": (lambda: gzip.compress(b"X\n\0\0\0\3\0\4\2\0"), "readRDS"),
    "RData": (lambda: gzip.compress(b"RDX3\nX\n\0\0\0\3"), "load("),
    "an image": (lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "numpy.save"),
    "image": (lambda: b"\xff\xd8\xff\xe0\0\x10JFIF\0", "numpy.save"),
    "pickle": (lambda: pickle.dumps([1]), "Parquet"),
    "tar": (tar, "tar -xf"),
    "web page": (lambda: b"\n<!DOCTYPE html>\n<html>", "raw file"),
    "locked": (
        lambda: b"\xd0\xcf\x11\xe0" + bytes(900) + "EncryptedPackage".encode("utf-16-le"),
        "password",
    ),
}


@pytest.mark.parametrize("what", REFUSED)
def test_a_known_format_that_is_not_read_is_refused_by_name(run, what):
    content, remedy = REFUSED[what]
    outcome = run("reduce", write("input", content()))
    outcome.fails(1, what, remedy)
    assert "utf-16" not in outcome.err.lower()


@pytest.mark.parametrize(
    "first", ["ORC", "PAR1", "PARENT", "BMI", "CDF", "MM", "ARROW1", "[mg/l]", "[0;10)", "$FL2"]
)
def test_a_header_that_starts_like_a_signature_is_text(first):
    assert Read(write("t", f"{first},b\n1.5,2\n2.5,7\n")).features == [first, "b"]


def test_a_folder_of_other_things_is_refused(run):
    Path("d").mkdir()
    write("d/t.csv", csv())
    run("reduce", "d").fails(1, "d/*.csv")
    Path("d/_delta_log").mkdir()
    run("reduce", "d").fails(1, "Delta Lake")


@pytest.mark.parametrize(
    ("module", "content", "line"),
    [
        ("h5py", lambda: hdf5("obs"), 'pip install ".[hdf5]"'),
        ("pyreadstat", lambda: b"$FL2@(#) SPSS DATA FILE", 'pip install ".[spss]"'),
    ],
)
def test_a_missing_extra_gives_the_line_that_installs_it(run, monkeypatch, module, content, line):
    name = write("input", content())
    monkeypatch.setitem(sys.modules, module, None)
    run("reduce", name).fails(1, line)


def test_a_format_finds_the_files_beside_its_input():
    write("set.1.names", "a")
    with Listener() as job:
        stream = Stream(write("set.1.data", "1"), job)
        assert stream.beside(".names") == "set.1.names"
        with pytest.raises(PcaError, match=r"\.rows file beside it"):
            stream.beside(".rows")

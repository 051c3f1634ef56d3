"""Formats that pcatool knows only in order to refuse them by name, with a way to convert them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pcatool.errors import PcaError
from pcatool.reading.known_formats import FOLDER, HDF5, ZIP, Signs


class Foreign(NamedTuple):
    what: str
    signs: Signs
    remedy: str


_TO_PLINK = "Convert it with plink2 {} --make-bed --out NAME, and give NAME.bed."
_TO_TSV = "Convert it with biom convert -i FILE -o table.tsv --to-tsv, and read that with -T."
_TO_PARQUET = "Convert it in Python, with {}.to_parquet('table.parquet')."
_UNPACK = "Unpack the table first{}."

FOREIGN = (
    Foreign("a VCF file", Signs(rb"##fileformat=VCF"), _TO_PLINK.format("--vcf FILE")),
    Foreign("a BCF file", Signs(rb"BCF\x02"), _TO_PLINK.format("--bcf FILE")),
    Foreign(
        "a PLINK 2 .pgen file",
        Signs(rb"\x6c\x1b[\x02-\x04\x10\x11\x20\x21]"),
        _TO_PLINK.format("--pfile PREFIX"),
    ),
    Foreign(
        "a BGEN file", Signs(rb"(?s)...\0.{12}bgen"), _TO_PLINK.format("--bgen FILE ref-first")
    ),
    Foreign("a BIOM table", Signs(HDF5, "observation/ids"), _TO_TSV),
    Foreign(
        "a BIOM table", Signs(rb'(?s)\s*\{.*"format":\s*"Biological Observation Matrix'), _TO_TSV
    ),
    Foreign(
        "a loom file",
        Signs(HDF5, "row_attrs"),
        "Convert it in Python, with anndata.io.read_loom(FILE).write_h5ad('cells.h5ad').",
    ),
    Foreign(
        "a MuData file",
        Signs(HDF5, "mod"),
        "Save one modality in Python, with mudata.read(FILE)['rna'].write_h5ad('cells.h5ad').",
    ),
    Foreign(
        "a Zarr store",
        Signs(FOLDER, r"\.zgroup|\.zarray|zarr\.json"),
        "Convert it in Python, with anndata.read_zarr(FOLDER).write_h5ad(...) or numpy.save.",
    ),
    Foreign(
        "a Delta Lake table",
        Signs(FOLDER, "_delta_log"),
        "Convert it in Python, with polars.read_delta(FOLDER).write_parquet('table.parquet').",
    ),
    Foreign(
        "an RDS file of R",
        Signs(rb"X\n\0\0\0[\x02\x03]"),
        "Convert it in R, with write.csv(readRDS(FILE), 'table.csv').",
    ),
    Foreign(
        "an RData file of R",
        Signs(rb"RD[XAB][23]\n[XAB]\n"),
        "In R, load(FILE) and save the table with write.csv.",
    ),
    Foreign(
        "an image",
        Signs(rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|BM.{4}\0{4}"),
        "Save the pixels as a table, an image a row, with numpy.save.",
    ),
    Foreign(
        "a JCAMP-DX spectrum",
        Signs(rb"(?is)(\xef\xbb\xbf)?\s*(##TITLE\s*=.*\n\s*)?##JCAMP[- ]?DX\s*="),
        "Export it as CSV from the instrument's software, or read it in Python with jcamp.",
    ),
    Foreign("a PDF document", Signs(rb"%PDF-\d"), "Copy the table to a spreadsheet or a CSV file."),
    Foreign("a Word document", Signs(ZIP, "word/.*"), "Copy the table to a spreadsheet."),
    Foreign("an Apple Numbers file", Signs(ZIP, r"Index/.*\.iwa"), "Export it as CSV or Excel."),
    Foreign(
        "a web page",
        Signs(rb"(?i)\s*<(!doctype html|html[\s>])"),
        "If it was downloaded, fetch the raw file. If it shows the table, save that as CSV.",
    ),
    Foreign(
        "a Git LFS pointer",
        Signs(rb"version https://git-lfs"),
        "Fetch the file that it stands for, with git lfs pull.",
    ),
    Foreign(
        "a MATLAB file",
        Signs(rb"MATLAB \d\.\d MAT-file"),
        "Convert it in MATLAB, with writematrix(X, 'table.csv').",
    ),
    Foreign(
        "a SAS data set",
        Signs(rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB"),
        _TO_PARQUET.format("pandas.read_sas(FILE)"),
    ),
    Foreign(
        "a NetCDF file",
        Signs(rb"CDF[\x01\x02\x05]"),
        _TO_PARQUET.format("xarray.open_dataset(FILE).to_dataframe()"),
    ),
    Foreign(
        "an SQLite database",
        Signs(rb"SQLite format 3\0"),
        "Export the table with sqlite3 -csv -header FILE 'select * from NAME'.",
    ),
    Foreign(
        "a DuckDB database",
        Signs(rb"(?s).{8}DUCK.\0"),
        "Export the table with COPY NAME TO 'table.parquet'.",
    ),
    Foreign(
        "a safetensors file",
        Signs(rb'(?s).{4}\0{4}\{\s*".*"dtype"'),
        "Save the matrix with numpy.save, from safetensors.numpy.load_file(FILE).",
    ),
    Foreign(
        "a Python pickle",
        Signs(rb"\x80[\x02-\x05]"),
        "If you trust it, load it in Python and save the table as Parquet or .npy.",
    ),
    Foreign("a PyTorch file", Signs(ZIP, r".*/data\.pkl"), "Save the matrix with numpy.save."),
    Foreign("an ORC file", Signs(rb"(?s)ORC.{0,2}\0"), _TO_PARQUET.format("pandas.read_orc(FILE)")),
    Foreign("an Avro file", Signs(rb"Obj\x01"), "Export the table as Parquet."),
    Foreign("an encrypted Parquet file", Signs(rb"PARE.?[\0-\x08\x15]"), "Decrypt it first."),
    Foreign("a tar archive", Signs(rb"(?s).{257}ustar[\0 ]"), _UNPACK.format(", with tar -xf")),
    Foreign("a 7z or RAR archive", Signs(rb"7z\xbc\xaf|Rar!\x1a"), _UNPACK.format("")),
    Foreign("an LZ4 archive", Signs(rb"\x04\x22\x4d\x18"), _UNPACK.format(", with lz4 -d")),
)


def refuse_foreign(name: str, head: bytes, members: Sequence[str]) -> None:
    for what, signs, remedy in FOREIGN:
        if signs.fit(head, members):
            raise PcaError(f"{name} is {what}, which pcatool does not read.\n{remedy}")

"""Every format that pcatool knows. A new one is a module in this folder, and a line here."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

ZIP = rb"PK(\x03\x04|\x05\x06)"
HDF5 = rb"\x89HDF\r\n\x1a\n"
PARQUET = rb"PAR1(?![ -~\t\r\n]{4})"
NETCDF_MARK = "_NCProperties"  # an attribute of the root of an HDF5 file
FOLDER = b"\0folder"  # stands for a folder's first bytes


class Signs(NamedTuple):
    """How a format is told. Both are regular expressions."""

    start: bytes  # matches the first bytes
    holds: str = ""  # in a container, matches the name of one of the members

    def fit(self, head: bytes, members: Sequence[str]) -> bool:
        if not re.match(self.start, head):
            return False
        return not self.holds or any(re.fullmatch(self.holds, name) for name in members)


class Format(NamedTuple):
    """A module of `formats` with `open_source(request)`, and `open_folder` if it can be a folder.

    One that has more files beside the input finds them with `request.stream.beside`.
    """

    names: str  # for --input-format
    module: str
    signs: Signs
    is_text: bool = False  # it is decoded by --encoding, and its signs are looked for after that
    option: str = ""  # the field of `Reading` that only this format heeds
    beside: str = ""  # the extensions of the files that go with the input


class Refused(NamedTuple):
    """A format that is known only in order to refuse it by name, with a way to convert it."""

    what: str
    signs: Signs
    remedy: str


_TO_PLINK = "Convert it with plink2 {} --max-alleles 2 --make-bed --out NAME, and give NAME.bed."
_TO_NPY = (
    "Save one variable in Python, with numpy.save('maps.npy', xarray.open_dataset(FILE)['NAME']). "
    "Each of its maps is then a row."
)
_TO_TSV = "Convert it with biom convert -i FILE -o table.tsv --to-tsv, and read that with -T."
_TO_PARQUET = "Convert it in Python, with {}.to_parquet('table.parquet')."
_UNPACK = "Unpack the table first{}."
_JSON_CELL = rb'\s*(?:-?\d[-+.\deE]*|"(?:[^"\\\n]|\\.)*+"|null|true|false|NaN)\s*'
# An object, or an array that ends its line, holds another, or outlasts the bytes that are seen.
# Objects under a comment or a code fence count too, so that the refusal names that line.
_JSON = (
    rb'(?>(?://|#|```).*\n)++\{\s*"|'
    rb'\s*(\{\s*"|\[(?:%b,)*+(%b\][ \t\r]*(\n|\Z)|\s*([\[{]\s*["\[{\]\d-]|("[^\n]*|\S{0,30})\Z)))'
) % (_JSON_CELL, _JSON_CELL)
# Comments and bare targets, then a row of entries that is more than a time of day.
_SVMLIGHT = (
    rb"(?>[ \t]*#.*\n|[-+\d.,eE]*[ \t\r]*\n)*+[-+\d.,eE]*+[ \t]++(qid:\d+[ \t]+)?"
    rb"(?![012]?\d:[0-5]\d\s*\n)(?>\d+:[-+\d.eE]+[ \t]*)++(\d*:?$|[\r\n#])"
)
# A count alone on its line, then named rows that start from a diagonal of zeros or from nothing.
_PHYLIP = (
    rb"\s*\d+[ \t\r]*\n\s*\S+(?:[ \t\r]*\n\s*\S+[ \t]+%b[ \t\r]*\n\s*\S+(?:[ \t]+%b){2}\s"
    rb"|[ \t]+0(?:\.0+)?(?:\s+%b)*[ \t\r]*\n\s*\S+[ \t]+%b[ \t]+0(?:\.0+)?\s)"
) % ((rb"[-+.\deE]++",) * 4)
# Some programs leave out the first line, or all before the samples'.
_VCF = rb"\s*##fileformat=VCF|(?>##.*\n)*+#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
_IMAGE = (
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|BM.{4}\0{4}|.{128}DICM\x02\0"
    rb"|\0\0\0.(ftyp(avif|heic|mif1)|jP  )|P[56]\s+(#[^\n]*\n)*\d+\s+\d+\s+(255|65535)\s"
)
_OFFICE_97 = rb"\xd0\xcf\x11\xe0"

# The first that fits is taken. If none of the name that the user gave fits, the last of them is.
_KNOWN = (
    Refused("a BCF file", Signs(rb"BCF\x02"), _TO_PLINK.format("--bcf FILE")),
    Refused(
        "a PLINK 2 .pgen file",
        Signs(rb"\x6c\x1b[\x02-\x04\x10\x11\x20\x21]"),
        _TO_PLINK.format("--pfile PREFIX"),
    ),
    Refused(
        "a BGEN file", Signs(rb"(?s)...\0.{12}bgen"), _TO_PLINK.format("--bgen FILE ref-first")
    ),
    Refused("a BIOM table", Signs(HDF5, "observation/ids"), _TO_TSV),
    Refused(
        "a BIOM table", Signs(rb'(?s)\s*\{.*"format":\s*"Biological Observation Matrix'), _TO_TSV
    ),
    Refused(
        "a loom file",
        Signs(HDF5, "row_attrs"),
        "Convert it in Python, with anndata.io.read_loom(FILE).write_h5ad('cells.h5ad').",
    ),
    Refused(
        "a MuData file",
        Signs(HDF5, "mod"),
        "Save one modality in Python, with mudata.read(FILE)['rna'].write_h5ad('cells.h5ad').",
    ),
    Refused(
        "a Zarr store",
        Signs(FOLDER, r"\.zgroup|\.zarray|zarr\.json"),
        "Convert it in Python, with anndata.read_zarr(FOLDER).write_h5ad(...) or numpy.save.",
    ),
    Refused(
        "a Delta Lake table",
        Signs(FOLDER, "_delta_log"),
        "Convert it in Python, with polars.read_delta(FOLDER).write_parquet('table.parquet').",
    ),
    Refused(
        "an RDS file of R",
        Signs(rb"X\n\0\0\0[\x02\x03]"),
        "Convert it in R, with write.csv(readRDS(FILE), 'table.csv').",
    ),
    Refused(
        "an RData file of R",
        Signs(rb"RD[XAB][23]\n[XAB]\n"),
        "In R, load(FILE) and save the table with write.csv.",
    ),
    Refused(
        "an image",
        Signs(_IMAGE),
        "Save images of one size in Python, with numpy.save('images.npy', "
        "[imageio.v3.imread(file) for file in FILES]). Each is then a row.",
    ),
    Refused(
        "a JCAMP-DX spectrum",
        Signs(rb"(?is)(\xef\xbb\xbf)?\s*(##TITLE\s*=.*\n\s*)?##JCAMP[- ]?DX\s*="),
        "Export it as CSV from the instrument's software, or read it in Python with jcamp.",
    ),
    Refused("a PDF document", Signs(rb"%PDF-\d"), "Copy the table to a spreadsheet or a CSV file."),
    Refused("a Word document", Signs(ZIP, "word/.*"), "Copy the table to a spreadsheet."),
    Refused("an Apple Numbers file", Signs(ZIP, r"Index/.*\.iwa"), "Export it as CSV or Excel."),
    Refused(
        "a web page",
        Signs(rb"(?i)\s*<(!doctype html|html[\s>])"),
        "If it was downloaded, fetch the raw file. If it shows the table, save that as CSV.",
    ),
    Refused(
        "a Git LFS pointer",
        Signs(rb"version https://git-lfs"),
        "Fetch the file that it stands for, with git lfs pull.",
    ),
    Refused(
        "a MATLAB file",
        Signs(rb"MATLAB \d\.\d MAT-file"),
        "Convert it in MATLAB, with writematrix(X, 'table.csv').",
    ),
    Refused(
        "a SAS data set",
        Signs(rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB"),
        _TO_PARQUET.format("pandas.read_sas(FILE)"),
    ),
    Refused("a NetCDF file", Signs(rb"CDF[\x01\x02\x05]"), _TO_NPY),
    Refused("a NetCDF file", Signs(HDF5, NETCDF_MARK), _TO_NPY),
    Refused("a GRIB file of maps", Signs(rb"(?s)GRIB...[\x01\x02]"), f"Install cfgrib. {_TO_NPY}"),
    Refused(
        "a shapefile of a map",
        Signs(rb"\0\0\x27\x0a\0{20}"),
        "Export its table of attributes with ogr2ogr -f CSV table.csv FILE.",
    ),
    Refused(
        "an SQLite database",
        Signs(rb"SQLite format 3\0"),
        "Export the table with sqlite3 -csv -header FILE 'select * from NAME'.",
    ),
    Refused(
        "a DuckDB database",
        Signs(rb"(?s).{8}DUCK.\0"),
        "Export the table with COPY NAME TO 'table.parquet'.",
    ),
    Refused(
        "a safetensors file",
        Signs(rb'(?s).{4}\0{4}\{\s*".*"dtype"'),
        "Save the matrix with numpy.save, from safetensors.numpy.load_file(FILE).",
    ),
    Refused(
        "a Python pickle",
        Signs(rb"\x80[\x02-\x05]"),
        "If you trust it, load it in Python and save the table as Parquet or .npy.",
    ),
    Refused("a PyTorch file", Signs(ZIP, r".*/data\.pkl"), "Save the matrix with numpy.save."),
    Refused("an ORC file", Signs(rb"(?s)ORC.{0,2}\0"), _TO_PARQUET.format("pandas.read_orc(FILE)")),
    Refused("an Avro file", Signs(rb"Obj\x01"), "Export the table as Parquet."),
    Refused("an encrypted Parquet file", Signs(rb"PARE.?[\0-\x08\x15]"), "Decrypt it first."),
    Refused("a tar archive", Signs(rb"(?s).{257}ustar[\0 ]"), _UNPACK.format(", with tar -xf")),
    Refused("a 7z or RAR archive", Signs(rb"7z\xbc\xaf|Rar!\x1a"), _UNPACK.format("")),
    Refused("an LZ4 archive", Signs(rb"\x04\x22\x4d\x18"), _UNPACK.format(", with lz4 -d")),
    Format("arrow feather", "arrow.ipc", Signs(rb"(?s)ARROW1\0|\xff\xff\xff\xff...\0")),
    Format("npy", "numpy.npy", Signs(rb"\x93NUMPY")),
    Format("npz", "numpy.npz", Signs(ZIP, r".*\.npy")),
    Format(
        "xlsx ods", "office.workbook", Signs(ZIP, r"xl/workbook\..*|content\.xml"), option="sheet"
    ),
    Format("xls", "office.workbook", Signs(_OFFICE_97), option="sheet"),
    Format("h5ad", "omics.anndata", Signs(HDF5, "obs"), option="layer"),
    Format("10x", "omics.tenx_hdf5", Signs(HDF5, r"[^/]+/barcodes"), option="layer"),
    Format("10x", "omics.tenx", Signs(FOLDER, r".*matrix\.mtx(\.gz)?")),
    Format("parquet", "arrow.parquet_folder", Signs(FOLDER)),
    Format("parquet", "arrow.parquet", Signs(PARQUET)),
    Format("bed", "omics.plink", Signs(rb"\x6c\x1b[\x00\x01]"), beside=".bim .fam"),
    Format("sav", "office.survey", Signs(rb"\$FL[23]@")),
    Format("dta", "office.survey", Signs(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")),
    Format("vcf", "omics.vcf", Signs(_VCF), is_text=True),
    Format("mtx", "mtx", Signs(rb"(?i)\s*%%MatrixMarket"), is_text=True),
    Format("jsonl", "json.lines", Signs(_JSON), is_text=True),
    Format("phylip", "phylip", Signs(_PHYLIP), is_text=True),
    Format("svmlight", "svmlight", Signs(_SVMLIGHT), is_text=True),
    Format("text csv tsv", "text", Signs(b""), is_text=True),
)
FORMATS = [known for known in _KNOWN if isinstance(known, Format)]
REFUSED = [known for known in _KNOWN if isinstance(known, Refused)]
NAMES = sorted({name for known in FORMATS for name in known.names.split()})


def files_beside(path: str) -> list[str]:
    """Those that are read with `path`, as far as its extension tells."""
    stem, extension = os.path.splitext(path)
    alike = (known for known in FORMATS if extension[1:].lower() in known.names.split())
    return [stem + other for known in alike for other in known.beside.split()]

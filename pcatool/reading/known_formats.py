"""The formats that pcatool reads. A new one is a module of `formats` and a line here."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

ZIP = rb"PK(\x03\x04|\x05\x06)"
HDF5 = rb"\x89HDF\r\n\x1a\n"
PARQUET = rb"PAR1(?![ -~\t\r\n]{4})"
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


_JSON_CELL = rb'\s*(?:-?\d[-+.\deE]*|"(?:[^"\\\n]|\\.)*+"|null|true|false|NaN)\s*'
# An object, or an array that ends its line, holds another, or outlasts the bytes that are seen.
_JSON = (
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
_OFFICE_97 = rb"\xd0\xcf\x11\xe0"

# The first that fits is taken. If none of the name that the user gave fits, the last of them is.
FORMATS = (
    Format("arrow feather", "ipc", Signs(rb"(?s)ARROW1\0|\xff\xff\xff\xff...\0")),
    Format("npy", "npy", Signs(rb"\x93NUMPY")),
    Format("npz", "npz", Signs(ZIP, r".*\.npy")),
    Format("xlsx ods", "workbook", Signs(ZIP, r"xl/workbook\..*|content\.xml"), option="sheet"),
    Format("xls", "workbook", Signs(_OFFICE_97), option="sheet"),
    Format("h5ad", "anndata", Signs(HDF5, "obs"), option="layer"),
    Format("10x", "tenx_hdf5", Signs(HDF5, r"[^/]+/barcodes"), option="layer"),
    Format("10x", "tenx", Signs(FOLDER, r".*matrix\.mtx(\.gz)?")),
    Format("parquet", "parquet_folder", Signs(FOLDER)),
    Format("parquet", "parquet", Signs(PARQUET)),
    Format("bed", "plink", Signs(rb"\x6c\x1b[\x00\x01]"), beside=".bim .fam"),
    Format("sav", "survey", Signs(rb"\$FL[23]@")),
    Format("dta", "survey", Signs(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")),
    Format("mtx", "mtx", Signs(rb"(?i)\s*%%MatrixMarket"), is_text=True),
    Format("jsonl", "jsonl", Signs(_JSON), is_text=True),
    Format("phylip", "phylip", Signs(_PHYLIP), is_text=True),
    Format("svmlight", "svmlight", Signs(_SVMLIGHT), is_text=True),
    Format("text csv tsv", "text", Signs(b""), is_text=True),
)
NAMES = sorted({name for known in FORMATS for name in known.names.split()})


def files_beside(path: str) -> list[str]:
    """Those that are read with `path`, as far as its extension tells."""
    stem, extension = os.path.splitext(path)
    alike = (known for known in FORMATS if extension[1:].lower() in known.names.split())
    return [stem + other for known in alike for other in known.beside.split()]

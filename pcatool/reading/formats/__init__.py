"""Telling an input's format from its first bytes. Each format is a module with `open_source`."""

from __future__ import annotations

import os
import re
from importlib import import_module

from pcatool.data.table import Heading
from pcatool.errors import PcaError
from pcatool.reading.options import Reading
from pcatool.reading.source import Request, Source
from pcatool.reading.streams import Stream
from pcatool.system.job import Job

_SNIFF_BYTES = 4096
_BINARY = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PK\x03\x04": "zip",
}
_TEXT = {
    rb"(?i)\s*%%MatrixMarket": "mtx",
    rb'\s*((\[\s*)?\{\s*"|\[\s*-?[\d{][^\n]*\]\s*(\n|$))': "jsonl",
    # Comments and bare targets, then a row of entries that is more than a time of day.
    rb"(?>[ \t]*#.*\n|[-+\d.,eE]*[ \t\r]*\n)*+[-+\d.,eE]*+[ \t]++(qid:\d+[ \t]+)?"
    rb"(?![012]?\d:[0-5]\d\s*\n)(?>\d+:[-+\d.eE]+[ \t]*)++(\d*:?$|[\r\n#])": "svmlight",
}
_MODULES = {"csv": "text", "tsv": "text", "xlsx": "workbook", "xls": "workbook", "ods": "workbook"}


def open_input(
    path: str,
    options: Reading,
    job: Job,
    expected: Heading | None = None,
    *,
    eager: bool = False,
    labels_only: bool = False,
) -> Source:
    if os.path.isdir(path) or options.input_format == "10x":
        from pcatool.reading.formats.tenx import open_folder

        return open_folder(path, options, job)
    stream = Stream(path, job, eager)
    name = _MODULES.get(options.input_format or "", options.input_format)
    name = name or next((n for mark, n in _BINARY.items() if stream.peek(8).startswith(mark)), None)
    if name == "zip":
        name = _zip_format(stream)
    if name in (None, "text", *_TEXT.values()):
        stream.decode_from(options.encoding)
    if name is None:
        head = stream.peek(_SNIFF_BYTES)[:_SNIFF_BYTES]
        is_told_text = options.delimiter is not None or options.header is not None
        matching = (
            n for pattern, n in _TEXT.items() if not is_told_text and re.match(pattern, head)
        )
        name = next(matching, "text")
    if options.sheet is not None and name != "workbook":
        job.warn(f"--sheet has no effect: {stream.name} is not a workbook")
    module = import_module(f"{__name__}.{name}")
    request = Request(stream, options, job, expected, labels_only)
    source: Source = module.open_source(request)
    source.schema.layout.setdefault("header", source.schema.named)
    source.schema.layout["compression"] = stream.compression
    return source._replace(request=request)


def _zip_format(stream: Stream) -> str:
    import zipfile

    try:
        names = zipfile.ZipFile(stream.as_file()).namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
        raise PcaError(
            f"{stream.name}: the zip archive is cut short or damaged.\nFetch or write it again."
        ) from None
    if all(name.endswith(".npy") for name in names):
        return "npz"
    if "[Content_Types].xml" in names or "content.xml" in names:
        return "workbook"
    raise PcaError(f"{stream.name} is a zip archive of other files.\nUnpack the table first.")

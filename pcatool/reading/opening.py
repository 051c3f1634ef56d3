"""Opening an input with the module of its format, which is told from its content."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from importlib import import_module
from typing import Protocol, cast

from pcatool.data.table import Columns
from pcatool.errors import PcaError, listed
from pcatool.reading.formats import FOLDER, FORMATS, HDF5, REFUSED, ZIP, Format
from pcatool.reading.formats.text_lists import with_lists_read
from pcatool.reading.options import Reading
from pcatool.reading.source import Request, Source
from pcatool.reading.streams import Stream, folder_members, unknown_folder
from pcatool.system.job import Job

_SNIFF_BYTES = 4096


class _Module(Protocol):
    def open_source(self, request: Request) -> Source: ...

    def open_folder(
        self, folder: str, options: Reading, job: Job, expected: Columns | None
    ) -> Source: ...


def open_input(
    path: str,
    options: Reading,
    job: Job,
    expected: Columns | None = None,
    *,
    eager: bool = False,
    labels_only: bool = False,
) -> Source:
    if os.path.isdir(path):
        known = _folder_format(path, options)
        source = _module(known, path, options, job).open_folder(path, options, job, expected)
        return with_lists_read(source, options, job, expected)
    stream = Stream(path, job, eager)
    known = _format_of(stream, options)
    request = Request(stream, options, job, expected, labels_only)
    source = _module(known, stream.name, options, job).open_source(request)
    source.schema.layout.setdefault("header", source.schema.named)
    source.schema.layout["compression"] = stream.compression
    source = source._replace(request=request)
    return source if labels_only else with_lists_read(source, options, job, expected)


def _module(known: Format, name: str, options: Reading, job: Job) -> _Module:
    for option in sorted({other.option for other in FORMATS} - {known.option, ""}):
        if getattr(options, option) is not None:
            job.warn(f"--{option} has no effect: {name} has no {option}s")
    return cast(_Module, import_module(f"pcatool.reading.formats.{known.module}"))


def _candidates(options: Reading) -> list[Format]:
    told = options.input_format
    return [known for known in FORMATS if told is None or told in known.names.split()]


def _binary_format(head: bytes, members: Sequence[str], options: Reading) -> Format | None:
    binary = (known for known in _candidates(options) if not known.is_text)
    return next((known for known in binary if known.signs.fit(head, members)), None)


def _format_of(stream: Stream, options: Reading, may_unzip: bool = True) -> Format:
    head = stream.peek(_SNIFF_BYTES)[:_SNIFF_BYTES]
    members = _members(stream, head)
    if options.input_format is None:
        _refuse_by_name(stream.name, head, members)
    if known := _binary_format(head, members, options):
        return known
    if may_unzip and re.match(ZIP, head):
        from pcatool.reading.formats.archive import unzip_table

        unzip_table(stream)
        return _format_of(stream, options, may_unzip=False)
    if re.match(ZIP, head):
        raise PcaError(f"{stream.name} holds another zip archive.\nUnpack the table first.")
    if re.match(HDF5, head):
        raise PcaError(
            f"{stream.name} is an HDF5 file, but neither AnnData nor a 10x matrix; it holds "
            f"{listed(members) or 'nothing'}.\nSave the table as Parquet or .npy."
        )
    candidates = _candidates(options)
    if not candidates[-1].is_text:
        # The format that the user named says what is wrong with the file.
        return candidates[-1]
    stream.decode_from(options.encoding)
    head = stream.peek(_SNIFF_BYTES)[:_SNIFF_BYTES] if options.delimiter is None else b""
    fitting = (known for known in candidates if known.is_text and known.signs.fit(head, ()))
    return next(fitting, candidates[-1])


def _members(stream: Stream, head: bytes) -> list[str]:
    """The names of what a container holds."""
    if re.match(ZIP, head):
        from pcatool.reading.formats.archive import open_zip

        return open_zip(stream).namelist()
    if re.match(HDF5, head):
        from pcatool.reading.formats.omics.hdf5 import top_names

        return top_names(stream)
    return []


def _folder_format(folder: str, options: Reading) -> Format:
    members = folder_members(folder)
    _refuse_by_name(folder, FOLDER, members)
    of_folders = [known for known in _candidates(options) if known.signs.start == FOLDER]
    fitting = (k for k in of_folders if options.input_format or k.signs.fit(FOLDER, members))
    if known := next(fitting, None):
        return known
    raise unknown_folder(folder)


def _refuse_by_name(name: str, head: bytes, members: Sequence[str]) -> None:
    for what, signs, remedy in REFUSED:
        if signs.fit(head, members):
            raise PcaError(f"{name} is {what}, which pcatool does not read.\n{remedy}")

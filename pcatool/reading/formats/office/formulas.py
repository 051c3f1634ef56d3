"""The formulas of an .xlsx sheet that no program has worked out, which calamine cannot tell.

Libraries that write workbooks store no value for a formula, or a zero for every one.
"""

from __future__ import annotations

import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO
from xml.etree import ElementTree

from isal import isal_zlib

_READ_BYTES = 1 << 20
_NAME_SIZES_OFFSET = 26  # in a member's header, of the sizes of its name and its extra field
# A cell's reference and, unless it is empty, its value. Empty text is a value.
_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3}\d+)"([^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?</c>'
)


def unworked_formulas(file: IO[bytes], sheet: str) -> list[str]:
    """Their references, such as B2. Other kinds of workbook have none."""
    empty, zeros, has_others = [], [], False
    try:
        with zipfile.ZipFile(file) as archive:
            book = archive.read("xl/workbook.xml")
            member = archive.getinfo(_sheet_path(archive, book, sheet))
    except (zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError):
        return []
    for reference, attributes, value in _formulas(_unpacked(file, member)):
        if value == b"0":
            zeros.append(reference.decode())
        elif value or b't="str"' in attributes:
            has_others = True
        else:
            empty.append(reference.decode())
    are_stand_ins = b'fullCalcOnLoad="1"' in book and not has_others
    return empty + zeros if are_stand_ins else empty


def _sheet_path(archive: zipfile.ZipFile, book: bytes, sheet: str) -> str:
    sheets = {s.get("name"): s for s in ElementTree.fromstring(book).iterfind(".//{*}sheet")}
    notes = {name.rpartition("}")[2]: value for name, value in sheets[sheet].items()}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return posixpath.join("/xl", targets[notes["id"]])[1:]


def _unpacked(file: IO[bytes], member: zipfile.ZipInfo) -> Iterator[bytes]:
    """isal is over twice as quick as zipfile. Damage is left for calamine to report."""
    file.seek(member.header_offset + _NAME_SIZES_OFFSET)
    file.seek(sum(int.from_bytes(file.read(2), "little") for _ in range(2)), os.SEEK_CUR)
    inflater, left = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS), member.compress_size
    with suppress(Exception):
        while packed := file.read(min(left, _READ_BYTES // 16)):
            left -= len(packed)
            yield inflater.decompress(packed) if member.compress_type else packed


def _formulas(xml: Iterator[bytes]) -> Iterator[tuple[bytes, bytes, bytes]]:
    rest = b""
    for piece in xml:
        cells, end, rest = (rest[-_READ_BYTES:] + piece).rpartition(b"</c>")
        if b"f" in cells:
            yield from _FORMULA.findall(cells + end)


def cell_position(reference: str) -> tuple[int, int]:
    """Row and column, from 0."""
    letters, column = reference.rstrip("0123456789"), 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(reference[len(letters) :]) - 1, column - 1

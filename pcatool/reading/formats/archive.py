"""A zip archive of one table, which is read as if it were the table itself."""

from __future__ import annotations

import re
import zipfile
from collections import Counter

from pcatool.errors import PcaError, listed
from pcatool.reading.streams import Stream

# What macOS adds to an archive, and the notes that come with a download.
_HIDDEN = re.compile(r"(.*/)?(__MACOSX/.*|\.[^/]*)")
_NOTES = re.compile(r"(?i)(.*/)?((read_?me|licen[cs]e|citation)[^/]*|[^/]*\.(md|pdf|names))")
_IS_ENCRYPTED = 1
NOTE_BYTES = 1 << 14
_NUMBERS_ALONE = re.compile(rb"(\S+\s)?[-+.,\deE\s]*\d[-+.,\deE\s]*")


def is_note(name: str, head: bytes) -> bool:
    """Whether a file is named as a note, and its first bytes are not laid out as a table either."""
    if not _NOTES.fullmatch(name.replace("\\", "/")):
        return False
    if head.startswith(b"%PDF"):
        return True
    lines = [
        re.sub(rb'"[^"]*"', b"", line).strip(b" ") for line in head.splitlines() if line.strip()
    ]
    if b"\0" in head or 2 * sum(map(bool, map(_NUMBERS_ALONE.fullmatch, lines))) > len(lines):
        return False
    for mark in b",;\t|":
        # Prose has a space after its commas, and Markdown one after its bars.
        counts = Counter(line.count(mark) - line.count(b"%c " % mark) for line in lines)
        if any(marks and 2 * count > max(len(lines), 2) for marks, count in counts.items()):
            return False
    return True


def _is_note_in(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    try:
        with archive.open(member) as file:
            return is_note(member.filename, file.read(NOTE_BYTES))
    except Exception:  # locked or damaged, which reading it will report
        return False


def open_zip(stream: Stream) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream.as_file())
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
        raise PcaError(
            f"{stream.name}: the zip archive is cut short or damaged.\nFetch or write it again."
        ) from None


def unzip_table(stream: Stream) -> None:
    archive = open_zip(stream)
    files = [m for m in archive.infolist() if not m.is_dir() and not _HIDDEN.fullmatch(m.filename)]
    tables = [member for member in files if not _is_note_in(archive, member)] or files
    if len(tables) != 1:
        held = listed([member.filename for member in tables]) or "no files"
        raise PcaError(
            f"{stream.name} is a zip archive of {held}, not of one table.\n"
            "Unpack it, and name the tables to read."
        )
    if tables[0].flag_bits & _IS_ENCRYPTED:
        raise PcaError(f"{stream.name} is locked with a password.\nUnpack the table first.")
    try:
        member = stream.hold(archive.open(tables[0]))
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError) as error:
        raise PcaError(
            f"{stream.name} cannot be unzipped: {error}.\nUnpack the table first."
        ) from None
    stream.unpack("zip", member.read)

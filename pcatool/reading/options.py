"""The options that say how a file is read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pcatool.errors import UsageError
from pcatool.options import Options, option, require, whole_number
from pcatool.reading.formats import NAMES

WHITESPACE = " "
DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "whitespace": WHITESPACE}


def parse_delimiter(text: str) -> str:
    character = {**DELIMITERS, "\\t": "\t", "space": WHITESPACE}.get(text.lower(), text)
    require(
        len(character) == 1 and character.isascii() and character not in '"\r\n',
        f"--delimiter is one ASCII character, \\t or one of: {', '.join(DELIMITERS)}",
    )
    return character


@dataclass(frozen=True)
class Reading(Options):
    """How to read a file. What is left at None is decided from its content."""

    delimiter: str | None = option(
        "-d --delimiter",
        "CHAR",
        r"A character, \t, tab, comma, semicolon or whitespace. Default: from the content.",
        parse=parse_delimiter,
    )
    header: bool | None = option(
        "--header/--no-header", "", "Whether the first row holds names. Default: from the content."
    )
    skip: int = option("--skip", "N", "Pass over the first N lines.", 0, whole_number)
    decimal: str | None = option(
        "--decimal", ".|,", "The decimal mark. Default: from the content.", choices=(".", ",")
    )
    encoding: str = option("--encoding", "NAME", "The text's encoding. Default: utf-8.", "utf-8")
    na: Sequence[str] = option(
        "--na", "TOKEN", "One more mark of a missing cell; repeatable.", (), repeats=True
    )
    sheet: str | None = option("--sheet", "SHEET", "A workbook's sheet, by name or position.")
    layer: str | None = option(
        "--layer", "NAME", "An .h5ad file's layer, or raw (default: X); or the genome of a 10x .h5."
    )
    input_format: str | None = option(
        "--input-format", "FORMAT", "{choices}. Default: from the content.", choices=NAMES
    )
    pivot: str | None = option(
        "--pivot",
        "ROW,COLUMN,VALUE",
        "Read a long table, with a line for each cell, as a wide one.",
    )
    transpose: bool | None = option(
        "-T --transpose/--no-transpose", "", "The columns are the observations. Default: the rows."
    )

    def check(self) -> None:
        require(self.skip >= 0, "--skip is a number of lines, 0 or more")
        require(
            not self.pivot or (isinstance(self.pivot, str) and self.pivot.count(",") == 2),
            "--pivot is three columns, ROW,COLUMN,VALUE, such as sample,gene,count",
        )
        require(
            not (self.pivot and self.transpose),
            "--pivot says itself which column names the rows, so leave out --transpose",
        )
        are_texts = not isinstance(self.na, str) and all(isinstance(t, str) for t in self.na)
        require(are_texts, 'na is a list of texts, such as ["-999"]')
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise UsageError(
                f"--encoding {self.encoding} is unknown; try latin-1, cp1252, utf-16 or gbk"
            ) from None

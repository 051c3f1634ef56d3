"""The options that say how tables are written."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from pcatool.options import Options, option, require, whole_number
from pcatool.writing.formats import FORMATS


@dataclass(frozen=True)
class Writing(Options):
    output: str | None = option(
        "-o --output",
        "FILE",
        "Write here, not to standard output. A table's format follows the extension.",
        is_destination=True,
    )
    format: str | None = option(
        "-f --format", "FORMAT", "The format of the table: {choices}.", choices=FORMATS
    )
    precision: int | None = option(
        "--precision",
        "DIGITS",
        "Significant digits. Default: all that the float has.",
        parse=whole_number,
    )
    output_header: bool | None = option(
        "--output-header/--no-output-header", "", "Default: a header if the input had names."
    )
    dtype: str | None = option(
        "--dtype",
        "TYPE",
        "Of scores and reconstruction: {choices}. Default: float64.",
        choices=("float64", "float32", "float16"),
    )
    vector_column: str | None = option(
        "--vector-column", "NAME", "Write each row's scores as one list, under this name."
    )
    unit_length: bool | None = option(
        "--unit-length/--no-unit-length",
        "",
        "Divide each row's scores by their length. A model remembers it.",
    )
    keep_formulas: bool = option(
        "--keep-formulas", "", "Put no ' before text that a spreadsheet would run.", False
    )
    quiet: bool = option("-q --quiet", "", "Say only warnings and errors.", False)

    def check(self) -> None:
        require(self.precision is None or self.precision >= 1, "--precision is 1 or more digits")
        require(self.vector_column != "", "--vector-column needs a name")


class Style(NamedTuple):
    format: str
    precision: int | None = None
    header: bool | None = None
    is_stream: bool = False
    is_terminal: bool = False
    is_aligned: bool = False  # for people to read, whatever the format
    keep_formulas: bool = False
    dtype: str = "float64"
    vector_column: str | None = None
    unit_length: bool = False

"""The options that say how tables are written."""

from __future__ import annotations

from dataclasses import dataclass

from pcatool.options import Options, demand, option, whole_number
from pcatool.writing.formats import FORMATS


@dataclass(frozen=True)
class Writing(Options):
    output: str | None = option(
        "-o --output",
        "FILE",
        "Write here, not to standard output. A table's format follows the extension.",
    )
    format: str | None = option("-f --format", "FORMAT", "{choices}.", choices=FORMATS)
    precision: int | None = option(
        "--precision",
        "DIGITS",
        "Significant digits. Default: all that the float has.",
        parse=whole_number,
    )
    output_header: bool | None = option(
        "--output-header/--no-output-header", "", "Default: a header if the input had names."
    )
    quiet: bool = option("-q --quiet", "", "Say only warnings and errors.", False)

    def check(self) -> None:
        demand(self.precision is None or self.precision >= 1, "--precision is 1 or more digits")

"""The groups of options, each one plain record shared by the command line and the Python API."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pcatool.errors import UsageError

InputFormat = Literal[
    "text", "csv", "tsv", "parquet", "jsonl", "npy", "npz", "xlsx", "xls", "ods", "mtx", "10x",
    "svmlight",
]  # fmt: skip
OutputFormat = Literal["csv", "tsv", "csv2", "parquet", "npy", "xlsx"]
MissingPolicy = Literal["error", "drop-rows", "drop-columns", "mean"]
Rule = Literal["parallel", "kaiser", "broken-stick"]
LoadingForm = Literal["loading", "basis", "correlation", "contribution", "cos2"]
BackendName = Literal["auto", "eig", "svd", "sparse-svd", "gradient"]

WHITESPACE = " "
DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "whitespace": WHITESPACE}


def _demand(condition: bool, message: str) -> None:
    if not condition:
        raise UsageError(message)


def demand_choice(option: str, value: object, choices: object) -> None:
    allowed = get_args(choices)
    _demand(value is None or value in allowed, f"{option} is one of: {', '.join(allowed)}")


def parse_delimiter(text: str) -> str:
    character = {**DELIMITERS, "\\t": "\t", "space": WHITESPACE}.get(text.lower(), text)
    _demand(
        len(character) == 1 and character.isascii() and character not in '"\r\n',
        f"--delimiter is one ASCII character, \\t or one of: {', '.join(DELIMITERS)}",
    )
    return character


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])i?)?b?", text.strip().lower())
    if not match:
        raise UsageError("--memory is a size such as 256M or 2G")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def parse_share(text: str) -> float:
    try:
        return float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        raise UsageError("--variance is a share such as 0.95 or 95%") from None


@dataclass(frozen=True)
class Reading:
    """How to read a file. What is left at None is decided from its content."""

    delimiter: str | None = None
    header: bool | None = None
    skip: int = 0
    decimal: str | None = None
    encoding: str = "utf-8"
    na: Sequence[str] = ()
    sheet: str | None = None
    input_format: InputFormat | None = None
    transpose: bool = False

    def __post_init__(self) -> None:
        _demand(self.skip >= 0, "--skip is a number of lines, 0 or more")
        _demand(self.decimal in (None, ".", ","), "--decimal is '.' or ','")
        are_texts = not isinstance(self.na, str) and all(isinstance(t, str) for t in self.na)
        _demand(are_texts, 'na is a list of texts, such as ["-999"]')
        demand_choice("--input-format", self.input_format, InputFormat)
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise UsageError(
                f"--encoding {self.encoding} is unknown; try latin-1, cp1252, utf-16 or gbk"
            ) from None


@dataclass(frozen=True)
class Columns:
    """Which columns are features, labels or dropped. Each entry is a column list."""

    columns: Sequence[str] = ()
    label: Sequence[str] = ()
    exclude: Sequence[str] = ()
    metadata: str | None = None


@dataclass(frozen=True)
class Preparing:
    """What happens to the rows before the fit, in the order of these fields."""

    missing: MissingPolicy | None = None
    normalize_rows: float | None = None
    log1p: bool = False
    center: bool = True
    scale: bool = False
    ddof: int = 1

    def __post_init__(self) -> None:
        demand_choice("--missing", self.missing, MissingPolicy)
        _demand(self.ddof in (0, 1), "--ddof is 0 or 1")
        _demand(
            self.normalize_rows is None or 0 < self.normalize_rows < math.inf,
            "--normalize-rows is the total that each row gets, above 0",
        )


@dataclass(frozen=True)
class Fitting:
    """How many components to keep, and how to find them."""

    components: int | None = None
    variance: float | None = None
    choose: Rule | None = None
    backend: BackendName = "auto"
    whiten: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        given = sum(value is not None for value in (self.components, self.variance, self.choose))
        _demand(given <= 1, "give only one of -k, --variance and --choose")
        _demand(
            self.components is None or self.components >= 1,
            "-k is 1 or more; for a share of the variance, give --variance",
        )
        _demand(
            self.variance is None or 0 < self.variance <= 1,
            "--variance is a share above 0 and at most 1, such as 0.95 or 95%",
        )
        _demand(self.seed >= 0, "--seed is 0 or more")
        demand_choice("--choose", self.choose, Rule)
        demand_choice("--backend", self.backend, BackendName)

    @property
    def keeps_all(self) -> bool:
        return self.components is None and self.variance is None and self.choose is None


@dataclass(frozen=True)
class Resources:
    """What a run may use."""

    memory: int = 2 << 30
    threads: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        _demand(not isinstance(self.memory, str), "memory is a number of bytes")
        _demand(self.memory >= 1024, "--memory is a size with its unit, such as 256M or 2G")
        _demand(self.threads is None or 1 <= self.threads <= 1024, "--threads is 1 to 1024")


@dataclass(frozen=True)
class Writing:
    """Where the main result goes, and how tables are written."""

    output: str | None = None
    format: OutputFormat | None = None
    precision: int | None = None
    output_header: bool | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        _demand(self.precision is None or self.precision >= 1, "--precision is 1 or more digits")


@dataclass(frozen=True)
class SideFiles:
    """Results beside the main one."""

    basis: str | None = None
    loadings: str | None = None
    reconstruction: str | None = None
    report: str | None = None
    save_model: str | None = None
    plot: str | None = None
    color: str | None = None
    out_dir: str | None = None

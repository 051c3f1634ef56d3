"""Every shared option's spelling and help, declared once. Each fills a field of a record."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from typing import Annotated, Any, Literal, NamedTuple

import typer

from pcatool import options
from pcatool.options import parse_delimiter, parse_share, parse_size

InputPaths = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE", help="Tables to stack; none, or -, is standard input."),
]
ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A file from --save-model.")]
Json = Annotated[bool, typer.Option("--json", help="Give JSON.")]


class Flag(NamedTuple):
    spellings: str
    kind: Any
    metavar: str | None
    help: str
    convert: Callable[[Any], Any] = lambda value: value


_LIST = list[str]
FLAGS = {
    "delimiter": Flag(
        "-d --delimiter",
        str,
        "CHAR",
        r"A character, \t, tab, comma, semicolon or whitespace. Default: from the content.",
        parse_delimiter,
    ),
    "header": Flag(
        "--header/--no-header",
        bool,
        None,
        "Whether the first row holds names. Default: from the content.",
    ),
    "skip": Flag("--skip", int, "N", "Pass over the first N lines."),
    "decimal": Flag(
        "--decimal", Literal[".", ","], ".|,", "The decimal mark. Default: from the content."
    ),
    "encoding": Flag("--encoding", str, "NAME", "The text's encoding. Default: utf-8."),
    "na": Flag("--na", _LIST, "TOKEN", "One more mark of a missing cell; repeatable."),
    "sheet": Flag("--sheet", str, "SHEET", "A workbook's sheet, by name or position."),
    "input_format": Flag(
        "--input-format",
        options.InputFormat,
        "FORMAT",
        "text, parquet, jsonl, npy, npz, xlsx, xls, ods, mtx, 10x or svmlight. "
        "Default: from the content.",
    ),
    "transpose": Flag("-T --transpose", bool, None, "The columns are the observations."),
    "columns": Flag(
        "-c --columns",
        _LIST,
        "LIST",
        "The features: names, positions, ranges (3-12) or patterns (gene*).",
    ),
    "label": Flag("-l --label", _LIST, "LIST", "Columns to carry through, not analyse."),
    "exclude": Flag("-x --exclude", _LIST, "LIST", "Columns to drop."),
    "metadata": Flag(
        "--metadata", str, "FILE", "More labels, joined on its first column to the row names."
    ),
    "missing": Flag(
        "--missing",
        options.MissingPolicy,
        "HOW",
        "error, drop-rows, drop-columns or mean. Default: as a saved model was fitted, else error.",
    ),
    "normalize_rows": Flag("--normalize-rows", float, "TOTAL", "Scale each row to sum to TOTAL."),
    "log1p": Flag("--log1p", bool, None, "Take log(1 + x) of each cell."),
    "center": Flag("--center/--no-center", bool, None, "Take off each column's mean. Default: do."),
    "scale": Flag("--scale", bool, None, "Give each column variance 1, as factor always does."),
    "ddof": Flag("--ddof", int, "0|1", "Variances divide by n minus this. Default: 1."),
    "components": Flag("-k --components", int, "N", "How many components to keep."),
    "variance": Flag(
        "--variance",
        str,
        "SHARE",
        "Keep enough for this share of the variance: 0.95 or 95%.",
        parse_share,
    ),
    "choose": Flag(
        "--choose", options.Rule, "RULE", "Choose k by parallel, kaiser or broken-stick."
    ),
    "backend": Flag(
        "--backend",
        options.BackendName,
        "NAME",
        "auto (the default), eig, svd, sparse-svd or gradient.",
    ),
    "whiten": Flag("--whiten", bool, None, "Give the scores variance 1."),
    "seed": Flag("--seed", int, "N", "Seed of every random step. Default: 0."),
    "memory": Flag(
        "--memory",
        str,
        "SIZE",
        "Rows beyond this go to the temporary folder. Default: 2G.",
        parse_size,
    ),
    "threads": Flag("--threads", int, "N", "Default: the CPUs that the process may use."),
    "cluster": Flag("--cluster", str, "ADDRESS", "Run on this Dask scheduler's workers."),
    "output": Flag(
        "-o --output",
        str,
        "FILE",
        "Write here, not to standard output. A table's format follows the extension.",
    ),
    "format": Flag(
        "-f --format", options.OutputFormat, "FORMAT", "csv, tsv, csv2, parquet, npy or xlsx."
    ),
    "precision": Flag(
        "--precision", int, "DIGITS", "Significant digits. Default: all that the float has."
    ),
    "output_header": Flag(
        "--output-header/--no-output-header",
        bool,
        None,
        "Default: a header if the input had names.",
    ),
    "quiet": Flag("-q --quiet", bool, None, "Say only warnings and errors."),
    "basis": Flag(
        "--basis", str, "FILE", "The basis, or the factors' or sources' weights: a row a feature."
    ),
    "loadings": Flag("--loadings", str, "FILE", "The factors' loadings."),
    "reconstruction": Flag(
        "--reconstruction", str, "FILE", "The rows as the components rebuild them."
    ),
    "report": Flag("--report", str, "FILE", "A report: .json, .html, .txt or a table."),
    "save_model": Flag(
        "--save-model", str, "FILE", "The model (.npz), for transform and reconstruct."
    ),
    "plot": Flag("--plot", str, "FILE", "A picture: .png, .svg or .pdf."),
    "color": Flag(
        "--color", str, "COLUMN", "Colour the points of figures by this label or feature."
    ),
    "out_dir": Flag(
        "--out-dir", str, "DIR", "Write every result into DIR, not to standard output."
    ),
}
_TITLES = {options.SideFiles: "More results"}


def parameters(record: Any, without: Sequence[object]) -> Iterator[inspect.Parameter]:
    """None stands for a flag that was not given, so the record's own default holds."""
    for field in fields(record):
        if record not in without and field.name not in without:
            flag = FLAGS[field.name]
            option = typer.Option(
                None,
                *flag.spellings.split(),
                metavar=flag.metavar,
                help=flag.help,
                rich_help_panel=_TITLES.get(record, record.__name__),
            )
            yield inspect.Parameter(
                field.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=option,
                annotation=flag.kind | None,
            )

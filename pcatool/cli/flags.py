"""Every shared option's spelling and help, declared once. Each fills a field of a record."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from pcatool.options import either

InputPaths = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE", help="Tables to stack; none, or -, is standard input."),
]
ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A file from --save-model.")]
Json = Annotated[bool, typer.Option("--json", help="Give JSON.")]


_TITLES = {"SideFiles": "More results"}


def parameters(record: Any, without: Sequence[object]) -> Iterator[inspect.Parameter]:
    """None stands for a flag that was not given, so the record's own default holds."""
    for declared in record.declared():
        if record not in without and declared.name not in without:
            flag = typer.Option(
                None,
                *declared.spellings.split(),
                metavar=declared.metavar or None,
                help=declared.help.format(choices=declared.choices and either(declared.choices)),
                rich_help_panel=_TITLES.get(record.__name__, record.__name__),
            )
            kind: Any = list[str] if declared.repeats else str if declared.metavar else bool
            yield inspect.Parameter(
                declared.name, inspect.Parameter.KEYWORD_ONLY, default=flag, annotation=kind | None
            )

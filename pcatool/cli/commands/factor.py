import os
from typing import Annotated, Literal

import typer

from pcatool.cli.flags import InputPaths
from pcatool.cli.steps import Call, Run
from pcatool.errors import UsageError
from pcatool.methods.factor import fit_factors
from pcatool.results import tables as results
from pcatool.results import views

WITHOUT = ("center", "variance", "backend", "whiten")
EXAMPLES = """
    pcatool factor survey.csv -k 3 --loadings loadings.csv -o scores.csv
    pcatool factor survey.csv --choose parallel --rotation promax --report factors.txt
"""
Rotation = Annotated[
    Literal["varimax", "promax", "none"],
    typer.Option("--rotation", metavar="NAME", help="varimax, promax or none."),
]
Scores = Annotated[
    Literal["regression", "bartlett"],
    typer.Option("--scores", metavar="NAME", help="regression or bartlett."),
]


def command(
    call: Call,
    files: InputPaths = None,
    rotation: Rotation = "varimax",
    scores: Scores = "regression",
) -> None:
    """Find the common factors behind correlated features."""
    if call.fitting.keeps_all:
        raise UsageError("factor needs the number of factors: give -k N or --choose parallel")
    run = Run(call, files)
    fit = fit_factors(run.prepared(scale=True), call.fitting, rotation, scores)
    run.finish(fit, results.fitted_scores(fit))
    if os.isatty(2):
        call.job.note("\n" + views.factor_view(fit).rstrip())

from typing import Annotated

import typer

from pcatool.cli.flags import InputPaths
from pcatool.cli.steps import NOT_FOR_PCA, Call, Run
from pcatool.errors import UsageError
from pcatool.results import tables as results

WITHOUT = (
    *NOT_FOR_PCA,
    "variance",
    "choose",
    "backend",
    "whiten",
    "basis",
    "reconstruction",
    "save_model",
)
EXAMPLES = """
    pcatool isomap roll.csv -k 2 -o flat.csv --plot flat.png
    pcatool reduce images.npy -k 30 | pcatool isomap -k 2 --neighbors 15
"""
Neighbors = Annotated[
    int,
    typer.Option(
        "--neighbors", metavar="N", min=1, help="How many nearest rows each is joined to."
    ),
]


def command(call: Call, files: InputPaths = None, neighbors: Neighbors = 10) -> None:
    """Unroll a curved surface, keeping the distances along it."""
    if call.fitting.components is None:
        raise UsageError("isomap needs the number of dimensions: give -k N")
    run = Run(call, files)
    from pcatool.methods.isomap import fit_isomap

    fit = fit_isomap(run.prepared(), call.fitting.components, neighbors, call.fitting.seed)
    run.finish(fit, results.fitted_scores(fit))

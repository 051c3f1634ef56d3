from typing import Annotated

import typer

from pcatool.cli.flags import Files
from pcatool.cli.steps import NOT_FOR_PCA, Run
from pcatool.errors import UsageError
from pcatool.job import Job
from pcatool.options import Columns, Fitting, Preparing, Reading, SideFiles, Writing
from pcatool.writing import tables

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


def command(
    job: Job,
    reading: Reading,
    columns: Columns,
    preparing: Preparing,
    fitting: Fitting,
    writing: Writing,
    side: SideFiles,
    files: Files = None,
    neighbors: Neighbors = 10,
) -> None:
    """Unroll a curved surface, keeping the distances along it."""
    if fitting.components is None:
        raise UsageError("isomap needs the number of dimensions: give -k N")
    run = Run(job, files, reading, columns, writing, side)
    from pcatool.methods.isomap import fit_isomap

    fit = fit_isomap(run.prepared(preparing), fitting.components, neighbors, fitting.seed)
    run.finish(fit, tables.fitted_scores(fit))

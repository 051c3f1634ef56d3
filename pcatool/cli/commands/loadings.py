from typing import Annotated, Literal

import typer

from pcatool.cli.console import for_terminal
from pcatool.cli.flags import Files
from pcatool.cli.steps import NOT_FOR_PCA, Run
from pcatool.job import Job
from pcatool.methods.pca import fit_pca
from pcatool.options import Columns, Fitting, Preparing, Reading, SideFiles, Writing
from pcatool.writing import tables, views

WITHOUT = NOT_FOR_PCA
EXAMPLES = """
    pcatool loadings table.csv --scale -k 3
    pcatool loadings table.csv --scale --as contribution -o contributions.csv
"""
Form = Annotated[
    Literal["loading", "basis", "correlation", "contribution", "cos2"],
    typer.Option(
        "--as", metavar="FORM", help="loading, basis, correlation, contribution (in %) or cos2."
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
    form: Form = "loading",
) -> None:
    """Show which features drive each component."""
    run = Run(job, files, reading, columns, writing, side)
    fit = fit_pca(run.prepared(preparing), fitting)
    assert fit.model
    if run.delivery.shows_on_terminal:
        run.finish(fit, for_terminal(views.loadings_view(fit, form, fitting.components or 6)))
    else:
        run.finish(fit, tables.by_feature("loadings", fit, fit.model.loadings(form)))

from typing import Annotated

import typer

from pcatool.cli.console import for_terminal
from pcatool.cli.flags import InputPaths
from pcatool.cli.steps import NOT_FOR_PCA, Call, Run
from pcatool.methods.pca import fit_pca
from pcatool.results import tables as results
from pcatool.results import views

WITHOUT = NOT_FOR_PCA
EXAMPLES = """
    pcatool loadings table.csv --scale -k 3
    pcatool loadings table.csv --scale --as contribution -o contributions.csv
"""
Form = Annotated[
    str,
    typer.Option(
        "--as", metavar="FORM", help="loading, basis, correlation, contribution (in %) or cos2."
    ),
]


def command(call: Call, files: InputPaths = None, form: Form = "loading") -> None:
    """Show which features drive each component."""
    run = Run(call, files, table="loadings")
    fit = fit_pca(run.prepared(), call.fitting)
    assert fit.model
    if run.destinations.shows_on_terminal:
        run.finish(fit, for_terminal(views.loadings_view(fit, form, call.fitting.components or 6)))
    else:
        run.finish(fit, results.by_feature("loadings", fit, fit.model.loadings(form)))

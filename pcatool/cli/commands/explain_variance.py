from pcatool.cli.console import for_terminal
from pcatool.cli.flags import InputPaths, Json
from pcatool.cli.steps import NOT_FOR_PCA, Call, Run
from pcatool.methods.pca import fit_pca
from pcatool.results import tables as results
from pcatool.results import views
from pcatool.results.report import as_json, report_record
from pcatool.writing.files import split_extensions

WITHOUT = NOT_FOR_PCA
EXAMPLES = """
    pcatool explain-variance table.csv --scale
    cat table.csv | pcatool explain-variance --json
"""
_SCREENFUL = 30


def command(call: Call, files: InputPaths = None, json: Json = False) -> None:
    """Show how much of the variance each component holds."""
    json = json or split_extensions(call.writing.output or "")[0] == ".json"
    run = Run(call, files, table=None if json else "variance")
    fit = fit_pca(run.prepared(), call.fitting)
    if json:
        run.finish(fit, as_json(report_record(fit)))
    elif run.destinations.shows_on_terminal:
        run.finish(
            fit, for_terminal(views.variance_view(fit, call.fitting.components or _SCREENFUL))
        )
    else:
        run.finish(fit, results.variance_table(fit))

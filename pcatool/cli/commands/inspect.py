from pcatool.cli.console import for_terminal
from pcatool.cli.flags import InputPaths, Json
from pcatool.cli.steps import Call, Run
from pcatool.errors import PcaError
from pcatool.methods.options import Fitting
from pcatool.preparing.options import Preparing
from pcatool.results import views
from pcatool.results.inspection import inspect_input
from pcatool.results.options import SideFiles
from pcatool.results.report import as_json

WITHOUT = (Preparing, Fitting, SideFiles, "format", "precision", "output_header")
EXAMPLES = """
    pcatool inspect table.csv
    pcatool inspect export.txt --encoding latin-1 -l year --json
"""
_SCREENFUL = 60


def command(call: Call, files: InputPaths = None, json: Json = False) -> None:
    """Show how a file is read, and each column's role."""
    run = Run(call, files, table=None)
    record = inspect_input(run.inputs, call.job)
    if json:
        run.delivery.deliver(as_json(record))
    elif run.destinations.shows_on_terminal:
        run.delivery.deliver(for_terminal(views.inspection_view(record, _SCREENFUL)))
    else:
        run.delivery.deliver(views.inspection_view(record).encode())
    if record["problem"]:
        raise PcaError(record["problem"])

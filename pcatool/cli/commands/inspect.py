from pcatool.cli.console import for_terminal
from pcatool.cli.flags import Files, Json
from pcatool.cli.steps import Run
from pcatool.errors import PcaError
from pcatool.inspection import inspect_input
from pcatool.job import Job
from pcatool.options import Columns, Reading, Writing
from pcatool.writing import views
from pcatool.writing.report import as_json

WITHOUT = ("format", "precision", "output_header")
EXAMPLES = """
    pcatool inspect table.csv
    pcatool inspect export.txt --encoding latin-1 -l year --json
"""
_SCREENFUL = 60


def command(
    job: Job,
    reading: Reading,
    columns: Columns,
    writing: Writing,
    files: Files = None,
    json: Json = False,
) -> None:
    """Show how a file is read: its layout, and each column's role."""
    run = Run(job, files, reading, columns, writing, main_is_table=False)
    record = inspect_input(run.inputs, job)
    if json:
        run.delivery.deliver(as_json(record))
    elif run.delivery.shows_on_terminal:
        run.delivery.deliver(for_terminal(views.inspection_view(record, _SCREENFUL)))
    else:
        run.delivery.deliver(views.inspection_view(record).encode())
    if record["problem"]:
        raise PcaError(record["problem"])

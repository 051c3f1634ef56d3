from pcatool.cli.accepted import ANY_INPUT, JSON, InputPaths, wants_json
from pcatool.cli.call import Call
from pcatool.cli.console import for_terminal
from pcatool.errors import PcaError
from pcatool.options import Option, OptionValues
from pcatool.reading.assemble.pivoting import wide_inputs
from pcatool.results.inspection import inspect_input
from pcatool.results.record import as_json
from pcatool.results.views import inspection_view
from pcatool.system.job import Job
from pcatool.writing.options import Writing

OUTPUT = Option(
    "-o --output",
    "FILE",
    "Write to this .txt or .json file, not to standard output.",
    is_destination=True,
)
OPTIONS = [JSON, OUTPUT, *ANY_INPUT, *Writing.declared("quiet")]
EXAMPLES = """
    pcatool inspect table.csv
    pcatool inspect export.txt --encoding latin-1 -l year --json
"""
_SCREENFUL = 60


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Show how a file is read, and each column's role."""
    call = Call(job, given, files, table=None)
    record = inspect_input(wide_inputs(call.pipeline.inputs, job), job)
    if wants_json(given):
        call.delivery.deliver(as_json(record))
    elif call.destinations.shows_on_terminal:
        call.delivery.deliver(for_terminal(inspection_view(record, _SCREENFUL)))
    else:
        call.delivery.deliver(inspection_view(record).encode())
    if record["problem"]:
        raise PcaError(record["problem"])

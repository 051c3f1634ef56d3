from typing import Annotated

from pcatool.cli.accepted import NEW_ROWS, Argument, ModelPath, without
from pcatool.cli.call import Call
from pcatool.methods.tables import NamedTable, reconstruction
from pcatool.model.file import load_model
from pcatool.options import OptionValues
from pcatool.system.job import Job

OPTIONS = without(
    NEW_ROWS, "pivot", "where", "min_features", "missing", "transpose", "metadata", "on", "name_by"
)
EXAMPLES = """
    pcatool reconstruct model.npz scores.csv
    pcatool transform model.npz noisy.csv | pcatool reconstruct model.npz -o smooth.csv
"""
Scores = Annotated[
    list[str] | None,
    Argument("SCORES", "What reduce or transform wrote; none is standard input."),
]


def command(job: Job, given: OptionValues, path: ModelPath, files: Scores = None) -> None:
    """Map scores back to the original columns and units."""
    call = Call(job, given, files, "reconstruction", path)
    model = load_model(path, job)
    table = call.scores(model)
    rows = reconstruction(NamedTable("scores", table.columns, table.store), model, has_input=False)
    call.finish_stream(table, rows, f"mapped back to {len(rows.columns.features):,} columns")

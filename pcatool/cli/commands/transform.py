from pcatool.cli.flags import Files, ModelPath
from pcatool.cli.steps import FIXED_BY_MODEL, Run
from pcatool.job import Job
from pcatool.model_file import load_model
from pcatool.new_rows import load_new_rows, with_policy
from pcatool.options import Columns, Preparing, Reading, Writing
from pcatool.writing import tables

WITHOUT = FIXED_BY_MODEL
EXAMPLES = """
    pcatool reduce table.csv -k 2 --save-model model.npz -o scores.csv
    pcatool transform model.npz tomorrow.csv
    tail -f sensor.csv | pcatool transform model.npz
"""


def command(
    job: Job,
    path: ModelPath,
    reading: Reading,
    columns: Columns,
    preparing: Preparing,
    writing: Writing,
    files: Files = None,
) -> None:
    """Write the scores of new rows under a saved model."""
    run = Run(job, files, reading, columns, writing, model=path)
    model = with_policy(load_model(path, job), preparing.missing)
    table = load_new_rows(model, run.inputs, job, run.can_stream)
    scores = tables.scores(table, model.names, lambda block: model.transform(block.values))
    run.finish_stream(table, scores, f"k = {len(model.names)}")

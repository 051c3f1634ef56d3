from typing import Annotated

import typer

from pcatool.cli.flags import ModelPath
from pcatool.cli.steps import FIXED_BY_MODEL, Run
from pcatool.job import Job
from pcatool.model_file import load_model
from pcatool.new_rows import load_scores
from pcatool.options import Columns, Reading, Writing
from pcatool.writing import tables

WITHOUT = (*FIXED_BY_MODEL, "transpose", "metadata")
EXAMPLES = """
    pcatool reconstruct model.npz scores.csv
    pcatool transform model.npz noisy.csv | pcatool reconstruct model.npz -o smooth.csv
"""
Scores = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SCORES", help="What reduce or transform wrote; none is standard input."
    ),
]


def command(
    job: Job,
    path: ModelPath,
    reading: Reading,
    columns: Columns,
    writing: Writing,
    files: Scores = None,
) -> None:
    """Map scores back to the original columns and units."""
    run = Run(job, files, reading, columns, writing, model=path)
    model = load_model(path, job)
    if total := model.options.normalize_rows:
        job.note(f"scores do not hold a row's own total, so the rows stay normalised to {total:g}")
    table = load_scores(model, run.inputs, job, run.can_stream)
    result = tables.reconstruction(table, model)
    run.finish_stream(table, result, f"mapped back to {len(model.heading.features):,} columns")

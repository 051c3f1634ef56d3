from typing import Annotated

import typer

from pcatool.cli.flags import ModelPath
from pcatool.cli.steps import FIXED_BY_MODEL, Call, Run
from pcatool.model.file import load_model
from pcatool.model.new_rows import load_scores
from pcatool.results import tables as results

WITHOUT = (*FIXED_BY_MODEL, "missing", "transpose", "metadata")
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


def command(call: Call, path: ModelPath, files: Scores = None) -> None:
    """Map scores back to the original columns and units."""
    run = Run(call, files, model=path)
    model = load_model(path, call.job)
    if total := model.options.normalize_rows:
        call.job.note(
            f"scores do not hold a row's own total, so the rows stay normalised to {total:g}"
        )
    table = load_scores(model, run.inputs, call.job, run.can_stream)
    result = results.reconstruction(table, model)
    run.finish_stream(table, result, f"mapped back to {len(model.heading.features):,} columns")

from pcatool.cli.flags import InputPaths, ModelPath
from pcatool.cli.steps import FIXED_BY_MODEL, Call, Run
from pcatool.model.file import load_model
from pcatool.model.new_rows import load_new_rows, with_policy
from pcatool.results import tables as results

WITHOUT = FIXED_BY_MODEL
EXAMPLES = """
    pcatool reduce table.csv -k 2 --save-model model.npz -o scores.csv
    pcatool transform model.npz tomorrow.csv
    tail -f sensor.csv | pcatool transform model.npz
"""


def command(call: Call, path: ModelPath, files: InputPaths = None) -> None:
    """Write the scores of new rows under a saved model."""
    run = Run(call, files, model=path)
    model = with_policy(load_model(path, call.job), call.preparing.missing)
    table = load_new_rows(model, run.inputs, call.job, run.can_stream)
    scores = results.scores(table, model.names, lambda block: model.transform(block.values))
    run.finish_stream(table, scores, f"k = {len(model.names)}")

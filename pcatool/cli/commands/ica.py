from pcatool.cli.flags import Files
from pcatool.cli.steps import NOT_FOR_PCA, Call, Run
from pcatool.methods.ica import fit_ica
from pcatool.writing import tables

WITHOUT = (*NOT_FOR_PCA, "center", "whiten")
EXAMPLES = """
    pcatool ica signals.csv -o sources.csv --basis mixing.csv
    pcatool ica recording.npy -k 20 --seed 1 --save-model ica.npz -o sources.npy
"""


def command(call: Call, files: Files = None) -> None:
    """Separate mixed signals into independent sources."""
    run = Run(call, files)
    fit = fit_ica(run.prepared(), call.fitting)
    run.finish(fit, tables.fitted_scores(fit))

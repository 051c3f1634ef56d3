from pcatool.cli.flags import InputPaths
from pcatool.cli.steps import NOT_FOR_PCA, Call, Run
from pcatool.methods.ica import fit_ica
from pcatool.results import tables as results

WITHOUT = (*NOT_FOR_PCA, "center", "whiten")
EXAMPLES = """
    pcatool ica signals.csv -o sources.csv --basis mixing.csv
    pcatool ica recording.npy -k 20 --seed 1 --save-model ica.npz -o sources.npy
"""


def command(call: Call, files: InputPaths = None) -> None:
    """Separate mixed signals into independent sources."""
    run = Run(call, files)
    fit = fit_ica(run.prepared(), call.fitting)
    run.finish(fit, results.fitted_scores(fit))

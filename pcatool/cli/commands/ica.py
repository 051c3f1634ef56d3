from pcatool.cli.accepted import LINEAR_FIT, ROW_FIT_REFUSES, InputPaths, kinds_needing, without
from pcatool.cli.call import Call
from pcatool.methods.ica import fit_ica
from pcatool.methods.options import Fitting
from pcatool.options import OptionValues
from pcatool.system.job import Job

OPTIONS = [
    *without(LINEAR_FIT, "center"),
    *Fitting.declared("components", "variance", "choose", "orient", "backend", "tolerance", "seed"),
]
UNLISTED = {**ROW_FIT_REFUSES, "kind": kinds_needing("limits")}
EXAMPLES = """
    pcatool ica signals.csv -o sources.csv --basis mixing.csv
    pcatool ica recording.npy -k 20 --seed 1 --save-model ica.npz -o sources.npy
"""


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Separate mixed signals into independent sources."""
    call = Call(job, given, files)
    fit = fit_ica(call.prepared(), call.fitting)
    call.finish(fit, fit.scores_table())

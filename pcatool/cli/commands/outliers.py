from pcatool.cli.accepted import NEW_ROWS, PCA_FIT, InputPaths
from pcatool.cli.call import Call
from pcatool.errors import PcaError, UsageError
from pcatool.methods.outliers import (
    DEFAULT_ALPHA,
    Judge,
    limits_of,
    outlier_table,
    with_default_share,
)
from pcatool.methods.principal import fit_principal
from pcatool.model.file import load_model
from pcatool.options import Given, Option, number
from pcatool.system.job import Job

ALPHA = Option(
    "--alpha", "SHARE", "The share of normal rows to flag. Default: 0.01.", DEFAULT_ALPHA, number
)
MODEL = Option("--model", "MODEL", "Judge the rows as new, by this model.")
OPTIONS = [ALPHA, MODEL, *PCA_FIT]
EXAMPLES = """
    pcatool outliers table.csv --scale --save-model normal.npz
    pcatool outliers today.csv --model normal.npz --alpha 0.001
"""


def command(job: Job, given: Given, files: InputPaths = None) -> None:
    """Flag odd rows, and name the feature most to blame."""
    alpha, path = given[ALPHA], given[MODEL]
    if not 0 < alpha < 1:
        raise UsageError("--alpha is a share between 0 and 1, such as 0.01")
    if path and (unfit := [o.flag for o in PCA_FIT if o in given and o not in NEW_ROWS]):
        raise UsageError(f"with --model nothing is fitted, so leave out {', '.join(unfit)}")
    call = Call(job, given, files, "outliers", path)
    if path:
        model = load_model(path, job)
        if not model.monitor:
            raise PcaError(f"{path} is a model of {model.method}; outliers needs one from reduce.")
        table, limits = call.new_rows(model), limits_of(model, model.monitor, alpha, is_new=True)
        judge = Judge(model, model.monitor, limits)
        call.finish_stream(table, outlier_table(table, judge), limits.summary())
        return
    prepared = call.prepared()
    fit = fit_principal(prepared, with_default_share(call.fitting)).with_limits(alpha)
    if fit.judge:
        call.finish(fit, outlier_table(prepared.table, fit.judge, prepared.rows))
        job.note(fit.judge.limits.summary())

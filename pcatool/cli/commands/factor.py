import os

from pcatool.cli.accepted import FIT_REFUSES, LINEAR_FIT, InputPaths, kinds_needing, without
from pcatool.cli.call import Call
from pcatool.cli.console import for_terminal
from pcatool.errors import UsageError
from pcatool.methods.factor.fit import EXTRACTION, ROTATION, SCORES, fit_factors
from pcatool.methods.interpret.rotation import KAISER_NORMALIZE
from pcatool.methods.options import Fitting
from pcatool.options import OptionValues
from pcatool.preparing.correlations.estimate import CORRELATION
from pcatool.preparing.covariance import is_covariance
from pcatool.results import views
from pcatool.system.job import Job

OPTIONS = [
    EXTRACTION,
    ROTATION,
    KAISER_NORMALIZE,
    SCORES,
    CORRELATION,
    *without(LINEAR_FIT, "center"),
    *Fitting.declared("components", "choose", "orient", "bootstrap", "seed"),
]
UNLISTED = {**FIT_REFUSES, "kind": kinds_needing("limits"), "scale_by": ["pareto", "binomial"]}
EXAMPLES = """
    pcatool factor survey.csv -k 3 --loadings loadings.csv -o scores.csv
    pcatool factor survey.csv -k 5 --extraction minres --rotation oblimin --report factors.xlsx
"""


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Find the common factors behind correlated features.

    It needs -k or --choose. The features are always centred and scaled.
    """
    if given.gather(Fitting).keeps_all:
        raise UsageError("factor needs the number of factors: give -k N or --choose parallel")
    main = "loadings" if is_covariance(given) else "scores"
    call = Call(job, given.with_defaults({"scale": True}), files, main)
    fit = fit_factors(call.prepared(), call.fitting)
    if main == "loadings" and call.destinations.shows_on_terminal:
        call.finish(fit, for_terminal(views.sections_view(fit)))
        return
    call.finish(fit, fit.tables()[main]())
    if os.isatty(2):
        job.say("\n" + views.sections_view(fit).rstrip())

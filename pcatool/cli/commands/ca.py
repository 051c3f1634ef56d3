from pcatool.cli.accepted import (
    FIT_REFUSES,
    LINEAR_FIT,
    InputPaths,
    check_score_form,
    kinds_needing,
    without,
)
from pcatool.cli.call import Call
from pcatool.methods.correspondence import fit_correspondence
from pcatool.methods.options import Fitting
from pcatool.methods.pca.scores import SCORE_FORM, fitted_scores
from pcatool.options import OptionValues, require
from pcatool.preparing.fitting import PREPARING_OPTIONS
from pcatool.preparing.steps.categorical import CATEGORICAL
from pcatool.preparing.steps.missing import MISSING
from pcatool.preparing.steps.profiles import PROFILES
from pcatool.system.job import Job

# The others change the cells, which would then be no counts.
_KEEPING_COUNTS = {
    *("where", "fit_where", "min_features", "min_rows", "keep"),
    *("weights", "frequencies", "missing", "categorical"),
}
_FILLS = ["mean", "low"]
OPTIONS = [
    SCORE_FORM,
    *without(LINEAR_FIT, *{declared.name for declared in PREPARING_OPTIONS} - _KEEPING_COUNTS),
    *Fitting.declared("components", "variance", "orient", "backend", "tolerance", "seed"),
]
UNLISTED = {
    "missing": [*FIT_REFUSES["missing"], *_FILLS, "pairwise"],
    "kind": kinds_needing("limits"),
}
EXAMPLES = """
    pcatool ca counts.csv -k 2 --loadings columns.csv --plot map.png
    pcatool ca survey.csv --categorical auto -k 2 --report survey.html
"""


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Map a table of counts: correspondence analysis.

    With --categorical it maps rows and the levels of their categories: multiple correspondence
    analysis.
    """
    check_score_form(given)
    require(
        CATEGORICAL in given or given[MISSING] not in (*_FILLS, "iterative"),
        f"--missing {given[MISSING]} would invent counts; give zero, drop-rows or drop-columns",
    )
    call = Call(job, given.with_defaults({PROFILES.name: True, "matrix": "rows", "ddof": 0}), files)
    fit = fit_correspondence(call.prepared(), call.fitting)
    call.finish(fit, fitted_scores(fit))

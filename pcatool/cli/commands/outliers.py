from dataclasses import replace

from pcatool.cli.accepted import NEW_ROWS, PCA_FIT, InputPaths, without
from pcatool.cli.call import Call
from pcatool.errors import PcaError, UsageError, counted
from pcatool.methods.base import LinearFit
from pcatool.methods.options import Fitting
from pcatool.methods.outliers.detector import (
    DEFAULT_ALPHA,
    Detector,
    detector_for_new_rows,
    with_default_share,
)
from pcatool.methods.outliers.tables import OutlierTables
from pcatool.methods.pca.fit import fit_principal
from pcatool.methods.pca.result import PCA
from pcatool.model.file import load_model
from pcatool.options import Option, OptionValues, number
from pcatool.results.figures.options import Drawing
from pcatool.results.options import SideFiles, table_options
from pcatool.system.job import Job

ALPHA = Option(
    "--alpha", "SHARE", "The share of normal rows to flag. Default: 0.01.", DEFAULT_ALPHA, number
)
MODEL = Option("--model", "MODEL", "Test the rows as new ones, against this saved model.")
ROBUST = Fitting.declared("robust")[0]._replace(
    help="Leave outliers out of the fit and the limits. On by default.", default=True
)
_CONTRIBUTIONS = table_options("contributions")
# Under --model these take all the rows at once; without them the rows stream through.
_SIDE_RESULTS = [*_CONTRIBUTIONS, *SideFiles.declared("report", "plot", "out_dir")]
_FOR_A_FIT = without(PCA_FIT, "robust", "contributions", "correlation", "unshrink")
OPTIONS = [ALPHA, MODEL, ROBUST, *_CONTRIBUTIONS, *_FOR_A_FIT]
UNLISTED = {"matrix": ["covariance"], "missing": ["pairwise"]}
EXAMPLES = """
    pcatool outliers table.csv --scale --save-model normal.npz
    pcatool outliers today.csv --model normal.npz --alpha 0.001 --contributions why.csv
"""


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Flag outliers, and name the feature behind each.

    T2 is a row's distance within the components, and Q its distance from them. The components hold
    at least 90% of the variance, unless -k, --variance or --choose says otherwise.
    """
    alpha, path = given[ALPHA], given[MODEL]
    if not 0 < alpha < 1:
        raise UsageError("--alpha is a share between 0 and 1, such as 0.01")
    allowed = [*NEW_ROWS, *_SIDE_RESULTS, *Drawing.declared()]
    given = given.with_preset_among([ALPHA, MODEL, *allowed]) if path else given
    unfit = [o.flag for o in _FOR_A_FIT if o in given and o not in allowed]
    unfit += ["--no-robust"] if ROBUST in given else []
    if path and unfit:
        raise UsageError(f"with --model nothing is fitted, so leave out {', '.join(unfit)}")
    call = Call(job, given, files, "outliers", path)
    if path:
        _test_new_rows(call, path, alpha)
        return
    fit = fit_principal(call.prepared(), with_default_share(call.fitting)).with_limits(alpha)
    if fit.detector:
        _finish(call, fit.drawn_as("outliers", "control"), fit.detector)


def _test_new_rows(call: Call, path: str, alpha: float) -> None:
    model = load_model(path, call.job)
    if not model.monitor and model.is_principal:
        raise PcaError(
            f"{path} has no limits for outliers, as it is of pairwise, Spearman's or polychoric "
            "correlations.\nFit it without --correlation, and with another --missing."
        )
    if not model.monitor:
        raise PcaError(f"{path} is a model of {model.method}; outliers needs one from reduce.")
    detector = detector_for_new_rows(model, alpha)
    if any(declared in call.given for declared in _SIDE_RESULTS):
        table = call.new_rows(model, streamed=False)
        fit = call.pipeline.applied(model, PCA, table).drawn_as("control", "outliers")
        details = {**fit.details, "limits": detector.limits.record()}
        _finish(call, replace(fit, detector=detector, details=details), detector)
        return
    table = call.new_rows(model)
    tables = OutlierTables(table, detector)
    call.finish_stream(table, tables.outliers(), f"k = {len(model.names)}")
    call.job.say(_flagged(tables, detector))


def _finish(call: Call, fit: LinearFit, detector: Detector) -> None:
    tables = OutlierTables(fit.prepared.table, detector, fit.prepared.rows)
    call.finish(fit, tables.outliers(), [tables.contributions()])
    call.job.say(_flagged(tables, detector))


def _flagged(tables: OutlierTables, detector: Detector) -> str:
    return f"{counted(tables.flagged(), 'row')} flagged; {detector.limits.summary()}"

from dataclasses import replace

from pcatool.cli.accepted import FIT_REFUSES, PCA_FIT, InputPaths, without
from pcatool.cli.call import Call
from pcatool.methods.options import Fitting
from pcatool.methods.outliers.detector import with_default_share
from pcatool.methods.pca.fit import fit_principal
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.covariance import is_covariance
from pcatool.preparing.recipe import PreparedTable
from pcatool.results.destinations import picture_format
from pcatool.results.figures.kinds import KINDS
from pcatool.results.figures.options import Drawing
from pcatool.system.job import Job

PICTURE = Option("-o --output", "PICTURE", "A .png, .svg or .pdf file.", is_destination=True)
ROBUST = Fitting.declared("robust")[0]._replace(
    help="Leave outliers out of the fit. Default: only for --kind outliers or control."
)
OPTIONS = [PICTURE, ROBUST, *without(PCA_FIT, "output", "plot", "robust")]
UNLISTED = FIT_REFUSES
EXAMPLES = """
    pcatool plot table.csv --scale -o picture.png
    pcatool plot table.csv --kind scores --color species --ellipses --axes 1,3 -o scores.pdf
"""
_WHOLE_SPECTRUM, _SHORT_SPECTRUM = 1000, 50


def command(job: Job, given: OptionValues, files: InputPaths = None) -> None:
    """Draw the scores, variances, loadings or outliers.

    Without -k, --variance or --choose, only the components that the picture needs are kept.
    """
    require(given[PICTURE], "plot needs a file for the picture: give -o, such as -o scores.png")
    drawing, form = given.gather(Drawing), picture_format(given[PICTURE])
    shows_outliers = bool(drawing.kind and "limits" in KINDS[drawing.kind].needs)
    if shows_outliers and not is_covariance(given):
        # So the picture flags the rows that the command `outliers` does.
        given = given.with_defaults({ROBUST.name: True})
    call = Call(job, given, files, table=None, draws=True)
    prepared = call.prepared()
    fit = fit_principal(prepared, _enough_for(drawing, prepared, call.fitting))
    if shows_outliers:
        fit = fit.with_limits()
    from pcatool.results.figures.picture import draw

    call.finish(fit, draw(fit, drawing, form))


def _enough_for(drawing: Drawing, prepared: PreparedTable, fitting: Fitting) -> Fitting:
    """With no k option, only the components that the picture shows are computed."""
    kind, most = KINDS[drawing.kind or "scores"], prepared.rank_limit
    if not fitting.keeps_all:
        return fitting
    if "limits" in kind.needs:
        return with_default_share(fitting)
    if not kind.usual_axes:
        return fitting if most <= _WHOLE_SPECTRUM else replace(fitting, components=_SHORT_SPECTRUM)
    count = max(map(abs, drawing.axes), default=kind.usual_axes)
    return replace(fitting, components=min(count, most))

from dataclasses import replace

from pcatool.cli.accepted import PCA_FIT, InputPaths, without
from pcatool.cli.call import Call
from pcatool.errors import UsageError
from pcatool.methods.options import Fitting
from pcatool.methods.outliers import with_default_share
from pcatool.methods.principal import fit_principal
from pcatool.options import Given, Option, demand
from pcatool.preparing.recipe import PreparedTable
from pcatool.results.destinations import picture_format
from pcatool.results.figures.options import Drawing
from pcatool.system.job import Job

KIND = Option(
    "--kind",
    "KIND",
    "{choices}. Default: the most useful.",
    choices=("scores", "scree", "biplot", "loadings", "reconstruction", "outliers"),
)
AXES = Option("--axes", "1,2[,3]", "The components to draw.")
PICTURE = Option("-o --output", "PICTURE", "A .png, .svg or .pdf file.")
OPTIONS = [PICTURE, KIND, AXES, *without(PCA_FIT, "output", "plot")]
EXAMPLES = """
    pcatool plot table.csv --scale -o picture.png
    pcatool plot table.csv --kind scores --color species --axes 1,2,3 -o scores.pdf
"""
_WHOLE_SCREE, _SHORT_SCREE = 1000, 50


def command(job: Job, given: Given, files: InputPaths = None) -> None:
    """Draw the scores, variances, loadings or outliers."""
    demand(given[PICTURE], "plot needs a file for the picture: give -o, such as -o scores.png")
    kind, axes, form = given[KIND], _parse_axes(given[AXES]), picture_format(given[PICTURE])
    call = Call(job, given, files, table=None)
    prepared = call.prepared()
    fit = fit_principal(prepared, _enough_for(kind, axes, prepared, call.fitting))
    if kind == "outliers":
        fit = fit.with_limits()
    from pcatool.results.figures.picture import draw

    call.finish(fit, draw(fit, given.gather(Drawing), form, kind, axes))


def _parse_axes(text: str | None) -> list[int]:
    items = [item.strip().upper().removeprefix("PC") for item in text.split(",")] if text else []
    if (
        len(items) > 3
        or len(set(items)) < len(items)
        or not all(i.isdecimal() and int(i) for i in items)
    ):
        raise UsageError("--axes is one to three different components, such as 1,2")
    return list(map(int, items))


def _enough_for(
    kind: str | None, axes: list[int], prepared: PreparedTable, fitting: Fitting
) -> Fitting:
    """With no k option, only the components that the picture shows are computed."""
    most = prepared.rank_limit
    if not fitting.keeps_all or (kind == "scree" and most <= _WHOLE_SCREE):
        return fitting
    if kind == "outliers":
        return with_default_share(fitting)
    return replace(
        fitting, components=min(_SHORT_SCREE if kind == "scree" else max(axes or [2]), most)
    )

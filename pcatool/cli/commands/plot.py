from dataclasses import replace
from typing import Annotated, Literal

import typer

from pcatool.cli.flags import InputPaths
from pcatool.cli.steps import NOT_FOR_PCA, Call, Run
from pcatool.errors import UsageError
from pcatool.methods.options import Fitting
from pcatool.methods.outliers import with_default_share
from pcatool.methods.pca import fit_pca
from pcatool.preparing.prepare import Prepared
from pcatool.results.destinations import picture_format

WITHOUT = (*NOT_FOR_PCA, "output", "plot")
EXAMPLES = """
    pcatool plot table.csv --scale -o picture.png
    pcatool plot table.csv --kind scores --color species --axes 1,2,3 -o scores.pdf
"""
Picture = Annotated[
    str, typer.Option("-o", "--output", metavar="PICTURE", help="A .png, .svg or .pdf file.")
]
Kind = Annotated[
    Literal["scores", "scree", "biplot", "loadings", "reconstruction", "outliers"] | None,
    typer.Option(
        "--kind",
        metavar="KIND",
        help="scores, scree, biplot, loadings, reconstruction or outliers. "
        "Default: the most useful.",
    ),
]
Axes = Annotated[
    str | None, typer.Option("--axes", metavar="1,2[,3]", help="The components to draw.")
]
_WHOLE_SCREE, _SHORT_SCREE = 1000, 50


def command(
    call: Call, picture: Picture, files: InputPaths = None, kind: Kind = None, axes: Axes = None
) -> None:
    """Draw the scores, variances, loadings or outliers."""
    numbers = _parse_axes(axes)
    picture_format(picture)
    run = Run(call._replace(writing=replace(call.writing, output=picture)), files, table=None)
    prepared = run.prepared()
    fit = fit_pca(prepared, _enough_for(kind, numbers, prepared, call.fitting))
    if kind == "outliers":
        fit = fit.with_limits()
    from pcatool.results.figures.picture import draw

    run.finish(fit, draw(fit, kind, numbers, call.side.color, picture_format(picture)))


def _parse_axes(text: str | None) -> list[int]:
    items = [item.strip().upper().removeprefix("PC") for item in text.split(",")] if text else []
    if (
        len(items) > 3
        or len(set(items)) < len(items)
        or not all(i.isdecimal() and int(i) for i in items)
    ):
        raise UsageError("--axes is one to three different components, such as 1,2")
    return list(map(int, items))


def _enough_for(kind: str | None, axes: list[int], prepared: Prepared, fitting: Fitting) -> Fitting:
    """With no k option, only the components that the picture shows are computed."""
    most = prepared.rank_limit
    if not fitting.keeps_all or (kind == "scree" and most <= _WHOLE_SCREE):
        return fitting
    if kind == "outliers":
        return with_default_share(fitting)
    return replace(
        fitting, components=min(_SHORT_SCREE if kind == "scree" else max(axes or [2]), most)
    )

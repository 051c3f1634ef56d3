from dataclasses import replace
from typing import Annotated

import typer

from pcatool.cli.flags import InputPaths
from pcatool.cli.steps import NOT_FOR_PCA, Call, Run
from pcatool.errors import PcaError, UsageError
from pcatool.methods.options import Fitting
from pcatool.methods.outliers import DEFAULT_ALPHA, limits_of, with_default_share
from pcatool.methods.pca import fit_pca
from pcatool.model.file import load_model
from pcatool.model.new_rows import load_new_rows, with_policy
from pcatool.preparing.options import Preparing
from pcatool.results import tables as results
from pcatool.results.options import SideFiles

WITHOUT = NOT_FOR_PCA
EXAMPLES = """
    pcatool outliers table.csv --scale --save-model normal.npz
    pcatool outliers today.csv --model normal.npz --alpha 0.001
"""
Alpha = Annotated[
    float, typer.Option("--alpha", metavar="SHARE", help="The share of normal rows to flag.")
]
Saved = Annotated[
    str | None,
    typer.Option("--model", metavar="MODEL", help="Judge the rows as new, by this model."),
]
# Past this ratio of components to rows, new rows' Q runs well above the fitted rows'.
_OVERFITTED = 0.1


def command(
    call: Call, files: InputPaths = None, alpha: Alpha = DEFAULT_ALPHA, model: Saved = None
) -> None:
    """Flag odd rows, and name the feature most to blame."""
    if not 0 < alpha < 1:
        raise UsageError("--alpha is a share between 0 and 1, such as 0.01")
    fitted_only = (
        replace(call.preparing, missing=None),
        call.fitting,
        call.side,
        call.columns.columns,
    )
    if model and fitted_only != (Preparing(), Fitting(), SideFiles(), ()):
        raise UsageError("with --model nothing is fitted, so leave out the options of a fit")
    run = Run(call, files, model, table="outliers")
    if model:
        _judge_new_rows(run, model, alpha)
        return
    prepared = run.prepared()
    fit = fit_pca(prepared, with_default_share(call.fitting)).with_limits(alpha)
    assert fit.model and fit.limits
    run.finish(fit, results.outliers(prepared.table, fit.model, fit.limits, prepared.rows))
    call.job.note(fit.limits.summary())


def _judge_new_rows(run: Run, path: str, alpha: float) -> None:
    model = with_policy(load_model(path, run.job), run.call.preparing.missing)
    if not model.residuals:
        raise PcaError(f"{path} is a model of {model.method}; outliers needs one from reduce.")
    if model.residuals.mean and len(model.variances) > _OVERFITTED * model.rows:
        run.job.warn(
            f"the model has {len(model.variances)} components from only {model.rows} rows, so Q "
            "flags new rows too readily; fit more rows, or a smaller -k"
        )
    table = load_new_rows(model, run.inputs, run.job, run.can_stream)
    limits = limits_of(model, alpha, is_new=True)
    run.finish_stream(table, results.outliers(table, model, limits), limits.summary())

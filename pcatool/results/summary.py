"""The line that ends a run."""

from __future__ import annotations

import math

from pcatool.data.table import Table
from pcatool.errors import counted, listed
from pcatool.methods.base import Embedding, Fit
from pcatool.methods.interpret.loadings import ExplainedFit
from pcatool.methods.interpret.rotation import ROTATION
from pcatool.preparing.correlations.estimate import CORRELATION
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling_rules import SCALE
from pcatool.preparing.steps.missing import MISSING

_EXTRACTIONS = {"ml": "maximum likelihood", "minres": "minimum residual", "pa": "principal axes"}


def table_summary(table: Table, rows: int, dropped_rows: int = 0) -> str:
    columns = table.columns
    dropped = f" ({dropped_rows:,} dropped)" if dropped_rows else ""
    # A column of numbers that became a label is always named, as the user may not expect it.
    numeric = [name for name in table.layout["numeric_labels"] if name in columns.labels]
    names = [*numeric, *(name or "row names" for name in columns.labels if name not in numeric)]
    labels = f" ({listed(names, max(3, len(numeric)))})" if names else ""
    features = counted(len(columns.features), "feature")
    if (matched := table.layout.get("matched", math.inf)) < len(columns.features):
        features = f"{matched:,} of the model's {features} found"
    return f"{counted(rows, 'row')}{dropped}, {features}, {counted(len(names), 'label')}{labels}"


def summary_line(fit: Fit) -> str:
    if fit.is_saved_model:
        # The share that a saved model retains is of its own rows, not of these.
        return f"{_what_was_read(fit.prepared)}; k = {len(fit.variances)}"
    kept = f"k = {len(fit.variances)}, {fit.cumulative[-1]:.2%} of the {fit.method.spread} retained"
    if isinstance(fit, Embedding):
        kept += f", residual variance {fit.details['residual_variance']:.3g}"
    return "; ".join(filter(None, [_what_was_read(fit.prepared), _what_was_done(fit), kept]))


def summary_lines(fit: Fit) -> list[str]:
    """For a report: with every warning and note that qualifies the result."""
    return [summary_line(fit), *fit.job.warnings, *fit.job.notes]


def _what_was_read(prepared: PreparedTable) -> str:
    if prepared.has_rows:
        return table_summary(prepared.table, prepared.rows, prepared.dropped_rows)
    rows = f" in {counted(prepared.rows, 'observation')}" if prepared.has_count else ""
    return f"the covariances of {counted(len(prepared.table.columns.features), 'feature')}{rows}"


def _what_was_done(fit: Fit) -> str:
    """Only what changes how the result is to be read."""
    prepared, done = fit.prepared, []
    policy = prepared.given[MISSING]
    if prepared.missing_cells and policy and policy != "drop-rows":
        done += [step.description for step in prepared.recipe.steps if step.missing_policy()]
    if CORRELATION in prepared.given:
        done.append(f"{prepared.given[CORRELATION]} correlations")
    if prepared.missing_levels:
        done.append(f"{counted(prepared.missing_levels, 'missing cell')} kept as the level NA")
    if prepared.supplementary_rows:
        done.append(counted(prepared.supplementary_rows, "supplementary row"))
    if prepared.reported_rows != prepared.own_rows:
        done.append(f"standing for {counted(prepared.reported_rows, 'row')}")
    if prepared.has_rows and (left_out := prepared.own_rows - prepared.moments.rows):
        done.append(f"{counted(left_out, 'row')} left out of the fit")
    if not prepared.recipe.is_centred:
        done.append("not centred")
    if (prepared.scaling.scale != 1).any() and SCALE.name in prepared.given.accepted:
        done.append("scaled")
    if fit.backend in _EXTRACTIONS:
        done.append(f"extracted by {_EXTRACTIONS[fit.backend]}")
    if isinstance(fit, ExplainedFit) and fit.unrotated and len(fit.variances) > 1:
        done.append(f"rotated by {prepared.given[ROTATION]}")
    return ", ".join(done)

"""The line that ends a run."""

from __future__ import annotations

from pcatool.data.table import Table
from pcatool.errors import counted, listed
from pcatool.methods.fit import Fit


def table_summary(table: Table, rows: int, dropped_rows: int = 0) -> str:
    heading = table.heading
    dropped = f" ({dropped_rows:,} dropped)" if dropped_rows else ""
    # A column of numbers that became a label is always named, as the user may not expect it.
    numeric = [name for name in table.layout["numeric_labels"] if name in heading.labels]
    names = [*numeric, *(name or "row names" for name in heading.labels if name not in numeric)]
    labels = f" ({listed(names, max(3, len(numeric)))})" if names else ""
    return (
        f"{counted(rows, 'row')}{dropped}, {counted(len(heading.features), 'feature')}, "
        f"{counted(len(names), 'label')}{labels}"
    )


def summary_line(fit: Fit) -> str:
    prepared = fit.prepared
    return (
        f"{table_summary(prepared.table, prepared.rows, prepared.dropped_rows)}; "
        f"backend {fit.backend}, k = {len(fit.variances)}, "
        f"{fit.cumulative[-1]:.2%} of the variance retained"
    )

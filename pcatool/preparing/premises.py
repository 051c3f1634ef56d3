"""Premises that several steps and methods share. Each is made for the option that has it.

Tests: tests/preparing/test_premises.py.
"""

from __future__ import annotations

from pcatool.data.table import Columns
from pcatool.errors import listed
from pcatool.preparing.step import CellPremise, FilePremise


def counts(option: str) -> FilePremise:
    """For `file_premises`: the cells are counts, and not their logarithms."""

    def premise(columns: Columns) -> str | None:
        notation = columns.notation
        if notation.log_base is None:
            return None
        remedy = "No layer of it holds counts: leave out the normalising and the logarithm."
        if layers := notation.count_layers:
            others = f" (or {listed(layers[1:])})" if layers[1:] else ""
            remedy = (
                f"Give --layer {listed(layers[:1])}{others}, which holds counts; or leave out the "
                "normalising and the logarithm."
            )
        return (
            f"{option} needs counts, but the file says that it is logged already, and its cells "
            f"are not whole.\n{remedy}"
        )

    return premise


def no_negative_cells(option: str) -> CellPremise:
    """For `cell_premises`. A method calls its `check` on the blocks that it reads anyway."""
    return CellPremise(
        f"{option} needs counts or abundances of 0 or more",
        lambda cells: cells < 0,
        "Give the table as it was before any logarithm or centring, or drop the column with -x.",
    )

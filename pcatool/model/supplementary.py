"""Supplementary rows whose gaps are projected, as new rows' are: genotypes, or on request.

Tests: tests/reading/formats/test_variants.py, tests/preparing/test_supplementary.py.
"""

from __future__ import annotations

from dataclasses import replace

from pcatool.model.linear import LinearModel
from pcatool.model.new_rows import projects_by_default, with_policy
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.steps.missing import MISSING


def with_projected_gaps(prepared: PreparedTable, model: LinearModel) -> PreparedTable:
    """Until the components were known, those gaps could only be filled with means."""
    is_asked = prepared.given[MISSING] == "project"
    if not (prepared.rescored and (is_asked or projects_by_default(model.recipe))):
        return prepared
    return replace(prepared, table=prepared.rescored(prepared.table, with_policy(model, "project")))

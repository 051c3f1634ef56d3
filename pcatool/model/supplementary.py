"""Supplementary genotypes, whose missing calls are projected as those of new samples are.

Tests: tests/reading/formats/test_variants.py.
"""

from __future__ import annotations

from dataclasses import replace

from pcatool.model.linear import LinearModel
from pcatool.model.new_rows import projects_by_default, with_policy
from pcatool.preparing.recipe import PreparedTable


def with_projected_gaps(prepared: PreparedTable, model: LinearModel) -> PreparedTable:
    """Until the components were known, those gaps could only be filled with means."""
    if not (prepared.rescored and projects_by_default(model.recipe)):
        return prepared
    return replace(prepared, table=prepared.rescored(with_policy(model, "project")))

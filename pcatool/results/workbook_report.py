"""The report as a workbook: a sheet for each table, with all its rows and digits."""

from __future__ import annotations

import io
from collections.abc import Sequence

from pcatool.methods.base import Fit, LinearFit, Section
from pcatool.methods.interpret.descriptives import descriptive_sections
from pcatool.methods.interpret.loadings import ExplainedFit
from pcatool.results.figures.options import Drawing
from pcatool.results.summary import summary_lines
from pcatool.writing.styled_sheets import StyledTable, write_workbook

_BYTES_PER_LOADING = 400  # in up to four sheets, as Python's numbers and as XML


def report(fit: Fit, drawing: Drawing, files: Sequence[str]) -> bytes:
    if isinstance(fit, LinearFit):
        size = _BYTES_PER_LOADING * fit.model.basis.size
        fit.job.require_memory(size, "a workbook of every loading", "Keep fewer components with -k")
    more = (
        [*fit.whole_sections(), *descriptive_sections(fit)]
        if isinstance(fit, ExplainedFit)
        else fit.sections()
    )
    # Programs read the first sheet as a plain table, so its remarks go with the summary.
    variances = fit.variance_section()
    sheets = {
        section.title: _styled(section) for section in (variances._replace(remarks=()), *more)
    }
    sheets["Summary"] = StyledTable(
        [], [[line] for line in (*summary_lines(fit), *variances.remarks)]
    )
    content = io.BytesIO()
    write_workbook(sheets, content)
    return content.getvalue()


def _styled(section: Section) -> StyledTable:
    return StyledTable(section.header, section.rows, section.styles, section.remarks, section.faint)

"""Text that a spreadsheet would run, when it opens a delimited file."""

from __future__ import annotations

import numpy as np

from pcatool.data.labels import TextLabels
from pcatool.data.spans import starts_of

FORMULA_WARNING = (
    "labels or names that a spreadsheet would run as formulas got a leading apostrophe; "
    "--keep-formulas leaves them, and so does any format that is not delimited text"
)


def without_formulas(cells: TextLabels) -> TextLabels:
    """With ' before each formula; `cells` itself if there is none. -5, +/+ and @name are none."""
    if not any(map(cells.holds, (b"=", b"(", b"|", b"!"))):
        return cells
    text, ends = cells.spans()
    starts = starts_of(ends)
    is_formula, is_signed = text[starts] == ord("="), np.isin(text[starts], list(b"+-@"))
    if is_signed.any():
        is_formula |= is_signed & cells.cells_holding(b"(|!", ends)
    if not is_formula.any():
        return cells
    return TextLabels(np.insert(text, starts[is_formula], ord("'")).tobytes())

"""Text that a spreadsheet would run, when it opens a delimited file."""

from __future__ import annotations

import numpy as np

from pcatool.data.labels import TextLabels

FORMULA_WARNING = (
    "labels or names that a spreadsheet would run as formulas got a leading apostrophe; "
    "--keep-formulas leaves them, and so does any format that is not delimited text"
)


def without_formulas(cells: TextLabels) -> TextLabels:
    """With ' before each formula; `cells` itself if there is none. -5, +/+ and @name are none."""
    calls = [mark for mark in (b"(", b"|", b"!") if cells.holds(mark)]
    if not calls and not cells.holds(b"="):
        return cells
    text, ends = cells.spans()
    starts = np.append(0, ends[:-1] + 1)
    is_formula, is_signed = text[starts] == ord("="), np.isin(text[starts], list(b"+-@"))
    for mark in calls if is_signed.any() else ():
        is_formula |= is_signed & np.logical_or.reduceat(text == ord(mark), starts)
    if not is_formula.any():
        return cells
    return TextLabels(np.insert(text, starts[is_formula], ord("'")).tobytes())

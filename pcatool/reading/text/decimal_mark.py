"""The columns in which a point may group thousands, and not mark decimals."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array, gather
from pcatool.errors import Place, PlacedError, quoted
from pcatool.reading.scan.numbers import NUMBER
from pcatool.reading.text.parsed import Parsed
from pcatool.reading.words import says


def unsure_points(parsed: Parsed, body: Array, expects_commas: bool) -> dict[int, PlacedError]:
    """Where only the likes of 1.230 are to be seen, 987 in the same column hints at thousands.

    So does a model that was fitted to decimal commas.
    """
    if parsed.style.decimal or (parsed.delimiter == "," and not expects_commas):
        return {}
    data, starts, ends = grid = parsed.grid.at(body)
    values, are_numbers = np.abs(parsed.values[body]), parsed.kinds[body] == NUMBER
    has_point = are_numbers & (ends - starts > 4) & (gather(data, ends - 4) == ord("."))
    is_bare = are_numbers & ~has_point & (values % 1 == 0) & (values > 0) & (values < 1000)
    if parsed.delimiter != ";" and not expects_commas:
        # Whoever writes a whole decimal bare would not pad another with a zero.
        has_point &= gather(data, ends - 1) == ord("0")
    if not (is_unsure := has_point & (is_bare.any(axis=0) | expects_commas)).any():
        return {}
    is_unsure[[says(label, "mean") for label in grid.at((slice(None), 0)).texts()]] = False
    columns = np.flatnonzero(is_unsure.any(axis=0))
    firsts = grid.at((is_unsure.argmax(axis=0)[columns], columns))
    lines = parsed.cells.chunk.lines_at(firsts.starts.tolist())
    return {
        column: PlacedError(
            Place(line, str(column + 1)),
            f"{quoted(text)} is ambiguous: its point may group thousands.\n"
            "Give --decimal , if it does, or --decimal . if it marks decimals.",
        )
        for column, line, text in zip(columns.tolist(), lines, firsts.texts(), strict=True)
    }

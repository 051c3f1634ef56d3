"""Columns in which a point may group thousands, as in 1.230 for 1230."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array, gather
from pcatool.errors import Place, PlacedError, quoted
from pcatool.reading.scan.numbers import NUMBER
from pcatool.reading.text.prose import names_a_summary
from pcatool.reading.text.sample import Sample


def unsure_points(sample: Sample, body: Array) -> dict[int, PlacedError]:
    """Where only the likes of 1.230 are to be seen, 987 in the same column hints at thousands."""
    if sample.style.decimal or sample.delimiter == ",":
        return {}
    data, starts, ends = grid = sample.grid.at(body)
    values, are_numbers = abs(sample.values[body]), sample.kinds[body] == NUMBER
    has_point = are_numbers & (ends - starts > 4) & (gather(data, ends - 4) == ord("."))
    is_bare = are_numbers & ~has_point & (values % 1 == 0) & (values > 0) & (values < 1000)
    if sample.delimiter != ";":
        # Whoever writes a whole decimal bare would not pad another with a zero.
        has_point &= gather(data, ends - 1) == ord("0")
    if not (is_unsure := has_point & is_bare.any(axis=0)).any():
        return {}
    is_unsure[list(map(names_a_summary, grid.at((slice(None), 0)).texts()))] = False
    columns = np.flatnonzero(is_unsure.any(axis=0))
    firsts = grid.at((is_unsure.argmax(axis=0)[columns], columns))
    places = zip(
        columns.tolist(),
        sample.cells.chunk.lines_at(firsts.starts.tolist()),
        firsts.texts(),
        strict=True,
    )
    return {
        column: PlacedError(
            Place(line, str(column + 1)),
            f"{quoted(text)} is ambiguous: its point may group thousands.\n"
            "Give --decimal , if it does, or --decimal . if it marks decimals.",
        )
        for column, line, text in places
    }

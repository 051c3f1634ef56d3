"""What can be wrong with rows of text, and how to say so."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcatool.data import bits
from pcatool.data.values import Array
from pcatool.errors import Place, PlacedError, counted, quoted
from pcatool.reading.columns.words import says
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.cells import Cells, Spans, find_cells
from pcatool.reading.scan.lines import SPACE, Chunk, line_ends
from pcatool.reading.scan.numbers import DOUBTFUL, NUMBER, PERCENT, TEXT, read_numbers
from pcatool.reading.source import EMPTY, LABEL, Selection, column_title
from pcatool.reading.text.bad_cells import misread
from pcatool.reading.text.classify import ROW, Lines
from pcatool.reading.text.findings import EDGE_ROWS, Stray
from pcatool.reading.text.layout import Layout
from pcatool.reading.text.parsed import Parsed

_STRAYS_LOOKED_AT, _STRAYS_LISTED = 20_000, 500  # in a chunk
_LEAST_LATE_ROWS = 50
_WATCHED_LABELS = 20
_PROBED_ROWS = 8


class Rows(NamedTuple):
    """The rows of `cells` that are data, with the values and kinds of their features."""

    cells: Cells
    grid: Spans
    rows: Array
    values: Array
    kinds: Array


class Checks:
    """Of the rows of one input, in the columns that were selected."""

    def __init__(self, layout: Layout, selection: Selection) -> None:
        self.layout, self.schema = layout, layout.schema
        self.features = np.sort(selection.features)
        percent = (
            np.zeros(layout.width, bool) if self.schema.percent is None else self.schema.percent
        )
        self.percent = percent[self.features]
        if selection.percent is not None:
            self.percent = selection.percent[np.argsort(selection.features)]
        self.has_percent = bool(self.percent.any())
        is_empty = self.schema.roles == EMPTY
        is_empty[self.features] = is_empty[list(selection.labels)] = False
        self.empty = np.flatnonzero(is_empty)
        # Labels that are so only because the opening had text in them.
        texts = [
            i
            for i in selection.undeclared
            if self.schema.roles[i] == LABEL and not layout.numeric[i]
        ]
        self.wordless = [i for i in texts if i in layout.wordless]
        self.watched = [i for i in texts if i not in self.schema.mixed][:_WATCHED_LABELS]

    def refuse_damage(self, cells: Cells, ragged: Array) -> None:
        if cells.lines > cells.rows and self.layout.width > 1:
            self._refuse_swallowed_rows(cells)
        if not len(ragged):
            return
        row, width = int(ragged[0]), self.layout.width
        count = len(cells.row(row).starts)
        remedy = "Correct the row; if the cells were split wrongly, give --delimiter"
        if self.layout.delimiter == ",":
            remedy += " or --decimal"
        elif self.layout.delimiter == WHITESPACE:
            remedy += ", or quote labels that hold spaces"
        raise PlacedError(
            Place(cells.line(row), str(min(count, width) + 1)),
            f"the row has {counted(count, 'cell')} where the table has {width:,}: "
            f"{quoted(cells.text(row))}\n{remedy}.",
        )

    def _refuse_swallowed_rows(self, cells: Cells) -> None:
        """Two stray quotes make one field of all the rows between them."""
        layout, raw = self.layout, cells.chunk.raw
        data, breaks = cells.spans.data, bits.positions(line_ends(raw))
        is_parting = (
            data <= SPACE if layout.delimiter == WHITESPACE else data == ord(layout.delimiter)
        )
        marks = np.searchsorted(bits.where(is_parting), breaks)
        is_full = np.diff(marks, prepend=0) >= layout.width - 1
        rows = np.flatnonzero(np.diff(cells.bounds))
        starts, ends = (
            cells.spans.starts[cells.bounds[rows]],
            cells.spans.ends[cells.bounds[rows + 1] - 1],
        )
        first, last = np.searchsorted(breaks, [starts, ends])
        for at in np.flatnonzero((last > first) & is_full[first] & is_full[last]).tolist():
            row, lines = int(rows[at]), raw[starts[at] : ends[at]].splitlines()
            unquoted = find_cells(Chunk(b"\n".join([*filter(None, lines), b""])), layout.delimiter)
            parsed = Parsed(unquoted, layout.delimiter, layout.style, layout.width)
            if (
                layout.numeric.any()
                and np.mean(Lines(parsed, layout.numeric, False).types == ROW) > 0.9
            ):
                raise PlacedError(
                    Place(cells.line(row)),
                    f"a quote opens here, and takes in {len(lines):,} lines that each look like a "
                    'row.\nRemove it, or quote its field and write the quote inside as "".',
                )

    def first_gaps(self, rows: Rows, is_missing: Array) -> list[tuple[int, Place]]:
        """That of each of the first rows, and the first after those."""
        has_gap = is_missing[:EDGE_ROWS].any(axis=1)
        found = np.flatnonzero(has_gap).tolist()
        if (later := is_missing[EDGE_ROWS:]).any():
            found.append(EDGE_ROWS + int(later.argmax()) // later.shape[1])
        columns = [int(self.features[is_missing[row].argmax()]) for row in found]
        places = zip(found, rows.cells.lines_of(rows.rows[found]), columns, strict=True)
        return [(row, Place(line, column_title(self.schema, i))) for row, line, i in places]

    def strays(self, rows: Rows, is_clean: bool) -> list[Stray]:
        found = [] if is_clean and not self.has_percent else self._in_features(rows)
        found += [*self._under_marks(rows), *self._in_empty_columns(rows)]
        return sorted(found, key=lambda stray: stray.row)

    def _under_marks(self, rows: Rows) -> Iterator[Stray]:
        for column in self.wordless:
            are_numbers = self._are_numbers(rows.grid.at((slice(None), column)))
            if are_numbers.any():
                mark, row = self.layout.wordless[column], int(are_numbers.argmax())
                problem = f"the column has numbers here, and above only marks like {quoted(mark)}"
                yield Stray(row, self._place(rows, row, column), column, mark, problem)

    def _in_empty_columns(self, rows: Rows) -> Iterator[Stray]:
        spans = rows.grid.at((slice(None), self.empty)).flat()
        if len(self.empty) and (filled := spans.are_filled()).any():
            row, at = divmod(int(filled.argmax()), len(self.empty))
            column, text = int(self.empty[at]), spans.at([filled.argmax()]).texts()[0]
            problem = f"{quoted(text)} is in a column that has no name and was empty so far"
            remedy = f"Name the column, or carry it as a label with -l {column + 1}"
            yield Stray(row, self._place(rows, row, column), column, text, problem, remedy)

    def doubts(self, rows: Rows) -> list[str]:
        """Labels that have turned to numbers since the opening, as sorted codes may."""
        if len(rows.rows) < _LEAST_LATE_ROWS or not self.watched:
            return []
        probed = len(rows.rows) - np.linspace(_LEAST_LATE_ROWS, 1, _PROBED_ROWS, dtype=int)
        cells = rows.grid.at((probed[:, None], self.watched)).flat()
        values, kinds = read_numbers(cells, self.layout.style)
        are_numbers = (kinds <= DOUBTFUL).reshape(_PROBED_ROWS, -1)
        are_fractions = (values % 1 > 0).reshape(_PROBED_ROWS, -1)
        warnings = []
        for at in np.flatnonzero(are_numbers.mean(axis=0) > 0.5).tolist():
            column, problem = self.watched[at], "has text in its first rows and numbers later"
            is_key = column == 0 or says(self.schema.names[column], "key", "thing", "kind")
            if not is_key and (are_fractions[:, at].any() or column in self.layout.one_worded):
                raise PlacedError(
                    self._place(rows, probed[are_numbers[:, at].argmax()], column),
                    f"the column {problem}.\nCarry it as a label with -l {column + 1}, or mark "
                    "the text as missing with --na.",
                )
            warnings.append(f"column {column_title(self.schema, column)} {problem}; it is a label")
        return warnings

    def _are_numbers(self, spans: Spans) -> Array:
        return np.asarray(read_numbers(spans, self.layout.style)[1] <= DOUBTFUL)

    def _place(self, rows: Rows, row: int, column: int) -> Place:
        return Place(rows.cells.lines_of(rows.rows[[row]])[0], column_title(self.schema, column))

    def _in_features(self, rows: Rows) -> list[Stray]:
        """Each of the first rows' strays, and after those each column's different ones."""
        kinds = rows.kinds
        faulty = (kinds == TEXT) | (kinds == DOUBTFUL) | ((kinds == PERCENT) & ~self.percent)
        if self.has_percent:
            faulty |= self.percent & (kinds == NUMBER) & (rows.values != 0)
        if not faulty.any():
            return []
        at, features = (index[:_STRAYS_LOOKED_AT] for index in faulty.nonzero())
        columns = self.features[features]
        cells = zip(at.tolist(), columns.tolist(), rows.grid.at((at, columns)).texts(), strict=True)
        first: dict[tuple[int, int, str], int] = {}
        for index, (row, column, text) in enumerate(cells):
            first.setdefault((min(row, EDGE_ROWS), column, text), index)
        # The last stands for those left unlisted, in case all the listed ones are in summary rows.
        keys = list(first)[:_STRAYS_LISTED] + list(first)[_STRAYS_LISTED:][-1:]
        indexes = [first[key] for key in keys]
        lines = rows.cells.lines_of(rows.rows[at[indexes]])
        return [
            Stray(
                int(at[i]),
                Place(line, column_title(self.schema, column)),
                column,
                text,
                *self._explain(text, kinds[at[i] :], int(features[i])),
            )
            for i, line, (_, column, text) in zip(indexes, lines, keys, strict=True)
        ]

    def _explain(self, text: str, rows: Array, feature: int) -> tuple[str, str]:
        """A cell's problem and any remedy of its own, by the kinds of its row and those below."""
        shown, decimal, kinds = quoted(text), self.layout.style.decimal, rows[0]
        kind, column = kinds[feature], int(self.features[feature])
        if explained := misread(text, kind, decimal):
            return explained
        if self.schema.named and text == self.schema.names[column]:
            return (
                f"{shown} is the header again",
                "To stack tables, name their files one after another; do not join them",
            )
        problem = f"{shown} is not a {'finite ' if kind == DOUBTFUL else ''}number"
        if not self.schema.named:
            problem += ".\nIf the line holds names, give --header; if it is above the table, --skip"
        elif min(rows.shape) > 1 and (kinds == TEXT).all():
            problem += ".\nIf the table starts on this line, pass over those above it with --skip"
        return problem, ""

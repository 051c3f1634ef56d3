"""Several inputs as one table, in which no column's role depends on their order."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.table import Columns
from pcatool.data.values import Array
from pcatool.errors import PcaError, Place
from pcatool.reading.assemble.tally import Tally
from pcatool.reading.columns.matching import (
    check_same_notation,
    find_names,
    select_alike,
    selected_parts,
)
from pcatool.reading.columns.roles import SAMPLE_ROWS, with_label_rules
from pcatool.reading.formats.text_lists import with_lists_read
from pcatool.reading.opening import open_input
from pcatool.reading.options import Reading
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Schema, Selection, Source
from pcatool.system.job import Job
from pcatool.system.resources import Resources

Check = Callable[[Source, Selection], None]  # of each input but the leading one
# Each holds a descriptor. Those past this number are opened a second time when their turn comes.
_MOST_KEPT_OPEN = 16
_LINES_REPORTED = 100
# What a file shows of a column. The highest of all the files' answers holds.
_NOTHING, _TEXT, _NUMBERS, _NUMERIC_LABEL, _FRACTIONS = range(5)


class Stack:
    """`lead` has the columns of them all. `expected` are those of a model that they follow."""

    def __init__(
        self,
        items: Sequence[Any],
        reading: Reading,
        job: Job,
        expected: Columns | None,
        eager: bool,
    ) -> None:
        self.reading, self.job, self.expected, self.eager = reading, job, expected, eager
        self.tallies: list[Tally] = []
        self.starts: list[int] = []  # the table's rows before each input that has been reached
        self.names: list[str] = []
        self.items = items
        # The inputs share the rows that roles are judged by. A model brings its own roles.
        self._depth = 0 if expected else SAMPLE_ROWS // len(items)
        first = self._open(items[0], expected, job)
        # A header with no rows cannot say which columns are features.
        while not first.schema.has_rows and self.items[1:]:
            self.names.append(first.name)
            self.items = self.items[1:]
            first = self._open(self.items[0], expected, job)
        self._opened = {0: first}
        self._lead_index, self.lead = 0, first
        if first.genotypes and self.items[1:]:
            self._join_genotypes()
        elif not expected and self.items[1:]:
            self._survey()

    def _open(self, item: Any, expected: Columns | None, job: Job) -> Source:
        if isinstance(item, str):
            source = open_input(item, self.reading, job, expected, eager=self.eager)
        else:
            from pcatool.reading.formats.numpy.array import array_source

            source = with_lists_read(
                array_source(item, self.reading, job), self.reading, job, expected
            )
        return with_label_rules(source, self._depth, bool(self.reading.transpose))

    def _join_genotypes(self) -> None:
        """Files of other variants become one input. Those of other samples are left to stack."""
        from pcatool.reading.assemble.side_by_side import side_by_side

        sources = [self.lead, *(self._open(item, None, self.job) for item in self.items[1:])]
        inputs = side_by_side(sources, self.expected)
        self.items = [self.items[at] for at in inputs]
        self._opened = dict(enumerate(inputs.values()))
        self.lead = self._opened[0]

    def _survey(self) -> None:
        """Look at the other inputs' columns before any is chosen. A pipe must wait its turn."""
        schema = self.lead.schema
        if schema.first_index is not None:
            self._widen_to_all()
            return
        if schema.first_rows is None:
            return
        shown, has_headerless, orders = _shown(schema), not schema.named, set()
        for index, item in enumerate(self.items):
            if index and not (isinstance(item, str) and os.path.isfile(item)):
                continue
            source = self._look_at(index) if index else self.lead
            other = source.schema
            if (
                other.named
                and other.has_rows
                and not schema.named
                and len(other.names) == len(shown)
            ):
                self._lead_index, self.lead, schema = index, source, other
            found: Sequence[int | None] = range(len(shown))
            if other.named and schema.named:
                found = find_names(schema.names, other.names)
                orders.add(tuple(found))
            elif len(other.names) != len(shown):
                continue
            has_headerless |= not other.named
            theirs = np.append(_shown(other), _NOTHING)
            shown = np.maximum(shown, theirs[[-1 if i is None else i for i in found]])
        if has_headerless and len(orders) > 1:
            raise PcaError(
                "some of the files have no header, and the others' columns are in different "
                "orders.\nGive every file a header, or put all their columns in one order."
            )
        is_feature = np.isin(shown, (_NUMBERS, _FRACTIONS))
        roles = np.select([shown == _NOTHING, is_feature], [schema.roles, FEATURE], LABEL)
        roles[schema.roles == EMPTY] = EMPTY
        labels = np.flatnonzero(shown == _NUMERIC_LABEL).tolist()
        self.lead = self.lead._replace(schema=schema._replace(roles=roles, numeric_labels=labels))

    def _look_at(self, index: int) -> Source:
        schema = self.lead.schema
        numeric = np.flatnonzero(schema.roles == FEATURE).tolist()
        expected = Columns([schema.names[i] for i in numeric], numeric, named=schema.named)
        if index < _MOST_KEPT_OPEN:
            return self._opened.setdefault(index, self._open(self.items[index], expected, self.job))
        with Job(Resources(self.job.memory)) as silent:
            return self._open(self.items[index], expected, silent)

    def _widen_to_all(self) -> None:
        """svmlight files state no width: together they have the indices that any of them uses."""
        from pcatool.reading.formats.svmlight import svmlight_schema

        for index, item in enumerate(self.items[1:], 1):
            self._opened[index] = self._open(item, None, self.job)
        spans = [
            (schema.first_index, schema.first_index + len(schema.names) - 1)
            for schema in (source.schema for source in self._opened.values())
            if schema.first_index is not None
        ]
        lowest, stop = min(span[0] for span in spans), max(span[1] for span in spans)
        self.lead = self.lead._replace(schema=svmlight_schema(stop - lowest, lowest))

    def selected(
        self, lead: Selection, columns: Columns, check: Check | None = None
    ) -> Iterator[tuple[Source, Selection]]:
        """Each input, opened one at a time so that any number of them can be stacked."""
        # Only a model's decimal mark settles another file's, as the first file's place is chance.
        decimal = self.expected.notation.decimal if self.expected else None
        expected = columns._replace(notation=columns.notation._replace(decimal=decimal))
        for index, item in enumerate(self.items):
            source = self._opened.pop(index, None) or self._open(item, expected, self.job)
            self.names += source.genotypes.files if source.genotypes else [source.name]
            if index and self.lead.genotypes:
                from pcatool.reading.assemble.side_by_side import following

                source = following(source, expected)
            for note in source.schema.notes:
                self.job.note(note)
            if index == self._lead_index:
                yield source, lead
                continue
            check_same_notation(self.lead, source)
            selection = select_alike(source, columns, lead, self.job)
            if check:
                check(source, selection)
            yield source, selection

    def account(self, name: str) -> Tally:
        """Start the tally of the next input."""
        last = self.tallies[-1] if self.tallies else None
        self.starts.append(self.starts[-1] + len(last.kept or ()) if last else 0)
        self.tallies.append(Tally(name))
        return self.tallies[-1]

    @property
    def are_genotypes(self) -> bool:
        return bool(self.lead.genotypes) and all(s.genotypes for s in self._opened.values())

    def genotype_store(self, selected: Iterator[tuple[Source, Selection]]) -> Store:
        from pcatool.reading.formats.omics.genotypes import stored

        inputs = [(source.genotypes, chosen) for source, chosen in selected if source.genotypes]
        for genotypes, _ in inputs:
            self.account(genotypes.name).count(len(genotypes.samples["IID"]))
        return stored(inputs, self.job)

    def blocks(self, selected: Iterator[tuple[Source, Selection]]) -> Iterator[Block]:
        for source, selection in selected:
            yield from self.account(source.name).blocks(
                selected_parts(source, selection, None), self.job
            )
            if source.request:
                source.request.stream.finish()

    def first_gap(self) -> Place | None:
        return next((tally.gap for tally in self.tallies if tally.gap), None)

    def place_of(self, position: int) -> Place:
        """Of the table's row at `position`."""
        index = bisect_right(self.starts, position) - 1
        return self.tallies[index].place_of(position - self.starts[index])

    def blank_rows(self) -> list[int]:
        """As `Tally.blank_rows`, by positions in the whole table."""
        inputs = zip(self.starts, self.tallies, strict=False)
        return [start + position for start, tally in inputs for position in tally.blank_rows()]

    def layout(self, selection: Selection, streamed: bool) -> dict[str, Any]:
        """How the inputs were read. A streamed table has passed over nothing yet."""
        schema = self.lead.schema
        ruled = sorted(set(schema.numeric_labels).intersection(selection.undeclared))
        passed = [
            {"file": tally.name, "line": line, "text": text}
            for tally in self.tallies
            for line, text in tally.passed.listed[:_LINES_REPORTED]
        ]
        layout = {
            "file": self.lead.name,
            **schema.layout,
            "inputs": self.names,
            "numeric_labels": [schema.names[i] for i in ruled if schema.names[i]],
            "passed_over": passed[:_LINES_REPORTED],
            "defaults": dict(schema.defaults),
        }
        if not streamed:
            lines = [line for line, _ in self.tallies[0].passed.listed]
            layout["skipped_lines"] = [*range(1, self.reading.skip + 1), *lines]
        return layout

    def epsilon(self, selection: Selection, count: int) -> Array | None:
        """`Table.epsilon`, for a table of `count` features."""
        if (epsilon := self.lead.schema.epsilon) is None:
            return None
        epsilon = epsilon[selection.features]
        if self.reading.transpose or selection.absent:
            return np.full(count, epsilon.max(initial=0))
        return np.asarray(epsilon)

    def size(self) -> int:
        paths = [item for item in self.items if isinstance(item, str)]
        return sum(os.path.getsize(path) for path in paths if os.path.isfile(path))


def _shown(schema: Schema) -> Array:
    """What an input shows of each of its columns, from _NOTHING to _FRACTIONS."""
    shown: Array = np.select(
        [schema.roles == FEATURE, schema.roles == LABEL], [_NUMBERS, _TEXT], _NOTHING
    )
    shown[list(schema.numeric_labels)] = _NUMERIC_LABEL
    if schema.first_rows is not None:
        shown[(shown == _NUMBERS) & np.isnan(schema.first_rows).all(axis=0)] = _NOTHING
        shown[(shown == _NUMBERS) & (np.modf(schema.first_rows)[0] > 0).any(axis=0)] = _FRACTIONS
    return shown

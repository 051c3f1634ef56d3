"""Turning each input, so that its stored columns become rows, and stacking the results.

Tests: tests/reading/test_transposing.py.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Columns, Notation, Table, position_names
from pcatool.errors import PcaError, Place, UsageError, listed, quoted
from pcatool.reading.assemble.stacking import Stack
from pcatool.reading.assemble.stored_rows import StoredRows
from pcatool.reading.columns.lists import ColumnLists
from pcatool.reading.columns.matching import check_same_notation, find_names, select_alike, widened
from pcatool.reading.columns.metadata import Metadata
from pcatool.reading.columns.premises import counters_among
from pcatool.reading.columns.roles import EDGE, SAMPLE_ROWS, is_named_as_label, without_label_rules
from pcatool.reading.columns.selection import ColumnOptions, RequiredLabels, select
from pcatool.reading.formats.typed import number_labels
from pcatool.reading.source import FEATURE, Schema, Selection, Source, first_gap_in
from pcatool.system.job import Job

if TYPE_CHECKING:
    from pcatool.reading.load import Inputs, Selector

ROW_NAMES = "name"
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")


class Transposer:
    """The header names the new rows, and the first label column the new features.

    `model` are the columns of a model that the inputs follow, and `selector` picks its features.
    """

    def __init__(
        self,
        inputs: Inputs,
        job: Job,
        metadata: Metadata | None,
        model: Columns | None,
        selector: Selector | None,
    ) -> None:
        self._inputs, self._job, self._metadata = inputs, job, metadata
        self._model, self._selector = model, selector
        self._first: Source | None = None
        self._used: set[str] = set()  # the items of -l and -x that have named a column or a row
        self._stems = Counter(_stem(item) for item in inputs.items if isinstance(item, str))
        self.starts = [0]  # the rows before each input's

    def table(self) -> Table:
        tables = map(self._turned, self._inputs.items)
        table = self._stacked(tables) if self._inputs.items[1:] else next(tables)
        lists = self._inputs.columns
        for flag, texts in (("-l", lists.label), ("-x", lists.exclude)):
            unused = ColumnLists(()).lacking(texts, flag, partial(self._is_used, texts=texts))
            if self._first and unused:
                raise UsageError(
                    f"{flag}: there is no column or row {quoted(unused[0])}.\nThe columns are "
                    f"{listed(self._first.schema.names, 12)}, and the rows "
                    f"{listed(table.columns.features)}."
                )
        return table

    def _is_used(self, item: str, texts: Sequence[str]) -> bool:
        """A name with a comma in it is used whole."""
        return item in self._used or any(t in self._used and item in t.split(",") for t in texts)

    def _turned(self, item: Any) -> Table:
        inputs, job, model = self._inputs, self._job, self._model
        # A model's names are those of the rows, so only its decimal mark helps to read.
        expected = model and Columns((), (), notation=Notation(model.notation.decimal))
        stack = Stack([item], inputs.reading, job, expected, eager=False)
        if not inputs.has_role_rules:
            stack.lead = without_label_rules(stack.lead)
        self._first = self._first or stack.lead
        check_same_notation(self._first, stack.lead)
        selection, stored = select(
            stack.lead, self._of_columns(stack.lead.schema), job, RequiredLabels()
        )
        stored = stored._replace(na=list(inputs.reading.na))
        rows = StoredRows(stack, selection, stored, self._metadata, bool(inputs.columns.columns))
        described, dropped = self._no_features(rows, stack)
        labels = self._labels(rows, stack, described)
        count, names = rows.count, rows.names
        columns = Columns(
            names or position_names(count),
            range(count),
            named=bool(names) or stored.named,
            excluded=[names[at] for at in dropped] if names else (),
            na=stored.na,
            annotations=rows.annotations,
            notation=stored.notation._replace(first_index=None),
        )
        kept = np.delete(np.arange(count), [*described, *dropped])
        if not len(kept):
            raise UsageError(f"-l and -x leave no row of {stack.lead.name} to be a feature")
        columns = columns.with_features(kept) if len(kept) < count else columns
        columns = columns._replace(feature_positions=range(len(kept)), width=len(kept))
        columns = columns.with_labels([name for name, _ in labels], -1)
        store = rows.turned(kept, tuple(TextLabels.of_texts(cells) for _, cells in labels))
        epsilon = stack.epsilon(selection, len(kept))
        table = Table(store, columns, stack.layout(selection, False), stack.first_gap, epsilon)
        if self._selector:
            try:
                table = _reselected(table, self._selector(_as_source(table)))
            except PcaError as error:
                raise error.among_rows(rows.samples, True) from None
        if stack.first_gap() and (len(table.columns.features) != count or rows.has_lost_columns):
            # The gap that reading met may be in what was left out.
            gap = partial(first_gap_in, table.store, table.columns, partial(_place_of, stack))
            table = table._replace(first_gap=cache(gap))
        return table

    def _of_columns(self, schema: Schema) -> ColumnOptions:
        """The user's lists, less what names rows, and with the columns that are annotations."""
        options, lists = self._inputs.columns, ColumnLists(schema.names, schema.groups)
        label, exclude = lists.split(options.label, "-l")[0], lists.split(options.exclude, "-x")[0]
        self._used.update(label, exclude)
        annotations = {options.name_by, *(self._model.annotations if self._model else ())}
        # The name that --keep gives is an annotation's only if its column holds flags.
        for name in set(self._inputs.required.annotations).intersection(schema.names):
            first = schema.first_rows
            if first is None or np.isin(first[:, schema.names.index(name)], (0, 1)).all():
                annotations.add(name)
        label += [name for name in annotations.intersection(schema.names) if name]
        return replace(options, label=label, exclude=exclude)

    def _no_features(self, rows: StoredRows, stack: Stack) -> tuple[list[int], list[int]]:
        """The stored rows that describe the samples, and those that are dropped."""
        names, options, model = rows.names, self._inputs.columns, self._model or Columns((), ())
        features, carried = set(model.features), set(model.labels)
        described = {at for at, name in enumerate(names) if name in carried} if carried else set()
        # Among the first rows, those such as "Group,1,1,2,2" are labels by the rules for columns.
        first = rows.cells(np.arange(min(EDGE, len(names) - 1)))[:, :SAMPLE_ROWS]
        described |= {at for at, cells in enumerate(first) if is_named_as_label(names[at], cells)}
        described |= self._rows_named(options.label, "-l", names, stack.lead.schema)
        dropped = self._rows_named(options.exclude, "-x", names, stack.lead.schema)
        counters = counters_among(
            names, {*features, *(names[at] for at in described | dropped)}, self._job
        )
        dropped = {at for at in dropped.union(counters) if names[at] not in features}
        described = {at for at in described - dropped if names[at] not in features}
        return sorted(described), sorted(dropped)

    def _rows_named(
        self, texts: Sequence[str], flag: str, names: list[str], schema: Schema
    ) -> set[int]:
        """A position always counts the columns, and a name that both have is the column's."""
        others = ColumnLists(schema.names, schema.groups).split(texts, flag)[1]
        if not others:
            return set()
        lists = ColumnLists(names, takes_positions=False)
        items = lists.split([*others, *(text for text in texts if text in names)], flag)[0]
        self._used.update(items)
        return set(lists.positions(items, flag))

    def _labels(
        self, rows: StoredRows, stack: Stack, described: list[int]
    ) -> list[tuple[str, Sequence[str]]]:
        item, samples = stack.items[0], rows.samples
        is_one_of_many = bool(self._inputs.items[1:]) or rows.is_spectrum
        labels: list[tuple[str, Sequence[str]]] = [(ROW_NAMES, samples)] if rows.are_named else []
        if len(samples) == 1 and is_one_of_many and isinstance(item, str):
            labels = [(ROW_NAMES, [item if self._stems[_stem(item)] > 1 else _stem(item)])]
        words = (row for tally in stack.tallies for row in tally.word_rows)
        labels += dict.fromkeys((name or "label", rows.of_samples(cells)) for name, cells in words)
        for at, cells in zip(described, rows.cells(np.array(described, np.intp)), strict=True):
            labels.append((rows.names[at], number_labels(cells).texts()))
        return labels

    def _stacked(self, tables: Iterator[Table]) -> Table:
        """Features are matched by name, as the columns of stacked files are."""
        first, inputs, gaps = next(tables), list[str](), list[Place | None]()
        columns, layout, epsilon = first.columns, first.layout, first.epsilon
        features = columns._replace(labels=(), label_positions=(), excluded=())

        def blocks(tables: Iterator[Table]) -> Iterator[Block]:
            for table in tables:
                if inputs and not self._selector:
                    alike = select_alike(
                        _as_source(table), features, Selection(np.empty(0)), self._job
                    )
                    table = table.with_features(alike.features)
                inputs.append(table.layout["file"])
                gaps.append(table.first_gap())
                self.starts.append(self.starts[-1] + table.store.rows)
                places = find_names(columns.labels, table.columns.labels)
                yield from table.store.map(partial(_with_labels_at, places))

        store = LocalStore(self._job, blocks(chain([first], tables)))
        gap = next(filter(None, gaps), None)
        return Table(store, columns, {**layout, "inputs": inputs}, lambda: gap, epsilon)


def _place_of(stack: Stack, position: int) -> Place:
    return Place(position + 1, file=stack.lead.name, unit="row")


def _stem(path: str) -> str:
    stem, suffix = os.path.splitext(os.path.basename(os.path.normpath(path)))
    return os.path.splitext(stem)[0] if suffix.lower() in _COMPRESSED else stem


def _with_labels_at(places: Sequence[int | None], block: Block) -> Block:
    """A label that the input lacks is empty."""
    blank = TextLabels.of_cells([b""] * block.rows)
    return block._replace(labels=tuple(blank if at is None else block.labels[at] for at in places))


def _as_source(table: Table) -> Source:
    """A turned table's features, for whoever picks among the columns of a source."""
    turned = table.columns
    schema = Schema(
        turned.features, np.full(len(turned.features), FEATURE), turned.named, table.layout
    )
    return Source(table.layout["file"], schema, lambda *_: iter(()))


def _reselected(table: Table, selected: tuple[Selection, Columns]) -> Table:
    """With a model's features, in its order."""
    (selection, found), name = selected, table.layout["file"]
    table = table.with_features(selection.features)
    if not (absent := selection.absent):
        annotations = {**table.columns.annotations, **found.annotations}
        return table._replace(columns=table.columns._replace(annotations=annotations))
    store = table.store.with_values(lambda values: widened(values, absent))
    columns = table.columns.with_features_of(found, found.feature_positions)
    return table._replace(
        store=store, columns=columns, first_gap=lambda: Place(1, file=name), epsilon=None
    )

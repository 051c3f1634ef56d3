"""--answers: columns of words, such as Never, Sometimes and Always, as the features 1, 2 and 3.

They are read as labels, in any format, and coded afterwards: a word may be on two scales, so a
column's scale is known only from all its words. A feature's scale is then an annotation, which a
model keeps for new rows.

Tests: tests/reading/columns/test_answers.py.
"""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels
from pcatool.data.store import Store, StreamStore
from pcatool.data.table import Columns, Table
from pcatool.data.values import EPSILON, Array
from pcatool.errors import PcaError, Place, RowFault, listed, printable, quoted
from pcatool.reading.columns.lists import loosely
from pcatool.reading.columns.selection import ColumnOptions, answers_of, text_columns
from pcatool.reading.scan.numbers import MISSING_LEVELS
from pcatool.reading.source import FEATURE, Schema, Selection, Source, gap_in

SCALE = "answers"  # the annotation: a feature's scale as it was typed, or empty
_FEW_WORDS = 12  # more than a rating scale has
_LEAST_ITEMS = 3  # two columns may well share words by chance, as a father's and a mother's job do
_LOOKED_AT = 200  # rows


def offering_words(source: Source, options: ColumnOptions) -> Source:
    """`source`, in which any column of text may be a feature. -c already says which are."""
    if not options.answers or options.columns:
        return source
    roles = source.schema.roles.copy()
    roles[text_columns(source.schema)] = FEATURE
    return source._replace(schema=source.schema._replace(roles=roles))


class WordedFeatures:
    """The features among `columns` that hold words. Read `selection`, then call `coded`."""

    def __init__(
        self, schema: Schema, selection: Selection, columns: Columns, options: ColumnOptions
    ) -> None:
        self._wanted, self._typed = columns, options.answers
        self._saved = columns.annotations.get(SCALE) or [""] * len(columns.features)
        self.selection, self.columns, self.worded = selection, columns, list[int]()
        self.places: Sequence[int] = ()  # in the input, of the `worded` features
        if not (self._typed or any(self._saved)):
            return
        places = np.array(columns.feature_positions, np.intp)
        self._is_text = np.isin(np.arange(len(schema.names)), text_columns(schema))
        may_be_words = self._is_text.copy()
        if schema.first_rows is not None and any(map(_has_mark, [*self._typed, *self._saved])):
            may_be_words |= (schema.roles == FEATURE) & np.isnan(schema.first_rows).all(axis=0)
        has_scale = np.array([bool(self._typed or saved) for saved in self._saved], bool)
        is_worded = has_scale & (places >= 0) & may_be_words[places]
        self.worded, plain = np.flatnonzero(is_worded).tolist(), places[~is_worded]
        self.places = places[is_worded].tolist()
        labels = sorted([*selection.labels, *self.places])
        percent = selection.percent
        self.selection = selection._replace(
            features=plain[plain >= 0],
            labels=labels,
            absent=selection.absent and np.flatnonzero(plain < 0).tolist(),
            percent=None if percent is None else percent[~is_worded[places >= 0]],
        )
        self.columns = columns.with_features(np.flatnonzero(~is_worded))._replace(
            labels=[schema.names[at] for at in labels], label_positions=labels
        )

    def coded(self, table: Table, are_chosen: bool) -> Table:
        """With those as numbers. Unless they `are_chosen`, columns on no scale stay labels."""
        wanted, read = self._wanted, table.columns
        label_of = {
            at: read.label_positions.index(wanted.feature_positions[at]) for at in self.worded
        }
        scales = {at: self._saved[at] for at in self.worded if self._saved[at]}
        if unknown := [at for at in self.worded if at not in scales]:
            count = partial(_count_words, [label_of[at] for at in unknown], read.na)
            for at, words in zip(unknown, table.store.fold(count, _added), strict=True):
                is_chosen = are_chosen or not self._is_text[wanted.feature_positions[at]]
                if scale := _scale_for(words, self._typed, is_chosen, wanted.features[at], table):
                    scales[at] = scale
        if not scales:
            if self._typed and not are_chosen:
                raise PcaError(
                    "--answers: no column holds these words.\n`pcatool inspect` shows the columns; "
                    "if the answers are numbers already, leave --answers out."
                )
            return table
        plain = [at for at in range(len(wanted.features)) if at not in label_of]
        order, coded = np.array([*plain, *scales]), {label_of[at]: s for at, s in scales.items()}
        left = [at for at in range(len(read.labels)) if at not in coded]
        texts = [scales.get(at, saved) for at, saved in enumerate(self._saved)]
        columns = wanted._replace(
            annotations={**wanted.annotations, SCALE: texts},
            labels=[read.labels[at] for at in left],
            label_positions=[read.label_positions[at] for at in left],
        ).with_features(np.sort(order))
        epsilon = table.epsilon
        if epsilon is not None:
            epsilon = np.append(epsilon, [EPSILON] * len(scales))[order.argsort()]
        return _viewed(
            table._replace(columns=columns, epsilon=epsilon), read, coded, order.argsort()
        )


def _has_mark(scale: str) -> bool:
    """Whether a column of one of its words would be read as numbers that are all missing."""
    return bool(scale) and not {"none", *MISSING_LEVELS}.isdisjoint(_codes(scale))


@cache
def _codes(scale: str) -> dict[str, int]:
    return {loosely(word): code for code, word in enumerate(answers_of(scale), 1)}


def _words(column: Labels) -> tuple[list[str], Array]:
    """Its distinct cells, and each row's place among them."""
    cells, places = column.as_text().coded()
    return [cell.decode().strip() for cell in cells], places


def _marks(na: Sequence[str]) -> frozenset[str]:
    return MISSING_LEVELS.union(map(loosely, na))


def _count_words(labels: Sequence[int], na: Sequence[str], block: Block) -> list[Counter[str]]:
    found, marks = [Counter[str]() for _ in labels], _marks(na)
    for counts, label in zip(found, labels, strict=True):
        words, places = _words(block.labels[label])
        for word, count in zip(words, np.bincount(places).tolist(), strict=True):
            if loosely(word) not in marks:
                counts[loosely(word)] += count
    return found


def _added(first: list[Counter[str]], second: list[Counter[str]]) -> list[Counter[str]]:
    """Only the commonest words are kept, as a column of names has one for every row."""
    totals = (a + b for a, b in zip(first, second, strict=True))
    return [Counter(dict(total.most_common(10 * _FEW_WORDS))) for total in totals]


def _scale_for(
    words: Counter[str], scales: Sequence[str], is_chosen: bool, name: str, table: Table
) -> str | None:
    """The scale with most of the column's `words`, and of those the shortest; or None."""

    def covered(scale: str) -> int:
        return sum(count for word, count in words.items() if word in _codes(scale))

    best = max(scales, key=lambda scale: (covered(scale), -len(_codes(scale))))
    is_meant = 2 * covered(best) > words.total() or (covered(best) and len(words) <= _FEW_WORDS)
    if not (is_meant or is_chosen):
        return None
    rivals = [s for s in scales if covered(s) == words.total() and _codes(s) != _codes(best)]
    differs = any(_codes(s)[word] != _codes(best)[word] for s in rivals for word in words)
    if differs and any(
        len(words) < len(_codes(best)) or len(_codes(s)) == len(words) for s in rivals
    ):
        table.store.job.warn(
            f"the words of {quoted(name)} are on several of the --answers scales, and are coded "
            f"by {quoted(best)}"
        )
    return best


def _viewed(table: Table, read: Columns, scales: Mapping[int, str], order: Array) -> Table:
    """The labels of `read` that have `scales` join the features, which are then put in `order`."""
    columns, place_of, gap_as_read = table.columns, table.place_of, table.first_gap
    code = partial(_code, read, scales, order)
    kept: Store
    store = table.store.densified(len(order)).view(code, reads_labels=True)

    if isinstance(store, StreamStore):
        # A stream's gaps are noted as they pass.
        def noted(block: Block) -> Block:
            if not gaps and (gap := gap_in(block)):
                gaps.append(gap)
            return block

        gaps, kept = list[tuple[int, int]](), store.view(noted)
    else:
        try:
            kept = store.kept()
            gaps = list(filter(None, kept.map(gap_in)))[:1]
        except RowFault as fault:
            raise fault.at(place_of(fault.position)) from None

    def first_gap() -> Place | None:
        if not gaps:
            return gap_as_read()
        return place_of(gaps[0][0])._replace(column=quoted(columns.features[gaps[0][1]]))

    return table._replace(store=kept, first_gap=first_gap)


def _code(read: Columns, scales: Mapping[int, str], order: Array, block: Block) -> Block:
    marks, unwanted, numbers = _marks(read.na), set(map(loosely, read.na)), [block.dense]
    for label, scale in scales.items():
        words, places = _words(block.labels[label])
        codes = dict.fromkeys(marks, np.nan) | _codes(scale) | dict.fromkeys(unwanted, np.nan)
        found = np.array([codes.get(loosely(word), 0) for word in words], np.float64)[places]
        if not found.all():
            row = int((found == 0).argmax())
            word = words[places[row]]
            raise RowFault(
                block.positions[row],
                read.labels[label],
                f"{quoted(word)} is not among the answers {listed(answers_of(scale), 7)}.\n"
                f"Correct it, add it to --answers, read it as missing with "
                f"--na={printable(shlex.quote(word[:60]))}, or make the column a label with -l.",
            )
        numbers.append(found[:, None])
    labels = tuple(column for at, column in enumerate(block.labels) if at not in scales)
    return block._replace(values=np.hstack(numbers).take(order, axis=1), labels=labels)


def warn_of_words(table: Table, undeclared: Container[int]) -> None:
    """Warn if labels that nobody asked for, at these positions, look like a scale's items."""
    columns = table.columns
    labels = [at for at, place in enumerate(columns.label_positions) if place in undeclared]
    # Beside many more features, a few such columns are likely to be meant as labels.
    if len(labels) < max(_LEAST_ITEMS, len(columns.features) / 4):
        return
    first = next(table.store.serial().map(lambda block: block))
    block = first._replace(labels=tuple(first.labels[at] for at in labels))
    if advice := _advice(block, [columns.labels[at] for at in labels], columns.na):
        table.store.job.warn(f"{advice}; until then they are labels, which -l confirms")


def with_advice_on_words(error: PcaError, source: Source, na: Sequence[str]) -> PcaError:
    """The `error` that no column holds numbers, which names --answers where that may help."""
    labels = text_columns(source.schema)
    with suppress(PcaError):
        parts = source.parts(Selection(np.empty(0, np.intp), labels), None)
        block = next((part.block for part in parts if part.block), None)
        if advice := block and _advice(block, [source.schema.names[at] for at in labels], na):
            return PcaError(f"{source.name} has no columns of numbers to analyse.\n{advice}.")
    return error


def _advice(block: Block, names: Sequence[str], na: Sequence[str]) -> str | None:
    """Says so if several of the block's labels, called `names`, share a few words."""
    if len(names) < _LEAST_ITEMS or not block.rows:
        return None
    counted = _count_words(range(len(names)), na, block.cut(_LOOKED_AT)[0])
    are_few = [
        1 < len(c) <= min(_FEW_WORDS, c.total() - 1) and not any(map(str.isdigit, c))
        for c in counted
    ]
    few = {at: set(counted[at]) for at, flag in enumerate(are_few) if flag}
    for words in few.values():
        alike = [at for at, others in few.items() if 2 * len(words & others) > len(words | others)]
        if len(alike) >= _LEAST_ITEMS:
            return (
                f"{listed([names[at] for at in alike], 3)} share the words "
                f"{listed(sorted(words), 7)}: if those are a scale, list them from low to high "
                "with --answers"
            )
    return None

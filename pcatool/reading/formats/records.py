"""Typed records (Parquet, JSON Lines, frames), in which a list of numbers is a run of columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels, stack_labels
from pcatool.data.table import position_names
from pcatool.data.values import (
    EPSILON,
    Array,
    Values,
    is_sparse,
    pick_columns,
    sparse_rows,
    to_dense,
)
from pcatool.errors import Place, PlacedError, quoted
from pcatool.reading import limits
from pcatool.reading.columns.label_names import may_identify
from pcatool.reading.columns.roles import FIRST_ROWS
from pcatool.reading.formats.text_lists import list_size
from pcatool.reading.formats.typed import column_epsilon, number_labels, without_marks
from pcatool.reading.options import Reading
from pcatool.reading.scan.column_types import (
    are_numbers,
    are_padded,
    choose_decimal,
    have_padding,
    have_percent,
    may_be_measured,
)
from pcatool.reading.scan.numbers import (
    DOUBTFUL,
    MISSING,
    NUMBER,
    PERCENT,
    TEXT,
    NumberStyle,
    label_numbers,
    label_spans,
    read_numbers,
)
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Schema, Selection
from pcatool.reading.text.bad_cells import misread
from pcatool.system.job import Job

# By so many rows a column of text is told to hold numbers or words, as by a text file's opening.
TEXT_ROWS = 4096


class Field(NamedTuple):
    name: str
    key: Any  # by which its format finds it
    is_numeric: bool  # an index and categories are not
    size: int = 0  # of a list; 0 for a single value
    rounding: float = EPSILON
    is_sparse: bool = False
    is_text: bool = False
    # Of text: some numbers among words, numbers with %, and numbers such as 007.
    is_mixed: bool = False
    has_percent: bool = False
    is_padded: bool = False
    text_list: int = 0  # the length of the lists that its text spells
    is_spare: bool = False  # read only to fill a column that another input has


Numbers = Callable[[Sequence[Field]], Values]  # of the fields, side by side
FirstRows = Callable[[Sequence[Field], int], Array]  # as many as asked; NaN for what is no number


def with_texts_read(
    fields: Sequence[Field], texts: Mapping[Any, Labels], options: Reading
) -> tuple[list[Field], NumberStyle]:
    """`fields`, judged by the first `texts` of their keys, and how those write their numbers."""
    style = NumberStyle(options.decimal, options.na)
    read = [_text_field(f, texts[f.key], style) if f.key in texts else f for f in fields]
    # Only numbers tell the mark: "1,2" among remarks must not turn 1.234 into thousands.
    numbers = {f.key: texts[f.key].as_text() for f in read if f.is_numeric and f.key in texts}
    if numbers and not options.decimal:
        cells = label_spans(stack_labels(list(numbers.values())))
        style = NumberStyle(choose_decimal(cells), options.na)
        if style.decimal == ",":
            read = [_text_field(f, numbers[f.key], style) if f.key in numbers else f for f in read]
    return read, style


def _text_field(field: Field, column: Labels, style: NumberStyle) -> Field:
    """`field`, as what it would be in a text file that had the cells of `column`."""
    cells = label_spans(column).trimmed()
    values, kinds = read_numbers(cells, style)
    texts = cells.at(kinds == TEXT).texts()
    if not ((kinds <= DOUBTFUL).any() and are_numbers(values, kinds, texts)):
        is_mixed, size = may_be_measured(kinds, set(texts)), list_size(texts[:FIRST_ROWS])
        return field._replace(is_numeric=False, is_mixed=is_mixed, text_list=size)
    return field._replace(
        is_numeric=True,
        has_percent=bool(have_percent(values, kinds)),
        is_padded=bool(have_padding(are_padded(cells))),
    )


def spelt_numbers(
    column: Labels, field: Field, style: NumberStyle, place_of: Callable[[int], Place]
) -> Array:
    """The numbers that the cells of a field spell."""
    values, kinds = label_numbers(column, style)
    is_sound = (kinds == MISSING) | (kinds == (PERCENT if field.has_percent else NUMBER))
    if (is_sound := is_sound | ((kinds == NUMBER) & (values == 0))).all():
        return values
    row = int(is_sound.argmin())
    text = column.texts()[row]
    explained = misread(text, kinds[row], style.decimal)
    problem = "{}.\n{}.".format(*explained) if explained else not_a_number(quoted(text))
    raise PlacedError(place_of(row), problem)


def records_schema(
    fields: Sequence[Field],
    name: str,
    format_name: str,
    first_rows: FirstRows,
    style: NumberStyle,
    job: Job,
) -> Schema:
    """Where a field is a list of numbers, the other fields describe it and are labels."""
    sizes = [field.size or 1 for field in fields]
    limits.check_columns(name, sum(sizes), job)
    names: list[str] = []
    groups, numeric, mixed, spare = {}, [], [], []
    for field in fields:
        if field.size:
            groups[field.name] = range(len(names), len(names) + field.size)
            names += [f"{field.name}_{item}" for item in range(1, field.size + 1)]
            continue
        if field.is_numeric:
            numeric.append(len(names))
        elif field.is_mixed:
            mixed.append(len(names))
        elif field.is_spare:
            spare.append(len(names))
        names.append(field.name)
    roles = np.repeat([FEATURE if field.size else LABEL for field in fields], sizes)
    roles[spare] = EMPTY
    epsilon = column_epsilon([field.rounding for field in fields], sizes)
    schema = Schema(names, roles, True, {"format": format_name}, groups, epsilon=epsilon)
    if groups:
        return schema._replace(numeric_labels=numeric)
    if any(percent := [field.has_percent for field in fields]):
        schema = schema._replace(percent=np.array(percent))
    roles[numeric] = FEATURE
    numbers = first_rows([fields[i] for i in numeric], FIRST_ROWS) if numeric else np.empty((0, 0))
    head = np.asarray(numbers, np.float64)
    if len(numeric) < len(names):
        head = np.full((len(head), len(names)), np.nan, order="F")
        head[:, numeric] = to_dense(numbers)
    if (are_infinite := np.isinf(head)).any():
        head = np.where(are_infinite, np.nan, head)
    spelt = head[:, [field.is_text for field in fields]]
    return schema._replace(
        first_rows=to_dense(without_marks(head, style.na, epsilon)),
        mixed=mixed,
        text_lists={at: field.text_list for at, field in enumerate(fields) if field.text_list},
        spelt_as_codes=_spelt_as_codes(fields, head),
        decimal="," if style.decimal == "," else None,
        assumes_points=not style.decimal and bool((spelt % 1 > 0).any()),
    )


def _spelt_as_codes(fields: Sequence[Field], head: Array) -> set[int]:
    """Where other numbers are stored as numbers, text settles what may be an identifier."""
    is_chosen = any(field.is_numeric and not field.is_text for field in fields)
    return {
        column
        for column, field in enumerate(fields)
        if field.is_padded
        or (is_chosen and field.is_text and may_identify(field.name, head[:, column]))
    }


def sampler(
    fields: Sequence[Field], schema: Schema, first_rows: FirstRows, na: Sequence[str]
) -> Callable[[Sequence[int], int], Array]:
    """`Source.sample`, for a table without lists."""

    def sample(columns: Sequence[int], rows: int) -> Array:
        epsilon = None if schema.epsilon is None else schema.epsilon[columns]
        return to_dense(without_marks(first_rows([fields[i] for i in columns], rows), na, epsilon))

    return sample


def without_names(schema: Schema) -> Schema:
    return schema._replace(names=position_names(len(schema.names)), named=False, groups={})


class Picked:
    """A selection of columns, as the fields that hold them."""

    def __init__(self, fields: Sequence[Field], selection: Selection) -> None:
        self.selection = selection
        sizes = np.array([field.size or 1 for field in fields], np.intp)
        owners = np.repeat(np.arange(len(fields)), sizes)
        items = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
        needed = np.bincount(owners[selection.features], minlength=len(fields)) > 0
        self.features = [fields[owner] for owner in np.flatnonzero(needed).tolist()]
        if selection.percent is not None:  # another input, or a model, has said which have %
            percent = set(owners[selection.features[selection.percent]].tolist())
            self.features = [
                fields[owner]._replace(has_percent=owner in percent)
                for owner in np.flatnonzero(needed).tolist()
            ]
        self._positions = np.searchsorted(np.flatnonzero(needed[owners]), selection.features)
        self._labels = [(fields[owners[column]], items[column]) for column in selection.labels]
        self.labels = [field for field, _ in self._labels]
        needed[owners[list(selection.labels)]] = True
        self.fields = [fields[owner] for owner in np.flatnonzero(needed).tolist()]

    def block(self, rows: int, numbers: Numbers, labels: Callable[[Field], Labels]) -> Block:
        values = numbers(self.features) if self.features else np.empty((rows, 0))
        columns = (
            number_labels(numbers([field])[:, [item]]) if field.size else labels(field)
            for field, item in self._labels
        )
        return Block(pick_columns(values, self._positions), tuple(columns))


def side_by_side(columns: Sequence[Values]) -> Values:
    """Runs of columns, each with two dimensions, as one matrix."""
    if len(columns) == 1:
        return columns[0]
    dense: list[Array] = [run for run in columns if not is_sparse(run)]
    if len(dense) < len(columns):
        import scipy.sparse

        return sparse_rows(scipy.sparse.hstack(list(map(sparse_rows, columns)), "csr"))
    # Stored by columns, so that each is copied as one run of memory.
    return np.concatenate([run.T for run in dense]).T


def not_a_number(cell: str) -> str:
    return (
        f"{cell} is not a finite number.\n"
        "Correct it, mark it as missing with --na, or carry the column as a label with -l."
    )

"""What every format's reader offers: a schema, then the selected columns in parts."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.table import Columns, position_names
from pcatool.data.values import Array, first_cell, stored_cells
from pcatool.errors import PcaError, Place, quoted
from pcatool.reading.options import Reading
from pcatool.reading.streams import Stream
from pcatool.reading.text.findings import Findings
from pcatool.system.job import Job

if TYPE_CHECKING:
    from pcatool.reading.formats.omics.calls import Genotypes

# A column's role unless the user says otherwise. EMPTY has neither a name nor a cell.
FEATURE, LABEL, EMPTY = range(3)


class Request(NamedTuple):
    """What a reader is asked to open."""

    stream: Stream
    options: Reading
    job: Job
    expected: Columns | None = None  # the columns of the model or file that this input follows
    labels_only: bool = False


class Schema(NamedTuple):
    """What is known of an input's columns before its rows are read."""

    names: Sequence[str]
    roles: Array
    named: bool
    layout: dict[str, Any]  # how the input is read, as `inspect` shows it
    groups: Mapping[str, range] = {}  # a list column's name stands for all its items
    mixed: Sequence[int] = ()  # labels that hold some numbers
    first_index: int | None = None
    has_rows: bool = True
    # Of text: which columns have %, and the decimal mark if anything shows it.
    percent: Array | None = None
    decimal: str | None = None
    assumes_points: bool = False  # 1.234 is all there is, and is taken for a decimal
    # The first rows as floats, a column a name and NaN for any cell that is no number. The rules
    # for roles look at it, so that they are the same in every format. None where names say nothing.
    first_rows: Array | None = None
    # Each column's relative rounding, if any is stored narrower than float64.
    epsilon: Array | None = None
    defaults: Mapping[str, Any] = {}  # the preparing options that the format implies
    numeric_labels: Sequence[int] = ()  # columns of numbers that the rules for roles made labels
    spelt_as_codes: Container[int] = ()  # columns with cells such as 007
    unnamed: Sequence[int] = ()  # columns that the header leaves out, and that were given a name
    annotations: Mapping[str, Sequence[str]] = {}  # by name, a text for each column
    # These four are passed on to `Columns` and its `Notation`.
    variable_labels: Mapping[str, str] = {}
    value_labels: Mapping[str, Mapping[str, str]] = {}
    log_base: float | None = None
    count_layers: Sequence[str] = ()
    notes: Sequence[str] = ()  # for the user, once the input is known to be read
    set_aside: str = ""  # says which columns of numbers are left out unless -c picks them
    text_lists: Mapping[int, int] = {}  # labels that spell lists of numbers, and their lengths


class Selection(NamedTuple):
    """Positions of the columns to read, in the order wanted."""

    features: Array
    labels: Sequence[int] = ()
    first_index: int | None = None
    # Where the features that this input lacks belong among all of them. None: it must lack none.
    absent: Sequence[int] | None = None
    percent: Array | None = None  # the features that must have %, if another input has said so
    undeclared: Sequence[int] = ()  # the labels that neither the user nor a model has named


class Part(NamedTuple):
    """A run of an input's lines. Its places count from its own first line."""

    block: Block | None
    lines: int
    gap: Place | None = None  # the first missing cell
    unread: Sequence[str] = ()  # columns that appear too late to be in the schema
    findings: Findings = Findings()


class Source(NamedTuple):
    """An open input."""

    name: str
    schema: Schema
    # Reads all of the input, or one of its spans.
    parts: Callable[[Selection, range | None], Iterator[Part]]
    # What can be cut into spans that are read apart: bytes, rows or row groups.
    extent: range | None = None
    request: Request | None = None
    # About so many of the first rows of some columns, as floats. Call it before `parts`.
    sample: Callable[[Sequence[int], int], Array] | None = None
    genotypes: Genotypes | None = None  # which stay in two bits, and may be joined side by side


def unnamed_schema(columns: int, **layout: Any) -> Schema:
    return Schema(position_names(columns), np.full(columns, FEATURE), False, layout)


def column_title(schema: Schema, position: int) -> str:
    name = schema.names[position] if schema.named and position < len(schema.names) else ""
    return f"{position + 1} ({quoted(name)})" if name else str(position + 1)


def no_rows(name: str) -> PcaError:
    return PcaError(f"{name} is empty: it has no rows of data.")


def gap_in(block: Block) -> tuple[int, int] | None:
    """The position of the row, and the feature, of a block's first missing cell."""
    if not (gaps := np.isnan(stored_cells(block.values))).any():
        return None
    row, feature = first_cell(block.values, gaps)
    return int(block.positions[row]), feature


def first_gap_in(store: Store, columns: Columns, place_of: Callable[[int], Place]) -> Place | None:
    """The first missing cell, where reading has not noted it."""
    if store.by_columns and not store.by_columns.has_gaps():
        return None
    gap = next(filter(None, store.unlabelled().map(gap_in)), None)
    return gap and place_of(gap[0])._replace(column=quoted(columns.features[gap[1]]))

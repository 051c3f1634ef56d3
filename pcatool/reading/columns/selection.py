"""Which columns are features and which are labels: by their content and the user's lists."""

from __future__ import annotations

import csv
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcatool.data.table import PERCENT_SIGN, Columns, Notation
from pcatool.data.values import Array
from pcatool.errors import PcaError, listed, quoted
from pcatool.options import Options, option, require
from pcatool.reading.columns.lists import ColumnLists, loosely
from pcatool.reading.columns.words import says
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Schema, Selection, Source
from pcatool.system.job import Job

DROPPED = EMPTY + 1


@dataclass(frozen=True)
class ColumnOptions(Options):
    """Which columns are features, labels or dropped. Each entry is a column list."""

    columns: Sequence[str] = option(
        "-c --columns",
        "LIST",
        "The features: names, positions, ranges (3-12), patterns (gene*) or @FILE.",
        (),
        repeats=True,
    )
    label: Sequence[str] = option(
        "-l --label", "LIST", "Columns to carry through, not analyse.", (), repeats=True
    )
    exclude: Sequence[str] = option("-x --exclude", "LIST", "Columns to drop.", (), repeats=True)
    metadata: str | None = option(
        "--metadata", "FILE", "A table of more labels, joined to the rows."
    )
    on: str | None = option(
        "--on",
        "COLUMN",
        "The column that --metadata joins on, or LEFT=RIGHT. Default: one that both have.",
    )
    source_label: str | None = option(
        "--source-label", "NAME", "Add a label with each row's file or folder."
    )
    name_by: str | None = option(
        "--name-by", "ANNOTATION", "Name the features in results by this, such as gene_name."
    )
    answers: Sequence[str] = option(
        "--answers",
        "WORDS",
        'Read these words as 1, 2, 3: "Never,Sometimes,Always". Repeat it for other scales.',
        (),
        repeats=True,
    )

    def check(self) -> None:
        for scale in self.answers:
            words = list(map(loosely, answers_of(scale)))
            require(
                all(words) and len(set(words)) == len(words) > 1,
                "--answers is two or more different words, from low to high, with commas "
                f"between them; not {quoted(scale)}",
            )
        require(self.on is None or self.metadata, "--on names a column of --metadata; give both")
        require(self.source_label != "", "--source-label needs a name for the new label")


def answers_of(scale: str) -> list[str]:
    """The words of a value of --answers. A word that has a comma stands in double quotes."""
    line = " ".join(scale.split())
    return [word.strip() for word in next(csv.reader([line], skipinitialspace=True), [])]


def assign_roles(schema: Schema, columns: ColumnOptions) -> Array:
    """FEATURE, LABEL, EMPTY or DROPPED for each column. -x wins over -l, and -l over -c."""
    lists, roles = ColumnLists(schema.names, schema.groups), schema.roles.copy()
    if columns.columns:
        chosen = np.array(lists.positions(columns.columns, "-c"))
        roles[roles == FEATURE] = DROPPED
        roles[chosen[roles[chosen] != EMPTY]] = FEATURE
    roles[lists.positions(columns.label, "-l")] = LABEL
    roles[lists.positions(columns.exclude, "-x")] = DROPPED
    return roles


def declared_labels(schema: Schema, columns: ColumnOptions) -> set[int]:
    return set(ColumnLists(schema.names, schema.groups).positions(columns.label, "-l"))


def text_columns(schema: Schema) -> list[int]:
    """Those that are labels because they hold text."""
    return sorted({*np.flatnonzero(schema.roles == LABEL).tolist()} - {*schema.numeric_labels})


class NoFeaturesError(PcaError):
    """No column holds numbers. Whoever can read the others may have more advice."""


class RequiredLabels(NamedTuple):
    """Columns that steps of the preparation take from among the labels."""

    lists: Sequence[str] = ()
    are_features: bool = False  # in the end, so -c may name text and no numbers are needed
    annotations: Sequence[str] = ()  # under --transpose, columns of these names are no rows
    are_counts: bool = False  # all the features, so a column that only describes them is a label
    tested: Sequence[str] = ()  # the names of columns that must be read even if they are dropped

    def positions(self, schema: Schema, roles: Array) -> list[int]:
        """What the input lacks may yet come from --metadata, so that is no error here."""
        lists, found = ColumnLists(schema.names, schema.groups), []
        for text in self.lists:
            found += lists.positions([text], "", may_lack=True)
        if self.are_features:
            found += [at for at in text_columns(schema) if roles[at] == FEATURE]
        return found


def select(
    source: Source, columns: ColumnOptions, job: Job, required: RequiredLabels
) -> tuple[Selection, Columns]:
    """The columns of a table that is to be fitted."""
    schema = source.schema
    roles = assign_roles(schema, columns)
    required_positions = required.positions(schema, roles)
    roles[required_positions] = LABEL
    roles[ColumnLists(schema.names, schema.groups).positions(columns.exclude, "-x")] = DROPPED
    if schema.set_aside and not columns.columns:
        if FEATURE not in roles:
            raise PcaError(f"{source.name} has nothing to analyse: {schema.set_aside}.")
        job.note(schema.set_aside)
    if FEATURE not in roles and not required.are_features:
        raise NoFeaturesError(
            f"{source.name} has no columns of numbers to analyse; its columns are "
            f"{listed(schema.names)}.\nCheck the reading with `pcatool inspect`: "
            "--delimiter, --decimal, --skip or -c may help."
        )
    dropped, tested = np.flatnonzero(roles == DROPPED).tolist(), set(map(loosely, required.tested))
    kept_for_tests = [at for at in dropped if {loosely(schema.names[at]), str(at + 1)} & tested]
    roles[kept_for_tests] = LABEL
    declared = {*declared_labels(schema, columns), *required_positions, *kept_for_tests}
    if columns.columns:  # then no other column can be a feature that was misread
        declared.update(text_columns(schema))
    selection, table_columns = with_roles(schema, roles, declared=declared)
    table_columns = table_columns._replace(excluded=[schema.names[at] for at in dropped])
    mixed = [schema.names[i] for i in schema.mixed if i in selection.undeclared]
    if mixed := [name for name in mixed if name and not says(name, "key", "thing", "kind")]:
        job.warn(
            f"{listed(mixed)}: holds numbers among other text, so it is not read as numbers; "
            "confirm that with -l, or mend its cells (or give --na) to make it a feature"
        )
    return selection, table_columns


def with_roles(
    schema: Schema, roles: Array, features: Array | None = None, declared: Container[int] = ()
) -> tuple[Selection, Columns]:
    """`features` gives them in another order than the input's. `declared` labels were asked for."""
    features = np.flatnonzero(roles == FEATURE) if features is None else features
    labels, dropped = (np.flatnonzero(roles == role).tolist() for role in (LABEL, DROPPED))
    positions, names = features.tolist(), schema.names
    annotations = {n: [texts[i] for i in positions] for n, texts in schema.annotations.items()}
    if schema.percent is not None:
        annotations[PERCENT_SIGN] = np.where(schema.percent[features], "%", "").tolist()
    columns = Columns(
        [names[i] for i in positions],
        positions,
        [names[i] for i in labels],
        labels,
        len(names),
        schema.named,
        [names[i] for i in dropped],
        annotations=annotations,
        notation=Notation(
            schema.decimal or ("." if schema.assumes_points else None),
            schema.first_index,
            schema.log_base,
            schema.count_layers,
        ),
        variable_labels=schema.variable_labels,
        value_labels=schema.value_labels,
    )
    undeclared = [column for column in labels if column not in declared]
    return Selection(features, labels, schema.first_index, undeclared=undeclared), columns

"""The users' column lists, resolved in a table that has been read."""

from __future__ import annotations

from collections.abc import Sequence

from pcatool.data.table import Columns, Table
from pcatool.errors import UsageError, listed
from pcatool.options import OptionValues, require
from pcatool.reading.columns.selection import ColumnLists, ColumnOptions
from pcatool.reading.options import Reading


def labels_named(
    columns: Columns, lists: Sequence[str], flag: str, may_differ: bool = False
) -> list[int]:
    """The positions among the labels of those that the `lists` name.

    Unless the lists `may_differ`, they name nothing else.
    """
    return _among(columns, lists, flag, is_feature=False, is_strict=not may_differ)


def features_named(columns: Columns, lists: Sequence[str], flag: str) -> list[int]:
    """The positions among the features of those that the `lists` name."""
    found = _among(columns, lists, flag, is_feature=True, is_strict=False)
    require(found, f"{flag} names no feature")
    return found


def free_text_labels(table: Table, given: OptionValues, taken: Sequence[str]) -> list[int]:
    """The input's own labels, bar numbers and those that -l, -c or the `taken` lists set aside."""
    table_columns, numeric = table.columns, table.layout["numeric_labels"]
    labels = enumerate(zip(table_columns.labels, table_columns.label_positions, strict=True))
    found = [
        at
        for at, (name, place) in labels
        if name and place < table_columns.width and name not in numeric
    ]
    if given.gather(Reading).transpose:
        return found
    columns = given.gather(ColumnOptions)
    aside = labels_named(table_columns, [*columns.label, *taken], "-l", may_differ=True)
    chosen = (
        labels_named(table_columns, columns.columns, "-c", may_differ=True)
        if columns.columns
        else found
    )
    return [at for at in found if at in chosen and at not in aside]


def _among(
    columns: Columns, lists: Sequence[str], flag: str, is_feature: bool, is_strict: bool
) -> list[int]:
    """Positions count in the input, as they do for -c. Added labels stand after its columns."""
    names, owners = [""] * columns.width, {}
    groups = (
        (True, columns.features, columns.feature_positions),
        (False, columns.labels, columns.label_positions),
    )
    for are_features, group, places in groups:
        for index, (name, place) in enumerate(zip(group, places, strict=True)):
            if not 0 <= place < columns.width:
                place = len(names)
                names.append("")
            names[place] = name
            if are_features == is_feature:
                owners[place] = index
    # Lists may name what -x dropped, or end a range there.
    free = sorted(
        set(range(columns.width)).difference(columns.feature_positions, columns.label_positions)
    )
    for place, name in zip(
        free, columns.excluded if len(free) == len(columns.excluded) else (), strict=False
    ):
        names[place] = name
    found = dict.fromkeys(
        ColumnLists(names).positions(lists, flag, may_lack=not (is_strict or is_feature))
    )
    if is_strict and (strays := [names[at] for at in found if at in columns.feature_positions]):
        raise UsageError(
            f"{flag}: after --transpose {listed(strays)} is a feature; name it with -l too"
        )
    return [owners[place] for place in found if place in owners]

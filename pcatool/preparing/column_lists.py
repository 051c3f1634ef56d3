"""The users' column lists, resolved in a table that has been read.

Tests: tests/preparing/test_steps.py, tests/preparing/test_categories.py.
"""

from __future__ import annotations

from collections.abc import Sequence

from pcatool.data.table import Columns, Table
from pcatool.errors import UsageError, listed
from pcatool.options import OptionValues, require
from pcatool.reading.columns.lists import ColumnLists
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.options import Reading


def own_label_positions(columns: Columns) -> list[int]:
    """Where the input's own labels stood in it. Those that were added have no such place."""
    return [place for place in columns.label_positions if 0 <= place < columns.width]


def excluded_positions(columns: Columns) -> list[int] | None:
    """Where each of `columns.excluded` stood in the input; None if that cannot be told."""
    used = {*columns.feature_positions, *columns.label_positions}
    free = [place for place in range(columns.width) if place not in used]
    return free if len(free) == len(columns.excluded) else None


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
    columns, numeric = table.columns, table.layout["numeric_labels"]
    labels = enumerate(zip(columns.labels, columns.label_positions, strict=True))
    found = [at for at, (x, place) in labels if x and place < columns.width and x not in numeric]
    if given.gather(Reading).transpose:
        return found
    lists = given.gather(ColumnOptions)
    aside = labels_named(columns, [*lists.label, *taken], "-l", may_differ=True)
    chosen = labels_named(columns, lists.columns, "-c", may_differ=True) if lists.columns else found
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
    for place, name in zip(excluded_positions(columns) or (), columns.excluded, strict=False):
        names[place] = name
    found = dict.fromkeys(
        ColumnLists(names).positions(lists, flag, may_lack=not (is_strict or is_feature))
    )
    if is_strict and (strays := [names[at] for at in found if at in columns.feature_positions]):
        raise UsageError(
            f"{flag}: after --transpose {listed(strays)} is a feature; name it with -l too"
        )
    return [owners[place] for place in found if place in owners]

"""The users' column lists, resolved in a table that has been read."""

from __future__ import annotations

from collections.abc import Sequence

from pcatool.data.table import Heading, Table
from pcatool.errors import UsageError, listed
from pcatool.options import Given, demand
from pcatool.reading.columns.selection import ColumnLists, Columns
from pcatool.reading.options import Reading


def labels_named(
    heading: Heading, lists: Sequence[str], flag: str, may_differ: bool = False
) -> list[int]:
    """Positions among the labels. Unless the lists `may_differ`, they name nothing else."""
    return _among(heading, lists, flag, is_feature=False, is_strict=not may_differ)


def features_named(heading: Heading, lists: Sequence[str], flag: str) -> list[int]:
    """Positions among the features. Labels that a range takes in are passed over."""
    found = _among(heading, lists, flag, is_feature=True, is_strict=False)
    demand(found, f"{flag} names no feature")
    return found


def free_text_labels(table: Table, given: Given, taken: Sequence[str]) -> list[int]:
    """The input's own labels, bar numbers and those that -l, -c or the `taken` lists set aside."""
    heading, numeric = table.heading, table.layout["numeric_labels"]
    labels = enumerate(zip(heading.labels, heading.label_positions, strict=True))
    found = [
        at for at, (name, place) in labels if name and place < heading.width and name not in numeric
    ]
    if given.gather(Reading).transpose:
        return found
    columns = given.gather(Columns)
    aside = labels_named(heading, [*columns.label, *taken], "-l", may_differ=True)
    chosen = (
        labels_named(heading, columns.columns, "-c", may_differ=True) if columns.columns else found
    )
    return [at for at in found if at in chosen and at not in aside]


def _among(
    heading: Heading, lists: Sequence[str], flag: str, is_feature: bool, is_strict: bool
) -> list[int]:
    """Positions count in the input, as they do for -c. Added labels stand after its columns."""
    names, owners = [""] * heading.width, {}
    groups = (
        (True, heading.features, heading.feature_positions),
        (False, heading.labels, heading.label_positions),
    )
    for are_features, group, places in groups:
        for index, (name, place) in enumerate(zip(group, places, strict=True)):
            if not 0 <= place < heading.width:
                place = len(names)
                names.append("")
            names[place] = name
            if are_features == is_feature:
                owners[place] = index
    # Lists may name what -x dropped, or end a range there.
    free = sorted(
        set(range(heading.width)).difference(heading.feature_positions, heading.label_positions)
    )
    for place, name in zip(
        free, heading.excluded if len(free) == len(heading.excluded) else (), strict=False
    ):
        names[place] = name
    found = dict.fromkeys(
        ColumnLists(names).positions(lists, flag, may_lack=not (is_strict or is_feature))
    )
    if is_strict and (strays := [names[at] for at in found if at in heading.feature_positions]):
        raise UsageError(
            f"{flag}: after --transpose {listed(strays)} is a feature, and not a label"
        )
    return [owners[place] for place in found if place in owners]

"""--out-dir: a folder that holds one run's results, beside whatever else the user keeps there."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from contextlib import suppress

import orjson

from pcatool.errors import UsageError, listed

REPORT, MODEL = "report.json", "model.npz"


def part_name(title: str, index: int, extension: str) -> str:
    return f"{title}-{index:06}{extension}"


def names_from(folder: str, paths: Sequence[str]) -> list[str]:
    """As a report in `folder` lists them: from there."""

    def name(path: str) -> str:
        place = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        try:
            return os.path.relpath(place, os.path.realpath(folder))
        except ValueError:  # on another drive
            return place

    return list(map(name, paths))


def refuse_leftovers(folder: str, written: Collection[str], parts_may_follow: bool = False) -> None:
    """Earlier results that stayed beside the new ones would be taken for theirs."""
    replaced = set(names_from(folder, list(written)))
    left = [
        name
        for name in _earlier_results(folder)
        if name not in replaced
        and os.path.isfile(os.path.join(folder, name))
        and not (parts_may_follow and os.path.splitext(name)[0][-6:].isdecimal())
    ]
    if left:
        raise UsageError(
            f"{folder} holds results of an earlier run that this one would not replace: "
            f"{listed(left, 8)}.\nMove or delete them, or give another --out-dir."
        )


def _earlier_results(folder: str) -> list[str]:
    """The files in `folder` that its report lists."""
    report: object = None
    with suppress(OSError, ValueError), open(os.path.join(folder, REPORT), "rb") as file:
        report = orjson.loads(file.read())
    if not isinstance(report, dict) or not {"method", "components", "retained"} <= report.keys():
        return []
    names = report["files"] if isinstance(report.get("files"), list) else []
    return [n for n in map(str, names) if not (n.startswith(os.pardir) or os.path.isabs(n))]

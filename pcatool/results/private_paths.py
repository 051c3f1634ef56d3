"""Models and pages are passed on, so what they say of a run names no folder and no cluster."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence

from pcatool.preparing.recipe import PreparedTable


class PrivatePaths:
    def __init__(self, prepared: PreparedTable) -> None:
        given = prepared.given
        self._words = shlex.split(given.command or "")
        inputs = list(map(str, prepared.table.layout["inputs"]))
        # From Python there is no command, and the paths are in the options alone.
        values = [] if self._words else [given[declared] for declared in given.accepted.values()]
        texts = [
            t for v in values for t in (v if isinstance(v, list) else [v]) if isinstance(t, str)
        ]
        paths = [*filter(None, map(_path_in, [*self._words, *texts])), *inputs]
        self._short = {path: _tail(path, 1) for path in paths} | _told_apart(inputs)
        if prepared.job.cluster:
            self._short[prepared.job.cluster] = "ADDRESS"
        long = sorted((p for p, short in self._short.items() if p != short), key=len, reverse=True)
        self._long = re.compile("|".join(map(re.escape, long))) if long else None
        self.has_any = bool(long)

    def bare(self, text: str) -> str:
        """`text`, with each of the run's files named without its folder."""
        return self._long.sub(lambda match: self._short[match[0]], text) if self._long else text

    def command(self) -> str | None:
        return shlex.join(map(self.bare, self._words)) or None


def _path_in(word: str) -> str | None:
    """The path in a word such as a/b.csv, --metadata=a/b.csv, -oa/b.csv or @a/names."""
    for path in (word, re.sub(r"^(--[\w-]+=|-\w)?(.*@)?", "", word), word.partition("=")[2]):
        folder = os.path.dirname(path.rstrip(os.sep))
        if folder and os.path.isdir(folder):
            return path
    return None


def _tail(path: str, parts: int) -> str:
    return os.sep.join(os.path.normpath(path).split(os.sep)[-parts:]) or path


def _told_apart(paths: Sequence[str]) -> dict[str, str]:
    """Files of one name keep their own folder, as in 2023/data.csv and 2024/data.csv."""
    names = Counter(_tail(path, 1) for path in set(paths))
    return {path: _tail(path, 1 if names[_tail(path, 1)] == 1 else 2) for path in paths}

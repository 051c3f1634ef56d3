"""How the page was made. It is made to be passed on, so it names no folder and no cluster."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from pcatool.methods.fit import Fit
from pcatool.results.figures.page import markup
from pcatool.results.record import options_record, report_record
from pcatool.results.views import layout_rows

_SAID_ELSEWHERE = ("file", "inputs", "passed_over", "defaults", "numeric_labels")
_LISTED = 200


class Provenance:
    def __init__(self, fit: Fit, written: Sequence[str]) -> None:
        self._prepared, self._record = fit.prepared, report_record(fit, written)
        self._words = shlex.split(self._record["command"] or "")
        inputs = list(map(str, self._record["inputs"]))
        paths = [*filter(None, map(_path_in, self._words)), *inputs]
        self._short = {path: _tail(path, 1) for path in paths} | _told_apart(inputs)
        if fit.job.cluster:
            self._short[fit.job.cluster] = "ADDRESS"
        long = sorted((p for p, short in self._short.items() if p != short), key=len, reverse=True)
        self._long = re.compile("|".join(map(re.escape, long))) if long else None

    def bare(self, text: str) -> str:
        return self._long.sub(lambda match: self._short[match[0]], text) if self._long else text

    def inputs(self) -> str:
        *others, last = names = [self.bare(str(name)) for name in self._record["inputs"]]
        if len(names) > 3:
            return f"{names[0]} and {len(names) - 1:,} more files"
        return f"{', '.join(others)} and {last}" if others else last

    def markup(self) -> Iterator[str]:
        record, prepared = self._record, self._prepared
        heading = prepared.recipe.heading_in
        yield markup.heading("How this was made")
        if self._words:
            command = shlex.join(map(self.bare, self._words))
            yield f'<pre id="command">{markup.text(command)}</pre>'
        if self._long:
            yield markup.paragraph("Files are named without their folders.", "note")
        steps = [*record["steps"], *(step for step in ("centered", "scaled") if record[step])]
        yield markup.facts(
            [
                ("version", f"pcatool {record['version']}"),
                ("inputs", _listed([self.bare(str(name)) for name in record["inputs"]])),
                ("features", _listed(heading.features, 30)),
                ("labels", _listed([name or "row names" for name in record["label_columns"]])),
                ("excluded columns", _listed(heading.excluded)),
                ("missing cells", f"{record['missing_cells']:,}"),
                ("dropped rows", f"{record['dropped_rows']:,}"),
                ("steps, in order", "; ".join(steps) or "none"),
                ("backend", record["backend"]),
            ]
        )
        yield "<h3>Options, given or by default</h3>"
        yield markup.facts(
            [
                (name.replace("_", " "), self.bare(_spelt(value)))
                for name, value in options_record(prepared.given).items()
                if value not in (None, [], ())
            ]
        )
        yield f"<h3>How the {'first ' if len(record['inputs']) > 1 else ''}file was read</h3>"
        layout = {k: v for k, v in prepared.table.layout.items() if k not in _SAID_ELSEWHERE}
        yield markup.facts([(name, self.bare(value)) for name, value in layout_rows(layout)])


def _path_in(word: str) -> str | None:
    """The path in a word such as a/b.csv, --metadata=a/b.csv, -oa/b.csv or @a/names."""
    for path in (word, re.sub(r"^(--[\w-]+=|-\w)?(.*@)?", "", word), word.partition("=")[2]):
        folder = os.path.dirname(path.rstrip(os.sep))
        if folder and os.path.isdir(folder):
            return path
    return None


def _tail(path: str, parts: int) -> str:
    return os.path.join(*PurePath(path).parts[-parts:] or [path])


def _told_apart(paths: Sequence[str]) -> dict[str, str]:
    """Files of one name keep their own folder, as in 2023/data.csv and 2024/data.csv."""
    names = Counter(_tail(path, 1) for path in set(paths))
    return {path: _tail(path, 1 if names[_tail(path, 1)] == 1 else 2) for path in paths}


def _listed(names: Sequence[str], most: int = _LISTED) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest or "none"


def _spelt(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)

"""How the page was made. It is made to be passed on, so it names no folder and no cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pcatool.methods.base import Fit
from pcatool.results.figures.page import markup
from pcatool.results.private_paths import PrivatePaths
from pcatool.results.record import options_record, report_record
from pcatool.results.views import layout_rows

_SAID_ELSEWHERE = ("file", "inputs", "passed_over", "defaults", "numeric_labels")
_LISTED = 200


class Provenance:
    def __init__(self, fit: Fit, written: Sequence[str]) -> None:
        self._prepared, self._record = fit.prepared, report_record(fit, written)
        self._paths = PrivatePaths(fit.prepared)
        self.bare = self._paths.bare

    def inputs(self) -> str:
        *others, last = names = [self.bare(str(name)) for name in self._record["inputs"]]
        if len(names) > 3:
            return f"{names[0]} and {len(names) - 1:,} more files"
        return f"{', '.join(others)} and {last}" if others else last

    def markup(self) -> Iterator[str]:
        record, prepared = self._record, self._prepared
        columns = prepared.recipe.columns_in
        yield markup.heading("How this was made")
        if command := self._paths.command():
            yield f'<pre id="command">{markup.prose(command)}</pre>'
        if record.get("fit_command"):
            yield markup.paragraph(f"The model was fitted by: {record['fit_command']}")
        if self._paths.has_any:
            yield markup.paragraph("Files are named without their folders.", "note")
        steps = [*record["steps"], *(step for step in ("centered", "scaled") if record[step])]
        yield markup.facts(
            [
                ("version", f"pcatool {record['version']}"),
                ("inputs", _listed([self.bare(str(name)) for name in record["inputs"]])),
                ("features", _listed(columns.features, 30)),
                ("labels", _listed([name or "row names" for name in record["label_columns"]])),
                ("excluded columns", _listed(columns.excluded)),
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
                for name in options_record(prepared.given)
                if (value := record[name]) not in (None, [], ())
            ]
        )
        yield f"<h3>How the {'first ' if len(record['inputs']) > 1 else ''}file was read</h3>"
        layout = {k: v for k, v in prepared.table.layout.items() if k not in _SAID_ELSEWHERE}
        yield markup.facts([(name, self.bare(value)) for name, value in layout_rows(layout)])


def _listed(names: Sequence[str], most: int = _LISTED) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest or "none"


def _spelt(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)

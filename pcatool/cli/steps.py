"""The steps that the commands share."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pcatool.data.table import Table
from pcatool.errors import UsageError, counted
from pcatool.methods.fit import Fit
from pcatool.methods.options import Fitting
from pcatool.preparing.options import Preparing
from pcatool.preparing.prepare import Prepared, prepare
from pcatool.reading.columns import Columns
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading
from pcatool.reading.streams import STANDARD_INPUT
from pcatool.results.delivery import Delivery
from pcatool.results.destinations import Destinations
from pcatool.results.options import SideFiles
from pcatool.results.report import summary_line
from pcatool.results.tables import Result
from pcatool.system.job import Job
from pcatool.writing.options import Writing
from pcatool.writing.tables import can_stream

# What commands go without: options by their field's name, or whole groups.
NOT_FOR_PCA = ("loadings",)
FIXED_BY_MODEL = (
    Fitting,
    SideFiles,
    "columns",
    "normalize_rows",
    "log1p",
    "center",
    "scale",
    "ddof",
)


class Call(NamedTuple):
    """The shared options, one record a group. Those that a command lacks have their defaults."""

    job: Job
    reading: Reading
    columns: Columns
    preparing: Preparing
    fitting: Fitting
    writing: Writing
    side: SideFiles


class Run:
    """One call's inputs and destinations, the latter checked before any work."""

    def __init__(
        self,
        call: Call,
        files: Sequence[str] | None,
        model: str | None = None,
        table: str | None = "scores",
    ) -> None:
        if not files and os.isatty(0):
            raise UsageError("name a FILE or pipe a table in; - reads one as it is typed")
        self.call, self.job = call, call.job
        self.inputs = Inputs(list(files or [STANDARD_INPUT]), call.reading, call.columns)
        read = [*self.inputs.items, *filter(None, (call.columns.metadata, model))]
        self.destinations = Destinations(call.job, read, call.writing, call.side, table)
        self.delivery = Delivery(call.job, self.destinations)

    def prepared(self, scale: bool = False) -> Prepared:
        preparing = replace(self.call.preparing, scale=scale or self.call.preparing.scale)
        return prepare(load_table(self.inputs, self.job), preparing, self.job)

    def finish(self, fit: Fit, main: Result | bytes) -> None:
        self.delivery.deliver_fit(fit, main)
        self.job.progress_over()
        self.job.note(summary_line(fit))

    @property
    def can_stream(self) -> bool:
        return can_stream(self.destinations.format_of(self.destinations.main or "", "tsv"))

    def finish_stream(self, table: Table, main: Result, what: str) -> None:
        # Rows from a pipe come out as they go in; a file's can wait until all have proved sound.
        is_from_files = all(os.path.isfile(path) for path in self.inputs.items)
        self.delivery.deliver(main, hold=is_from_files)
        self.job.progress_over()
        heading = table.heading
        self.job.note(
            f"{counted(table.store.rows, 'row')}, {counted(len(heading.features), 'feature')}, "
            f"{counted(len(heading.labels), 'label')}; {what}"
        )

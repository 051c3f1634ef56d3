"""The steps that the commands share."""

from __future__ import annotations

import os
from collections.abc import Sequence

from pcatool.errors import UsageError, counted
from pcatool.job import Job
from pcatool.methods.fit import Fit
from pcatool.options import Columns, Preparing, Reading, SideFiles, Writing
from pcatool.prepare import Prepared, prepare
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.streams import STANDARD_INPUT
from pcatool.table import Table
from pcatool.writing.delivery import Delivery
from pcatool.writing.report import summary_line
from pcatool.writing.tables import Result

# Options that make no sense for PCA, or for rows that meet a saved model.
NOT_FOR_PCA = ("loadings",)
FIXED_BY_MODEL = ("columns", "normalize_rows", "log1p", "center", "scale", "ddof")


class Run:
    """One call's inputs and destinations, the latter checked before any work."""

    def __init__(
        self,
        job: Job,
        files: Sequence[str] | None,
        reading: Reading,
        columns: Columns,
        writing: Writing,
        side: SideFiles = SideFiles(),  # noqa: B008
        model: str | None = None,
        main_is_table: bool = True,
    ) -> None:
        if not files and os.isatty(0):
            raise UsageError("name a FILE or pipe a table in; - reads one as it is typed")
        self.job = job
        self.inputs = Inputs(list(files or [STANDARD_INPUT]), reading, columns)
        read = [*self.inputs.items, *filter(None, (columns.metadata, model))]
        self.delivery = Delivery(job, read, writing, side, main_is_table)

    def prepared(self, preparing: Preparing) -> Prepared:
        return prepare(load_table(self.inputs, self.job), preparing, self.job)

    def finish(self, fit: Fit, main: Result | bytes | None) -> None:
        self.delivery.deliver_fit(fit, main)
        self.job.progress_over()
        self.job.note(summary_line(fit))

    @property
    def can_stream(self) -> bool:
        """An .npy file starts with its number of rows."""
        return self.delivery.format_of(self.delivery.main or "", "") != "npy"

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

"""One call of a command: its options, its way in, and its way out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import chain

from pcatool.data.table import Table
from pcatool.errors import UsageError
from pcatool.methods.base import Fit
from pcatool.methods.options import Fitting
from pcatool.methods.tables import NamedTable
from pcatool.model.linear import LinearModel
from pcatool.options import OptionValues, require
from pcatool.pipeline import Pipeline
from pcatool.preparing.cautions import warn_of_blank_rows
from pcatool.preparing.recipe import PreparedTable
from pcatool.presets import PRESET
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.formats import files_beside
from pcatool.reading.load import load_table
from pcatool.reading.streams import STANDARD_INPUT
from pcatool.results.delivery import Delivery, Main
from pcatool.results.destinations import Destinations
from pcatool.results.figures.options import Drawing
from pcatool.results.summary import summary_line, table_summary
from pcatool.system.job import Job
from pcatool.writing.tables import can_stream, check_text_path


class Call:
    """The destinations are checked on making it, before any work."""

    def __init__(
        self,
        job: Job,
        given: OptionValues,
        files: Sequence[str] | None,
        table: str | None = "scores",
        model: str | None = None,
        draws: bool = False,
    ) -> None:
        """The main result is the table titled `table`, or a picture if it `draws`, or else text."""
        self.job, self.given = job, given
        self.files = list(files or [STANDARD_INPUT])
        self.pipeline = Pipeline(job, self.files, given)
        if not files and os.isatty(0):
            raise UsageError("name a FILE or pipe a table in; - reads one as it is typed")
        self.destinations = Destinations(job, self.files, self._also_read(model), given, table)
        require(
            not (model and self.destinations.annotated)
            or not (job.is_live or self.pipeline.inputs.reading.pivot),
            "under a model, an .h5ad is written from files as they are: not a pipe, nor --pivot",
        )
        drawing = given.gather(Drawing)
        has_picture = draws or bool(self.destinations.side.plot)
        drawing.check_is_used(has_picture or self.destinations.has_page)
        if not (table or draws):
            check_text_path(self.destinations.main or "")
        self.delivery = Delivery(job, self.destinations, drawing, self._read_again)

    @property
    def fitting(self) -> Fitting:
        return self.pipeline.fitting

    def read(self, labels: Sequence[str] = ()) -> Table:
        table = self._followed(self.pipeline.read(labels))
        if self.destinations.annotated:
            self.delivery.input_table = lambda: table
        return table

    def prepared(self) -> PreparedTable:
        return self.pipeline.prepare(self.read())

    def new_rows(self, model: LinearModel, streamed: bool = True) -> Table:
        return self._followed(self.pipeline.new_rows(model, streamed and self._can_stream))

    def scores(self, model: LinearModel) -> Table:
        return self._followed(self.pipeline.scores(model, self._can_stream))

    def finish(self, fit: Fit, main: Main, more: Sequence[NamedTable] = ()) -> None:
        if self.destinations.has_rows or (isinstance(main, NamedTable) and not main.is_by_feature):
            warn_of_blank_rows(fit.prepared.table)
        self.delivery.deliver_fit(fit, main, more)
        self.job.progress_over()
        self.job.say(summary_line(fit))

    def finish_stream(self, table: Table, main: NamedTable, what: str) -> None:
        # Rows from a pipe come out as they go in; a file's can wait until all have proved sound.
        self.delivery.deliver(main, hold=all(map(os.path.isfile, self.files)))
        self.job.progress_over()
        warn_of_blank_rows(table)
        self.job.say(f"{table_summary(table, table.store.rows)}; {what}")

    @property
    def _can_stream(self) -> bool:
        return can_stream(self.destinations.format_of(self.destinations.main or ""))

    def _also_read(self, model: str | None) -> list[str]:
        """The files beside the tables that the call reads, and so must not write over."""
        given = self.given
        lists = (given[o] for o in given.accepted.values() if o.repeats and not o.is_destination)
        items = ",".join(chain(*lists)).split(",")
        return [
            *filter(None, (given.gather(ColumnOptions).metadata, model, given[PRESET])),
            *(path for name in self.files for path in files_beside(name)),
            *(item[1:] for item in items if item.startswith("@")),
        ]

    def _read_again(self) -> Table:
        """With all its features, of which a model reads only its own."""
        return load_table(self.pipeline.inputs, self.job)

    def _followed(self, table: Table) -> Table:
        self.destinations.follow(table)
        return table

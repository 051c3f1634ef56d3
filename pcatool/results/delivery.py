"""Getting a run's results to their files and to standard output, in a safe order."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from pcatool.data.table import Table
from pcatool.methods.base import Fit
from pcatool.methods.tables import NamedTable
from pcatool.options import require
from pcatool.results.destinations import Destinations, picture_format
from pcatool.results.figures.options import Drawing
from pcatool.results.folder import names_from
from pcatool.results.options import REPORTS
from pcatool.results.record import model_with_origin
from pcatool.system.job import Job, temporary_file, temporary_folder_errors
from pcatool.writing.files import is_stream, is_terminal, split_extensions, write_errors
from pcatool.writing.sheet import Sheet
from pcatool.writing.tables import Writer, style_of, table_writer, write_parts

# Bytes are written as they are. A function makes them once the other results have had their say.
Main = NamedTable | bytes | Callable[[], bytes]


class Delivery:
    def __init__(
        self, job: Job, to: Destinations, drawing: Drawing, input_table: Callable[[], Table]
    ) -> None:
        self.job, self.to, self.files, self.drawing = job, to, to.files, drawing
        self.input_table = input_table  # before any choice or step

    def deliver_fit(self, fit: Fit, main: Main, more: Sequence[NamedTable] = ()) -> None:
        """Write what was asked for of the fit's tables and `more`, the side files, then `main`."""
        if self.to.models or self.to.has_page:
            fit = fit.with_limits()
        if self.to.models:
            fit = fit.with_stretches()
        self.job.progress("writing")
        own = {table.title: table for table in (*more, main) if isinstance(table, NamedTable)}
        self._side_tables(fit, own)
        for path in self.to.models:
            from pcatool.model.file import save_model

            self._side_file(path, partial(save_model, model_with_origin(fit)))
        if picture := self.to.side.plot:
            from pcatool.results.figures.picture import draw

            self._side_file(picture, _writing(draw(fit, self.drawing, picture_format(picture))))
        # Writing a table may warn, and the reports list every warning.
        write_main = None
        if self.to.annotated and self.to.main and isinstance(main, NamedTable):
            from pcatool.results.anndata import write_anndata

            with write_errors(self.to.main):
                staged = self.files.stage(self.to.main)
                write_anndata(fit, main, self.input_table, staged, self.to.writing.dtype)
        else:
            write_main = self._main_writer(main)
        if write_main and self.to.main and not is_stream(self.to.main):
            self._side_file(self.to.main, write_main)
            write_main = None
        fit = replace(fit, own_tables=own)
        for path in self.to.reports:
            if kind := REPORTS.get(split_extensions(path)[0]):
                files = names_from(os.path.dirname(path), self.to.written())
                self._side_file(path, _writing(kind.content(fit, self.drawing, files)))
            else:
                self._side_file(path, self._table_writer(fit.variance_table(), path))
        self._finish(write_main, hold=False)

    def deliver(self, main: Main, hold: bool = False) -> None:
        """With `hold`, a stream gets nothing until the whole result has proved sound."""
        self._finish(self._main_writer(main), hold)

    def _side_tables(self, fit: Fit, own: Mapping[str, NamedTable]) -> None:
        """Those that an option or --out-dir asks for. `own` are the command's, by their titles."""
        offered = fit.tables()
        for title in dict.fromkeys([*self.to.in_folder, *self.to.tables]):
            require(title in own or title in offered, f"this call has no {title} to write")
            # Only the main result, which --out-dir also holds, takes the form that --as names.
            if path := self.to.tables.get(title):
                table = offered[title]() if title in offered else own[title]
                self._side_file(path, self._table_writer(table, path))
            if title in self.to.in_folder:
                self._folder_files(own.get(title) or offered[title]())

    def _main_writer(self, main: Main) -> Writer | None:
        if self.to.main is None:
            return None
        if isinstance(main, NamedTable):
            return self._table_writer(main, self.to.main)
        return _writing(main if isinstance(main, bytes) else main())

    def _finish(self, write: Writer | None, hold: bool) -> None:
        path = self.to.main
        if path is None or write is None:
            self.files.commit()
            return
        if is_stream(path):
            self.files.commit()
            if hold:
                with temporary_folder_errors():
                    held = self.job.enter_context(temporary_file())
                    write(held)
                    held.seek(0)
                write = partial(shutil.copyfileobj, held, length=1 << 20)
        if is_terminal(path):
            self.job.progress_over()
        with self.files.open(path) as file:
            write(file)
        self.files.commit()

    def _side_file(self, path: str, write: Writer) -> None:
        # A reader that leaves one side pipe early must not cost the other results.
        with suppress(BrokenPipeError), self.files.open(path) as file:
            write(file)

    def _table_writer(self, table: NamedTable, path: str) -> Writer:
        form = self.to.format_of(path, table.format)
        return table_writer(_sheet_of(table), table.store, path, form, self.to.writing)

    def _folder_files(self, table: NamedTable) -> None:
        paths, sheet = self.to.folder_paths(table.title), _sheet_of(table)
        if table.store.remote_parts:
            form = self.to.folder_format(table.title)
            style = style_of(sheet, table.store, paths[0], form, self.to.writing)
            write_parts(sheet, table.store, style, paths, self.files)
        else:
            self._side_file(paths[0], self._table_writer(table, paths[0]))


def _writing(content: bytes) -> Writer:
    return lambda file: file.write(content)


def _sheet_of(table: NamedTable) -> Sheet:
    columns = table.columns
    return Sheet(
        columns.features,
        columns.labels,
        np.searchsorted(columns.feature_positions, columns.label_positions).tolist(),
        columns.named,
        table.rows,
        table.expand,
        table.title,
        table.is_by_feature,
        table.has_gaps,
        columns.label_positions,
    )

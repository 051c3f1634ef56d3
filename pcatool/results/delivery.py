"""Getting a run's results to their files and to standard output, in a safe order."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from functools import partial

from pcatool.methods.fit import Fit
from pcatool.results import tables as results
from pcatool.results.destinations import PAGES, Destinations, extension_of, picture_format
from pcatool.results.report import as_json, report_record, summary_line
from pcatool.results.tables import Result
from pcatool.system.job import Job
from pcatool.system.temporary import temporary_file, temporary_folder_errors
from pcatool.writing.files import is_stream, is_terminal, split_extensions
from pcatool.writing.sheet import Style, write_sheet
from pcatool.writing.tables import Writer, format_named_by, style_of


class Delivery:
    def __init__(self, job: Job, to: Destinations) -> None:
        self.job, self.to, self.files = job, to, to.files

    def deliver_fit(self, fit: Fit, main: Result | bytes) -> None:
        """Write the side files and then `main`."""
        side = self.to.side
        reports, models = [side.report], [side.save_model]
        if side.out_dir:
            reports.append(os.path.join(side.out_dir, "report.json"))
            models.append(os.path.join(side.out_dir, "model.npz") if fit.model else None)
        if any(models) or split_extensions(side.report or "")[0] in PAGES:
            fit = fit.with_limits()
        self.job.progress("writing")
        tables = {"scores": results.fitted_scores(fit)}
        if model := fit.model:
            for name, path in (("basis", side.basis), ("loadings", side.loadings)):
                if path or (side.out_dir and name == "basis"):
                    tables[name] = results.by_feature(name, fit, model.basis)
                if path:
                    self._side_table(tables[name], path)
            tables["reconstruction"] = results.fitted_reconstruction(fit, model)
            if side.reconstruction:
                self._side_table(tables["reconstruction"], side.reconstruction)
            for path in filter(None, models):
                from pcatool.model.file import save_model

                self._side_file(path, lambda file: save_model(model, file))
        if side.out_dir:
            if isinstance(main, Result):
                tables[main.name] = main
            for result in tables.values():
                self._into_folder(result, side.out_dir)
        if side.plot:
            from pcatool.results.figures.picture import draw

            picture = draw(fit, None, (), side.color, picture_format(side.plot))
            self._side_file(side.plot, lambda file: file.write(picture))
        # Choosing a table's format may warn, and the reports list every warning.
        write = self._main_writer(main)
        for path in filter(None, reports):
            self._report(fit, path)
        self._finish(write, hold=False)

    def deliver(self, main: Result | bytes, hold: bool = False) -> None:
        """With `hold`, a stream gets nothing until the whole result has proved sound."""
        self._finish(self._main_writer(main), hold)

    def _main_writer(self, main: Result | bytes) -> Writer | None:
        if self.to.main is None:
            return None
        if isinstance(main, Result):
            return self._table_writer(main, self.to.main)
        return lambda file: file.write(main)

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

    def _side_table(self, result: Result, path: str) -> None:
        self._side_file(path, self._table_writer(result, path))

    def _style(self, result: Result, path: str) -> Style:
        form = self.to.format_of(path, result.default_format)
        return style_of(
            result.sheet._replace(title=result.name), result.store, path, form, self.to.writing
        )

    def _table_writer(self, result: Result, path: str) -> Writer:
        style = self._style(result, path)
        return lambda file: write_sheet(result.sheet, result.store, style, file)

    def _into_folder(self, result: Result, folder: str) -> None:
        form = self.to.writing.format or result.default_format
        stem, extension = os.path.join(folder, result.name), extension_of(form)
        if result.store.is_remote:
            from pcatool.cluster.parts import write_parts

            write_parts(result, self._style(result, stem + extension), stem, extension, self.files)
        else:
            self._side_table(result, stem + extension)

    def _report(self, fit: Fit, path: str) -> None:
        extension = split_extensions(path)[0]
        if extension in PAGES:
            from pcatool.results.figures.page import page

            content = page(fit, self.to.side.color)
        elif extension == ".txt":
            from pcatool.results.views import variance_view

            content = f"{summary_line(fit)}\n\n{variance_view(fit)}".encode()
        elif format_named_by(path):
            self._side_table(results.variance_table(fit), path)
            return
        else:
            content = as_json(report_record(fit))
        self._side_file(path, lambda file: file.write(content))

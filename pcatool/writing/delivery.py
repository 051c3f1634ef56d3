"""Getting a run's results to their files and to standard output, in a safe order."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from pcatool.errors import UsageError, listed
from pcatool.job import Job
from pcatool.methods.fit import Fit
from pcatool.options import SideFiles, Writing
from pcatool.store.shelf import temporary_file, temporary_folder_errors
from pcatool.writing import tables
from pcatool.writing.files import STANDARD_OUTPUT, Files, is_stream, is_terminal, split_extensions
from pcatool.writing.report import as_json, report_record, summary_line
from pcatool.writing.sheet import TEXT_FORMATS, Style, write_sheet
from pcatool.writing.tables import Result

_FORMATS = {f".{name}": name for name in (*TEXT_FORMATS, "parquet", "npy", "xlsx")}
_FORMATS |= {".txt": "tsv", ".tab": "tsv", ".pq": "parquet"}
_NOT_TABLES = (
    ".xls",
    ".ods",
    ".npz",
    ".mtx",
    ".jsonl",
    ".json",
    ".html",
    ".png",
    ".svg",
    ".pdf",
    ".zip",
)
_PICTURES = (".png", ".svg", ".pdf")
_PAGES = (".html", ".htm")
_IN_FOLDER = ("scores", "basis", "reconstruction")


class Delivery:
    """Made before the work starts, so that a bad destination is refused at once."""

    def __init__(
        self,
        job: Job,
        inputs: Sequence[str],
        writing: Writing,
        side: SideFiles,
        main_is_table: bool = True,
    ) -> None:
        self.job, self.writing, self.side = job, writing, side
        self.files = Files(job, inputs)
        self.main = writing.output or (None if side.out_dir else STANDARD_OUTPUT)
        if side.out_dir:
            self._claim_folder(side.out_dir)
        if self.main:
            self.files.claim(self.main, "-o" if writing.output else "standard output")
            if main_is_table:
                self._check_table(self.main, "-o")
        for name, path in vars(side).items():
            if path is not None and name not in ("color", "out_dir"):
                self.files.claim(path, "--" + name.replace("_", "-"))
                if name in ("basis", "reconstruction", "loadings"):
                    self._check_table(path, f"--{name}")
        if split_extensions(side.report or "")[0] not in ("", ".json", *_PAGES, *_FORMATS):
            raise UsageError("--report is a .json, .html or .txt file, or a table such as .csv")
        if side.plot:
            picture_format(side.plot)

    def _claim_folder(self, folder: str) -> None:
        self.files.make_folder(folder)
        forms = [self.writing.format] if self.writing.format else ["csv", "tsv"]
        names = [f"{name}.{_extension(form)}" for name in _IN_FOLDER for form in forms]
        for name in (*names, "report.json", "model.npz"):
            self.files.claim(os.path.join(folder, name), "--out-dir")

    def _check_table(self, path: str, option: str) -> None:
        extension = split_extensions(path)[0]
        if extension in _NOT_TABLES and not self.writing.format:
            raise UsageError(
                f"{option} {path}: pcatool does not write a table as {extension}.\n"
                "Use .csv, .tsv, .txt, .parquet, .npy or .xlsx, or say the format with -f."
            )
        if is_terminal(path) and self.format_of(path, "tsv") not in TEXT_FORMATS:
            raise UsageError(f"-f {self.writing.format} is binary; write it with -o or to a pipe")

    def format_of(self, path: str, default: str) -> str:
        by_name, asked = _FORMATS.get(split_extensions(path)[0]), self.writing.format
        if asked and (path == self.main or not by_name or (asked, by_name) == ("csv2", "csv")):
            return asked
        return by_name or default

    @property
    def shows_on_terminal(self) -> bool:
        return self.main == STANDARD_OUTPUT and is_terminal(self.main) and not self.writing.format

    def deliver_fit(self, fit: Fit, main: Result | bytes | None) -> None:
        """Write the side files and then `main`."""
        side = self.side
        reports, models = [side.report], [side.save_model]
        if side.out_dir:
            reports.append(os.path.join(side.out_dir, "report.json"))
            models.append(os.path.join(side.out_dir, "model.npz") if fit.model else None)
        if any(models) or split_extensions(side.report or "")[0] in _PAGES:
            fit = fit.with_limits()
        self.job.progress("writing")
        results = {"scores": tables.fitted_scores(fit)}
        if model := fit.model:
            for name, path in (("basis", side.basis), ("loadings", side.loadings)):
                if path or (side.out_dir and name == "basis"):
                    results[name] = tables.by_feature(name, fit, model.basis)
                if path:
                    self._side_table(results[name], path)
            results["reconstruction"] = tables.fitted_reconstruction(fit, model)
            if side.reconstruction:
                self._side_table(results["reconstruction"], side.reconstruction)
            for path in filter(None, models):
                from pcatool.model_file import save_model

                self._side_file(path, lambda file: save_model(model, file))
        if side.out_dir:
            if isinstance(main, Result):
                results[main.name] = main
            for result in results.values():
                self._into_folder(result, side.out_dir)
        if side.plot:
            from pcatool.figures.picture import draw

            picture = draw(fit, None, (), side.color, picture_format(side.plot))
            self._side_file(side.plot, lambda file: file.write(picture))
        for path in filter(None, reports):
            self._report(fit, path)
        self.deliver(main)

    def deliver(self, main: Result | bytes | None, hold: bool = False) -> None:
        """With `hold`, a stream gets nothing until the whole result has proved sound."""
        path = self.main
        if path is None or main is None:
            self.files.commit()
            return
        write = (
            self._table_writer(main, path)
            if isinstance(main, Result)
            else lambda file: file.write(main)
        )
        if is_stream(path):
            self.files.commit()
            if hold:
                with temporary_folder_errors():
                    held = self.job.enter_context(temporary_file())
                    write(held)
                    held.seek(0)
                write = lambda file: shutil.copyfileobj(held, file, 1 << 20)  # noqa: E731
        if is_terminal(path):
            self.job.progress_over()
        with self.files.open(path) as file:
            write(file)
        self.files.commit()

    def _side_file(self, path: str, write: Callable[[IO[bytes]], object]) -> None:
        # A reader that leaves one side pipe early must not cost the other results.
        with suppress(BrokenPipeError), self.files.open(path) as file:
            write(file)

    def _side_table(self, result: Result, path: str) -> None:
        self._side_file(path, self._table_writer(result, path))

    def _style(self, result: Result, path: str) -> Style:
        form = self.format_of(path, result.default_format)
        is_by_row = result.name not in ("basis", "loadings")
        if form == "npy" and result.sheet.labels and is_by_row:
            self.job.warn(
                f".npy holds only numbers, so the {result.name} lack "
                f"{listed(result.sheet.labels)}; "
                ".parquet keeps labels"
            )
        header = self.writing.output_header if result.name != "basis" else None
        return Style(form, self.writing.precision, header, is_stream(path), is_terminal(path))

    def _table_writer(self, result: Result, path: str) -> Callable[[IO[bytes]], object]:
        style = self._style(result, path)
        return lambda file: write_sheet(result.sheet, result.store, style, file)

    def _into_folder(self, result: Result, folder: str) -> None:
        import glob

        form = self.writing.format or result.default_format
        stem, extension = os.path.join(folder, result.name), "." + _extension(form)
        parts = glob.glob(glob.escape(stem) + "-" + "[0-9]" * 6 + extension)
        self.files.supersede([stem + extension, *parts])
        if result.store.is_remote:
            from pcatool.cluster.parts import write_parts

            write_parts(result, self._style(result, stem + extension), stem, extension, self.files)
        else:
            self._side_table(result, stem + extension)

    def _report(self, fit: Fit, path: str) -> None:
        extension = split_extensions(path)[0]
        if extension in _PAGES:
            from pcatool.figures.page import page

            content = page(fit, self.side.color)
        elif extension == ".txt":
            from pcatool.writing.views import variance_view

            content = f"{summary_line(fit)}\n\n{variance_view(fit)}".encode()
        elif extension in _FORMATS:
            self._side_table(tables.variance_table(fit), path)
            return
        else:
            content = as_json(report_record(fit))
        self._side_file(path, lambda file: file.write(content))


def _extension(form: str) -> str:
    return form.removesuffix("2")


def picture_format(path: str) -> str:
    extension = split_extensions(path)[0]
    if extension not in _PICTURES and not (is_stream(path) and not is_terminal(path)):
        raise UsageError(f"{path}: a picture is a .png, .svg or .pdf file")
    return extension[1:] if extension in _PICTURES else "png"

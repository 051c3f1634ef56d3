"""Where a run's results go, and in which formats."""

from __future__ import annotations

import os
from collections.abc import Sequence

from pcatool.data.table import Table
from pcatool.errors import UsageError
from pcatool.options import OptionValues, require
from pcatool.preparing.covariance import check_matrix_options, is_covariance
from pcatool.results import folder
from pcatool.results.options import KEEP_SCORES, REPORTS, TABLES, SideFiles, table_options
from pcatool.system.job import Job
from pcatool.writing.files import STANDARD_OUTPUT, Files, is_stream, is_terminal, split_extensions
from pcatool.writing.formats import FORMATS
from pcatool.writing.options import Writing
from pcatool.writing.tables import (
    check_model_path,
    check_options_apply,
    check_table_path,
    format_named_by,
    format_of,
)

_PICTURES = (".png", ".svg", ".pdf")
_SIDE_FLAGS = {**dict.fromkeys(_PICTURES, "--plot"), ".html": "--report"}


class Destinations:
    """Made before the work starts, so that a bad destination is refused at once."""

    def __init__(
        self,
        job: Job,
        inputs: Sequence[str],
        also_read: Sequence[str],
        given: OptionValues,
        table: str | None,
    ) -> None:
        """`table` is the title of the main result, if that is a table."""
        self.writing, self.side = writing, side = given.gather(Writing), given.gather(SideFiles)
        self.files = Files(job, [*inputs, *also_read])
        self.main = writing.output or (None if side.out_dir else STANDARD_OUTPUT)
        asked = {declared.name: given[declared] for declared in table_options()}
        self.tables = {title: path for title, path in asked.items() if path is not None}
        self.in_folder = _folder_tables(given, table) if side.out_dir else []
        self.reports = list(side.report)
        self.models = [side.save_model] if side.save_model is not None else []
        self.annotated = False  # the main result is an .h5ad, which holds the input too
        self.default_format = "tsv"
        self._parts: int | None = None
        self._named: list[str] = []

        has_rows = not is_covariance(given)
        if not has_rows:
            _refuse_results_of_rows(given, table)
        # A preset's options are passed over where they do not apply.
        check_options_apply(
            given.with_preset_among(()).gather(Writing),
            [table or "", *self.tables, *self.in_folder],
        )
        if side.out_dir:
            self._claim_folder(side.out_dir, has_rows and "save_model" in given.accepted)
        require(
            not given[KEEP_SCORES] or (self.models and has_rows),
            "--keep-scores puts rows' scores in a model, so it needs rows and --save-model FILE",
        )
        if self.main:
            self._claim_main(self.main, given, table)
        self._claim_side_files(given)
        if side.out_dir:
            either_way = [path for form in self._folder_formats for path in self.written(form)]
            folder.refuse_leftovers(side.out_dir, either_way, parts_may_follow=bool(job.cluster))

    @property
    def has_page(self) -> bool:
        """Whether a report has figures."""
        kinds = (REPORTS.get(split_extensions(path)[0]) for path in self.side.report)
        return any(kind and kind.has_figures for kind in kinds)

    @property
    def has_rows(self) -> bool:
        """Whether a side table has a row for each of the input's."""
        return any(TABLES[title].is_by_row for title in (*self.tables, *self.in_folder))

    def _claim_main(self, path: str, given: OptionValues, table: str | None) -> None:
        extension, is_by_extension = split_extensions(path)[0], not self.writing.format
        if table == "scores" and extension == ".h5ad" and is_by_extension:
            from pcatool.results.anndata import check_anndata_path

            check_anndata_path(path, given)
            self.annotated = True
        elif table and is_by_extension and (flag := _SIDE_FLAGS.get(extension)):
            require(
                flag.removeprefix("--") not in given.accepted,
                f"-o {path}: -o is for the {table}, and pcatool does not write a table as "
                f"{extension}.\nGive {flag} {path}, and to -o a table such as .csv.",
            )
        flag = "-o" if self.writing.output else "standard output"
        self._claim(path, flag, is_table=bool(table and not self.annotated))

    def _claim_side_files(self, given: OptionValues) -> None:
        check_model_path(self.side.save_model or "")
        files = SideFiles.declared("save_model", "plot")
        for declared in (*table_options(), *files):
            if given[declared] is not None:
                self._claim(given[declared], declared.flag, declared.name in self.tables)
        for report in self.side.report:
            self._claim(report, "--report", is_table=False)
            if split_extensions(report)[0] not in REPORTS and not format_named_by(report):
                kinds = ", ".join(filter(None, REPORTS))
                raise UsageError(f"--report {report}: a report is {kinds}, or a table such as .csv")
        if self.side.plot:
            picture_format(self.side.plot)

    def _claim(self, path: str, flag: str, is_table: bool) -> None:
        self.files.claim(path, flag)
        if is_table:
            check_table_path(path, flag, self.writing, path == self.main)
        if not is_stream(path):
            self._named.append(path)

    @property
    def _folder_formats(self) -> list[str]:
        """Until the input is read, it may be either."""
        return [self.writing.format] if self.writing.format else ["csv", "tsv"]

    def _claim_folder(self, out_dir: str, has_model: bool) -> None:
        self.files.make_folder(out_dir)
        for title in self.in_folder:
            for form in self._folder_formats:
                path = os.path.join(out_dir, title + FORMATS[form].extensions[0])
                self.files.claim(path, "--out-dir")
                check_table_path(path, "--out-dir", self.writing, False)
        self.reports.append(os.path.join(out_dir, folder.REPORT))
        self._claim(self.reports[-1], "--out-dir", False)
        if has_model:
            self.models.append(os.path.join(out_dir, folder.MODEL))
            self._claim(self.models[-1], "--out-dir", False)

    def follow(self, table: Table) -> None:
        """Settle what depends on the input: the default format, and a cluster's parts."""
        self.default_format = "csv" if table.layout.get("delimiter") in (",", ";") else "tsv"
        self._parts = table.store.remote_parts
        if self.side.out_dir:
            folder.refuse_leftovers(self.side.out_dir, self.written())

    def folder_format(self, title: str, default: str | None = None) -> str:
        by_input = "tsv" if title == "variance" else default or self.default_format
        return self.writing.format or by_input

    def folder_paths(self, title: str, default: str | None = None) -> list[str]:
        """A table's file in --out-dir, or its parts."""
        extension = FORMATS[self.folder_format(title, default)].extensions[0]
        names = [title + extension]
        if self._parts and TABLES[title].is_by_row:
            names = [folder.part_name(title, index, extension) for index in range(self._parts)]
        return [os.path.join(self.side.out_dir or "", name) for name in names]

    def written(self, default: str | None = None) -> list[str]:
        """Every file of the run."""
        tables = [path for title in self.in_folder for path in self.folder_paths(title, default)]
        return [*tables, *self._named]

    def format_of(self, path: str, default: str | None = None) -> str:
        return format_of(path, self.writing, path == self.main, default or self.default_format)

    @property
    def shows_on_terminal(self) -> bool:
        return self.main == STANDARD_OUTPUT and is_terminal(self.main) and not self.writing.format


def _folder_tables(given: OptionValues, main: str | None) -> list[str]:
    """Those of the usual tables that the command can give, and its own."""
    titles = [
        title
        for title, table in TABLES.items()
        if table.in_folder
        and (not table.option or title in given.accepted)
        and not (table.is_by_row and is_covariance(given))
    ]
    return titles if main is None or main in titles else [*titles, main]


def _refuse_results_of_rows(given: OptionValues, table: str | None) -> None:
    require(
        table in (None, "variance", "loadings"),
        "--matrix covariance has no rows to give results for.\n"
        "It is for explain-variance, loadings, plot and factor.",
    )
    by_row = table_options(*(title for title, table in TABLES.items() if table.is_by_row))
    check_matrix_options(given, [*by_row, *SideFiles.declared("save_model")])


def picture_format(path: str) -> str:
    extension = split_extensions(path)[0]
    if extension not in _PICTURES and not (is_stream(path) and not is_terminal(path)):
        raise UsageError(f"{path}: a picture is a .png, .svg or .pdf file")
    return extension[1:] if extension in _PICTURES else "png"

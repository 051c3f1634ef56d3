"""Where a run's results go, and in which formats."""

from __future__ import annotations

import os
from collections.abc import Sequence

from pcatool.errors import UsageError
from pcatool.results.options import SideFiles
from pcatool.system.job import Job
from pcatool.writing.files import STANDARD_OUTPUT, Files, is_stream, is_terminal, split_extensions
from pcatool.writing.formats import FORMATS
from pcatool.writing.options import Writing
from pcatool.writing.tables import check_table_path, format_named_by, format_of

PAGES = (".html", ".htm")
_PICTURES = (".png", ".svg", ".pdf")
_IN_FOLDER = ("scores", "basis", "reconstruction")


class Destinations:
    """Made before the work starts, so that a bad destination is refused at once."""

    def __init__(
        self, job: Job, inputs: Sequence[str], writing: Writing, side: SideFiles, table: str | None
    ) -> None:
        """`table` names the main result, if that is a table."""
        self.writing, self.side = writing, side
        self.files = Files(job, inputs)
        self.main = writing.output or (None if side.out_dir else STANDARD_OUTPUT)
        if side.out_dir:
            self._claim_folder(side.out_dir, table)
        if self.main:
            self.files.claim(self.main, "-o" if writing.output else "standard output")
            if table:
                check_table_path(self.main, "-o", writing, True)
        for name, path in vars(side).items():
            if path is not None and name not in ("color", "out_dir"):
                self.files.claim(path, "--" + name.replace("_", "-"))
                if name in ("basis", "reconstruction", "loadings"):
                    check_table_path(path, f"--{name}", writing, False)
        if split_extensions(side.report or "")[0] not in (
            "",
            ".json",
            *PAGES,
        ) and not format_named_by(side.report or ""):
            raise UsageError("--report is a .json, .html or .txt file, or a table such as .csv")
        if side.plot:
            picture_format(side.plot)

    def _claim_folder(self, folder: str, table: str | None) -> None:
        self.files.make_folder(folder)
        forms = [self.writing.format] if self.writing.format else ["csv", "tsv"]
        tables = dict.fromkeys([*_IN_FOLDER, table or "scores"])
        names = [name + extension_of(form) for name in tables for form in forms]
        for name in (*names, "report.json", "model.npz"):
            self.files.claim(os.path.join(folder, name), "--out-dir")

    def format_of(self, path: str, default: str) -> str:
        return format_of(path, self.writing, path == self.main, default)

    @property
    def shows_on_terminal(self) -> bool:
        return self.main == STANDARD_OUTPUT and is_terminal(self.main) and not self.writing.format


def extension_of(form: str) -> str:
    return FORMATS[form].extensions[0]


def picture_format(path: str) -> str:
    extension = split_extensions(path)[0]
    if extension not in _PICTURES and not (is_stream(path) and not is_terminal(path)):
        raise UsageError(f"{path}: a picture is a .png, .svg or .pdf file")
    return extension[1:] if extension in _PICTURES else "png"

"""Workers writing their own parts of a result, which the client renames once all are whole."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from itertools import chain

from pcatool.data.store import Store
from pcatool.errors import PcaError
from pcatool.writing.files import Files, write_errors
from pcatool.writing.formats import FORMATS
from pcatool.writing.label_types import shared_types, with_types
from pcatool.writing.options import Style
from pcatool.writing.sheet import Sheet, write_sheet


def write_parts(
    sheet: Sheet, whole: Store, style: Style, paths: Sequence[str], files: Files
) -> None:
    with write_errors(paths[0]):
        staged = [files.stage(path) for path in paths]
    sheet = sheet._replace(rows=None)
    if FORMATS[style.format].is_typed and sheet.labels:
        # The parts are read as one table, so all must give a label the same type.
        whole = whole.view(partial(with_types, shared_types(whole.map)))

    def write(store: Store, index: int) -> list[str]:
        # The client made the file. A worker never does, so none outlives a failed run.
        if not os.path.exists(staged[index]):
            raise PcaError(
                f"a worker cannot see {os.path.dirname(staged[index])}.\n"
                "With --cluster, --out-dir must have the same path on every worker."
            )
        earlier = len(store.job.warnings)  # the client has given its own about the reading
        with write_errors(paths[index]), open(staged[index], "r+b") as file:
            write_sheet(sheet, store, style, file)
        return store.job.warnings[earlier:]

    for message in chain.from_iterable(whole.each_part(write)):
        whole.job.warn_once(message)

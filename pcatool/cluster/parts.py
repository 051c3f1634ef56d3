"""Workers writing their own parts of a result, which the client renames once all are whole."""

from __future__ import annotations

import os

from pcatool.cluster.store import ClusterStore
from pcatool.data.store import Store
from pcatool.errors import PcaError
from pcatool.results.tables import Result
from pcatool.writing.files import Files, write_errors
from pcatool.writing.sheet import Style, write_sheet


def write_parts(result: Result, style: Style, stem: str, extension: str, files: Files) -> None:
    assert isinstance(result.store, ClusterStore)
    paths = [f"{stem}-{index:06}{extension}" for index in range(len(result.store.shards))]
    with write_errors(stem):
        staged = [files.stage(path) for path in paths]
    sheet = result.sheet._replace(rows=None)

    def write(store: Store, index: int) -> None:
        # The client made the file. A worker never does, so none outlives a failed run.
        if not os.path.exists(staged[index]):
            raise PcaError(
                f"a worker cannot see {os.path.dirname(staged[index])}.\n"
                "With --cluster, --out-dir must have the same path on every worker."
            )
        with write_errors(paths[index]), open(staged[index], "r+b") as file:
            write_sheet(sheet, store, style, file)

    for _ in result.store.each_shard(write):
        pass

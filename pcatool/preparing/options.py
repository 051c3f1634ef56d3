"""The options that say what happens to the rows before the fit."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pcatool.options import Options, demand, number, option, whole_number


@dataclass(frozen=True)
class Preparing(Options):
    missing: str | None = option(
        "--missing",
        "HOW",
        "{choices}. Default: as a saved model was fitted, else error.",
        choices=("error", "drop-rows", "drop-columns", "mean"),
    )
    normalize_rows: float | None = option(
        "--normalize-rows", "TOTAL", "Scale each row to sum to TOTAL.", parse=number
    )
    log1p: bool = option("--log1p", "", "Take log(1 + x) of each cell.", False)
    center: bool = option(
        "--center/--no-center", "", "Take off each column's mean. Default: do.", True
    )
    scale: bool = option(
        "--scale", "", "Give each column variance 1, as factor always does.", False
    )
    ddof: int = option(
        "--ddof", "0|1", "Variances divide by n minus this. Default: 1.", 1, whole_number
    )

    def check(self) -> None:
        demand(self.ddof in (0, 1), "--ddof is 0 or 1")
        demand(
            self.normalize_rows is None or 0 < self.normalize_rows < math.inf,
            "--normalize-rows is the total that each row gets, above 0",
        )

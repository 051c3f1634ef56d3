"""Calls that are slow or large for their input's size. No peer is timed beside them."""

import re
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from arguments import common_parser
from measure import PCATOOL, medians

# The rows, columns and planted rank of each table, and the call on it.
CORNERS = [
    (100, 30_000, 5, "explain-variance --choose cv --memory 100M"),
    (5000, 300, 50, "factor -k 50"),
    (5000, 300, 0, "loadings -k 50 --rotation oblimin"),
    (1_000_000, 5, 2, "reduce -k 2 --memory 100M"),
    (1_000_000, 5, 2, "reduce -k 2 --memory 100M --metadata {}"),
]


def main():
    arguments = common_parser(__doc__).parse_args()
    random = np.random.default_rng(arguments.seed)
    print("| call | shape | planted rank | s | MB |\n| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        source, labels, output = (Path(folder, f"{name}.csv") for name in ("in", "labels", "out"))
        for rows, columns, rank, text in CORNERS:
            if not re.search(arguments.only, text):
                continue
            table = random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns))
            table += random.normal(size=table.shape)
            names = {"name": pl.format("s{}", pl.int_range(rows))}
            frame = pl.DataFrame(table, orient="row").with_columns(**names)
            frame.write_csv(source, float_precision=4)
            sites = frame.select("name", site=pl.format("site{}", pl.int_range(rows) % 13))
            sites.write_csv(labels)
            call = [PCATOOL, *text.format(labels).split(), source, "-o", output]
            seconds, megabytes = medians({text: call}, arguments.runs)[text]
            print(
                f"| `{text.format('FILE')}` | {rows:,} × {columns:,} | {rank} | {seconds:.1f} | "
                f"{megabytes:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

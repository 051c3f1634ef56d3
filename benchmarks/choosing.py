"""What --pivot adds to the reading of a long table, and what --where adds to a run."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import PCATOOL, medians

FEATURES, DENSITY, MEMORY_MB, WIDTH = 2000, 0.1, 200, 20


def check(report, expected):
    found = json.loads(report.read_text())["components"][0]["variance"]
    if not np.isclose(found, expected, rtol=1e-6):
        raise SystemExit(f"wrong answer: {found} for {expected}")


def pivot(folder, random, lines, runs):
    """Only one feature is analysed, so that the time is the pivot's and not the fit's."""
    samples = round(lines / DENSITY / FEATURES)
    rows, columns = np.nonzero(random.random((samples, FEATURES), np.float32) < DENSITY)
    counts = 1 + random.poisson(3, len(rows))
    long = pl.DataFrame({"sample": rows, "gene": columns, "count": counts})
    long = long.with_columns(sample=pl.format("s{}", "sample"), gene=pl.format("g{}", "gene"))
    first = np.bincount(rows[columns == 0], counts[columns == 0], samples)
    for order, frame in (("by sample", long), ("shuffled", long.sample(fraction=1, shuffle=True))):
        path, report = folder / "long.csv", folder / "report.json"
        frame.write_csv(path)
        call = [PCATOOL, "explain-variance", path, "-q", "--memory", f"{MEMORY_MB}M"]
        wide = [*call, "--pivot", "sample,gene,count", "--missing", "zero", "-c", "g0"]
        found = medians({"read": call, "pivot": [*wide, "--report", report]}, runs, path)
        check(report, first.var(ddof=1))
        (read, _), (seconds, megabytes) = found["read"], found["pivot"]
        print(
            f"--pivot, {len(rows):,} lines {order}: {seconds:.2f} s, {seconds / read:.2f} x the "
            f"reading (aim: 2); {megabytes:.0f} MB under --memory {MEMORY_MB}M"
        )


def where(folder, random, rows, runs):
    """Nearly every row passes, so that the fit is no smaller."""
    values = (random.normal(size=(rows, WIDTH)) * np.geomspace(3, 1, WIDTH)).round(4)
    sites = random.integers(100, size=rows)
    path, report = folder / "table.csv", folder / "report.json"
    frame = pl.DataFrame(values, [f"v{i}" for i in range(WIDTH)], orient="row")
    frame.with_columns(site=pl.format("site{}", pl.Series(sites))).write_csv(path)
    plain = [PCATOOL, "reduce", path, "-q", "-k", 2, "-o", folder / "scores.csv"]
    for test, passes in (("site!=site0", sites > 0), ("v0<7", values[:, 0] < 7)):
        calls = {"plain": [*plain, "--report", folder / "plain.json"]}
        found = medians(
            calls | {"where": [*plain, "--where", test, "--report", report]}, runs, path
        )
        check(report, np.linalg.eigvalsh(np.cov(values[passes].T))[-1])
        ratio = found["where"][0] / found["plain"][0]
        print(f"--where {test}, {rows:,} x {WIDTH}: {ratio:.2f} x a run without it (aim: 1.2)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10_000_000, help="of the long table")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pivot(Path(scratch), np.random.default_rng(0), options.lines, options.runs)
        where(Path(scratch), np.random.default_rng(1), options.lines // 10, options.runs)

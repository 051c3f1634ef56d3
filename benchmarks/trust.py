"""--bootstrap beside a loop of R's prcomp, and the time that --recall adds.

R runs a tenth of the resamples, and its loop's time is multiplied by ten.

    python benchmarks/trust.py [SHARE OF THE ROWS]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import PCATOOL, clean_environment, medians

RESAMPLES, PEER_RESAMPLES, K = 200, 20, 5
LOOP = """
a <- commandArgs(TRUE); x <- as.matrix(data.table::fread(a[1])); set.seed(1)
share <- function(x) { v <- prcomp(x, scale. = TRUE, retx = FALSE)$sdev^2; v[1] / sum(v) }
fit <- share(x); start <- proc.time()[[3]]
found <- replicate(as.integer(a[2]), share(x[sample.int(nrow(x), replace = TRUE), ]))
cat(start, proc.time()[[3]] - start, fit, sd(found))
"""
RECALLED = [(20_000, 384, 100), (200_000, 384, 128), (1_000_000, 20, 10), (1000, 40_000, 10)]


def table_of(rows, columns):
    """Its variances fall as those of real data do."""
    random = np.random.default_rng(0)
    rank = min(columns, 100)
    signal = random.standard_normal((rows, rank), np.float32) / np.arange(1, rank + 1) ** 0.5
    table = signal.astype(np.float32) @ random.standard_normal((rank, columns), np.float32)
    return table + random.standard_normal(table.shape, np.float32)


def bootstrap(folder, rows):
    source, report = folder / "table.csv", folder / "report.json"
    np.savetxt(source, table_of(rows, 40), "%.5f", ",")
    call = [PCATOOL, "explain-variance", source, "--scale", "-k", K, "--report", report]
    seconds = medians({"ours": [*call, "--bootstrap", RESAMPLES]}, 3, source)["ours"][0]
    peer = ["Rscript", "-e", LOOP.strip().replace("\n", "; "), source, str(PEER_RESAMPLES)]
    said = subprocess.check_output(peer, env=clean_environment())
    before, loop, share, error = map(float, said.split())
    first = json.loads(report.read_text())["components"][0]
    np.testing.assert_allclose(first["ratio"], share, 1e-6)
    # A standard error from so few resamples is itself uncertain by a sixth.
    np.testing.assert_allclose(first["ratio_high"] - first["ratio_low"], 3.92 * error, 0.5)
    theirs = before + loop * RESAMPLES / PEER_RESAMPLES
    print(
        f"--bootstrap {RESAMPLES} of {rows:,} × 40: {seconds:.2f} s; prcomp in a loop "
        f"{theirs:.1f} s; {theirs / seconds:.1f}× (aim: 20×)",
        flush=True,
    )


def recall(folder, rows, columns, k):
    source, output = folder / "table.npy", folder / "variance.csv"
    np.save(source, table_of(rows, columns))
    call = [PCATOOL, "explain-variance", source, "-k", k]
    found = medians({"plain": call, "recall": [*call, "--recall", 10, "-o", output]}, 1, source)
    recalls = np.genfromtxt(output, delimiter=",", names=True)["recall"]
    assert 0 < recalls[0] < recalls[-1] <= 1
    added = found["recall"][0] - found["plain"][0]
    print(f"--recall 10 of {rows:,} × {columns:,}, k = {k}: adds {added:.2f} s (aim: 3 s at most)")


def main(share=1.0):
    with tempfile.TemporaryDirectory() as folder:
        bootstrap(Path(folder), int(100_000 * share))
        for rows, columns, k in RECALLED:
            recall(Path(folder), int(rows * share), columns, k)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))

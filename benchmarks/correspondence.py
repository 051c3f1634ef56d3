"""`pcatool ca` beside FactoMineR's CA, whose coordinates it must match."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from arguments import common_parser
from measure import PCATOOL, medians

K = 5
PEER = f"""
a <- commandArgs(TRUE); x <- data.table::fread(a[1], data.table = FALSE)
fit <- FactoMineR::CA(x, ncp = {K}, graph = FALSE)
data.table::fwrite(as.data.frame(fit$row$coord), a[2])
"""


def counts(random, rows, columns):
    """Words in documents: Zipf's frequencies, three topics, and the other axes in the noise."""
    topics = random.normal(size=(rows, 3)) @ random.normal(0, 0.3, (3, columns))
    lengths = random.lognormal(5, 0.5, (rows, 1))
    return random.poisson(lengths * np.exp(topics) / np.arange(1, columns + 1))


def main():
    arguments = common_parser(__doc__).parse_args()
    random = np.random.default_rng(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, f"{name}.csv") for name in ("in", "ours", "theirs"))
        pl.DataFrame(counts(random, 20_000, 300)).write_csv(source)
        calls = {
            "pcatool": [PCATOOL, "ca", source, "-k", K, "-o", ours],
            "FactoMineR": ["Rscript", "-e", PEER, source, theirs],
        }
        (seconds, megabytes), (peer_seconds, peer_megabytes) = medians(
            calls, arguments.runs
        ).values()
        found = (abs(pl.read_csv(path).to_numpy()) for path in (ours, theirs))
        np.testing.assert_allclose(*found, atol=1e-6)
    print(
        f"20,000 × 300: pcatool {seconds:.2f} s and {megabytes:,.0f} MB, FactoMineR "
        f"{peer_seconds:.2f} s and {peer_megabytes:,.0f} MB; {peer_seconds / seconds:.1f}× (aim: 5)"
    )


if __name__ == "__main__":
    main()

"""Factors of polychoric correlations beside psych's, whose loadings they must match."""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from arguments import common_parser
from measure import PCATOOL, medians

K, ITEMS = 5, 50
PEER = f"""
a <- commandArgs(TRUE); x <- data.table::fread(a[1], data.table = FALSE)
fit <- psych::fa(x, {K}, fm = "minres", rotate = "oblimin", cor = "poly", correct = 0)
data.table::fwrite(as.data.frame(fit$scores), a[2])
data.table::fwrite(as.data.frame(unclass(fit$loadings)), a[3])
"""


def answers(random, rows):
    """On a scale from 1 to 5, to items of correlated traits, some of them skewed."""
    traits = random.multivariate_normal(np.zeros(K), 0.3 + 0.7 * np.eye(K), rows)
    loadings = random.uniform(0.4, 0.85, ITEMS)
    noise = random.normal(size=(rows, ITEMS)) * np.sqrt(1 - loadings**2)
    levels = np.repeat(traits, ITEMS // K, axis=1) * loadings + noise
    return 1 + np.searchsorted([-1.3, -0.5, 0.4, 1.2], levels + random.uniform(-0.8, 0.8, ITEMS))


def main():
    parser = common_parser(__doc__)
    parser.add_argument("--rows", type=int, default=15_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        names = ("in.csv", "scores.csv", "ours.json", "theirs.csv")
        source, scores, ours, theirs = (Path(folder, name) for name in names)
        table = answers(np.random.default_rng(arguments.seed), arguments.rows)
        pl.DataFrame(table, [f"q{item}" for item in range(1, ITEMS + 1)]).write_csv(source)
        options = ["--correlation", "polychoric", "--extraction", "minres", "--rotation", "oblimin"]
        calls = {
            "pcatool": [
                PCATOOL,
                "factor",
                source,
                "-k",
                K,
                *options,
                "-o",
                scores,
                "--report",
                ours,
            ],
            "psych": ["Rscript", "-e", PEER, source, scores, theirs],
        }
        found = medians(calls, arguments.runs)
        patterns = (
            list(json.loads(ours.read_text())["pattern"].values()),
            pl.read_csv(theirs).rows(),
        )
        # The factors may differ in order and sign.
        np.testing.assert_allclose(*(np.sort(np.abs(each)) for each in patterns), atol=1e-3)
    (seconds, megabytes), (peer_seconds, peer_megabytes) = found.values()
    print(
        f"{arguments.rows:,} × {ITEMS}: pcatool {seconds:.2f} s and {megabytes:,.0f} MB, psych "
        f"{peer_seconds:.2f} s and {peer_megabytes:,.0f} MB; {peer_seconds / seconds:.1f}× (aim: 6)"
    )


if __name__ == "__main__":
    main()

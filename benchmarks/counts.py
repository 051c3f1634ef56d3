"""--vst beside DESeq2 and `permanova` beside vegan, whose answers they must match.

It also shows how the time and memory of --vst and --regress-out grow with ten times the genes.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from arguments import common_parser
from measure import PCATOOL, measure, medians

PERMUTATIONS = 999
DESEQ2 = """
a <- commandArgs(TRUE); suppressMessages(library(DESeq2))
x <- as.matrix(data.table::fread(a[1]), rownames = 1)
v <- vst(DESeqDataSetFromMatrix(x, DataFrame(id = colnames(x)), ~1))
data.table::fwrite(plotPCA(v, "id", returnData = TRUE)[1:2], a[2])
"""
# It also gives the seconds that the permutations took: those with them, less those without.
VEGAN = """
a <- commandArgs(TRUE); suppressMessages(library(vegan))
x <- data.table::fread(a[1], data.table = FALSE); g <- factor(x$site); d <- vegdist(x[-1])
spreads <- betadisper(d, g, type = "centroid"); n <- as.integer(a[3])
bare <- system.time(adonis2(d ~ g, permutations = 0))[[3]]
whole <- system.time({f <- adonis2(d ~ g, permutations = n)
  s <- permutest(spreads, permutations = n)})
cat(format(c(f$R2[1], f$F[1], s$tab$F[1], bare, whole[[3]] - bare), digits = 12), file = a[2])
"""


def write_rnaseq(random, path, genes, samples):
    """Negative binomial counts, a line a gene, with two planted factors and uneven depths."""
    means = random.lognormal(3, 2.2, (genes, 1))
    effects = random.normal(size=(genes, 2)) * [0.9, 0.5] * (random.random((genes, 2)) < 0.1)
    logs = effects @ random.normal(size=(2, samples)) + random.normal(0, 0.3, samples)
    shapes = 1 / (0.05 + 2 / means)
    counts = random.negative_binomial(shapes, shapes / (shapes + means * np.exp(logs)))
    table = pl.DataFrame(counts, [f"s{sample}" for sample in range(samples)], orient="row")
    table.insert_column(0, pl.Series("gene", [f"g{gene}" for gene in range(genes)])).write_csv(path)


def show(job, ours, peer, theirs, aim):
    print(
        f"{job}: pcatool {ours[0]:.2f} s and {ours[1]:,.0f} MB, {peer} {theirs[0]:.1f} s and "
        f"{theirs[1]:,.0f} MB; {theirs[0] / ours[0]:.1f}× (aim: {aim})",
        flush=True,
    )


def vst(random, folder, arguments):
    source, ours, theirs = (folder / f"{name}.csv" for name in ("genes", "ours", "theirs"))
    write_rnaseq(random, source, genes := int(50_000 * arguments.size), 400)
    calls = {
        "pcatool": [PCATOOL, "reduce", source, "--preset", "rnaseq", "-k", 2, "-o", ours],
        "DESeq2": ["Rscript", "-e", DESEQ2, source, theirs],
    }
    times = medians(calls, arguments.runs)
    found, expected = (abs(pl.read_csv(path)["PC1", "PC2"].to_numpy()) for path in (ours, theirs))
    np.testing.assert_allclose(found, expected, atol=0.005 * expected.max())
    show(f"--vst, {genes:,} genes × 400", times["pcatool"], "DESeq2", times["DESeq2"], 10)


def permanova(random, folder, arguments):
    source, ours, theirs = (folder / f"{name}.csv" for name in ("taxa", "ours", "theirs"))
    sites = random.integers(0, 5, rows := int(1500 * arguments.size))
    means = random.lognormal(1, 1.5, 400) * random.lognormal(0, 0.3, (5, 400))[sites]
    table = pl.DataFrame(random.negative_binomial(0.3, 0.3 / (0.3 + means)), orient="row")
    table.insert_column(0, pl.Series("site", [f"site{site}" for site in sites])).write_csv(source)
    call = [PCATOOL, "permanova", source, "--metric", "braycurtis", "-o", ours]
    times, count = medians({"pcatool": call}, arguments.runs), arguments.peer_permutations
    seconds, megabytes = measure(["Rscript", "-e", VEGAN, source, theirs, count], limit=600)
    *expected, bare, permuting = np.loadtxt(theirs)
    np.testing.assert_allclose(pl.read_csv(ours)["R2", "F", "dispersion_F"].row(0), expected, 1e-6)
    seconds += permuting * (PERMUTATIONS / count - 1) - bare
    peer = "vegan" if count == PERMUTATIONS else f"vegan (scaled up from {count} permutations)"
    job = f"permanova, Bray-Curtis, {rows:,} × 400, {PERMUTATIONS} permutations"
    show(job, times["pcatool"], peer, (seconds, megabytes), 30)


def growth(random, folder, arguments):
    samples, sizes = folder / "samples.csv", [int(n * arguments.size) for n in (30_000, 300_000)]
    samples.write_text("name,batch\n" + "".join(f"s{at},b{at % 3}\n" for at in range(60)))
    options = ["--preset", "rnaseq", "--metadata", samples, "--regress-out", "batch", "-k", 2]
    for genes in sizes:
        write_rnaseq(random, folder / f"{genes}.csv", genes, 60)
    calls = {genes: [PCATOOL, "reduce", folder / f"{genes}.csv", *options] for genes in sizes}
    few, many = medians(calls, arguments.runs).values()
    print(
        f"--vst --regress-out, {sizes[0]:,} then {sizes[1]:,} genes × 60: {few[0]:.2f} then "
        f"{many[0]:.2f} s ({many[0] / few[0]:.1f}×), {few[1]:,.0f} then {many[1]:,.0f} MB "
        f"({many[1] / few[1]:.1f}×); linear is at most 10×"
    )


def main():
    parser = common_parser(__doc__)
    parser.add_argument("--size", type=float, default=1, help="a share of the full sizes")
    parser.add_argument("--peer-permutations", type=int, default=199, help="that vegan makes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for job in (vst, permanova, growth):
            job(np.random.default_rng(arguments.seed), Path(folder), arguments)


if __name__ == "__main__":
    main()

"""Each field's job beside its standard tool, whose answer it must match."""

import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import field_inputs
import numpy as np
import polars as pl
from arguments import common_parser
from inputs import Input
from measure import PCATOOL, medians

HUBERT = """
a <- commandArgs(TRUE); x <- as.matrix(data.table::fread(a[2]))
data.table::fwrite(as.data.frame(rrcov::PcaHubert(x, k = as.integer(a[1]))@scores), a[3])
"""


class Job(NamedTuple):
    name: str
    make: Callable
    shape: tuple
    extension: str
    k: int
    options: str
    peer: str
    aim: float
    # The least canonical correlation between so many leading scores of ours and the peer's.
    agreement: float = 0.9999
    compared: int | None = None


def _in_noise(stem, random, *shape):
    """As in a real cohort: three components stand out, and the others lie in the noise."""
    field_inputs.genotypes(stem, random, *shape, populations=4)


def _steep(stem, random, *shape):
    """The last kept variance is about a thousandth of the first."""
    field_inputs.embeddings(stem, random, *shape, steepness=1.65)


RECIPE = "--normalize-rows 10000 --log1p --top 2000 --top-by dispersion --scale --clip 10"
VECTORS = "--vector-column embedding --dtype float32"
JOBS = [
    Job("genotypes", field_inputs.genotypes, (3000, 120_000), "bed", 10, "", "plink2", 5),
    Job(
        "genotypes, many samples",
        field_inputs.genotypes,
        (24_000, 20_000),
        "bed",
        10,
        "",
        "plink2 approx",
        5,
    ),
    Job(
        "genotypes, four populations",
        _in_noise,
        (3000, 120_000),
        "bed",
        10,
        "",
        "plink2",
        2.2,
        compared=3,
    ),
    Job(
        "many samples, four populations",
        _in_noise,
        (24_000, 20_000),
        "bed",
        10,
        "--tolerance 1e-3",
        "plink2 approx",
        3,
        compared=3,
    ),
    Job(
        "single cells", field_inputs.cells, (60_000, 18_000), "h5ad", 40, RECIPE, "scanpy", 4, 0.999
    ),
    Job(
        "mixed columns",
        field_inputs.mixed,
        (300_000, 26),
        "csv",
        5,
        "--categorical auto",
        "prince",
        5,
        0.9,
    ),
    Job(
        "15% missing",
        field_inputs.gaps,
        (30_000, 90),
        "csv",
        6,
        "--missing iterative",
        "statsmodels",
        3,
        0.999,
    ),
    Job("robust fit", field_inputs.spoiled, (60_000, 40), "csv", 5, "--robust", "rrcov", 10, 0.999),
    Job(
        "embeddings",
        field_inputs.embeddings,
        (250_000, 640),
        "parquet",
        96,
        VECTORS,
        "sklearn",
        2,
        0.999,
    ),
]
JOBS += [
    JOBS[-1]._replace(name="embeddings, steep spectrum", make=_steep),
    JOBS[-1]._replace(name="embeddings, narrower", shape=(400_000, 384), k=128),
]


def made(job, folder, seed):
    varied = Input(*job.shape).varied(seed)
    shape = (varied.rows, varied.columns)
    stem = folder / f"{job.make.__name__}-{shape[0]}x{shape[1]}-{seed}"
    if not stem.with_suffix(".done").exists():
        job.make(stem, np.random.default_rng(seed), *shape)
        stem.with_suffix(".done").touch()
    return stem.with_suffix(f".{job.extension}"), shape


def peer_call(job, source, output):
    if job.peer.startswith("plink2"):
        pca = ["--pca", job.k, *job.peer.split()[1:]]
        return ["plink2", "--bfile", source.with_suffix(""), *pca, "--out", output.with_suffix("")]
    if job.peer == "rrcov":
        return ["Rscript", "-e", HUBERT.strip().replace("\n", "; "), job.k, source, output]
    return [
        sys.executable,
        Path(__file__).with_name("field_peers.py"),
        job.peer,
        job.k,
        source,
        output,
    ]


def scores_in(path, k):
    if path.suffix == ".parquet":
        return np.stack(pl.read_parquet(path)["embedding"].to_numpy())
    with path.open() as file:
        separator = "\t" if "\t" in file.readline() else ","
    return pl.read_csv(path, separator=separator)[:, -k:].to_numpy()


def agreement(ours, theirs):
    spans = [
        np.linalg.qr(scores - scores.mean(axis=0, dtype=float))[0] for scores in (ours, theirs)
    ]
    return np.linalg.svd(spans[0].T @ spans[1], compute_uv=False).min()


def main():
    arguments = common_parser(__doc__).parse_args()
    arguments.data.mkdir(parents=True, exist_ok=True)
    print("| job | shape | k | pcatool, s | peer, s | × peer | aim | pcatool, MB | peer, MB |")
    print("| --- | ---: | ---: | ---: | --- | ---: | ---: | ---: | ---: |")
    for job in (job for job in JOBS if re.search(arguments.only, job.name)):
        source, shape = made(job, arguments.data, arguments.seed)
        with tempfile.TemporaryDirectory(dir=arguments.data) as scratch:
            extension = ".parquet" if job.extension == "parquet" else ".csv"
            ours = Path(scratch, "ours" + extension)
            theirs = Path(
                scratch, "theirs" + (".eigenvec" if job.extension == "bed" else extension)
            )
            call = [PCATOOL, "reduce", source, "-k", job.k, *job.options.split(), "-o", ours]
            calls = {"pcatool": call, "peer": peer_call(job, source, theirs)}
            found = medians(calls, arguments.runs, warm=source)
            both = (scores_in(path, job.k)[:, : job.compared] for path in (ours, theirs))
            least = agreement(*both)
            assert least >= job.agreement, f"{job.name}: the scores agree only to {least}"
        (seconds, megabytes), (peer_seconds, peer_megabytes) = found.values()
        ratio = peer_seconds / seconds
        shown = f"{ratio:.2f}" if ratio >= job.aim else f"**{ratio:.2f}**"
        print(
            f"| {job.name} | {shape[0]:,} × {shape[1]:,} | {job.k} | {seconds:.2f} | "
            f"{peer_seconds:.2f} {job.peer} | {shown} | "
            f"{job.aim} | {megabytes:,.0f} | {peer_megabytes:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

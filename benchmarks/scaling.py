"""Time and memory as tables grow past --memory, on one machine and on a local cluster."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from cases import SPARSE, TALL
from inputs import FOLDER, Input, make
from measure import measure
from run import PCATOOL

INCREMENTAL = """
import sys, pandas
from sklearn.decomposition import IncrementalPCA
fitter = IncrementalPCA(5)
for chunk in pandas.read_csv(sys.argv[1], chunksize=50_000):
    fitter.partial_fit(chunk)
with open(sys.argv[2], "w") as file:
    for chunk in pandas.read_csv(sys.argv[1], chunksize=50_000):
        pandas.DataFrame(fitter.transform(chunk)).to_csv(file, index=False, header=False)
"""
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def show(name, source, command, piped=None, runs=2):
    with source.open("rb") as file:
        while file.read(1 << 24):
            pass
    found = []
    for _ in range(runs):
        Path(command[-1]).unlink(missing_ok=True)
        found.append(measure(command, piped, limit=900))
    seconds, megabytes = np.median(found, axis=0)
    size = source.stat().st_size / 1e9
    print(
        f"| {name} | {size:.2f} | {seconds:.1f} | {seconds / size:.1f} | {megabytes:.0f} |",
        flush=True,
    )


def reduce(name, source, variances, scratch, *options, is_piped=False, runs=2, command="reduce"):
    report = scratch / "report.json"
    call = [PCATOOL, command, "-" if is_piped else source, "-k", 5, "--report", report, *options]
    show(name, source, [*call, "-o", scratch / "out.csv"], source if is_piped else None, runs)
    found = [component["variance"] for component in json.loads(report.read_text())["components"]]
    np.testing.assert_allclose(found, variances[:5], 1e-9)


def repeated(source, truth, copies, scratch):
    """The rows of `source`, `copies` times over, and the variances that that gives."""
    path = scratch / "repeated.csv"
    with source.open("rb") as original, path.open("wb") as file:
        file.write(original.readline())
        start = original.tell()
        for _ in range(copies):
            original.seek(start)
            shutil.copyfileobj(original, file)
    os.sync()
    return path, truth["plain"] * copies * (TALL.rows - 1) / (copies * TALL.rows - 1)


@contextmanager
def two_workers(scratch):
    dask, announcement = Path(PCATOOL).with_name("dask"), scratch / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            call = [dask, *arguments, "--scheduler-file", announcement, *LOOPBACK]
            stack.callback(
                stack.enter_context(subprocess.Popen(call, stderr=subprocess.DEVNULL)).kill
            )

        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "4GB")
        time.sleep(8)
        yield json.loads(announcement.read_text())["address"]


def main(scratch):
    print("| run | GB | s | s per GB | MB |\n| --- | ---: | ---: | ---: | ---: |")
    tall, truth = make(TALL, FOLDER, 0)
    tight = ("--memory", "256M")
    reduce("1,000,000 × 50, in memory", tall, truth["plain"], scratch)
    for copies in (1, 3, 10):
        source, variances = repeated(tall, truth, copies, scratch)
        reduce(f"{copies * TALL.rows:,} × 50, `--memory 256M`", source, variances, scratch, *tight)
    reduce("the same from a pipe", source, variances, scratch, *tight, is_piped=True)
    reduce("the same in memory", source, variances, scratch, "--memory", "8G", runs=1)
    with two_workers(scratch) as address:
        options = ("--cluster", address)
        reduce(
            "`explain-variance` of it on two workers",
            source,
            variances,
            scratch,
            *options,
            runs=1,
            command="explain-variance",
        )
    peer = [sys.executable, "-c", INCREMENTAL, source, scratch / "out.csv"]
    show("chunked pandas and IncrementalPCA", source, peer, runs=1)
    grown = [(Input(5000, columns, decimals=4), "32M") for columns in (2000, 20_000)]
    grown += [(replace(SPARSE, rows=rows), "16M") for rows in (30_000, 300_000)]
    for spec, memory in grown:
        source, truth = make(spec, FOLDER, 0)
        name = f"{spec.rows:,} × {spec.columns:,}{' sparse' * spec.is_sparse}, `--memory {memory}`"
        reduce(name, source, truth["plain"], scratch, "--memory", memory)
    roll, _ = make(Input(100_000, 3, "roll"), FOLDER, 0)
    show(
        "`isomap`, 100,000 × 3",
        roll,
        [PCATOOL, "isomap", roll, "-k", 2, "-o", scratch / "out.csv"],
        runs=1,
    )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        main(Path(folder))

"""How far the five shapes are from the sum of their bare steps: floor.py [SEED]

Parsing is pcatool's own cell finder and number reader, on bytes in memory, keeping nothing.
Arithmetic is the products that the backend needs and the scores; writing is orjson and one write.
"""

import json
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import scipy.io
from cases import SHAPES
from inputs import FOLDER, make
from measure import measure
from run import PCATOOL, START_UP

from pcatool.data.products import times, transposed_times
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.cells import find_cells
from pcatool.reading.scan.lines import whole_rows
from pcatool.reading.scan.numbers import NumberStyle, read_numbers
from pcatool.system.threads import ordered_map, usable_cpus


def in_parallel(function, items):
    for _ in ordered_map(function, items, usable_cpus()):
        pass


def timed(step):
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def bare_steps(case, source, report, scratch):
    spec, random = case.input, np.random.default_rng(0)
    chunks, rest = [], b""
    with source.open("rb") as file:
        for _ in range(3 if spec.is_sparse else 1):
            file.readline()
        while data := file.read(2 << 20):
            chunk, rest = whole_rows(rest + data, None, False)
            chunks.append(chunk)
    delimiter = WHITESPACE if spec.is_sparse else ","
    if spec.is_sparse:
        table = scipy.io.mmread(source, spmatrix=False).tocsr().astype(float)
    else:
        table = random.normal(size=(spec.rows, spec.columns))
    step = -(-spec.rows // 8)
    blocks = [table[start : start + step] for start in range(0, spec.rows, step)]
    squared = table.astype(np.float32) if spec.kind == "pixels" else table
    squared = squared.T if spec.columns > spec.rows else squared
    vectors, basis = (
        random.normal(size=(spec.columns, n)) for n in (8 if spec.is_sparse else 16, case.k)
    )
    scores = random.normal(size=spec.rows * case.k)

    def parsing():
        style = NumberStyle()
        in_parallel(lambda c: read_numbers(find_cells(c, delimiter).spans, style, True), chunks)

    def arithmetic():
        if report["backend"] == "eig":
            np.linalg.eigh(squared.T @ squared)
        for _ in range(report.get("iterations", 0)):
            in_parallel(lambda rows: transposed_times(rows, times(rows, vectors)), blocks)
        in_parallel(lambda rows: times(rows, basis), blocks)

    def writing():
        (scratch / "bare").write_bytes(orjson.dumps(scores, option=orjson.OPT_SERIALIZE_NUMPY))

    return parsing, arithmetic, writing


def main(seed, scratch):
    print("| shape | start-up | parsing | arithmetic | writing | floor | pcatool | ÷ floor |")
    print("| --- |" + " ---: |" * 7)
    for case in SHAPES:
        case = replace(case, input=case.input.varied(seed))
        source, output = make(case.input, FOLDER, seed)[0], scratch / "out.csv"
        options = ["-k", case.k, "-o", output, "--report", scratch / "r.json"]
        call = [PCATOOL, "reduce", source, *options]
        measure(call)
        steps = bare_steps(case, source, json.loads((scratch / "r.json").read_text()), scratch)
        runs = []
        for _ in range(3):
            output.unlink()
            runs.append([measure(START_UP)[0], *map(timed, steps), measure(call)[0]])
        *parts, whole = map(statistics.median, zip(*runs, strict=True))
        cells = (f"{value:.2f}" for value in (*parts, sum(parts), whole, whole / sum(parts)))
        print(f"| {case.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 0, Path(folder))

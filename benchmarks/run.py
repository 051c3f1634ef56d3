"""Makes the inputs, runs pcatool and its peers in turn, checks pcatool's answer, prints ratios."""

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import answers
import summary
from arguments import common_parser
from cases import CASES, TINY
from inputs import make
from measure import PCATOOL, START_UP, measure

HERE = Path(__file__).parent
API = """
import sys, numpy, pcatool
table = numpy.load(sys.argv[1])
numpy.save(sys.argv[2], pcatool.fit(table, int(sys.argv[3])).transform(table))
"""
# A peer this much slower than the fastest cannot become it, and is run only once.
OUT_OF_THE_RUNNING = 1.25


def pcatool_call(case, source, output, models):
    if case.job == "api":
        return [sys.executable, "-c", API, source, output, case.k]
    if case.job in ("transform", "reconstruct"):
        return [PCATOOL, case.job, models / "pcatool.npz", source, "-o", output]
    extra = {
        "scale": ["--scale"],
        "reconstruction": ["--reconstruction", output.with_name("rebuilt.csv")],
        "report": ["--report", output.with_name("report.html")],
    }.get(case.job)
    options = [*(["-k", case.k] if case.k else []), *case.options, *(extra or [])]
    options += ["--json"] if case.job == "inspect" else []
    return [PCATOOL, "reduce" if extra else case.job, source, *options, "-o", output]


def in_environment(folder, call):
    """The same call of the pcatool that is installed in another virtual environment."""
    return [folder / "bin" / Path(call[0]).name, *call[1:]]


def peer_call(peer, case, source, output, models, job=None):
    arguments = [job or case.job, case.input.form, case.k or 0, source, output]
    if peer == "R":
        return ["Rscript", HERE / "peer.R", *arguments]
    if peer == "mlpack":
        return ["mlpack_pca", "-i", source, "-d", case.k, "-o", output]
    saved = [models / peer] if case.job in ("transform", "reconstruct") else []
    return [sys.executable, HERE / "peer.py", peer, *arguments, *saved]


def fit_models(case, source, models, peers, against):
    """Returns the input of the timed step, which for `reconstruct` is the scores."""
    scores = models / "scores.csv"
    options = ["-k", case.k, "--save-model", models / "pcatool.npz", "-o", scores]
    # The other pcatool may be an earlier one, whose models both can read.
    call = [PCATOOL, "reduce", source, *options]
    measure(in_environment(against, call) if against else call)
    for peer in peers:
        measure(peer_call(peer, case, source, scores, models, "fit"))
    return scores if case.job == "reconstruct" else source


def time_case(case, is_small, arguments):
    source, truth = make(case.input, arguments.data, arguments.seed)
    programs = {"R": "Rscript", "mlpack": "mlpack_pca"}
    peers = [p for p in case.peers if p not in programs or shutil.which(programs[p])]
    peers = [p for p in peers if re.search(arguments.peers, p)]
    if is_small and case is not TINY:
        peers = []  # their time is then all start-up, which that one case shows
    runs = {name: [] for name in ["pcatool", *["start-up"] * is_small, *peers]}
    if arguments.against:
        runs["other"] = []
    with tempfile.TemporaryDirectory(dir=arguments.data) as scratch:
        models, out = Path(scratch), Path(scratch, "out")
        if case.job in ("transform", "reconstruct"):
            source = fit_models(case, source, models, peers, arguments.against)
        piped, source = (source, "-") if case.is_piped else (None, source)
        output, running = out / f"result.{case.output}", list(runs)
        for turn in range(arguments.runs + 2 * is_small):
            # The order turns, because a run is quicker just after one that freed much memory.
            for name in running[turn % len(running) :] + running[: turn % len(running)]:
                shutil.rmtree(out, ignore_errors=True)
                out.mkdir()
                # An idle machine may drop the input from its page cache.
                subprocess.run(["cat", piped or source], stdout=subprocess.DEVNULL, check=True)
                call = (
                    START_UP
                    if name == "start-up"
                    else peer_call(name, case, source, output, models)
                )
                if name == "pcatool":
                    call = pcatool_call(case, source, output, models)
                elif name == "other":
                    call = in_environment(
                        arguments.against, pcatool_call(case, source, output, models)
                    )
                if found := measure(call, piped, arguments.limit):
                    runs[name].append(found)
                if name == "pcatool":
                    assert found, f"pcatool took over {arguments.limit} s"
                    answers.check(case, output, truth)
            ready = {p: runs[p][0][0] for p in peers if p != "expert" and runs[p]}
            slow = [p for p in ready if ready[p] > OUT_OF_THE_RUNNING * min(ready.values())]
            running = [name for name in running if runs[name] and name not in slow]
    medians = {
        name: [statistics.median(x) for x in zip(*found, strict=True)]
        for name, found in runs.items()
    }
    spec = case.input
    return {
        "case": case.name,
        "is_small": is_small,
        "shape": [spec.rows, spec.columns],
        "k": case.k,
        "is_dense": not spec.is_sparse,
        "medians": {name: found for name, found in medians.items() if found},
    }


def main():
    parser = common_parser(__doc__)
    parser.add_argument("--size", choices=["large", "small", "both"], default="both")
    parser.add_argument("--peers", default="", help="a pattern of the peers' names")
    parser.add_argument(
        "--limit", type=int, default=45, help="seconds after which a run is given up"
    )
    parser.add_argument("--against", type=Path, help="a virtual environment with another pcatool")
    parser.add_argument("--save", type=Path, help="append the figures to this file, for summary.py")
    arguments = parser.parse_args()
    arguments.data.mkdir(parents=True, exist_ok=True)
    plan = []
    if arguments.size != "small":
        plan += [(replace(c, input=c.input.varied(arguments.seed)), False) for c in CASES]
    if arguments.size != "large":
        plan += [(TINY, True), *((case.small(), True) for case in CASES)]
    for case, is_small in plan:
        if re.search(arguments.only, case.name):
            record = time_case(case, is_small, arguments)
            print(summary.line(record), flush=True)
            if arguments.save:
                with arguments.save.open("a") as file:
                    print(json.dumps(record), file=file)


if __name__ == "__main__":
    main()

"""One thread against two, after start-up, and the share of one thread's run under Python's lock."""

import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from arguments import common_parser
from cases import CASES
from inputs import make
from measure import clean_environment, medians
from run import pcatool_call

USUAL = "^(tall|pixels|square|wide|sparse|labels, quotes, CRLF|full precision|--reconstruction)$"


def lock_share(call, scratch, runs):
    """By py-spy's samples with and without --gil, less those of importing."""

    def samples(*options):
        record = [
            Path(sys.executable).with_name("py-spy"),
            "record",
            "-r",
            "200",
            "-f",
            "raw",
            "-o",
            scratch / "stacks",
        ]
        command = [*record, *options, "--", *call, "--threads", "1"]
        subprocess.run(list(map(str, command)), env=clean_environment(), capture_output=True)
        stacks = (line.rpartition(" ") for line in (scratch / "stacks").read_text().splitlines())
        return sum(int(count) for stack, _, count in stacks if "importlib._bootstrap" not in stack)

    return statistics.median(samples("--gil") / samples() for _ in range(runs))


def main():
    arguments = common_parser(__doc__, USUAL).parse_args()
    print(
        "| case | 1 thread, s | 2 threads, s | start-up, s | speed-up "
        "| under the lock | MB | MB, 16 threads |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |")
    for case in (case for case in CASES if re.search(arguments.only, case.name)):
        large = replace(case, input=case.input.varied(arguments.seed))
        with tempfile.TemporaryDirectory(dir=arguments.data) as folder:
            scratch = Path(folder)
            sources = [
                make(c.input, arguments.data, arguments.seed)[0] for c in (large, case.small())
            ]
            output = scratch / f"result.{case.output}"
            call, small = (
                pcatool_call(c, s, output, None)
                for c, s in zip((large, case.small()), sources, strict=True)
            )
            calls = {threads: [*call, "--threads", threads] for threads in (1, 2)}
            found = medians({**calls, "start-up": small}, arguments.runs, warm=sources[0])
            many = medians({16: [*call, "--threads", 16]}, 1)[16]
            share = lock_share(call, scratch, arguments.runs)
        one, two, start = (seconds for seconds, _ in found.values())
        print(
            f"| {case.name} | {one:.2f} | {two:.2f} | {start:.2f} | "
            f"{(one - start) / (two - start):.2f} | "
            f"{share:.0%} | {found[2][1]:,.0f} | {many[1]:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

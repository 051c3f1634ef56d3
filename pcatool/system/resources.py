"""What a run may use."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pcatool.options import Options, option, require, whole_number


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])i?)?b?", text.strip().lower())
    if not match:
        raise ValueError("a size such as 256M or 2G")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


@dataclass(frozen=True)
class Resources(Options):
    memory: int | None = option(
        "--memory",
        "SIZE",
        "Rows beyond this go to the temporary folder. Default: 2G, or less in a small container.",
        parse=parse_size,
    )
    threads: int | None = option(
        "--threads", "N", "Default: the CPUs that the process may use.", parse=whole_number
    )
    cluster: str | None = option("--cluster", "ADDRESS", "Run on this Dask scheduler's workers.")

    def check(self) -> None:
        require(not isinstance(self.memory, str), "memory is a number of bytes")
        require(
            self.memory is None or self.memory >= 1024,
            "--memory is a size with its unit, such as 256M or 2G",
        )
        require(self.threads is None or 1 <= self.threads <= 1024, "--threads is 1 to 1024")

"""The options that say how many components to keep, and how to find them.

Tests: tests/methods/pca/test_mathematics.py.
"""

from __future__ import annotations

from dataclasses import dataclass

from pcatool.options import Option, Options, option, require, whole_number
from pcatool.preparing.robustness import ROBUST
from pcatool.solvers.matrix import TOLERANCE

_LEAST_RESAMPLES, _MOST_RESAMPLES = 20, 100_000
ORIENT = Option(
    "--orient", "COLUMN", "Turn each component to rise with this column; with -COLUMN, to fall."
)


def parse_share(text: str) -> float:
    try:
        return float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        raise ValueError("a share such as 0.95 or 95%") from None


@dataclass(frozen=True)
class Fitting(Options):
    components: int | None = option(
        "-k --components", "N", "How many components to keep.", parse=whole_number
    )
    variance: float | None = option(
        "--variance",
        "SHARE",
        "Keep enough for this share of the variance: 0.95 or 95%.",
        parse=parse_share,
    )
    choose: str | None = option(
        "--choose",
        "RULE",
        "Choose k by {choices}.",
        choices=("parallel", "kaiser", "broken-stick", "cv"),
    )
    backend: str = option(
        "--backend",
        "NAME",
        "The solver: {choices}. Default: auto.",
        "auto",
        choices=("auto", "eig", "svd", "sparse-svd", "gradient"),
    )
    tolerance: float | None = option(*TOLERANCE)
    robust: bool = option(*ROBUST)
    whiten: bool = option("--whiten", "", "Give the scores variance 1.", False)
    orient: str | None = option(*ORIENT)
    bootstrap: int | None = option(
        "--bootstrap",
        "N",
        "Give 95% intervals of the shares and loadings, from N resamples, such as 1000.",
        parse=whole_number,
    )
    seed: int = option("--seed", "N", "Seed of every random step. Default: 0.", 0, whole_number)

    def check(self) -> None:
        given = sum(value is not None for value in (self.components, self.variance, self.choose))
        require(given <= 1, "give only one of -k, --variance and --choose")
        require(
            self.components is None or self.components >= 1,
            "-k is 1 or more; for a share of the variance, give --variance",
        )
        require(
            self.variance is None or 0 < self.variance <= 1,
            "--variance is a share above 0 and at most 1, such as 0.95 or 95%",
        )
        require(
            self.bootstrap is None or _LEAST_RESAMPLES <= self.bootstrap <= _MOST_RESAMPLES,
            f"--bootstrap is from {_LEAST_RESAMPLES} to {_MOST_RESAMPLES:,} resamples, as fewer "
            "give no 95% interval; 1000 is usual",
        )
        require(self.seed >= 0, "--seed is 0 or more")

    @property
    def keeps_all(self) -> bool:
        return self.components is None and self.variance is None and self.choose is None


(VARIANCE,) = Fitting.declared("variance")

"""Where new rows land with and without --unshrink, beside a joint fit of the old rows and the new.

The rows are genotypes of populations that have drifted apart (Balding and Nichols 1995).

    python benchmarks/shrinkage.py [TABLES]
"""

import sys
import warnings
from typing import NamedTuple

import numpy as np

import pcatool


class Setting(NamedTuple):
    rows: int
    features: int
    populations: int
    drift: float  # Wright's F_ST
    linked: int = 1  # the most variants in a run that are copies of each other


SETTINGS = [
    Setting(60, 600, 3, 0.1),
    Setting(60, 600, 3, 0.05),
    Setting(200, 2000, 4, 0.05),
    Setting(200, 2000, 4, 0.02),
    Setting(200, 2000, 3, 0.03, linked=8),
    Setting(600, 6000, 5, 0.01),
    Setting(200, 2000, 4, 0.01),
]


def genotypes(setting, random):
    """The rows to fit, and a fifth as many new ones."""
    common, size = random.uniform(0.1, 0.9, setting.features), 1 / setting.drift - 1
    shape = (setting.populations, setting.features)
    frequencies = random.beta(common * size, (1 - common) * size, shape)
    homes = np.arange(setting.rows * 6 // 5) % setting.populations
    runs = random.integers(1, setting.linked + 1, setting.features)
    table = random.binomial(2, frequencies[homes]).repeat(runs, axis=1)[:, : setting.features]
    return table[: setting.rows] * 1.0, table[setting.rows :] * 1.0


def joint_scores(old, new, old_scores):
    """Of the new rows in NumPy's fit of all the rows, mapped so that the old rows keep theirs."""
    both = np.vstack([old, new])
    both -= both.mean(axis=0)
    vectors = np.linalg.eigh(both @ both.T)[1][:, -old_scores.shape[1] :]
    vectors = vectors - vectors[: len(old)].mean(axis=0)
    return vectors[len(old) :] @ np.linalg.lstsq(vectors[: len(old)], old_scores)[0]


def errors(setting, tables, seed=0):
    """As projected and as unshrunk: the spread over the joint fit's, and the distance from it."""
    random, found = np.random.default_rng(seed), []
    for _ in range(tables):
        old, new = genotypes(setting, random)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pcatool.PcaWarning)
            fit = pcatool.fit(old, setting.populations - 1)
            joint = joint_scores(old, new, fit.transform(old))
            both = [fit.transform(new, unshrink=unshrink) for unshrink in (False, True)]
        size = np.linalg.norm(joint)
        found.append([np.linalg.norm(x) / size for own in both for x in (own, own - joint)])
    return np.mean(found, axis=0)


def main(tables=10):
    print(
        "| fit | populations | F_ST | spread | distance | spread, unshrunk | distance, unshrunk |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for setting in SETTINGS:
        name = f"{setting.rows} × {setting.features:,}{', linked' * (setting.linked > 1)}"
        figures = " | ".join(f"{share:.0%}" for share in errors(setting, int(tables)))
        print(f"| {name} | {setting.populations} | {setting.drift} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""How often the 95% intervals of --bootstrap hold the truth, in tables drawn from a known model.

python benchmarks/intervals.py [TABLES [PATTERN]]
"""

import contextlib
import io
import json
import re
import sys
import tempfile
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcatool import cli

RESAMPLES = 200
# Each feature loads on one of three factors, and this share of the features on each.
SHARES, STRENGTHS = (0.5, 0.3, 0.2), (0.8, 0.7, 0.65)


class Setting(NamedTuple):
    call: str
    rows: int
    features: int
    is_skewed: bool = False
    between: float = 0.0  # the correlation of the factors
    strength: float = 1.0


SETTINGS = [
    Setting("loadings", 500, 10),
    Setting("loadings --scale", 500, 10),
    Setting("loadings --scale", 5000, 20),
    Setting("loadings --scale", 1000, 10, is_skewed=True),
    Setting("loadings --scale --rotation varimax", 500, 20),
    Setting("loadings --scale --rotation promax", 500, 20, between=0.3),
    Setting("factor", 500, 20),
    Setting("factor --rotation oblimin", 500, 20, between=0.3),
    Setting("loadings --scale", 100, 10),
    Setting("loadings --scale", 40, 10),
    Setting("loadings --scale", 200, 100, strength=0.5),
    Setting("loadings --scale", 50, 200),
    Setting("loadings --scale", 50, 200, strength=0.5),
]


def mixing_of(setting):
    """The matrix that turns independent unit variables into the features."""
    size = setting.features
    factors = np.searchsorted(np.cumsum(SHARES), (np.arange(size) + 0.5) / size)
    loadings = np.eye(3)[factors] * STRENGTHS * setting.strength
    loadings *= np.linspace(0.9, 1.1, size)[:, None]
    common = loadings @ np.linalg.cholesky(np.eye(3) * (1 - setting.between) + setting.between)
    return np.hstack([common, np.diag(np.sqrt(1 - np.square(common).sum(axis=1)))])


def fitted(call, table, folder, *options):
    """The report and the table of loadings."""
    source, report, loadings = (Path(folder, name) for name in ("t.npy", "r.json", "l.npy"))
    np.save(source, table)
    files = [source, "--report", report, "--loadings", loadings, "-o", Path(folder, "o.npy")]
    with contextlib.redirect_stderr(io.StringIO()) as said:
        code = cli.run([*call.split(), *map(str, [*files, "-k", 3, *options])])
    assert code == 0, said.getvalue()
    return json.loads(report.read_text()), np.load(loadings)


def truth_of(setting, folder):
    """The population's shares and loadings. Unrotated components come from NumPy."""
    mixing = mixing_of(setting)
    covariance = mixing @ mixing.T
    if "factor" in setting.call or "rotation" in setting.call:
        report, loadings = fitted(setting.call, covariance, folder, "--matrix", "covariance")
        return np.array([component["ratio"] for component in report["components"]]), loadings
    values, vectors = np.linalg.eigh(covariance)
    return values[:-4:-1] / values.sum(), vectors[:, :-4:-1] * np.sqrt(values[:-4:-1])


def coverage(setting, tables, seed=0):
    """The shares of the intervals of shares and of loadings that cover, and of runs that warn."""
    random, mixing, found = np.random.default_rng(seed), mixing_of(setting), []
    is_rotated = "factor" in setting.call or "rotation" in setting.call
    with tempfile.TemporaryDirectory() as folder:
        ratios, loadings = truth_of(setting, folder)
        for number in range(tables):
            shape = (setting.rows, mixing.shape[1])
            units = (
                random.gamma(2, 0.5**0.5, shape) if setting.is_skewed else random.normal(size=shape)
            )
            options = ("--bootstrap", RESAMPLES, "--seed", number)
            report, columns = fitted(setting.call, units @ mixing.T, folder, *options)
            own, low, high = (columns[:, start::3] for start in range(3))
            # Rotated axes have no order of their own, and no axis has a sign.
            orders = map(list, permutations(range(3))) if is_rotated else [[0, 1, 2]]
            order = max(orders, key=lambda o: abs((own * loadings[:, o]).sum(axis=0)).sum())
            true = loadings[:, order] * np.sign((own * loadings[:, order]).sum(axis=0))
            shares = zip(report["components"], ratios[order], strict=True)
            found.append(
                [
                    np.mean([c["ratio_low"] <= ratio <= c["ratio_high"] for c, ratio in shares]),
                    np.mean((low <= true) & (true <= high)),
                    any("intervals" in warning for warning in report["warnings"]),
                ]
            )
    return np.mean(found, axis=0)


def main(tables=50, only=""):
    print("| call, with `-k 3` | table | shares covered | loadings covered | runs that warn |")
    print("| --- | --- | ---: | ---: | ---: |")
    for setting in SETTINGS:
        kind = ", skewed" * setting.is_skewed + ", weak factors" * (setting.strength < 1)
        name = f"`{setting.call}` | {setting.rows:,} × {setting.features}{kind}"
        if re.search(only, name):
            figures = " | ".join(f"{share:.0%}" for share in coverage(setting, int(tables)))
            print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

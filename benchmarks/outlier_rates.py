"""How many rows `outliers` flags, in simulated tables of every size and kind.

    python benchmarks/outlier_rates.py [--seed N] [--effort X] [--only TEXT] [--shapes 45x9]

Prints, for each kind of table, the lowest and the highest of its cells' mean rates, and every cell
that breaks the promise in docs/outliers.md. Exits 1 if one does.
"""

import argparse
import itertools
import math
import sys
import warnings
from typing import NamedTuple

import numpy as np

import pcatool
from pcatool.api import fitting
from pcatool.methods.outliers.detector import detector_for_new_rows
from pcatool.methods.outliers.tables import score_block

ALPHA = 0.01
NEW_ROWS = 500
# A few seeds may miss by chance, so a cell that does is judged by so many times more, all new.
MORE_SEEDS = 10
SHAPES = [
    *itertools.product([30, 60, 99, 100], [6, 30, 300]),
    *[(30, 2000), (300, 10), (300, 1000), (1000, 6), (1000, 50), (20_000, 20)],
]


def factors(random, columns):
    """Three strong factors over noise of variance 1."""
    loadings = random.normal(size=(3, columns)) * [[1.4], [1], [0.7]]
    return lambda n: random.normal(size=(n, 3)) @ loadings + random.normal(size=(n, columns))


def independent(random, columns):
    return lambda n: random.normal(size=(n, columns))


def power_law(random, columns):
    """Variances that fall as 1 / j, with no floor of noise."""
    axes = np.linalg.qr(random.normal(size=(columns, min(columns, 400))))[0].T
    axes /= np.sqrt(np.arange(1, len(axes) + 1))[:, None]
    return lambda n: random.normal(size=(n, len(axes))) @ axes


def cells(change, base=factors):
    """Tables whose cells are a function of Gaussian ones of variance about 1."""

    def table(random, columns):
        draw, unit = base(random, columns), 2 if base is factors else 1
        levels = random.uniform(size=columns)
        return lambda n: change(random, draw(n) / unit, levels).astype(float)

    return table


def groups(*shares, apart):
    """So many deviations from each other, each along an axis: a column, or any direction."""

    def table(random, columns):
        centres = np.eye(len(shares), columns)
        if random.random() < 0.5:
            centres = np.linalg.qr(random.normal(size=(columns, len(shares))))[0].T

        def draw(n):
            group = np.searchsorted(np.cumsum(shares), (random.permutation(n) + 0.5) / n)
            return apart / 2**0.5 * centres[group] + random.normal(size=(n, columns))

        return draw

    return table


def cluster(random, table, count):
    """Moved together by 10 deviations of the whole table, in a random direction."""
    direction = random.normal(size=table.shape[1])
    table[:count] += direction * max(15 / np.linalg.norm(direction), 1.5) * table.std(axis=0)


def wild_cells(random, table, count):
    """One column is 100 deviations off, all one way or either way."""
    signs = random.choice([1, random.choice([-1, 1])], count)
    table[:count, 2] += 100 * table[:, 2].std() * signs


class Kind(NamedTuple):
    table: object
    least_rows: int = 60
    least_columns: int = 0
    bounds: tuple = (0, 0.04)  # of the share of clean rows that is flagged
    spoil: object = None
    share: float = 0.0


GAUSSIAN = {"least_rows": 30, "bounds": (0.003, 0.02)}
GROUPS = {
    "4 equal": [0.25] * 4,
    "12 equal": [1 / 12] * 12,
    "45/45/10": [0.45, 0.45, 0.1],
    "90/5/5": [0.9, 0.05, 0.05],
}
KINDS = {
    "Gaussian, factors": Kind(factors, **GAUSSIAN),
    "Gaussian, independent": Kind(independent, **GAUSSIAN),
    "Gaussian, power law": Kind(power_law, **GAUSSIAN),
    "counts": Kind(cells(lambda r, z, u: r.poisson(np.exp(z / 2 + 3 * u - 1)))),
    "counts, rare": Kind(cells(lambda r, z, u: r.poisson(0.02 + 0.2 * u, z.shape))),
    "lognormal, factors": Kind(cells(lambda r, z, u: np.exp(z))),
    "lognormal, independent": Kind(cells(lambda r, z, u: np.exp(z), independent)),
    "0/1, factors": Kind(cells(lambda r, z, u: z > 1.6 * u)),
    "0/1, rare": Kind(cells(lambda r, z, u: z > 1.65, independent)),
    **{
        f"groups, {name}, {apart} apart": Kind(groups(*shares, apart=apart), 60, len(shares))
        for name, shares in GROUPS.items()
        for apart in (10, 30)
    },
    **{
        f"{spoil.__name__.replace('_', ' ')}, {share:.0%}": Kind(
            factors, 30, spoil=spoil, share=share
        )
        for spoil in (cluster, wild_cells)
        for share in (0.02, 0.1, 0.2)
    },
}


class Rates(NamedTuple):
    fitted: float  # of the clean rows
    new: float
    found: float  # of the spoiled rows
    left_out: float  # of the clean rows
    is_ordered: float  # the T² limit for new rows is not below that for fitted ones


def trial(kind, rows, columns, scale, k, seed):
    """The rates of one table, by the calls that the `outliers` command makes."""
    random = np.random.default_rng([seed, rows, columns])
    draw, count = kind.table(random, columns), math.ceil(kind.share * rows)
    table = draw(rows)
    if kind.spoil:
        kind.spoil(random, table, count)
    options = {"components": k} if k else {"variance": 0.9}
    with fitting(table, None, None, robust=True, scale=scale, **options) as fit:
        detector = fit.with_limits(ALPHA).detector
        of_new = detector_for_new_rows(detector.model, ALPHA)
        parts = fit.prepared.table.store.map(lambda b: score_block(detector, of_new, b).is_outlier)
        flags, left_out = np.concatenate(list(parts)), fit.details["left_out"]
    return Rates(
        flags[count:].mean(),
        of_new(draw(NEW_ROWS if rows < 5000 else 10 * NEW_ROWS)).is_outlier.mean(),
        flags[:count].mean() if count else 1,
        max(left_out - count, 0) / rows,
        of_new.limits.t2 >= detector.limits.t2,
    )


def mean_rates(kind, rows, columns, scale, k, seeds):
    with warnings.catch_warnings(action="ignore", category=pcatool.PcaWarning):
        return Rates(*np.mean([trial(kind, rows, columns, scale, k, s) for s in seeds], axis=0))


def holds(kind, rates):
    low, high = kind.bounds
    is_within = low <= rates.fitted <= high and low <= rates.new <= high
    return is_within and rates.found >= 0.95 and rates.is_ordered == 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--effort", type=float, default=1, help="times the usual number of seeds")
    parser.add_argument("--only", default="", help="the kinds whose name has this")
    parser.add_argument("--shapes", nargs="+", help="such as 45x120, in place of the usual ones")
    parser.add_argument("--all", action="store_true", help="print every cell")
    given = parser.parse_args()
    shapes = [tuple(map(int, s.split("x"))) for s in given.shapes] if given.shapes else SHAPES
    broken = repeated = 0
    for name, kind in KINDS.items():
        if given.only not in name:
            continue
        found = []
        for (rows, columns), scale, k in itertools.product(shapes, (False, True), (None, 3)):
            if rows < kind.least_rows or columns < kind.least_columns:
                continue
            # A lower bound of 0.3% takes many rows to tell from chance.
            wanted = given.effort * (3000 if kind.bounds[0] else 600)
            count = math.ceil(wanted / rows)
            seeds = range(given.seed, given.seed + count)
            if not holds(kind, rates := mean_rates(kind, rows, columns, scale, k, seeds)):
                seeds = range(seeds.stop, seeds.stop + MORE_SEEDS * count)
                rates, repeated = mean_rates(kind, rows, columns, scale, k, seeds), repeated + 1
            found.append(rates)
            broken += not holds(kind, rates)
            if given.all or not holds(kind, rates):
                cell = f"{rows} x {columns}{' --scale' * scale}{f' -k {k}' * bool(k)}"
                shown = ", ".join(f"{key} {x:.2%}" for key, x in rates._asdict().items())
                print(f"  {'ok' if holds(kind, rates) else 'BROKEN'} {cell}: {shown}")
        if found:
            low, high = Rates(*np.min(found, axis=0)), Rates(*np.max(found, axis=0))
            print(
                f"{name}, {len(found)} cells: fitted {low.fitted:.1%} to {high.fitted:.1%}, "
                f"new {low.new:.1%} to {high.new:.1%}, left out up to {high.left_out:.1%}"
                + f", found {low.found:.1%} or more"
                * bool(kind.spoil),
                flush=True,
            )
    print(f"{repeated} cells were measured again, and {broken} break the promise")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())

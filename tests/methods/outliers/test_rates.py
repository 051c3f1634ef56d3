"""A quick part of the simulation in benchmarks/outlier_rates.py."""

import runpy
from pathlib import Path

import pytest

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "outlier_rates.py"))


@pytest.mark.parametrize(
    ("name", "rows", "columns", "k", "seeds"),
    [
        ("Gaussian, factors", 30, 6, None, 30),
        ("Gaussian, factors", 50, 300, None, 16),
        ("Gaussian, power law", 2000, 20, 3, 1),
        ("lognormal, factors", 99, 300, None, 3),
        ("lognormal, independent", 60, 30, None, 12),
        ("counts, rare", 60, 30, None, 8),
        ("0/1, factors", 80, 300, 3, 3),
        ("groups, 4 equal, 30 apart", 400, 6, None, 2),
        ("groups, 45/45/10, 30 apart", 400, 30, 3, 2),
        ("groups, 90/5/5, 30 apart", 400, 6, None, 2),
        ("groups, 90/5/5, 10 apart", 40, 6, None, 16),
        ("cluster, 20%", 100, 30, None, 2),
        ("wild cells, 10%", 60, 300, None, 3),
        ("wild cells, 20%", 30, 2000, 3, 6),
        ("wild cells, 20%", 300, 10, 3, 3),
    ],
)
def test_the_promised_rates_hold_for_scaled_tables(name, rows, columns, k, seeds):
    kind = SIMULATION["KINDS"][name]
    rates = SIMULATION["mean_rates"](kind, rows, columns, True, k, range(seeds))
    assert SIMULATION["holds"](kind, rates), rates


@pytest.mark.parametrize("scale", [False, True])
def test_wild_cells_are_found_among_thousands_of_columns(scale):
    kind = SIMULATION["KINDS"]["wild cells, 20%"]
    assert SIMULATION["mean_rates"](kind, 30, 2000, scale, 3, range(1000, 1008)).found == 1


def test_groups_of_two_rows_seldom_leave_the_fit():
    kind = SIMULATION["KINDS"]["groups, 90/5/5, 10 apart"]
    rates = [SIMULATION["mean_rates"](kind, 40, 6, scale, 3, range(16)) for scale in (False, True)]
    assert rates[0].left_out + rates[1].left_out < 2 * 0.027


def test_small_groups_stay_where_one_is_seen_only_together_with_the_other():
    kind = SIMULATION["KINDS"]["groups, 90/5/5, 10 apart"]
    assert SIMULATION["mean_rates"](kind, 300, 1000, False, 3, [1000, 1004]).left_out == 0

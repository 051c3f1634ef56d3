"""Warnings about a table's values: given where they help, and only there."""

import numpy as np
import pytest
from helpers import write_table

RANDOM = np.random.default_rng(0)
TABLE = RANDOM.normal(20, 3, (60, 8))


def warnings(run, table, *options):
    path = write_table("t.csv", table, labels=[f"s{i}" for i in range(len(table))])
    return " ".join(run("explain-variance", path, "--json", *options).json["warnings"])


@pytest.mark.parametrize("mark", [-9999, -999.9, -99, 999, 99999])
def test_a_likely_mark_for_missing_is_named(run, mark):
    table = TABLE.copy()
    table[[3, 40], 2] = mark
    assert f"{mark} in 'f3'" in warnings(run, table, "--scale")
    assert not warnings(run, table, "--scale", f"--na={mark}", "--missing", "mean")


def test_values_that_only_happen_to_be_nines_get_no_warning(run):
    scores = RANDOM.integers(40, 100, (60, 8))
    genes = RANDOM.negative_binomial(2, 0.3, (30, 400))
    genes[0, 0] = genes[1, 0] = 99
    assert not warnings(run, scores) + warnings(run, genes, "--log1p")


@pytest.mark.parametrize(("tail", "is_mark"), [([99, 99, 71, 40], False), ([99, 99, 9, 7], True)])
def test_a_mark_among_counts_stands_alone_where_their_tail_does_not(run, tail, is_mark):
    counts = np.random.default_rng(1).poisson(0.5, (2000, 4))
    counts[:4, 1] = tail
    assert ("--na=99" in warnings(run, counts, "--scale")) == is_mark


@pytest.mark.parametrize("count", [1, 2, 3])
def test_up_to_three_dominating_columns_are_named(run, count):
    table = TABLE * np.where(np.arange(8) < count, 100, 1)
    assert all(f"'f{i + 1}'" in warnings(run, table) for i in range(count))
    assert not warnings(run, table, "--scale")


def test_a_few_like_columns_do_not_dominate(run):
    assert not warnings(run, TABLE[:, :4] * [3, 2, 1.5, 0.7])


@pytest.mark.parametrize("options", [[], ["--scale"]])
def test_a_dominating_row_is_named(run, options):
    table = TABLE.copy()
    table[16] += 200
    assert "row 17 ('s16')" in warnings(run, table, *options)
    assert "row" not in warnings(run, table[14:19], *options)

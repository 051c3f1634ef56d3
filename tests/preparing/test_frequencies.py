"""--frequencies gives what the table would with each row repeated."""

import numpy as np
import pytest
from helpers import correlated, csv_text, report_of, variances_of, write

TABLE = correlated(30, 6).round(2)
COUNTS = np.random.default_rng(1).integers(0, 40, 30)
ROWS = [
    [*row, "ab"[at % 2], count] for at, (row, count) in enumerate(zip(TABLE, COUNTS, strict=True))
]
NAMES = [*"uvwxyz", "kind", "count"]


@pytest.fixture
def both():
    repeated = [row for row in ROWS for _ in range(row[-1])]
    return (
        [write("counted.csv", csv_text(NAMES, *ROWS)), "--frequencies", "count"],
        [write("repeated.csv", csv_text(NAMES, *repeated)), "-x", "count"],
    )


@pytest.mark.parametrize(
    "call",
    [
        "explain-variance",
        "explain-variance --no-center --scale",
        "explain-variance --categorical kind -k 3",
        "explain-variance --scale --choose parallel",
        "factor -k 2",
    ],
)
def test_figures_and_tests_are_those_of_the_repeated_rows(run, both, call):
    counted, repeated = (report_of(run(*call.split(), *t, "--report", "r.json")) for t in both)
    assert counted["rows"] == repeated["rows"] == COUNTS.sum()
    assert variances_of(counted) == pytest.approx(variances_of(repeated))
    for key in ("bartlett", "chi_square", "p_value"):
        assert counted.get(key) == pytest.approx(repeated.get(key))


def test_associations_are_those_of_the_repeated_rows(run, both):
    counted, repeated = (run("associate", *table, "-k", 2).rows[1] for table in both)
    assert list(map(float, counted[4:])) == pytest.approx(list(map(float, repeated[4:])))


def test_frequencies_are_whole_and_go_with_no_weights_or_order(run, both):
    run("reduce", "counted.csv", "--frequencies", "u").fails(1, "whole number", "--weights")
    run("reduce", *both[0], "--weights", "u").fails(2, "only one")
    run("reduce", *both[0], "--diff").fails(2, "no order")


@pytest.mark.parametrize("unit", [1e-310, 1e300])
def test_weights_of_any_size_count_by_their_ratios(run, both, unit):
    scaled = write("t.csv", csv_text(NAMES, *([*row[:-1], row[-1] * unit] for row in ROWS)))
    found, plain = (
        variances_of(run("explain-variance", name, "--weights", "count", "--json").json)
        for name in (scaled, "counted.csv")
    )
    assert found == pytest.approx(plain)


def test_rows_without_variance_get_a_plain_refusal(run):
    rows = [[*row, int(at < 2)] for at, row in enumerate(TABLE)]
    name = write("t.csv", csv_text([*"abcdef", "w"], *rows))
    run("reduce", name, "--weights", "w", "--choose", "cv").fails(1)

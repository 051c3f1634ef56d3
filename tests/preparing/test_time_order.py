"""--diff follows time, whichever way the file runs."""

from datetime import date, timedelta

import numpy as np
import pytest
from helpers import correlated, csv_text, lapack, write

SERIES = correlated(200, 3).cumsum(axis=0)
DAYS = [date(2030, 1, 1) + timedelta(day) for day in range(200)]


def series(dates, order=slice(None), name="when"):
    rows = [[when, *row] for when, row in zip(dates, SERIES.tolist(), strict=False)]
    return write("t.csv", csv_text([name, *"abc"], *np.array(rows, object)[order]))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%d-%b-%y"])
def test_a_series_gives_the_same_changes_newest_first(run, small_blocks, form):
    dates = [day.strftime(form) for day in DAYS]
    outcome = run("reduce", series(dates, slice(None, None, -1)), "--diff", "-k", 2)
    assert "runs backwards" in outcome.err
    assert [row[0] for row in outcome.rows[1:]] == dates[:0:-1]
    expected = lapack(np.diff(SERIES, axis=0))[1][::-1, :2]
    np.testing.assert_allclose(outcome.numbers(labels=1), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "dates"),
    [
        ("year", range(1801, 2001)),
        ("q", [f"{1950 + n // 4}Q{n % 4 + 1}" for n in range(200)]),
        ("when", [DAYS[n // 2] for n in range(200)]),
    ],
)
def test_years_quarters_and_ties_count_as_dates(run, name, dates):
    assert (
        "runs backwards" in run("reduce", series(dates, slice(None, None, -1), name), "--diff").err
    )
    assert "runs backwards" not in run("reduce", series(dates, name=name), "--diff").err


def test_dates_in_no_order_are_refused_where_they_turn(run, small_blocks):
    name = series(DAYS, [*range(100), 150, *range(100, 150)])
    run("reduce", name, "--diff").fails(1, "line 103", "'when'", "Sort")


def test_dates_with_two_readings_that_disagree_do_not_count(run):
    dates = ["01/05/2030", "02/04/2030", "03/03/2030", "04/02/2030"]
    outcome = run("reduce", series(dates), "--diff", "-k", 1)
    assert [row[0] for row in outcome.rows[1:]] == dates[1:]

"""What a table's layout must be like: rows that are observations, and columns that are counts."""

import numpy as np
import pytest
from helpers import correlated, csv_text, lapack, report_of, variances_of, write

COUNTS = np.random.default_rng(0).poisson(9, (400, 5)) + 1
TAXA = list("abcde")


def down_the_page(name, axis):
    rows = zip(axis, *correlated(len(axis), 3).T, strict=True)
    return write("t.csv", csv_text([name, "u", "v", "w"], *rows))


@pytest.mark.parametrize("name", ["Wavelength (nm)", "m/z", "cm-1"])
def test_spectra_down_the_page_must_be_told_which_way(run, name):
    call = ["reduce", down_the_page(name, range(700, 400, -10)), "-k", 1]
    run(*call).fails(1, "-T", "--no-transpose")
    assert (len(run(*call, "-T").rows), len(run(*call, "--no-transpose").rows)) == (4, 31)
    assert run("inspect", "t.csv").code == 0


def test_times_repeated_points_and_covariances_are_no_such_spectra(run):
    assert run("reduce", down_the_page("time", range(400, 700, 10))).code == 0
    assert run("reduce", down_the_page("wavelength", [*range(400, 700, 10)] * 2)).code == 0
    axis, matrix = range(400, 460, 10), np.cov(correlated(30, 6).T)
    write("c.csv", csv_text(["wavelength", *axis], *zip(axis, *matrix, strict=True)))
    assert run("loadings", "c.csv", "--header", "--matrix", "covariance").code == 0


def shared(**columns):
    columns = {name: np.broadcast_to(cells, len(COUNTS)) for name, cells in columns.items()}
    rows = zip(*columns.values(), *COUNTS.T, strict=True)
    return write("t.csv", csv_text([*columns, *TAXA], *rows))


@pytest.mark.parametrize(
    "call", [["reduce", "--normalize-rows", 1], ["pcoa", "--metric", "braycurtis"]]
)
def test_constants_that_describe_the_counts_are_labels(run, call):
    outcome = run(*call, shared(cutoff=0.03, group="x", taxa=5), "-k", 1, "--report", "r.json")
    assert outcome.rows[1][:3] == ["0.03", "x", "5"]
    assert (report_of(outcome)["features"], "'cutoff', 'taxa'" in outcome.err) == (5, True)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"group": "x", "spike": 7}, ["--normalize-rows", 1]),
        ({"absent": 0, "group": "x"}, ["--normalize-rows", 1]),
        ({"late": [3] * 399 + [4], "group": "x"}, ["--normalize-rows", 1]),
        ({"cutoff": 3, "group": "x"}, ["--normalize-rows", 1, "-c", "cutoff,a-e"]),
        ({"cutoff": 3, "group": "x"}, []),
    ],
)
def test_other_constants_stay_counts(run, columns, options):
    assert (
        report_of(run("reduce", shared(**columns), *options, "--report", "r.json"))["features"] == 6
    )


def test_an_aligners_counters_are_no_columns_either(run):
    outcome = run("reduce", shared(__no_feature=COUNTS[::-1, 0]), "--report", "r.json")
    np.testing.assert_allclose(variances_of(report_of(outcome))[0], lapack(COUNTS)[0][0])
    assert "warning: '__no_feature' left out" in outcome.err
    word = run("reduce", shared(ambiguous=COUNTS[::-1, 0]), "--report", "r.json")
    assert report_of(word)["features"] == 6


def test_inspect_shows_the_roles_that_a_fit_gives(run):
    table = write("t.csv", "pot,a,b,__no_feature\n31,1,4,9\n7,2,2,8\n12,5,3,7\n")
    sheet = write("sheet.csv", "pot,soil\n7,clay\n12,sand\n31,loam\n")
    columns = run("inspect", table, "--metadata", sheet, "--json").json["columns"]
    assert [column["role"] for column in columns] == ["label", "feature", "feature", "dropped"]

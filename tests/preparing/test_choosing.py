"""Choosing rows and features, against plain NumPy and against a fit of the rows cut out by hand."""

import numpy as np
import pandas as pd
import pytest
from helpers import lapack, write

import pcatool

RANDOM = np.random.default_rng(5)
MEANS = np.array([30, 0.4, 40, 1, 2, 0.06, 50, 3, 5.0])
COUNTS = RANDOM.poisson(RANDOM.uniform(0.5, 2, (600, 1)) * MEANS).astype(float)
PLANTS = """id,site,dose,day,a,b,c
p1,north,1,2030-01-05,1,2,4
p2,north,2.0,2030-02-05,3,1,7
p3,"south, low",3,2030-03-05,4,5,1
p4,,10,2030-04-05,9,0,2
p5,east,NA,2030-05-05,2,8,8
p6,east,0.50,2030-06-05,7,3,0
"""


def assert_same_scores(found, expected):
    signs = np.sign((found * expected).sum(axis=0))
    np.testing.assert_allclose(found, expected * signs, atol=1e-7)


def frame(outcome):
    head, *rows = outcome.rows
    return pd.DataFrame(rows, columns=head)


def test_rows_are_chosen_before_features_on_every_store(run, store):
    options = ["--where", "1>=25", "--where", "8!=0,1", "--min-features", 8, "--min-rows", "50%"]
    outcome = run("reduce", *store(COUNTS), *options, "-k", 2, "--save-model", "m", "-o", "s.csv")
    assert outcome.code == 0, outcome.err
    is_kept = (COUNTS[:, 0] >= 25) & (COUNTS[:, 7] > 1) & ((COUNTS != 0).sum(axis=1) >= 8)
    features = (COUNTS[is_kept] != 0).mean(axis=0) >= 0.5
    assert not features.all()
    assert (features != ((COUNTS != 0).mean(axis=0) >= 0.5)).any()
    found = pd.read_csv("s.csv", header=None, comment="r").to_numpy()
    np.testing.assert_array_equal(found[:, 0], np.flatnonzero(is_kept) + 1)
    assert_same_scores(found[:, 1:], lapack(COUNTS[is_kept][:, features])[1][:, :2])
    again = run("transform", "m", *store(COUNTS), "-o", "all.npy")
    assert "left out" not in again.err
    np.testing.assert_allclose(np.load("all.npy")[is_kept], found[:, 1:], atol=1e-7)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("site=north,east", "1256"),
        ("SITE == north", "12"),
        ("site=south, low,east", None),
        ("site!=north", "3456"),
        ("site!=north,NA", "356"),
        ("dose=2,0.5", "26"),
        ("dose<3", "126"),
        ("dose>=3", "34"),
        ("day>2030-04-05", "56"),
        ("day<=2030-02-05", "12"),
        ("a>3", "346"),
        ("a!=1,2", "2346"),
    ],
)
def test_a_test_keeps_the_rows_that_pass(run, test, expected):
    outcome = run("reduce", write("t.csv", PLANTS), "-l", "dose", "-k", 1, "--where", test)
    if expected:
        assert "".join(row[0][1] for row in outcome.rows[1:]) == expected
    else:
        assert "no row has 'low', 'south'" in outcome.err


def test_a_level_may_hold_a_comma(run):
    table = write("t.csv", PLANTS)
    outcome = run("reduce", table, "-l", "dose", "-k", 1, "--where", "site!=south, low")
    assert "".join(row[0][1] for row in outcome.rows[1:]) == "12456"
    assert "warning" not in outcome.err


@pytest.mark.parametrize("lists", [["-c", "a-c"], ["-x", "dose"]])
def test_a_column_that_is_dropped_can_be_tested(run, lists):
    found = frame(run("reduce", write("t.csv", PLANTS), *lists, "-k", 1, "--where", "dose<3"))
    assert (list(found), list(found["id"])) == (["id", "site", "day", "PC1"], ["p1", "p2", "p6"])


def test_only_the_gaps_of_chosen_rows_count(run):
    table = write("t.csv", PLANTS.replace("7,3,0", "7,,0"))
    assert run("reduce", table, "-k", 1, "--where", "site!=east").code == 0
    run("reduce", table, "-k", 1, "--where", "id!=p5").fails(1, "line 7, column 'b'")
    run("reduce", table, "-k", 1, "--where", "id!=p5", "--fit-where", "id!=p6").fails(1, "line 7")


@pytest.mark.parametrize(
    ("options", "code", "mention"),
    [
        (["--where", "sit=north"], 2, "Did you mean 'site'?"),
        (["--where", "site"], 2, "in quotes"),
        (["--where", "site=North"], 1, "Did you mean 'north'?"),
        (["--where", "site>3"], 1, "line 2"),
        (["--where", "site>east"], 2, "= or !="),
        (["--where", "id>2030-01-01"], 1, "not all dates"),
        (["--where", "a=big"], 2, "holds numbers"),
        (["--where", "a>100"], 1, "leaves no rows"),
        (["--fit-where", "id=p1"], 1, "a fit needs two"),
        (["--min-features", "4"], 1, "give -T"),
        (["--min-rows", "7"], 1, "leaves no features"),
        (["--min-rows", "0.1"], 2, "10%"),
        (["--min-rows", "101%"], 2, "10%"),
        (["--where", "a>1", "--matrix", "covariance"], 2, "--where"),
    ],
)
def test_a_bad_choice_is_refused_with_its_cause(run, options, code, mention):
    run("reduce", write("t.csv", PLANTS), "-l", "dose", *options).fails(code, mention)


def test_dates_with_two_readings_are_refused(run):
    table = write("t.csv", "day,a,b\n01/02/2030,1,2\n02/01/2030,3,1\n03/04/2030,5,5\n")
    run("reduce", table, "--where", "day>2030-01-15").fails(1, "two ways")


def test_a_percentage_rounds_up_exactly():
    table = RANDOM.uniform(1, 2, (100, 4))
    table[7:, 0] = table[6:, 1] = 0
    assert pcatool.fit(table, min_rows="7%").features == ["x1", "x3", "x4"]
    assert pcatool.fit(table, min_rows="7.1%").features == ["x3", "x4"]


def test_min_rows_counts_frequencies():
    table = pd.DataFrame(
        {"n": [5, 1, 1, 1], "a": [1, 0, 0, 0], "b": [0, 1, 2, 0], "c": [1, 2, 4, 3]}
    )
    assert pcatool.fit(table, frequencies="n", min_rows="50%").features == ["a", "c"]


def test_a_float32_cell_equals_the_number_that_was_typed():
    table = np.array([[0.1, 1], [0.1, 2], [0.1, 4], [0.3, 9]], np.float32)
    assert pcatool.fit(table, 1, where="x1<=0.1").report["rows"] == 3


def test_a_label_called_fitted_gives_way(run):
    table = write("t.csv", PLANTS.replace("site", "fitted").replace("south, ", ""))
    found = frame(run("reduce", table, "-c", "a-c", "-k", 1, "--fit-where", "fitted!=east"))
    assert (list(found["fitted"]), found["fitted_2"][0]) == (list("111100"), "north")


def test_a_turned_table_is_chosen_from_by_its_metadata(run):
    names = [f"s{row}" for row in range(30)]
    pd.DataFrame(COUNTS[:30].T, list("abcdefghi"), names).to_csv("t.csv", index_label="gene")
    pd.DataFrame({"name": names, "age": np.arange(30) % 7}).to_csv("m.csv", index=False)
    options = ["--where", "age>0", "--fit-where", "a>25", "--min-rows", 5, "--min-features", 7]
    found = frame(run("reduce", "t.csv", "-T", "--metadata", "m.csv", *options, "-k", 2))
    is_kept = (np.arange(30) % 7 > 0) & ((COUNTS[:30] != 0).sum(axis=1) >= 7)
    rows = COUNTS[:30][is_kept]
    is_fitted = rows[:, 0] > 25
    rows = rows[:, (rows[is_fitted] != 0).sum(axis=0) >= 5]
    rows = rows - rows[is_fitted].mean(axis=0)
    assert list(found["name"]) == list(np.array(names)[is_kept])
    assert list(found["fitted"].astype(int)) == list(is_fitted)
    expected = rows @ np.linalg.svd(rows[is_fitted])[2][:2].T
    assert_same_scores(found[["PC1", "PC2"]].to_numpy(float), expected)


def test_a_row_of_distances_takes_its_column_with_it(run):
    points, names = COUNTS[:12, :3], list("abcdefghijkl")
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    pd.DataFrame(distances, names, names).to_csv("d.csv", index_label="id")
    pd.DataFrame({"id": names, "age": np.arange(12) % 3}).to_csv("m.csv", index=False)
    found = frame(run("pcoa", "d.csv", "-k", 2, "--metadata", "m.csv", "--where", "age>0"))
    assert "".join(found["id"]) == "bcefhikl"
    expected = lapack(points[np.arange(12) % 3 > 0])[1][:, :2]
    assert_same_scores(found[["PCo1", "PCo2"]].to_numpy(float), expected)


def test_new_rows_are_chosen_only_if_that_is_asked_again(run):
    table, options = write("t.csv", PLANTS), ["--where", "dose<3"]
    fitted = run("reduce", table, "-c", "a-c", "-k", 1, *options, "--save-model", "m")
    assert len(run("transform", "m", table).rows) == 7
    again = run("transform", "m", table, *options)
    assert list(frame(again)["PC1"]) == list(frame(fitted)["PC1"])


def test_rows_are_chosen_from_python():
    table = pd.DataFrame(COUNTS, columns=list("abcdefghi")).assign(group=["x", "y", "z"] * 200)
    found = pcatool.fit(
        table, 2, scale=True, where="group!=z", fit_where=["a>20", "a<50"], min_features=7
    )
    rows = COUNTS[(table["group"] != "z") & ((COUNTS != 0).sum(axis=1) >= 7)]
    rows = rows[(rows[:, 0] > 20) & (rows[:, 0] < 50)]
    np.testing.assert_allclose(found.variances, lapack(rows, scale=True)[0][:2])
    assert found.report["rows"] == len(rows)

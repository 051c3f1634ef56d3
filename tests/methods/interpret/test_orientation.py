"""Turning components with --orient, and cutting a composite with --quantiles."""

import numpy as np
import pytest
from conftest import SAMPLES
from helpers import correlated, csv_text, report_of, write, write_table

import pcatool

SURVEY = SAMPLES / "survey.csv"


def correlations_with(column, scores):
    return np.corrcoef(column, scores.T)[0, 1:]


@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize("as_label", [[], ["-l", "tidy2"]])
@pytest.mark.parametrize(
    "call",
    [
        ["reduce", "--scale"],
        ["reduce", "--scale", "--rotation", "oblimin"],
        ["factor", "--rotation", "promax"],
        ["ica"],
        ["ca"],
        ["pcoa", "--metric", "euclidean"],
    ],
)
def test_each_component_rises_or_falls_with_the_column(run, call, as_label, sign):
    table = np.loadtxt(SURVEY, delimiter=",", skiprows=1)[:, 1:]
    plain = run(*call, SURVEY, "-k", 2, *as_label).numbers()[:, -2:]
    scores = run(*call, SURVEY, "-k", 2, *as_label, "--orient", f"{sign}tidy2").numbers()[:, -2:]
    column, weights = table[:, 7], None
    if call == ["ca"]:
        weights = table.sum(axis=1) - (column if as_label else 0)
        column = column if as_label else column / weights
    assert (np.sign(np.cov(column, scores.T, aweights=weights)[0, 1:]) == int(f"{sign}1")).all()
    assert abs(scores) == pytest.approx(abs(plain))


def test_a_turned_model_is_turned_throughout(run):
    def turned(column):
        options = ["--rotation", "oblimin", "--report", "r.json", "--save-model", "m.npz"]
        done = run("factor", SURVEY, "-k", 3, "--orient", column, *options)
        assert run("transform", "m.npz", SURVEY).numbers() == pytest.approx(done.numbers())
        report = report_of(done)
        pattern = np.array(list(report["pattern"].values()))
        return pattern, pattern @ np.array(report["factor_correlations"]) @ pattern.T

    (one, implied), (other, same) = turned("calm3"), turned("social1")
    assert not np.allclose(one, other)
    assert implied == pytest.approx(same)


def test_every_store_is_turned(run, store):
    table = correlated(90, 4)
    done = run("reduce", *store(table), "-k", 3, "--orient", "-2")
    assert (correlations_with(table[:, 1], done.numbers(header=False)) < 0).all()


def test_python_turns_too():
    table = correlated(50, 3)
    model = pcatool.fit(write_table("t.csv", table), 3, orient="-f1")
    assert (correlations_with(table[:, 0], model.transform(table)) < 0).all()


def test_a_label_may_have_gaps_and_a_large_offset(run):
    table = correlated(40, 3)
    years = [f"{1e9 - x:.3f}" if i % 4 else "" for i, x in enumerate(table[:, 0])]
    path = write_table("t.csv", table, labels=years)
    scores = run("reduce", path, "-l", "name", "-k", 1, "--orient", "name").numbers(labels=1)
    assert correlations_with(table[:, 0], scores) < 0


@pytest.mark.parametrize(("column", "sign"), [("tv", 1), ("-tv", -1), ("roof=tin", -1)])
def test_a_category_orients_by_its_codes_or_by_a_level(run, column, sign):
    rows = [[1, "tile"]] * 5 + [[0, "tin"]] * 3 + [[1, "tin"]]
    path = write("t.csv", csv_text(["tv", "roof"], *rows))
    scores = run("reduce", path, "--categorical", "tv,roof", "-k", 1, "--orient", column).numbers()
    assert np.sign(scores[0, 0]) == sign
    run("reduce", path, "--categorical", "tv,roof", "--orient", "roof").fails(1, "roof=tile")


def test_a_column_that_cannot_orient_is_named(run):
    path = write("t.csv", "who,same,a,b\nx,0.1,1,2\ny,0.1,2,1\nz,0.1,4,5\n")
    run("reduce", path, "--orient", "same").fails(1, "same", "vary")
    run("reduce", path, "-l", "same", "--orient", "same").fails(1, "same", "vary")
    run("reduce", path, "--orient", "who").fails(1, "who", "numbers")
    run("reduce", path, "--orient", "income").fails(2, "income")


def groups(run, path, count, *options):
    done = run("reduce", path, "-k", 1, "--composite", "--quantiles", count, *options)
    assert done.rows[0][-3:] == ["composite", "rank", "group"]
    return [int(row[-1]) for row in done.rows[1:]]


def test_a_row_at_a_cut_goes_below_it(run):
    path = write_table("t.csv", np.arange(10.0)[:, None])
    assert groups(run, path, 5) == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert groups(run, path, 3, "--orient", "-f1") == [3, 3, 3, 2, 2, 2, 1, 1, 1, 1]


def test_weights_that_sum_to_a_cut_reach_it(run):
    path = write_table("t.csv", np.column_stack([np.arange(30.0) ** 2, np.full(30, 0.1)]))
    assert groups(run, path, 10, "--weights", "f2") == np.repeat(np.arange(1, 11), 3).tolist()


def test_groups_have_equal_weight_and_a_model_keeps_the_cuts(run):
    path = write_table("t.csv", [[0.5, 5], [2, 1], [3, 1], [4, 1], [5, 2]])
    assert groups(run, path, 2, "--weights", "f2", "--save-model", "m.npz") == [1, 2, 2, 2, 2]
    new = write("n.csv", "f1\n7\n8\n9.5\n")
    by_the_fit = run("transform", "m.npz", new, "--composite", "--quantiles", 2)
    assert by_the_fit.numbers()[:, -1].tolist() == [2, 2, 2]
    among_them = run("transform", "m.npz", new, "--composite", "--quantiles", 3)
    assert among_them.numbers()[:, -1].tolist() == [1, 2, 3]
    assert "among these rows" in among_them.err


def test_equal_rows_stay_together(run):
    path = write_table("t.csv", [[0]] * 7 + [[1], [2], [3]])
    assert groups(run, path, 5) == [1] * 7 + [4, 5, 5]
    assert "only 3 of the 5" in run("reduce", path, "--composite", "--quantiles", 5).err
    run("reduce", path, "--quantiles", 5).fails(2, "--composite")

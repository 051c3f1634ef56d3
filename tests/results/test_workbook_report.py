"""The workbook's tables can be pasted into a thesis as they are."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import SAMPLES

LONG = "How often do you feel that you cannot keep up?"


@pytest.fixture
def answers():
    frame = pd.read_csv(SAMPLES / "survey.csv").iloc[:, [1, 4, 7, 2, 5, 8, 3, 6, 9]].astype(float)
    frame.iloc[:30, 0] = np.nan
    frame = frame.rename(columns={"calm1": LONG})
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.fixture
def book(run, answers):
    assert run("factor", "t.csv", "-k", 3, "--missing", "pairwise", "--report", "r.xlsx").code == 0
    return openpyxl.load_workbook("r.xlsx")


def test_loadings_are_sorted_by_factor_with_the_small_ones_in_grey(book):
    rows = list(book["Rotated loadings"].iter_rows(min_row=2, min_col=2))
    sizes = np.abs([[cell.value for cell in row] for row in rows])
    assert sizes.argmax(axis=1).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert (np.diff(sizes.max(axis=1).reshape(3, 3)) < 0).all()
    assert [[cell.font.color is not None for cell in row] for row in rows] == (sizes < 0.3).tolist()
    assert all(cell.number_format.startswith("0.000") for row in rows for cell in row)


def test_heads_are_bold_and_names_fit(book):
    for sheet in book.worksheets[:-1]:
        assert all(cell.font.b for cell in sheet[1])
    assert book["Communalities"].column_dimensions["A"].width > len(LONG)
    tests = {row[0].value: row[1] for row in book["Adequacy"].rows}
    assert tests["degrees of freedom"].number_format == "General"
    assert "E" in tests["p-value"].number_format


def test_means_and_correlations_are_of_the_known_cells(book, answers):
    means = [row[1:] for row in list(book["Means"].values)[1:10]]
    np.testing.assert_allclose(means, answers.agg(["mean", "std", "count"]).T)
    heads, *rows = list(book["Correlations"].values)[:10]
    assert list(heads[1:]) == [row[0] for row in rows] == list(answers)
    np.testing.assert_allclose([row[1:] for row in rows], answers.corr())


def test_an_unscaled_fit_has_correlations_and_a_matrix_has_no_means(run, answers):
    run("reduce", "t.csv", "--missing", "drop-rows", "--report", "r.xlsx")
    found = pd.read_excel("r.xlsx", "Correlations", index_col=0)
    np.testing.assert_allclose(found, answers.dropna().corr())
    found.to_csv("r.csv")
    run("factor", "r.csv", "--matrix", "covariance", "-k", 3, "--report", "r.xlsx")
    assert "Means" not in openpyxl.load_workbook("r.xlsx").sheetnames

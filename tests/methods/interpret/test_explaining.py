"""Adequacy, the reports' tables, and what a terminal shows."""

import json
import os
import re
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from conftest import SAMPLES
from helpers import Read, correlated, write, write_table
from scipy import stats

from pcatool.methods.interpret.adequacy import Correlations
from pcatool.results.destinations import Destinations

SURVEY = SAMPLES / "survey.csv"


def sheets_of(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def numbers(sheet):
    return np.array([row[1:] for row in sheet[1:]], float)


def test_kmo_and_bartlett_follow_their_formulas(run):
    table = correlated(30, 4) + np.random.default_rng(1).normal(0, 3, (30, 4))
    report = run("explain-variance", write_table("t.csv", table), "--scale", "--json").json
    correlations = np.corrcoef(table.T)
    inverse, pairs = np.linalg.inv(correlations), np.triu_indices(4, 1)
    direct = np.square(correlations[pairs]).sum()
    partial = (inverse**2 / np.outer(inverse.diagonal(), inverse.diagonal()))[pairs].sum()
    assert report["kmo"] == pytest.approx(direct / (direct + partial))
    chi_square = -(29 - 13 / 6) * np.log(np.linalg.det(correlations))
    expected = {"chi_square": chi_square, "dof": 6, "p_value": stats.chi2.sf(chi_square, 6)}
    assert report["bartlett"] == pytest.approx(expected)
    for options in ([], ["--scale", "--no-center"]):
        assert "kmo" not in run("explain-variance", "t.csv", "--json", *options).json


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (correlated(20, 3)[:, [0, 1, 2, 0]], "'f1', 'f4' depend on each other"),
        (correlated(4, 6), "4 rows are too few"),
        ([[1, 1], [1, -1], [-1, 1], [-1, -1]], "uncorrelated"),
    ],
)
def test_a_missing_kmo_is_explained(run, table, cause):
    path = write_table("t.csv", table)
    outcome = run("explain-variance", path, "--scale", "--json", "--report", "r.xlsx")
    assert "kmo" not in outcome.json
    assert outcome.err.count(cause) == 1
    assert cause in sheets_of("r.xlsx")["Adequacy"][-1][0]


def test_adequacy_costs_nothing_without_a_report(run, monkeypatch):
    monkeypatch.delattr(Correlations, "matrix")
    monkeypatch.setattr(Destinations, "shows_on_terminal", True)
    for command in ("reduce", "explain-variance", "loadings"):
        assert run(command, SURVEY, "--scale", "-k", 3, "--save-model", "m.npz").code == 0


def test_a_covariance_without_a_count_has_kmo_but_no_tests(run):
    path = write_table("c.csv", np.corrcoef(Read(SURVEY).values.T))
    reports = []
    for source in ([SURVEY], [path, "--matrix", "covariance", "--observations", 400]):
        assert run("factor", *source, "-k", 2, "--report", "r.json").code == 0
        reports.append(json.loads(Path("r.json").read_text()))
    for key in ("kmo", "chi_square", "bartlett"):
        assert reports[0][key] == pytest.approx(reports[1][key])
    outcome = run("factor", path, "--matrix", "covariance", "-k", 2, "--report", "r.json")
    assert outcome.rows[0] == ["feature", "F1", "F2"]
    assert "--observations" in outcome.err
    assert {"kmo", "chi_square", "bartlett"} & json.loads(Path("r.json").read_text()).keys() == {
        "kmo"
    }


def test_the_workbook_has_a_sheet_for_each_table(run):
    options = [SURVEY, "--scale", "-k", 3]
    turned = [*options, "--rotation", "oblimin"]
    scores = run("reduce", *turned, "--report", "r.xlsx").numbers(labels=1)
    sheets, table = sheets_of("r.xlsx"), stats.zscore(Read(SURVEY).values, ddof=1)
    before = run("loadings", *options).numbers(labels=1)
    expected = {
        "Variance explained": run("explain-variance", *turned).numbers(labels=1),
        "Loadings before rotation": before,
        "Rotated loadings (pattern)": run("loadings", *turned).numbers(labels=1),
        "Structure": table.T @ scores / 399,
        "Component correlations": np.corrcoef(scores.T),
        "Score coefficients": np.linalg.lstsq(table, scores)[0],
    }
    features = [row[0] for row in sheets["Communalities"][1:]]
    for title, values in expected.items():
        heads, *rows = sheets[title]
        if heads[0] == "feature":  # loadings are sorted by component
            rows.sort(key=lambda row: features.index(row[0]))
        np.testing.assert_allclose(numbers([heads, *rows]), values, atol=1e-10)
    np.testing.assert_allclose(numbers(sheets["Communalities"])[:, 0], np.square(before).sum(1))
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(table.T))[::-1]
    np.testing.assert_allclose(numbers(sheets["Eigenvalues"])[:, 0], eigenvalues)
    assert sheets["Adequacy"][1] == ("KMO", pytest.approx(0.654277, 1e-5))


@pytest.mark.parametrize("command", ["factor", "ica", "isomap"])
def test_every_method_has_a_workbook(run, command):
    assert run(command, SAMPLES / "plants.csv", "-k", 2, "--report", "r.xlsx").code == 0
    assert len(sheets_of("r.xlsx")["Variance explained"]) == 3


@pytest.mark.parametrize("extension", ["json", "txt", "html"])
@pytest.mark.parametrize("command", ["reduce", "factor"])
def test_every_report_of_an_oblique_rotation_has_its_three_matrices(run, command, extension):
    options = ["--scale", "-k", 3, "--rotation", "promax", "--report", f"r.{extension}"]
    assert run(command, SURVEY, *options).code == 0
    text = Path(f"r.{extension}").read_text("utf-8").lower()
    assert re.search(r"pattern.*structure", text, re.DOTALL)
    assert re.search(r"(factor|component).correlations", text)


def test_a_text_report_of_many_features_shows_the_strongest(run):
    table = np.random.default_rng(0).normal(size=(20, 300))
    table[:, 250] *= 30
    assert run("reduce", write_table("t.csv", table), "--report", "r.txt").code == 0
    text = Path("r.txt").read_text("utf-8")
    assert "30 of 300 features and 12 of 19 components" in text
    assert "\nf251 " in text


@pytest.fixture
def on_screen(run, monkeypatch):
    monkeypatch.setattr(Destinations, "shows_on_terminal", True)
    monkeypatch.setattr(os, "isatty", lambda descriptor: descriptor == 1)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def show(*arguments, columns=80):
        monkeypatch.setenv("COLUMNS", str(columns))
        return run(*arguments).out

    return show


def test_loadings_are_a_sorted_matrix_with_small_ones_dimmed(on_screen):
    call = ["loadings", SURVEY, "--scale", "-k", 3, "--rotation", "varimax"]
    lines = on_screen(*call).splitlines()[2:11]
    assert [line[:4] for line in lines] == ["soci"] * 3 + ["calm"] * 3 + ["tidy"] * 3
    assert all(line.count("\x1b[2m") == 2 for line in lines)
    assert len({len(line) for line in lines}) == 1
    assert "RC1 (22.8% of the variance), by loading" in on_screen(*call, columns=30)


def test_the_suggested_k_is_marked(on_screen):
    lines = on_screen("explain-variance", SURVEY, "--scale").splitlines()
    assert [line[:3] for line in lines if "<- suggested" in line] == ["PC3"]


def test_the_summary_says_what_was_done_and_names_numbers_that_became_labels(run):
    rows = [
        f"w{i},x{i},y{i},{i + 1},{2000 + i % 3},{a},{b}"
        for i, (a, b) in enumerate(correlated(9, 2))
    ]
    path = write("t.csv", "\n".join(["w,x,y,id,year,a,b", *rows]))
    line = run("reduce", path, "--scale", "-k", 2, "--rotation", "varimax").err.splitlines()[-1]
    assert line == (
        "9 rows, 2 features, 5 labels ('id', 'year', 'w' and 2 more); scaled, rotated by varimax; "
        "k = 2, 100.00% of the variance retained"
    )

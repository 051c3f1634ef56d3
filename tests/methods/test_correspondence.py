"""Correspondence analysis against the SVD of standardised residuals, and published figures."""

import numpy as np
import pytest
import scipy.stats
from conftest import spawn
from helpers import csv_text, report_of, variances_of, write, write_table

import pcatool
from pcatool.methods import correspondence
from pcatool.solvers.decompose import matrix_of

# Staff groups by how much they smoke (Greenacre 1984, table 3.1).
SMOKERS = np.array([[4, 2, 3, 2], [4, 3, 7, 4], [25, 10, 12, 4], [18, 24, 33, 13], [10, 6, 7, 2]])


def counts(rows=60, columns=9, seed=0):
    random = np.random.default_rng(seed)
    rates = np.exp(random.normal(size=(rows, 2)) @ random.normal(0, 0.5, (2, columns)))
    return random.poisson(rates * random.uniform(1, 9, (rows, 1))) + np.eye(rows, columns)


def textbook(table):
    """The inertias, and the principal coordinates of the rows and of the columns."""
    shares = table / table.sum()
    rows, columns = shares.sum(axis=1)[:, None], shares.sum(axis=0)
    residuals = (shares - rows * columns) / np.sqrt(rows * columns)
    left, singular, right = np.linalg.svd(residuals, full_matrices=False)
    return singular**2, left * singular / np.sqrt(rows), (right / np.sqrt(columns)).T * singular


def numbers_in(path):
    return np.genfromtxt(path, delimiter=",", skip_header=1)[:, 1:]


def answers(rows=200, questions=4, seed=0):
    random = np.random.default_rng(seed)
    traits = random.normal(size=(rows, 1)) + random.normal(size=(rows, questions))
    codes = np.digitize(traits, [-0.8, 0.5])
    words = np.array(["low", "mid", "high"])[codes].tolist()
    write("a.csv", csv_text([f"q{i}" for i in range(questions)], *words))
    return np.hstack([np.eye(3)[column] for column in codes.T])


def test_the_smokers_have_their_published_inertias(run):
    done = run("ca", write_table("t.csv", SMOKERS), "--report", "r.json")
    report = report_of(done)
    assert variances_of(report) == pytest.approx([0.074759, 0.010017, 0.000414], abs=1e-6)
    chi_square = scipy.stats.chi2_contingency(SMOKERS).statistic
    assert report["total_variance"] == pytest.approx(chi_square / SMOKERS.sum())
    assert done.err.splitlines()[-1].endswith("k = 3, 100.00% of the inertia retained")
    assert "scale" not in done.err


@pytest.mark.parametrize("backend", ["auto", "svd", "sparse-svd"])
def test_rows_and_columns_are_in_principal_coordinates(run, store, backend):
    table = counts()
    inertias, rows, columns = textbook(table)
    options = ["-k", 2, "--backend", backend, "--loadings", "l.csv", "--report", "r.json"]
    done = run("ca", *store(table), *options)
    found = done.numbers(header=False)
    signs = np.sign((found * rows[:, :2]).sum(axis=0))
    assert variances_of(report_of(done)) == pytest.approx(inertias[:2])
    assert found == pytest.approx(rows[:, :2] * signs, abs=1e-7)
    assert numbers_in("l.csv") == pytest.approx(columns[:, :2] * signs, abs=1e-7)


def test_squared_cosines_and_contributions_count_each_rows_mass(run):
    inertias, rows, _ = textbook(SMOKERS)
    path, squares = write_table("t.csv", SMOKERS), rows[:, :3] ** 2
    cosines = run("ca", path, "--as", "cos2").numbers()
    assert cosines == pytest.approx(squares / squares.sum(axis=1)[:, None])
    expected = 100 * SMOKERS.sum(axis=1)[:, None] / SMOKERS.sum() * squares / inertias[:3]
    found = run("ca", path, "--as", "contribution", "--save-model", "m.npz").numbers()
    assert found == pytest.approx(expected)
    assert run("transform", "m.npz", path, "--as", "contribution").numbers() == pytest.approx(found)


def test_a_new_row_sits_at_the_mean_of_its_columns_standard_coordinates(run):
    run("ca", write_table("t.csv", SMOKERS), "-k", 2, "--save-model", "m.npz")
    model, new = pcatool.load("m.npz"), np.array([[42.0, 29, 20, 9]])
    expected = new / new.sum() @ model.loadings() / np.sqrt(model.variances)
    done = spawn("transform", "m.npz", stdin=b"f1,f2,f3,f4\n42,29,20,9\n")
    assert done.numbers() == pytest.approx(expected)


def test_all_the_axes_give_the_counts_back(run):
    assert run("ca", write_table("t.csv", SMOKERS), "--reconstruction", "back.csv").code == 0
    assert np.loadtxt("back.csv", delimiter=",", skiprows=1) == pytest.approx(SMOKERS)


def test_a_weight_multiplies_a_rows_counts_also_beside_supplementary_rows(run):
    table, weights = counts(12, 4), np.arange(1.0, 13)
    path = write_table("t.csv", np.column_stack([table, weights]))
    inertias, rows, _ = textbook(weighted := (table * weights[:, None])[:10])
    options = ["--weights", "f5", "--fit-where", "f5<=10", "-k", 1, "--as", "contribution"]
    found = run("ca", path, *options).numbers()[:10, -1]
    masses = weighted.sum(axis=1) / weighted.sum()
    assert found == pytest.approx(100 * masses * rows[:, 0] ** 2 / inertias[0])


def test_a_symmetric_table_is_one_of_counts(run):
    table = SMOKERS.T @ SMOKERS
    path = write("t.csv", csv_text(["", *"abcd"], *zip("abcd", *table, strict=True)))
    found = variances_of(report_of(run("ca", path, "--report", "r.json")))
    assert found == pytest.approx(textbook(table)[0][:3], abs=1e-12)


@pytest.mark.parametrize("k", [1, 8])
def test_multiple_correspondence_is_that_of_the_indicators(run, k):
    indicators = answers()
    inertias, rows, _ = textbook(indicators)
    done = run("ca", "a.csv", "--categorical", "auto", "-k", k, "--report", "r.json")
    report = report_of(done)
    assert variances_of(report) == pytest.approx(inertias[:k])
    assert abs(done.numbers()) == pytest.approx(abs(rows[:, :k]), abs=1e-8)
    # The whole is the mean inertia of the two-way tables between different questions.
    parts = np.split(indicators, 4, axis=1)
    whole = np.mean([textbook(a.T @ b)[0].sum() for a in parts for b in parts if a is not b])
    adjusted = (4 / 3 * (inertias[:k] - 1 / 4).clip(0)) ** 2 / whole
    assert [c["adjusted_ratio"] for c in report["components"]] == pytest.approx(adjusted)


def test_adjusted_shares_need_no_whole_spectrum(run, monkeypatch):
    answers(300, 30)
    calls = []
    monkeypatch.setattr(correspondence, "_PIECE_CELLS", 90 * 40)
    monkeypatch.setattr(correspondence, "matrix_of", lambda p: calls.append(1) or matrix_of(p))

    def first(*options):
        done = run("ca", "a.csv", "--categorical", "auto", "--report", "r.json", *options)
        return report_of(done)["components"][0]["adjusted_ratio"]

    assert first("-k", 1, "--backend", "sparse-svd") == pytest.approx(first())
    assert calls


def test_independent_categories_have_no_adjusted_share(run):
    path = write("a.csv", "p,q\n" + "a,c\na,d\nb,c\nb,d\n" * 3)
    report = report_of(run("ca", path, "--categorical", "p,q", "--report", "r.json"))
    assert [c["adjusted_ratio"] for c in report["components"]] == [None, None]


def test_a_saved_model_rebuilds_the_answers(run):
    answers(40, 3)
    run("ca", "a.csv", "--categorical", "auto", "--save-model", "m.npz", "-o", "s.csv")
    with open("a.csv") as file:
        assert run("reconstruct", "m.npz", "s.csv").out == file.read()


def test_empty_cells_of_a_pivot_table_can_be_zeros(run):
    path = write("t.csv", "who,a,b,c\nx,4,,1\ny,2,5,3\nz,,1,7\n")
    refused = run("ca", path)
    refused.fails(1, "--missing zero")
    assert "mean" not in refused.err
    run("ca", path, "--missing", "mean").fails(2, "invent counts")
    found = variances_of(report_of(run("ca", path, "--missing", "zero", "--report", "r.json")))
    assert found == pytest.approx(textbook(np.array([[4, 0, 1], [2, 5, 3], [0, 1, 7]]))[0][:2])


def with_cells(at, value):
    table = SMOKERS.astype(float)
    table[at] = value
    return table


@pytest.mark.parametrize(
    ("table", "mentions"),
    [
        (with_cells((1, 2), -1), ["line 3", "f3", "-1"]),
        (with_cells(2, 0), ["line 4", "empty row", "--min-features 1"]),
        (with_cells((..., 1), 0), ["f2", "empty column", "--min-rows 1"]),
        (np.column_stack([SMOKERS, SMOKERS.sum(axis=1)]), ["f5", "total"]),
        (np.insert(SMOKERS, 2, SMOKERS.sum(axis=0), axis=0), ["one row is the total"]),
        (SMOKERS[:, :1], ["two or more columns"]),
    ],
)
def test_a_table_that_is_not_of_counts_is_refused(run, table, mentions):
    run("ca", write_table("t.csv", table)).fails(1, *mentions)


def test_the_remedies_for_empty_rows_and_columns_work(run):
    path = write_table("t.csv", np.pad(SMOKERS, (0, 1)))
    done = run("ca", path, "--min-features", 1, "--min-rows", 1, "--report", "r.json")
    assert variances_of(report_of(done)) == pytest.approx(textbook(SMOKERS)[0][:3])


def test_categories_go_with_categories_only(run):
    path = write("a.csv", "p,q,age\n" + "a,c,3\na,d,5\nb,c,4\nb,c,9\n")
    run("ca", path, "--categorical", "p,q").fails(1, "age", "-l", "reduce --categorical")
    run("ca", path, "--categorical", "p", "-l", "age").fails(1, "only category")

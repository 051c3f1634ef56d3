"""Covariances and distances as input."""

import json

import numpy as np
import pytest
from helpers import Read, correlated, lapack, write, write_table
from scipy.spatial.distance import pdist, squareform

import pcatool

TABLE = correlated(200, 6) * [1, 10, 1, 0.1, 1, 1]
NAMES = [f"f{i}" for i in range(1, 7)]
POINTS = abs(correlated(12, 4))


def covariance(matrix=None):
    return write_table("c.csv", np.cov(TABLE.T) if matrix is None else matrix, labels=NAMES)


@pytest.mark.parametrize("backend", ["auto", "svd", "sparse-svd", "gradient"])
@pytest.mark.parametrize("options", [[], ["--scale"], ["-x", "f2"], ["-c", "f3-f6"]])
def test_a_covariance_gives_what_its_rows_give(run, backend, options):
    call = ["loadings", "-k", 3, "--backend", backend, *options]
    found = run(*call, covariance(), "--matrix", "covariance")
    expected = run(*call, write_table("t.csv", TABLE))
    np.testing.assert_allclose(found.numbers(labels=1), expected.numbers(labels=1), atol=1e-7)


def test_factors_and_their_test_come_from_a_covariance(run):
    call = ["factor", "-k", 2, "--report", "r.json", "--loadings", "l.csv"]
    results = []
    for source in (
        [write_table("t.csv", TABLE)],
        [covariance(), "--matrix", "covariance", "--observations", 200],
    ):
        assert run(*call, *source).code == 0
        with open("r.json") as report:
            results.append([*Read("l.csv").values.ravel(), json.load(report)["chi_square"]])
    np.testing.assert_allclose(*results, atol=1e-5)


def test_one_triangle_is_enough(run):
    text = ",a,b,c\na,1,,\nb,.5,1,\nc,.2,.3,1\n"
    report = run("explain-variance", write("c.csv", text), "--matrix", "covariance", "--json").json
    expected = np.linalg.eigvalsh([[1, 0.5, 0.2], [0.5, 1, 0.3], [0.2, 0.3, 1]])[::-1]
    assert [c["variance"] for c in report["components"]] == pytest.approx(expected)
    assert report["rows"] is None


def test_a_symmetric_table_is_not_taken_for_rows(run):
    run("reduce", covariance()).fails(1, "--matrix covariance", "--matrix rows")
    run("reduce", write_table("d.csv", squareform(pdist(POINTS)))).fails(1, "pcoa")
    found = run("reduce", covariance(), "--matrix", "rows", "-k", 2).numbers(labels=1)
    np.testing.assert_allclose(found, lapack(np.cov(TABLE.T))[1][:, :2], atol=1e-9)
    found = pcatool.fit(np.cov(TABLE.T), matrix="covariance")
    np.testing.assert_allclose(found.variances, lapack(TABLE)[0])


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("a,b,c\n1,.9,-.9\n.9,1,.9\n-.9,.9,1\n", "positive semidefinite"),
        ("a,b\n1,.5\n.4,1\n", "not symmetric"),
        ("a,b\n1,.5\n.5,1\n.2,.1\n", "not square"),
        ("a,b\n0,.5\n.5,0\n", "pcoa"),
    ],
)
def test_what_is_no_covariance_is_refused(run, text, mention):
    run("loadings", write("c.csv", text), "--matrix", "covariance").fails(1, mention)


@pytest.mark.parametrize(
    "call",
    [
        "reduce",
        "outliers",
        "ica",
        "loadings --log1p",
        "loadings --save-model m",
        "loadings --choose cv",
    ],
)
def test_what_needs_rows_is_refused_for_a_covariance(run, call):
    run(*call.split(), covariance(), "--matrix", "covariance").fails(2, "rows")


def test_pcoa_of_euclidean_distances_is_pca(run):
    variances, scores = lapack(POINTS)
    distances = write_table("d.csv", squareform(pdist(POINTS)))
    found = run("pcoa", distances, "-k", 2, "--report", "r.tsv")
    assert found.rows[0] == ["name", "PCo1", "PCo2"]
    np.testing.assert_allclose(abs(found.numbers(labels=1)), abs(scores[:, :2]), atol=1e-9)
    np.testing.assert_allclose(Read("r.tsv").values[:, 1], variances[:2] / variances.sum())


@pytest.mark.parametrize("metric", ["braycurtis", "jaccard", "cosine"])
def test_pcoa_measures_rows_uncentred_and_counts_negative_eigenvalues(run, metric):
    counts = np.random.default_rng(0).poisson(1, (12, 30))
    squares = squareform(pdist(counts > 0 if metric == "jaccard" else counts, metric)) ** 2
    centring = np.eye(12) - 1 / 12
    values = np.linalg.eigvalsh(-centring @ squares @ centring / 2)[::-1]
    assert (
        run(
            "pcoa", write_table("t.csv", counts), "--metric", metric, "-k", 3, "--report", "r.tsv"
        ).code
        == 0
    )
    expected = np.column_stack([values / 11, values / values.sum()])
    np.testing.assert_allclose(Read("r.tsv").values[:, :2], expected[:3])


@pytest.mark.parametrize(
    ("text", "options", "mention"),
    [
        ("a,b\n0,-1\n-1,0\n", [], "negative"),
        ("a,b\n1,.5\n.5,1\n", [], "not 0"),
        ("a,b\n1,2\n3,1\n5,5\n", [], "--metric"),
        ("a,b\n1,2\n0,0\n5,5\n4,1\n", ["--metric", "cosine"], "line 3"),
    ],
)
def test_what_are_no_distances_is_refused(run, text, options, mention):
    run("pcoa", write("d.csv", text), "-k", 1, *options).fails(1, mention)

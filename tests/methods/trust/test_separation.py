"""North's rule, on planted variances. With 200 rows, neighbours within 10% are inseparable."""

from pathlib import Path

import numpy as np
import pytest
from helpers import planted, report_of, write_table

VARIANCES = [100, 50, 46, 42, 30, 26.9, 10, 9.1, 1]


@pytest.mark.parametrize("backend", ["eig", "svd", "sparse-svd"])
@pytest.mark.parametrize(
    ("count", "runs"),
    [(1, []), (2, [[2, 3]]), (5, [[2, 3, 4]]), (7, [[2, 3, 4], [7, 8]]), (11, [[2, 3, 4], [7, 8]])],
)
def test_the_runs_reach_the_first_component_that_is_not_kept(run, backend, count, runs):
    call = ["explain-variance", write_table("t.csv", planted(200, 12, VARIANCES)[0]), "--json"]
    assert run(*call, "-k", count, "--backend", backend).json["inseparable"] == runs


def test_they_are_of_the_fit_before_rotation_and_stay_with_its_model(run):
    table = write_table("t.csv", planted(200, 12, VARIANCES)[0])
    files = ["--report", "r.json", "--report", "r.txt"]
    outcome = run("reduce", table, "-k", 3, "--rotation", "varimax", "--save-model", "m", *files)
    assert report_of(outcome)["inseparable"] == [[2, 3, 4]]
    text = Path("r.txt").read_text("utf-8")
    assert "Before rotation, PC1 stands apart" in text
    assert "PC2 to PC4 are inseparable" in text
    assert "Keeping 3 cuts through" in text
    assert report_of(run("outliers", table, "--model", "m", *files))["inseparable"] == [[2, 3, 4]]


def test_a_covariance_needs_its_number_of_rows(run):
    table = write_table("t.csv", np.diag(VARIANCES))
    call = ["explain-variance", table, "--matrix", "covariance", "--json"]
    assert run(*call).json["inseparable"] is None
    assert run(*call, "--observations", 2000).json["inseparable"] == []
    assert run(*call, "--observations", 100).json["inseparable"] == [[2, 3, 4], [5, 6], [7, 8]]

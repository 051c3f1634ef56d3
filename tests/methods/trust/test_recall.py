"""--recall, against a search of all pairs by SciPy."""

import numpy as np
import pytest
from helpers import write_table
from scipy.spatial.distance import cdist

import pcatool
from pcatool.methods.trust import recall


def table_of(rows):
    random = np.random.default_rng(0)
    return random.normal(0.2, 1, (rows, 12)) * np.linspace(2, 0.5, 12) * (random.random(12) + 0.5)


def expected(prepared, ks, count=5, metric="euclidean"):
    def nearest(rows):
        return np.argsort(cdist(rows, rows, metric) - 9 * np.eye(len(rows)))[:, 1 : count + 1]

    scores, true = prepared @ np.linalg.svd(prepared, False)[2].T, nearest(prepared)
    found = (nearest(scores[:, :k]) for k in ks)
    return [(true[:, :, None] == each[:, None]).sum() / true.size for each in found]


def recalls(report):
    return {
        k: c["recall"] for k, c in enumerate(report["components"], 1) if c["recall"] is not None
    }


def test_it_is_given_at_powers_of_two_and_the_last(run, store):
    table = table_of(150)
    call = ["explain-variance", *store(table), "--scale", "--whiten", "-k", 6, "--recall", 5]
    found = recalls(run(*call, "--json").json)
    assert list(found) == [1, 2, 4, 6]
    assert list(found.values()) == expected((table - table.mean(0)) / table.std(0), found)
    assert [row[-1] == "" for row in run(*call).rows] == [0, 0, 0, 1, 0, 1, 0]


def test_uncentred_rows_are_compared_by_cosine(run, store):
    table = table_of(150)
    call = ["explain-variance", *store(table), "--no-center", "--recall", 5, "--json"]
    found = list(recalls(run(*call).json).values())
    assert found[1:] == expected(table, [2, 4, 8, 12], metric="cosine")


def test_ties_cost_nothing():
    table = np.random.default_rng(0).integers(0, 3, (200, 4))
    assert recalls(pcatool.fit(table, recall=7).report)[4] == 1


def test_a_long_table_is_sampled_and_says_so(monkeypatch):
    table = table_of(1000)
    whole = expected(table - table.mean(0), [4])[0]
    monkeypatch.setattr(recall, "_WORK", 0)
    report = pcatool.fit(table, 4, recall=5).report
    assert recalls(report)[4] == pytest.approx(whole, abs=0.04)
    assert "the recall is of 200 rows, with neighbours among all the rows" in report["notes"]
    monkeypatch.setattr(recall, "_MOST_ROWS", 300)
    found = [recalls(pcatool.fit(table, 4, recall=5, seed=seed).report)[4] for seed in (0, 0, 1)]
    assert whole < found[0] == found[1] != found[2]


def test_what_makes_no_sense_is_refused(run):
    call = ["explain-variance", write_table("t.csv", table_of(20)), "--recall"]
    run(*call, 20).fails(1, "19 others")
    run(*call, 0).fails(2, "1 or more")
    run(*call, 3, "--rotation", "varimax").fails(2, "--rotation")
    run(*call, 3, "--matrix", "covariance").fails(2, "needs rows")
    run(*call, 3, "--frequencies", "f1").fails(2, "--frequencies")

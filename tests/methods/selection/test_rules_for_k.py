"""The rules of --choose that need no held-out rows, on tables of known rank."""

import numpy as np
import pytest
from helpers import planted, write_table

import pcatool

pytestmark = pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")


@pytest.mark.parametrize(("rule", "count"), [("kaiser", 4), ("broken-stick", 2)])
def test_rules_count_as_defined(rule, count):
    table = planted(300, 8, [40, 22, 13, 12.6, 5, 4, 2, 1.4])[0]
    assert len(pcatool.fit(table, choose=rule).variances) == count


def test_parallel_analysis_finds_planted_components(run):
    random = np.random.default_rng(0)
    table = random.normal(size=(30_000, 3))[:, np.arange(12) % 3] + random.normal(size=(30_000, 12))
    np.save("t.npy", table)
    outcome = run("explain-variance", "t.npy", "--choose", "parallel", "--scale", "--json")
    assert len(outcome.json["components"]) == 3


def test_a_rule_that_keeps_nothing_keeps_one_and_warns():
    found = pcatool.fit(planted(100, 3, [1.02, 1.01, 1])[0], choose="broken-stick")
    assert len(found.variances) == 1
    assert "no component passes" in found.report["warnings"][0]


def weak_factors(rows, columns, strength):
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(columns, 5)))[0]
    return random.normal(size=(rows, columns)) + strength * random.normal(size=(rows, 5)) @ axes.T


def test_parallel_analysis_sees_weak_factors_by_all_the_rows():
    assert len(pcatool.fit(weak_factors(20_000, 300, 1), choose="parallel").variances) == 5


def test_parallel_analysis_of_a_covariance_needs_only_its_number_of_rows(run):
    write_table("c.csv", np.corrcoef(weak_factors(2000, 30, 1).T))
    call = ["explain-variance", "c.csv", "--matrix", "covariance", "--choose", "parallel", "--json"]
    assert len(run(*call, "--observations", 2000).json["components"]) == 5
    assert len(run(*call, "--observations", 20).json["components"]) == 1
    run(*call).fails(2, "--observations")


def test_parallel_analysis_counts_only_the_rows_that_have_weight(run):
    noise = np.random.default_rng(0).normal(size=(2000, 20))
    write_table("t.csv", np.c_[noise, (np.arange(2000) < 100) * 0.5])
    outcome = run(
        "explain-variance", "t.csv", "--weights", "f21", "--scale", "--choose", "parallel"
    )
    assert "no component passes" in outcome.err

"""Supplementary rows equal a fit of the others, followed by `transform`."""

import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from helpers import fileset, write_table

from pcatool.methods import tables

RANDOM = np.random.default_rng(5)
MEANS = np.array([30, 0.4, 40, 1, 2, 0.06, 50, 3, 5.0])
COUNTS = RANDOM.poisson(RANDOM.uniform(0.5, 2, (300, 1)) * MEANS).astype(float)
COUNTS[:, 3] %= 2
GAPS = np.where((RANDOM.random(COUNTS.shape) < 0.05) & (COUNTS > 3), np.nan, COUNTS)
GAPS[:, 0] = COUNTS[:, 0]


def frame(outcome):
    head, *rows = outcome.rows
    return pd.DataFrame(rows, columns=head)


def assert_as_a_fit_and_transform(run, command, files, test, options, on_new=()):
    """`files` are the arguments that read all the rows, the fitted ones and the others."""
    options = [*options, "-k", 2]
    both = frame(run(command, *files[0], *options, *on_new, "--fit-where", test))
    own = frame(run(command, *files[1], *options, "--save-model", "m"))
    new = frame(run("transform", "m", *files[2], *on_new))
    names = list(own)[-2:]
    for flag, expected in (("1", own), ("0", new)):
        found = both[both["fitted"] == flag][names].to_numpy(float)
        np.testing.assert_allclose(found, expected[names].to_numpy(float), atol=1e-4)


def split(table, count):
    """The whole table, its first `count` rows, which are named old, and the others."""
    names = np.where(np.arange(len(table)) < count, "old", "new")
    parts = {"t.csv": slice(None), "a.csv": slice(count), "b.csv": slice(count, None)}
    return [[write_table(name, table[rows], labels=names[rows])] for name, rows in parts.items()]


STEPS = [
    ("counts", "--scale --clip 1.5"),
    ("counts", "--min-rows 10% --normalize-rows median-ratio --log1p --top 4"),
    ("counts", "--normalize-rows clr --log1p --savgol 5,2,1"),
    ("counts", "--diff"),
    ("counts", "--weights 3 --as contribution"),
    ("counts", "--normalize-rows median --log1p --regress-out 4"),
    ("counts", "--scale --correlation spearman --orient 3"),
    ("gaps", "--scale --missing pairwise"),
    ("gaps", "--missing mean"),
    ("gaps", "--missing drop-rows"),
    ("gaps", "--missing iterative"),
]


@pytest.mark.parametrize(("kind", "options"), STEPS, ids=[options for _, options in STEPS])
def test_supplementary_rows_are_new_rows_to_a_fit_of_the_others(run, store, kind, options):
    table, options = {"counts": COUNTS, "gaps": GAPS}[kind], [*options.split(), "-k", 2]
    is_fitted, form = table[:, 0] < 45, options[2:4] if "--as" in options else []

    def written(*call):
        outcome = run(*call, "--output-header", "-o", "out.csv")
        assert outcome.code == 0, outcome.err
        return pd.read_csv("out.csv")

    both = written("reduce", *store(table), *options, "--fit-where", "1<45", "--report", "r.json")
    fitted = written("reduce", *store(table[is_fitted]), *options, "--save-model", "m")
    new = written("transform", "m", *store(table[~is_fitted]), *form)
    for flag, expected in ((1, fitted), (0, new)):
        found = both[both["fitted"] == flag][["PC1", "PC2"]]
        np.testing.assert_allclose(found, expected[["PC1", "PC2"]], atol=1e-6)
    assert json.loads(Path("r.json").read_text())["rows"] == len(fitted)


@pytest.mark.parametrize("command", ["associate", "ica", "factor", "explain-variance"])
def test_supplementary_rows_change_no_other_result(run, command):
    table = RANDOM.laplace(size=(300, 2)) @ RANDOM.normal(size=(2, 7)) + RANDOM.random((300, 7))
    table[:, 0], options = np.linspace(0, 1, 300), ["-k", 2, "-l", "f1", "-f", "csv"]
    both = run(command, write_table("t.csv", table), *options, "--fit-where", "1<0.5").rows
    own = run(command, write_table("a.csv", table[:150]), *options).rows
    last = [[float(row[-1]) for row in rows[1 : len(own)]] for rows in (both, own)]
    assert len(both) in (len(own), 301)
    np.testing.assert_allclose(*last, atol=1e-6)


@pytest.mark.parametrize("command", ["isomap", "pcoa"])
def test_a_method_without_a_model_has_no_supplementary_rows(run, command):
    run(command, write_table("t.csv", COUNTS), "-k", 1, "--fit-where", "f1>9").fails(
        2, "--fit-where"
    )


@pytest.mark.parametrize(
    ("command", "options", "on_new"),
    [
        ("reduce", "--scale --missing pairwise", ""),
        ("reduce", "--scale --rotation varimax", "--missing project"),
        ("factor", "", "--missing project"),
        ("ica", "", "--missing project"),
    ],
)
def test_gaps_may_be_in_the_supplementary_rows_alone(run, command, options, on_new):
    table = RANDOM.laplace(size=(200, 2)) @ RANDOM.normal(size=(2, 7)) + RANDOM.random((200, 7))
    table[150::3, 2] = np.nan
    files = split(table, 150)
    assert_as_a_fit_and_transform(run, command, files, "name=old", options.split(), on_new.split())


@pytest.mark.parametrize(("command", "options"), [("reduce", "--vst --top 30"), ("ca", "")])
def test_counts_are_normalised_by_the_fitted_rows(run, command, options):
    means = RANDOM.uniform(5, 300, 200)
    sizes = 1 / (0.1 + 2 / means)
    files = split(RANDOM.negative_binomial(sizes, sizes / (sizes + means), (30, 200)), 20)
    assert_as_a_fit_and_transform(run, command, files, "name=old", options.split())


def test_supplementary_rows_have_no_say_in_cross_validation(run):
    table = RANDOM.normal(size=(300, 4)) @ RANDOM.normal(size=(4, 12))
    table[:60] = RANDOM.normal(size=(60, 1)) * RANDOM.normal(size=12)
    split(table + RANDOM.normal(0, 0.1, table.shape), 60)
    report = run("explain-variance", "t.csv", "--choose=cv", "--fit-where=name=old", "--json").json
    assert len(report["components"]) == 1


def test_the_completed_table_has_every_row(run):
    split(GAPS, 100)
    options = ["--missing", "mean", "--fit-where", "name=old", "--completed", "whole.csv"]
    assert run("reduce", "t.csv", *options).code == 0
    expected = np.where(np.isnan(GAPS), np.nanmean(GAPS[:100], axis=0), GAPS)
    np.testing.assert_allclose(pd.read_csv("whole.csv").iloc[:, 1:], expected)


@pytest.mark.parametrize(
    ("options", "on_new", "stays_packed"),
    [
        ("--maf 0.1 --prune 20,5,0.2", "", True),
        ("", "--missing mean", True),
        ("--no-center --scale-by sd", "", False),
    ],
)
def test_genotypes_are_projected_as_new_ones_are(run, monkeypatch, options, on_new, stays_packed):
    shares = RANDOM.uniform(0.02, 0.7, (3, 300))[np.arange(61) % 3]
    calls = np.where(RANDOM.random(shares.shape) < 0.02, np.nan, RANDOM.binomial(2, shares))
    calls[41:][RANDOM.random((20, 300)) < 0.5] = np.nan
    for name, rows in {"t": calls, "a": calls[:41], "b": calls[41:]}.items():
        fileset(name, rows)
    names = [line.split()[1] for line in Path("t.fam").read_text().splitlines()]
    pd.DataFrame({"IID": names, "order": range(61)}).to_csv("m.csv", index=False)
    files = [["t.bed", "--metadata", "m.csv"], ["a.bed"], ["b.bed"]]
    monkeypatch.setattr(tables, "column_scores", spy := Mock(wraps=tables.column_scores))
    assert_as_a_fit_and_transform(run, "reduce", files, "order<41", options.split(), on_new.split())
    assert (spy.call_count == 3) == stays_packed


def test_supplementary_rows_are_projected_on_every_store(run, store):
    table = np.where(COUNTS[:, :1] < 45, COUNTS, GAPS)
    is_fitted, options = table[:, 0] < 45, ["--missing", "project", "-o", "found.npy"]
    assert run("reduce", *store(table), "-k", 2, "--fit-where", "1<45", *options).code == 0
    both = np.load("found.npy")
    assert run("reduce", *store(table[is_fitted]), "-k", 2, "--save-model", "m").code == 0
    assert run("transform", "m", *store(table), *options).code == 0
    np.testing.assert_allclose(both, np.load("found.npy"), atol=1e-7)


@pytest.mark.parametrize("options", [[], ["--scale", "--clip", 3], ["--no-robust"]])
def test_outliers_tests_supplementary_rows_as_new_ones(run, options):
    table = RANDOM.normal(size=(160, 6)) @ RANDOM.normal(size=(6, 6))
    table[:3] += 40
    table[:, 0], options = np.arange(160), [*options, "-k", 2, "-l", "f1"]
    both = frame(run("outliers", write_table("t.csv", table), *options, "--fit-where", "1<40"))
    own = frame(run("outliers", write_table("a.csv", table[:40]), *options, "--save-model", "m"))
    new = frame(run("outliers", write_table("b.csv", table[40:]), "--model", "m"))
    expected = pd.concat([own, new])
    assert list(both["outlier"]) == list(expected["outlier"])
    np.testing.assert_allclose(both["Q"].astype(float), expected["Q"].astype(float), rtol=1e-6)

"""Supplementary rows equal a fit of the others, followed by `transform`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import write_table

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
        np.testing.assert_allclose(found, expected[names].to_numpy(float), atol=1e-3)


def split(table, count):
    parts = {"t.csv": table, "a.csv": table[:count], "b.csv": table[count:]}
    for name, rows in parts.items():
        write_table(
            name,
            rows,
            labels=["old"] * (count * (name != "b.csv"))
            + ["new"] * (len(table) - count) * (name != "a.csv"),
        )
    return [[name] for name in parts]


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


@pytest.mark.parametrize(("command", "options"), [("reduce", "--vst --top 30"), ("ca", "")])
def test_counts_are_normalised_by_the_fitted_rows(run, command, options):
    means = RANDOM.uniform(5, 300, 200)
    sizes = 1 / (0.1 + 2 / means)
    files = split(RANDOM.negative_binomial(sizes, sizes / (sizes + means), (30, 200)), 20)
    assert_as_a_fit_and_transform(run, command, files, "name=old", options.split())

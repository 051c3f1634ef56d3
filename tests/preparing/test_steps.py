"""Every step on every kind of store, against plain NumPy."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import Read, correlated, lapack, write, write_table
from scipy.signal import savgol_filter

import pcatool

RANDOM = np.random.default_rng(3)
DEPTHS = RANDOM.uniform(0.5, 2, (3000, 1))
COUNTS = RANDOM.poisson(DEPTHS * np.array([30, 0.4, 40, 1, 2, 0.6, 50, 3, 5.0])).astype(float)
TABLES = {
    "counts": COUNTS,
    "positive": COUNTS + 0.5,
    "alleles": RANDOM.binomial(2, RANDOM.uniform(0.1, 0.9, (3000, 1)) ** np.arange(1, 10)) * 1.0,
    "gaps": np.where((RANDOM.random(COUNTS.shape) < 0.05) & (COUNTS > 0), np.nan, COUNTS),
}


def sd(table):
    return table.std(axis=0, ddof=1)


def by_median_ratio(rows, fit):
    usable = (fit > 0).all(axis=0)
    ratios = np.log(rows[:, usable]) - np.log(fit[:, usable]).mean(axis=0)
    return rows / np.exp(np.median(ratios, axis=1, keepdims=True))


def centred_rows(rows):
    return rows - rows.mean(axis=1, keepdims=True)


def by_total(rows):
    return 100 * rows / rows.sum(axis=1, keepdims=True)


def top(rows, fit, count):
    return rows[:, np.sort(np.argsort(-sd(fit))[:count])]


def clipped(rows, fit, bound):
    return ((rows - fit.mean(axis=0)) / sd(fit)).clip(-bound, bound)


def allele_deviation(fit):
    return np.sqrt(fit.mean(axis=0) * (1 - fit.mean(axis=0) / 2))


def lowest(fit):
    return np.where(fit > 0, fit, np.inf).min(axis=0) / 5


class Case(NamedTuple):
    options: str
    table: str
    prepared: object  # of some rows, and of the fit's
    comes_back: bool = True


CASES = [
    Case("--normalize-rows 100", "counts", lambda x, f: by_total(x)),
    Case("--normalize-rows median-ratio", "counts", by_median_ratio),
    Case("--normalize-rows clr", "positive", lambda x, f: centred_rows(np.log(x))),
    Case("--normalize-rows clr --log1p", "counts", lambda x, f: centred_rows(np.log1p(x))),
    Case("--normalize-rows snv", "counts", lambda x, f: centred_rows(x) / sd(x.T)[:, None]),
    Case("--normalize-rows length", "counts", lambda x, f: x / np.linalg.norm(x, axis=1)[:, None]),
    Case("--log", "positive", lambda x, f: np.log(x)),
    Case("--log1p", "counts", lambda x, f: np.log1p(x)),
    Case("--savgol 5,2,1", "counts", lambda x, f: savgol_filter(x, 5, 2, 1), False),
    Case("--diff", "counts", lambda x, f: np.diff(x, axis=0), False),
    Case("--log --diff", "positive", lambda x, f: np.diff(np.log(x), axis=0), False),
    Case("--normalize-rows 100 --keep 2-4", "counts", lambda x, f: by_total(x)[:, 1:4], False),
    Case("--log1p --top 4", "counts", lambda x, f: top(np.log1p(x), np.log1p(f), 4), False),
    Case("--scale-by sd", "counts", lambda x, f: x / sd(f)),
    Case("--scale-by pareto", "counts", lambda x, f: x / np.sqrt(sd(f))),
    Case("--scale-by binomial", "alleles", lambda x, f: x / allele_deviation(f)),
    Case("--scale --clip 1.5", "counts", lambda x, f: clipped(x, f, 1.5), False),
    Case("--missing mean", "gaps", lambda x, f: np.where(np.isnan(x), np.nanmean(f, 0), x), False),
    Case("--missing low", "gaps", lambda x, f: np.where(np.isnan(x), lowest(f), x), False),
]  # fmt: skip


def assert_same_scores(found, expected):
    signs = np.sign((found * expected).sum(axis=0))
    np.testing.assert_allclose(found, expected * signs, atol=1e-7)
    return signs


@pytest.mark.parametrize("case", CASES, ids=[case.options for case in CASES])
def test_a_step_gives_numpys_scores_for_fitted_and_new_rows(run, store, case):
    table, new = TABLES[case.table][:-2], TABLES[case.table][-2:]
    files = ["--save-model", "m.npz", "--reconstruction", "back.npy", "-o", "scores.npy"]
    outcome = run("reduce", *store(table), *case.options.split(), *files)
    assert outcome.code == 0, outcome.err
    prepared = case.prepared(table, table)
    scores = lapack(prepared)[1][:, :2]
    signs = assert_same_scores(np.load("scores.npy")[:, :2], scores)
    basis = np.linalg.lstsq(prepared - prepared.mean(axis=0), scores * signs, 1e-9)[0]
    assert run("transform", "m.npz", *store(new, "new"), "-o", "new.npy").code == 0
    expected = (case.prepared(new, table) - prepared.mean(axis=0)) @ basis
    np.testing.assert_allclose(np.load("new.npy")[:, :2], expected, atol=1e-7)
    if case.comes_back:
        np.testing.assert_allclose(np.load("back.npy"), table, atol=1e-7)


@pytest.mark.parametrize("backend", ["eig", "svd", "sparse-svd"])
def test_whole_weights_equal_repeated_rows(run, store, backend):
    weights = np.random.default_rng(0).integers(0, 4, len(COUNTS))
    table = np.column_stack([TABLES["gaps"], weights])
    options = ["--weights", 10, "--missing", "mean", "--log1p", "--ddof", 0, "--scale", "-k", 3]
    found = run("reduce", *store(table), *options, "--backend", backend).numbers(False, 1)
    repeated = np.repeat(TABLES["gaps"], weights, axis=0)
    logs = np.log1p(np.where(np.isnan(repeated), np.nanmean(repeated, axis=0), repeated))
    expected = lapack(logs / logs.std(axis=0))[1][:, :3]
    assert_same_scores(np.repeat(found, weights, axis=0), expected)


def test_weights_hold_in_a_wide_table():
    table, weights = correlated(12, 40), np.arange(12) % 3 + 1
    found = pcatool.fit(np.column_stack([weights, table]), 3, weights="1", ddof=0)
    repeated = np.repeat(table, weights, axis=0)
    np.testing.assert_allclose(found.variances, lapack(repeated)[0][:3] * 23 / 24)


def famd(numbers, *categories):
    indicators = np.hstack([codes[:, None] == np.unique(codes) for codes in categories]) * 1.0
    levels = indicators / sd(indicators) * np.sqrt(1 - indicators.mean(axis=0))
    return np.hstack([numbers / sd(numbers), levels])


@pytest.mark.parametrize("levels", [3, 50])
def test_categories_give_famd_and_come_back(run, store, levels):
    first, second = COUNTS[:, 1].clip(0, 2), (COUNTS[:, 0] * COUNTS[:, 2]) % levels
    table = np.column_stack([first, COUNTS[:, 6:], second])
    files = ["--save-model", "m.npz", "--reconstruction", "back.csv"]
    found = run("reduce", *store(table), "--categorical", "1,5", *files).numbers(False)
    assert_same_scores(found[:, :2], lapack(famd(COUNTS[:, 6:], first, second))[1][:, :2])
    again = run("transform", "m.npz", *store(table[:1], "new")).numbers(False)
    np.testing.assert_allclose(again, found[:1], atol=1e-8)
    np.testing.assert_allclose(Read("back.csv", header=False).values, table, atol=1e-8)


SURVEY = "who,tea,milk\n" + "".join(
    f"p{i},{['black', 'green', 'mint'][i % 3]},{['yes', 'no', 'no', 'NA', ''][i % 5]}\n"
    for i in range(40)
)


def test_auto_finds_the_categories_and_missing_is_a_level(run):
    outcome = run("loadings", write("t.csv", SURVEY), "--categorical", "auto", "-k", 2)
    names = ["tea=black", "tea=green", "tea=mint", "milk=no", "milk=yes", "milk=NA"]
    assert [row[0] for row in outcome.rows[1:]] == names
    report = run("explain-variance", "t.csv", "--categorical", "auto", "-l", "milk", "--json").json
    assert (report["total_variance"], report["label_columns"]) == (
        pytest.approx(2),
        ["who", "milk"],
    )


def test_an_unseen_level_sits_at_the_centre(run):
    run("reduce", write("t.csv", SURVEY), "--categorical", "auto", "--save-model", "m.npz")
    outcome = run("transform", "m.npz", write("new.csv", "milk,tea\noat,white\n"))
    np.testing.assert_allclose(outcome.numbers(), 0, atol=1e-12)
    assert "'tea' has levels that the model has not seen" in outcome.err
    run("transform", "m.npz", write("new.csv", "tea,who\nmint,a\n")).fails(1, "'milk'")


def test_dispersion_ranks_features_among_those_of_a_like_mean(run):
    random = np.random.default_rng(0)
    means = np.repeat([0.5, 5, 50], 30)
    table = random.poisson(means, (2000, 90))
    table[:, ::30] = random.negative_binomial(2, 2 / (2 + means[::30]), (2000, 3))
    np.save("t.npy", table)
    options = ["--log1p", "--top", 3, "--top-by", "dispersion"]
    assert [row[0] for row in run("loadings", "t.npy", *options).rows[1:]] == ["x1", "x31", "x61"]


@pytest.mark.parametrize("filter_", [(3, 1, 0), (15, 2, 1), (21, 5, 2), (1, 0, 0), (151, 3, 1)])
def test_savgol_is_scipys(filter_):
    table = correlated(20, 200)
    expected = lapack(savgol_filter(table, *filter_))[0][:3]
    np.testing.assert_allclose(pcatool.fit(table, 3, savgol=filter_).variances, expected, 1e-8)


def test_a_reconstruction_says_where_it_stopped(run):
    table = write_table("t.csv", TABLES["positive"][:30], labels=[f"d{i}" for i in range(30)])
    outcome = run(
        "reduce", table, "--log", "--diff", "--reconstruction", "back.csv", "--report", "r.json"
    )
    assert "each row less the one before" in outcome.err
    back = Read("back.csv")
    assert back.labels["name"][0] == "d1"
    np.testing.assert_allclose(
        back.values, np.diff(np.log(TABLES["positive"][:30]), axis=0), atol=1e-9
    )
    report = json.loads(Path("r.json").read_text())
    assert (report["log"], report["diff"], report["rows"], report["dropped_rows"]) == (
        True,
        True,
        29,
        0,
    )


def test_sparse_counts_stay_sparse():
    counts = scipy.sparse.random_array((20_000, 100_000), density=2e-5, rng=0, format="csr")
    options = {"normalize_rows": 10, "log1p": True, "top": 20_000, "scale": True, "clip": 10}
    found = pcatool.fit(counts, 2, resources=pcatool.Resources(100 << 20), **options)
    assert found.basis.shape == (20_000, 2)


@pytest.mark.parametrize("command", [["factor", "-k", 2], ["ica", "-k", 2]])
def test_steps_serve_the_other_methods(run, command):
    steps = write_table("t.csv", TABLES["positive"][:500])
    done = write_table("logs.csv", np.log(TABLES["positive"][:500])[:, :7])
    found = run(*command, steps, "--log", "--keep", "1-7").numbers()
    np.testing.assert_allclose(found, run(*command, done).numbers(), atol=1e-6)


@pytest.mark.parametrize(
    ("text", "options", "mentions"),
    [
        ("Title\n\na,b\n1,2\n\n3,0\n4,5\n", "--log", ["line 6", "'b'", "--log1p"]),
        ("a,b\n1,2\n3,-2\n4,5\n", "--log1p", ["line 3", "'b'", "-x"]),
        ("a,b,w\n1,2,1\n3,1,-1\n4,5,2\n", "--weights w", ["line 3", "'w'", "'-1'"]),
        ("a,b,w\n1,2,1\n3,1,\n4,5,2\n", "--weights w", ["line 3", "'w'", "missing"]),
        ("a,b\n0,2\n3,0\n4,5\n", "--normalize-rows median-ratio", ["no zero", "10000"]),
        ("a,b,c\n1,2,7\n3,1,1\n4,5,2\n5,5,1\n", "--savgol 5,2,0", ["3 features", "3 or less"]),
        ("a,b\n" + "".join(f"1,k{i}\n" for i in range(3000)), "--categorical b", ["'b'", "-l"]),
        ("a,b,c\n1,,7\n3,,1\n4,,2\n5,,1\n", "--missing iterative -k 1", ["'b'", "-x"]),
        ("a,b\n1,2\n3,9\n4,5\n", "--scale-by binomial", ["0 to 2"]),
    ],
)  # fmt: skip
def test_bad_input_is_named_with_its_remedy(run, text, options, mentions):
    run("reduce", write("t.csv", text), *options.split()).fails(1, *mentions)


@pytest.mark.parametrize(
    "options",
    [
        "--log --log1p", "--top-by dispersion", "--missing iterative", "--scale --scale-by pareto",
        "--savgol 4,2,0", "--categorical auto --no-center", "--normalize-rows most",
        "--missing project", "--completed c.csv",
    ],
)  # fmt: skip
def test_options_that_make_no_sense_are_refused_by_name(run, options):
    run("reduce", write("t.csv", "a,b\n1,2\n3,9\n4,5\n"), *options.split()).fails(
        2, options.split()[0]
    )


@pytest.mark.parametrize("between", [["--savgol", "3,2,0"], ["--keep", "1-9"]])
def test_a_step_that_changes_nothing_leaves_the_most_dispersed_features(run, between):
    random = np.random.default_rng(0)
    counts = random.negative_binomial(random.uniform(1, 9, 9), 0.3, (200, 9))
    call = [
        "loadings",
        write_table("t.csv", counts),
        "--log1p",
        "--top",
        4,
        "--top-by",
        "dispersion",
    ]
    plain, after = ([row[0] for row in run(*call, *more).rows] for more in ([], between))
    assert after == plain

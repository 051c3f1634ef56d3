"""Rows and categories with missing cells: which are left out, and how the others are numbered."""

import numpy as np
import pytest
from conftest import spawn
from helpers import correlated, csv_text, fileset, lapack, report_of, variances_of, write

import pcatool

RANDOM = np.random.default_rng(5)
TRAIT = RANDOM.normal(size=(240, 1))
ANSWERS = np.array(["no", "some", "yes"])[
    np.digitize(TRAIT + 0.4 * RANDOM.normal(size=(240, 5)), [-0.5, 0.5])
]
IS_GAP = (RANDOM.random(ANSWERS.shape) < 0.1) & (np.arange(5) > 2)
TABLE = correlated(20, 3).round(3)


def answers(name, cells, numbers=()):
    rows = [[*row, *more] for row, more in zip(cells, numbers or [()] * len(cells), strict=True)]
    return write(name, csv_text([f"q{i}" for i in range(len(rows[0]))], *rows))


def mca(cells):
    """The variances, by an SVD of the indicators over the roots of their shares."""
    ones = np.column_stack([column == level for column in cells.T for level in np.unique(column)])
    return lapack(ones / np.sqrt(ones.mean(axis=0)))[0] * (len(ones) - 1) / len(ones)


@pytest.mark.parametrize(
    ("policy", "kept"),
    [("drop-rows", ANSWERS[~IS_GAP.any(axis=1)]), ("drop-columns", ANSWERS[:, :3])],
)
def test_dropping_reaches_categories(run, small_blocks, policy, kept):
    name = answers("t.csv", np.where(IS_GAP, "NA", ANSWERS))
    call = ["--categorical", "auto", "--missing", policy, "-k", 2, "--save-model", "m.npz"]
    scores = run("reduce", name, *call, "--report", "r.json")
    assert variances_of(report_of(scores)) == pytest.approx(mca(kept)[:2])
    assert run("transform", "m.npz", name).rows == scores.rows
    if policy == "drop-rows":
        assert list(scores.numbers()[:, 0]) == list(np.flatnonzero(~IS_GAP.any(axis=1)) + 1)


@pytest.mark.parametrize("steps", [[], ["--log"]])
def test_iterative_filling_reaches_categories(run, steps):
    numbers = np.exp(TRAIT + 0.3 * RANDOM.normal(size=(240, 3))).tolist()
    whole = answers("whole.csv", ANSWERS, numbers)
    gapped = answers("t.csv", np.where(IS_GAP, "", ANSWERS), numbers)
    call = ["--categorical", "auto", "-k", 1, *steps]
    filling = ["--missing", "iterative", "--save-model", "m.npz", "--completed", "c.csv"]
    found = run("reduce", gapped, *call, *filling, "--basis", "b.csv").numbers()
    np.testing.assert_allclose(found, run("reduce", whole, *call).numbers(), atol=1)
    np.testing.assert_allclose(run("transform", "m.npz", gapped).numbers(), found, atol=1e-9)
    assert "=NA" not in open("b.csv").read()  # noqa: SIM115
    if not steps:
        completed = np.loadtxt("c.csv", str, delimiter=",", skiprows=1)[:, :5]
        assert (completed == ANSWERS)[~IS_GAP].all()
        assert (completed == ANSWERS)[IS_GAP].mean() > 0.6


def test_the_summary_counts_the_gaps_that_stay_a_level(run):
    name = answers("t.csv", np.where(IS_GAP, "", ANSWERS))
    said = run("reduce", name, "--categorical", "auto", "-k", 1).err
    assert f"{IS_GAP.sum()} missing cells kept as the level NA" in said


def test_a_row_with_no_known_category_is_not_filled(run):
    cells = ANSWERS.copy()
    cells[7] = "NA"
    call = ["--categorical", "auto", "--missing", "iterative", "-k", 1]
    assert 8 not in run("reduce", answers("t.csv", cells), *call).numbers()[:, 0]


@pytest.mark.parametrize("policy", ["mean", "low", "iterative"])
def test_a_row_with_no_known_feature_is_left_out_and_the_others_numbered(run, store, policy):
    table = np.exp(correlated(600, 3) / 5)
    gapped = np.insert(table, 400, np.nan, axis=0)
    call = [*store(gapped), "--missing", policy, "-k", 1]
    outcome = run("reduce", *call, "--save-model", "m.npz")
    assert "no feature is known" in outcome.err
    for found in (outcome, run("transform", "m.npz", *store(gapped))):
        numbers, scores = found.numbers(header=False).T
        assert list(numbers) == [*range(1, 401), *range(402, 602)]
        np.testing.assert_allclose(scores, lapack(table)[1][:, 0], atol=1e-9)


def test_a_sample_with_no_call_is_left_out(run):
    calls = np.random.default_rng(0).binomial(2, 0.4, (12, 40)).astype(float)
    calls[3] = np.nan
    assert "s3" not in [row[1] for row in run("reduce", fileset("g", calls), "-k", 1).rows]


def test_a_pipe_leaves_an_empty_row_out_and_says_so(run):
    name = write("t.csv", csv_text("abc", *TABLE))
    run("reduce", name, "--missing", "mean", "-k", 1, "--save-model", "m.npz")
    outcome = spawn("transform", "m.npz", stdin=b"a,b,c\n1,2,3\nNA,NA,NA\n4,,6\n")
    assert len(outcome.rows) == 3
    assert "no longer line up" in outcome.err


def test_the_estimator_refuses_a_row_that_it_would_lose():
    gapped = np.insert(TABLE, 2, np.nan, axis=0)
    fitted = pcatool.PCA(1, missing="mean").fit(TABLE)
    for use in (fitted.transform, pcatool.PCA(1, missing="mean").fit):
        with pytest.warns(pcatool.PcaWarning), pytest.raises(ValueError, match="every feature"):
            use(gapped)


@pytest.mark.parametrize("blank", [";;", ";;,,,", ",,,", '"";"";""'])
def test_rows_of_bare_separators_are_counted_or_warned_of(run, blank):
    lines = csv_text("abc", *TABLE, delimiter=";").splitlines()
    name = write("t.csv", "\n".join([*lines[:4], blank, blank, "", *lines[4:], blank, ""]))
    numbered = run("reduce", name, name, "--missing", "drop-rows", "-k", 1)
    once = [1, 2, 3, *range(6, 23)]
    assert list(numbered.numbers()[:, 0]) == [*once, *(22 + row for row in once)]
    assert "warning" not in numbered.err + run("explain-variance", name).err
    plain = run("reduce", name, "-k", 1, "--save-model", "m.npz")
    np.testing.assert_allclose(plain.numbers(), lapack(TABLE)[1][:, :1])
    for outcome in (plain, run("transform", "m.npz", name)):
        assert "2 rows of bare separators" in outcome.err


@pytest.mark.parametrize(
    ("steps", "take"), [("--log", np.log), ("--log1p", np.log1p), ("--normalize-rows clr", np.log)]
)
def test_iterative_filling_is_on_the_scale_of_a_later_logarithm(run, store, steps, take):
    random = np.random.default_rng(2)
    logs = random.normal(size=(300, 2)) @ random.normal(size=(2, 10)) + 9
    whole = np.exp(logs + 0.05 * random.normal(size=logs.shape))
    gapped = np.where(random.random(whole.shape) < 0.1, np.nan, whole)
    call = [*steps.split(), "--missing", "iterative", "-k", 2, "--completed", "c.csv"]
    assert run("reduce", *store(gapped), *call).code == 0
    completed = np.loadtxt("c.csv", delimiter=",")
    assert np.quantile(abs(take(completed) - take(whole))[np.isnan(gapped)], 0.9) < 0.2
    assert (completed == whole)[~np.isnan(gapped)].all()


@pytest.mark.parametrize("rule", ["kaiser", "broken-stick"])
def test_rules_for_k_count_dimensions_and_not_levels(run, rule):
    cells = np.array(["no", "yes"])[(correlated(300, 12, seed=4) > 5) * 1]
    shares = mca(cells)[:12] / 12
    bars = (
        np.full(12, 1 / 12) if rule == "kaiser" else np.cumsum(1 / np.arange(12, 0, -1))[::-1] / 12
    )
    call = ["--categorical", "auto", "--choose", rule, "--json"]
    found = run("explain-variance", answers("t.csv", cells), *call).json
    assert len(found["components"]) == max(np.argmin(shares > bars), 1)

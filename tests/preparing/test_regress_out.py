"""--regress-out and --preserve, against least squares in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from helpers import correlated, lapack, report_of, variances_of

import pcatool

RANDOM = np.random.default_rng(2)
ROWS = 90
BATCH = RANDOM.choice(3, ROWS, p=[0.6, 0.3, 0.1])
GROUP = (RANDOM.random(ROWS) < 0.2 + 0.3 * BATCH) * 1  # unbalanced, so --preserve matters
AGE = RANDOM.uniform(20, 60, ROWS).round(1)
VALUES = correlated(ROWS, 6) + np.column_stack([BATCH**2, GROUP, AGE / 9]) @ correlated(3, 6, 1)
CONTRASTS = np.array([[1, 0], [0, 1], [-1, -1]])[BATCH]


def corrected(values, removed, preserved=(), fitted=slice(None)):
    design = np.column_stack([removed, np.ones(len(values)), *preserved])
    effects = np.linalg.lstsq(design[fitted], values[fitted], rcond=None)[0]
    return values - removed @ effects[: removed.shape[1]]


def frame(**labels):
    return pd.DataFrame(VALUES, columns=list("uvwxyz")).assign(**labels)


def written(name="t.csv", **labels):
    frame(**labels).to_csv(name, index=False)
    return name


def test_fitted_and_new_rows_lose_their_batch_on_every_store(run, store):
    table, fitted = np.column_stack([VALUES, BATCH + 1, AGE, GROUP + 1]), slice(-1)
    options = ["--regress-out", "7,8", "--preserve", "9", "--no-center", "--save-model", "m.npz"]
    outcome = run("reduce", *store(table[fitted]), *options, "--reconstruction", "back.csv")
    removed = np.column_stack([CONTRASTS, AGE - AGE[fitted].mean()])
    prepared = corrected(VALUES, removed, [GROUP], fitted)
    expected = prepared @ np.linalg.svd(prepared[fitted])[2].T
    np.testing.assert_allclose(abs(outcome.numbers(False, 3)), abs(expected[fitted]), atol=1e-7)
    np.testing.assert_allclose(np.loadtxt("back.csv", delimiter=","), table[fitted], atol=1e-7)
    new = run("transform", "m.npz", *store(table[-1:], "new")).numbers(False, 3)
    np.testing.assert_allclose(abs(new), abs(expected[-1:]), atol=1e-7)


def test_new_rows_need_only_the_labels_that_go():
    table = frame(site=np.array(list("abc"))[BATCH], arm=np.array(["drug", "placebo"])[GROUP])
    fit = pcatool.fit(table, 2, regress_out="site", preserve="arm", top=4)
    prepared = corrected(VALUES, CONTRASTS, [GROUP])
    expected = lapack(prepared[:, np.sort(np.argsort(-prepared.var(axis=0))[:4])])[1][:1, :2]
    np.testing.assert_allclose(fit.transform(table[:1].drop(columns="arm")), expected)
    with pytest.raises(pcatool.PcaError, match="no column 'site'"):
        fit.transform(table.drop(columns="site"))
    with pytest.raises(pcatool.PcaError, match="not seen the level 'd'"):
        fit.transform(table.assign(site="d"))


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        (BATCH * 10, "3 levels"),
        (np.arange(ROWS) % 20, "20 levels"),
        (np.arange(ROWS) % 21, "a covariate"),
        (BATCH / 2, "a covariate"),
        (2e9 + np.arange(ROWS), "a covariate"),
    ],
)
def test_a_few_repeated_whole_numbers_are_levels(run, label, kind):
    report = report_of(run("reduce", written(b=label), "--regress-out", "b", "--report", "r.json"))
    assert f"b ({kind}) regressed out" in report["steps"]
    design = label[:, None] == np.unique(label)[1:] if "levels" in kind else label - label.mean()
    expected = lapack(corrected(VALUES, design.reshape(ROWS, -1) * 1.0))[0]
    np.testing.assert_allclose(variances_of(report), expected)


def test_whole_numbers_that_seldom_repeat_are_a_covariate():
    fit = pcatool.fit(frame()[:8].assign(b=[31, 45, 45, 52, 60, 61, 38, 29]), 1, regress_out="b")
    assert "b (a covariate) regressed out" in fit.report["steps"]


def test_labels_that_go_may_repeat_each_other():
    lanes = 2 * BATCH + np.arange(ROWS) % 2
    both = pcatool.fit(frame(a=BATCH, b=lanes, g=GROUP), 2, regress_out="a,b", preserve="g")
    alone = pcatool.fit(frame(b=lanes, g=GROUP), 2, regress_out="b", preserve="g")
    np.testing.assert_allclose(both.variances, alone.variances)


def test_frequencies_equal_repeated_rows():
    times = np.arange(ROWS) % 3 + 1
    fit = pcatool.fit(frame(b=BATCH, n=times), 2, regress_out="b", frequencies="n")
    expected = corrected(*(np.repeat(rows, times, axis=0) for rows in (VALUES, CONTRASTS)))
    np.testing.assert_allclose(fit.variances, lapack(expected)[0][:2])


def test_the_batch_is_not_taken_for_a_category():
    table = frame(site=np.array(list("abc"))[BATCH], arm=np.array(["drug", "placebo"])[GROUP])
    assert (
        "arm as 2 levels"
        in pcatool.fit(table, 2, regress_out="site", categorical="auto").report["steps"]
    )


def test_dispersion_ranks_rare_counts_whose_mean_went_below_zero():
    counts = np.hstack([RANDOM.poisson(3, (ROWS, 30)), np.eye(ROWS)])
    table = pd.DataFrame(counts).rename(columns="g{}".format).assign(b=BATCH, g=AGE)
    options = {"log1p": True, "top": 5, "top_by": "dispersion"}
    assert len(pcatool.fit(table, 1, regress_out="b", preserve="g", **options).features) == 5


@pytest.mark.parametrize(
    ("labels", "mentions"),
    [
        ({"b": BATCH, "g": BATCH > 0}, ["'b' is confounded with 'g'"]),
        ({"b": BATCH > 0, "g": BATCH}, ["confounded"]),
        ({"b": BATCH, "g": np.where(BATCH == 2, 2, GROUP)}, ["confounded"]),
        ({"b": [f"s{row}" for row in range(ROWS)], "g": GROUP}, ["tells all the rows apart"]),
        ({"b": "one", "g": GROUP}, ["only one level"]),
        ({"b": ["", *"ab" * 44, "a"], "g": GROUP}, ["t.csv", "line 2", "missing"]),
        ({"b": BATCH, "g": [*AGE[1:], np.nan]}, ["line 91", "missing"]),
    ],
)
def test_a_design_that_cannot_be_fitted_is_refused(run, labels, mentions):
    run("reduce", written(**labels), "--regress-out", "b", "--preserve", "g").fails(1, *mentions)


def test_gaps_that_are_left_open_are_refused(run):
    table = written(b=BATCH, u=[np.nan, *VALUES[1:, 0]])
    options = ["--regress-out", "b", "--scale", "--missing", "pairwise"]
    run("reduce", table, *options).fails(1, "gaps", "drop-rows")


def test_a_level_of_one_row_is_warned_of(run):
    outcome = run("reduce", written(b=["c", *"ab" * 44, "a"]), "--regress-out", "b")
    assert outcome.code == 0
    assert "only one row at 'c'" in outcome.err


def test_lists_that_make_no_sense_are_refused(run):
    run("reduce", "absent.csv", "--preserve", "g").fails(2, "give both")
    run("reduce", written(b=BATCH), "--regress-out", "b", "--preserve", "b").fails(2, "both")
    run("reduce", "t.csv", "--regress-out", "batch").fails(2, "batch")


def test_log_ratios_still_have_one_dimension_fewer_once_a_batch_is_out(run):
    """Kaiser's rule compares with the mean of the three variances, not with a quarter of all."""
    axes = np.linalg.qr(np.column_stack([np.ones(4), np.eye(4)[:, :3]]))[0][:, 1:]
    design = np.column_stack([np.ones(ROWS), CONTRASTS, VALUES[:, :3]])
    scores = np.linalg.qr(design)[0][:, 3:] * np.sqrt([0.5, 0.3, 0.2])
    parts = pd.DataFrame(np.exp(scores @ axes.T), columns=list("wxyz"))
    parts.assign(batch=np.array(list("abc"))[BATCH]).to_csv("t.csv", index=False)
    options = ["--normalize-rows", "clr", "--regress-out", "batch", "--choose", "kaiser", "--json"]
    report = run("explain-variance", "t.csv", *options).json
    assert [component["ratio"] for component in report["components"]] == pytest.approx([0.5])


@pytest.mark.parametrize("command", ["associate", "permanova"])
def test_a_test_of_what_was_preserved_is_qualified(run, command):
    table = written(site=np.array(list("abc"))[BATCH], arm=np.array(["drug", "placebo"])[GROUP])
    call = [command, table, "--regress-out", "site"]
    assert "p-values are too small" in run(*call, "--preserve", "arm").err
    assert "p-values" not in run(*call).err

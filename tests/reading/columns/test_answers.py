"""Answers that are saved as words."""

import numpy as np
import pandas as pd
import pytest
from conftest import spawn
from helpers import lapack

import pcatool

AGREE, OFTEN = "Disagree,Neutral,Agree", "None,Rarely,Neutral,Often"
BOTH = ["--answers", AGREE, "--answers", OFTEN]


@pytest.fixture
def survey():
    """The table in words, and its features in numbers."""
    random = np.random.default_rng(0)
    codes = np.column_stack([random.integers(1, top, 120) for top in (4, 4, 90, 4, 5, 5)])
    codes[codes[:, 1] == 2, 1] = 3
    frame = pd.DataFrame(codes, columns=["a", "b", "income", "c", "d", "e"])
    for names, scale in (("abc", AGREE), ("de", OFTEN)):
        for name in names:
            frame[name] = np.array(scale.split(","))[frame[name] - 1]
    frame.loc[::7, "a"] = frame["a"][::7].str.upper()
    frame.insert(0, "who", [f"p{row}" for row in range(120)])
    frame["remark"] = ["Agree", *(f"remark {row}" for row in range(119))]
    frame.to_csv("t.csv", index=False)
    return frame, codes


@pytest.mark.parametrize("way", ["plain", "spilled", "cluster", "parquet", "stacked"])
def test_words_become_their_places_on_their_own_scale(run, request, survey, small_blocks, way):
    frame, codes = survey
    frame.to_parquet("t.parquet")
    frame[:50].to_csv("first.csv", index=False)
    frame[50:].iloc[:, ::-1].to_csv("rest.csv", index=False)
    source = {
        "spilled": ["t.csv", "--memory", "20K"],
        "parquet": ["t.parquet"],
        "stacked": ["first.csv", "rest.csv"],
    }.get(way, ["t.csv"])
    source += request.getfixturevalue("cluster") if way == "cluster" else []
    outcome = run("reduce", *source, *BOTH, "--scale", "-f", "csv")
    assert outcome.rows[0][:3] == ["who", "remark", "PC1"]
    np.testing.assert_allclose(outcome.numbers(labels=2), lapack(codes, True)[1], atol=1e-9)


def test_a_model_keeps_each_columns_scale(run, survey):
    frame, codes = survey
    scores = run("reduce", "t.csv", *BOTH, "-k", 2, "--save-model", "m.npz").numbers(labels=2)
    piped = spawn("transform", "m.npz", stdin=frame[:3].to_csv(index=False).encode())
    np.testing.assert_allclose(piped.numbers(labels=2), scores[:3])
    np.testing.assert_allclose(pcatool.load("m.npz").transform(codes), scores)
    frame.loc[1, "c"] = ""
    spawn("transform", "m.npz", stdin=frame[:3].to_csv(index=False).encode()).fails(
        1, "line 3", "'c'"
    )


def test_a_model_of_numbers_takes_new_rows_in_words(run, survey):
    frame, codes = survey
    fit = pcatool.fit(pd.DataFrame(codes, columns=frame.columns[1:7]), 2)
    fit.save("m.npz")
    found = run("transform", "m.npz", "t.csv", *BOTH).numbers(labels=2)
    np.testing.assert_allclose(found, fit.transform(codes))
    np.testing.assert_allclose(
        pcatool.fit(frame, 2, answers=[AGREE, OFTEN]).variances, fit.variances
    )


def test_the_column_lists_still_choose(run, survey):
    def features(*options):
        return [row[0] for row in run("loadings", "t.csv", *BOTH, *options).rows[1:]]

    assert features("-l", "a", "-x", "e") == ["b", "income", "c", "d"]
    assert features("-c", "b-c") == ["b", "income", "c"]
    run("reduce", "t.csv", *BOTH, "-c", "who,a").fails(1, "'p0' is not among the answers")
    roles = {c["name"]: c["role"] for c in run("inspect", "t.csv", *BOTH, "--json").json["columns"]}
    assert (roles["a"], roles["who"]) == ("feature", "label")


def test_a_word_on_no_scale_is_an_error_until_it_is_missing(run, survey):
    frame, _ = survey
    frame.loc[40, "b"] = "No idea"
    frame.to_csv("t.csv", index=False)
    run("reduce", "t.csv", *BOTH).fails(1, "line 42", "'b'", "--na='No idea'")
    run("reduce", "t.csv", *BOTH, "--na", "No idea").fails(1, "1 missing cell", "line 42")


def test_none_is_an_answer_even_where_it_is_the_only_one(run, survey):
    survey[0].assign(e="None").to_csv("t.csv", index=False)
    assert run("explain-variance", "t.csv", *BOTH, "--json").json["features"] == 6


def test_of_two_scales_that_fit_the_shorter_is_taken_with_a_warning_if_in_doubt(run, survey):
    options = ["-c", "a,b,c", "--answers", "Hate,Disagree,Neutral,Agree", "--answers", AGREE]
    outcome = run("reduce", "t.csv", *options, "--save-model", "m.npz")
    np.testing.assert_allclose(pcatool.load("m.npz").mean, survey[1][:, [0, 1, 3]].mean(axis=0))
    assert outcome.err.count("several of the --answers") == 1
    assert "'b'" in outcome.err


def test_shared_words_are_pointed_out(run, survey):
    run("reduce", "t.csv", "-x", "income").fails(1, "'a', 'b', 'c'", "'neutral'", "--answers")
    run("reduce", "t.csv", "-c", "a,c").fails(1, "--answers")
    assert "--answers" in run("reduce", "t.csv").err
    assert "--answers" not in run("reduce", "t.csv", "-l", "a,b,c").err
    assert "--answers" not in run("reduce", "t.csv", "-x", "a,b,c").err


def test_a_word_may_have_a_comma(run):
    pd.DataFrame({"a": ["No", "Yes, often", "No"], "b": [1.5, 2, 4]}).to_csv("t.csv", index=False)
    assert pcatool.fit("t.csv", answers='No, "Yes, often"').mean[0] == pytest.approx(4 / 3)


@pytest.mark.parametrize(
    ("options", "code"),
    [(["Agree"], 2), (["a,A"], 2), (["a,,b"], 2), ([AGREE, "-T"], 2), (["x,y"], 1)],
)
def test_useless_scales_are_refused(run, survey, options, code):
    run("reduce", "t.csv", "--answers", *options).fails(code, "--answers")

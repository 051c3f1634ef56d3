"""SPSS and Stata files."""

import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from conftest import spawn
from helpers import Read, write

ANSWERS = np.random.default_rng(0).integers(1, 6, (700, 2)).astype(float)
FRAME = pd.DataFrame({
    "id": 10.0**12 + 3 * np.arange(700), "town": "Malmö", "seen": datetime.date(2024, 1, 2),
    "q1": ANSWERS[:, 0], "q2": ANSWERS[:, 1],
})  # fmt: skip
WORDS = {"q1": {1: "never", 5: "always"}}


def sav(**options):
    frame = FRAME.copy()
    frame.loc[[3, 600], "q1"] = [99, -8]
    codes = {"q1": [99, {"lo": -9, "hi": -1}]}
    pyreadstat.write_sav(frame, "t", missing_ranges=codes, variable_value_labels=WORDS, **options)
    return "t"


def dta(version):
    frame = FRAME.astype({"q1": object})
    frame.loc[[3, 600], "q1"] = "a"
    pyreadstat.write_dta(frame, "t", version=version, missing_user_values={"q1": ["a"]})
    return "t"


@pytest.mark.parametrize(
    "make", [sav, lambda: sav(compress=True), lambda: sav(row_compress=True), lambda: dta(15)]
)
def test_answers_are_codes_and_the_codes_for_missing_are_missing(run, make):
    found, expected = Read(make()), ANSWERS.copy()
    expected[[3, 600], 0] = np.nan
    np.testing.assert_array_equal(found.values, expected)
    last = {name: texts[-1] for name, texts in found.labels.items()}
    assert last == {"id": "1000000002097", "town": "Malmö", "seen": "2024-01-02"}
    run("reduce", write("cut", Path("t").read_bytes()[:-600])).fails(1, "cut short")


def test_an_old_stata_file_through_a_pipe():
    FRAME[["q1", "q2"]].to_stata("t", version=114, write_index=False)
    report = spawn("explain-variance", "--json", stdin=Path("t").read_bytes()).json
    assert report["total_variance"] == pytest.approx(ANSWERS.var(axis=0, ddof=1).sum())


@pytest.mark.parametrize("rows", [255, 256, 257])
@pytest.mark.parametrize(
    "save",
    [pyreadstat.write_dta, pyreadstat.write_sav, partial(pyreadstat.write_sav, compress=True)],
)
def test_no_row_is_lost_or_repeated_where_the_first_look_ends(save, rows):
    save(FRAME[:rows], "t")
    np.testing.assert_array_equal(Read("t").values, ANSWERS[:rows])

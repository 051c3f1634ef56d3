"""--out-dir loses nothing, and never mixes two runs."""

import json
import os
from pathlib import Path

import pytest
from helpers import correlated, write, write_table

import pcatool


@pytest.fixture(autouse=True)
def _table(_in_scratch_folder):
    write_table("t.csv", correlated(30, 4))
    os.mkdir("d")


def contents():
    return {path.name: path.read_bytes() for path in Path("d").iterdir()}


def test_the_users_own_files_stay_and_are_no_obstacle(run):
    mine = dict.fromkeys(
        ("scores-202401.csv", "scores-000000.csv", "notes.txt", "outliers.csv"), b"mine"
    )
    for name, content in mine.items():
        write(f"d/{name}", content)
    for _ in range(2):
        assert run("reduce", "t.csv", "--out-dir", "d", "--basis", "b.csv").code == 0
    written = ["scores.csv", "basis.csv", "reconstruction.csv", "report.json", "model.npz"]
    assert contents().keys() == {*mine, *written}
    assert mine.items() <= contents().items()
    listed = json.loads(Path("d/report.json").read_text())["files"]
    assert sorted(listed) == sorted([*written, os.path.join("..", "b.csv")])


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ("reduce t.csv", "isomap t.csv -k 2", "model.npz"),
        ("outliers t.csv", "reduce t.csv", "outliers.csv"),
        ("reduce t.csv", "reduce t.csv -f parquet", "scores.csv"),
        ("reduce t.csv", "reduce t.tsv", "scores.csv"),
        ("reduce t.csv --report d/page.txt", "reduce t.csv", "page.txt"),
    ],
)
def test_results_that_would_be_left_over_are_named_before_the_work(run, first, second, left):
    write_table("t.tsv", correlated(30, 4), delimiter="\t")
    assert run(*first.split(), "--out-dir", "d").code == 0
    before = contents()
    run(*second.split(), "--out-dir", "d").fails(2, left)
    assert contents() == before


def test_the_report_can_repeat_the_run(run):
    write("u.csv", "A title\n" + Path("t.csv").read_text())
    call = ["explain-variance", "t.csv", "u.csv", "--whiten", "--seed", "4", "-x", "f4", "--json"]
    report = run(*call).json
    assert report["command"] == " ".join(["pcatool", *call])
    assert (report["version"], report["inputs"]) == (pcatool.__version__, ["t.csv", "u.csv"])
    assert report["passed_over"] == [{"file": "u.csv", "line": 1, "text": "A title"}]
    assert (report["whitened"], report["seed"], report["exclude"]) == (True, 4, ["f4"])

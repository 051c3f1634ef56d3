"""-h fits a screen or two, and no help lists a value that its command refuses."""

import re

import pytest
from conftest import SAMPLES

from pcatool.cli.command import Command
from pcatool.cli.commands import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_the_short_help_is_short_and_the_long_one_whole(run, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    brief, whole = run(command, "-h").out, run(command, "--help").out
    assert len(brief.splitlines()) <= 60
    assert f"pcatool {command} --help" in brief
    assert all(declared.flag in whole for declared in Command(command, []).options)


@pytest.mark.parametrize(
    ("command", "flag", "value"),
    [
        ("reduce", "--missing", "project"),
        ("reduce", "--matrix", "covariance"),
        ("ica", "--kind", "outliers"),
        ("factor", "--scale-by", "pareto"),
        ("isomap", "--kind", "biplot"),
    ],
)
def test_a_refused_value_is_not_listed(run, command, flag, value):
    run(command, SAMPLES / "plants.csv", "-k", 2, "--plot", "p.png", flag, value).fails(2)
    entry = re.search(rf"(?s)\n  {flag} .*?(?=\n  -|\n\n)", run(command, "--help").out)[0]
    assert value not in entry

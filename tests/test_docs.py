"""The documentation's commands run, and it mentions every option."""

import importlib.util
import os
import re
from pathlib import Path

import pytest
from conftest import ROOT, SAMPLES, shell

from pcatool.cli.commands import COMMANDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def _beside_the_samples(_in_scratch_folder):
    os.symlink(SAMPLES, "sample_data")


def test_the_walkthrough_runs_and_finds_what_it_says():
    outcome = shell("set -e\n" + "".join(code_blocks("docs/walkthrough.md", "sh")))
    assert outcome.code == 0, outcome.err
    assert re.search(r"^PC1\t[\d.]+\t0\.95", outcome.out, re.MULTILINE)
    assert "k = 2, 90.66%" in outcome.err
    flagged = dict(re.findall(r"^(P\d+),.*,1,(\w+)$", outcome.out, re.MULTILINE))
    assert flagged["P042"] == "leaf_width_mm"
    assert len(flagged) <= 5
    assert re.search(r"^habitat,,RC1,R2,0\.79", outcome.out, re.MULTILINE)
    assert re.search(r"^P139,meadow,.*,1$", outcome.out, re.MULTILINE)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/methods.md", "docs/meaning.md", "docs/trust.md"]
)
def test_the_examples_run(page):
    lines = [x for block in code_blocks(page, "sh") for x in block.splitlines() if "pip " not in x]
    outcome = shell("set -e\n" + "\n".join(lines))
    assert outcome.code == 0, outcome.err
    assert outcome.err.count("retained") >= 4


def test_the_questionnaire_has_the_figures_that_its_page_gives():
    outcome = shell("set -e\n" + "".join(code_blocks("docs/questionnaires.md", "sh")))
    assert "k = 3, 43.85%" in outcome.err
    assert Path("factors.xlsx").exists()


def test_the_smokers_have_their_published_inertia():
    outcome = shell("set -e\n" + "".join(code_blocks("docs/correspondence.md", "sh")))
    assert outcome.code == 0, outcome.err
    assert "k = 2, 99.51% of the inertia" in outcome.err


def test_the_python_example_runs():
    names = {}
    exec("".join(code_blocks("docs/python.md", "python")), names)
    assert names["accuracy"] > 0.95
    assert (names["scores"].shape, names["rows"].shape) == ((6, 2), (6, 6))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(run, command):
    options = set(re.findall(r"(?<![\w-])--[a-z0-9-]+", run(command, "--help").out)) - {"--help"}
    documented = "".join(page.read_text("utf-8") for page in PAGES)
    assert {option for option in options if option not in documented} == set()


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


def test_the_samples_are_what_their_script_makes(tmp_path):
    spec = importlib.util.spec_from_file_location("samples", SAMPLES / "make_samples.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    script.write_all(tmp_path)
    for made in Path().glob("*.*"):
        assert made.read_text() == (SAMPLES / made.name).read_text()

import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import SAMPLES
from helpers import correlated, lapack, write, write_table

from pcatool.results.figures import points

PLANTS = SAMPLES / "plants.csv"
VARIANCES = lapack(np.loadtxt(PLANTS, delimiter=",", skiprows=1, usecols=range(2, 8)), True)[0]
AXES = [f"PC{index + 1} ({variance / 6:.1%})" for index, variance in enumerate(VARIANCES)]
HOSTILE = ["<img src=x onerror=window.hit=1>", "</script><b>$x^2$", "_under $5 & $6"]


def texts_of(picture):
    return [
        text.text for text in ElementTree.parse(picture).iter("{http://www.w3.org/2000/svg}text")
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--kind scree", ["cumulative", "6"]),
        ("--kind scree -k 2", ["not kept"]),
        ("--kind scores", [AXES[0], "habitat", "alpine"]),
        ("--kind scores --axes 2", [AXES[1], "meadow"]),
        ("--kind scores --axes 1,2,3 --color height_cm", [AXES[2], "height_cm"]),
        ("--kind biplot", ["stem_mm", "forest"]),
        ("--kind loadings", ["leaf_width_mm", AXES[1]]),
        ("--kind outliers", ["P042"]),
        ("--kind reconstruction", ["height_cm", "leaf_length_mm"]),
        ("", ["Biplot"]),
    ],
)
def test_each_kind_of_picture_shows_its_subject(run, options, expected):
    assert run("plot", PLANTS, "--scale", "-o", "p.svg", *options.split()).code == 0
    assert set(expected) <= set(texts_of("p.svg"))


@pytest.mark.parametrize(
    ("name", "start"), [("p.png", b"\x89PNG"), ("p.pdf", b"%PDF"), ("p.svg", b"<?xml")]
)
def test_pictures_follow_their_extension_and_repeat_exactly(run, name, start):
    def drawn():
        run("reduce", SAMPLES / "testSet.txt", "-k", 1, "--plot", name)
        return Path(name).read_bytes()

    assert drawn().startswith(start)
    assert drawn() == drawn()


def test_two_columns_get_the_textbook_picture(run):
    run("plot", SAMPLES / "testSet.txt", "-o", "p.svg")
    assert "original" in texts_of("p.svg")


@pytest.mark.parametrize(
    ("call", "title"),
    [
        (["factor", "-k", 2], "Loadings"),
        (["ica"], "Scores along the rows"),
        (["isomap", "-k", 2, "--neighbors", 30], "Scores"),
    ],
)
def test_each_method_draws_what_suits_it(run, call, title):
    assert run(*call, PLANTS, "--scale", "--plot", "p.svg", "--report", "r.html").code == 0
    assert title in texts_of("p.svg")
    assert "How this was made" in Path("r.html").read_text()


def test_a_large_table_is_sampled_but_keeps_its_oddest_row(run, monkeypatch, small_blocks):
    monkeypatch.setattr(points.Wanted, "most_rows", 100)
    table = correlated(5000, 4)
    table[4321] += 60
    run("plot", write_table("t.csv", table), "--kind", "outliers", "-o", "p.svg")
    assert "row 4322" in texts_of("p.svg")
    assert any("of the 5,000 rows" in text for text in texts_of("p.svg"))


def test_markup_in_labels_stays_text(run):
    run(
        "plot",
        write_table("t.csv", correlated(9, 3), labels=HOSTILE[1:] * 4 + ["z"]),
        "-o",
        "p.svg",
    )
    assert set(HOSTILE[1:]) <= set(texts_of("p.svg"))


def test_a_missing_font_is_named(run, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    outcome = run("plot", write("t.csv", "高,b,c\n1,2,3\n4,1,1\n2,2,9\n"), "-o", "p.png")
    assert "Noto Sans CJK" in outcome.err


def test_wrong_axes_or_colours_are_refused(run):
    run("plot", PLANTS, "--scale", "-k", 2, "--axes", "1,3", "-o", "p.png").fails(2, "--axes")
    run("plot", PLANTS, "--scale", "--color", "size", "-o", "p.png").fails(2, "'size'")
    assert os.listdir() == []


def test_a_colour_is_the_column_of_that_very_name(run):
    Path("c.csv").write_text(
        "min,xmin,z\n" + "".join(f"{i}.5,{i % 7},{i % 3}\n" for i in range(30))
    )
    assert run("plot", "c.csv", "--kind", "scores", "--color", "min", "-o", "c.svg").code == 0
    assert ">min<" in Path("c.svg").read_text()

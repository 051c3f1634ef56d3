import os
import re
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT, SAMPLES
from helpers import correlated, lapack, write, write_table

from pcatool.errors import UsageError
from pcatool.results.figures import points
from pcatool.results.figures.colouring import Column, Grouping, Scale, usual_column
from pcatool.results.figures.options import Drawing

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
        ("--kind circle --axes 1,3", ["stem_mm", AXES[2]]),
        ("--kind profile", ["water_pct", *AXES[:3]]),
        ("--kind pairs", AXES[:4]),
        ("--kind series -k 2", ["row", *AXES[:2]]),
        ("--kind control", ["T²", "Q", "P042"]),
        ("--kind loadings -k 3", AXES[:3]),
        ("--axes 1,2,4,5", ["Scores in pairs", AXES[4]]),
        ("--axes -2,1 --title Plants", [f"−{AXES[1]}", "Plants"]),
        ("--color stem_mm --shape habitat --ellipses", ["stem_mm", "alpine"]),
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


@pytest.mark.parametrize(("position", "name"), [(1, "a"), (2, "kind"), (4, "c"), (5, "site")])
def test_a_colours_position_is_counted_in_the_input(run, position, name):
    rows = (f"{i}.5,k{i % 2},{i % 7}.5,{i % 5}.5,s{i % 3}\n" for i in range(30))
    write("c.csv", "a,kind,b,c,site\n" + "".join(rows))
    call = ("plot", "c.csv", "-x", "b", "--kind", "scores", "-o", "c.svg", "--color")
    assert run(*call, position).code == 0
    assert set(texts_of("c.svg")) & {"a", "kind", "c", "site"} == {name}
    run(*call, 3).fails(2, "'3'", "-l")


@pytest.mark.parametrize("kind", ["outliers", "control"])
def test_a_picture_of_outliers_flags_a_cluster_that_would_hide_itself(run, kind, small_blocks):
    table = np.random.default_rng(0).normal(size=(100, 4))
    table[:15] += 20
    path = write_table("t.csv", table)
    flags = [row[2] == "1" for row in run("outliers", path, "-k", 2).rows[1:]]
    assert all(flags[:15])
    call = ("plot", path, "-k", 2, "--kind", kind, "-o", "p.svg")
    assert "15 rows left out" in run(*call).err
    assert f"{sum(flags)} of 100 rows are flagged." in texts_of("p.svg")
    assert "left out" not in run(*call, "--no-robust").err


def test_a_colour_is_the_column_of_that_very_name(run):
    Path("c.csv").write_text(
        "min,xmin,z\n" + "".join(f"{i}.5,{i % 7},{i % 3}\n" for i in range(30))
    )
    assert run("plot", "c.csv", "--kind", "scores", "--color", "min", "-o", "c.svg").code == 0
    assert ">min<" in Path("c.svg").read_text()


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ("--kind biplot --axes 1", "takes 2"),
        ("--kind scree --axes 1,2", "leave out --axes"),
        ("--kind circle -k 1", "-k 2"),
        ("--axes 1,-1", "different"),
        ("--size 7", "7x5"),
        ("--size 40x40 --dpi 600", "pixels"),
        ("--shape plant", "use --color"),
        ("--color stem_mm --ellipses", "needs groups"),
    ],
)
def test_options_that_make_no_sense_are_refused_by_name(run, options, mention):
    run("plot", PLANTS, "--scale", "-o", "p.png", *options.split()).fails(2, mention)


def test_a_kind_that_the_method_lacks_is_refused(run):
    call = ("isomap", PLANTS, "--scale", "-k", 2, "--neighbors", 30, "--plot", "p.png")
    run(*call, "--kind", "circle").fails(2, "--kind circle needs loadings")


def test_options_are_not_ignored_in_silence(run):
    outcome = run("plot", PLANTS, "--scale", "--kind", "scree", "--ellipses", "-o", "p.svg")
    assert "no use for --ellipses" in outcome.err
    Drawing().check_is_used(False)
    Drawing(names=False).check_is_used(True)
    with pytest.raises(UsageError, match="--names, --dpi"):
        Drawing(names=False, dpi=90).check_is_used(False)


def test_the_size_and_the_pixels_are_as_asked(run):
    run("plot", PLANTS, "--scale", "--size", "3.5x2.5", "--dpi", 100, "-o", "p.png")
    assert np.frombuffer(Path("p.png").read_bytes()[16:24], ">u4").tolist() == [350, 250]


def test_loadings_keep_the_order_of_the_columns(run):
    run("plot", PLANTS, "--scale", "--kind", "loadings", "-o", "p.svg")
    features = PLANTS.read_text().splitlines()[0].split(",")[2:]
    assert [text for text in texts_of("p.svg") if text in features] == features


def test_a_biplot_has_the_strongest_feature_of_each_axis(run):
    random = np.random.default_rng(0)
    table = 5 * random.normal(size=(200, 1)) + 0.1 * random.normal(size=(200, 30))
    table[:, 17] = 2 * random.normal(size=200)
    header = ",".join(f"f{index}" for index in range(30))
    np.savetxt("t.csv", table, delimiter=",", header=header, comments="")
    run("plot", "t.csv", "--kind", "biplot", "-o", "p.svg")
    assert {"f17"} < {text for text in texts_of("p.svg") if re.fullmatch(r"f\d+", text)}


def test_components_and_rows_have_whole_ticks(run):
    path = write_table("t.csv", 100 * correlated(3, 2))
    for kind in ("scree", "series"):
        run("plot", path, "--kind", kind, "-o", "p.svg")
        assert {"1", "2"} <= set(texts_of("p.svg"))
        assert "1.5" not in texts_of("p.svg")


def test_a_long_line_keeps_every_spike(run, monkeypatch, small_blocks):
    monkeypatch.setattr(points.Wanted, "most_rows", 100)
    monkeypatch.setattr(points, "STRETCHES", 50)
    gathered, gather = [], points.Points.__init__

    def keeping(self, *arguments):
        gather(self, *arguments)
        gathered.append(self)

    monkeypatch.setattr(points.Points, "__init__", keeping)
    table, spikes = correlated(5000, 3), np.arange(50, 5000, 130)
    table[spikes] += 40 * np.linalg.svd(table - table.mean(axis=0), False)[2][0]
    run("plot", write_table("t.csv", table), "--kind", "series", "-k", 1, "-o", "p.svg")
    assert set(spikes + 1) <= set(gathered[-1].numbers)
    assert len(gathered[-1].numbers) < 500


def test_categories_are_points_and_can_colour(run):
    call = ("plot", PLANTS, "--categorical", "habitat", "--color", "habitat", "-o", "p.svg")
    assert run(*call).code == 0
    assert {"habitat=alpine", "alpine", "stem_mm"} <= set(texts_of("p.svg"))


def test_thirty_groups_differ_and_the_rest_have_no_groups_colour():
    cells = [f"g{group}" for group in range(35) for _ in range(3 if group < 30 else 2)] + [""]
    groups = Column("site", cells).grouping.groups
    assert [g.name for g in groups] == [*(f"g{n}" for n in range(30)), "(5 more)", "(missing)"]
    assert len({group.color for group in groups}) == 32


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["2024-01-30", "", "2024-02-01"], date(2024, 2, 1)),
        (["1/30/2024", "1/31/2024", "2/1/2024"], date(2024, 2, 1)),
        (["30/1/2024", "31/1/2024", "1/2/2024"], date(2024, 2, 1)),
        (["1/11/2023", "1/12/2023", "1/1/2024", "1/2/2024"], date(2024, 2, 1)),
        (["30.01.2024 08:00", "01.02.2024 00:00"], date(2024, 2, 1)),
        (["2023-12", "2024-01"], date(2024, 1, 1)),
    ],
)
def test_dates_get_a_scale(cells, last):
    scale = Column("day", cells).colouring
    assert scale.numbers[-1] == (last - date(1970, 1, 1)).days
    assert scale.ticks[-1][1].startswith(last.isoformat())


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["0,5", "1,5", "2,5"] * 3, Scale),
        (list(map(str, range(1990, 2015))) * 3, Scale),
        (list(map(str, range(20))) * 3, Grouping),
        (["TRUE", "FALSE", "TRUE"], Grouping),
    ],
)
def test_numbers_get_a_scale_unless_they_are_codes(cells, kind):
    assert isinstance(Column("c", cells).colouring, kind)


def test_the_usual_colour_is_never_an_identifier():
    ids, turns = Column("id", list("12345678")), Column("turn", [f"{n}.5" for n in range(8)])
    assert usual_column([ids]) is None
    assert usual_column([ids, turns]) is turns


def test_new_rows_get_a_control_chart_with_the_tables_count(run):
    table = correlated(400, 6)
    table[300:, 2] += 25
    run("outliers", write_table("a.csv", table[:200]), "-k", 3, "--save-model", "m.npz")
    outcome = run(
        "outliers", write_table("b.csv", table[200:]), "--model", "m.npz", "--plot", "p.svg"
    )
    flagged = sum(row[2] == "1" for row in outcome.rows)
    assert flagged >= 100
    assert {"Control chart", f"{flagged} of 200 rows are flagged."} <= set(texts_of("p.svg"))


def test_a_covariance_has_loadings_but_no_rows_to_draw(run):
    call = (write_table("c.csv", np.cov(correlated(50, 4).T)), "--matrix", "covariance")
    assert run("plot", *call, "-o", "p.svg", "--report", "r.html").code == 0
    assert {"Loadings", "f4"} <= set(texts_of("p.svg"))
    assert re.findall(r'<figure data-kind="(\w+)', Path("r.html").read_text("utf-8")) == [
        "scree",
        "loadings",
        "circle",
    ]
    for kind in ("scores", "outliers"):
        run("plot", *call, "--kind", kind, "-o", "p.svg").fails(2, f"--kind {kind} needs rows")


def test_the_gallery_has_its_commands(run):
    os.symlink(SAMPLES, "sample_data")
    for line in re.findall(r"^pcatool (.*)", (ROOT / "docs/pictures.md").read_text("utf-8"), re.M):
        assert run(*line.split(), *["--dpi", 30] * (".png" in line)).code == 0
    assert set(os.listdir(ROOT / "docs/gallery")) <= set(os.listdir())

"""The page as its readers use it, in Chromium and in Firefox. Tests of one page share it."""

import csv
import io
import re
import shutil
import subprocess
from collections import Counter
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from browsers import window_of
from PIL import Image
from scipy.spatial import ConvexHull
from scipy.stats import f

from pcatool import cli
from pcatool.results.figures import points

ROWS = 90
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "@SUM(1)", "-2+3", '"=2"', "a;=3,b", "-5"]
NAMES = [*FORMULAS, *(f"n{row}" for row in range(len(FORMULAS), ROWS))]
SITES = np.repeat(["east", "north", "west"], 30)
SEXES = np.tile(["male", "female"], 45)
FEATURES = ["mass", "<b>salt", "tiny", "depth", "noise"]
SCORES = "[data-kind=scores]"


def clusters():
    """The east is set apart by the third feature, whose units are far too small for the PCA."""
    table = np.random.default_rng(0).normal(size=(ROWS, 5)) * [1, 1, 0.001, 0.6, 0.3]
    table[:30, [0, 2]] += [-12, 0.03]
    table[60:, 1] += 7
    return table


def make(folder, name, header, rows, *call):
    with open(folder / f"{name}.csv", "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    files = [folder / f"{name}.csv", "-o", folder / f"{name}.out.csv"]
    assert cli.run(list(map(str, [*call, *files, "-q", "--report", folder / f"{name}.html"]))) == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("pages"), np.random.default_rng(1)
    rows = [[*labels, *row] for *labels, row in zip(NAMES, SITES, SEXES, clusters(), strict=True)]
    make(folder, "clusters", ["name", "site", "sex", *FEATURES], rows, "reduce", "-k", 3)

    # A fault in one of two sensors from row 1,001 on, and a page that draws only a sample.
    table = random.normal(size=(2000, 1)) + 0.1 * random.normal(size=(2000, 6))
    make(
        folder,
        "normal",
        list("abcdef"),
        table[:500],
        "outliers",
        "-k",
        1,
        "--save-model",
        folder / "m.npz",
    )
    table[1000:1700, 2] += random.uniform(2, 3, 700)
    table[1700:, 4] -= random.uniform(2, 3, 300)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(points.Wanted, "most_rows", 200)
        make(folder, "faults", list("abcdef"), table, "outliers", "--model", folder / "m.npz")

    pattern = np.tile(np.eye(10), 4)
    covariance = 0.6 * pattern.T @ pattern + 0.4 * np.eye(40)
    call = ("factor", "--matrix", "covariance", "-k", 10, "--size", "3.5x3", "--dpi", 300)
    make(folder, "factors", [f"item{n}" for n in range(40)], covariance, *call)

    spectra = random.normal(size=(20, 1)) * np.sin(np.arange(61) / 9)
    header = ["octane", *(f"{900 + 2 * n} nm" for n in range(60))]
    make(
        folder,
        "spectra",
        header,
        spectra + 0.01 * random.normal(size=(20, 61)),
        "loadings",
        "-k",
        1,
    )
    return folder


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def window(request, tmp_path_factory):
    with window_of(request.param, tmp_path_factory.mktemp(request.param)) as window:
        yield window


@pytest.fixture
def show(window, folder):
    """Opens a page unless it is open. After the test, no script has failed."""

    def showing(name):
        if not window.evaluate("location.href").endswith(f"/{name}.html"):
            window.open(folder / f"{name}.html")
        return window

    yield showing
    assert window.js("window.faults") is None


def drawn_rows(page, figure=SCORES):
    (rows,) = page.each(f"{figure} .plot", "e.data.flatMap(trace => trace.customdata ?? [])")
    return set(rows)


def rows_where(flags):
    return set((np.flatnonzero(flags) + 1).tolist())


def ranges(page):
    return page.each(f"{SCORES} .plot", "[e.layout.xaxis.range, e.layout.yaxis.range]")[0]


def drag_in_scores(page, *shares):
    page.each(SCORES, "e.scrollIntoView()")
    box = page.box(f"{SCORES} .nsewdrag")
    page.drag([(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares])


def click_key(page, name):
    page.drag([page.middle(f"{SCORES} .legendtext", name)])


def is_on_screen(page, selector):
    box = page.box(selector)
    return box["height"] > 0 and box["top"] >= 0 and box["bottom"] <= page.js("innerHeight") + 1


def cells(page, selector):
    return page.each(f"{selector} tr", "[...e.cells].map(cell => cell.textContent)")


def look_for(page, text):
    page.each("#search", "(e.value = '', e.focus())")
    page.each("#matches", "e.replaceChildren()")
    page.type(text)
    page.press("Enter")
    page.wait("matches.children.length")


def copied(page, selector, text):
    page.js("addEventListener('copy', e => window.taken = e.clipboardData.getData('text/plain'))")
    page.click(selector, text)
    return list(csv.reader(io.StringIO(page.js("window.taken")), delimiter="\t"))


def test_a_lasso_tells_how_many_rows_it_holds_and_what_sets_them_apart(show):
    page = show("clusters")
    page.click(f"{SCORES} button", "Select")
    (east,) = page.each(f"{SCORES} .plot", "e.data.find(t => t.customdata?.includes(1)).x[0]")
    edge = 0.02 if east < 0 else 0.98
    drag_in_scores(page, (edge, 0.02), (0.5, 0.02), (0.5, 0.98), (edge, 0.98))
    page.wait("!selection.hidden")
    assert page.texts("#selection h3") == ["30 rows selectedClose"]
    assert "east (30)" in page.texts("#selection p")[0]
    assert is_on_screen(page, "#selection")
    own, others = clusters()[:30], clusters()[30:]
    pooled = np.sqrt((30 * own.var(axis=0) + 60 * others.var(axis=0)) / ROWS)
    sizes = (own.mean(axis=0) - others.mean(axis=0)) / pooled
    listed = cells(page, "#selection")[1:4]
    assert [row[0] for row in listed] == ["tiny", "mass", "<b>salt"]
    for (_, mean, _, size), at in zip(listed, (2, 0, 1), strict=True):
        assert float(size.replace("−", "-")) == pytest.approx(sizes[at], rel=0.06)
        assert float(mean) == pytest.approx(own[:, at].mean(), abs=np.ptp(clusters()[:, at]) / 200)
    page.click(f"{SCORES} button", "Select")


def test_a_groups_names_are_copied_and_saved_so_that_no_spreadsheet_runs_them(show):
    page = show("clusters")
    page.pick("#group", "east")
    safe = [*(f"'{name}" for name in FORMULAS[:4]), *NAMES[4:30]]
    saved = page.saved("#selection button", "Save names").decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(saved))) == [
        ["name", "row"],
        *([name, str(row)] for row, name in enumerate(safe, 1)),
    ]
    assert '"a;=3,b"' in saved  # one cell where a semicolon parts them, too
    assert copied(page, "#selection button", "Copy names") == [[name] for name in safe]
    page.press("Escape")
    assert page.js("[selection.hidden, byId('group').value]") == [True, ""]


def test_a_search_prefers_whole_words_reaches_every_match_and_finds_features(show):
    page = show("clusters")
    look_for(page, "male")
    page.click("#matches button", "Show 33 more")
    assert page.texts("#matches .row") == NAMES[::2]
    page.click("#matches button", "Add 45 that contain it")
    assert "90 rows match" in page.texts("#matches")[0]
    look_for(page, "SALT")
    assert page.texts("#chosen h3") == ["<b>saltClose"]
    ringed = page.each("[data-kind=loadings] .plot", "e.layout.annotations.map(a => a.y)")
    assert ringed == [[1, 1, 1]]


def test_an_answer_is_on_the_screen_and_escape_gives_the_focus_back(show):
    page = show("clusters")
    page.js("scrollTo(0, 0)")
    look_for(page, "n50")
    assert is_on_screen(page, "#chosen")
    assert is_on_screen(page, f"{SCORES} .plot")
    assert page.js("document.activeElement.id") == "chosen"
    page.press("Escape")
    assert page.js("[chosen.hidden, document.activeElement.value]") == [True, "n50"]
    page.click(f"{SCORES} .scatterlayer .point")
    page.wait("!chosen.hidden")
    assert is_on_screen(page, "#chosen")
    page.press("Escape")
    names = page.each("figure button, .table-tools button", "e.ariaLabel")
    assert len(names) == len(set(names) - {None}) > 14


def test_hidden_groups_and_the_zoom_outlast_other_choices_saving_and_back(show):
    page = show("clusters")
    page.pick("#shape", "sex")
    click_key(page, "female")
    page.wait("!byId('hidden').hidden")
    assert drawn_rows(page) == rows_where(SEXES == "male")
    click_key(page, "north")
    page.wait("byId('hidden').textContent.includes('north')")
    shown = rows_where((SEXES == "male") & (SITES != "north"))
    whole = ranges(page)
    drag_in_scores(page, (0.55, 0.1), (0.7, 0.3), (0.9, 0.45))
    page.wait("choice.zooms.scores")
    zoomed = ranges(page)
    assert np.ptp(zoomed[0]) < np.ptp(whole[0]) / 2
    page.pick("#color", "depth")
    page.pick("#up", "PC3")
    page.go("about:blank")
    page.back()
    assert page.each("#up, #color", "e.selectedOptions[0].text.split(' ')[0]") == ["PC3", "depth"]
    assert page.texts(f"{SCORES} .ytitle")[0].startswith("PC3")
    assert page.texts(f"{SCORES} .cbtitle") == ["depth"]
    assert drawn_rows(page) == drawn_rows(page, "[data-kind=biplot]") == shown
    assert np.allclose(ranges(page)[0], zoomed[0], atol=0.1 * np.ptp(zoomed[0]))

    drawing = ElementTree.fromstring(page.saved(f"{SCORES} button", "SVG"))
    words = " ".join(drawing.itertext())
    assert "Rows are hidden where site is north, or sex is female. Zoomed in." in words
    ticks = [next(g.itertext()) for g in drawing.iter() if g.get("class") == "xtick"]
    assert np.ptp([float(tick.replace("−", "-")) for tick in ticks]) < 1.3 * np.ptp(zoomed[0])

    page.click(f"{SCORES} button", "Show all")
    page.click("#hidden button")
    assert len(drawn_rows(page)) == ROWS
    assert np.ptp(ranges(page)[0]) > 2 * np.ptp(zoomed[0])


def test_outlines_hold_what_their_names_say(show):
    page = show("clusters")
    page.pick("#color", "site")
    page.click("#hulls")
    page.click("#mean_ellipses")
    outline = "e.data.filter(t => t.meta === '{}').map(t => [t.x, t.y])"
    hull, rim = (
        page.each(f"{SCORES} .plot", outline.format(name))[0][0]
        for name in ("hulls", "mean_ellipses")
    )
    own = "e.data.filter(t => t.customdata?.[0] <= 30).flatMap(t => t.x.map((x, i) => [x, t.y[i]]))"
    east = np.array(page.each(f"{SCORES} .plot", own)[0])
    assert set(zip(*hull, strict=True)) == set(map(tuple, east[ConvexHull(east).vertices]))
    gaps = np.transpose(rim) - east.mean(axis=0)
    t2 = 30 * (gaps @ np.linalg.inv(np.cov(east.T)) * gaps).sum(axis=1)
    assert np.allclose(t2, 2 * 29 / 28 * f.ppf(0.95, 2, 28))


def test_a_sampled_page_lists_the_oddest_of_all_rows_and_tallies_every_flag(show, folder):
    page = show("faults")
    with open(folder / "faults.out.csv") as file:
        flagged = [
            {**row, "row": n}
            for n, row in enumerate(csv.DictReader(file), 1)
            if row["outlier"] == "1"
        ]
    flagged.sort(key=lambda row: -float(row["Q"]))
    assert page.texts("#oddest .row") == [f"row {row['row']}" for row in flagged[:50]]
    tally = cells(page, "section:has(+ #oddest)")[1:]
    assert {row[0]: int(row[1]) for row in tally} == Counter(row["worst"] for row in flagged)
    assert (tally[0][0], tally[1][0]) == ("c", "e")
    assert int(tally[0][2]) >= 700 and int(tally[1][3]) >= 300

    drawn = drawn_rows(page)
    unlisted = next(row for row in flagged[50:] if row["row"] in drawn)
    look_for(page, str(unlisted["row"]))
    assert "Flagged." in page.texts("#chosen b")
    assert cells(page, "#chosen")[1][0] == unlisted["worst"]
    look_for(page, str(min(drawn - {row["row"] for row in flagged})))
    assert "Not flagged" in page.texts("#chosen")[0]
    page.pick("#group", "flagged rows")
    estimate = re.search(r"about ([\d,]+) of all 2,000", page.texts("#selection")[0])[1]
    assert int(estimate.replace(",", "")) == pytest.approx(len(flagged), rel=0.15)


def test_a_profile_names_the_feature_under_the_pointer(show):
    page = show("spectra")
    page.each("[data-kind=profile]", "e.scrollIntoView()")
    ((x, y),) = page.each(
        "[data-kind=profile] .plot",
        "[...'xy'].map(side => e._fullLayout[side + 'axis'].l2p(e.data[0][side][14]))",
    )
    box = page.box("[data-kind=profile] .nsewdrag")
    page.hover((box["x"] + x, box["y"] + y))
    page.wait("document.querySelector('.hovertext')")
    assert page.texts(".hovertext")[0].startswith("926 nm")


def test_a_factor_table_is_grouped_and_copied_whole_under_one_header(show):
    page = show("factors")
    section = "section:has(.main)"
    assert sum(page.each(f"{section} tbody tr", "e.offsetHeight > 0")) == 30
    header, *rows = copied(page, f"{section} button", "Copy")
    assert (header[:2], len(rows)) == (["feature", "F1"], 40)
    strongest = abs(np.array([row[1:11] for row in rows], float)).argmax(axis=1)
    assert strongest.tolist() == np.repeat(range(10), 4).tolist()
    is_cut = page.each(f"{section} .table", "e.scrollWidth > e.clientWidth")
    assert is_cut == page.each(f"{section} .sideways", "!e.hidden") == [True]


def test_a_small_figure_is_saved_with_its_resolution_and_its_titles_apart(show):
    page = show("factors")
    picture = Image.open(io.BytesIO(page.saved("[data-kind=loadings] button", "PNG")))
    picture.verify()
    assert (picture.size, round(picture.info["dpi"][0])) == ((1050, 900), 300)
    drawing = page.saved("[data-kind=loadings] button", "SVG").decode()
    assert "The 30 strongest of 40 features." in drawing
    page.js(f"void document.body.append(element('div', {{id: 'saved', innerHTML: {drawing!r}}}))")
    titles = page.each("#saved text[class$=title]", "e.getBoundingClientRect().toJSON()")
    page.each("#saved", "e.remove()")
    assert len(titles) > 10
    for a, b in combinations(titles, 2):
        assert (
            max(
                a["left"] - b["right"],
                b["left"] - a["right"],
                a["top"] - b["bottom"],
                b["top"] - a["bottom"],
            )
            >= 0
        )


def test_tall_figures_and_wide_tables_print_whole(show):
    if not shutil.which("pdftotext"):
        pytest.skip("needs Poppler's pdftotext on the PATH")
    Path("p.pdf").write_bytes(show("factors").printed())
    printed = subprocess.run(
        ["pdftotext", "-layout", "p.pdf", "-"], capture_output=True, check=True
    )
    text = printed.stdout.decode()
    (sheet,) = [sheet for sheet in text.split("\f") if "The 30 strongest" in sheet]
    assert "F10" in sheet and "A loading says" in sheet
    whole_rows = re.findall(r"^\s*(item\d+)(?: +-?\d\.\d{3}){12}$", text, re.M)
    assert len(set(whole_rows)) == 40

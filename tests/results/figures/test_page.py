"""The HTML report, as text and in a real browser."""

import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from browsers import chromium
from conftest import SAMPLES
from helpers import correlated, write_table

from pcatool import __version__, cli

MARKUP = ["<img src=x onerror=hit=1>", "</script><b>$x^2$", "a &amp; b"]
ROWS, ODD_ROW = 45, 17
NAMES = [f"中{index} {MARKUP[index % 3]}" if index < 3 else f"n{index}" for index in range(ROWS)]
FEATURES = ["a", "b", "<i>c</i>", "d", "e", "f"]
SCORES = "[data-kind=scores] .plot"
TWO_FRAMES = "new Promise(end => requestAnimationFrame(() => requestAnimationFrame(end)))"

# The corners of each name's letters, and points along each line from a point to its name.
NAMES_AND_LINES = """figure => [
  [...figure.querySelectorAll(".annotation-text")].filter(text => text.textContent.trim())
    .map(text => text.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom]),
  [...figure.querySelectorAll(".annotation-arrow-g path:only-child")].map(line =>
    [0.2, 0.4, 0.6, 0.8].map(share => line.getPointAtLength(share * line.getTotalLength()))
      .map(spot => spot.matrixTransform(line.getScreenCTM())).map(({x, y}) => [x, y]))]"""


def planted():
    """Three components, and one row whose third feature is far too low for them."""
    random = np.random.default_rng(0)
    table = random.normal(size=(ROWS, 3)) * [9, 6, 4] @ np.tile(np.eye(3), 2)
    table += 0.1 * random.normal(size=table.shape)
    table[:, 5] += table[:, 0] + table[:, 2]
    table[ODD_ROW, 2] -= 4
    return table.round(3)


def words_of(path):
    body = Path(path).read_text("utf-8").split("<script")[0].split("</style>")[1]
    return " ".join(re.sub("<[^>]*>", " ", body).split())


def test_the_page_says_how_to_repeat_it_but_names_no_folder(run):
    folder = Path("patient secrets").resolve()
    for year in ("2023", "2024"):
        (folder / year).mkdir(parents=True)
        shutil.copy(SAMPLES / "plants.csv", folder / year)
    (folder / "unwanted").write_text("stem_mm\n")
    inputs = [folder / year / "plants.csv" for year in ("2023", "2024")]
    options = ["--log", "--whiten", "--seed", 7, "-k", 2, f"--exclude=@{folder}/unwanted"]
    assert (
        run("reduce", *inputs, *options, f"-o{folder}/s.csv", "--report", folder / "r.html").code
        == 0
    )
    words = words_of(folder / "r.html")
    for expected in (
        "pcatool reduce 2023/plants.csv 2024/plants.csv --log --whiten --seed 7 -k 2",
        "of 2023/plants.csv and 2024/plants.csv",
        f"pcatool {__version__}",
        "excluded columns stem_mm",
        "logarithm",
        "seed 7",
    ):
        assert expected in words
    whole = (folder / "r.html").read_text("utf-8")
    assert "patient secrets" not in whole
    assert str(folder.parent) not in whole


def test_cut_tables_say_so_and_terms_are_explained(run):
    run("reduce", write_table("t.csv", correlated(200, 134)), "--report", "r.html")
    words = words_of("r.html")
    assert "30 of 134 features" in words
    assert "PC134" in words
    assert "kaiser: keeps the components" in words
    assert re.search(r"\d+ of 200 rows (is|are) flagged", words)


def test_the_page_says_if_far_rows_took_part_in_its_limits(run):
    path = write_table("t.csv", correlated(60, 4))
    for command, is_plain in (("reduce", True), ("outliers", False)):
        assert run(command, path, "-k", 2, "--report", "r.html").code == 0
        assert ("far rows can hide each other" in words_of("r.html")) == is_plain


def test_a_page_of_new_rows_does_not_call_the_components_theirs(run):
    run("outliers", write_table("a.csv", correlated(60, 4)), "-k", 2, "--save-model", "m.npz")
    new = write_table("b.csv", correlated(9, 4))
    run("outliers", new, "--model", "m.npz", "--report", "r.html")
    assert words_of("r.html").startswith("b.csv under a saved model")


def test_rotation_associations_and_categories_appear(run):
    call = ("reduce", SAMPLES / "plants.csv", "-k", 2, "--report", "r.html")
    run(*call, "--scale", "--rotation", "promax")
    assert {"RC1", "associations", "habitat"} <= set(words_of("r.html").split())
    run(*call, "--categorical", "habitat")
    assert "habitat=alpine" in words_of("r.html")


@pytest.mark.parametrize(
    ("call", "heading", "kind", "word"),
    [
        ("reduce", "Scores", "scores", "Principal components are"),
        ("reduce --composite", "Ranks", "scores", "The composite adds"),
        ("associate", "Associations", "scores", "relates the principal"),
        ("explain-variance", "Variance", "scree", "Principal components are"),
        ("outliers", "Outliers", "outliers", "Each row is tested"),
        ("factor", "Loadings", "loadings", "common factors"),
        ("ica", "Sources", "series", "mixed signals"),
        ("isomap --neighbors 30", "Map", "scores", "curved surface"),
        ("pcoa --metric cityblock", "Map", "scores", "their cityblock distances"),
    ],
)
def test_a_page_explains_its_method_and_opens_on_its_result(run, call, heading, kind, word):
    options = ("--scale", "-k", 2, "--report", "r.html")
    assert run(*call.split(), SAMPLES / "plants.csv", *options).code == 0
    text = Path("r.html").read_text("utf-8")
    assert word in re.search('class="lead">(.*?)<', text)[1]
    assert re.search("<h2>(.*?)<", text)[1] == heading
    assert re.search(r'<figure data-kind="(\w+)', text)[1] == kind
    if heading in ("Sources", "Map"):
        assert "share of the variance" not in words_of("r.html")


def test_the_pages_ranks_and_eigenvalues_are_the_commands(run, small_blocks):
    call = (SAMPLES / "plants.csv", "--scale", "-k", 2, "--report", "r.html")
    rows = sorted(run("reduce", *call, "--composite").rows[1:], key=lambda row: int(row[-1]))
    assert " ".join(f"{r[0]} {r[-1]} {float(r[-2]):z.3f}" for r in rows) in words_of("r.html")
    run("pcoa", *call, "--metric", "euclidean")
    table = np.loadtxt(call[0], delimiter=",", skiprows=1, usecols=range(2, 8))
    assert f"PCo1 {149 * np.linalg.eigvalsh(np.corrcoef(table.T))[-1]:.6g}" in words_of("r.html")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    lines = [",".join(["name", MARKUP[0], "batch", *FEATURES])]
    for index, row in enumerate(planted()):
        lines.append(",".join([NAMES[index], MARKUP[index % 3], "xy"[index % 2], *map(str, row)]))
    (folder / "t.csv").write_text("\n".join(lines), "utf-8")
    call = [
        "reduce",
        folder / "t.csv",
        "-k",
        3,
        "-o",
        folder / "s.csv",
        "--report",
        folder / "r.html",
    ]
    assert cli.run([*map(str, call), "--robust"]) == 0
    return folder / "r.html"


@pytest.fixture(scope="module", params=[1100, 390], ids=["desktop", "phone"])
def opened(request, browser, report):
    is_phone, requests, faults = request.param < 500, [], []
    viewport = {"width": request.param, "height": 850}
    context = browser.new_context(viewport=viewport, has_touch=is_phone, is_mobile=is_phone)
    page = context.new_page()
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.goto(report.as_uri(), timeout=120_000)
    yield page, requests, faults
    context.close()


@pytest.fixture
def page(opened, report):
    """After each test, nothing has failed, run or been fetched."""
    page, requests, faults = opened
    yield settled(page)
    assert settled(page).evaluate("window.hit") is None
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.as_uri()]
    assert faults == []


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def texts(page, selector):
    return settled(page).locator(selector).all_text_contents()


def plotted(page, expression):
    """Of each trace of the scores that holds rows."""
    script = f"plot => plot.data.filter(t => t.customdata).map(t => {expression})"
    return settled(page).locator(SCORES).evaluate(script)


def test_the_reader_chooses_the_axes(page, report):
    scores = np.loadtxt(report.with_name("s.csv"), delimiter=",", skiprows=1, usecols=(3, 4, 5))
    for across, up in ((2, 0), (1, 2), (0, 1)):
        page.select_option("#across", index=across)
        page.select_option("#up", index=up)
        for rows, x, y in plotted(page, "[t.customdata, t.x, t.y]"):
            assert np.allclose(np.transpose([x, y]), scores[np.array(rows) - 1][:, [across, up]])
        for kind in ("scores", "biplot", "circle"):
            assert texts(page, f"[data-kind={kind}] .xtitle")[0].startswith(f"PC{across + 1}")


def test_the_reader_chooses_colours_shapes_and_ellipses(page):
    assert texts(page, f"{SCORES} .legendtext") == [MARKUP[0], *sorted(MARKUP)]
    page.select_option("#shape", label="batch")
    assert len(set(plotted(page, "t.marker.color + t.marker.symbol"))) == 6
    page.select_option("#color", label=FEATURES[2])
    assert texts(page, f"{SCORES} .cbtitle") == [FEATURES[2]]
    for rows, shades in plotted(page, "[t.customdata, t.marker.color]"):
        assert (
            1e-3
            < abs(shades - planted()[np.array(rows) - 1, 2]).max()
            < np.ptp(planted()[:, 2]) / 60
        )
    page.check("#ellipses")
    assert settled(page).locator(f"{SCORES} .js-fill").count() == 2
    page.uncheck("#ellipses")
    page.select_option("#shape", label="none")
    page.select_option("#color", label=MARKUP[0])


def test_names_keep_apart_and_can_be_turned_off(page):
    frame = page.locator(f"{SCORES} .nsewdrag").bounding_box()
    script = "texts => texts.map(text => text.getBoundingClientRect().toJSON())"
    boxes = page.locator(f"{SCORES} .annotation-text").evaluate_all(script)
    assert len(boxes) == ROWS or (page.viewport_size["width"] < 500 and len(boxes) > ROWS / 2)
    for a, b in combinations(boxes, 2):
        gaps = (a["left"] - b["right"], b["left"] - a["right"], a["top"] - b["bottom"])
        assert max(*gaps, b["top"] - a["bottom"]) >= 0
    assert all(frame["x"] <= b["left"] and b["right"] <= frame["x"] + frame["width"] for b in boxes)
    page.uncheck("#names")
    assert texts(page, f"{SCORES} .annotation-text") == []
    page.check("#names")


def test_no_line_runs_through_a_name_and_missing_names_are_counted(page):
    for kind, wanted in (("scores", ROWS), ("biplot", ROWS + len(FEATURES))):
        figure = page.locator(f"[data-kind={kind}]")
        boxes, lines = figure.evaluate(NAMES_AND_LINES)
        lows, highs = np.array(boxes).reshape(-1, 2, 2).transpose(1, 0, 2)
        spots = np.concatenate(lines)[:, None]
        assert not ((lows + 2 < spots) & (spots < highs - 2)).all(axis=2).any()
        missing = re.findall(r"\d+", figure.locator(".shortfall").text_content())
        assert len(boxes) + sum(map(int, missing)) == wanted


def test_keys_lie_whole_under_or_beside_their_figure(page):
    for color, key in ((FEATURES[2], ".colorbar text"), (MARKUP[0], ".legendtext")):
        page.select_option("#color", label=color)
        frame = settled(page).locator(SCORES).bounding_box()
        boxes = [text.bounding_box() for text in page.locator(f"{SCORES} {key}").all()]
        room = frame["y"] + frame["height"] - max(box["y"] + box["height"] for box in boxes)
        assert 0 <= room < (45 if page.viewport_size["width"] < 500 else frame["height"])


def test_no_option_breaks_across_lines(page):
    script = "spans => spans.map(span => [span.textContent, span.getClientRects().length])"
    options = dict(page.locator("#command .option").evaluate_all(script))
    assert options == {"-k": 1, "-o": 1, "--report": 1, "--robust": 1}


def test_a_search_finds_rows_and_its_text_stays_text(page):
    page.fill("#search", MARKUP[0])
    page.wait_for_selector("#matches :text('15 rows match')")
    page.fill("#search", "中0 <IMG")
    page.wait_for_selector("#matches :text('1 row matches')")
    assert texts(page, "#matches button.row") == [NAMES[0]]
    page.press("#search", "Enter")
    assert texts(page, "#chosen h3") == [f"{NAMES[0]}Close"]
    rings = "plot => plot.layout.annotations.filter(a => a.name === 'found').map(a => a.x)"
    own = [x[rows.index(1)] for rows, x in plotted(page, "[t.customdata, t.x]") if 1 in rows]
    assert page.locator(SCORES).evaluate(rings) == own
    page.fill("#search", "")
    page.wait_for_selector("#matches:empty", state="attached")
    assert settled(page).locator(SCORES).evaluate(rings) == []


def test_an_outlier_leads_to_its_point_and_its_features(page):
    page.locator("table button", has_text=NAMES[ODD_ROW]).click()
    feature, value, expected, direction, _ = texts(page, "#chosen td")[:5]
    assert (feature, float(value), direction) == (FEATURES[2], planted()[ODD_ROW, 2], "low")
    assert float(value) < float(expected) < float(value) + 4
    figure = page.locator("[data-kind=outliers]")
    assert 0 <= figure.locator(".plot").bounding_box()["y"] < 300
    card = page.locator("#chosen").bounding_box()
    assert 0 <= card["y"] < page.viewport_size["height"] - 150
    assert figure.locator(".plot").evaluate("p => p.layout.annotations.some(a => a.name)")
    page.click("#chosen button")
    assert page.locator("#chosen").is_hidden()


def test_a_point_shows_its_labels_and_can_be_chosen(page):
    page.locator(SCORES).scroll_into_view_if_needed()
    point = settled(page).locator(f"{SCORES} .scatterlayer .point").first
    if page.viewport_size["width"] > 500:
        point.hover(force=True)
        assert NAMES[0] in page.locator(f"{SCORES} .hovertext").text_content()
        point.click(force=True)
    else:
        point.tap(force=True)
    assert NAMES[0] in page.locator("#chosen h3").text_content()
    page.click("#chosen button")


def test_figures_save_as_svg_without_pixels_and_as_png(page):
    for kind in ("biplot", "scores-3d"):
        with page.expect_download() as saving:
            page.click(f"[data-kind={kind}] button:text('SVG')")
        drawing = ElementTree.parse(saving.value.path()).getroot()
        assert MARKUP[1] in drawing.itertext()
        assert sum(item.get("class") == "point" for item in drawing.iter()) >= ROWS
        assert not any(item.tag.endswith("image") for item in drawing.iter())
    with page.expect_download() as saving:
        page.click("[data-kind=scree] button:text('PNG')")
    assert int.from_bytes(Path(saving.value.path()).read_bytes()[16:20]) == 1600


def test_the_page_fits_its_width_and_no_chart_is_squeezed(page):
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for frame in page.locator(".nsewdrag").all():
        box = frame.bounding_box()
        assert min(box["width"], box["height"]) > 120
    assert page.locator(f"{SCORES} .nsewdrag").bounding_box()["width"] > 0.5 * width


def drag_across(page, plot):
    """With a finger on a phone. Returns how far the page scrolled."""
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box, top = plot.bounding_box(), settled(page).evaluate("scrollY")
    path = [(box["x"] + 130 + 10 * step, box["y"] + 220 - 12 * step) for step in range(9)]
    if page.viewport_size["width"] > 500:
        page.mouse.move(*path[0])
        page.mouse.down()
        page.mouse.move(*path[-1], steps=8)
        page.evaluate(TWO_FRAMES)  # a camera moves when it is drawn
        page.mouse.up()
    else:
        device = page.context.new_cdp_session(page)
        for kind, (x, y) in zip(["touchStart", *["touchMove"] * 8], path, strict=True):
            device.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]}
            )
        page.wait_for_timeout(200)  # or the page would be flung
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    return page.evaluate("scrollY") - top


@pytest.mark.parametrize(
    ("kind", "button", "view"),
    [("circle", "Zoom", "xaxis.range[0]"), ("scores-3d", "Turn", "scene?.camera.eye.x")],
)
def test_a_drag_zooms_or_turns_but_a_swipe_scrolls(page, kind, button, view):
    plot = page.locator(f"[data-kind={kind}] .plot")
    look = f"document.querySelector('[data-kind={kind}] .plot')._fullLayout.{view}"
    if page.viewport_size["width"] < 500:
        before = page.evaluate(look)
        assert drag_across(page, plot) > 40
        assert page.evaluate(look) == before
        page.click(f"[data-kind={kind}] button:text('{button}')")
    before = settled(page).evaluate(look)
    drag_across(page, plot)
    page.wait_for_function(f"() => Math.abs({look} - {before}) > 0.05")


def test_the_wheel_scrolls_past_every_figure(page):
    if page.viewport_size["width"] < 500:
        pytest.skip("a phone has no wheel")
    for plot in page.locator("figure .plot").all():
        plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
        plot.hover(force=True)
        before = settled(page).evaluate("scrollY")
        page.mouse.wheel(0, 40)
        page.wait_for_function(f"() => scrollY >= {before + 39}")


def test_every_figure_prints_whole_on_one_page(page):
    if not shutil.which("pdftotext"):
        pytest.skip("needs Poppler's pdftotext on the PATH")
    page.pdf(path="r.pdf", format="A4")
    printed = subprocess.run(["pdftotext", "r.pdf", "-"], capture_output=True, check=True)
    sheets = printed.stdout.decode().split("\f")
    for title, foot in [
        ("Scores in three dimensions", "PC3 ("),
        ("Biplot", "A feature is high"),
        ("How many to keep", "broken-stick: keeps"),
        ("Variance by component", "cumulative"),
        ("Correlations with the components", "An arrow's tip"),
    ]:
        (sheet,) = [sheet for sheet in sheets if title in sheet]
        assert foot in sheet
    assert "Find a row" not in sheets[0]

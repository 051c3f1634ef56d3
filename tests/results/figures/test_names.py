"""Names in pictures, measured as they were drawn."""

from itertools import combinations

import numpy as np
import pytest
from helpers import write_table
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import saved_figures

from pcatool.results.figures.abridging import abridged


@pytest.fixture
def drawn(run, monkeypatch):
    """Runs `plot`, and gives its outcome and the first panel of the figure that it saved."""
    figures = saved_figures(monkeypatch)

    return lambda *call: (run("plot", *call, "-o", "p.png"), figures[-1].axes[0])


def named_table(rows, layout):
    random = np.random.default_rng(rows)
    table = random.normal(size=(rows, 4)) * [3, 2, 1, 1]
    if layout == "one far row":
        table[0] *= 25
    elif layout == "twins":
        table[1::2] = table[::2]
    elif layout == "flat":
        table[:, 0] *= 30
    names = [f"{'Wm. Wood'[: 1 + index % 8].strip()} {index}" for index in range(rows)]
    return write_table("t.csv", table, labels=names), names


def distances(box, points):
    return np.hypot(*np.maximum(np.maximum(box.p0 - points, points - box.p1), 0).T)


@pytest.mark.parametrize(
    ("rows", "layout", "kind"),
    [
        (10, "normal", "scores"),
        (30, "twins", "biplot"),
        (50, "normal", "biplot"),
        (60, "flat", "scores"),
        (60, "one far row", "scores"),
        (100, "normal", "biplot"),
        (100, "one far row", "scores"),
    ],
)
def test_names_keep_apart_inside_the_frame_and_moved_ones_have_lines(drawn, rows, layout, kind):
    path, names = named_table(rows, layout)
    outcome, plot = drawn(path, "--kind", kind, "--names")
    assert "room" not in outcome.err
    boxes = {text.get_text(): text.get_window_extent() for text in plot.texts}
    assert set(names) <= set(boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes.values(), 2))
    assert all(plot.bbox.contains(*b.p0) and plot.bbox.contains(*b.p1) for b in boxes.values())

    point = plot.figure.dpi / 72
    dots = plot.transData.transform(plot.collections[0].get_offsets())
    lines = [line.get_transform().transform(line.get_xydata()) for line in plot.lines]
    for name, dot in zip(names, dots, strict=True):
        gaps, own = distances(boxes[name], dots), distances(boxes[name], dot)
        assert gaps.min() > 0, f"{name} hides a point"
        has_line = any(
            np.allclose(start, dot, atol=0.01) and distances(boxes[name], end) < 3 * point
            for start, end in lines
        )
        assert has_line or (own <= gaps.min() + 1e-6 and own < 8 * point), name


def test_no_name_hides_the_head_of_an_arrow(drawn):
    random = np.random.default_rng(1)
    table = random.normal(size=(300, 1)) + 0.3 * random.normal(size=(300, 12))
    _, plot = drawn(write_table("t.csv", table), "--kind", "circle")
    arrows = plot.collections[-1]
    heads = plot.transData.transform(np.column_stack([arrows.U, arrows.V]))
    assert len(plot.texts) == 12
    assert min(distances(text.get_window_extent(), heads).min() for text in plot.texts) > 0


def test_names_without_room_are_left_out_with_a_warning(drawn):
    outcome, plot = drawn(named_table(100, "normal")[0], "--names", "--size", "2x2")
    assert f"no room for {104 - len(plot.texts)} names" in outcome.err
    boxes = [text.get_window_extent() for text in plot.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_names_that_nobody_asked_for_do_not_bury_the_points(drawn):
    path = named_table(60, "normal")[0]
    assert len(drawn(path)[1].texts) == 64
    outcome, plot = drawn(path, "--size", "3.5x3")
    assert (len(plot.texts), "--names" in outcome.err) == (4, True)


@pytest.mark.parametrize("options", ["--kind scores", "--kind biplot --size 9x3", "--kind circle"])
def test_a_unit_is_as_long_on_both_axes(drawn, options):
    _, plot = drawn(named_table(20, "flat")[0], *options.split())
    across, up = np.diff(plot.transData.transform([[0, 0], [1, 1]]), axis=0)[0]
    assert across == pytest.approx(up, rel=1e-6)
    assert plot.yaxis.label.get_window_extent().x0 > 0


def test_a_minus_mirrors_the_points_and_the_arrows(drawn):
    path = named_table(20, "normal")[0]
    (dots, arrows), (mirrored_dots, mirrored_arrows) = (
        drawn(path, "--axes", axes)[1].collections for axes in ("1,3", "1,-3")
    )
    assert np.allclose(mirrored_dots.get_offsets(), dots.get_offsets() * [1, -1])
    assert np.allclose([mirrored_arrows.U, -mirrored_arrows.V], [arrows.U, arrows.V])


def test_an_ellipse_holds_95_percent_of_its_group(drawn):
    random = np.random.default_rng(2)
    table = random.normal(size=(4000, 2)) @ [[2, 1.5], [0, 0.5]] + [[6, 0], [0, 0]] * 2000
    _, plot = drawn(write_table("t.csv", table, labels=["a", "b"] * 2000), "--ellipses")
    for outline, dots in zip(plot.patches, plot.collections[:2], strict=True):
        inside = outline.get_path().contains_points(dots.get_offsets())
        assert inside.mean() == pytest.approx(0.95, abs=0.012)


def test_long_names_show_where_they_differ():
    words = ["speed", "price", "taste"]
    names = [f"How satisfied are you with the {word} of the service you had" for word in words]
    for word, short in zip(words, abridged(names, 24), strict=True):
        assert word in short
        assert len(short) <= 24


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(["a", "b", "_", "x" * 15, "long_start_"]), max_size=9)))
def test_different_names_stay_different(pieces):
    names = ["".join(parts) for parts in pieces]
    assert len(set(abridged(names, 20))) == len(set(names))

"""What pictures draw beside the points, against independent figures."""

import io
import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES
from helpers import correlated, lapack, write, write_table
from matplotlib.path import Path as Outline
from pictures import saved_figures
from PIL import Image
from scipy.stats import f

import pcatool


@pytest.fixture
def drawn(run, monkeypatch):
    """Runs a call that draws p.png, and gives the figure that it saved."""
    figures = saved_figures(monkeypatch)

    def draw(command, *call):
        outcome = run(command, *call, "-o" if command == "plot" else "--plot", "p.png", "--dpi", 72)
        assert outcome.code == 0, outcome.err
        return figures[-1]

    return draw


def legend_of(figure):
    legends = [*figure.legends, *filter(None, (plot.get_legend() for plot in figure.axes))]
    return [text.get_text() for legend in legends for text in legend.get_texts()]


def heights(plot):
    return [bar.get_height() for bar in plot.patches]


def dashed(plot):
    (line,) = [line for line in plot.lines if line.get_linestyle() == "--"]
    return np.asarray(line.get_ydata())


def test_a_means_ellipse_is_hotellings_and_a_hull_holds_every_row(drawn):
    path = write_table("t.csv", correlated(24, 2), labels=["a", "b"] * 12)
    figure = drawn("plot", path, "--kind", "scores", "--mean-ellipses", "--hulls")
    plot = figure.axes[0]
    rows = np.asarray(plot.collections[0].get_offsets())
    rim, hull = (patch.get_xy() for patch in plot.patches[:2])
    gaps = rim - rows.mean(axis=0)
    t2 = 12 * (gaps @ np.linalg.inv(np.cov(rows.T)) * gaps).sum(axis=1)
    assert np.allclose(t2, 2 * 11 / 10 * f.ppf(0.95, 2, 10))
    assert set(map(tuple, hull)) < set(map(tuple, rows))
    assert Outline(hull).contains_points(0.999 * rows + 0.001 * rows.mean(axis=0)).all()
    assert [line.get_marker() for line in plot.lines if len(line.get_xdata()) == 1] == ["+", "+"]
    assert legend_of(figure)[:3] == ["95% for its mean", "convex hull", "group mean"]
    assert legend_of(figure)[-2:] == ["a", "b"]  # nothing else stands under their heading


def test_a_row_counts_in_an_ellipse_as_often_as_its_frequency(drawn):
    table, counts = correlated(12, 2).round(3), np.arange(12) % 3 + 1
    lines = [f"{'ab'[at % 2]},{x},{y}" for at, (x, y) in enumerate(table)]
    write("f.csv", "g,x,y,n\n" + "".join(f"{a},{n}\n" for a, n in zip(lines, counts, strict=True)))
    write("r.csv", "g,x,y\n" + "\n".join(np.repeat(lines, counts)))
    counted, repeated = (
        drawn("plot", *call, "--kind", "scores", "--mean-ellipses").axes[0].patches[0].get_xy()
        for call in (["f.csv", "--frequencies", "n"], ["r.csv"])
    )
    assert np.allclose(counted, repeated)


def test_groups_of_one_row_or_on_a_line_have_outlines_of_no_area(drawn):
    path = write("t.csv", "g,x,y\na,0,0\na,1,1\na,2,2\nb,5,0\nc,1,3\nc,2,7\n")
    call = ("--kind", "scores", "--color", "g", "--hulls", "--mean-ellipses", "--ellipses")
    patches = drawn("plot", path, *call).axes[0].patches
    assert len(patches) == 9
    assert all(np.linalg.matrix_rank(p.get_xy() - p.get_xy()[0], 1e-6) < 2 for p in patches)


@pytest.mark.parametrize("rule", ["kaiser", "broken-stick", "parallel"])
def test_the_scree_has_the_eigenvalues_and_the_rule_that_chose_k(drawn, rule):
    table = correlated(200, 8)
    call = ("--scale", "--choose", rule, "--rotation", "varimax", "--kind", "scree")
    plot = drawn("reduce", write_table("t.csv", table), *call, "--report", "r.json").axes[0]
    eigenvalues, line = lapack(table, True)[0], dashed(plot)
    assert np.allclose(heights(plot), eigenvalues)
    noise = np.random.default_rng(1).normal(size=(300, 8, 200))
    expected = {
        "kaiser": 1,
        "broken-stick": [sum(1 / i for i in range(j, 9)) for j in range(1, 9)],
        "parallel": np.percentile([np.linalg.eigvalsh(np.corrcoef(x))[::-1] for x in noise], 95, 0),
    }
    assert np.allclose(line, expected[rule], rtol=0.05 if rule == "parallel" else 1e-9)
    kept = len(json.loads(Path("r.json").read_text())["components"])
    assert (eigenvalues > np.resize(line, 8)).argmin() == kept


def test_the_scree_goes_past_the_kept_ones_whatever_found_them(drawn):
    table = correlated(120, 40)
    path, scree = write_table("t.csv", table), ("-k", 2, "--kind", "scree")
    for call, expected in (
        (["plot", path, "--backend", "sparse-svd"], lapack(table)[0]),
        (["factor", path], lapack(table, True)[0]),
        (["pcoa", path, "--metric", "euclidean"], 119 * lapack(table)[0]),
    ):
        assert np.allclose(heights(drawn(*call, *scree).axes[0])[:7], expected[:7])
    assert np.allclose(dashed(drawn("plot", path, "--variance", 0.8, *scree[2:]).axes[1]), 80)


def test_contributions_count_the_worst_features_of_every_flagged_row(drawn, run, store):
    random = np.random.default_rng(0)
    table = random.normal(size=(300, 1)) + 0.1 * random.normal(size=(300, 6))
    run("outliers", write_table("a.csv", table), "-k", 1, "--save-model", "m.npz")
    table[:40, 2] += 3
    table[40:60, 2] -= 3
    call = (*store(table), "--model", "m.npz", "-o", "flags.csv")
    plot = drawn("outliers", *call, "--kind", "contributions").axes[0]
    flags = [line.split(",") for line in Path("flags.csv").read_text().splitlines()]
    worst = plot.get_yticklabels()[0].get_text()
    total, high = (bars[0].get_width() for bars in plot.containers)
    assert total == sum(row[-2:] == ["1", worst] for row in flags) >= 60
    assert 40 <= high <= total - 20


def test_each_limit_is_named_by_its_half_of_alpha(drawn):
    figure = drawn("outliers", write_table("t.csv", correlated(80, 5)), "-k", 2, "--alpha", 0.1)
    assert "limit at α = 0.05" in legend_of(figure)


def test_new_rows_are_drawn_over_the_scores_that_the_model_kept(drawn, run, store):
    table = correlated(60, 4)
    call = (*store(table), "-k", 2, "--save-model", "m.npz", "--keep-scores", "-o", "s.npy")
    assert run("reduce", *call).code == 0
    np.save("new.npy", table[:5] + 1)
    figure = drawn("transform", "m.npz", "new.npy", "-o", "n.npy", "--axes", "-2,1")
    below, above = (dots.get_offsets() for dots in figure.axes[0].collections)
    assert np.allclose(below, np.load("s.npy")[:, ::-1] * [-1, 1])
    assert (len(above), legend_of(figure)) == (5, ["rows of the fit", "new rows"])


def test_a_model_keeps_only_a_sample_of_scores_and_only_if_asked(run):
    table = correlated(9000, 3)
    assert pcatool.fit(table, 2).model.kept_scores is None
    assert 2800 < len(pcatool.fit(table, 2, keep_scores=True).model.kept_scores) < 3200
    run("reduce", write_table("t.csv", table[:9]), "--keep-scores").fails(2, "--save-model")


def test_supplementary_rows_are_hollow(drawn):
    path = write_table("t.csv", correlated(30, 3), labels=["a", "a", "b"] * 10)
    label = Path(path).read_text().split(",")[0]
    figure = drawn("plot", path, "--kind", "scores", "--fit-where", f"{label}=a")
    dots = {len(d.get_offsets()): len(d.get_facecolors()) for d in figure.axes[0].collections}
    assert dots == {20: 1, 10: 0}
    assert "supplementary" in legend_of(figure)


def test_bars_span_the_bootstraps_intervals(drawn):
    call = ("loadings", write_table("t.csv", correlated(50, 4)), "-k", 2, "--bootstrap", 40)
    figure = drawn(*call, "-o", "l.csv", "--axes", "-2", "--report", "r.json")
    written = np.loadtxt("l.csv", delimiter=",", skiprows=1, usecols=(5, 6))
    assert np.allclose(figure.axes[0].lines[0].get_xdata().reshape(-1, 3)[:, :2], -written)
    report = json.loads(Path("r.json").read_text())
    ratios = [[row["ratio_low"], row["ratio_high"]] for row in report["components"]]
    ends = drawn(*call, "--kind", "scree").axes[0].lines[0].get_ydata().reshape(-1, 3)[:, :2]
    assert np.allclose(ends / report["total_variance"], ratios)


def test_factors_are_counted_against_chance_and_may_have_negative_eigenvalues(drawn):
    call = ("--choose", "parallel", "--kind", "scree", "--report", "r.json")
    (plot,) = drawn("factor", SAMPLES / "survey.csv", *call).axes
    kept = len(json.loads(Path("r.json").read_text())["components"])
    assert (heights(plot) > dashed(plot).clip(0)).argmin() == kept
    assert plot.get_ylim()[0] < min(heights(plot)) < 0


def test_a_map_has_rows_and_columns_at_their_principal_coordinates(drawn, run):
    counts = np.random.default_rng(0).integers(1, 40, (7, 5))
    path = write_table("t.csv", counts)
    plot = drawn("ca", path, "-k", 2).axes[0]
    shares = counts / counts.sum()
    rows, columns = np.sqrt(shares.sum(axis=1)), np.sqrt(shares.sum(axis=0))
    left, roots, right = np.linalg.svd(shares / np.outer(rows, columns))
    for dots, vectors, masses in zip(
        plot.collections, (left, right.T), (rows, columns), strict=True
    ):
        expected = (vectors[:, 1:3] * roots[1:3]) / masses[:, None]
        assert np.allclose(abs(dots.get_offsets()), abs(expected))
    assert legend_of(plot.figure) == ["rows", "columns"]
    run("plot", path, "--kind", "map", "-o", "p.png").fails(2, "`ca`")


@pytest.mark.parametrize("kind", ["loadings", "series", "pairs", "scree", "contributions"])
def test_at_a_journals_size_no_text_lies_over_another(drawn, kind):
    path = write_table("t.csv", correlated(300, 25))
    figure = drawn("plot", path, "-k", 6, "--kind", kind, "--size", "3.5x3")
    axes = [axis for plot in figure.axes for axis in (plot.xaxis, plot.yaxis)]
    texts = [
        *(axis.label for axis in axes),
        *figure.axes[0].get_yticklabels() * (kind == "loadings"),
    ]
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert not any(a.padded(-0.3).overlaps(b.padded(-0.3)) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*b.p0) and figure.bbox.contains(*b.p1) for b in boxes)
    assert round(Image.open(io.BytesIO(Path("p.png").read_bytes())).info["dpi"][0]) == 72


@pytest.mark.parametrize("color", ["height_cm", "habitat"])
def test_at_a_journals_size_the_third_axis_keeps_clear_of_the_key(drawn, color):
    call = ("--scale", "--axes", "1,2,3", "--color", color, "--size", "3.5x3")
    figure = drawn("plot", SAMPLES / "plants.csv", *call)
    (key,) = [*figure.axes[1:], *figure.legends]
    assert figure.axes[0].zaxis.label.get_window_extent().x1 < key.get_window_extent().x0


def test_rows_outside_the_fit_are_drawn_against_their_own_limit(drawn):
    table = np.random.default_rng(0).normal(size=(40, 60))
    path = write_table("t.csv", table, labels=["a", "b"] * 20)
    label = Path(path).read_text().split(",")[0]
    call = ("outliers", path, "-k", 3, "--fit-where", f"{label}=a", "-o", "o.csv")
    figure = drawn(*call, "--report", "r.html")
    plot = figure.axes[0]
    limits = [line.get_ydata() for line in plot.lines if line.get_linestyle() == "--"]
    own, of_new = (ends[0] for ends in limits if ends[0] == ends[1])
    assert own < plot.collections[0].get_offsets()[:, 1].max() < of_new
    assert "limit for rows outside the fit" in legend_of(figure)
    assert f" and {of_new:.4g}." in Path("r.html").read_text("utf-8")
    over = drawn(*call, "--kind", "control").axes[1].collections[1].get_offsets()
    assert all(q > of_new for row, q in over if row % 2 == 0)


def test_a_figure_says_when_it_lifts_values_onto_its_axis(drawn):
    table = correlated(200, 3)
    table[0, 0] += 1000
    figure = drawn("outliers", write_table("t.csv", table), "-k", 2)
    least = figure.axes[0].collections[0].get_offsets()[:, 1].min()
    assert f"A Q under {least:g} is drawn there." in figure.get_supxlabel()


@pytest.mark.parametrize("axes", ["1,2", "-1,2"])
def test_the_rim_of_oblique_components_is_where_they_explain_all(drawn, axes):
    random = np.random.default_rng(0)
    table = random.normal(size=(99, 2)) @ [[1, 0.9, 0.7, 0.6], [0, 0.1, 0.7, 0.8]]
    call = ("--scale", "-k", 2, "--rotation", "promax", "--kind", "circle", "--axes", axes)
    plot = drawn("plot", write_table("t.csv", table), *call).axes[0]
    tips = np.column_stack([plot.collections[0].U, plot.collections[0].V])
    rim = Outline(plot.lines[0].get_xydata())
    assert np.hypot(*tips.T).max() > 1.1
    assert rim.contains_points(0.99 * tips).all()
    assert not rim.contains_points(1.01 * tips).any()


@pytest.mark.parametrize(("metric", "passes"), [("chebyshev", True), ("euclidean", False)])
def test_a_total_over_100_percent_is_explained(drawn, metric, passes):
    path = write_table("t.csv", np.random.default_rng(0).normal(size=(20, 5)))
    figure = drawn("pcoa", path, "--metric", metric, "-k", 2, "--kind", "scree")
    assert (figure.axes[1].lines[0].get_ydata().max() > 101) == passes
    assert ("negative eigenvalues" in figure.get_supxlabel()) == passes


def test_a_level_stands_at_the_weighted_mean_of_its_fitted_rows(drawn):
    table = correlated(24, 2)
    lines = (f"{'ab'[n % 2]},{n // 18},{n % 5 + 1},{x},{y}\n" for n, (x, y) in enumerate(table))
    path = write("t.csv", "g,late,w,x,y\n" + "".join(lines))
    call = ("--categorical", "g", "--weights", "w", "--fit-where", "late=0", "-k", 2)
    plot = drawn("reduce", path, *call, "--kind", "biplot", "-o", "s.npy").axes[0]
    mean = np.average(np.load("s.npy")[:18:2], 0, np.arange(0, 18, 2) % 5 + 1)
    assert np.allclose(plot.collections[-1].get_offsets()[0], mean)


def test_a_small_map_names_fewer_columns_and_says_how_many(drawn):
    path = write_table("t.csv", np.random.default_rng(0).integers(1, 40, (70, 45)))
    for size, count in (("7x6", 40), ("3.5x3", 12)):
        figure = drawn("ca", path, "-k", 2, "--size", size)
        assert len(figure.axes[0].texts) == count
        assert f"The {count} strongest of 45 columns." in " ".join(figure.get_supxlabel().split())

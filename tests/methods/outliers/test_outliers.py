"""The robust fit, and limits for new rows."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from helpers import write_table

import pcatool
from pcatool.methods.outliers.detector import detector_for_new_rows

pytestmark = pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")


def process(columns, seed=0):
    """Draws Gaussian rows with three strong axes. The first five axes come with it."""
    random = np.random.default_rng([seed, columns])
    axes = np.linalg.qr(random.normal(size=(columns, 5)))[0].T
    strong = axes[:3] * np.array([[10], [7], [5]]) * max(1, columns / 50) ** 0.5

    def draw(rows):
        return random.normal(size=(rows, 3)) @ strong + random.normal(size=(rows, columns))

    return draw, strong[1], axes[4]


def spoiled(rows, columns, count, is_inside=False, spread=1.0):
    draw, inside, outside = process(columns)
    table = draw(rows)
    table[:count] *= spread
    table[:count] += 12 * inside if is_inside else (15 + 2 * columns**0.5) * outside
    return table


def flags(outcome):
    return np.array([row[-2] == "1" for row in outcome.rows[1:]])


@pytest.mark.parametrize("options", [["-k", 3], [], ["--scale", "--choose", "broken-stick"]])
@pytest.mark.parametrize("spread", [0.05, 1])
@pytest.mark.parametrize("is_inside", [False, True])
@pytest.mark.parametrize("shape", [(300, 20), (60, 400)])
def test_a_fifth_of_the_rows_in_one_cluster_are_all_found(run, shape, is_inside, spread, options):
    count = shape[0] // 5
    np.save("t.npy", spoiled(*shape, count, is_inside, spread))
    found = flags(run("outliers", "t.npy", *options))
    assert found[:count].all()
    assert found[count:].sum() <= 8


@pytest.mark.parametrize("count", [1, 10, 1600])
def test_the_robust_fit_is_the_plain_fit_of_the_sound_rows(count, small_blocks):
    table = spoiled(8000, 6, count)
    found, sound = pcatool.fit(table, 3, robust=True), pcatool.fit(table[count:], 3)
    assert count <= found.report["left_out"] <= count + 4
    np.testing.assert_allclose(found.variances, sound.variances, 0.01)
    np.testing.assert_allclose(found.mean, sound.mean, atol=0.02)


@pytest.mark.parametrize("shape", [(13, 5), (40, 300), (500, 52), (6000, 8)])
def test_gaussian_rows_are_all_fitted(run, shape):
    np.save("t.npy", process(shape[1])[0](shape[0]))
    assert run("outliers", "t.npy").out == run("outliers", "t.npy", "--no-robust").out


HONEST = {
    "skewed": lambda r: r.lognormal(size=(800, 6)),
    "indicators": lambda r: 1.0 * (r.random((800, 8)) < np.linspace(0.05, 0.5, 8)),
    "one indicator": lambda r: np.c_[r.normal(size=(800, 1)) * [1, 2, 3], r.random(800) < 0.15],
    "three groups": lambda r: 30 * np.eye(6)[np.arange(600) % 3] + r.normal(size=(600, 6)),
    "five groups": lambda r: 30 * np.eye(8)[np.arange(600) % 5] + r.normal(size=(600, 8)),
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_rows_stay_in_the_fit(name):
    table = HONEST[name](np.random.default_rng(0))
    assert pcatool.fit(table, 2, robust=True).report["left_out"] <= len(table) / 100


@pytest.mark.parametrize("scale", [False, True])
def test_a_sparse_table_loses_its_spoiled_rows(scale, small_blocks):
    table = np.random.default_rng(0).poisson(0.05, (500, 120)).astype(float)
    table[:100, :10] += 10
    found = pcatool.fit(scipy.sparse.csr_array(table), 2, robust=True, scale=scale)
    assert found.report["left_out"] == 100
    np.testing.assert_allclose(found.mean, table[100:].mean(axis=0), atol=1e-12)


def test_weights_hold_in_a_robust_fit(run):
    table, weights = spoiled(400, 6, 60), np.arange(400) % 4 * 0.5
    write_table("t.csv", np.c_[table, weights])
    options = ["--weights", "f7", "-k", 3]
    found = run("explain-variance", "t.csv", "--robust", "--json", *options).json
    expected = np.linalg.eigvalsh(np.cov(table[60:].T, aweights=weights[60:], ddof=0))[::-1]
    np.testing.assert_allclose([c["variance"] for c in found["components"]], expected[:3], 0.005)
    assert flags(run("outliers", "t.csv", *options))[:60].all()


@pytest.mark.parametrize(("rows", "columns", "k"), [(500, 52, 31), (150, 300, 3), (150, 300, 60)])
def test_new_rows_raise_about_alpha_false_alarms(rows, columns, k):
    rates = []
    for seed in range(4):
        draw = process(columns, seed)[0]
        detector = detector_for_new_rows(pcatool.fit(draw(rows), k, scale=True).model, 0.02)
        rates.append(detector(draw(3000)).is_outlier.mean())
    assert 0.01 < np.mean(rates) < 0.03


def test_outliers_in_a_plain_fit_do_not_widen_the_limit_for_new_rows():
    table = process(20)[0](2000)
    clean = detector_for_new_rows(pcatool.fit(table, 3).model, 0.01).limits.q
    table[:40] += np.random.default_rng(1).normal(0, 8, (40, 20))
    assert detector_for_new_rows(pcatool.fit(table, 3).model, 0.01).limits.q == pytest.approx(
        clean, 0.1
    )


@pytest.mark.parametrize("is_new", [False, True])
def test_contributions_are_the_residuals_and_the_summary_counts_the_flags(run, is_new):
    table = spoiled(200, 6, 10)
    write_table("t.csv", table, labels=[f"r{i}" for i in range(200)])
    run("outliers", "t.csv", "-k", 3, "--save-model", "m.npz")
    options = ["--model", "m.npz"] if is_new else ["-k", 3]
    outcome = run("outliers", "t.csv", *options, "--contributions", "c.csv", "--report", "r.json")
    header, *rows = (line.split(",") for line in Path("c.csv").read_text().splitlines())
    assert header == ["name", *(f"f{i}" for i in range(1, 7))]
    centred = table - table[10:].mean(axis=0)
    axes = np.linalg.svd(centred[10:])[2][:3]
    residuals = np.array([row[1:] for row in rows], float)
    np.testing.assert_allclose(residuals, centred - centred @ axes.T @ axes, atol=1e-9)
    q = np.array([row[2] for row in outcome.rows[1:]], float)
    np.testing.assert_allclose(np.square(residuals).sum(axis=1), q)
    assert f"{flags(outcome).sum()} rows flagged" in outcome.err
    assert json.loads(Path("r.json").read_text())["limits"]["alpha"] == 0.01


def test_new_rows_give_a_picture_and_a_folder(run):
    write_table("t.csv", spoiled(200, 6, 10))
    run("outliers", "t.csv", "-k", 3, "--save-model", "m.npz")
    streamed = run("outliers", "t.csv", "--model", "m.npz")
    assert f"{flags(streamed).sum()} rows flagged" in streamed.err
    outcome = run("outliers", "t.csv", "--model", "m.npz", "--out-dir", "d", "--plot", "p.svg")
    assert outcome.code == 0, outcome.err
    assert Path("d/outliers.csv").read_text() == streamed.out
    assert "<svg" in Path("p.svg").read_text()


def test_the_page_numbers_rows_as_the_input_did(run):
    table = process(6)[0](100)
    table[:20, 0], table[76] = np.nan, table[76] + 40 * process(6)[2]
    write_table("t.csv", table)
    assert (
        run("outliers", "t.csv", "-k", 3, "--missing", "drop-rows", "--report", "r.html").code == 0
    )
    words = re.sub(r"(?s)<script.*?</script>", "", Path("r.html").read_text())
    listed = re.findall(r">(?:row )?(\d+)</button>", words)
    assert listed[0] == "77"


def test_rows_that_are_nearly_all_alike_are_all_fitted():
    table = np.ones((40, 3))
    table[:3] = [2, 5, 7]
    assert pcatool.fit(table, robust=True, scale=True).report["left_out"] == 0


def test_a_sparse_table_is_judged_as_its_dense_copy():
    table = np.random.default_rng(0).poisson(np.geomspace(1, 0.002, 900), (600, 900)) * 1.0
    table[::7] *= 3
    for scale in (False, True):
        detector = detector_for_new_rows(pcatool.fit(table[:400], 3, scale=scale).model, 0.3)
        sparse, dense = detector(scipy.sparse.csr_array(table)), detector(table)
        np.testing.assert_allclose(sparse[:3], dense[:3], 1e-9)
        # Columns that are alike tie for the blame.
        contributions, rows = detector.contributions(table), np.arange(len(table))
        np.testing.assert_allclose(
            *(abs(contributions[rows, v.worst]) for v in (sparse, dense)), 1e-9
        )


def test_a_cluster_and_a_spilled_table_give_the_same_verdicts(run, cluster):
    write_table("t.csv", spoiled(8000, 6, 1600).round(5))
    local = run("outliers", "t.csv", "-k", 3, "--contributions", "local.npy")
    assert flags(local)[:1600].all()
    for options in (cluster, ["--memory", "200K"]):
        other = run("outliers", "t.csv", "-k", 3, "--contributions", "other.npy", *options)
        np.testing.assert_array_equal(flags(other), flags(local))
        np.testing.assert_allclose(np.load("other.npy"), np.load("local.npy"), atol=1e-8)
        assert f"{flags(local).sum():,} rows flagged" in other.err


@pytest.mark.parametrize("weighed", [2, 3, 10])
def test_rows_without_weight_are_in_no_held_out_run(run, weighed):
    table = process(6)[0](120)
    write_table("t.csv", np.c_[table, np.arange(120) < weighed])
    outcome = run(
        "outliers", "t.csv", "--weights", "f7", "--scale", "-k", 1, "--save-model", "m.npz"
    )
    assert outcome.code == 0, outcome.err
    np.testing.assert_allclose(pcatool.load("m.npz").mean, table[:weighed].mean(axis=0))
    assert run("outliers", "t.csv", "--model", "m.npz").code == 0


@pytest.mark.parametrize("count", [25, 100])
def test_a_weak_component_that_the_plain_fit_keeps_hides_no_far_rows(count):
    random = np.random.default_rng(0)
    table = random.normal(size=(500, 10)) * [4, 3.5, 1.65, *[0.3] * 7]
    table[:count, 3] += 3.6
    assert pcatool.fit(table, variance=0.9, robust=True).report["left_out"] == count


@pytest.mark.parametrize("bound", [2.5, 1000])
@pytest.mark.parametrize("has_category", [False, True])
def test_a_robust_fit_scales_and_clips_by_the_kept_rows(run, bound, has_category):
    table, is_b = process(6)[0](300), np.arange(300) % 3 == 0
    table[:9, :3] += [500, -500, 500]
    write_table("t.csv", table, labels=np.where(is_b, "b", "a"))
    sound = table[9:]
    scaled = (sound - sound.mean(axis=0)) / sound.std(axis=0, ddof=1)
    options = ["--scale"]
    if has_category:
        levels = np.c_[~is_b, is_b][9:]
        shares, options = levels.mean(axis=0), ["--categorical", "name"]
        scaled = np.c_[scaled, (levels - shares) / levels.std(axis=0, ddof=1) * (1 - shares) ** 0.5]
    expected = np.linalg.eigvalsh(np.cov(scaled.clip(-bound, bound).T))[::-1]
    for clip in [["--clip", bound]] + [[]] * (bound == 1000):
        found = run("explain-variance", "t.csv", "--robust", "--json", "-k", 3, *options, *clip)
        np.testing.assert_allclose([c["variance"] for c in found.json["components"]], expected[:3])


def words(random, vocabulary):
    """Draws documents of many lengths, from six topics."""
    topics = random.lognormal(0, 1, (6, vocabulary)) / np.arange(3, vocabulary + 3)
    return lambda rows: random.poisson(
        random.dirichlet([0.3] * 6, rows) @ topics * random.lognormal(1.5, 0.5, (rows, 1))
    )


NOT_GAUSSIAN = {
    "rare counts": (lambda r: lambda rows: r.poisson(0.02, (rows, 150)), []),
    "words": (lambda r: words(r, 300), ["--log1p"]),
    "words that the fit lacks": (lambda r: words(r, 2500), ["-k", 40]),
    "indicators": (lambda r: lambda rows: r.random((rows, 30)) < 0.03, []),
    "skewed, with no Q": (lambda r: lambda rows: r.lognormal(size=(rows, 5)), ["-k", 5]),
}


@pytest.mark.parametrize("name", NOT_GAUSSIAN)
def test_about_alpha_of_counts_and_skewed_rows_are_flagged_fitted_or_new(run, name):
    maker, options = NOT_GAUSSIAN[name]
    draw = maker(np.random.default_rng(1))
    for path in ("old.npz", "new.npz"):
        scipy.sparse.save_npz(path, scipy.sparse.csr_array(draw(1000).astype(float)), False)
    assert flags(run("outliers", "old.npz", *options, "--save-model", "m.npz")).mean() < 0.025
    assert flags(run("outliers", "new.npz", "--model", "m.npz")).mean() < 0.025


@pytest.mark.parametrize("count", [0, 5, 100])
@pytest.mark.parametrize("weak", [[1.3], [1.5, 1.2]])
def test_a_weak_component_that_the_default_share_drops_hides_no_shift(run, weak, count):
    table = np.random.default_rng(0).normal(size=(500, 14)) * [6, 4, *weak, *[0.3] * 12][:14]
    table[:count, -1] += 3.6
    np.save("t.npy", table)
    found = flags(run("outliers", "t.npy", "--report", "r.json"))
    assert found[:count].all()
    assert found[count:].sum() <= 10
    if not count:
        assert len(json.loads(Path("r.json").read_text())["components"]) == 2


def test_a_share_that_was_given_holds_whatever_it_hides():
    table = np.random.default_rng(0).normal(size=(500, 10)) * [6, 4, 1.3, *[0.3] * 7]
    table[:25, -1] += 3.6
    found = pcatool.fit(table, variance=0.9, robust=True)
    assert (found.report["left_out"], len(found.variances)) == (25, 2)


def test_a_wild_cell_does_not_make_outliers_of_the_rows_with_gaps(run):
    table = np.random.default_rng(0).normal(size=(400, 6))
    table[0, 0], table[1:41, 0] = 1e6, np.nan
    outcome = run("outliers", write_table("t.csv", table), "--missing", "mean", "-k", 2)
    assert flags(outcome)[0]
    assert flags(outcome)[1:41].sum() <= 2
    assert "median" in outcome.err

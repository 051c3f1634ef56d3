"""--bootstrap, against resamples that are made and fitted by plain NumPy."""

import runpy

import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from conftest import ROOT
from helpers import planted, report_of, write_table

import pcatool
from pcatool.data.store import Store
from pcatool.methods.trust import resamples


def two_factors(rows, seed=0, between=0.0):
    random = np.random.default_rng(seed)
    factors = random.multivariate_normal([0, 0], [[1, between], [between, 1]], rows)
    pattern = np.repeat(np.diag([1.5, 1.0]), [4, 3], axis=0)
    return (factors @ pattern.T + random.normal(size=(rows, 7))) * np.linspace(1, 2, 7) + 10


def drawn(table, count, sizes=None):
    """The resamples of a short table, as rows."""
    sizes = np.ones(len(table)) if sizes is None else sizes
    for number in range(count):
        counts = np.random.default_rng([0, number]).multinomial(sizes.sum(), sizes / sizes.sum())
        yield table.repeat(counts, axis=0)


def components(matrix, count=2):
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(abs(values)))[:, ::-1][:, :count], values.sum()


def ends(values):
    return np.quantile(values, [0.025, 0.975], axis=0, method="weibull")


def column(report, key):
    return np.array([component[key] for component in report["components"]])


def check_against(matrices, outcome, turn=lambda own, fit: own * np.sign((own * fit).sum(0))):
    columns, report = outcome.numbers(labels=1), report_of(outcome)
    fit, fits = columns[:, ::3], [components(matrix) for matrix in matrices]
    loadings = np.array([turn(own, fit) for own, _ in fits])
    squares = np.square(loadings).sum(axis=1)
    np.testing.assert_allclose([columns[:, 1::3], columns[:, 2::3]], ends(loadings), atol=1e-8)
    found = [column(report, "ratio_low"), column(report, "ratio_high")]
    np.testing.assert_allclose(found, ends(squares / [[total] for _, total in fits]), 1e-8)
    tucker = (loadings * fit).sum(axis=1) / np.sqrt(squares * np.square(fit).sum(axis=0))
    np.testing.assert_allclose(column(report, "congruence"), np.median(tucker, axis=0), 1e-8)


CALL = ["loadings", "-k", 2, "--bootstrap", 50, "--report", "r.json"]
MATRICES = {
    "": lambda rows: np.cov(rows.T),
    "--scale": lambda rows: np.corrcoef(rows.T),
    "--scale-by pareto": lambda rows: np.cov((rows / np.sqrt(rows.std(axis=0, ddof=1))).T),
    "--no-center": lambda rows: rows.T @ rows / (len(rows) - 1),
    "--scale --correlation spearman": lambda rows: scipy.stats.spearmanr(rows).statistic,
}


@pytest.mark.parametrize("is_narrow", [True, False])
@pytest.mark.parametrize("options", MATRICES)
def test_each_resample_is_scaled_and_fitted_anew(run, monkeypatch, options, is_narrow):
    monkeypatch.setattr(resamples, "_NARROW_TABLE", 600 * is_narrow)
    table = two_factors(60)
    outcome = run(*CALL, write_table("t.csv", table), *options.split())
    assert outcome.out.startswith("feature,PC1,PC1_low,PC1_high,PC2,PC2_low,PC2_high\n")
    check_against(map(MATRICES[options], drawn(table, 50)), outcome)


def test_every_store_draws_the_same_resamples(run, store):
    table = two_factors(120)
    check_against(map(MATRICES["--scale"], drawn(table, 50)), run(*CALL, *store(table), "--scale"))


def test_a_long_table_gives_the_same_in_every_store_and_a_normal_width(run, store):
    table = two_factors(2100).round(3)
    call = ["explain-variance", *store(table), "-k", 1, "--bootstrap", 300, "--json"]
    report, whole = run(*call).json, pcatool.fit(table, 1, bootstrap=300).report
    np.testing.assert_allclose(column(report, "ratio_low"), column(whole, "ratio_low"), 1e-9)
    # The delta method, for normal rows.
    shares = np.linalg.eigvalsh(np.cov(table.T)) / table.var(axis=0, ddof=1).sum()
    error = shares[-1] * np.sqrt(2 / 2100 * (1 - 2 * shares[-1] + shares @ shares))
    width = column(report, "ratio_high") - column(report, "ratio_low")
    assert width == pytest.approx(3.92 * error, rel=0.15)


def test_a_narrow_table_takes_one_more_pass(monkeypatch):
    passes, fold = [], Store.fold
    monkeypatch.setattr(Store, "fold", lambda *given: passes.append(1) or fold(*given))
    table = two_factors(2100)
    pcatool.fit(table, 2)
    plain = len(passes)
    pcatool.fit(table, 2, bootstrap=100)
    assert len(passes) == 2 * plain + 1


def test_a_wide_table_is_refitted_and_warned_of(run):
    random = np.random.default_rng(0)
    table = random.normal(size=(15, 40)) + 9 * np.outer(*map(random.normal, [[0] * 15, [0] * 40]))
    outcome = run(*CALL, write_table("t.csv", table))
    check_against(map(MATRICES[""], drawn(table, 50)), outcome)
    assert "40 features are too many for 15 rows" in report_of(outcome)["warnings"][-1]
    assert "may hold the truth less" in run(*CALL, "t.csv", "-k", 1).err


def test_counted_rows_are_drawn_one_by_one(run, monkeypatch):
    table, sizes = two_factors(40), np.arange(40) % 4 * 5.0
    call = [*CALL, write_table("t.csv", np.column_stack([table, sizes])), "--frequencies", "f8"]
    check_against(map(MATRICES[""], drawn(table, 50, sizes)), run(*call))
    exact = run(*call, "--bootstrap", 300).numbers(labels=1)
    monkeypatch.setattr(resamples, "_SHORT_TABLE", 0)
    by_poisson = run(*call, "--bootstrap", 300).numbers(labels=1)
    widths = [(found[:, 2::3] - found[:, 1::3]).mean() for found in (exact, by_poisson)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_weights_stay_with_their_rows(run):
    table = np.column_stack([two_factors(50), np.linspace(100, 900, 50)])

    def weighted(rows):
        return np.cov(rows[:, :-1].T, aweights=rows[:, -1], ddof=0) * 50 / 49

    outcome = run(*CALL, write_table("t.csv", table), "--weights", "f8")
    check_against(map(weighted, drawn(table, 50)), outcome)


def test_a_column_that_a_resample_leaves_constant_has_no_loading(run):
    table = np.column_stack([two_factors(30), np.arange(30) == 3])

    def correlations(rows):
        varies = rows.std(axis=0) > 0
        return np.cov((rows / np.where(varies, rows.std(axis=0, ddof=1), 1)).T)

    outcome = run(*CALL, write_table("t.csv", table * ([1e200] * 7 + [0.1])), "--scale")
    check_against(map(correlations, drawn(table, 50)), outcome)


def test_rotated_components_are_matched_by_procrustes(run):
    table = two_factors(80)
    outcome = run(*CALL, write_table("t.csv", table), "--scale", "--rotation", "varimax")
    check_against(
        map(MATRICES["--scale"], drawn(table, 50)),
        outcome,
        lambda own, fit: own @ scipy.linalg.orthogonal_procrustes(own, fit)[0],
    )


def test_oblique_factors_vary_as_whole_refits_do(run):
    table = two_factors(300, between=0.4)
    call = ["factor", "-k", 2, "--rotation", "oblimin", "--loadings", "l.npy", "-o", "s.npy"]
    fits = []
    for rows in drawn(table, 20):
        np.save("t.npy", np.cov(rows.T))
        assert run(*call, "t.npy", "--matrix", "covariance").code == 0
        fits.append(np.load("l.npy"))
    assert run(*call, write_table("t.csv", table), "--bootstrap", 20).code == 0
    columns = np.load("l.npy")
    np.testing.assert_allclose([columns[:, 1::3], columns[:, 2::3]], ends(fits), atol=0.05)


def test_another_form_of_the_loadings_has_its_own_intervals(run):
    table = two_factors(60)
    found = run(*CALL, write_table("t.csv", table), "--as", "cos2").numbers(labels=1)
    each = [components(np.cov(r.T))[0] ** 2 / r.var(0, ddof=1)[:, None] for r in drawn(table, 50)]
    np.testing.assert_allclose([found[:, 1::3], found[:, 2::3]], ends(each), atol=1e-9)


def test_reports_say_which_components_are_steady(run):
    table = planted(400, 6, [9, 4, 1, 0.99, 0.98, 0.97])[0]
    call = ["explain-variance", write_table("t.csv", table), "-k", 4, "--loadings", "l.npy"]
    outcome = run(*call, "--bootstrap", 100, "--report", "r.txt", "--report", "r.html")
    assert outcome.rows[0][4:] == ["ratio_low", "ratio_high", "congruence"]
    assert "neighbouring components are too close" in outcome.err
    low, high = np.load("l.npy")[0, 1:3]
    for name in ("r.txt", "r.html"):
        with open(name, encoding="utf-8") as file:
            text = file.read()
        assert "PC1 and PC2 are steady" in text
        assert f"{low:z.3f} to {high:z.3f}" in text
        assert "PC3 and PC4 may look different" in text


def test_the_seed_picks_the_resamples_and_python_gets_the_intervals():
    fits = [pcatool.fit(two_factors(900), 2, bootstrap=40, seed=seed) for seed in (1, 1, 2)]
    (low, high), same, other = (fit.loading_intervals for fit in fits)
    assert ((low < fits[0].loadings()) & (fits[0].loadings() < high)).all()
    assert (same[0] == low).all()
    assert (other[0] != low).all()


def test_resamples_that_cannot_be_fitted_are_counted(run):
    call = ["factor", "t.csv", "-k", 1, "--bootstrap", 20]
    write_table("t.csv", two_factors(13))
    assert "of the 20 resamples could not be fitted, and" in run(*call).err
    write_table("t.csv", two_factors(10))
    run(*call).fails(1, "has no intervals")


def test_what_makes_no_sense_is_refused(run):
    call = ["explain-variance", write_table("t.csv", two_factors(30)), "--bootstrap"]
    run(*call, 10).fails(2, "from 20")
    run(*call, 100, "--diff").fails(2, "--diff")
    run(*call, 100, "--matrix", "covariance").fails(2, "needs rows")
    write_table("t.csv", two_factors(9))
    run(*call, 100).fails(1, "10 or more rows")


def test_the_intervals_cover_the_truth_or_the_run_says_that_they_do_not():
    script = runpy.run_path(str(ROOT / "benchmarks" / "intervals.py"))
    setting, coverage = script["Setting"], script["coverage"]
    shares, loadings, warned = coverage(setting("loadings --scale", 500, 10), 12)
    assert shares >= 0.85
    assert 0.9 <= loadings <= 0.98
    assert warned <= 0.1
    shares, _, warned = coverage(setting("loadings --scale", 60, 40, strength=0.5), 1)
    assert (shares < 0.9, warned) == (True, 1)

"""Each rule of the limits and of the search, on a table that needs it."""

import numpy as np
import pytest
import scipy.sparse
from helpers import write_table
from scipy import stats

import pcatool
from pcatool.methods.outliers import held_out
from pcatool.methods.outliers.detector import Detector, detector_for_new_rows
from pcatool.methods.outliers.limits import Shape, outlier_cutoff
from pcatool.preparing.robustness import column_quantiles

pytestmark = pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")


def gaussian(rows, columns, seed=0):
    """Three strong factors over noise of variance 1."""
    random = np.random.default_rng(seed)
    loadings = np.random.default_rng(columns).normal(size=(3, columns))
    return random.normal(size=(rows, 3)) @ loadings + random.normal(size=(rows, columns))


def left_out(table, **options):
    return pcatool.fit(table, 2, robust=True, **options).report["left_out"]


def new_limits(table, k, **options):
    return detector_for_new_rows(pcatool.fit(table, k, **options).model, 0.01).limits


def refitted(table, k, scale=False):
    """Each row's T² and Q by an SVD of all the others."""
    found = []
    for at, row in enumerate(table):
        rest = np.delete(table, at, axis=0)
        unit = rest.std(axis=0, ddof=1) if scale else 1
        _, values, axes = np.linalg.svd((rest - rest.mean(axis=0)) / unit, full_matrices=False)
        row = (row - rest.mean(axis=0)) / unit
        scores = axes[:k] @ row
        found.append(
            [((scores / values[:k]) ** 2).sum() * (len(rest) - 1), row @ row - scores @ scores]
        )
    return np.array(found)


@pytest.mark.parametrize(("rows", "columns", "k"), [(40, 6, 2), (40, 90, 3), (40, 90, 30)])
def test_held_out_statistics_are_those_of_refits_without_each_row(rows, columns, k):
    table = gaussian(rows, columns)
    monitor = pcatool.fit(table, k).model.monitor
    for shape, values in zip(
        (monitor.unseen_t2, monitor.unseen_q), refitted(table, k).T, strict=True
    ):
        np.testing.assert_allclose(shape, Shape.of(values, None, rows, is_new=True), 1e-3)


@pytest.mark.parametrize(("k", "tolerance"), [(3, 0.01), (50, 1e-3)])
def test_a_large_table_takes_the_rest_as_flat_only_for_few_components(k, tolerance, monkeypatch):
    monkeypatch.setattr(held_out, "_CHEAP", 0)
    table = gaussian(70, 200)
    mean = pcatool.fit(table, k).model.monitor.unseen_q[0]
    assert mean == pytest.approx(refitted(table, k)[:, 1].mean(), tolerance)


def test_a_held_out_row_is_scaled_by_the_others():
    table = np.exp(gaussian(40, 150) / 3)
    mean = pcatool.fit(table, 3, scale=True, robust=True).model.monitor.unseen_q[0]
    assert mean == pytest.approx(refitted(table, 3, scale=True)[:, 1].mean(), 0.05)


def test_a_held_out_row_has_the_pareto_scale_of_the_others():
    table, q = np.exp(gaussian(20, 150) / 4), []
    for at, row in enumerate(table):
        rest = np.delete(table, at, axis=0)
        unit, mean = rest.std(axis=0, ddof=1) ** 0.5, rest.mean(axis=0)
        axes, row = np.linalg.svd((rest - mean) / unit)[2][:3], (row - mean) / unit
        q.append(row @ row - np.square(axes @ row).sum())
    monitor = pcatool.fit(table, 3, scale_by="pareto", robust=True).model.monitor
    assert monitor.unseen_q[0] == pytest.approx(np.mean(q), 0.05)


def test_rows_that_drift_are_held_out_in_runs():
    def drifting(seed):
        steps = np.random.default_rng(seed).normal(size=(320, 30))
        return sum(steps[lag : lag + 300] for lag in range(20))

    detector = detector_for_new_rows(pcatool.fit(drifting(0), 12).model, 0.01)
    assert detector(drifting(1)).is_outlier.mean() < 0.1


def test_a_table_that_its_components_explain_keeps_a_limit_of_rounding():
    table = gaussian(50, 3) @ np.random.default_rng(1).normal(size=(3, 6))
    assert new_limits(table, 3).q < 1e-18


def test_in_a_wide_table_q_takes_up_what_t2_cannot_use():
    fit = pcatool.fit(gaussian(60, 400), 45)
    limits, monitor = detector_for_new_rows(fit.model, 0.01).limits, fit.model.monitor
    assert limits.t2 == fit.report["limits"]["T2"]
    assert limits.q == Shape(*monitor.unseen_q).limit(0.0075)
    assert fit.report["limits"]["Q"] == Shape(*monitor.residuals).limit(0.0075)


def test_a_limit_is_a_quantile_of_the_chi_square_that_the_values_follow():
    values = stats.chi2.ppf((np.arange(50_000) + 0.5) / 50_000, 4)
    assert Shape.of(values, None, 50_000, False).limit(0.005) == pytest.approx(
        stats.chi2.isf(0.005, 4), 0.005
    )
    values[0] = 3000  # with its skewness, the χ² would have its limit below the mean
    assert Shape.of(values, None, 50_000, False).limit(0.005) > 20


def test_a_few_even_values_are_taken_to_have_the_tail_of_a_chi_square_for_new_rows():
    shape = Shape.of(values := np.linspace(0, 4, 30), None, 30, is_new=True)
    assert shape.skewness == pytest.approx(2 * values.std() / values.mean())
    assert shape.deviation > 1.2 * values.std()


CHI_SQUARE = stats.chi2.ppf((np.arange(200) + 0.5) / 200, 3)  # up to 14.3


@pytest.mark.parametrize(
    ("added", "least", "skewness", "wanted"),
    [
        ([60, 61, 62, 5000], 0, 0, 4),
        ([50], 0, 0, 1),
        ([50], 0, 1, 0),  # a skewed table may have such a row
        ([60, 61, 62, 5000], 100, 0, 1),
        ([20] * 8, 0, 0, 0),  # a gap, but not beyond the limit
        (np.linspace(100, 110, 80), 0, 0, 0),  # over a quarter
    ],
)
def test_outliers_lie_beyond_a_gap(added, least, skewness, wanted):
    values = np.append(CHI_SQUARE, added)
    assert np.sum(values > outlier_cutoff(values, least, skewness)) == wanted


def test_values_that_tie_have_no_gap():
    assert outlier_cutoff(np.repeat([1.0, 30], [90, 10]), 0, 0) == np.inf


def test_skewed_cells_need_a_wider_gap():
    assert sum(left_out(np.exp(gaussian(60, 100, seed) / 2)) for seed in range(10)) <= 6


def test_a_cluster_that_only_its_own_direction_shows_is_found():
    table = gaussian(400, 150)
    table[:40] += 10 / 150**0.5
    assert 40 <= left_out(table) <= 41


def test_a_lone_row_that_only_the_leading_components_show_is_found():
    table = gaussian(400, 600)
    table[0] += 9 * np.random.default_rng(600).normal(size=600)
    assert left_out(table) == 1


def test_a_few_rows_are_ranked_twice():
    def found(seed):
        random = np.random.default_rng([seed, 100, 1])
        axes = np.linalg.qr(random.normal(size=(20, 5)))[0].T
        table = random.normal(size=(100, 3)) * [10, 7, 5] @ axes[:3] + random.normal(size=(100, 20))
        table[:20] += 8 * axes[4]
        return left_out(table, scale=True) >= 19

    assert sum(map(found, range(12))) >= 7


@pytest.mark.parametrize("scale", [False, True])
def test_a_rare_indicator_makes_no_outliers(scale):
    table = gaussian(400, 6)
    table[:, 0] = 50 * (np.arange(400) % 12 == 5)
    assert left_out(table, scale=scale) == 0


def groups(rows=400):
    table = np.random.default_rng(0).normal(size=(rows, 8))
    table[5::10, 0] += 30
    table[7::10, 1] += 30
    return table


@pytest.mark.parametrize("shift", [150, 1e4])
def test_a_cluster_that_is_much_farther_than_the_groups_is_of_outliers(shift):
    table = groups()
    table[:40, 5] += shift
    assert left_out(table) == 40


def test_scattered_outliers_are_no_groups():
    table = gaussian(1000, 8)
    scatter = np.random.default_rng(1).normal(size=(200, 8))
    table[:200] += 40 * scatter / np.linalg.norm(scatter, axis=1, keepdims=True)
    assert left_out(table) == 200


def test_wild_cells_of_both_signs_are_no_groups():
    table = gaussian(600, 6)
    table[:44, 2] += 200 * (-1) ** np.arange(44)
    assert left_out(table) == 44


def test_two_chance_pairs_among_scattered_outliers_are_no_groups():
    table = np.random.default_rng(0).normal(size=(50, 10))
    table[:10] += 30 * np.eye(10)[[0, 0, 1, 1, 2, 3, 4, 5, 6, 7]]
    assert left_out(table) == 10


def test_two_clusters_that_are_too_small_for_groups_are_of_outliers():
    table = np.random.default_rng(0).normal(size=(400, 8))
    table[:16] += 30 * np.eye(8)[np.arange(16) % 2]
    assert left_out(table) == 16


def test_an_indicator_does_not_take_the_place_of_a_cluster_among_the_suspects():
    table = np.random.default_rng(0).normal(size=(400, 6))
    table[:, 0] = 10 * (np.arange(400) % 4 == 0)
    table[:80, 1:] += 5
    assert left_out(table) == 80


def test_more_noisy_rows_than_components_are_found_by_their_residuals():
    table = gaussian(300, 600)
    table[:70] += np.random.default_rng(1).normal(size=(70, 600))
    assert left_out(table) == 70


def test_a_far_score_on_a_strong_factor_does_not_pass_for_a_residual():
    def table(seed):
        random = np.random.default_rng(seed)
        scores = random.uniform(-1.7, 1.7, size=(30, 1))
        scores[0] = 2.7
        return 5 * scores * random.normal(size=1500) + random.normal(size=(30, 1500))

    assert sum(left_out(table(seed)) for seed in range(4)) == 0


@pytest.mark.parametrize(("ones", "wanted"), [(25, 0), (1, 1)])
def test_a_value_is_a_step_of_its_column_unless_hardly_any_row_has_it(ones, wanted):
    table = gaussian(1000, 4)
    table[:, 0] = 500 * (np.arange(1000) < ones)
    assert left_out(table) == wanted


def test_the_unit_of_rare_indicators_does_not_matter_once_they_are_scaled():
    table = np.c_[gaussian(100, 6), 1e4 * np.eye(100, 3)]
    assert left_out(table, scale=True) == 0


@pytest.mark.parametrize(("rows", "wanted"), [(7, 0), (12, 1)])
def test_a_handful_of_rows_is_not_searched(rows, wanted):
    table = gaussian(rows, 3)
    table[0] += 1e4
    assert left_out(table) == wanted


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_constant_feature_that_moves_is_blamed_before_a_larger_residual(form):
    table = np.c_[gaussian(50, 5), np.full(50, 2.0)]
    detector = detector_for_new_rows(pcatool.fit(table, 2).model, 0.01)
    assert detector(form(table[:1] + np.array([30, 0, 0, 0, 0, 0.01]))).worst == [5]


def test_a_plain_fit_keeps_its_groups_within_the_limits():
    detector = detector_for_new_rows(pcatool.fit(groups()[:, :3], 2).model, 0.01)
    assert detector(groups()[:, :3]).is_outlier.mean() < 0.03


def test_a_row_stands_for_its_frequency_in_the_search_and_the_limits():
    table, counts = gaussian(120, 5), np.arange(120) % 3 + 1
    table[:6] += 40
    table[6], counts[6] = table[6] - 15, 200
    path = write_table("t.csv", np.c_[table, counts])
    found = pcatool.fit(path, 2, robust=True, frequencies="f6")
    order = np.random.default_rng(0).permutation(counts.sum())
    wanted = pcatool.fit(table.repeat(counts, axis=0)[order], 2, robust=True)
    assert found.report["left_out"] == wanted.report["left_out"]
    assert found.report["limits"] == pytest.approx(wanted.report["limits"])
    np.testing.assert_allclose(found.model.monitor.unseen_q, wanted.model.monitor.unseen_q, 1e-4)


def test_most_sparse_rows_are_tested_without_being_made_dense(monkeypatch):
    table = np.random.default_rng(0).poisson(np.geomspace(1, 0.002, 900), (300, 900)) * 1.0
    detector, dense = detector_for_new_rows(pcatool.fit(table, 3).model, 0.01), []
    score = Detector._test_dense
    monkeypatch.setattr(
        Detector,
        "_test_dense",
        lambda self, rows: dense.append(rows.shape[0]) or score(self, rows),
    )
    assert len(detector(scipy.sparse.csr_array(table)).worst) == 300
    assert sum(dense) < 30


@pytest.mark.parametrize("share", [0, 0.5, 0.75, 0.9825, 1])
@pytest.mark.parametrize("shape", [(1,), (8,), (9, 3), (200, 5)])
def test_the_quantiles_of_the_search_are_numpys(shape, share):
    values = np.random.default_rng(0).normal(size=shape)
    expected = np.quantile(values, share, axis=0)
    np.testing.assert_allclose(column_quantiles(values, share), expected, rtol=1e-12)

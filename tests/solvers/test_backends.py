"""One table of cases holds every backend to the same answer."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from helpers import correlated, lapack, planted
from hypothesis import given, settings
from hypothesis import strategies as st

import pcatool
from pcatool.solvers import gradient

BACKENDS = ["auto", "eig", "svd", "sparse-svd", "gradient"]
RANDOM = np.random.default_rng(7)


def exact_pca(table):
    """Centred in rational arithmetic, then Jacobi's SVD, which is accurate in any units."""
    table = table.toarray() if scipy.sparse.issparse(table) else table
    columns = [list(map(Fraction, column)) for column in table.T.tolist()]
    means = [sum(column) / len(column) for column in columns]
    centred = np.array([[float(x - m) for x in c] for c, m in zip(columns, means, strict=True)]).T
    if len(centred) < len(means):
        _, singular, basis = np.linalg.svd(centred, full_matrices=False)
        return singular**2 / (len(table) - 1), basis.T
    singular, _, basis, work, _, _ = scipy.linalg.lapack.dgejsv(centred, joba=0, jobr=0)
    return (singular * work[0] / work[1]) ** 2 / (len(table) - 1), basis


def dependent(offset):
    pair = RANDOM.normal(size=(200, 2))
    return np.column_stack([pair, pair.sum(axis=1)]) + offset


def sparse_with_offset_column():
    table = scipy.sparse.random_array((300, 40), density=0.05, rng=1).toarray()
    table[:, 3] = 1e9 + RANDOM.normal(size=300)
    return scipy.sparse.csr_array(table)


# name: the table, and how many of its components are not null
CASES = {
    "tall": (correlated(500, 8), 8),
    "wide": (planted(12, 90, np.geomspace(50, 1, 11))[0] + 3, 11),
    "one column": (RANDOM.normal(size=(30, 1)), 1),
    "two rows": (RANDOM.normal(size=(2, 5)), 1),
    "rank-deficient": (planted(100, 10, [9, 4, 1])[0], 3),
    "offset": (planted(400, 3, [9.31, 4.01, 0.94])[0] + 1e9, 3),
    "huge offset": (planted(400, 3, [9, 4, 1])[0] + 1e13, 3),
    "offset and dependent": (dependent(1e9), 2),
    "tiny units": (correlated(200, 5) * 1e-15, 5),
    "extreme units": (correlated(200, 5) * 1e140, 5),
    "mixed units": (correlated(200, 5) * [1e-2, 1e-2, 1e13, 1e-2, 1e-12], 5),
    "mixed units, 40 columns": (correlated(200, 40) * 10.0 ** RANDOM.integers(-9, 9, 40), 40),
    "constant column": (np.insert(correlated(150, 4), [0, 2], [0.1, 1e200], axis=1), 4),
    "flat spectrum": (planted(300, 60, 1 + 1e-4 * np.arange(60, 0, -1))[0], 60),
    "repeated variances": (planted(300, 80, [9] * 20 + [*np.linspace(4, 1, 60)])[0], 80),
    "one-hot": (scipy.sparse.csr_array(np.tile(np.eye(24), (5, 1))), 23),
    "sparse": (scipy.sparse.random_array((400, 70), density=0.03, rng=0, format="csr"), 70),
    "sparse and wide": (scipy.sparse.random_array((25, 300), density=0.1, rng=0, format="csr"), 24),
    "sparse with an offset": (sparse_with_offset_column(), 40),
    "small whole numbers": (RANDOM.integers(0, 256, (3000, 6), np.uint8), 6),
    "float32": ((correlated(300, 6) + 100).astype(np.float32), 6),
}


def fit(table, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pcatool.PcaWarning)
        return pcatool.fit(table, *arguments, **options)


@pytest.mark.parametrize("is_few", [False, True], ids=["all", "few"])
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", CASES)
def test_backend_gives_the_exact_answer_or_names_one_that_can(name, backend, is_few, small_blocks):
    table, rank = CASES[name]
    count = min(rank, 22 if "repeated" in name else 2) if is_few else rank
    found = fit(table, count if is_few else None, backend=backend)
    may_defer = "mixed" in name and backend not in ("auto", "svd")
    if may_defer and any("--backend svd" in warning for warning in found.report["warnings"]):
        return
    variances, basis = exact_pca(table)
    np.testing.assert_allclose(found.variances, variances[:count], 1e-9)
    np.testing.assert_allclose(found.report["total_variance"], variances.sum(), 1e-9)
    np.testing.assert_allclose(found.basis.T @ found.basis, np.eye(count), atol=1e-9)
    # Equal variances agree as a subspace, and each vector lies in its own.
    for index in range(count):
        equal = basis[:, np.isclose(variances, variances[index], 1e-7, 0)]
        assert np.linalg.norm(equal.T @ found.basis[:, index]) == pytest.approx(1, abs=1e-9)
    scores = found.transform(table)
    np.testing.assert_allclose(scores.var(axis=0, ddof=1), variances[:count], 1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
def test_scores_agree_with_lapack_signs_included(backend):
    table = correlated(300, 6)
    np.testing.assert_allclose(
        fit(table, backend=backend).transform(table), lapack(table)[1], atol=1e-8
    )


@pytest.mark.parametrize("backend", BACKENDS)
def test_of_two_tied_entries_the_first_is_positive(backend):
    table = correlated(100, 1) * [1, -1] + RANDOM.normal(size=(100, 2)) * 0.1
    assert (fit(table, scale=True, backend=backend).basis[0] > 0).all()


@pytest.mark.parametrize("backend", BACKENDS)
def test_null_components_that_k_asks_for_are_zeros(backend):
    table = planted(50, 6, [4, 1])[0]
    with pytest.warns(pcatool.PcaWarning) as caught:
        found = pcatool.fit(table, 4, backend=backend, whiten=True)
    assert any(
        "null" in str(warning.message) and "-k" in str(warning.message) for warning in caught
    )
    assert not found.basis[:, 2:].any()
    assert not found.transform(table)[:, 2:].any()
    np.testing.assert_allclose(found.reconstruct(found.transform(table)), table, atol=1e-12)


@pytest.mark.parametrize("backend", BACKENDS)
def test_splitting_equal_variances_warns(backend):
    table = planted(200, 60, [9, 4, 4, *np.linspace(1, 0.1, 57)])[0]
    with pytest.warns(pcatool.PcaWarning, match="equal variances"):
        pcatool.fit(table, 2, backend=backend)
    assert pcatool.fit(table, 3, backend=backend).report["warnings"] == []


@pytest.mark.parametrize("magnitude", [1e-300, 1e-170, 1e170, 1e300])
@pytest.mark.parametrize("as_matrix", [np.asarray, scipy.sparse.csr_array])
def test_scale_works_at_any_magnitude_and_is_named_without_it(magnitude, as_matrix, small_blocks):
    table = correlated(120, 4)
    extreme = as_matrix(table * [magnitude, 1, magnitude, 1])
    found = fit(extreme, scale=True)
    np.testing.assert_allclose(found.transform(extreme), lapack(table, scale=True)[1], atol=1e-9)
    with pytest.raises(pcatool.PcaError, match="--scale"):
        fit(extreme)


def test_auto_moves_to_svd_only_when_it_must():
    assert fit(CASES["tall"][0]).report["backend"] == "eig"
    assert fit(CASES["mixed units"][0]).report["backend"] == "svd"


def test_auto_iterates_on_a_falling_spectrum_and_is_exact_on_a_flat_one():
    falling = np.concatenate([np.geomspace(1e4, 100, 10), np.linspace(1, 0.5, 1400)])
    found = fit(planted(2000, 1600, falling)[0], 5)
    assert found.report["backend"] == "sparse-svd"
    np.testing.assert_allclose(found.variances, falling[:5], 1e-10)
    flat = np.linspace(2, 1, 1500)
    np.testing.assert_allclose(fit(planted(2000, 1600, flat)[0], 5).variances, flat[:5], 1e-10)


def test_a_rule_asks_an_iterative_backend_for_more_until_it_is_met():
    variances = np.linspace(2, 1, 200)
    found = fit(planted(300, 200, variances)[0], variance=0.5, backend="sparse-svd")
    needed = np.searchsorted(np.cumsum(variances), 0.5 * variances.sum()) + 1
    np.testing.assert_allclose(found.variances, variances[:needed], 1e-9)


def test_dependence_is_still_null_after_many_blocks():
    pair = np.random.default_rng(0).normal(size=(600_000, 2))
    assert len(fit(np.column_stack([pair, pair.sum(axis=1), pair[:, 0]])).variances) == 2


def test_gradient_matches_finite_differences():
    covariance, direction = np.cov(correlated(50, 5).T), RANDOM.normal(size=5)

    def variance(at):
        return at @ covariance @ at / (at @ at)

    value, slope = gradient.projected_variance(direction, covariance @ direction)
    steps = 1e-6 * np.eye(5)
    differences = [(variance(direction + h) - variance(direction - h)) / 2e-6 for h in steps]
    assert value == pytest.approx(variance(direction))
    np.testing.assert_allclose(slope, differences, 1e-6, 1e-8)


def test_gradient_says_when_it_has_not_converged(monkeypatch):
    monkeypatch.setattr(gradient, "MOST_STEPS", 3)
    with pytest.raises(pcatool.PcaError, match=r"(?s)not converge.*--backend svd"):
        fit(CASES["flat spectrum"][0], 2, backend="gradient")


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 7), st.integers(0, 12), st.integers(0, 9))
def test_auto_is_accurate_whatever_the_units_offsets_and_order(seed, columns, units, offset):
    random = np.random.default_rng(seed)
    table = correlated(40, columns, seed) + 10.0**offset * random.normal(size=columns)
    table *= 10.0 ** random.integers(-units, units + 1, columns)
    found = fit(table[:, random.permutation(columns)])
    np.testing.assert_allclose(found.variances, exact_pca(table)[0], 1e-6)


@pytest.mark.parametrize("backend", ["svd", "sparse-svd"])
def test_a_narrow_tall_table_gives_its_planted_variances(backend):
    variances = 0.7 ** np.arange(20)
    found = fit(planted(7001, 20, variances)[0] + 1e4, 4, backend=backend)
    np.testing.assert_allclose(found.variances, variances[:4], rtol=1e-9)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(2000, 8), (300, 300), (30, 2000)])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_the_rounding_of_a_narrow_type_is_no_component(dtype, shape, scale):
    random = np.random.default_rng(0)
    table = random.laplace(size=(shape[0], 7)) @ random.normal(size=(7, shape[1])) + 3
    table *= 10 ** random.uniform(-2, 1, shape[1])
    assert len(fit(table.astype(dtype), scale=scale).variances) == 7


@pytest.mark.parametrize("shape", [(2000, 256), (100, 768)])
def test_float16_embeddings_keep_a_long_falling_spectrum(shape):
    count = min(shape[0] - 1, shape[1])
    table = planted(*shape, np.arange(1.0, count + 1) ** -2.5)[0]
    assert len(fit(table.astype(np.float16)).variances) == count


@pytest.mark.parametrize("size", [1e-5, 1e-8, 1e-12, 1e-16, 1e-30])
@pytest.mark.parametrize("step", [1, 0.37])
def test_a_tiny_column_survives_beside_a_dependent_pair_with_an_offset(step, size):
    time, tiny = np.arange(1000.0) * step, np.random.default_rng(0).normal(0, size, 1000)
    found = fit(np.column_stack([time, time + 1.7e9, tiny]))
    np.testing.assert_allclose(found.variances, [2 * time.var(), tiny.var()], 0.02)

"""The scikit-learn transformer, and the rest of what Python users hold."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn.decomposition
from helpers import correlated
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import pcatool

TABLE = correlated(80, 5)
FRAME = pd.DataFrame(TABLE, columns=list("abcde")).assign(kind=["x", "y"] * 40, id=range(80))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass():
    estimator_checks.check_estimator(pcatool.PCA())
    for check in ("get_feature_names_out", "get_feature_names_out_pandas"):
        getattr(estimator_checks, f"check_transformer_{check}")("PCA", pcatool.PCA())
    estimator_checks.check_set_output_transform_pandas("PCA", pcatool.PCA())


@pytest.mark.parametrize("count", [2, 0.9, None])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_it_gives_scikit_learns_components(count, form):
    ours, theirs = pcatool.PCA(count), sklearn.decomposition.PCA(count, svd_solver="full")
    scores = ours.fit_transform(form(TABLE))
    np.testing.assert_allclose(scores, theirs.fit_transform(TABLE), atol=1e-9)
    for name in ("components_", "explained_variance_", "explained_variance_ratio_", "mean_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    np.testing.assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))


@pytest.mark.parametrize("frame", [FRAME, pl.DataFrame(FRAME.to_dict("list"))])
def test_a_frame_with_text_goes_through_a_pipeline(frame):
    reducer = pcatool.PCA(3, categorical="kind", rotation="varimax").set_output(transform="pandas")
    steps = clone(make_pipeline(reducer, LinearRegression())).fit(frame, TABLE[:, 0])
    assert list(steps[0].transform(frame).columns) == ["pca0", "pca1", "pca2"]
    assert steps[0].reduction_.features == [*"abcde", "id", "kind=x", "kind=y"]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(steps)).predict(frame), steps.predict(frame)
    )


def test_a_model_can_be_pickled_after_it_has_transformed():
    fitted = pcatool.fit(np.exp(TABLE / 9), 2, log=True, savgol=(3, 1), missing="iterative")
    scores = fitted.transform(np.exp(TABLE / 9))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).transform(np.exp(TABLE / 9)), scores
    )


@pytest.mark.parametrize(
    ("keyword", "hint"),
    [
        ("scaled", "scale"),
        ("delimeter", "delimiter"),
        ("threads", "resources=pcatool.Resources(threads="),
        ("xyz", "normalize_rows"),
    ],
)
def test_an_unknown_keyword_is_refused_with_what_may_be_meant(keyword, hint):
    for make in (pcatool.PCA, lambda **options: pcatool.fit(TABLE, **options)):
        with pytest.raises(pcatool.PcaError, match=keyword) as caught:
            make(**{keyword: 1})
        assert hint in str(caught.value)
        assert isinstance(caught.value, TypeError)


def test_components_is_a_keyword_like_any_other_option():
    assert len(pcatool.fit(TABLE, components=3).variances) == 3
    with pytest.raises(pcatool.PcaError, match="only one of k and components"):
        pcatool.fit(TABLE, 2, components=3)
    with pytest.raises(pcatool.PcaError, match="mean components"):
        pcatool.fit(TABLE, n_components=3)


def test_only_a_missing_cell_is_called_nan():
    with pytest.raises(ValueError, match=r"^--missing iterative needs"):
        pcatool.PCA(missing="iterative").fit(TABLE)
    with pytest.raises(ValueError, match=r"^Input X contains NaN"):
        pcatool.PCA().fit(np.where(TABLE > 8, np.nan, TABLE))


ATTRIBUTES = [
    *("components_", "explained_variance_", "explained_variance_ratio_", "singular_values_"),
    *("mean_", "noise_variance_", "n_components_", "n_samples_"),
]


def assert_alike(ours, theirs, rows):
    for name in ATTRIBUTES:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    for method in ("transform", "score_samples"):
        np.testing.assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows))


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("count", [0, 3, "mle"])
def test_it_stands_in_for_scikit_learns(count, whiten):
    options = {"whiten": whiten, "svd_solver": "full", "random_state": 3, "copy": True, "tol": 0.0}
    ours, theirs = (make(count, **options) for make in (pcatool.PCA, sklearn.decomposition.PCA))
    assert_alike(ours.fit(TABLE), theirs.fit(TABLE), correlated(7, 5, seed=1))


@pytest.mark.parametrize("seed", range(12))
def test_mle_keeps_as_many_as_scikit_learn(seed):
    random = np.random.default_rng(seed)
    rows, width = random.integers(30, 200), random.integers(3, 25)
    table = random.normal(size=(rows, width)) * (1 + 3 * 0.7 ** np.arange(width))
    expected = sklearn.decomposition.PCA("mle").fit(table).n_components_
    assert pcatool.PCA("mle").fit(table).n_components_ == expected


def test_a_share_must_be_passed_and_not_only_reached():
    share = pcatool.PCA(2).fit(TABLE).explained_variance_ratio_.sum()
    assert pcatool.PCA(share).fit(TABLE).n_components_ == 3


@pytest.mark.parametrize("table", [TABLE.T, np.c_[TABLE, TABLE[:, 0], np.ones(80)]])
def test_null_components_are_kept_with_directions_of_their_own(table):
    fitted, count = pcatool.PCA().fit(table), min(table.shape)
    assert (fitted.n_components_, fitted.explained_variance_[-1]) == (count, 0)
    np.testing.assert_allclose(fitted.components_ @ fitted.components_.T, np.eye(count), atol=1e-12)
    np.testing.assert_allclose(fitted.inverse_transform(fitted.transform(table)), table)
    assert pcatool.PCA(count).fit(table).n_components_ == count
    with pytest.raises(ValueError, match=str(count)):
        pcatool.PCA(count + 1).fit(table)


@pytest.mark.parametrize("options", [{}, {"scale": True}])
def test_float32_gives_float32(options):
    narrow, fitted = TABLE.astype(np.float32), pcatool.PCA(2, **options)
    results = [fitted.fit_transform(narrow), fitted.transform(narrow), fitted.components_]
    assert {result.dtype for result in results} == {np.dtype(np.float32)}
    np.testing.assert_allclose(results[0], clone(fitted).fit_transform(TABLE), atol=1e-4)


def test_whole_weights_repeat_rows_and_others_are_ratios():
    counts = np.arange(80) % 4
    weighted = pcatool.PCA(3).fit(TABLE, sample_weight=counts)
    assert_alike(weighted, sklearn.decomposition.PCA(3).fit(TABLE.repeat(counts, axis=0)), TABLE)
    shares = (counts + 1) / 7
    expected = np.linalg.eigvalsh(np.cov(TABLE.T, aweights=shares, ddof=0))[::-1] * 80 / 79
    found = pcatool.PCA().fit(TABLE, sample_weight=shares).explained_variance_
    np.testing.assert_allclose(found, expected)
    with pytest.raises(ValueError, match="0 or more"):
        pcatool.PCA().fit(TABLE, sample_weight=shares - 0.2)


def test_a_large_array_is_transformed_in_blocks_by_the_attributes_as_they_now_are():
    table = correlated(60_000, 5) + 1e6
    fitted = pcatool.PCA(2).fit(table)
    fitted.components_[0] *= -1
    expected = (table - table.mean(axis=0)) @ fitted.components_.T
    np.testing.assert_allclose(fitted.transform(table), expected, atol=1e-6)
    table[-1, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fitted.transform(table)


def test_there_is_no_likelihood_after_steps_that_it_would_miss():
    with pytest.raises(ValueError, match="likelihood"):
        pcatool.PCA(2, scale=True).fit(TABLE).score(TABLE)

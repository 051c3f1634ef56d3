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
    assert list(steps[0].transform(frame).columns) == ["RC1", "RC2", "RC3"]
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
        ("svd_solver", "backend"),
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

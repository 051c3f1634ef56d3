"""The recipes run, on small made-up samples under the names that their page uses."""

import re
import shlex

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import scipy.sparse
from conftest import ROOT
from helpers import correlated, fileset


def write_samples(random):
    fileset("cohort", np.random.default_rng(0).binomial(2, 0.3, (203, 900))[:150])
    fileset(
        "ancient",
        np.where(
            random.random((9, 900)) < 0.6,
            np.nan,
            np.random.default_rng(0).binomial(2, 0.3, (203, 900))[150:159],
        ),
    )
    counts = random.poisson(random.lognormal(1, 1, (2, 600))[np.arange(60) % 2])
    anndata.AnnData(scipy.sparse.csr_matrix(counts, dtype="f4")).write_h5ad("cells.h5ad")
    names = [f"s{i}" for i in range(12)]
    pd.DataFrame(counts[:12].T, [f"g{i}" for i in range(600)], names).to_csv("counts.tsv", sep="\t")
    pd.DataFrame({"name": names, "batch": ["a", "b"] * 6}).to_csv("samples.csv", index=False)
    peaks = pd.DataFrame(np.exp(correlated(30, 8) / 5)).add_prefix("peak")
    peaks.mask(peaks < 1).to_csv("peaks.csv", index=False)
    pd.DataFrame(correlated(20, 40).cumsum(axis=1)).add_suffix(" nm").to_csv("spectra.csv")
    answers = pd.DataFrame(
        random.normal(size=(300, 2)).repeat(4, axis=1) + random.normal(size=(300, 8))
    ).add_prefix("q")
    answers.corr().to_csv("correlations.csv")
    answers = answers.round().mask(random.random(answers.shape) < 0.02)
    survey = answers.assign(weight=random.uniform(0.5, 2, 300), home=["town", "farm", "town"] * 100)
    pyreadstat.write_sav(survey, "survey.sav")
    walks = np.exp((correlated(200, 5) - 5).cumsum(axis=0) / 100)
    pd.DataFrame(walks, pd.date_range("2020-01-01", periods=200)).add_prefix("stock").to_csv(
        "prices.csv"
    )
    for name in ("vectors", "queries"):
        frame = pl.DataFrame(
            {"user_id": np.arange(80), "embedding": correlated(80, 32).astype("f4")}
        )
        frame.write_parquet(f"{name}.parquet")


def test_every_recipe_runs(run):
    write_samples(np.random.default_rng(0))
    calls = re.findall(
        r"^pcatool (.*)", (ROOT / "docs" / "recipes.md").read_text("utf-8"), re.MULTILINE
    )
    assert len(calls) > 12
    for call in calls:
        outcome = run(*shlex.split(call))
        assert outcome.code == 0, f"{call}: {outcome.err}"
    assert anndata.read_h5ad("cells.pca.h5ad").obsm["X_pca"].shape == (60, 20)
    joined = pl.read_parquet("small.parquet").join(pl.read_parquet("vectors.parquet"), on="user_id")
    assert joined["embedding"].to_numpy().shape == (80, 16)

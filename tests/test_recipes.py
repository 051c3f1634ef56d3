"""The recipes run, on small made-up samples under the names that their page uses."""

import gzip
import re
import shlex
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pyreadstat
import scipy.io
import scipy.sparse
from conftest import ROOT
from helpers import correlated, fileset, write


def write_genotypes(random):
    calls = random.binomial(2, random.uniform(0.1, 0.9, (3, 400))[np.arange(70) % 3])
    fileset("reference", calls[:60])
    fileset("study", np.where(random.random((10, 400)) < 0.6, np.nan, calls[60:]))
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    lines = [["##fileformat=VCFv4.2"], [*fixed, *(f"s{i}" for i in range(70))]]
    for at, variant in enumerate(np.array(["0/0", "0/1", "1/1"])[calls.T], 1):
        lines.append(["1", str(at), f"rs{at}", "A", "G", ".", ".", ".", "GT", *variant])
    write("cohort.vcf.gz", gzip.compress("".join("\t".join(x) + "\n" for x in lines).encode()))


def write_counts(random):
    means = random.lognormal(3, 1, 300)
    sizes = 1 / (0.1 + 2 / means)
    counts = random.negative_binomial(sizes, sizes / (sizes + means), (112, 300))
    genes, names = [f"g{i}" for i in range(300)], [f"s{i}" for i in range(12)]
    for folder, cells in (("ctrl", counts[:56]), ("stim", counts[56:])):
        Path(folder).mkdir()
        scipy.io.mmwrite(f"{folder}/matrix.mtx", scipy.sparse.coo_array(cells.T))
        write(f"{folder}/genes.tsv", "".join(f"{gene}\t{gene.upper()}\n" for gene in genes))
        write(f"{folder}/barcodes.tsv", "".join(f"{folder}{cell}-1\n" for cell in range(56)))
    table = pd.DataFrame(counts[:12].T, genes, names)
    table.to_csv("counts.csv")
    table.to_csv("taxa.tsv", sep="\t")
    table.iloc[:9, :5].to_csv("reasons.csv")
    samples = pd.DataFrame({"name": names, "batch": [*"ab"] * 6, "treatment": [*"xyz"] * 4})
    samples.to_csv("samples.csv", index=False)
    samples.rename(columns={"treatment": "body-site"}).to_csv("sites.tsv", sep="\t", index=False)


def write_answers(random):
    traits = random.normal(size=(300, 4)).repeat(3, axis=1)
    answers = pd.DataFrame(traits + random.normal(size=(300, 12))).add_prefix("q")
    answers.corr().to_csv("correlations.csv")
    pyreadstat.write_sav(answers.round().mask(random.random(answers.shape) < 0.02), "answers.sav")
    owned = (traits[:, :1] + random.normal(size=(300, 4)) > 0) * 1
    assets = pd.DataFrame(owned, columns=["television", "fridge", "phone", "bicycle"])
    assets.assign(weight=random.uniform(0.5, 2, 300)).to_csv("assets.csv", index=False)


def write_measurements(random):
    def table(values, prefix):
        return pd.DataFrame(values).add_prefix(prefix)

    peaks = table(np.exp(correlated(30, 8) / 5), "peak")
    peaks.mask(peaks < 1, 0).assign(group=["ill", "well"] * 15).to_csv("peaks.csv", index=False)
    spectra = pd.DataFrame(correlated(20, 40).cumsum(axis=1)).add_suffix(" nm")
    spectra.assign(octane=random.uniform(80, 90, 20)).to_csv("spectra.csv")
    events = table(correlated(40, 6), "event").assign(Competition=["OlympicG", "Other"] * 20)
    events.assign(Rank=range(40), Points=random.integers(7000, 9000, 40)).to_csv("decathlon.csv")
    prices = table(np.exp((correlated(200, 5) - 5).cumsum(axis=0) / 100), "stock")
    prices.set_index(pd.date_range("2020-01-01", periods=200)).to_csv("prices.csv")
    sensors = table(correlated(150, 6), "sensor")
    sensors[:100].to_csv("normal.csv", index=False)
    sensors[100:].to_csv("today.csv", index=False)
    vectors = random.normal(size=(220, 140)).astype("f4")
    np.save("vectors.npy", vectors[:200])
    np.save("queries.npy", vectors[200:])


def test_every_recipe_runs(run):
    for write_samples in (write_genotypes, write_counts, write_answers, write_measurements):
        write_samples(np.random.default_rng(0))
    page = (ROOT / "docs" / "recipes.md").read_text("utf-8")
    calls = re.findall(r"(?:^|\| `)pcatool ([^`\n]*)", page, re.MULTILINE)
    assert len(calls) > 25
    for call in calls:
        outcome = run(*shlex.split(call))
        assert outcome.code == 0, f"{call}: {outcome.err}"
    assert anndata.read_h5ad("cells.h5ad").obsm["X_pca"].shape == (112, 50)
    queries = np.load("small-queries.npy")
    assert (queries.shape, queries.dtype) == ((20, 128), np.float32)
    np.testing.assert_allclose(np.linalg.norm(queries, axis=1), 1, rtol=1e-5)

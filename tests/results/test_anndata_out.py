"""-o FILE.h5ad, opened by anndata."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from helpers import lapack, write

COUNTS = np.random.default_rng(0).poisson(np.linspace(0.5, 9, 12), (40, 12)).astype(np.float32)


def cells(values=COUNTS, name="in.h5ad"):
    obs = pd.DataFrame({"batch": pd.Categorical(["a", "b"] * 20)}, [f"c{i}" for i in range(40)])
    data = anndata.AnnData(scipy.sparse.csr_matrix(values), obs)
    data.var_names = [f"g{i}" for i in range(12)]
    data.obsm["X_umap"], data.obsm["X_pca"], data.uns["note"] = (
        np.ones((40, 2)),
        np.ones((40, 9)),
        "mine",
    )
    data.write_h5ad(name)
    return name


def test_the_results_join_a_copy_of_the_input(run):
    before = Path(cells()).read_bytes()
    assert (
        run("reduce", "in.h5ad", "--log1p", "--keep", "g4-g11", "-k", 3, "-o", "out.h5ad").code == 0
    )
    assert Path("in.h5ad").read_bytes() == before
    data = anndata.read_h5ad("out.h5ad")
    logs = np.log1p(COUNTS.astype(float))
    variances, scores = lapack(logs[:, 4:])
    np.testing.assert_allclose(data.obsm["X_pca"], scores[:, :3], atol=1e-9)
    np.testing.assert_allclose(
        (logs - logs.mean(axis=0)) @ data.varm["PCs"], scores[:, :3], atol=1e-9
    )
    np.testing.assert_allclose(data.uns["pca"]["variance"], variances[:3])
    np.testing.assert_allclose(data.uns["pca"]["variance_ratio"], variances[:3] / variances.sum())
    np.testing.assert_array_equal(data.X.toarray(), COUNTS)
    assert (data.uns["note"], data.obs["batch"].iloc[1], "X_umap" in data.obsm) == (
        "mine",
        "b",
        True,
    )


def test_rows_that_were_dropped_keep_their_places(run):
    gapped = COUNTS.copy()
    gapped[3, 5] = np.nan
    options = ["--missing", "drop-rows", "--dtype", "float32", "-k", 2]
    assert "1 cell that had no part" in run("reduce", cells(gapped), *options, "-o", "out.h5ad").err
    scores = anndata.read_h5ad("out.h5ad").obsm["X_pca"]
    assert scores.dtype == np.float32
    assert np.flatnonzero(np.isnan(scores[:, 0])).tolist() == [3]


def test_new_cells_are_annotated_by_a_model(run):
    run("reduce", cells(), "-k", 2, "--save-model", "m.npz", "-o", "fitted.h5ad")
    assert run("transform", "m.npz", "in.h5ad", "-o", "new.h5ad").code == 0
    fitted, new = (anndata.read_h5ad(name).obsm["X_pca"] for name in ("fitted.h5ad", "new.h5ad"))
    np.testing.assert_allclose(new, fitted, atol=1e-10)


def test_a_link_does_not_lead_the_writing_into_another_file(run):
    before = Path(cells(name="other.h5ad")).read_bytes()
    with h5py.File(cells(), "r+") as file:
        del file["obsm"]
        file["obsm"] = h5py.ExternalLink(str(Path("other.h5ad").resolve()), "obsm")
    run("reduce", "in.h5ad", "-k", 2, "-o", "out.h5ad").fails(1, "link")
    assert Path("other.h5ad").read_bytes() == before
    assert not Path("out.h5ad").exists()


@pytest.mark.parametrize("output", ["in.h5ad", "out.h5ad.gz"])
def test_the_input_is_never_the_output(run, output):
    run("reduce", cells(), "-o", output).fails(2)


def test_a_rotated_basis_replaces_the_earlier_one(run):
    run("reduce", cells(), "-k", 2, "-o", "first.h5ad")
    assert run("reduce", "first.h5ad", "-k", 3, "--rotation", "varimax", "-o", "out.h5ad").code == 0
    data = anndata.read_h5ad("out.h5ad")
    assert {name: basis.shape for name, basis in data.varm.items()} == {"PCs": (12, 3)}


def tenx(folder, counts):
    Path(folder).mkdir()
    scipy.io.mmwrite(f"{folder}/matrix.mtx", scipy.sparse.coo_array(counts.T.astype(int)))
    write(f"{folder}/barcodes.tsv", "".join(f"c{i}\n" for i in range(len(counts))))
    write(f"{folder}/features.tsv", "".join(f"E{i}\tg{i}\tGene Expression\n" for i in range(12)))
    return folder


@pytest.mark.usefixtures("small_blocks")
def test_10x_folders_make_one_file_that_knows_each_cells_sample(run):
    write("samples.csv", "sample,dose,lot/no\nctrl,0,01\nstim,2.5,\n")
    inputs = [tenx("ctrl", COUNTS[:25]), tenx("stim", COUNTS[25:]), "--source-label", "sample"]
    options = ["--metadata", "samples.csv", "--min-features", 11, "--log1p", "--top", 5, "-k", 2]
    outcome = run("reduce", *inputs, *options, "--save-model", "m.npz", "-o", "out.h5ad")
    assert outcome.code == 0, outcome.err
    data, kept = anndata.read_h5ad("out.h5ad"), (COUNTS > 0).sum(axis=1) >= 11
    assert 0 < kept.sum() < 40
    np.testing.assert_array_equal(data.X.toarray(), COUNTS[kept])
    assert data.X.dtype == np.float32
    assert data.obs_names.is_unique
    assert list(data.obs["barcode"]) == [f"c{i % 25}" for i in np.flatnonzero(kept)]
    assert list(data.obs["sample"]) == ["stim" if i >= 25 else "ctrl" for i in np.flatnonzero(kept)]
    assert list(data.obs["dose"].iloc[[0, -1]]) == [0, 2.5]
    assert list(data.obs["lot_no"].cat.categories) == ["01"]
    assert (data.var_names[3], data.var["gene_id"].iloc[3]) == ("g3", "E3")
    logs = np.log1p(COUNTS[kept].astype(float))
    scores = lapack(logs[:, data.var["highly_variable"]])[1][:, :2]
    np.testing.assert_allclose(data.obsm["X_pca"], scores, atol=1e-9)
    np.testing.assert_allclose((logs - logs.mean(axis=0)) @ data.varm["PCs"], scores, atol=1e-9)
    assert run("transform", "m.npz", "stim", "-o", "new.h5ad").code == 0
    new = anndata.read_h5ad("new.h5ad")
    assert (new.shape, new.obs_names[0]) == ((15, 12), "c0")
    np.testing.assert_allclose(new.obsm["X_pca"][kept[25:]], scores[-kept[25:].sum() :], atol=1e-9)
    np.testing.assert_array_equal(new.varm["PCs"], data.varm["PCs"])


def test_any_table_makes_a_file_on_every_store(run, store):
    assert run("reduce", *store(COUNTS / 3), "-k", 2, "-o", "out.h5ad").code == 0
    data = anndata.read_h5ad("out.h5ad")
    np.testing.assert_allclose(data.to_df(), COUNTS / 3, rtol=1e-6)
    np.testing.assert_allclose(data.obsm["X_pca"], lapack(COUNTS / 3)[1][:, :2], atol=1e-5)


def test_stacked_files_keep_the_types_of_their_obs(run):
    data = anndata.read_h5ad(cells())
    data.obs["cluster"], data.obs["depth"] = pd.Categorical(["0", "1"] * 20), np.arange(40) / 2
    data.obs["is_doublet"] = np.arange(40) == 1
    data.write_h5ad("in.h5ad")
    assert run("reduce", "in.h5ad", "in.h5ad", "-k", 2, "-o", "out.h5ad").code == 0
    obs = anndata.read_h5ad("out.h5ad").obs
    pd.testing.assert_frame_equal(obs[list(data.obs)][:40], data.obs)
    assert obs.index[40] == "c0-1"


def test_a_copy_gains_the_labels_that_were_joined(run):
    write("batches.csv", "batch,site,dose\na,north,1\nb,south,2\n")
    options = ["--metadata", "batches.csv", "--where", "site=south", "-k", 2]
    assert run("reduce", cells(), *options, "-o", "out.h5ad").code == 0
    obs = anndata.read_h5ad("out.h5ad").obs
    assert list(obs) == ["batch", "site", "dose"]
    assert (obs["site"].iloc[1], obs["dose"].iloc[1], obs["site"].isna().sum()) == ("south", 2, 20)


def test_the_basis_of_raw_is_given_for_the_genes_of_x(run):
    data = anndata.read_h5ad(cells())
    data.raw = data
    data[:, 3:].copy().write_h5ad("in.h5ad")
    outcome = run("reduce", "in.h5ad", "--layer", "raw", "--basis", "b.npy", "-o", "out.h5ad")
    assert "varm lacks 3 genes" in outcome.err
    found = anndata.read_h5ad("out.h5ad")
    np.testing.assert_allclose(found.varm["PCs"], np.load("b.npy")[3:])
    assert "use_highly_variable" not in found.uns["pca"]["params"]


@pytest.mark.parametrize(
    ("options", "can_ingest"),
    [
        ("", True),
        ("--top 5", True),
        ("--no-center", True),
        ("--log1p", False),
        ("--scale", False),
        ("--clip 2", False),
        ("--whiten", False),
        ("--regress-out batch", False),
        ("--categorical batch", False),
        ("--na 1 --missing mean", False),
    ],
)
def test_ingest_finds_its_parameter_only_where_it_would_be_right(run, options, can_ingest):
    """sc.tl.ingest reads `use_highly_variable`, and then takes X · PCs for the scores."""
    data = anndata.read_h5ad(cells())
    data.uns["pca"] = {"params": {"use_highly_variable": True, "zero_center": True}}
    data.write_h5ad("in.h5ad")
    assert run("reduce", "in.h5ad", "-k", 2, *options.split(), "-o", "out.h5ad").code == 0
    data = anndata.read_h5ad("out.h5ad")
    parameters = data.uns["pca"]["params"]
    ingested = (COUNTS - COUNTS.mean(axis=0) * parameters["zero_center"]) @ data.varm["PCs"]
    assert np.allclose(ingested, data.obsm["X_pca"], atol=1e-4) == can_ingest
    assert parameters.get("use_highly_variable") == (False if can_ingest else None)


@pytest.mark.filterwarnings("ignore")  # anndata says that the file is old
def test_a_file_from_before_anndata_0_7_keeps_its_records(run):
    with h5py.File("old.h5ad", "w") as file:
        file["X"] = COUNTS
        obs = [(f"c{i}", i % 2) for i in range(40)]
        file["obs"] = np.array(obs, [("index", "S3"), ("b", "i1")])
        file["var"] = np.array([(f"g{i}",) for i in range(12)], [("index", "S3")])
        file["obsm"] = np.ones(40, [("X_umap", "f4", 2), ("X_pca", "f4", 5)])
        file["varm"] = np.ones(12, [("PCs", "f4", 5)])
        file["uns/b_categories"] = np.array([b"ctrl", b"stim"])
    outcome = run("reduce", "old.h5ad", "-k", 2, "--source-label", "file", "-o", "out.h5ad")
    assert "obs cannot take 'file'" in outcome.err
    data = anndata.read_h5ad("out.h5ad")
    assert (data.obs["b"].iloc[1], data.obsm["X_umap"].shape) == ("stim", (40, 2))
    np.testing.assert_allclose(data.obsm["X_pca"], lapack(COUNTS)[1][:, :2], atol=1e-4)


def test_a_transposed_table_keeps_its_genes_in_line_under_a_model(run):
    table = pd.DataFrame(COUNTS.T, [f"g{i}" for i in range(12)], [f"c{i}" for i in range(40)])
    table.to_csv("t.csv", index_label="gene")
    table[::-1].to_csv("new.csv", index_label="gene")
    options = ["-T", "--top", 5, "-k", 2, "--save-model", "m.npz"]
    assert run("reduce", "t.csv", *options, "-o", "fit.h5ad").code == 0
    assert run("transform", "m.npz", "new.csv", "-T", "-o", "new.h5ad").code == 0
    fitted, new = anndata.read_h5ad("fit.h5ad"), anndata.read_h5ad("new.h5ad")
    np.testing.assert_array_equal(new[:, fitted.var_names].varm["PCs"], fitted.varm["PCs"])
    np.testing.assert_array_equal(new[fitted.obs_names, fitted.var_names].X, COUNTS)
    run("transform", "m.npz", "-", "-o", "piped.h5ad").fails(2, "pipe")

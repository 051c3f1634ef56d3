"""-o FILE.h5ad, opened by anndata."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers import lapack, write_table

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
    assert run("reduce", cells(gapped), *options, "-o", "out.h5ad").code == 0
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


def test_other_inputs_are_refused_before_the_work(run):
    run("reduce", write_table("t.csv", COUNTS), "-o", "out.h5ad").fails(2, ".h5ad file")


def test_a_rotated_basis_replaces_the_earlier_one(run):
    run("reduce", cells(), "-k", 2, "-o", "first.h5ad")
    assert run("reduce", "first.h5ad", "-k", 3, "--rotation", "varimax", "-o", "out.h5ad").code == 0
    data = anndata.read_h5ad("out.h5ad")
    assert {name: basis.shape for name, basis in data.varm.items()} == {"PCs": (12, 3)}

"""AnnData and Cell Ranger's HDF5."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from conftest import spawn
from helpers import Read, lapack, write

from pcatool.data.block import stack_blocks
from pcatool.reading.formats import sparse
from pcatool.reading.formats.omics import anndata as reader
from pcatool.reading.opening import open_input
from pcatool.reading.options import Reading
from pcatool.reading.source import Selection
from pcatool.system.job import Job
from pcatool.system.resources import Resources

COUNTS = np.random.default_rng(0).poisson(0.6, (120, 30)).astype("f4")
GENES, CELLS = [f"g{i}" for i in range(30)], [f"c{i}" for i in range(120)]
FORMS = {"dense": np.asarray, "csr": scipy.sparse.csr_matrix, "csc": scipy.sparse.csc_matrix}


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr(sparse, "SPARSE_BLOCK_CELLS", 100)
    monkeypatch.setattr(reader, "SLAB_BYTES", 2000)


def h5ad(matrix, obs=None, compression=None, **more):
    frames = {"obs": pd.DataFrame(obs, CELLS), "var": pd.DataFrame(index=GENES)}
    anndata.AnnData(matrix, **frames, **more).write_h5ad("t.h5ad", compression=compression)
    return "t.h5ad"


def blocks(name, selection, spans=(None,), memory=1 << 30):
    with Job(Resources(memory, threads=2)) as job:
        source = open_input(name, Reading(), job)
        return [part.block for span in spans for part in source.parts(selection, span)]


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
@pytest.mark.parametrize("form", FORMS)
def test_x_is_read_in_narrow_pieces_and_the_file_is_unchanged(form, compression):
    name = h5ad(FORMS[form](COUNTS), compression=compression)
    before = Path(name).read_bytes()
    found = Read(name)
    np.testing.assert_array_equal(found.values, COUNTS)
    assert (found.features, found.labels, found.is_sparse) == (GENES, {"": CELLS}, form != "dense")
    pieces = blocks(name, Selection(np.arange(30), [30]), [range(7), range(7, 120)], memory=4000)
    assert len(pieces) > 1
    assert {piece.values.dtype for piece in pieces} == {np.dtype("u1")}
    np.testing.assert_array_equal(stack_blocks(pieces).dense, COUNTS)
    assert stack_blocks(pieces).labels[0].texts() == CELLS
    assert Path(name).read_bytes() == before


def test_a_layer_is_picked_by_name(run):
    logs = np.log1p(COUNTS)
    name = h5ad(None, layers={"logs": scipy.sparse.csc_matrix(logs)})
    np.testing.assert_array_equal(Read(name, layer="logs").values, logs)
    run("reduce", name).fails(1, "no X", "'logs'")
    run("reduce", name, "--layer", "counts").fails(1, "no layer 'counts'", "'logs'")
    piped = spawn(
        "explain-variance", "--json", "--layer", "logs", "-k", 2, stdin=Path(name).read_bytes()
    )
    variances = [component["variance"] for component in piped.json["components"]]
    np.testing.assert_allclose(variances[:2], lapack(logs.astype(float))[0][:2])


def test_obs_gives_labels_with_their_types_and_nulls(run):
    obs = {
        "kind": pd.Categorical(["b", None, "a"] * 40),
        "n": pd.array([1, None, 3] * 40, "Int32"),
        "ok": pd.array([True, None, False] * 40, "boolean"),
        "note": pd.array([None, *CELLS[1:]], "string"),
        "g0": np.arange(120.0),
    }
    with anndata.settings.override(allow_write_nullable_strings=True):
        name = h5ad(scipy.sparse.csr_matrix(COUNTS), obs)
    labels = stack_blocks(blocks(name, Selection(np.arange(30), range(31, 36)))).labels
    assert [column.as_arrow().to_pylist()[-3:] for column in labels[:3]] == [
        ["b", None, "a"], [1, None, 3], [True, None, False],
    ]  # fmt: skip
    assert labels[3].as_arrow().to_pylist()[:2] == [None, "c1"]
    assert [str(labels[i].as_arrow().type) for i in (1, 4)] == ["int32", "double"]
    np.testing.assert_array_equal(Read(name, name).values[120:], COUNTS)
    run("reduce", name, "-c", "n").fails(2, "obs", "1-30")


def test_the_layout_of_early_anndata():
    with h5py.File("t.h5ad", "w") as file:
        file["X"] = COUNTS[:2, :2]
        file["obs"] = np.array([("a", 1), ("b", 0)], [("index", "S1"), ("kind", "i1")])
        file["var"] = np.array([("G",), ("H",)], [("index", "S1")])
        file["uns/kind_categories"] = ["T", "B"]
    found = Read("t.h5ad")
    assert (found.features, found.labels) == (["G", "H"], {"": ["a", "b"], "kind": ["B", "T"]})


@pytest.mark.parametrize("how", ["link", "link by way of another", "external", "virtual"])
def test_nothing_outside_the_file_is_read(run, how):
    with h5py.File("other.h5", "w") as other:
        other["X"] = COUNTS
    with h5py.File(h5ad(COUNTS), "r+") as file:
        del file["X"]
        if how == "link":
            file["X"] = h5py.ExternalLink("other.h5", "X")
        elif how == "external":
            storage = [(write("raw", COUNTS.tobytes()), 0, COUNTS.nbytes)]
            file.create_dataset("X", COUNTS.shape, "f4", external=storage)
        elif how == "virtual":
            layout = h5py.VirtualLayout(COUNTS.shape, "f4")
            layout[:] = h5py.VirtualSource("other.h5", "X", COUNTS.shape)
            file.create_virtual_dataset("X", layout)
        else:
            file["away"], file["X"] = h5py.ExternalLink("other.h5", "/"), h5py.SoftLink("/away/X")
    run("reduce", "t.h5ad").fails(1, "'X'", "does not follow")


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(
    ("array", "at", "value"),
    [("indices", 5, 500), ("indices", 5, -1), ("indptr", 3, 10**6), ("indptr", -1, 10**6)],
)
def test_indices_that_lie_are_refused(run, form, array, at, value):
    with h5py.File(h5ad(FORMS[form](COUNTS)), "r+") as file:
        file["X"][array][at] = value
    run("reduce", "t.h5ad").fails(1, "not a sound")


def test_a_cut_or_misshapen_file_is_refused(run):
    run("reduce", write("cut", Path(h5ad(COUNTS)).read_bytes()[:-900])).fails(1, "cut short")
    with h5py.File("t.h5ad", "r+") as file:
        del file["obs/_index"]
        file["obs/_index"] = ["a"]
    run("reduce", "t.h5ad").fails(1, "obs/_index", "shape")
    with h5py.File("t.h5ad", "r+") as file:
        del file["X"]
        file.create_dataset("X", (10**10, 30), "f4", chunks=(10, 30))
    run("reduce", "t.h5ad").fails(1, "next to nothing")


@pytest.mark.parametrize("is_attribute", [True, False])
def test_a_damaged_type_of_text_is_refused(is_attribute):
    with h5py.File(h5ad(COUNTS), "r") as file:
        start = h5py.h5o.get_info(file["obs" if is_attribute else "obs/_index"].id).addr
    content = bytearray(Path("t.h5ad").read_bytes())
    # The class of a type of varying length, and then which kind of that it is: 1 is text.
    content[content.index(b"\x19\x01\x01\x00", start) + 1] = 7
    spawn("reduce", write("t.h5ad", bytes(content))).fails(1, "damaged")


@pytest.mark.parametrize("version", [2, 3])
def test_cell_ranger(version):
    matrix = scipy.sparse.csr_matrix(COUNTS[:, ::-1].astype("i4"))
    with h5py.File("t.h5", "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        # Cell Ranger lists each cell's genes from the last to the first.
        arrays = {"data": matrix.data, "indices": 29 - matrix.indices.astype("i8")}
        for name, array in {**arrays, "indptr": matrix.indptr, "shape": [30, 120]}.items():
            chunks = (min(37, len(array)),)
            group.create_dataset(name, data=array, compression="gzip", shuffle=True, chunks=chunks)
        group["barcodes"] = np.array(CELLS, "S")
        for name in ("features/id", "features/name") if version == 3 else ("genes", "gene_names"):
            group[name] = np.array(GENES, "S")
        if version == 3:
            group["features/feature_type"] = ["Gene Expression"] * 28 + ["Antibody Capture"] * 2
    found, genes = Read("t.h5"), 28 if version == 3 else 30
    np.testing.assert_array_equal(found.values, COUNTS[:, :genes])
    assert (found.features, found.labels) == (GENES[:genes], {"barcode": CELLS})
    assert len(found.notes) == (version == 3)

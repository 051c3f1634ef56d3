"""-o FILE.h5ad: the input's cells with the results beside them, where scanpy keeps its own.

One .h5ad input is copied, so that all else in it is kept. Any other input makes a new file.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.table import Table
from pcatool.data.values import Array
from pcatool.errors import counted, import_extra, listed
from pcatool.methods.base import Fit, LinearFit
from pcatool.methods.pca.scores import COMPOSITE, SCORE_FORM
from pcatool.methods.tables import NamedTable
from pcatool.options import OptionValues, require
from pcatool.reading.formats import HDF5
from pcatool.reading.formats.omics.anndata import RAW, gene_names
from pcatool.reading.formats.omics.hdf5 import Hdf5File
from pcatool.reading.options import Reading
from pcatool.reading.streams import Stream
from pcatool.results.anndata.cells import obs_column, put_table
from pcatool.results.anndata.elements import Categories, add_columns, is_records, opened, put
from pcatool.writing.files import is_stream
from pcatool.writing.numbers import finished
from pcatool.writing.options import Style, Writing


def check_anndata_path(path: str, given: OptionValues) -> None:
    require(
        SCORE_FORM not in given and COMPOSITE not in given,
        "an .h5ad takes the plain scores, so --as and --composite need a table, such as .csv",
    )
    require(path.lower().endswith(".h5ad") and not is_stream(path), "an .h5ad must be a plain file")
    writing = given.gather(Writing)
    require(
        not (writing.vector_column or writing.unit_length or writing.precision),
        "an .h5ad takes the scores as they are, "
        "so leave out --vector-column and --precision, and give --no-unit-length",
    )
    import_extra("h5py", "hdf5", f"{path} is an HDF5 file")


def write_anndata(
    fit: Fit,
    scores: NamedTable,
    input_table: Callable[[], Table],
    target: str,
    dtype: str | None,
) -> None:
    """`input_table` gives the table before any choice or step. Genes left out get zeros."""
    rows = stack_blocks(list(scores.store.map(lambda b: b.where(np.ones(b.rows, bool)))))
    coordinates = finished(rows.dense, Style("h5ad", dtype=dtype or "float64"), False)
    table, key = fit.prepared.table, fit.method.name
    if is_copy := _is_one_h5ad(table) and not fit.prepared.given.gather(Reading).transpose:
        places, genes = _copy(table, target)
    else:
        whole = input_table()
        places = _places(table.columns.feature_positions, whole.columns.feature_positions)
        genes = len(whole.columns.features)
    with opened(target, not is_copy) as file:
        if is_copy:
            if left_out := table.layout["shape"][0] - rows.rows:
                fit.job.warn(
                    f"the copy keeps {counted(left_out, 'cell')} that had no part in the run, with "
                    f"NaN for scores; adata[~np.isnan(adata.obsm['X_{key}'][:, 0])] has the others"
                )
            coordinates = _in_all_rows(coordinates, rows, table)
            _add_labels(file["obs"], rows, table)
        else:
            put_table(file, whole, rows, table.columns, places[places >= 0])
        put(file, "obsm", {f"X_{key}": coordinates})
        if isinstance(fit, LinearFit):
            basis = np.zeros((genes, len(fit.names)))
            basis[places[places >= 0]] = fit.model.basis[places >= 0]
            # Rotated or not, scanpy takes PCs for the basis of X_pca.
            put(file, "varm", {"PCs" if key == "pca" else f"{fit.method.prefix}s": basis})
        recipe = fit.prepared.recipe
        params = {"zero_center": recipe.is_centred, "steps": [s.description for s in recipe.steps]}
        # sc.tl.ingest takes X · PCs for the scores, and stops if it lacks this parameter.
        if _is_plain_projection(fit) and (not is_copy or table.layout["layer"] == "X"):
            params["use_highly_variable"] = False
        results = {"params": params, "variance": fit.variances, "variance_ratio": fit.ratios}
        put(file, "uns", {key: results})


def _places(wanted: Sequence[Hashable], among: Sequence[Hashable]) -> Array:
    """-1 for one that is absent."""
    index = {key: at for at, key in enumerate(among)}
    return np.array([index.get(key, -1) for key in wanted], np.intp)


def _is_one_h5ad(table: Table) -> bool:
    """As a file of its own, and not compressed."""
    layout = table.layout
    if layout["format"] != "h5ad" or layout["inputs"][1:] or not os.path.isfile(layout["file"]):
        return False
    with open(layout["file"], "rb") as file:
        return re.match(HDF5, file.read(8)) is not None


def _copy(table: Table, target: str) -> tuple[Array, int]:
    """Gives each feature's place among the genes of var, or -1, and the number of those."""
    source, job = table.layout["file"], table.store.job
    original = Hdf5File(Stream(source, job))
    # A link in the copy would lead the writing into another file.
    for group in ("obs", "obsm", "varm", "uns"):
        original.find(group)
    places, genes = np.array(table.columns.feature_positions, np.intp), table.layout["shape"][1]
    places[places >= genes] = -1
    if table.layout["layer"] == RAW:  # it has genes of its own
        names = gene_names(original)
        own, genes = _places(table.columns.features, names), len(names)
        if lacking := int(((own < 0) & (places >= 0)).sum()):
            job.warn(f"varm lacks {counted(lacking, 'gene')} of raw; --basis has them all")
        places = own
    shutil.copyfile(source, target)
    return places, genes


def _in_all_rows(cells: Array, rows: Block, table: Table, gap: float = np.nan) -> Array:
    """A copy keeps the rows that were left out, with a `gap` in their place."""
    if rows.rows == (count := table.layout["shape"][0]):
        return cells
    whole = np.full((count, *cells.shape[1:]), gap, np.result_type(cells, gap))
    whole[rows.positions] = cells
    return whole


def _add_labels(obs: Any, rows: Block, table: Table) -> None:
    """Those that the file did not have, as from --metadata."""
    columns, added = table.columns, dict[str, Array | Categories]()
    for at, (name, place) in enumerate(zip(columns.labels, columns.label_positions, strict=True)):
        if 0 <= place < columns.width:
            continue
        column = obs_column(rows.labels[at], columns, at)
        if isinstance(column, Categories):
            added[name] = column._replace(codes=_in_all_rows(column.codes, rows, table, -1))
        else:
            added[name] = _in_all_rows(column, rows, table)
    if added and (is_records(obs) or obs.attrs.get("encoding-version") != "0.2.0"):
        table.store.job.warn(
            f"the file is from before anndata 0.8, so its obs cannot take {listed(list(added))}; "
            "save it again with anndata first"
        )
    elif added:
        add_columns(obs, added)


def _is_plain_projection(fit: Fit) -> bool:
    """Whether the scores are the centred cells, as they were read, times the basis."""
    if not isinstance(fit, LinearFit):
        return False
    table, recipe, model = fit.prepared.table, fit.prepared.recipe, fit.model
    are_cells_kept = all(
        step.missing_policy()
        or (step.keeps_values and not step.follows_scaling and not step.encoded_categories())
        for step in recipe.steps
    )
    is_filled = recipe.missing_policy != "drop-rows" and table.first_gap()
    weights = model.unmixing / model.score_scale / recipe.scaling.scale[:, None]
    return are_cells_kept and not is_filled and np.allclose(weights, model.basis)

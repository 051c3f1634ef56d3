"""Principal coordinates (Gower 1966): classical scaling of distances, as R's cmdscale.

The distances are a square table, or are measured between the rows under a metric. The formula is in
mds.py.

Tests: tests/solvers/test_matrices.py, tests/results/test_reports.py.
"""

from __future__ import annotations

import sys

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, RowFault, quoted
from pcatool.methods.base import Embedding, Method
from pcatool.methods.embedding.mds import as_embedding, check_below_rows, exact_map
from pcatool.options import Option
from pcatool.preparing.covariance import symmetric_matrix
from pcatool.preparing.premises import no_negative_cells
from pcatool.preparing.recipe import PreparedTable
from pcatool.reading.assemble.transposing import ROW_NAMES

PCOA = Method("pcoa", "Principal coordinates", "PCo", ("scores", "scree"))
METRIC = Option(
    "--metric",
    "NAME",
    "The table has rows; measure them by this SciPy metric, such as braycurtis or jaccard.",
    choices=(
        "braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine", "dice",
        "euclidean", "hamming", "jaccard", "jensenshannon", "mahalanobis", "minkowski",
        "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "sqeuclidean", "yule",
    ),
)  # fmt: skip
# These ask only whether a cell is zero.
_OF_PRESENCE = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_GIVE_METRIC = "If the table has rows of data, give --metric, such as --metric braycurtis."
_OF_ABUNDANCE = ("braycurtis", "jensenshannon", *_OF_PRESENCE)


def distance_table(table: Table, remedy: str = _GIVE_METRIC) -> tuple[Table, Array]:
    """From a square table of distances: that table with named rows, and the (n, n) matrix."""
    columns, names, job = table.columns, table.columns.features, table.store.job
    distances, rows = symmetric_matrix(table, remedy, diagonal=0)
    for faulty, fault in (
        (distances < 0, "negative"),
        (np.diag(distances.diagonal() > 0), "not 0"),
    ):
        if faulty.any():
            row, column = divmod(int(faulty.argmax()), len(distances))
            raise PcaError(
                f"the distance from {quoted(names[row])} to {quoted(names[column])} is {fault}: "
                f"{distances[row, column]:g}.\nSimilarities must be made distances first.\n{remedy}"
            )
    if columns.named and not columns.labels:
        columns = columns.with_labels([ROW_NAMES], -1)
        rows = rows._replace(labels=(TextLabels.of_texts(columns.features),))
    store = LocalStore(job, [Block(distances, rows.labels)], sys.maxsize)
    return table._replace(store=store, columns=columns), distances.copy()


def distances_under(metric: str, prepared: PreparedTable) -> Array:
    """The (n, n) distances between the prepared rows, uncentred so that counts stay so."""
    from scipy.spatial.distance import pdist, squareform

    rows, scale, job = prepared.rows, prepared.scaling.scale, prepared.job
    job.require_memory(
        8 * rows * (2 * rows + len(scale)),
        f"the distances between {rows:,} rows",
        "Pick fewer rows with --where",
    )
    job.progress("measuring distances")
    columns, premise = prepared.table.columns, no_negative_cells(f"--metric {metric}")

    def scaled(block: Block) -> Array:
        if metric in _OF_ABUNDANCE:
            premise.check(block, columns)
        return np.asarray(block.dense / scale)

    points = np.concatenate(list(prepared.fitted.map(scaled)))
    try:
        with np.errstate(all="ignore"):
            distances: Array = squareform(
                pdist(points != 0 if metric in _OF_PRESENCE else points, metric)
            )
    except ValueError as error:
        raise PcaError(
            f"--metric {metric} does not suit the table: {error}\nGive another."
        ) from None
    if (undefined := ~np.isfinite(distances)).any():
        positions = np.concatenate(list(prepared.fitted.map(lambda block: block.positions)))
        raise RowFault(
            positions[undefined.sum(axis=1).argmax()],
            "",
            f"the row has no {metric} distance to some others, as happens to a row of zeros.\n"
            "Remove it, or give another --metric.",
        )
    return distances


def fit_pcoa(prepared: PreparedTable, distances: Array, dimensions: int) -> Embedding:
    """Coordinates of shape (n, `dimensions`). Overwrites `distances`."""
    if not (unit := float(distances.max())):
        raise PcaError("every distance is 0, so there is nothing to scale.")
    check_below_rows("-k", dimensions, len(distances))
    prepared.job.progress("fitting")
    distances /= unit  # so that no square overflows
    found = exact_map(np.square(distances, out=distances), dimensions, prepared.job)
    eigenvalues = np.square(found.coordinates * unit).sum(axis=0).tolist()
    return as_embedding(found, unit, PCOA, "eig", prepared, eigenvalues=eigenvalues)

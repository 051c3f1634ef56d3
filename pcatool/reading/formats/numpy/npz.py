"""SciPy's sparse .npz, or an .npz that holds one array."""

from __future__ import annotations

import zipfile
from typing import IO, Any

import numpy as np

from pcatool.errors import PcaError, listed
from pcatool.reading import limits
from pcatool.reading.formats.numpy.array import array_source
from pcatool.reading.formats.numpy.npy import read_header
from pcatool.reading.source import Request, Source
from pcatool.system.job import Job


def open_source(request: Request) -> Source:
    name, job = request.stream.name, request.job
    arrays = read_arrays(request.stream.as_file(), name, job)
    if "format" in arrays and "shape" in arrays:
        try:
            matrix = _sparse_matrix(arrays, name, job)
        except (KeyError, ValueError, TypeError, IndexError, AttributeError) as error:
            raise PcaError(f"{name} is not a sound SciPy sparse matrix: {error}.") from None
    elif len(arrays) == 1:
        (matrix,) = arrays.values()
    else:
        raise PcaError(
            f"{name} holds the arrays {listed(list(arrays))}, not one matrix.\n"
            "Save the table with numpy.save or scipy.sparse.save_npz."
        )
    source = array_source(matrix, request.options, job, name)
    source.schema.layout["format"] = "npz"
    return source


def read_arrays(file: IO[bytes], name: str, job: Job) -> dict[str, Any]:
    """Every array of an .npz, once each header is known to tell the truth."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            job.require_memory(sum(member.file_size for member in members), f"unpacking {name}")
            arrays = {}
            for member in members:
                with archive.open(member) as array:
                    read_header(array, name, member.file_size)
                    array.seek(0)
                    key = member.filename.removesuffix(".npy")
                    arrays[key] = np.lib.format.read_array(array, allow_pickle=False)
            return arrays
    except (PcaError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib and numpy each have types of their own
        raise PcaError(
            f"{name} is cut short, damaged or not an .npz archive ({error}).\n"
            "Fetch or write it again."
        ) from None


def _sparse_matrix(arrays: dict[str, Any], name: str, job: Job) -> Any:
    import scipy.sparse

    rows, columns = shape = tuple(arrays["shape"].tolist())
    data, form = arrays["data"], arrays["format"].astype(str).item()
    limits.check_filling(name, rows, columns, data.size)
    limits.check_sparse_shape(name, rows, columns, data.size, job)
    if form == "coo":
        where = arrays["coords"] if "coords" in arrays else (arrays["row"], arrays["col"])
        return scipy.sparse.coo_array((data, tuple(where)), shape)
    if form == "dia":
        return scipy.sparse.dia_array((data, arrays["offsets"]), shape)
    build = getattr(scipy.sparse, f"{form}_array")
    matrix = build((data, arrays["indices"], arrays["indptr"]), shape)
    # SciPy's kernels trust the indices, and would read past their arrays.
    matrix.check_format(full_check=True)
    return matrix

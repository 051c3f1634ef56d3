"""HDF5 files, read only from their own bytes: no link and no outside storage is followed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from isal import isal_zlib

from pcatool.data.labels import TextLabels
from pcatool.data.values import Array
from pcatool.errors import PcaError, import_extra, quoted
from pcatool.reading import limits
from pcatool.reading.formats import NETCDF_MARK
from pcatool.reading.formats.sparse import Compressed, unsound
from pcatool.reading.streams import Stream
from pcatool.system.job import Job

_DEFLATE, _SHUFFLE = 1, 2  # HDF5's numbers for its filters
_LARGEST_CHUNK = 1 << 22  # of cells that are inflated here
_BYTES_ANYHOW, _MOST_SHRINKING = 1 << 28, 2000


class Hdf5File:
    def __init__(self, stream: Stream) -> None:
        self.name = stream.name
        self._h5py = import_extra("h5py", "hdf5", f"{stream.name} is an HDF5 file")
        with self.errors():
            self.root = stream.hold(self._h5py.File(stream.own_path() or stream.as_file(), "r"))

    @contextmanager
    def errors(self) -> Iterator[None]:
        """h5py tells a damaged or misshapen file by Python's own kinds of error."""
        try:
            yield
        except (
            OSError, KeyError, ValueError, TypeError, IndexError, AttributeError, RuntimeError
        ) as error:  # fmt: skip
            raise PcaError(
                f"{self.name} is cut short, damaged or not laid out as expected: "
                f"{str(error)[:200]}\nFetch or write it again."
            ) from None

    def is_group(self, node: Any) -> bool:
        return isinstance(node, self._h5py.Group)

    def is_link(self, group: Any, name: str) -> bool:
        return not isinstance(group.get(name, getlink=True), self._h5py.HardLink)

    def find(self, path: str, node: Any = None) -> Any:
        """The group or dataset at `path`, or None."""
        node = self.root if node is None else node
        for name in path.split("/"):
            if not name or not self.is_group(node) or not node.id.links.exists(name.encode()):
                return None
            if self.is_link(node, name):
                raise self._elsewhere(path, "is a link")
            node = node[name]
        if not isinstance(node, self._h5py.Dataset):
            return node
        if node.is_virtual or node.external:
            raise self._elsewhere(path, "is stored in other files")
        self._check_type(node.dtype, path)
        # Cells that were never written read as zeros, however many a shape declares.
        if node.shape and node.nbytes > max(
            _BYTES_ANYHOW, _MOST_SHRINKING * node.id.get_storage_size()
        ):
            raise ValueError(f"{path} declares the shape {node.shape}, but holds next to nothing")
        return node

    def get(self, path: str, node: Any = None) -> Any:
        if (found := self.find(path, node)) is None:
            raise KeyError(f"it has no {path}")
        return found

    def notes(self, node: Any) -> Any:
        """Its attributes."""
        for name in node.attrs:
            self._check_type(node.attrs.get_id(name).dtype, f"{name} of {node.name}")
        return node.attrs

    def _check_type(self, dtype: Any, what: str) -> None:
        """A damaged type of text looks like one of ragged lists, and HDF5 crashes on reading it."""
        if self._h5py.check_vlen_dtype(dtype) not in (None, str, bytes):
            raise ValueError(f"{what} is neither text nor numbers")

    def _elsewhere(self, path: str, how: str) -> PcaError:
        return PcaError(
            f"{self.name}: {quoted(path)} {how}, which pcatool does not follow.\n"
            "Write the file again with its data inside it."
        )

    def compressed(self, group: Any, shape: tuple[int, int], by_rows: bool, job: Job) -> Compressed:
        """The sparse matrix of `shape` in `group`."""
        data, indices, pointers = (self.get(n, group) for n in ("data", "indices", "indptr"))
        lines, width = shape if by_rows else shape[::-1]
        if data.dtype.kind not in "biuf" or {indices.dtype.kind, pointers.dtype.kind} - set("iu"):
            raise unsound(self.name, "it does not hold real numbers under whole indices")
        if pointers.shape != (lines + 1,) or data.ndim != 1 or data.shape != indices.shape:
            raise unsound(self.name, "its arrays do not fit its shape")
        limits.check_sparse_shape(self.name, *shape, len(data), job)
        job.require_memory(16 * lines, f"the pointers of {self.name}")
        cells, places = _Vector(data), _Vector(indices)

        def entries(start: int, stop: int) -> tuple[Array, Array]:
            return cells.read(start, stop), places.read(start, stop)

        matrix = Compressed(self.name, pointers[...], width, entries)
        if matrix.pointers[-1] > len(data):
            raise unsound(self.name, "its pointers lie past its entries")
        job.require_memory(16 * int(np.diff(matrix.pointers).max()), f"one line of {self.name}")
        return matrix


class _Vector:
    """HDF5 inflates on one thread, under h5py's lock. Here each thread inflates its own chunks."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self._dtype = dataset, dataset.dtype
        settings = dataset.id.get_create_plist()
        self._filters = [settings.get_filter(n)[0] for n in range(settings.get_nfilters())]
        self._step = dataset.chunks[0] if dataset.chunks else 0
        self._is_plainly_deflated = (
            self._filters in ([_DEFLATE], [_SHUFFLE, _DEFLATE])
            and self._step <= _LARGEST_CHUNK
            and dataset.id.get_num_chunks() * self._step >= len(dataset)
        )

    def read(self, start: int, stop: int) -> Array:
        if not self._is_plainly_deflated or start == stop:
            return np.asarray(self._dataset[start:stop])
        values = np.empty(stop - start, self._dtype)
        for first in range(start - start % self._step, stop, self._step):
            cells = self._chunk(first)[max(start - first, 0) : stop - first]
            values[max(first - start, 0) :][: len(cells)] = cells
        return values

    def _chunk(self, first: int) -> Array:
        skipped_filters, packed = self._dataset.id.read_direct_chunk((first,))
        if skipped_filters:
            return np.asarray(self._dataset[first : first + self._step])
        size, inflater = self._dtype.itemsize, isal_zlib.decompressobj()
        try:
            raw = np.frombuffer(inflater.decompress(packed, self._step * size + 1), np.uint8)
        except Exception as error:  # isal has a type of its own
            raise ValueError(error) from None
        if not inflater.eof or len(raw) != self._step * size:
            raise ValueError("a chunk has the wrong size")
        if _SHUFFLE in self._filters:
            raw = np.stack(list(raw.reshape(size, -1)), axis=1).ravel()
        return np.asarray(raw.view(self._dtype))


def texts(cells: Array) -> list[str]:
    return [as_text(cell) for cell in cells.tolist()]


def as_text(cell: Any) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def text_labels(cells: Array) -> TextLabels:
    return TextLabels.of_texts(texts(cells))


def top_names(stream: Stream) -> list[str]:
    """The members of the root and of its groups, which tell one HDF5 format from another."""
    file, names = Hdf5File(stream), []
    with file.errors(), file.root as root:
        if NETCDF_MARK in root.attrs:
            return [NETCDF_MARK]
        for name in root:
            names.append(name)
            if not file.is_link(root, name) and file.is_group(root[name]):
                names += [f"{name}/{member}" for member in root[name]]
    return names

"""Seeded inputs, each with the answer that LAPACK or ARPACK gives for it."""

import gzip
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

FOLDER = Path(tempfile.gettempdir(), "pcatool-benchmarks")
EXTENSIONS = {
    "tabs": "tsv", "aligned": "txt", "gzip": "csv.gz", "parquet": "parquet", "npy": "npy",
    "embedding": "parquet", "xlsx": "xlsx", "mtx": "mtx", "svmlight": "svm",
}  # fmt: skip


@dataclass(frozen=True)
class Input:
    rows: int
    columns: int
    kind: str = "falling"  # or flat, pixels, counts, scattered, factors, sources, roll
    form: str = "csv"
    decimals: int | None = 6

    def path(self, folder, seed):
        name = f"{self.kind}-{self.form}-{self.rows}x{self.columns}-{self.decimals}-{seed}"
        return folder / f"{name}.{EXTENSIONS.get(self.form, 'csv')}"

    @property
    def is_sparse(self):
        return self.kind in ("counts", "scattered")

    def varied(self, seed):
        """Seed 0 keeps the stated shape; any other moves each side by up to 8%."""
        rows, columns = np.random.default_rng(seed).uniform(0.92, 1.08, 2) if seed else (1, 1)
        return replace(self, rows=round(self.rows * rows), columns=round(self.columns * columns))

    def small(self):
        rows, columns = min(self.rows, 1000), min(self.columns, 100 if self.is_sparse else 10)
        if self.columns > self.rows:
            rows, columns = 20, 500
        return replace(self, rows=rows, columns=columns)


def make(spec, folder, seed):
    """The input's path and its truth, written unless they are there already."""
    path = spec.path(folder, seed)
    truth_path = path.with_name(path.name + ".truth.npz")
    if not truth_path.exists():
        random = np.random.default_rng(seed)
        table, planted = generate(spec, random)
        table = _write(spec, table, path, random)
        plain, scaled = _variances(table)
        np.savez(truth_path, plain=plain, scaled=scaled, planted=planted)
        os.sync()  # or the kernel writes the input out during the first timed runs
    return path, np.load(truth_path)


def generate(spec, random):
    rows, columns, planted = spec.rows, spec.columns, np.empty(0)
    if spec.is_sparse:
        return _counts(spec, random), planted
    if spec.kind == "roll":
        planted = random.uniform(1.5 * np.pi, 4.5 * np.pi, (rows, 1))
        height = random.uniform(0, 21, (rows, 1))
        return np.hstack([planted * np.cos(planted), height, planted * np.sin(planted)]), planted
    if spec.kind == "sources":
        shape = (rows, columns // 2)
        planted = np.hstack(
            [random.laplace(size=shape), random.uniform(-1, 1, (rows, columns - shape[1]))]
        )
        return planted @ random.normal(size=(columns, columns)), planted
    table = random.normal(size=(rows, columns))
    if spec.kind == "factors":
        count = min(5, columns // 4)
        planted = random.normal(size=(rows, count))
        table += planted[:, np.arange(columns) % count] * random.uniform(1, 2, columns)
    elif spec.kind != "flat":
        rank = min(rows, columns, 100)
        strengths = 5 / np.arange(1, rank + 1) ** 0.8
        table += (random.normal(size=(rows, rank)) * strengths) @ random.normal(
            size=(rank, columns)
        )
    if spec.kind == "pixels":
        return np.clip(table * 25 - 130, 0, 255).astype(np.uint8), planted
    return table * 3 + random.uniform(-20, 20, columns), planted


def _counts(spec, random):
    """About 110 entries a row: in topics with common and rare columns, or scattered evenly."""
    each = min(110, spec.columns // 12)
    rows = np.repeat(np.arange(spec.rows), each)
    if spec.kind == "scattered":
        columns = random.integers(spec.columns, size=len(rows))
    else:
        topics = (60 * random.random(spec.rows) ** 2).astype(int)[rows]
        ranks = (spec.columns * random.random(len(rows)) ** 3).astype(int)
        columns = (ranks + topics * (spec.columns // 61)) % spec.columns
    values = 1 + random.poisson(1.0, len(rows))
    return scipy.sparse.csr_array((values, (rows, columns)), (spec.rows, spec.columns))


def _write(spec, table, path, random):
    """Returns the table as a reader should find it."""
    form = spec.form
    if form == "mtx":
        scipy.io.mmwrite(path, table.tocsc())
        return table
    if form == "svmlight":
        from sklearn.datasets import dump_svmlight_file

        table.indices, table.indptr = table.indices.astype(np.int32), table.indptr.astype(np.int32)
        dump_svmlight_file(table, np.arange(spec.rows) % 2, str(path), zero_based=False)
        return table
    if form == "npy":
        np.save(path, table)
        return table
    if form == "embedding":
        table = table.astype(np.float32)
        pl.DataFrame({"id": np.arange(spec.rows), "embedding": table}).write_parquet(
            path, row_group_size=50_000
        )
        return table
    if spec.decimals is not None and spec.kind != "pixels" and form != "exponents":
        table = table.round(spec.decimals)
    stored = table.T if form == "transposed" else table
    frame = pl.DataFrame(stored, [f"v{i}" for i in range(stored.shape[1])], orient="row")
    if form in ("missing", "messy"):
        gaps = random.random(table.shape) < 0.02
        frame = pl.DataFrame(
            np.where(gaps, np.nan, table), frame.columns, nan_to_null=True
        ).fill_nan(None)
        table = np.where(gaps, np.nanmean(np.where(gaps, np.nan, table), axis=0), table)
    _write_frame(spec, frame, path)
    return pl.read_csv(path).to_numpy() if form == "exponents" else table


def _write_frame(spec, frame, path):
    form, options = spec.form, {"float_precision": spec.decimals, "null_value": "NA"}
    if form in ("labelled", "messy"):
        number = pl.int_range(frame.height)
        names = pl.format("sample {}", number).alias("name")
        frame = frame.select(names, pl.format("site {}, north", number % 7).alias("site"), pl.all())
        options |= {"quote_style": "non_numeric", "line_terminator": "\r\n", "null_value": ""}
    options |= {
        "tabs": {"separator": "\t"},
        "exponents": {"float_scientific": True},
        "commas": {"separator": ";", "decimal_comma": True},
    }.get(form, {})
    if form == "parquet":
        frame.write_parquet(path)
    elif form == "xlsx":
        frame.write_excel(path)
    elif form == "aligned":
        np.savetxt(path, frame.to_numpy(), "%10.4f", header=" ".join(frame.columns), comments="")
    elif form == "gzip":
        plain = path.with_suffix(".plain")
        frame.write_csv(plain, **options)
        with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=4) as target:
            shutil.copyfileobj(source, target)
        plain.unlink()
    else:
        frame.write_csv(path, **options)


def _variances(table):
    if scipy.sparse.issparse(table) and table.shape[1] > 1000:
        table = table.astype(float)
        mean, rows = table.mean(axis=0), table.shape[0]
        covariance = scipy.sparse.linalg.LinearOperator(
            (len(mean),) * 2,
            lambda v: (table.T @ (table @ v) - rows * mean * (mean @ v)) / (rows - 1),
            dtype=float,
        )
        values = scipy.sparse.linalg.eigsh(covariance, 50, return_eigenvectors=False, tol=1e-10)
        return np.sort(values)[::-1], np.empty(0)
    table = (table.toarray() if scipy.sparse.issparse(table) else table).astype(float)
    table -= table.mean(axis=0)

    def spectrum(rows):
        gram = rows.T @ rows if rows.shape[0] > rows.shape[1] else rows @ rows.T
        return np.linalg.eigvalsh(gram)[::-1] / (len(rows) - 1)

    plain = spectrum(table)
    table /= np.maximum(table.std(axis=0, ddof=1), 1e-300)
    return plain, spectrum(table) if table.shape[1] < 1000 else np.empty(0)

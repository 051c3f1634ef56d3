"""Seeded inputs like each field's own. Each function writes one, and is given its path's stem."""

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse


def genotypes(stem, random, samples, variants, populations=12):
    """A PLINK fileset of drifted populations, with 0.2% of the calls missing."""
    home = random.integers(populations, size=samples)
    drift = np.geomspace(0.12, 0.02, populations)[:, None]
    with open(f"{stem}.bed", "wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for start in range(0, variants, 1000):
            ancestral = random.uniform(0.1, 0.9, min(1000, variants - start))
            shares = random.beta(ancestral * (1 / drift - 1), (1 - ancestral) * (1 / drift - 1))
            own = shares.T.astype(np.float32)[:, home]
            copies = sum(random.random(own.shape, np.float32) < own for _ in range(2))
            codes = np.array([3, 2, 0], np.uint8)[copies]
            codes[random.random(own.shape, np.float32) < 0.002] = 1
            codes = np.pad(codes, ((0, 0), (0, -samples % 4))).reshape(len(codes), -1, 4)
            bed.write((codes << np.arange(0, 8, 2, np.uint8)).sum(axis=2, dtype=np.uint8).data)
    with open(f"{stem}.fam", "w") as fam:
        fam.writelines(f"P{group} S{i} 0 0 0 -9\n" for i, group in enumerate(home))
    with open(f"{stem}.bim", "w") as bim:
        bim.writelines(f"1\trs{i}\t0\t{i + 1}\tA\tG\n" for i in range(variants))


def cells(stem, random, count, genes):
    """Counts of 50 cell types in an .h5ad, about 1,100 genes a cell."""
    import anndata

    levels = random.lognormal(0, 1.6, genes)
    marks = random.random((50, genes)) < 0.02
    profiles = np.cumsum(levels * np.where(marks, random.uniform(3, 12, marks.shape), 1), axis=1)
    kinds = (50 * random.random(count) ** 1.5).astype(int)
    depths = random.lognormal(np.log(genes / 12), 0.3, count).astype(int)
    parts = []
    for some in np.array_split(np.arange(count), -(-count // 2000)):
        drawn = [
            np.searchsorted(
                profiles[kinds[i]], random.uniform(0, profiles[kinds[i], -1], depths[i])
            )
            for i in some
        ]
        places = np.repeat(np.arange(len(some)), depths[some]), np.concatenate(drawn)
        parts.append(
            scipy.sparse.csr_matrix((np.ones(len(places[0]), "f4"), places), (len(some), genes))
        )
    obs = pd.DataFrame({"kind": pd.Categorical(kinds)}, [f"cell{i}" for i in range(count)])
    data = anndata.AnnData(scipy.sparse.vstack(parts, "csr"), obs)
    data.var_names = [f"gene{i}" for i in range(genes)]
    data.write_h5ad(f"{stem}.h5ad")


def _low_rank(random, rows, columns, rank):
    scores = random.normal(size=(rows, rank)) * np.geomspace(3, 1, rank)
    return scores @ random.normal(size=(rank, columns)) + random.normal(size=(rows, columns))


def _frame(table):
    return pl.DataFrame(
        table, [f"v{i}" for i in range(table.shape[1])], orient="row", nan_to_null=True
    )


def mixed(stem, random, rows, columns):
    """Ten columns of numbers, and the others categories of two to eight levels."""
    table = _low_rank(random, rows, columns, 6)
    names = np.array(["north", "south", "east", "west", "centre", "coast", "hills", "abroad"])
    categories = {
        f"c{i}": names[
            np.digitize(column, np.quantile(column, np.sort(random.uniform(0.05, 0.95, 1 + i % 7))))
        ]
        for i, column in enumerate(table.T[10:])
    }
    _frame(table[:, :10]).with_columns(**categories).write_csv(f"{stem}.csv", float_precision=4)


def gaps(stem, random, rows, columns):
    table = _low_rank(random, rows, columns, 6)
    table[random.random(table.shape) < 0.15] = np.nan
    _frame(table).fill_nan(None).write_csv(f"{stem}.csv", float_precision=4)


def spoiled(stem, random, rows, columns):
    """Every twentieth row is moved, all the same way."""
    table = _low_rank(random, rows, columns, 5)
    table[::20] += random.normal(0, 4, columns)
    _frame(table).write_csv(f"{stem}.csv", float_precision=4)


def embeddings(stem, random, rows, columns, steepness=1):
    """Vectors of length 1. The variance of component j is about j to the power -`steepness`."""
    deviations = np.arange(1, columns + 1) ** (-steepness / 2)
    basis = np.linalg.qr(random.normal(size=(columns, columns)))[0] * deviations
    table = random.standard_normal((rows, columns), np.float32) @ basis.T.astype(np.float32) + 0.02
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    frame = pl.DataFrame({"id": np.arange(rows), "embedding": table})
    frame.write_parquet(f"{stem}.parquet", row_group_size=50_000)

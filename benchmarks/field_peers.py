"""Each field's usual script: field_peers.py PEER K INPUT OUTPUT

Each writes its scores as a table that has the input's rows.
"""

import sys

peer, k, source, target = sys.argv[1:]
k = int(k)


def scanpy():
    import scanpy as sc

    data = sc.read_h5ad(source)
    sc.pp.normalize_total(data, target_sum=10000)
    sc.pp.log1p(data)
    sc.pp.highly_variable_genes(data, n_top_genes=2000, subset=True)
    sc.pp.scale(data, max_value=10)
    sc.pp.pca(data, k)
    _write(data.obsm["X_pca"])


def prince():
    import pandas as pd
    from prince import FAMD

    FAMD(n_components=k, random_state=0).fit_transform(pd.read_csv(source)).to_csv(
        target, index=False
    )


def statsmodels():
    import polars as pl
    from statsmodels.multivariate.pca import PCA

    table = pl.read_csv(source).to_numpy()
    _write(
        PCA(table, k, standardize=False, normalize=False, method="eig", missing="fill-em").factors
    )


def sklearn():
    import polars as pl
    from sklearn.decomposition import PCA

    frame = pl.read_parquet(source)
    scores = PCA(k).fit_transform(frame["embedding"].to_numpy())
    frame.with_columns(embedding=scores).write_parquet(target)


def _write(scores):
    import polars as pl

    pl.DataFrame(scores).write_csv(target)


globals()[peer]()

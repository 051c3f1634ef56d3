"""The Python peers: peer.py PEER JOB FORM K INPUT OUTPUT [MODEL]

pandas, polars, numpy and scipy each read and write with that library and fit with scikit-learn.
expert is polars and NumPy's eigh (or eigsh) of the smaller Gram matrix, with no checks.
"""

import pickle
import sys

import numpy as np

peer, job, form, k, source, target, *model = sys.argv[1:]
k = int(k) or None
source = sys.stdin.buffer if source == "-" else source
uses_pandas = peer == "pandas"
if uses_pandas:
    import pandas as pd
elif form != "npy":
    import polars as pl


def read():
    """The numbers, and a frame of labels or None."""
    if form == "npy":
        return np.load(source), None
    if form == "mtx":
        import scipy.io

        return scipy.io.mmread(source).tocsr().astype(float), None
    if form == "svmlight":
        from sklearn.datasets import load_svmlight_file

        return load_svmlight_file(source)[0], None
    frame = read_pandas() if uses_pandas else read_polars()
    if form == "embedding":
        vectors = frame["embedding"].to_numpy()
        return np.stack(vectors) if uses_pandas else vectors, frame[["id"]]
    labels = None
    if form in ("labelled", "messy"):
        labels, frame = frame[["name", "site"]], frame[list(frame.columns[2:])]
    if form in ("missing", "messy"):
        frame = frame.fillna(frame.mean()) if uses_pandas else frame.fill_null(strategy="mean")
    return frame.to_numpy().T if form == "transposed" else frame.to_numpy(), labels


def read_pandas():
    if form in ("parquet", "embedding"):
        return pd.read_parquet(source)
    if form == "xlsx":
        return pd.read_excel(source, engine="calamine")
    separator = {"tabs": "\t", "aligned": r"\s+", "commas": ";"}.get(form, ",")
    return pd.read_csv(source, sep=separator, decimal="," if form == "commas" else ".")


def read_polars():
    if form in ("parquet", "embedding"):
        return pl.read_parquet(source)
    if form == "xlsx":
        return pl.read_excel(source)
    separator = {"tabs": "\t", "commas": ";"}.get(form, ",")
    missing = "NA" if form == "missing" else None
    return pl.read_csv(
        source, separator=separator, decimal_comma=form == "commas", null_values=missing
    )


def write(values, labels=None, path=target):
    kind = path.rsplit(".", 1)[1]
    if kind == "npy":
        np.save(path, values)
    elif uses_pandas:
        frame = pd.concat([labels, pd.DataFrame(values).rename(columns=str)], axis=1)
        getattr(frame, "to_" + kind.replace("xlsx", "excel"))(path, index=False)
    else:
        frame = pl.DataFrame(values) if labels is None else labels.hstack(pl.DataFrame(values))
        getattr(frame, "write_" + kind.replace("xlsx", "excel"))(path)


class Expert:
    def fit(self, table):
        rows, columns = table.shape
        self.mean_ = np.asarray(table.mean(axis=0)).ravel()
        if not isinstance(table, np.ndarray):
            from scipy.sparse.linalg import LinearOperator

            def product(vector):
                return table.T @ (table @ vector) - rows * self.mean_ * (self.mean_ @ vector)

            gram = LinearOperator((columns, columns), product, dtype=float)
        else:
            table = table - self.mean_
            gram = table.T @ table if rows > columns else table @ table.T
        if k and (gram.shape[0] > 1000 or not isinstance(table, np.ndarray)):
            from scipy.sparse.linalg import eigsh

            values, vectors = eigsh(gram, k)
        else:
            values, vectors = np.linalg.eigh(gram)
        values, vectors = values[::-1][:k], vectors[:, ::-1][:, :k]
        if rows <= columns and isinstance(table, np.ndarray):
            vectors = table.T @ vectors / np.sqrt(abs(values))
        self.components_, self.explained_variance_ = vectors.T.copy(), values / (rows - 1)
        return self

    def transform(self, table):
        return table @ self.components_.T - self.mean_ @ self.components_.T

    def fit_transform(self, table):
        return self.fit(table).transform(table)

    def inverse_transform(self, scores):
        return scores @ self.components_ + self.mean_


def estimator():
    if model and job != "fit":
        with open(model[0], "rb") as file:
            return pickle.load(file)
    if peer == "expert":
        return Expert()
    if job == "isomap":
        from sklearn.manifold import Isomap

        return Isomap(n_neighbors=10, n_components=k)
    from sklearn.decomposition import PCA, FactorAnalysis, FastICA

    if job == "factor":
        return FactorAnalysis(k, rotation="varimax")
    return FastICA(k, random_state=0) if job == "ica" else PCA(k)


def draw(scores):
    if job == "plot":
        from matplotlib.figure import Figure

        figure = Figure((8.5, 6), 130)
        figure.add_subplot().plot(*scores.T[:2], ".", markersize=1)
        figure.savefig(target)
    else:
        import plotly.graph_objects as go

        points = go.Scattergl(x=scores[:, 0], y=scores[:, 1], mode="markers")
        go.Figure(points).write_html(target + ".html")


def main():
    (table, labels), fitter = read(), estimator()
    if job == "scale":
        table = table / table.std(axis=0, ddof=1)
    if job == "fit":
        with open(model[0], "wb") as file:
            pickle.dump(fitter.fit(table), file)
    elif job == "explain-variance":
        write(fitter.fit(table).explained_variance_[:, None])
    elif job == "loadings":
        write(fitter.fit(table).components_.T * np.sqrt(fitter.explained_variance_))
    elif job == "transform":
        write(fitter.transform(table), labels)
    elif job == "reconstruct":
        write(fitter.inverse_transform(table))
    elif job == "outliers":
        scores = fitter.fit_transform(table)
        residual = np.square(table - fitter.inverse_transform(scores))
        t2 = np.square(scores) @ (1 / fitter.explained_variance_)
        write(np.column_stack([t2, residual.sum(axis=1), residual.argmax(axis=1)]), labels)
    else:
        scores = fitter.fit_transform(table)
        if job in ("plot", "report"):
            draw(scores)
        if job == "reconstruction":
            write(fitter.inverse_transform(scores), path=target + ".rebuilt.csv")
        if job != "plot":
            write(scores, labels)


main()

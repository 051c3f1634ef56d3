"""What is timed: an input, a job, and the peers that can do it."""

from dataclasses import dataclass, replace

from inputs import Input

# pandas is well behind polars on every shape, so it joins only those and what polars cannot read.
PYTHON = ("polars",)
USUAL = (*PYTHON, "R", "expert")
ALL = ("pandas", *USUAL)


@dataclass(frozen=True)
class Case:
    name: str
    input: Input
    k: int | None
    job: str = "reduce"  # a command, or scale, reconstruction, report or api
    peers: tuple = USUAL
    output: str = "csv"
    options: tuple = ()
    is_piped: bool = False

    def small(self):
        most = 2 if self.job == "factor" else 3
        k = self.k and min(self.k, most)
        return replace(self, input=self.input.small(), k=k)


TALL = Input(1_000_000, 50)
PIXELS = Input(70_000, 784, "pixels")
SQUARE = Input(10_000, 3_000, decimals=4)
WIDE = Input(300, 50_000, decimals=4)
SPARSE = Input(100_000, 20_000, "counts", "mtx")
SPARSE_PEERS = ("scipy", "R", "expert")


def tall(form, decimals=6):
    return replace(TALL, form=form, decimals=decimals)


SHAPES = [
    Case("tall", TALL, 5, peers=(*ALL, "mlpack")),
    Case("pixels", PIXELS, 50, peers=(*ALL, "mlpack")),
    Case("square", SQUARE, 20, peers=ALL),
    Case("wide", WIDE, 10, peers=ALL),
    Case("sparse", SPARSE, 50, peers=SPARSE_PEERS),
]
TINY = Case("1,000 x 2", Input(1000, 2), 1, peers=(*ALL, "mlpack"))
CASES = [
    *SHAPES,
    Case("square, flat spectrum", replace(SQUARE, kind="flat"), 20),
    Case("sparse, flat spectrum", Input(40_000, 8_000, "scattered", "mtx"), 20, peers=SPARSE_PEERS),
    Case("tall, all components", TALL, None),
    Case("wide, all components", WIDE, None, peers=(*PYTHON, "expert")),
    Case("4 decimals", tall("csv", 4), 5),
    Case("full precision", replace(tall("csv", None), rows=600_000), 5),
    Case("exponents", tall("exponents"), 5),
    Case("tabs", tall("tabs"), 5),
    Case("aligned spaces", tall("aligned", 4), 5, peers=("pandas", "R")),
    Case("labels, quotes, CRLF", tall("labelled"), 5),
    Case("2% missing", tall("missing"), 5, options=("--missing", "mean")),
    Case("labels, quotes, CRLF, 2% missing", tall("messy"), 5, options=("--missing", "mean")),
    Case("decimal commas", tall("commas"), 5),
    Case("transposed", Input(500, 40_000, form="transposed", decimals=4), 10, options=("-T",)),
    Case("gzip", tall("gzip"), 5),
    Case("pipe", TALL, 5, is_piped=True),
    Case(
        "Parquet embeddings",
        Input(200_000, 384, form="embedding"),
        32,
        peers=(*PYTHON, "expert"),
        output="parquet",
    ),
    Case("Parquet columns", tall("parquet"), 5, peers=(*PYTHON, "expert"), output="parquet"),
    Case(".npy", tall("npy"), 5, peers=("numpy", "expert"), output="npy"),
    Case(
        "workbook",
        Input(50_000, 30, form="xlsx", decimals=4),
        5,
        peers=(*PYTHON, "expert"),
        output="xlsx",
    ),
    Case("svmlight", replace(SPARSE, form="svmlight"), 50, peers=("scipy", "expert")),
    Case("--backend eig", TALL, 5, options=("--backend", "eig")),
    Case("--backend svd", TALL, 5, options=("--backend", "svd")),
    Case("--backend sparse-svd", TALL, 5, options=("--backend", "sparse-svd")),
    Case("--backend gradient", TALL, 5, options=("--backend", "gradient")),
    Case("--scale", TALL, 5, "scale"),
    Case("--reconstruction", TALL, 5, "reconstruction"),
    Case("HTML report", TALL, 5, "report", PYTHON),
    Case("explain-variance", TALL, None, "explain-variance"),
    Case("loadings", TALL, 5, "loadings"),
    Case("inspect", TALL, None, "inspect", (), "json"),
    Case("outliers", TALL, 5, "outliers", (*PYTHON, "expert")),
    Case("plot", TALL, 2, "plot", PYTHON, "png"),
    Case("transform", TALL, 5, "transform", (*PYTHON, "expert")),
    Case("reconstruct", TALL, 5, "reconstruct", (*PYTHON, "expert")),
    Case("factor", Input(250_000, 44, "factors", decimals=4), 5, "factor", (*PYTHON, "R")),
    Case("ica", Input(300_000, 32, "sources", decimals=4), None, "ica", (*PYTHON, "R")),
    Case("isomap", Input(5000, 3, "roll"), 2, "isomap", PYTHON),
    Case("Python API", tall("npy"), 5, "api", ("numpy", "expert"), "npy"),
]

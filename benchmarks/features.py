"""What each step, command and format costs beside a plain `reduce`, at a small and a large size."""

import re
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from arguments import common_parser
from inputs import Input
from measure import PCATOOL, START_UP, medians

LARGE, SMALL = Input(300_000, 50), Input(1000, 10)
# {} is the table as CSV, and {.npy} the same in another format.
CALLS = {
    "reduce": "reduce {}",
    "--weights": "reduce {} --weights v0",
    "--missing low": "reduce {} --missing low",
    **{
        f"--normalize-rows {how}": f"reduce {{}} --normalize-rows {how}"
        for how in ("10000", "median-ratio", "clr", "snv", "length")
    },
    "--missing pairwise": "reduce {} --scale --missing pairwise",
    "--where": "reduce {} --where v0<60",
    "--fit-where": "reduce {} --fit-where v0<60",
    "--min-rows": "reduce {} --min-rows 10%",
    "--regress-out": "reduce {} --regress-out site",
    "--log": "reduce {} --log",
    "--savgol": "reduce {} --savgol 7,2,1",
    "--diff": "reduce {} --diff",
    "--keep": "reduce {} --keep v0-v7",
    "--top": "reduce {} --top 8",
    "--categorical": "reduce {} --categorical site",
    "--scale-by pareto": "reduce {} --scale-by pareto",
    "--clip": "reduce {} --scale --clip 3",
    "--choose cv": "explain-variance {} --choose cv",
    "--choose parallel": "explain-variance {} --choose parallel",
    "--robust": "reduce {} --robust",
    "--save-model": "reduce {} --save-model m.npz",
    "--rotation": "reduce {} --rotation oblimin",
    "--composite": "reduce {} --composite",
    "--quantiles": "reduce {} --composite --quantiles 5",
    "--bootstrap": "reduce {} --bootstrap 100",
    "--recall": "explain-variance {} --recall 10",
    "--report .xlsx": "reduce {} --scale --report r.xlsx",
    "--report .html": "reduce {} --report r.html",
    "--plot": "reduce {} --plot p.png",
    "outliers": "outliers {}",
    "associate": "associate {}",
    "ca": "ca {}",
    "-f jsonl": "reduce {} -f jsonl",
    "-f arrow": "reduce {} -f arrow",
    "-f parquet": "reduce {} -f parquet --vector-column v --dtype float16",
    **{
        f"{form} in": f"reduce {{{form}}}" for form in (".arrow", ".jsonl", ".h5ad", ".sav", ".dta")
    },
}


def made(spec, folder, seed):
    """The stem of a positive table with two labels, in each format."""
    stem = folder / f"features-{spec.rows}x{spec.columns}-{seed}"
    if stem.with_suffix(".done").exists():
        return stem
    import anndata
    import pyreadstat

    random, shape = np.random.default_rng(seed), (spec.rows, spec.columns)
    logs = random.normal(size=(spec.rows, 5)) @ random.normal(0, 0.03, (5, spec.columns))
    table = (50 * np.exp(logs + random.normal(0, 0.02, shape))).round(4)
    number = pl.int_range(spec.rows)
    labels = {"name": pl.format("s{}", number), "site": pl.format("site {}", number * number % 13)}
    frame = pl.DataFrame(table, [f"v{i}" for i in range(spec.columns)], orient="row").with_columns(
        **labels
    )
    frame.write_csv(stem.with_suffix(".csv"), float_precision=4)
    frame.write_ipc(stem.with_suffix(".arrow"))
    frame.write_ndjson(stem.with_suffix(".jsonl"))
    anndata.AnnData(table, frame.select(*labels).to_pandas().set_index("name")).write_h5ad(
        stem.with_suffix(".h5ad")
    )
    pyreadstat.write_sav(frame.to_pandas(), str(stem.with_suffix(".sav")))
    frame.to_pandas().to_stata(stem.with_suffix(".dta"), write_index=False)
    stem.with_suffix(".done").touch()
    return stem


def call_of(text, stem, scratch):
    text = re.sub(r"\{(.*?)\}", lambda m: str(stem.with_suffix(m[1] or ".csv")), text)
    words = [scratch / w if re.fullmatch(r"[mrp]\.\w+", w) else w for w in text.split()]
    return [PCATOOL, *words, *([] if "--choose" in words else ["-k", 5]), "-o", scratch / "out"]


def main():
    arguments = common_parser(__doc__).parse_args()
    arguments.data.mkdir(parents=True, exist_ok=True)
    chosen = {n: text for n, text in CALLS.items() if n == "reduce" or re.search(arguments.only, n)}
    found = []
    with tempfile.TemporaryDirectory(dir=arguments.data) as scratch:
        for spec in (LARGE.varied(arguments.seed), SMALL):
            stem = made(spec, arguments.data, arguments.seed)
            calls = {name: call_of(text, stem, Path(scratch)) for name, text in chosen.items()}
            found.append(medians({**calls, "start-up": START_UP}, arguments.runs))
    large, small = found
    print("| with | s | ÷ `reduce` | MB | small, ÷ start-up |\n| --- | ---: | ---: | ---: | ---: |")
    for name in chosen:
        (seconds, megabytes), start = large[name], small[name][0] / small["start-up"][0]
        shown = f"**{start:.2f}**" if start > 1.5 else f"{start:.2f}"
        print(
            f"| `{name}` | {seconds:.2f} | {seconds / large['reduce'][0]:.2f} | "
            f"{megabytes:,.0f} | {shown} |"
        )


if __name__ == "__main__":
    main()

"""Whatever the table and the options, a call gives an answer or a plain refusal."""

import numpy as np
from helpers import csv_text, write
from hypothesis import given, settings
from hypothesis import strategies as st

from pcatool import cli

COMMANDS = ["reduce", "outliers", "factor", "ica", "associate", "loadings", "isomap --neighbors 3"]
COMMANDS += ["pcoa --metric braycurtis", "reduce --composite", "reduce --rotation promax"]
RULES = ["-k 1", "-k 2", "--choose cv", "--choose parallel", "--choose kaiser", "--variance 0.9"]
OPTIONS = [
    *(
        "--weights w",
        "--frequencies w",
        "--scale",
        "--no-center",
        "--clip 0.5",
        "--log1p",
        "--diff",
    ),
    *(
        "--categorical kind",
        "--top 2",
        "--savgol 3,1",
        "--robust",
        "--save-model m.npz",
        "--ddof 0",
    ),
    *(f"--normalize-rows {how}" for how in ("1", "snv", "clr", "length", "median-ratio")),
    *(f"--missing {how}" for how in ("mean", "low", "iterative", "drop-rows", "drop-columns")),
    *("--report r.txt", "--reconstruction b.csv", "--scale-by pareto"),
]


def degenerate_table(seed):
    random = np.random.default_rng(seed)
    rows, columns = random.choice([2, 3, 5, 9, 30]), random.choice([1, 2, 4, 12])
    cells = random.poisson(random.choice([0.1, 1, 9]), (rows, columns)).astype(object)
    cells[random.random(rows) < random.choice([0, 0.8])] = cells[0]
    cells[random.random(cells.shape) < random.choice([0, 0, 0.3])] = "NA"
    kinds = random.choice(["x", "y", "NA"], rows, p=random.dirichlet([1, 0.5, 0.2]))
    weights = random.poisson(random.choice([0.2, 3]), rows)
    names = ["kind", "w", *(f"f{at}" for at in range(columns))]
    return write("t.csv", csv_text(names, *np.column_stack([kinds, weights, cells])))


@settings(max_examples=300)
@given(
    st.integers(0, 10**6),
    st.sampled_from(COMMANDS),
    st.sampled_from(RULES),
    st.lists(st.sampled_from(OPTIONS), max_size=4, unique=True),
)
def test_no_call_ends_in_an_unexpected_error(seed, command, rule, options):
    """Under the tests, an unexpected error is raised, and so is any warning of NumPy's."""
    words = " ".join([command, degenerate_table(seed), rule, *options, "-q -o out.csv"])
    assert cli.run(words.split()) in (0, 1, 2)

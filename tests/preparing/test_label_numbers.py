"""A label of numbers means the same to every option, whichever decimal mark its file has."""

import numpy as np
import pandas as pd
import pytest
from helpers import correlated

NAMES = [f"s{row}" for row in range(30)]
TABLE = pd.DataFrame(correlated(30, 3), NAMES, list("xyz")).rename_axis("name")
# With three decimals, a cell could also be thousands under the other mark.
DOSES = pd.DataFrame({"dose": 3 - np.arange(30) // 2 / 8}, TABLE.index)


def scores(run, table_mark, metadata_mark, options):
    TABLE.to_csv("t.csv", sep=";", decimal=table_mark)
    DOSES.to_csv("m.csv", sep=";", decimal=metadata_mark)
    outcome = run("reduce", "t.csv", "--metadata", "m.csv", *options, "-o", "s.parquet")
    assert outcome.code == 0, outcome.err
    return pd.read_parquet("s.parquet").filter(like="PC").to_numpy()


@pytest.mark.parametrize("marks", [",.", ".,", ",,"])
@pytest.mark.parametrize(
    "options",
    [
        ["--weights", "dose"],
        ["--where", "dose<2.2"],
        ["--orient", "dose"],
        ["--regress-out", "dose"],
    ],
    ids=lambda options: options[0],
)
def test_metadata_may_have_another_decimal_mark_than_the_table(run, marks, options):
    expected = scores(run, ".", ".", options)
    np.testing.assert_allclose(scores(run, *marks, options), expected, atol=1e-10)

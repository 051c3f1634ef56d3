"""Workers that each read a span of a text file find what one reader would."""

import numpy as np
from helpers import write

VALUES = np.random.default_rng(0).integers(1, 99, (30_000, 3))


def rows(label):
    return "".join(f"{label(i)},{a},{b},{c}\n" for i, (a, b, c) in enumerate(VALUES.tolist()))


def check(run, text, cluster):
    report = run("explain-variance", write("t.csv", text), "--json", *cluster).json
    assert report["rows"] == len(VALUES)
    variances = [component["variance"] for component in report["components"]]
    np.testing.assert_allclose(variances, np.linalg.eigvalsh(np.cov(VALUES.T))[::-1])


def test_quoted_line_breaks_may_start_late(run, cluster):
    label = '"' + "a line\n" * 9 + '"'
    check(run, "n,a,b,c\n" + rows(lambda i: label if i > 20_000 else "x"), cluster)


def test_totals_at_both_ends_are_left_out(run, cluster):
    total = ",".join(["All", *map(str, VALUES.sum(axis=0))]) + "\n"
    check(run, "n,a,b,c\n" + total + rows(lambda i: "x") + total + "Source: us\n", cluster)

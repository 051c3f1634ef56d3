"""`associate`, against SciPy's tests."""

import csv
import io

import numpy as np
import pytest
from dask_cluster import Dask
from helpers import correlated, lapack, write, write_table
from scipy import stats

from pcatool.results.figures.colouring import Column

ROWS = 240
TABLE = correlated(ROWS, 4)
SCORES = lapack(TABLE)[1]
RANDOM = np.random.default_rng(1)
AGE = (SCORES[:, 0] + RANDOM.normal(50, 5, ROWS)).round(2)
SITE = np.array(["east", "none", "west"])[
    np.digitize(SCORES[:, 1] + RANDOM.normal(size=ROWS), [-1, 1])
]


def labelled(table=TABLE, name="t.csv", **labels):
    columns = {**labels, **{f"f{i}": column for i, column in enumerate(table.T)}}
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return write(name, "".join(",".join(map(str, row)) + "\n" for row in rows))


def found(outcome):
    assert outcome.code == 0, outcome.err
    header, *rows = csv.reader(io.StringIO(outcome.out))
    assert header == ["column", "level", "component", "measure", "value", "p_value"]
    assert "nan" not in outcome.out.lower()
    return {tuple(row[:4]): tuple(float(cell) for cell in row[4:] if cell) for row in rows}


def test_numbers_and_categories_follow_the_textbook_tests(run, small_blocks):
    known = np.arange(ROWS) % 7 > 0
    path = labelled(
        age=[a + 1e9 if k else "NA" for a, k in zip(AGE, known, strict=True)],
        site=np.where(known, SITE, ""),
    )
    results = found(run("associate", path, "-l", "age", "-k", 2))
    assert len(results) == 2 * (1 + 1 + 3 * 2)
    for name, scores in zip(("PC1", "PC2"), SCORES[known].T, strict=False):
        expected = stats.pearsonr(AGE[known], scores)
        assert results["age", "", name, "r"] == pytest.approx(tuple(expected), 1e-5, 0)
        groups = {level: scores[SITE[known] == level] for level in np.unique(SITE)}
        within = sum(len(group) * group.var() for group in groups.values())
        expected = (1 - within / len(scores) / scores.var(), stats.f_oneway(*groups.values())[1])
        assert results["site", "", name, "R2"] == pytest.approx(expected, 1e-7, 0)
        for level, group in groups.items():
            n, size = len(scores), len(group)
            v = (group.mean() - scores.mean()) / np.sqrt(scores.var() / size * (n - size) / (n - 1))
            assert results["site", level, name, "mean"] == pytest.approx((group.mean(),))
            expected = (v, 2 * stats.norm.sf(abs(v)))
            assert results["site", level, name, "v_test"] == pytest.approx(expected, 1e-7, 0)


@pytest.mark.parametrize("weighing", [["-x", "w"], ["--weights", "w"]])
def test_p_values_are_uniform_under_no_association(run, weighing):
    random = np.random.default_rng(0)
    numbers = {f"n{i}": random.normal(size=ROWS) for i in range(150)}
    kinds = {f"c{i}": random.choice(list("abc"), ROWS, p=[0.2, 0.3, 0.5]) for i in range(150)}
    path = labelled(**numbers, **kinds, w=random.exponential(size=ROWS))
    results = found(run("associate", path, "-l", ",".join(numbers), *weighing))
    for wanted in (("", "r"), ("", "R2"), ("a", "v_test")):
        p_values = [pair[1] for key, pair in results.items() if key[1::2] == wanted]
        assert len(p_values) == 600
        assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_identifiers_are_left_out_and_codes_are_categories(run):
    count = np.arange(ROWS)
    path = labelled(
        plant=[f"P{i}" for i in count],
        CustomerID=count * 7 + 1000,
        subject=count % 40,
        batch=count % 3,
        place=RANDOM.permutation(count),
    )
    outcome = run("associate", path, "-l", "subject,batch,place", "-k", 1)
    tests = {(column, measure) for column, level, _, measure in found(outcome) if not level}
    assert tests == {("subject", "R2"), ("batch", "R2"), ("batch", "r"), ("place", "r")}
    assert "'plant' identifies the rows" in outcome.err
    assert "'CustomerID' identifies the rows" in outcome.err


def test_metadata_is_related_whatever_its_decimal_mark(run):
    names = [f"s{i}" for i in range(ROWS)]
    lines = [f"{name};{str(age).replace('.', ',')}\n" for name, age in zip(names, AGE, strict=True)]
    metadata = write("m.csv", "sample;age\n" + "".join(reversed(lines)))
    results = found(run("associate", labelled(sample=names), "--metadata", metadata, "-k", 1))
    assert results["age", "", "PC1", "r"][0] == pytest.approx(np.corrcoef(AGE, SCORES[:, 0])[0, 1])


def test_an_offset_without_centring_costs_no_precision(run):
    path = labelled(TABLE + 1e8, age=AGE)
    options = [path, "-l", "age", "-k", 1, "--no-center"]
    expected = np.corrcoef(run("reduce", *options).numbers().T)[0, 1]
    assert found(run("associate", *options))["age", "", "PC1", "r"][0] == pytest.approx(
        expected, 1e-5
    )


def test_labels_that_cannot_be_related_get_a_plain_message(run):
    useless = {"same": ["a"] * ROWS, "blank": ["NA"] * ROWS}
    outcome = run("associate", labelled(site=SITE, **useless), "-l", "blank")
    assert {key[0] for key in found(outcome)} == {"site"}
    for mention in ("'same' has only one level", "'blank' has no values"):
        assert mention in outcome.err
        run("associate", labelled(**useless), "-l", "blank").fails(1, mention, "--metadata")
    run("associate", labelled()).fails(1, "no label", "-l")


def test_null_components_are_not_tested(run):
    path = labelled(np.column_stack([TABLE[:, :2], TABLE[:, :2].sum(axis=1)]), site=SITE)
    assert {key[2] for key in found(run("associate", path, "-k", 3))} == {"PC1", "PC2"}


def test_weights_count_as_repeated_rows_and_are_not_themselves_related(run):
    weights = np.arange(ROWS) % 4
    rows, options = np.repeat(np.arange(ROWS), weights), ["-l", "age", "-k", 2]
    weighted = labelled(age=AGE, site=SITE, w=weights * 2.5)
    results = found(run("associate", weighted, *options, "--weights", "w"))
    repeated = labelled(TABLE[rows], "r.csv", age=AGE[rows], site=SITE[rows])
    expected = found(run("associate", repeated, *options))
    assert results.keys() == expected.keys()
    for key in (key for key in results if key[3] != "v_test"):
        assert results[key][0] == pytest.approx(expected[key][0])


def test_a_cluster_and_a_spilled_table_give_the_local_answers(run, tmp_path, small_blocks):
    path = labelled(age=AGE, site=SITE)
    options = [path, "-l", "age", "-k", 2, "--scale", "--rotation", "oblimin"]
    scoring = ["reduce", *options, "--as", "cos2", "--composite", "--report", "r.json"]
    related, scores = found(run("associate", *options)), run(*scoring).numbers(labels=2)
    with Dask(tmp_path) as dask:
        dask.workers(1)
        for place in (["--memory", "2K"], ["--cluster", dask.address]):
            for key, values in found(run("associate", *options, *place)).items():
                assert values == pytest.approx(related[key])
            np.testing.assert_allclose(run(*scoring, *place).numbers(labels=2), scores, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "measure"),
    [("ZipCode", "R2"), ("site_no", "R2"), ("year", "r"), ("birthyear", "r"), ("NO", "r")],
)
def test_many_whole_numbers_are_categories_if_their_name_makes_them_codes(run, name, measure):
    outcome = run("associate", labelled(**{name: 1950 + np.arange(ROWS) % 40}), "-l", name, "-k", 1)
    assert {key[3] for key in found(outcome) if not key[1]} == {measure}


def test_spellings_of_one_number_are_one_level_everywhere(run):
    doses = ["1", "1.0", "2", "2.0", "ctrl"] * 8
    name = write_table("t.csv", correlated(40, 3), labels=doses)
    assert {row[1] for row in run("associate", name, "-k", 1).rows[1:]} == {"", "1", "2", "ctrl"}
    assert [group.name for group in Column("dose", doses).grouping.groups] == ["1", "2", "ctrl"]

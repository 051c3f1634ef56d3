"""Labels that come from outside the table: --metadata and --source-label."""

import numpy as np
import pytest
from helpers import correlated, csv_text, fileset, write, write_table

import pcatool


def people(families):
    rows = [[families[i], f"p{i}", *row] for i, row in enumerate(correlated(6, 2))]
    return write("t.csv", csv_text(["FID", "IID", "a", "b"], *rows))


def column(outcome, name):
    header, *rows = outcome.rows
    return [row[header.index(name)] for row in rows]


def test_the_shared_column_that_tells_the_rows_apart_is_joined_on(run):
    people(["p0", "p0", "p0", "p3", "p3", "p3"])
    write(
        "m.csv", csv_text(["FID", "IID", "pop"], *([f"p{i}", f"p{i}", f"g{i}"] for i in range(6)))
    )
    fitted = run("reduce", "t.csv", "-k", 1, "--metadata", "m.csv", "--save-model", "m.npz")
    assert column(fitted, "pop") == [f"g{i}" for i in range(6)]
    streamed = run("transform", "m.npz", "t.csv", "--metadata", "m.csv")
    assert column(streamed, "pop") == column(fitted, "pop")


def test_columns_of_different_names_are_joined_and_the_refusal_names_them(run):
    people("uuuvvv")
    write("m.csv", csv_text(["pop", "person"], *([f"g{i}", f"p{5 - i}"] for i in range(6))))
    call = ["reduce", "t.csv", "-k", 1, "--metadata", "m.csv"]
    run(*call).fails(1, "--on 'IID=person'")
    assert column(run(*call, "--on", "IID=person"), "pop") == [f"g{5 - i}" for i in range(6)]
    run(*call, "--on", "IID=nobody").fails(2, "no column 'nobody'")
    run(*call, "--on", "person=IID").fails(2, "no column 'person'")


def test_a_column_of_numbers_on_the_left_becomes_a_label(run):
    write("t.csv", "tube,a,b\n40,1,2\n17,2,1\n23,4,4\n")
    write("m.csv", "arm,vial\nx,17\ny,23\nz,40\n")
    outcome = run("reduce", "t.csv", "-k", 1, "--metadata", "m.csv", "--on", "tube=vial")
    assert outcome.rows[0] == ["tube", "arm", "PC1"]
    assert column(outcome, "arm") == ["z", "x", "y"]


@pytest.mark.parametrize("labels", [None, "abcde"])
def test_metadata_of_the_columns_points_to_transposing(run, labels):
    write_table("t.csv", correlated(5, 3), labels=labels)
    write("m.csv", "sample,arm\nf1,x\nf2,y\nf3,x\n")
    run("reduce", "t.csv", "-k", 1, "--metadata", "m.csv").fails(1 if labels else 2, "-T")


def test_each_row_is_labelled_with_its_file(run, store):
    table = correlated(300, 4)
    first, *options = store(table[:170], "east")
    second = store(table[170:], "west")[0]
    call = [first, f"./{second}", *options, "--source-label", "site", "--output-header"]
    expected = [first] * 170 + [f"./{second}"] * 130
    assert column(run("reduce", *call, "-k", 2, "--save-model", "m.npz"), "site") == expected
    assert column(run("transform", "m.npz", *call), "site") == expected


def test_the_source_can_be_joined_on_and_outlasts_dropped_rows(run):
    table = correlated(8, 2)
    table[1, 0] = np.nan
    paths = [write_table("a.csv", table[:4]), write_table("b.csv", table[4:])]
    write("m.csv", "site,soil\nb.csv,clay\na.csv,sand\n")
    options = ["--source-label", "site", "--metadata", "m.csv", "--missing", "drop-rows"]
    assert column(run("reduce", *paths, *options, "-k", 1), "soil") == ["sand"] * 3 + ["clay"] * 4
    run("reduce", *paths, "--source-label", "f1", "-k", 1).fails(2, "'f1' already")
    with pytest.raises(pcatool.PcaError, match="in memory"):
        pcatool.fit(table[4:], 1, source_label="site")


def test_files_that_are_joined_side_by_side_give_a_row_no_one_source(run):
    calls = np.random.default_rng(0).integers(0, 3, (8, 4))
    paths = [fileset("a", calls), fileset("b", calls, ids=list("wxyz"), alleles=["C T"] * 4)]
    run("reduce", *paths, "--source-label", "file").fails(2, "side by side")

"""JSON Lines."""

import json
import random
import time
from unittest import mock

import numpy as np
import pytest
from helpers import Listener, Read, correlated, write
from hypothesis import given, settings
from hypothesis import strategies as st

from pcatool.data.block import stack_blocks
from pcatool.errors import PcaError
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.formats.json import scan as json_scan
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading

TABLE = correlated(200, 3)


def lines(rows):
    return write("t", "".join(json.dumps(row) + "\n" for row in rows))


def test_arrays_are_rows_with_or_without_a_header(run, small_blocks):
    rows = [[f"s{i}", *row] for i, row in enumerate(TABLE.tolist())]
    bare, headed = Read(lines(rows)), Read(lines([["name", "a", "b", "c"], *rows]))
    for found in (bare, headed):
        np.testing.assert_array_equal(found.values, TABLE)
    assert (bare.named, headed.features, headed.labels["name"][-1]) == (False, list("abc"), "s199")
    run("reduce", lines([list("nabc"), *rows, ["s", 1]])).fails(1, "line 202", "2 cells")


def test_an_array_longer_than_the_first_look_is_still_json():
    wide = correlated(3, 700)
    np.testing.assert_array_equal(Read(lines(wide.tolist())).values, wide)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("rows", [[{"a": 1}, {"a": 2}], [[1, 2], [3, 4]]])
def test_one_array_of_all_the_rows_is_refused_with_its_remedy(run, rows, indent):
    run("reduce", write("t", json.dumps(rows, indent=indent))).fails(1, "jq -c")


def test_quoted_numbers_are_numbers_unless_they_are_codes():
    rows = [{"a": f"{i}.5", "n": str(i * i), "plate": f"00{i}"} for i in range(4)]
    assert Read(lines(rows)).features == ["a", "n"]
    assert Read(lines({**row, "b": 0.5} for row in rows)).features == ["a", "n", "b"]


def test_labels_keep_their_types_nulls_and_digits():
    labels = {
        "n": [1, None, 2**60], "w": [0.5, 2, None], "ok": [True, None, False],
        "s": ["", None, "x"], "id": [10**22, 10**22 + 1, 5],
    }  # fmt: skip
    rows = [{"v": [1.5, i], **{key: cells[i] for key, cells in labels.items()}} for i in range(3)]
    with Listener() as job:
        table = load_table(Inputs([lines(rows)], Reading(), ColumnOptions()), job)
        found = stack_blocks(list(table.store.map(lambda block: block))).labels
    labels["id"] = list(map(str, labels["id"]))
    assert [column.as_arrow().to_pylist() for column in found] == list(labels.values())
    assert [str(column.as_arrow().type) for column in found[:3]] == ["int64", "double", "bool"]


def test_truth_values_are_one_and_zero_and_an_infinity_can_be_marked(run):
    name = write("t", '{"a": 2.5, "ok": true}\n\n{"a": -Infinity, "ok": false}\n')
    run("reduce", name).fails(1, "line 3", "--na=-inf")
    np.testing.assert_array_equal(Read(name, na=["-inf"]).values, [[2.5, 1], [np.nan, 0]])


@pytest.mark.parametrize("depth", [300, 900, 2000, 100_000])
def test_deep_nesting_is_refused(run, depth):
    nest = "[" * depth + "]" * depth
    text = "".join(f'{{"a": {a}, "b": {nest}}}\n' for a in (1.5, 2.5))
    run("reduce", write("t", text)).fails(1, "nested too deeply")
    run("reduce", write("t", nest)).fails(1, "JSON")


def test_time_grows_with_the_keys_and_not_with_their_square():
    wide = np.random.default_rng(0).normal(size=(3, 20_000)).round(3)
    name = lines({f"k{i}": x for i, x in enumerate(row)} for row in wide.tolist())
    start = time.process_time()
    np.testing.assert_array_equal(Read(name).values, wide)
    assert time.process_time() - start < 3


TEXTS = ["a", "b, c", 'q"', "\\", '","x":1', "é}", '\\",', "", None, 7]
ODD = [None, "NA", "2.5", "oops", True, [1], {"k": 1}, float("nan"), float("inf"), 10**22]


@settings(max_examples=150)
@given(st.integers(0, 10**9))
def test_rows_that_are_scanned_read_like_rows_that_are_parsed(small_blocks, seed):
    pick = random.Random(seed)
    texts, size = pick.sample(TEXTS, 2), pick.choice([0, 0, 1, 3])
    rows = [
        {"x": pick.gauss(0, 9), 'k,"y"': pick.randint(0, 99), "s": pick.choice(texts)}
        | ({"v": [round(pick.random(), 3) for _ in range(size)]} if size else {})
        for _ in range(200)
    ]
    at = pick.randrange(200)
    rows[at] = pick.choice([
        rows[at], dict(reversed(rows[at].items())), rows[at] | {"x": pick.choice(ODD)},
        rows[at] | {"s": pick.choice(ODD)}, {k.replace("x", "z"): v for k, v in rows[at].items()},
    ])  # fmt: skip
    rows = [list(row.values()) for row in rows] if pick.random() < 0.3 else rows
    marks, end = pick.choice([(",", ":"), (", ", ": ")]), pick.choice(["\n", "\r\n"])
    name = write("t", "".join(json.dumps(row, separators=marks) + end for row in rows))

    def outcome():
        try:
            found = Read(name, input_format="jsonl")
        except PcaError as error:
            return str(error)
        return found.features, repr(found.values.tolist()), found.labels, found.warnings

    with mock.patch.object(json_scan.Template, "block", return_value=None):
        parsed = outcome()
    assert outcome() == parsed


@pytest.mark.parametrize("row", [{"a": 1.5, "s": 'x, "y"'}, {"s": "x", "v": [1.5, 2]}, [1.5, "x"]])
def test_rows_that_are_written_alike_are_scanned(row):
    with mock.patch("pcatool.reading.formats.json.rows.JsonRows.numbers", side_effect=KeyError):
        assert Read(lines([row] * 9)).values[:, 0].tolist() == [1.5] * 9


@pytest.mark.parametrize("line", ["// exported today", "# rows", "```json"])
def test_a_line_above_the_objects_that_is_not_json_is_named(run, line):
    path = write("t.jsonl", line + '\n{"a": 1, "b": 2}\n{"a": 3, "b": 5}\n{"a": 4, "b": 4}\n')
    run("reduce", path).fails(1, "line 1", "not JSON")

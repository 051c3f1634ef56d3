"""Changes that must change no decision, and faults that must be found wherever they stand."""

import random
import shlex
import time
from unittest import mock

import numpy as np
import openpyxl
import pandas
import pytest
from helpers import Read, read_text, write
from hypothesis import given, settings
from hypothesis import strategies as st

from pcatool.errors import PcaError, PlacedError
from pcatool.reading.scan import lines

SEEDS = st.integers(0, 10**9)
BLOCKS = st.sampled_from([40, 300, 1 << 20])
NAMES = ["Total", "mean", "SD", "gene", "sample", "Source", "Note: x", "unit", "500", "a b c d"]


class Example:
    """A label, some numbers that are labels, and measurements."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        height = pick.choice([8, 15, 40])
        labels = {
            "PatientID": pick.sample(range(1000, 9999), height),
            "year": [pick.randint(1990, 2020) for _ in range(height)],
            "class": [pick.randint(1, 3) for _ in range(height)],
        }
        self.labels = ["name", *pick.sample(sorted(labels), pick.randint(0, 3))]
        self.features = pick.sample(["NO", "lipid", "mass", "leaf_number", "v"], pick.randint(2, 5))
        places = pick.choice([None, 2])
        self.header = [*self.labels, *self.features]
        self.rows = [
            [f"r{i}", *(labels[name][i] for name in self.labels[1:])]
            + [round(pick.uniform(10, 90), places) for _ in self.features]
            for i in range(height)
        ]
        self.delimiter = pick.choice(",;\t")
        self.above = pick.choice(["", "A survey\n\n", "# made by hand\n"])
        self.below = pick.choice(["", "\nSource: our survey\n"])

    def text(self, rows=None):
        rows = [self.header, *(rows or self.rows)]
        body = "".join(self.delimiter.join(map(str, row)) + "\n" for row in rows)
        return self.above + body + self.below

    def check(self, found, rows=None):
        assert (found.features, list(found.labels)) == (self.features, self.labels)
        cells = [row[len(self.labels) :] for row in rows or self.rows]
        expected = [[np.nan if cell == "" else cell for cell in row] for row in cells]
        np.testing.assert_array_equal(found.values, expected)


@settings(max_examples=80)
@given(SEEDS, st.sampled_from([0, 3, -1]), st.sampled_from(NAMES))
def test_renaming_a_row_changes_no_decision(seed, row, name):
    example = Example(seed)
    example.rows[row][0] = name
    example.check(read_text(example.text()))


@settings(max_examples=40)
@given(SEEDS, st.sampled_from(NAMES[:8]), st.booleans())
def test_renaming_the_corner_changes_no_decision(seed, name, has_header):
    example = Example(seed)
    rows = [[row[0], *row[len(example.labels) :]] for row in example.rows]
    years = [[name, *range(2001, 2000 + len(rows[0]))]] * has_header
    rows[0][0] = name
    found = read_text("".join(",".join(map(str, row)) + "\n" for row in years + rows))
    assert (found.named, len(found.values)) == (has_header, len(rows))


@settings(max_examples=40)
@given(SEEDS)
def test_shuffling_the_rows_changes_no_decision(seed):
    example = Example(seed)
    example.random.shuffle(example.rows)
    example.check(read_text(example.text()))


@settings(max_examples=80)
@given(SEEDS, st.integers(1, 6), st.sets(st.integers(0, 8), min_size=1))
def test_blanking_the_first_cells_of_columns_changes_no_decision(seed, count, columns):
    example = Example(seed)
    for row in example.rows[:count]:
        for column in {1 + column % (len(row) - 1) for column in columns}:
            row[column] = ""
    example.check(read_text(example.text()))


@settings(max_examples=30)
@given(SEEDS, st.sampled_from([2, 3, 20]))
def test_reordering_files_changes_no_decision(seed, count):
    example = Example(seed)
    example.header.insert(0, "k")
    example.labels.insert(0, "k")
    rows = [[i + 1, *example.rows[i % len(example.rows)]] for i in range(6 * count)]
    pieces = [rows[start : start + 6] for start in range(0, len(rows), 6)]
    for row in pieces[1]:
        row[1] = ""
    example.random.shuffle(pieces)
    paths = [write(f"{i}.csv", example.text(piece)) for i, piece in enumerate(pieces)]
    example.check(Read(*paths), [row for piece in pieces for row in piece])


@settings(max_examples=8)
@given(SEEDS)
def test_saving_in_another_format_changes_no_decision(seed):
    example = Example(seed)
    frame = pandas.DataFrame(example.rows, columns=example.header)
    frame.to_parquet("t.parquet")
    frame.to_json("t.jsonl", orient="records", lines=True)
    book = openpyxl.Workbook()
    for row in [example.header, *example.rows]:
        book.active.append(row)
    book.save("t.xlsx")
    for path in ("t.parquet", "t.jsonl", "t.xlsx"):
        example.check(Read(path))


@settings(max_examples=150)
@given(SEEDS, BLOCKS, st.sampled_from([0, 1, 4, -2, -1]), st.sampled_from(["cut", "long", "word"]))
def test_a_damaged_row_is_an_error_wherever_it_stands(seed, block, row, fault):
    example = Example(seed)
    cells = example.rows[row]
    if fault == "cut":
        del cells[example.random.randrange(1, len(cells)) :]
    elif fault == "long":
        cells.insert(example.random.choice([1, len(cells)]), example.random.choice([7, "York"]))
    else:
        cells[-1] = "oops"
    with mock.patch.object(lines, "CHUNK_BYTES", block), pytest.raises(PlacedError) as caught:
        read_text(example.text())
    assert caught.value.place.line == example.above.count("\n") + 2 + row % len(example.rows)


@settings(max_examples=60)
@given(SEEDS, BLOCKS, st.booleans(), st.sampled_from(["Total", "Yhteensä", ""]))
def test_a_total_is_known_at_either_end_under_any_label(seed, block, is_first, label):
    example = Example(seed)
    sums = np.sum([row[len(example.labels) :] for row in example.rows], axis=0).round(2)
    total = [label, *[""] * (len(example.labels) - 1), *sums.tolist()]
    with mock.patch.object(lines, "CHUNK_BYTES", block):
        found = read_text(
            example.text([total, *example.rows] if is_first else [*example.rows, total])
        )
    example.check(found)
    assert "passed over line" in found.warnings[0]


def test_a_first_total_is_known_above_many_rows():
    found = read_text("n,a,b\nWorld,450000,900000\n" + "x,1.5,3\n" * 300_000)
    assert found.values.shape == (300_000, 2)


def test_a_centre_point_is_data():
    assert len(read_text("n,a,b\nw,1,10\nx,3,10\ny,1,30\nz,3,30\nc,2,20\n").values) == 5


def test_one_refusal_gives_the_options_that_get_past_all_it_saw(run):
    rows = [[i % 7 + 0.5, i % 5, i % 3 + 0.25] for i in range(40)]
    rows[3][0], rows[20][1], rows[30][1] = "-", "...", "n. d."
    rows[9][2], rows[10][2], rows[11][2] = "low", "high", "lost"
    path = write("t.csv", "a,b,c\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    refused = run("reduce", path)
    refused.fails(1, "line 5", "'-'", "'...'", "'n. d.'", "'low'")
    assert len(run("reduce", path, *shlex.split(refused.err.split("with: ")[1])).rows) == 41


@pytest.mark.parametrize("line", [1, 3, 5])
def test_a_row_that_is_commented_out_gets_a_warning(line):
    rows = ["n,a,b", "x,1,2", "y,2,5", "z,7,1"]
    rows.insert(line - 1, "#w,100,200")
    found = read_text("\n".join(rows))
    assert len(found.values) == 3
    assert f"line {line} " in found.warnings[0]


def test_stray_quotes_that_swallow_rows_are_an_error():
    with pytest.raises(PcaError, match=r"line 3.*quote"):
        read_text('n\ta\tb\nx\t1\t2\n"Odd\t2\t5\ny\t7\t1\n12"\t3\t3\nz\t4\t1\n')


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("n,a,b\n" + "".join(f"{'ACGT' * 900},{i},{i * i}\n" for i in (3, 1, 7)), ["a", "b"]),
        ("n\tsizes\ta\n" + "".join(f"p\t4;5;6;7;8;{i}\t{i}\n" for i in (3, 1, 7)), ["a"]),
        ("n,a\n" + "".join(f"Jan 5 2020 {i},{i}\n" for i in (3, 1, 7)), ["a"]),
        ("n,1990,1991,1995\nx,0,0,9000\ny,5,7,1\nz,3,8000,4\n", ["1990", "1991", "1995"]),
        (
            "!Title\tx y\ty z\n!Taxon\t9606\t9606\nID_REF\ta\tb\n7\t1\t2\n3\t5\t1\n9\t2\t2\n",
            ["a", "b"],
        ),
        ("About,Yield 1,Yield 2\nMultiplier:,1,1\nTime,a,b\nx,1,2\ny,5,1\nz,2,2\n", ["a", "b"]),
        ("Age,2018,2019,2020\n,Persons,,\nx,1,2,4\ny,5,1,1\nz,2,2,9\n", ["2018", "2019", "2020"]),
        ("POINTS,3\nFIRST,400\nDATA\n1.5,2\n5,1\n2,2\n", ["x1", "x2"]),
    ],
    ids=["long labels", "lists", "spaces", "years", "GEO", "keys", "units", "settings"],
)
def test_the_header_and_three_rows_are_found(text, features):
    found = read_text(text)
    assert (found.features, len(found.values)) == (features, 3)


@pytest.mark.parametrize("line", [",,\n", "# a remark of some length\n", "Printed for you.\n"])
def test_a_long_trailer_takes_time_in_proportion(line):
    start = time.process_time()
    assert len(read_text("a,b,c\n1,2,3\n2,5,1\n" + line * 200_000).values) == 2
    assert time.process_time() - start < 5

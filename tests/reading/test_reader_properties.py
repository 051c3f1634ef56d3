"""Random tables in random layouts, at random block sizes."""

import random
from unittest import mock

import numpy as np
import pytest
from helpers import read_text, write
from hypothesis import given, settings
from hypothesis import strategies as st

from pcatool.data.labels import TextLabels
from pcatool.errors import PlacedError
from pcatool.reading.scan import lines, numbers
from pcatool.reading.scan.cells import Spans

SEEDS = st.integers(0, 10**9)
BLOCKS = st.sampled_from([7, 60, 500, 5000, 1 << 20])
WORDS = ["ab", "x y", "é中", "a,b", "a;b", 'q"q', "two\nlines", "t\tt", " pad ", "n|m", "=1+1"]


class Layout:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.delimiter = pick.choice(",;\t| ")
        self.decimal = pick.choice(".," if self.delimiter != "," else ".")
        self.end = pick.choice(["\n", "\r\n", "\r"])
        self.quotes_all, self.is_padded = pick.random() < 0.2, pick.random() < 0.3
        self.width, self.height = pick.randint(2, 7), pick.choice([4, 9, 60, 300])
        self.label_at = pick.choice([None, 0, pick.randint(0, self.width)])
        self.has_header = pick.random() < 0.7
        forms = [pick.choice(["%.2f", "%r", "%.5e", "%d", "%g", "%.9f"]) for _ in range(self.width)]
        forms[0] = "%.2f"
        self.texts = [
            [form % (pick.gauss(0, 1) * 10 ** pick.randint(-2, 4)) for form in forms]
            for _ in range(self.height)
        ]
        for row in self.texts[2:]:
            if pick.random() < 0.1:
                row[pick.randrange(1, self.width)] = pick.choice(
                    ["NA", "nan", "?"] + [""] * (self.delimiter != " ")
                )
        self.labels = [pick.choice(WORDS) + "z" * pick.randint(0, 2) for _ in self.texts]

    def values(self):
        return [[float("nan" if t in ("NA", "?", "") else t) for t in row] for row in self.texts]

    def cell(self, text):
        if (
            self.quotes_all
            or text != text.strip()
            or any(c in text for c in self.delimiter + '"\n\t')
        ):
            text = '"' + text.replace('"', '""') + '"'
        return " " * self.random.randint(0, 3 * self.is_padded) + text

    def line(self, cells, label):
        cells = [cell.replace(".", self.decimal) for cell in cells]
        if self.label_at is not None:
            cells.insert(self.label_at, label)
        return self.delimiter.join(map(self.cell, cells)) + self.end

    def render(self):
        """The text, and the line on which each row starts."""
        pick, starts = self.random, []
        text = pick.choice(
            ["", "\ufeff", "Weekly results" + self.end * 2, "# a comment" + self.end]
        )
        if self.has_header:
            text += self.line([f"col{i}" for i in range(self.width)], "name")
        for row, label in zip(self.texts, self.labels, strict=True):
            text += self.end * (pick.random() < 0.05)
            starts.append(len(text.encode().splitlines()) + (text != "\ufeff"))
            text += self.line(row, label)
        return text + pick.choice(["", self.end, "Source: our own survey" + self.end]), starts


@settings(max_examples=300)
@given(SEEDS, BLOCKS)
def test_a_table_reads_back_in_any_layout_at_any_block_size(seed, block):
    layout = Layout(seed)
    with mock.patch.object(lines, "CHUNK_BYTES", block):
        found = read_text(layout.render()[0])
    np.testing.assert_array_equal(found.values, layout.values())
    assert list(found.labels.values()) == [layout.labels] * (layout.label_at is not None)
    assert found.named == layout.has_header


@settings(max_examples=200)
@given(SEEDS, BLOCKS, st.sampled_from(["word", "inf", "longer", "shorter"]))
def test_a_planted_fault_is_reported_at_its_line(seed, block, fault):
    layout = Layout(seed)
    layout.labels = [label.replace("\n", "") for label in layout.labels]
    row = layout.random.randrange(layout.height)
    cells = layout.texts[row]
    if fault == "longer":
        cells[1:] = ["1"] * layout.width
    elif fault == "shorter":
        cells.pop()
    else:
        cells[0] = "oops" if fault == "word" else "inf"
    text, starts = layout.render()
    with mock.patch.object(lines, "CHUNK_BYTES", block), pytest.raises(PlacedError) as caught:
        read_text(text)
    assert caught.value.place.line == starts[row]


@settings(max_examples=300)
@given(
    SEEDS,
    BLOCKS,
    st.lists(st.sampled_from([*(bytes([b]) for b in b'",;\t\n\r\0\xff#-.e% '), b""]), max_size=12),
)
def test_mangled_bytes_give_a_result_or_a_clear_error(run, seed, block, insertions):
    layout = Layout(seed)
    content = bytearray(layout.render()[0].encode()[: layout.random.choice([12, 80, 4000])])
    for insertion in insertions:
        at = layout.random.randrange(len(content) + 1)
        content[at : at + layout.random.randint(0, 4)] = insertion
    with mock.patch.object(lines, "CHUNK_BYTES", block):
        outcome = run("explain-variance", write("t.csv", bytes(content)), "--missing", "mean")
    if outcome.code:
        outcome.fails(1, "error: ")
    else:
        assert np.isfinite(outcome.numbers(labels=1)).all()


CELLS = st.one_of(
    st.floats().map(repr),
    st.integers(-(10**18), 10**18).map(str),
    st.decimals(-(10**9), 10**9, places=6).map(str),
    st.builds("{:.2f}".format, st.floats(-1e15, 1e15)),
    st.builds("{:.2e}".format, st.floats(-1e30, 1e30)),
    st.builds("{}e{:+03}".format, st.decimals(-99, 99, places=2), st.integers(-30, 30)),
    st.text("0123456789.,-+eE_ %", max_size=18),
    st.sampled_from(
        ["a", "R$5", "US$ 7", "Inf", "e+05", ".25E-01", "1.25e,01", "1.25e+0x", "Gone"]
    ),
    st.sampled_from(["NA", "nan", "Null", "-nan", "0x10", "1e400", "-", ".", "-0", "n/a1", "\x1f"]),
)


@settings(max_examples=800)
@given(
    st.lists(CELLS, min_size=1, max_size=6),
    st.sampled_from(["7", "123456", "-1.25", "1.25e-7", "-1.25e+03", " 3", "v1"]),
    st.sampled_from([".", ",", None]),
    st.sampled_from([60, 400]),
    st.sampled_from([(), ("gone",)]),
)
def test_every_quick_stage_agrees_with_the_definition_of_a_number(cells, usual, decimal, count, na):
    import pyarrow.compute  # noqa: F401  (once it is loaded, 400 cells go to Arrow)

    cells = ([usual.replace(".", decimal or ".")] * 9 + cells) * (count // 10)
    data = np.frombuffer(("|".join(cells) + "\n").encode(), np.uint8)
    ends = np.flatnonzero((data == ord("|")) | (data == ord("\n")))
    spans, style = Spans(data, np.append(0, ends[:-1] + 1), ends), numbers.NumberStyle(decimal, na)
    assert len(TextLabels.of_spans(*spans).cells()) == len(cells)
    values, kinds = numbers.read_numbers(spans, style)
    expected = [numbers.read_cell(cell, style) for cell in cells]
    np.testing.assert_array_equal(values, [value for value, _ in expected])
    assert kinds.tolist() == [kind for _, kind in expected]


@settings(max_examples=200)
@given(SEEDS, st.integers(1, 14), st.sampled_from(["e{:+03}", "e{}", "E{:+}"]))
def test_exponents_are_rounded_as_python_rounds_them(seed, places, form):
    pick, cells = random.Random(seed), []
    for _ in range(150):
        power = pick.randint(-120, 120) if pick.random() < 0.02 else pick.randint(-8, 20)
        cells.append(f"{pick.uniform(-9, 9):.{places}f}" + form.format(power))
    found = read_text("a\n" + "\n".join(cells))
    assert found.values.ravel().tolist() == list(map(float, cells))


@settings(max_examples=60)
@given(SEEDS, st.sampled_from([900, 5000, 1 << 20]), st.booleans())
def test_fixed_decimals_are_exact_however_their_runs_are_stored(seed, block, transpose):
    pick = random.Random(seed)
    rows = []
    for _ in range(pick.randint(1, 5)):
        places, size = pick.choice([0, 2, 2, 6]), pick.choice([9, 9, 1e3, 1e8])
        rows += [[f"{pick.uniform(-size, size):.{places}f}" for _ in range(60)] for _ in range(9)]
        rows[-1][7] = pick.choice([rows[-1][7], "nan", "1e-3"])
    expected = np.array(rows, float)
    text = "".join(",".join([f"row {i}", *row]) + "\n" for i, row in enumerate(rows))
    text += ",".join(["Total", *(f"{x:.2f}" for x in np.nansum(expected, axis=0))])
    with mock.patch.object(lines, "CHUNK_BYTES", block):
        read = read_text(text, header=False, transpose=transpose)
    np.testing.assert_array_equal(read.values, expected.T if transpose else expected)

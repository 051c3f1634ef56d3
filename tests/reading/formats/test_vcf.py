"""VCF, and genotype files side by side."""

import gzip
import struct
import zlib

import numpy as np
import pytest
from conftest import spawn
from helpers import Listener, fileset, lapack, report_of, variances_of, write

from pcatool.data.block import stack_blocks
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.formats.omics import genotypes, vcf
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading

RANDOM = np.random.default_rng(0)
CALLS = RANDOM.binomial(2, RANDOM.uniform(0.1, 0.9, (3, 120))[np.arange(23) % 3]).astype(float)
CALLS[RANDOM.random(CALLS.shape) < 0.03] = np.nan
SAMPLES = [f"s{i}" for i in range(23)]


@pytest.fixture(autouse=True)
def _in_many_pieces(monkeypatch):
    monkeypatch.setattr(vcf, "PIECE_BYTES", 700)
    monkeypatch.setattr(genotypes, "RUN_BYTES", 100)


def header(samples):
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    return "##fileformat=VCFv4.2\n" + "\t".join([*fixed, *samples]) + "\n"


def line(cells, at=1, chromosome="1", alt="A", form="GT"):
    return "\t".join([chromosome, str(at), f"rs{at}", "G", alt, ".", ".", ".", form, *cells]) + "\n"


def text_of(calls, samples=SAMPLES, first=0, chromosome="1"):
    spelt = {0: "0/0", 1: "0|1", 2: "1/1"}
    return header(samples) + "".join(
        line([spelt.get(call, "./.") for call in variant], at, chromosome)
        for at, variant in enumerate(calls.T, first)
    )


def read(*paths, **columns):
    """The counts, the columns and what was said."""
    with Listener() as job:
        table = load_table(Inputs(paths, Reading(), ColumnOptions(**columns)), job)
        assert table.store.by_columns.is_two_bit
        return stack_blocks(list(table.store.map(lambda b: b))).values, table.columns, job.said


def test_a_vcf_gives_what_its_bed_does(run):
    expected = run("reduce", fileset("g", CALLS), "-k", 3).numbers(labels=2)
    outcome = run("reduce", write("g.vcf.gz", gzip.compress(text_of(CALLS).encode())), "-k", 3)
    assert [row[0] for row in outcome.rows] == ["IID", *SAMPLES]
    np.testing.assert_allclose(outcome.numbers(labels=1), expected, atol=1e-9)
    piped = spawn("reduce", "-k", 3, stdin=text_of(CALLS).encode())
    np.testing.assert_allclose(piped.numbers(labels=1), expected, atol=1e-9)


MEANINGS = {"0/0": 0, "1|0": 1, "0/1": 1, "1|1": 2, "0": 0, "1": 2}
MEANINGS |= dict.fromkeys(["./.", ".", ".|.", "./1", "0|."], np.nan)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("form", "more"), [("GT", ""), ("GT:AD:DP", ":3,4:7"), ("GT:DP", "")])
def test_every_ordinary_call_is_read_without_the_slow_road(form, more, ending, monkeypatch):
    monkeypatch.delattr(vcf, "_any_codes")
    cells = RANDOM.choice(list(MEANINGS), (60, 5))
    lines = (line([c + more for c in row], at, form=form) for at, row in enumerate(cells))
    text = header(SAMPLES[:5]) + "".join(lines) + "\n"
    counts = read(write("g.vcf", text.replace("\n", ending)))[0]
    np.testing.assert_array_equal(counts.T, np.vectorize(MEANINGS.get, [float])(cells))


def test_rare_spellings_long_lines_and_a_last_line_without_its_end_are_read():
    many = [f"s{i}" for i in range(900)]
    text = header(many) + line(["|0|1", "/1", "0/0"] * 300) + line(["1/1"] * 900, 2)
    counts = read(write("g.vcf", text.removeprefix("##fileformat=VCFv4.2\n").rstrip()))[0]
    np.testing.assert_array_equal(counts.T, [[1, 2, 0] * 300, [2] * 900])


def test_variants_have_annotations_and_those_with_more_alleles_are_left_out():
    lines = line(["0/1", "1/1"], 7, "chr2") + line(["0/2", "1/1"], 8, alt="A,T")
    counts, columns, said = read(write("g.vcf", header("ab") + lines))
    assert (counts.tolist(), columns.features) == ([[1], [2]], ["rs7"])
    assert columns.annotations == {"chromosome": ["chr2"], "position": ["7"], "alleles": ["A/G"]}
    assert said == ["g.vcf: 1 variant with more than two alleles left out"]


@pytest.mark.parametrize(
    ("chromosomes", "kept"),
    [
        ("1 X chrY MT chrM XY 22", [0, 6]),
        ("22 23 chr24 26 scaffold_30", [0, 4]),
        ("23 26 27 X", [0, 1, 2]),
    ],
)
def test_only_autosomes_are_read_unless_others_are_picked(chromosomes, kept):
    lines = [line(["0/1", "1/1"], at, name) for at, name in enumerate(chromosomes.split())]
    files = [write(f"{at}.vcf", header("ab") + text) for at, text in enumerate(lines)]
    _, columns, said = read(*files)
    assert columns.features == [f"rs{at}" for at in kept]
    assert f"{len(lines) - len(kept)} variant" in said[0] and "-c 2-" in said[0]
    _, columns, said = read(*files, columns=["2-"])
    assert (len(columns.features), said) == (len(lines), [])


def bgzf_block(content):
    packer = zlib.compressobj(wbits=-15)
    body = packer.compress(content) + packer.flush()
    start = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
    return start + body + struct.pack("<II", zlib.crc32(content), len(content))


WHOLE = text_of(CALLS)
BAD = {
    "cut in a line": (WHOLE[:-30], "line 122", "cut short"),
    "cut before the calls": (WHOLE + "1\t200\trs", "line 123", "3 fields"),
    "cut in a call": (WHOLE[:-3], "line 122", "inside a call"),
    "cut in the header": ("##fileformat=VCFv4.2\n##source=x\n", "line 2", "#CHROM"),
    "cut archive": (gzip.compress(WHOLE.encode())[:-40], "cut short"),
    "cut between blocks": (bgzf_block(WHOLE.encode()), "cut short", "bgzip"),
    "a call too many": (WHOLE + line(["0/1"] * 24) + line(["0/1"] * 22), "line 123", "33 fields"),
    "no samples": (header([]), "line 2", "no GT"),
    "no GT": (WHOLE + line(["0.9"] * 23, form="DS"), "line 123", "no GT", "dosage=DS"),
    "a third allele": (WHOLE + line(["0/0"] * 22 + ["0/2"]), "line 123, column 's22'", "'0/2'"),
    "a polyploid": (WHOLE + line(["0/0/1/1"] * 23), "line 123, column 's0'", "polyploid"),
    "no variants": (header(SAMPLES), "no variants"),
    "only X": (text_of(CALLS, chromosome="X"), "120 variants on 'X'", "-c 2-"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_vcf_is_refused_by_its_fault(run, fault):
    content, *mentions = BAD[fault]
    run("reduce", write("g.vcf", content)).fails(1, "g.vcf", *mentions)


def test_a_whole_bgzip_file_is_read():
    content = WHOLE.encode()
    path = write("g.vcf.gz", b"".join(map(bgzf_block, [content[:999], content[999:], b""])))
    np.testing.assert_array_equal(read(path)[0], CALLS)


def in_three_files():
    """A .bed, a VCF, and a VCF that lists the samples in another order."""
    order = RANDOM.permutation(23)
    last = text_of(CALLS[order, 90:], [SAMPLES[i] for i in order], 90, "3")
    middle = text_of(CALLS[:, 50:90], first=50, chromosome="2")
    return fileset("a", CALLS[:, :50]), write("b.vcf", middle), write("c.vcf", last)


def test_files_of_other_variants_are_joined_side_by_side():
    counts, columns, _ = read(*in_three_files())
    np.testing.assert_array_equal(counts, CALLS)
    assert (columns.features, columns.labels) == ([f"rs{i}" for i in range(120)], ["FID", "IID"])


def test_joined_files_fit_and_follow_a_model_on_a_cluster_too(run, cluster):
    files, options = in_three_files(), ["-k", 2, "--save-model", "m.npz", "--report", "r.json"]
    report = report_of(run("reduce", *files, *options, *cluster))
    filled = np.nan_to_num(CALLS - (means := np.nanmean(CALLS, axis=0)))
    expected = lapack(filled / np.sqrt(means * (1 - means / 2)))[0][:2]
    assert (variances_of(report), report["inputs"]) == (pytest.approx(expected), list(files))
    np.testing.assert_allclose(
        run("transform", "m.npz", *files[::-1], *cluster).numbers(labels=1),
        run("transform", "m.npz", *files[::-1]).numbers(labels=1),
    )


def test_batches_of_samples_in_a_file_for_each_chromosome_are_joined_and_stacked(run):
    files = [
        write(f"{at}{rows.start}.vcf", text_of(CALLS[rows, at : at + 60], SAMPLES[rows], at))
        for at in (0, 60)
        for rows in (slice(0, 10), slice(10, 23))
    ]
    expected = run("reduce", write("g.vcf", WHOLE), "-k", 2).numbers(labels=1)
    np.testing.assert_allclose(run("reduce", *files, "-k", 2).numbers(labels=1), expected, 1e-7)


def test_files_that_neither_join_nor_stack_are_refused(run):
    first = write("a.vcf", text_of(CALLS[:, :60]))
    other = write("b.vcf", text_of(CALLS[:, 60:], ["x", *SAMPLES[1:]], 60))
    run("reduce", first, other).fails(1, "b.vcf lists other samples than a.vcf", "'s0', 'x'")
    overlapping = write("b.vcf", text_of(CALLS[:, 59:], first=59))
    run("reduce", first, overlapping).fails(1, "a.vcf and b.vcf", "rs59")


def test_stacked_files_stay_in_two_bits_and_keep_the_variants_that_all_have(run):
    first = write("a.vcf", text_of(CALLS[:9, :100], SAMPLES[:9]))
    second = write("b.vcf", text_of(CALLS[9:, 20:], SAMPLES[9:], 20))
    np.testing.assert_array_equal(read(first, second)[0], CALLS[:, 20:100])
    outcome = run("reduce", first, second, "-k", 1, "--source-label", "file")
    assert [row[1] for row in outcome.rows[1:]] == ["a.vcf"] * 9 + ["b.vcf"] * 14
    assert "warning: 20 of the 100 variants of a.vcf left out" in outcome.err
    whole = write("a.vcf", text_of(np.nan_to_num(CALLS[:9]), SAMPLES[:9]))
    run("reduce", whole, second, "--missing", "error").fails(1, "b.vcf, row 1,")

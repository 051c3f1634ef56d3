"""--transpose: lists that name rows, several files, and columns that are no observations."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import Read, csv_text, lapack, write

import pcatool
from pcatool.errors import PcaError, UsageError

GENES = 120
SAMPLES = ["liver_a", "liver_b", "gut", "heart", "lung_1", "lung_2"]
RANDOM = np.random.default_rng(0)
MEANS = np.exp(RANDOM.normal(5, 1.5, GENES))
COUNTS = RANDOM.poisson(MEANS[:, None] * RANDOM.gamma(10, 0.1, (GENES, len(SAMPLES)))) + 1
LENGTHS = RANDOM.integers(800, 6000, GENES)
NAMES = [f"g{i}" for i in range(GENES)]
BY_SAMPLE = dict(zip(SAMPLES, COUNTS.T, strict=True))


def genes(columns, path="t.csv", names=NAMES):
    rows = zip(names, *columns.values(), strict=True)
    return write(path, csv_text(["gene", *columns], *rows))


def turned(columns, /, **options):
    return Read(genes(columns), transpose=True, **options)


def test_lists_name_rows_as_well_as_columns(small_blocks):
    found = turned(BY_SAMPLE, label=["g100"], exclude=["gut,g3-g5", "g11*"])
    gone = [3, 4, 5, 11, 100, *range(110, 120)]
    assert found.features == np.delete(NAMES, gone).tolist()
    np.testing.assert_array_equal(found.values, np.delete(np.delete(COUNTS, gone, 0), 2, 1).T)
    assert found.labels["g100"] == list(map(str, np.delete(COUNTS[100], 2)))


@pytest.mark.parametrize("item", ["g999", "50"])
def test_an_item_that_names_nothing_is_refused_and_positions_count_only_columns(item):
    with pytest.raises(UsageError, match=f"no column or row '{item}'"):
        turned(BY_SAMPLE, exclude=[item])


def test_a_model_carries_and_drops_the_rows_that_its_fit_did(run):
    gapped = COUNTS.astype(object)
    gapped[7, 2] = ""
    genes({"Length": LENGTHS, **dict(zip(SAMPLES, gapped.T, strict=True))})
    lists = ["-l", "Length,g9", "-x", "g7"]
    fitted = run("reduce", "t.csv", "-T", *lists, "-k", 2, "--save-model", "m.npz")
    expected = lapack(np.delete(COUNTS, [7, 9], 0).T)[1][:, :2]
    np.testing.assert_allclose(fitted.numbers(labels=2), expected)
    for again in ([], lists):
        new = run("transform", "m.npz", "t.csv", "-T", *again)
        assert new.rows[0] == ["name", "g9", "PC1", "PC2"]
        np.testing.assert_allclose(new.numbers(labels=2), expected)


@pytest.mark.parametrize("memory", ["1G", "5K"])
def test_files_are_turned_then_stacked_with_their_features_matched(run, small_blocks, memory):
    genes({name: BY_SAMPLE[name] for name in SAMPLES[:4]}, "a.csv")
    genes({name: BY_SAMPLE[name][::-1] for name in SAMPLES[4:]}, "b.csv", NAMES[::-1])
    call = ["a.csv", "b.csv", "-T", "-x", "liver_a", "--source-label", "run", "--memory", memory]
    fitted = run("reduce", *call, "-k", 2, "--save-model", "m.npz")
    for outcome in (fitted, run("transform", "m.npz", *call)):
        assert [row[:2] for row in outcome.rows[3:5]] == [["heart", "a.csv"], ["lung_1", "b.csv"]]
        expected = lapack(COUNTS[:, 1:].T)[1][:, :2]
        np.testing.assert_allclose(outcome.numbers(labels=2), expected)


def test_a_file_that_lacks_a_feature_is_refused():
    genes(BY_SAMPLE, "a.csv")
    genes({"x": COUNTS[1:, 0], "y": COUNTS[1:, 1]}, "b.csv", NAMES[1:])
    with pytest.raises(PcaError, match=r"b\.csv has no column 'g0'"):
        Read("a.csv", "b.csv", transpose=True)


@pytest.mark.parametrize("header", [[], [["nm", "absorbance"]]])
def test_a_file_of_one_spectrum_is_a_row_named_after_it(header):
    os.mkdir("scans")
    spectra, axis = RANDOM.random((3, 40)).round(4), range(900, 980, 2)
    paths = [
        write(f"scans/lot.{i}.csv", csv_text(*header, *zip(axis, row, strict=True)))
        for i, row in enumerate(spectra)
    ]
    found = Read(*paths, transpose=True)
    assert found.labels == {"name": ["lot.0", "lot.1", "lot.2"]}
    np.testing.assert_array_equal(found.values, spectra)
    assert Read(paths[1], transpose=True).labels == {"name": ["lot.1"]}
    twin = write("lot.0.csv", Path(paths[0]).read_text())
    assert Read(paths[0], twin, transpose=True).labels == {"name": [paths[0], twin]}
    assert turned({"gut": COUNTS[:, 2]}).labels == {"name": ["gut"]}


@pytest.mark.parametrize("scale", [1, 0.37])
def test_the_sum_of_the_others_is_an_annotation_wherever_it_stands(scale):
    columns = {name: (cells * scale).round(3) for name, cells in BY_SAMPLE.items()}
    items = list(columns.items())
    found = turned(dict([*items[:2], ("all", (COUNTS.sum(axis=1) * scale).round(3)), *items[2:]]))
    assert found.labels["name"] == SAMPLES
    assert "'all' is the sum" in found.warnings[0]


def test_a_pooled_sample_and_a_copy_are_no_sums():
    pooled = turned({**BY_SAMPLE, "pool": RANDOM.poisson(COUNTS.sum(axis=1))})
    copied = turned({"a": COUNTS[:, 0], "b": COUNTS[:, 0], "c": 0 * LENGTHS})
    assert (len(pooled.values), len(copied.values), pooled.warnings + copied.warnings) == (7, 3, [])


SPARSE = COUNTS * (COUNTS > 40)
FLAT = RANDOM.poisson(20, COUNTS.shape)
# Each has just the signs that it takes, so that every sign is needed by one of them.
ANNOTATIONS = {
    "spread": (COUNTS, RANDOM.integers(100, 400, GENES)),
    "size": (COUNTS, 1000 * RANDOM.permutation(COUNTS[:, 0])),
    "fractions": (COUNTS, RANDOM.permutation(COUNTS[:, 0]) + 0.5),
    "no zeros": (SPARSE, RANDOM.permutation(COUNTS[:, 0])),
    "related": (COUNTS, (3000 * MEANS**0.2 * RANDOM.lognormal(0, 0.3, GENES)).round()),
    "no profile": (FLAT, LENGTHS),
}


@pytest.mark.parametrize("sign", ANNOTATIONS)
@pytest.mark.parametrize("is_first", [True, False])
def test_an_unlike_edge_column_stops_the_run_and_the_remedy_works(sign, is_first):
    counts, cells = ANNOTATIONS[sign]
    samples = dict(zip(SAMPLES, counts.T, strict=True))
    columns = {"size": cells, **samples} if is_first else {**samples, "size": cells}
    place = "2" if is_first else "8"
    with pytest.raises(PcaError, match=f"'size' an observation(.|\n)*-l {place};"):
        turned(columns)
    np.testing.assert_array_equal(turned(columns, label=[place]).values, counts.T)
    assert len(turned(columns, columns=["2-"]).values) == 7


def test_a_model_scores_an_unlike_column_with_a_warning(run):
    fitted = run("reduce", genes(BY_SAMPLE), "-T", "-k", 2, "--save-model", "m.npz")
    new = run("transform", "m.npz", genes({"size": LENGTHS, **BY_SAMPLE}), "-T")
    np.testing.assert_allclose(new.numbers(labels=1)[1:], fitted.numbers(labels=1))
    assert "'size' is scored" in new.err


def test_annotations_at_both_edges_are_named_together():
    masses, times = RANDOM.uniform(100, 900, (2, GENES)).round(3)
    with pytest.raises(PcaError, match="-l 2,3,10;"):
        turned({"mass": masses, "elution": times / 50, **BY_SAMPLE, "size": LENGTHS})


ODD_SAMPLES = {
    "deep": RANDOM.poisson(40 * MEANS) + 1,
    "other tissue": RANDOM.permutation(COUNTS[:, 0]),
    "deep and somewhat odd": (40 * MEANS * RANDOM.lognormal(0, 1, GENES)).round() + 1,
    "blank": RANDOM.poisson(1, GENES),
    "blank with gaps": np.where(RANDOM.random(GENES) < 0.5, np.nan, RANDOM.random(GENES)),
    "lung_0": LENGTHS,
}


@pytest.mark.parametrize("name", ODD_SAMPLES)
def test_an_odd_sample_at_the_edge_stays_one(name):
    found = turned({name: ODD_SAMPLES[name], **BY_SAMPLE})
    assert (found.labels["name"], found.warnings) == ([name, *SAMPLES], [])


def test_columns_that_share_an_ending_or_are_spectra_or_variables_stay_observations():
    areas = {f"{name} area": cells for name, cells in {"blank": LENGTHS, **BY_SAMPLE}.items()}
    assert len(turned(areas).values) == 7
    spectra = genes({"dark": LENGTHS, **BY_SAMPLE}, names=range(400, 400 + GENES))
    assert len(Read(spectra, transpose=True, label=["gene"]).values) == 7
    variables = dict(zip(SAMPLES, (FLAT * 2 ** np.arange(6)).T, strict=True))
    assert len(turned({"people": 1000 * LENGTHS, **variables}).values) == 7
    related = (FLAT + FLAT.mean(axis=1, keepdims=True).round()) * 10 ** np.arange(6)
    grades = {"grade": RANDOM.random(GENES), **dict(zip(SAMPLES, related.T, strict=True))}
    assert len(turned(grades).values) == 7


def test_an_unlike_edge_column_that_the_metadata_lacks_is_an_annotation():
    write("m.csv", csv_text(["batch", "sample"], *enumerate(SAMPLES[:-1])))
    columns = {"size": LENGTHS, **BY_SAMPLE, "all": COUNTS.sum(axis=1)}
    found = turned(columns, metadata="m.csv", on="sample")
    assert found.labels["name"] == SAMPLES
    assert ["'size'" in found.warnings[0], "'lung_2'" in found.warnings[2]] == [True, True]
    write("m.csv", csv_text(["sample"], *([name] for name in columns)))
    assert "size" in turned({"size": LENGTHS, **BY_SAMPLE}, metadata="m.csv").labels["name"]


@pytest.mark.parametrize(
    "counters", [["__no_feature", "__ambiguous"], ["N_unmapped", "N_noFeature"]]
)
def test_an_aligners_counters_are_left_out(counters):
    found = Read(genes(BY_SAMPLE, names=[counters[0], *NAMES[1:-1], counters[1]]), transpose=True)
    np.testing.assert_array_equal(found.values, COUNTS[1:-1].T)
    assert f"{counters[0]!r}, {counters[1]!r} left out" in found.warnings[0]


def test_errors_say_when_the_table_is_the_wrong_way_round(run):
    genes(BY_SAMPLE)
    write("u.csv", csv_text(["name", *NAMES], *([n, *row] for n, row in BY_SAMPLE.items())))
    assert run("reduce", "t.csv", "-T", "-k", 2, "--save-model", "m.npz").code == 0
    run("transform", "m.npz", "t.csv").fails(1, "give -T")
    run("transform", "m.npz", "u.csv", "-T").fails(1, "leave out -T")
    run("reduce", "t.csv", "-x", "g7").fails(2, "a row 'g7'", "give -T")
    run("reduce", "t.csv", "--keep", "g7,g8").fails(2, "a row 'g7'", "give -T")
    assert "-T" not in run("reduce", "t.csv", "-x", "nothing").err


def test_python_turns_and_names(run):
    genes({"symbol": [f"S{i}" for i in range(GENES)], **BY_SAMPLE})
    options = {"exclude": ["g0"], "name_by": "symbol", "reading": pcatool.Reading(transpose=True)}
    found = pcatool.fit("t.csv", 2, **options)
    assert found.features[:2] == ["S1", "S2"]
    np.testing.assert_allclose(found.variances, lapack(COUNTS[1:].T)[0][:2])

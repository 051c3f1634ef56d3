"""--maf and --prune, against plain loops over pairs."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from helpers import fileset, write, write_table

import pcatool
from pcatool.preparing import linkage
from pcatool.reading.formats.omics import genotypes


def linked_calls(samples, variants, seed=0):
    """Each variant copies the one before it, but for some alleles that are drawn afresh."""
    random = np.random.default_rng(seed)
    alleles = np.zeros((variants, 2, samples))
    for at in range(variants):
        is_new = random.random((2, samples)) < random.choice([0.05, 0.3, 1])
        fresh = random.random((2, samples)) < random.beta(0.7, 0.7)
        alleles[at] = np.where(is_new, fresh, alleles[at - 1])
    return alleles.sum(axis=1).T


WHOLE = linked_calls(61, 150)
GAPS = np.random.default_rng(1).random(WHOLE.shape) < np.where(np.arange(150) < 60, 0.3, 0.02)
CALLS = np.where(GAPS, np.nan, WHOLE)


@pytest.fixture(autouse=True)
def _in_many_tasks(monkeypatch):
    monkeypatch.setattr(linkage, "_TASK_CELLS", 61 * 30)
    monkeypatch.setattr(linkage, "_BAND", 8)
    monkeypatch.setattr(genotypes, "RUN_BYTES", 400)


def minor(calls):
    return 0.5 - abs(np.nanmean(calls, axis=0) / 2 - 0.5)


def pruned(calls, size, step, r2):
    @cache
    def is_linked(a, b):
        x, y = calls[~np.isnan(calls[:, [a, b]]).any(axis=1)][:, [a, b]].T
        return x.std() * y.std() > 0 and np.corrcoef(x, y)[0, 1] ** 2 > r2 + 1e-12

    kept, rare = set(np.flatnonzero(np.nanstd(calls, axis=0))), minor(calls).round(12)
    for start in range(0, calls.shape[1], step):
        window = range(start, min(start + size, calls.shape[1]))
        while any(is_linked(*pair) for pair in combinations(sorted(kept & set(window)), 2)):
            for a in window:
                partners = [b for b in window if a < b and {a, b} <= kept and is_linked(a, b)]
                if partners:
                    kept.remove(a if rare[a] < rare[partners[0]] else partners[0])
    return sorted(kept)


def kept_by(run, *arguments, first=0):
    rows = run("loadings", *arguments, "-k", 1).rows[1:]
    return [int(row[0].lstrip("rsxf")) - first for row in rows]


def test_maf_counts_known_calls_and_keeps_a_tie(run):
    calls = np.zeros((11, 5))
    calls[0], calls[10] = [1, 1, 0, 2, 1], [np.nan, 0, 0, 0, np.nan]
    calls[:, 4] = 2 - calls[:, 4]
    assert kept_by(run, fileset("g", calls), "--maf", 0.05) == [0, 3, 4]


@pytest.mark.parametrize("calls", [WHOLE, CALLS], ids=["whole", "gaps"])
@pytest.mark.parametrize("windows", [(20, 5, 0.2), (7, 1, 0.5), (10, 10, 0.05), (160, 80, 0.3)])
def test_prune_keeps_what_a_loop_over_pairs_keeps(run, calls, windows):
    found = kept_by(run, fileset("g", calls), "--prune", ",".join(map(str, windows)))
    assert found == pruned(calls, *windows)


def test_a_gap_can_hide_a_link_from_filled_columns(run):
    calls = np.array(
        [[0, 1, 0, 1, 2, 2, 2, 2, 2, 2], [0, 1, 0, 1, *[np.nan] * 6], [0, 0, *[1] * 8]]
    )
    assert kept_by(run, fileset("g", calls.T), "--prune", "3,1,0.9") == [0, 2]


def test_windows_start_afresh_on_each_chromosome_and_after_maf(run):
    path, chromosomes = fileset("g", CALLS), np.repeat([2, 1, 2], [43, 60, 47])
    write("g.bim", "".join(f"{c} rs{i} 0 {i} A G\n" for i, c in enumerate(chromosomes)))
    groups = (np.flatnonzero((chromosomes == c) & (minor(CALLS) >= 0.11)) for c in (1, 2))
    expected = sorted(i for group in groups for i in group[pruned(CALLS[:, group], 9, 4, 0.2)])
    assert kept_by(run, path, "--maf", 0.11, "--prune", "9,4,0.2") == expected


def test_any_table_of_counts_can_be_filtered(run, store):
    common = np.flatnonzero(minor(CALLS) >= 0.11)
    options = ["--maf", 0.11, "--prune", "20,5,0.2", "--missing", "mean"]
    found = kept_by(run, *store(CALLS), *options, first=1)
    assert found == common[pruned(CALLS[:, common], 20, 5, 0.2)].tolist()


def test_frequencies_count_as_rows(run):
    times = np.arange(61) % 4 + 1
    options = ["--maf", 0.11, "--prune", "20,5,0.2", "--missing", "mean"]
    weighted = write_table("w.csv", np.column_stack([CALLS, times]))
    expected = kept_by(run, write_table("t.csv", np.repeat(CALLS, times, axis=0)), *options)
    assert kept_by(run, weighted, "--frequencies", "f151", *options) == expected


def test_the_filters_work_from_python():
    result = pcatool.fit(WHOLE, components=2, maf=0, prune=(20, 5, 0.2))
    assert len(result.basis) == len(pruned(WHOLE, 20, 5, 0.2))


def test_a_model_needs_only_the_variants_that_it_kept(run):
    options = ["--maf", 0.11, "--prune", "20,5,0.2"]
    kept = kept_by(run, fileset("g", WHOLE), *options)
    fitted = run("reduce", "g.bed", *options, "-k", 2, "--save-model", "m.npz").numbers(labels=2)
    new = fileset("n", WHOLE[:1, kept], [f"rs{i}" for i in kept])
    found = run("transform", "m.npz", new, "--missing", "error").numbers(labels=2)
    np.testing.assert_allclose(found, fitted[:1], atol=1e-9)


def test_bad_filters_are_refused(run):
    path = fileset("g", CALLS[:, minor(CALLS) < 0.3])
    run("reduce", path, "--maf", 5).fails(2, "0 to 0.5")
    run("reduce", path, "--maf", 0.4).fails(1, "leaves none", "Lower --maf")
    run("reduce", path, "--prune", "500kb,1,0.2").fails(2, "in variants")
    run("reduce", path, "--prune", "50,200,0.2").fails(2, "STEP")
    table = write("t.csv", "a,b\n0,1\n2,-9\n1,1\n")
    run("reduce", table, "--maf", 0.1).fails(1, "line 3, column 'b'", "--na")


def test_windows_follow_the_positions_whatever_the_order_of_the_variants(run):
    order = np.random.default_rng(0).permutation(150)
    path = fileset("g", CALLS[:, order])
    write("g.bim", "".join(f"1 rs{i} 0 {i} A G\n" for i in order))
    assert sorted(kept_by(run, path, "--prune", "9,4,0.2")) == pruned(CALLS, 9, 4, 0.2)


def test_a_gap_is_reported_among_the_variants_that_are_left(run):
    calls = np.array([[np.nan, 0], [0, 1], [0, np.nan], [0, 2]])
    run("reduce", fileset("g", calls), "--maf", 0.1, "--missing", "error").fails(1, "row 3", "rs1")

"""PLINK filesets, and other tables that are stored by columns."""

from pathlib import Path

import numpy as np
import pytest
from helpers import correlated, fileset, lapack, variances_of, write, write_table

from pcatool.data.store import column_major, column_runs
from pcatool.reading.formats.omics import genotypes
from pcatool.solvers import eig

RANDOM = np.random.default_rng(0)
GROUPS = np.arange(203) % 4
CALLS = RANDOM.binomial(2, RANDOM.uniform(0.05, 0.95, (4, 900))[GROUPS]).astype(float)
CALLS[RANDOM.random(CALLS.shape) < 0.02] = np.nan
CALLS[:, 7] = 2
IDS = [f"rs{i}" for i in range(900)]


@pytest.fixture(autouse=True)
def _in_many_runs(monkeypatch):
    monkeypatch.setattr(genotypes, "RUN_BYTES", 5000)
    monkeypatch.setattr(column_major, "BLOCK_CELLS", 20_000)
    monkeypatch.setattr(column_runs, "_KEPT_GAPS_SHARE", 0.64)  # about half the slabs keep theirs


def standardised(calls):
    means = np.nanmean(calls, axis=0)
    deviations = np.sqrt(means * (1 - means / 2))
    return np.nan_to_num(calls - means) / np.where(deviations > 0, deviations, 1)


@pytest.mark.parametrize("memory", ["1G", "20K"])
@pytest.mark.parametrize("backend", ["auto", "sparse-svd", "svd"])
def test_genotypes_give_numpys_scores(run, backend, memory):
    outcome = run("reduce", fileset("g", CALLS), "-k", 5, "--backend", backend, "--memory", memory)
    assert [outcome.rows[0][:3], outcome.rows[6][:2]] == [["FID", "IID", "PC1"], ["f1", "s5"]]
    variances, scores = lapack(standardised(CALLS))
    found = outcome.numbers(labels=2)
    np.testing.assert_allclose(found.var(axis=0, ddof=1), variances[:5], 1e-6)
    np.testing.assert_allclose(abs(found[:, :3]), abs(scores[:, :3]), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-c rs3-rs99,rs500", standardised(CALLS[:, [*range(3, 100), 500]])),
        ("--keep rs1*", standardised(CALLS[:, [i for i in range(900) if str(i)[0] == "1"]])),
        ("--missing drop-columns", standardised(CALLS[:, ~np.isnan(CALLS).any(axis=0)])),
        ("--clip 2", standardised(CALLS).clip(-2, 2)),
    ],
)
def test_columns_and_steps_work_on_genotypes(run, options, expected):
    report = run("explain-variance", fileset("g", CALLS), "-k", 2, *options.split(), "--json").json
    assert [c["variance"] for c in report["components"]] == pytest.approx(lapack(expected)[0][:2])


def test_filesets_of_more_samples_stack(run):
    whole = run("reduce", fileset("g", CALLS), "-k", 2).numbers(labels=2)
    swapped = fileset("b", 2 - CALLS[90:], alleles=["G A"] * 900)
    found = run("reduce", fileset("a", CALLS[:90]), swapped, "-k", 2).numbers(labels=2)
    np.testing.assert_allclose(found, whole, atol=1e-8)


def test_new_samples_are_matched_by_variant_and_allele(run):
    fitted = run("reduce", fileset("g", CALLS), "-k", 3, "--save-model", "m.npz").numbers(labels=2)
    order, calls = RANDOM.permutation(900), CALLS[:9].copy()
    calls[:, :300] = 2 - calls[:, :300]
    alleles = ["G A"] * 300 + ["A G"] * 600
    new = fileset("n", calls[:, order], *([items[i] for i in order] for items in (IDS, alleles)))
    np.testing.assert_allclose(
        run("transform", "m.npz", new, "--missing", "mean").numbers(labels=2), fitted[:9], atol=1e-8
    )
    # Other alleles and missing calls count as absent. Other names are matched by their place.
    calls[:, 300:400], calls[:, 700:] = 0, np.nan
    alleles[300:400] = ["A C"] * 100
    new = fileset("n", calls, [*IDS[:400], *(f"x{i}" for i in range(100)), *IDS[500:]], alleles)
    run("transform", "m.npz", new, "--missing", "error").fails(1, "--missing project")
    found = run("transform", "m.npz", new, "--missing", "project").numbers(labels=2)
    assert np.linalg.norm(found - fitted[:9]) < 0.1 * np.linalg.norm(fitted[:9])


def test_variants_without_an_id_of_their_own_are_named_by_their_place(run):
    outcome = run("loadings", fileset("g", CALLS[:, :4], [".", "rs1", "rs1", "rs3"]), "-k", 1)
    assert [row[0] for row in outcome.rows[1:]] == ["1:0:A:G", "1:1:A:G", "1:2:A:G", "rs3"]


def test_a_bad_fileset_is_refused_by_its_fault(run):
    whole = Path(fileset("g", CALLS)).read_bytes()
    run("reduce", "g.bed", "--missing", "error").fails(1, "g.bed, row 1, column 'rs")
    run("reduce", "g.bed", "-o", "g.fam").fails(2, "input")
    run("reduce", write("g.bed", whole[:-5])).fails(1, "203 samples", "900 variants")
    run("reduce", write("g.bed", b"\x6c\x1b\x00" + whole[3:])).fails(1, "by sample", "--make-bed")
    write("g.bim", "1 rs0 0 1 A G\n1 rs1 0 2 A\n")
    run("reduce", write("g.bed", whole)).fails(1, "g.bim, line 2")
    run("reduce", write("alone.bed", whole)).fails(1, ".fam")


@pytest.mark.parametrize("shape", [(40, 700), (700, 40)])
@pytest.mark.parametrize("options", ["--scale", "--log1p", "--backend sparse-svd", "--backend svd"])
def test_a_table_beyond_memory_can_be_transposed(run, shape, options, small_blocks):
    table = 1e6 + correlated(max(shape), max(shape))[: shape[0], : shape[1]]
    table[3, 5] = np.nan
    call = ["reduce", "-k", 3, "--missing", "mean", *options.split()]
    expected = run(*call, write_table("t.csv", table, header=False)).numbers(False)
    turned_file = write_table("u.csv", table.T, header=False)
    found = run(*call, turned_file, "-T", "--memory", "50K").numbers(False)
    np.testing.assert_allclose(found, expected, atol=1e-6 * abs(expected).max())


def test_tolerance_shortens_the_iteration_over_genotypes(run):
    call = ["explain-variance", fileset("g", CALLS), "-k", 8, "--backend", "sparse-svd", "--json"]
    exact, rough = run(*call).json, run(*call, "--tolerance", 0.01).json
    assert rough["iterations"] < exact["iterations"]
    assert variances_of(rough) == pytest.approx(variances_of(exact), 0.01)


def test_the_float32_gram_matrix_gives_numpys_variances(run, monkeypatch):
    monkeypatch.setattr(eig, "_LARGE", 100)
    report = run(
        "explain-variance", fileset("g", CALLS), "-k", 5, "--backend", "eig", "--json"
    ).json
    assert variances_of(report) == pytest.approx(lapack(standardised(CALLS))[0][:5], 1e-6)

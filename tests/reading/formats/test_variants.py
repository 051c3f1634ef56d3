"""Matching new samples' variants to a model's."""

import numpy as np
import pytest
from helpers import fileset, report_of, variances_of, write

from pcatool.data.store import column_major

RANDOM = np.random.default_rng(1)
CALLS = RANDOM.binomial(2, RANDOM.uniform(0.1, 0.9, (3, 200))[np.arange(45) % 3]).astype(float)
FIT, NEW = CALLS[:39], CALLS[39:]
ALLELES = ["A G", "C A", "A T", "G C", "TA T"] * 40
OTHER_STRAND = ["T C", "G T", "T A", "C G", "TA T"] * 40
IS_PLAIN = np.array([True, True, False, False, True] * 40)


def genotypes(stem, calls, alleles=ALLELES, name="rs{}", chromosome="1", shift=1):
    path = fileset(stem, calls)
    lines = (f"{chromosome} {name.format(i)} 0 {i + shift} {a}\n" for i, a in enumerate(alleles))
    write(f"{stem}.bim", "".join(lines))
    return path


def least_squares(calls):
    """Each row's scores from its known cells."""
    means = FIT.mean(axis=0)
    scale = np.sqrt(means * (1 - means / 2))
    basis = np.linalg.svd((FIT - means) / scale)[2][:2].T
    basis *= np.sign(basis[abs(basis).argmax(axis=0), [0, 1]])
    rows = (calls - means) / scale
    return [np.linalg.lstsq(basis[row == row], row[row == row])[0] for row in rows]


@pytest.fixture
def scores(run):
    assert not run("reduce", genotypes("g", FIT), "-k", 2, "--save-model", "m.npz").code

    def of(path, expected, *mentions):
        outcome = run("transform", "m.npz", path)
        np.testing.assert_allclose(outcome.numbers(labels=2), least_squares(expected), atol=1e-6)
        assert all(mention in outcome.err for mention in mentions), outcome.err

    return of


def test_missing_calls_are_projected_by_default(scores):
    calls = np.where(RANDOM.random(NEW.shape) < 0.5, np.nan, NEW)
    scores(genotypes("n", calls), calls)


@pytest.mark.parametrize("name", [".", "chip{}", "same"])
def test_other_ids_are_matched_by_place(scores, name):
    swapped = [" ".join(pair.split()[::-1]) for pair in ALLELES]
    path = genotypes("n", 2 - NEW, swapped, name, "chr1")
    scores(path, NEW, "200 variants matched by place", "200 variants with swapped")


def test_ids_match_across_genome_builds(scores):
    scores(genotypes("n", NEW, shift=6), NEW)


def test_the_other_strand_is_turned_and_ambiguous_variants_are_given_up(scores):
    mentions = "80 variants on the other strand", "80 variants of A/T", "120 of the"
    scores(genotypes("n", NEW, OTHER_STRAND), np.where(IS_PLAIN, NEW, np.nan), *mentions)
    calls = NEW.copy()
    calls[:, 0] = 2 - calls[:, 0]
    scores(genotypes("n", calls, ["C T", *ALLELES[1:]]), np.where(IS_PLAIN, NEW, np.nan))


def test_other_alleles_are_absent_and_an_unseen_allele_is_no_obstacle(scores):
    calls, expected = NEW.copy(), NEW.copy()
    calls[:, 1], expected[:, :2] = 0, [np.nan, 2]
    path = genotypes("n", calls, ["A C", "0 C", *ALLELES[2:]])
    scores(path, expected, "1 variant with other alleles")


@pytest.mark.parametrize("name", ["rs0", "."])
def test_of_several_variants_in_one_place_the_one_with_the_same_alleles_is_taken(run, name):
    def at_one_place(stem, calls, alleles):
        path = fileset(stem, calls)
        write(f"{stem}.bim", "".join(f"1 {name} 0 5 {pair}\n" for pair in alleles))
        return path

    alleles = ["TA T", "T TA", "C T"]
    fit = run("reduce", at_one_place("g", FIT[:, :3], alleles), "-k", 2, "--save-model", "m.npz")
    found = run("transform", "m.npz", at_one_place("n", FIT[:, 2::-1], alleles[::-1]))
    np.testing.assert_allclose(found.numbers(labels=2), fit.numbers(labels=2), atol=1e-8)


def test_the_report_counts_the_variants_that_the_model_kept(run):
    options = ["-k", 2, "--maf", 0.3, "--save-model", "m.npz", "--basis", "b.csv"]
    assert not run("outliers", genotypes("g", FIT), *options).code
    kept = np.flatnonzero(abs(FIT.mean(axis=0) - 1) <= 0.4)
    new = genotypes("n", NEW[:, :70], ALLELES[:70])
    report = report_of(run("outliers", new, "--model", "m.npz", "--report", "r.json"))
    assert (report["matched"], report["features"]) == ((kept < 70).sum(), len(kept))
    assert f"only {report['matched']} of the model's" in report["warnings"][0]


def test_passes_over_rows_project_as_passes_over_columns_do(run, scores, monkeypatch):
    monkeypatch.setattr(column_major, "BLOCK_CELLS", 800)
    calls = np.where(RANDOM.random(NEW.shape) < 0.3, np.nan, NEW)
    expected, path = np.array(least_squares(calls)), genotypes("n", calls)
    stacked = run("transform", "m.npz", path, path, "--na", 9).numbers(labels=2)
    np.testing.assert_allclose(stacked, np.tile(expected, (2, 1)), atol=1e-6)
    fit = run("outliers", "g.bed", "-k", 2, "--save-model", "m.npz", "--report", "r.json")
    header, *rows = run("outliers", path, "--model", "m.npz").rows
    t2 = [float(row[header.index("T2")]) for row in rows]
    np.testing.assert_allclose(t2, (expected**2 / variances_of(report_of(fit))).sum(axis=1), 1e-6)


@pytest.mark.parametrize(
    "options", ["", "--where IID!=s3", "--maf 0.2 --top 90", "--clip 2", "--missing mean"]
)
@pytest.mark.parametrize("command", ["reduce", "outliers"])
def test_a_supplementary_sample_gets_the_scores_of_a_new_one(run, command, options):
    calls = np.where(np.random.default_rng(2).random(CALLS.shape) < 0.2, np.nan, CALLS)
    call = [command, genotypes("g", calls), "-k", 2, "--fit-where", "FID!=f0", *options.split()]
    header, *rows = run(*call, "--save-model", "m.npz").rows
    again = ["transform", "m.npz"] if command == "reduce" else ["outliers", "--model", "m.npz"]
    name = "PC1" if command == "reduce" else "T2"

    def by_sample(header, *rows):
        return {row[1]: float(row[header.index(name)]) for row in rows}

    filled = by_sample(*run(*again, "g.bed", "--missing", "mean").rows)
    new = filled if "mean" in options else by_sample(*run(*again, "g.bed").rows)
    expected = {row[1]: (new if row[0] == "f0" else filled)[row[1]] for row in rows}
    assert by_sample(header, *rows) == pytest.approx(expected)

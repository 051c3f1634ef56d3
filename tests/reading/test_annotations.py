"""What files say of their features, and the names that results give them."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.io
import scipy.sparse
from helpers import Read, lapack, report_of, variances_of, write

COUNTS = np.random.default_rng(0).poisson(3, (40, 6)).astype("f4")
IDS, SYMBOLS = [f"ENSG{i}" for i in range(6)], ["Actb", "", "Myc", "Sox2", "Rn7", "Rn7"]
WRITTEN = ["Actb", "ENSG1", "Myc", "Sox2", "Rn7", "Rn7"]
VARIABLE = np.array([1, 0, 0, 1, 1, 0], bool)


@pytest.fixture
def cells():
    var = {"symbol": pd.Categorical(SYMBOLS), "variable": VARIABLE, "mean": COUNTS.mean(axis=0)}
    anndata.AnnData(scipy.sparse.csr_matrix(COUNTS), var=pd.DataFrame(var, IDS)).write_h5ad(
        "t.h5ad"
    )
    return "t.h5ad"


def features(outcome):
    return [row[0] for row in outcome.rows[1:]]


def test_an_annotation_names_the_features_and_a_model_matches_by_the_true_name(run, cells):
    options = ["--name-by", "symbol", "-k", 2, "--save-model", "m.npz", "--report", "r.txt"]
    assert features(run("loadings", cells, *options)) == WRITTEN
    assert "Rn7 (ENSG5)" in Path("r.txt").read_text()
    pd.DataFrame(COUNTS, columns=IDS)[IDS[::-1]].to_csv("new.csv", index=False)
    scores = run("transform", "m.npz", "new.csv").numbers()
    np.testing.assert_allclose(scores, lapack(COUNTS.astype(float))[1][:, :2], atol=1e-9)


def test_names_follow_the_features_that_are_kept(run, cells):
    kept = run("loadings", cells, "--keep", "variable,ENSG2", "--name-by", "symbol", "-k", 1)
    assert features(kept) == ["Actb", "Myc", "Sox2", "Rn7"]


def test_an_annotation_that_is_absent_or_no_flag_is_refused(run, cells):
    run("loadings", cells, "--name-by", "gene").fails(2, "no annotation 'gene'", "'symbol'")
    run("loadings", cells, "--keep", "symbol").fails(2, "true or false", "'Actb'")


def test_a_turned_tables_flags_and_numbers_are_annotations_when_asked_for(run):
    frame = pd.DataFrame(COUNTS.T, IDS).add_prefix("s").assign(ok=VARIABLE, tag=range(71, 77))
    frame.to_csv("t.csv")
    found = run("loadings", "t.csv", "-T", "--keep", "ok", "--name-by", "tag", "--report", "r.json")
    assert features(found) == ["71", "74", "75"]
    expected = lapack(COUNTS[:, VARIABLE].astype(float))[0]
    np.testing.assert_allclose(variances_of(report_of(found))[0], expected[0])


def test_10x_has_ids_beside_its_symbols(run):
    scipy.io.mmwrite("matrix.mtx", scipy.sparse.coo_array(COUNTS.T))
    write("barcodes.tsv", "".join(f"c{i}\n" for i in range(40)))
    write("genes.tsv", "".join(f"{i}\t{s}\n" for i, s in zip(IDS, WRITTEN, strict=True)))
    assert features(run("loadings", ".", "--name-by", "gene_id", "-k", 1)) == IDS
    assert features(run("loadings", ".", "--name-by", "gene_name", "-k", 1)) == WRITTEN


def test_raw_has_its_own_genes(run):
    whole = anndata.AnnData(COUNTS, var=pd.DataFrame({"symbol": WRITTEN}, IDS))
    whole.raw = whole
    whole[:, :2].copy().write_h5ad("t.h5ad")
    found = Read("t.h5ad", layer="raw")
    assert (found.features, found.values.tolist()) == (IDS, COUNTS.tolist())
    assert features(run("loadings", "t.h5ad", "--layer", "raw", "--name-by", "symbol")) == WRITTEN
    run("loadings", "t.h5ad", "--layer", "counts").fails(1, "one of 'raw'")


@pytest.fixture(params=["sav", "dta"])
def survey(request):
    answers = np.random.default_rng(1).integers(1, 4, (60, 4))
    getattr(pyreadstat, f"write_{request.param}")(
        pd.DataFrame(answers, columns=["q1", "q2", "q3", "diet"]),
        "t",
        column_labels=["Likes tea", "Likes rain", None, "Usual diet"],
        variable_value_labels={"diet": {1: "Fish", 2: "Vegan"}},
    )
    return "t"


def test_people_read_variable_labels_while_tables_keep_the_names(run, survey):
    call = ["loadings", survey, "-x", "diet", "-k", 2, "--rotation", "promax"]
    assert features(run(*call, "--report", "r.txt", "--report", "r.json")) == ["q1", "q2", "q3"]
    assert "Likes rain" in Path("r.txt").read_text()
    assert list(json.loads(Path("r.json").read_text())["pattern"]) == ["q1", "q2", "q3"]
    named = run(*call, "--name-by", "label", "--report", "r.json")
    assert features(named) == list(report_of(named)["pattern"]) == ["Likes tea", "Likes rain", "q3"]


def test_levels_have_their_value_labels_and_new_rows_their_codes(run, survey):
    call = [survey, "--categorical", "diet", "-k", 2]
    assert features(run("loadings", *call))[3:] == ["diet=Fish", "diet=Vegan", "diet=3"]
    assert features(run("loadings", *call, "--name-by", "label"))[3] == "Usual diet=Fish"
    levels = {row[1] for row in run("associate", survey, "-l", "diet", "-k", 1).rows[1:]}
    assert levels == {"", "Fish", "Vegan", "3"}
    fitted = run("reduce", *call, "--save-model", "m.npz")
    pd.DataFrame((found := Read(survey)).values, columns=found.features).to_csv(
        "new.csv", index=False
    )
    np.testing.assert_allclose(run("transform", "m.npz", "new.csv").numbers(), fitted.numbers())


def test_rows_are_chosen_by_value_labels_as_by_codes(run, survey):
    call = ["reduce", survey, "-l", "diet", "-k", 1, "--where"]
    by_words = run(*call, "diet=Vegan,3")
    assert (by_words.out, set(features(by_words))) == (run(*call, "diet=2,3").out, {"2", "3"})


@pytest.mark.parametrize("role", ["-l", "--categorical"])
def test_figures_use_variable_labels_and_value_labels(run, survey, role):
    options = [role, "diet", "--color", "diet", "--kind", "biplot", "-o", "p.svg"]
    assert run("plot", survey, *options).code == 0
    drawn = Path("p.svg").read_text("utf-8")
    assert ("Likes tea" in drawn, ">Vegan" in drawn) == (True, True)


def test_outliers_name_their_features_as_the_models_fit_did(run, survey):
    call = ["outliers", survey, "--contributions", "c.csv"]
    for more in (["-k", 1, "--name-by", "label", "--save-model", "m.npz"], ["--model", "m.npz"]):
        worst = {row[-1] for row in run(*call, *more).rows[1:]}
        header = Path("c.csv").read_text().splitlines()[0]
        assert worst <= set(header.split(",")) == {"Likes tea", "Likes rain", "q3", "Usual diet"}

"""Results keep their names, and reports and models say what qualifies them."""

import json
import resource
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import pandas
import pytest
from conftest import ROOT, spawn
from helpers import correlated, csv_text, report_of, write, write_table
from scipy.spatial.distance import pdist

import pcatool

TABLE = correlated(40, 4)


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl", "arrow", "xlsx"])
def test_a_label_with_a_results_name_is_the_one_renamed(run, extension):
    name = write(
        "t.csv", csv_text(["PC1", *"abcd"], *([at + 500, *r] for at, r in enumerate(TABLE)))
    )
    run("reduce", name, "-l", "PC1", "--save-model", "m.npz", "-o", f"s.{extension}")
    back = run("reconstruct", "m.npz", f"s.{extension}", "-f", "csv")
    assert back.rows[0] == ["PC1", *"abcd"]
    np.testing.assert_allclose(back.numbers(), np.column_stack([np.arange(500, 540), TABLE]))
    assert run("reduce", name, "-l", "PC1", "-k", 1).rows[0] == ["PC1_2", "PC1"]


def test_the_form_of_loadings_changes_only_the_main_result(run):
    name = write_table("t.csv", TABLE)
    run("loadings", name, "--as", "cos2", "--loadings", "l.csv")
    assert Path("l.csv").read_text() == run("loadings", name).out


@pytest.mark.parametrize("flag", ["-o", "--loadings", "--save-model", "--out-dir", "--plot"])
@pytest.mark.parametrize("last", [[], ["--"]], ids=["getopt", "typer"])
def test_only_a_report_may_be_asked_for_twice(run, flag, last):
    name = write_table("t.csv", TABLE)
    run("reduce", flag, "a", flag, "b", *last, name).fails(2, "2 times")
    run("reduce", "--report", "r.json", "--report", "r.txt", *last, name)
    assert {path.name for path in Path().glob("r.*")} == {"r.json", "r.txt"}


def test_a_model_remembers_unit_length(run):
    name = write_table("t.csv", TABLE)
    scores = run("reduce", name, "-k", 2, "--unit-length", "--save-model", "m.npz").numbers()
    np.testing.assert_allclose(run("transform", "m.npz", name).numbers(), scores)
    np.testing.assert_allclose(pcatool.load("m.npz").transform(TABLE), scores)
    np.testing.assert_allclose(pcatool.fit(TABLE, 2, unit_length=True).transform(TABLE), scores)
    plain = run("transform", "m.npz", name, "--no-unit-length")
    assert plain.rows == run("reduce", name, "-k", 2).rows
    assert "length 1" in run("reconstruct", "m.npz", write("s.csv", plain.out)).err


def test_a_report_under_a_model_holds_the_fits_options_and_no_folder(run, tmp_path):
    name = tmp_path / write_table("t.csv", TABLE)
    run("reduce", name, "--scale", "--ddof", 0, "-k", 2, "--save-model", tmp_path / "m.npz")
    new = write_table("new.csv", TABLE[:9])
    report = report_of(
        run("outliers", new, "--model", "m.npz", "--report", "r.json", "--report", "r.html")
    )
    wanted = {"scaled": True, "ddof": 0, "k": 2, "robust": False, "rows": 9, "fit_rows": 40}
    assert {key: report[key] for key in wanted} == wanted
    assert report["fit_command"].startswith("pcatool reduce t.csv --scale")
    assert "model's fit" in report["notes"][0]
    assert "<dt>scaled</dt><dd>yes</dd>" in Path("r.html").read_text("utf-8")
    assert tmp_path.name.encode() not in Path("m.npz").read_bytes()


def test_a_report_under_an_earlier_model_holds_what_its_steps_show(run):
    folder = ROOT / "tests" / "models_v2"
    call = [folder / "whole.csv", "--model", folder / "log1p.npz", "--report", "r.json"]
    report = report_of(run("outliers", *call))
    assert (report["log1p"], report["ddof"], report["fit_command"]) == (True, 0, None)


def test_the_composite_says_what_rank_1_means(run):
    wealth = np.random.default_rng(0).normal(size=(50, 1))
    table = wealth * [1, 0.9, -1] + np.random.default_rng(1).normal(size=(50, 3)) * [0.1, 0.5, 0.3]
    name = write("t.csv", csv_text(["savings", "rooms", "debts"], *table))
    outcome = run("reduce", name, "--scale", "-k", 1, "--composite")
    assert "high in 'savings', 'rooms' and low in 'debts'" in outcome.err
    assert np.corrcoef(outcome.numbers()[:, -1], wealth[:, 0])[0, 1] < -0.9


def test_shares_of_a_map_pass_the_whole_and_every_report_says_why(run):
    turns = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    name = write_table("t.csv", np.column_stack([np.cos(turns), np.sin(turns)]))
    reports = [
        word for kind in ("json", "txt", "html", "xlsx") for word in ("--report", f"r.{kind}")
    ]
    outcome = run("isomap", name, "--neighbors", 2, "-k", 2, *reports)
    steps = pdist(np.arange(60)[:, None])
    r = np.corrcoef(np.minimum(steps, 60 - steps), pdist(outcome.numbers()))[0, 1]
    report = report_of(outcome)
    assert report["retained"] > 1.2
    assert report["residual_variance"] == pytest.approx(1 - r**2)
    summary = [cell for (cell,) in openpyxl.load_workbook("r.xlsx")["Summary"].values]
    texts = [Path(f"r.{kind}").read_text("utf-8") for kind in ("txt", "html")]
    for said in (outcome.err, json.dumps(report["notes"]), str(summary), *texts):
        assert "not Euclidean" in said


def test_principal_coordinates_have_their_residual_variance(run):
    counts = np.random.default_rng(0).poisson(3, (300, 8))
    call = ["--metric", "braycurtis", "-k", 2, "--report", "r.json"]
    outcome = run("pcoa", write_table("t.csv", counts), *call)
    r = np.corrcoef(pdist(counts, "braycurtis"), pdist(outcome.numbers()))[0, 1]
    assert report_of(outcome)["residual_variance"] == pytest.approx(1 - r**2)


def test_the_estimator_analyses_every_column_of_numbers():
    frame = pandas.DataFrame(
        {"sex": np.arange(40) % 2, "year": 1990 + np.arange(40), "a": TABLE[:, 0]}
    )
    assert pcatool.PCA().fit(frame).reduction_.features == ["sex", "year", "a"]
    assert pcatool.fit(frame).features == ["a"]


def test_a_full_disk_under_an_anndata_copy_is_one_plain_error():
    anndata.AnnData(correlated(3000, 20)).write_h5ad("in.h5ad")
    most = Path("in.h5ad").stat().st_size + 1000
    outcome = spawn(
        *("reduce", "in.h5ad", "-o", "out.h5ad"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
    )
    outcome.fails(1, "cannot write out.h5ad", "Free some space")
    assert [path.name for path in Path().iterdir()] == ["in.h5ad"]


def test_results_join_a_copy_of_an_early_anndata_file(run):
    with h5py.File("in.h5ad", "w") as file:
        file["X"] = TABLE
        file["obs"] = np.array([(f"c{at}",) for at in range(40)], [("index", "S4")])
        file["var"] = np.array([(name,) for name in "abcd"], [("index", "S4")])
        file["obsm"] = np.ones(40, [("X_umap", "f4", 2)])
    assert run("reduce", "in.h5ad", "-k", 2, "-o", "out.h5ad").code == 0
    with h5py.File("out.h5ad") as file:
        assert {key: file["obsm"][key].shape for key in file["obsm"]} == {
            "X_pca": (40, 2),
            "X_umap": (40, 2),
        }

"""How many of a model's features new rows have."""

import numpy as np
import pytest
from helpers import correlated, fileset, report_of, write_table

import pcatool.model.new_rows

TABLE = correlated(60, 40) * np.where(np.arange(40) < 10, 100, 1)


def projected(run, width, *options):
    assert not run("reduce", write_table("t.csv", TABLE), "-k", 2, "--save-model", "m", *options)[0]
    return run("transform", "m", write_table("n.csv", TABLE[:, :width]), "--missing", "project")


@pytest.mark.parametrize(("width", "warns"), [(20, False), (19, True), (4, True)])
def test_under_half_is_a_warning(run, width, warns):
    outcome = projected(run, width)
    assert (outcome.code, "warning" in outcome.err) == (0, warns)
    assert f"{width} of the model's 40 features found" in outcome.err


def test_under_a_tenth_is_an_error_unless_they_are_many(run, monkeypatch):
    projected(run, 3).fails(1, "n.csv has only 3 of the model's 40 features")
    monkeypatch.setattr(pcatool.model.new_rows, "_ENOUGH_FEATURES", 3)
    assert projected(run, 3).code == 0


def test_only_the_features_that_make_up_the_components_count(run):
    outcome = projected(run, 9, "--top", 10)
    assert "9 of the model's 10 features" in outcome.err and "warning" not in outcome.err


def test_a_report_under_a_model_has_the_count(run):
    fit = run("outliers", write_table("t.csv", TABLE), "--save-model", "m", "--report", "r.json")
    assert "matched" not in report_of(fit)
    assert (
        report_of(run("outliers", "t.csv", "--model", "m", "--report", "r.json"))["matched"] == 40
    )


def test_each_of_several_files_is_counted(run):
    projected(run, 15)
    call = ["transform", "m", "t.csv", "n.csv", "--missing", "project"]
    assert "n.csv has only 15" in (said := run(*call).err) and "15 of the model's 40" in said
    projected(run, 3)
    run(*call).fails(1, "n.csv has only 3")


@pytest.mark.parametrize("options", ["--maf 0.3", "--prune 20,5,0.05", "--min-rows 50%"])
@pytest.mark.parametrize("is_plink", [True, False])
def test_what_the_fit_filtered_out_is_not_called_new(run, options, is_plink):
    calls = np.random.default_rng(0).binomial(2, np.linspace(0.05, 0.5, 30), (40, 30))
    path = fileset("g", calls) if is_plink else write_table("g.csv", calls)
    fitted = run("reduce", path, *options.split(), "-k", 2, "--save-model", "m.npz")
    assert len(pcatool.load("m.npz").features) < 30
    again = run("transform", "m.npz", path, path)
    assert "left out" not in again.err
    assert len(again.rows) == 2 * len(fitted.rows) - 1


def test_a_new_column_is_named_once_however_many_files_have_it(run):
    table = correlated(20, 4)
    run("reduce", write_table("fit.csv", table[:, :3]), "--save-model", "m.npz")
    said = run("transform", "m.npz", write_table("new.csv", table), "new.csv").err
    assert "not in the model, so left out: 'f4'" in said
    assert "warning" not in said

"""A preset stands for options, and for nothing else."""

import json
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from helpers import fileset, lapack, write, write_table

import pcatool
from pcatool import presets
from pcatool.api import FIT_OPTIONS
from pcatool.cli.command import every_option

RANDOM = np.random.default_rng(2)
MEANS = RANDOM.uniform(5, 300, 200)
SIZES = 1 / (0.1 + 2 / MEANS)
COUNTS = RANDOM.negative_binomial(SIZES, SIZES / (SIZES + MEANS), (60, 200)) * 1.0
STANDS_FOR = {
    "spss": "--missing drop-rows --scale --choose kaiser --rotation varimax",
    "survey": "--missing pairwise --scale --choose parallel --rotation oblimin",
    "rnaseq": "-T --vst --top 500",
    "single-cell": "--min-features 100 --min-rows 3 --normalize-rows median --log1p --top 2000 "
    "--top-by dispersion -k 50",
    "genotypes": "--maf 0.05 --prune 200,50,0.2 -k 10 --tolerance 0.001",
    "microbiome": "-T --min-rows 10% --normalize-rows clr --log1p",
    "metabolomics": "--na 0 --min-rows 50% --missing low --log --scale-by pareto",
    "embeddings": "--no-center --unit-length --dtype float32",
}


def table_for(name):
    if name == "genotypes":
        return write_table("t.csv", RANDOM.binomial(2, RANDOM.uniform(0, 0.5, 80), (50, 80)))
    if name in ("spss", "survey"):
        answers = RANDOM.normal(size=(200, 2)).repeat(4, axis=1) + RANDOM.normal(size=(200, 8))
        return write_table("t.csv", answers)
    return write_table("t.csv", COUNTS.T if "-T" in STANDS_FOR[name] else COUNTS)


def stood_for(outcome):
    assert outcome.code == 0, outcome.err
    return outcome.err.partition("stands for ")[2].partition("\n")[0]


def test_the_help_and_this_file_know_every_preset():
    names = list(tomllib.loads(Path(presets.BUILT_IN).read_text()))
    assert names == list(STANDS_FOR)
    assert all(name in presets.PRESET.help for name in names)


@pytest.mark.parametrize("name", STANDS_FOR)
def test_a_preset_gives_what_its_options_give(run, name):
    table = table_for(name)
    outcome = run("reduce", table, "--preset", name)
    assert stood_for(outcome) == STANDS_FOR[name]
    assert outcome.out == run("reduce", table, *STANDS_FOR[name].split()).out
    # Read as a user's file, it also has each key checked against the commands.
    shutil.copy(presets.BUILT_IN, "copy.toml")
    assert run("inspect", table, "--preset", f"copy.toml:{name}").code == 0


@pytest.mark.parametrize(
    ("name", "typed", "expected"),
    [
        ("spss", "-k 3", "--missing drop-rows --scale --rotation varimax"),
        ("spss", "--variance 0.5 --rotation none", "--missing drop-rows --scale"),
        ("spss", "--scale-by pareto -k 2", "--missing drop-rows --rotation varimax"),
        ("rnaseq", "--normalize-rows median-ratio --log1p", "-T --top 500"),
        ("rnaseq", "--normalize-rows 1000000", "--log1p -T --top 500"),
        ("rnaseq", "--log1p", "--normalize-rows median-ratio -T --top 500"),
        ("microbiome", "--normalize-rows hellinger", "-T --min-rows 10%"),
        ("microbiome", "--normalize-rows clr", "-T --min-rows 10% --log1p"),
        ("microbiome", "--vst", "-T --min-rows 10%"),
        ("microbiome", "--min-rows 1 --no-transpose", "--normalize-rows clr --log1p"),
        ("metabolomics", "--log1p --scale", "--na 0 --min-rows 50% --missing low"),
        ("embeddings", "--center", "--unit-length --dtype float32"),
    ],
)
def test_what_is_typed_wins(run, name, typed, expected):
    table, typed = table_for(name), typed.split()
    outcome = run("reduce", table, *typed[:2], "--preset", name, *typed[2:])
    assert stood_for(outcome) == expected
    assert outcome.out == run("reduce", table, *typed, *expected.split()).out


def test_a_typed_mark_for_missing_is_one_more(run):
    table = write("t.csv", "a,b,c\n0,2,3\n4,ND,7\n5,6,2\n8,1,1\n")
    report = run("explain-variance", table, "--preset", "metabolomics", "--na", "ND", "--json").json
    assert report["missing_cells"] == 2


def test_a_long_table_is_not_turned_and_a_covariance_has_no_gaps(run):
    long = pd.DataFrame(COUNTS[:5, :6]).stack().rename_axis(["s", "t"]).rename("n")
    long.to_csv("long.csv")
    assert "-T" not in stood_for(run("reduce", "long.csv", "--pivot=s,t,n", "--preset=microbiome"))
    matrix = write_table("c.csv", np.cov(COUNTS[:, :6].T))
    outcome = run("loadings", matrix, "--matrix", "covariance", "--preset", "spss")
    assert "--missing" not in stood_for(outcome)


def test_a_command_takes_the_options_that_it_accepts(run):
    table = table_for("microbiome")
    fitted = run("reduce", table, "--preset", "microbiome", "-k", 2, "--save-model", "m")
    again = run("transform", "m", table, "--preset", "microbiome")
    assert stood_for(again) == "-T"
    np.testing.assert_allclose(again.numbers(labels=1), fitted.numbers(labels=1), atol=1e-9)
    assert stood_for(run("outliers", table, "--model", "m", "--preset", "microbiome")) == "-T"
    assert run("explain-variance", table, "--preset", "embeddings").code == 0
    assert "--extraction minres" in stood_for(run("factor", table_for("survey"), "--preset=survey"))


def test_reports_and_models_hold_what_it_stood_for(run):
    Path("private").mkdir()
    own = write("private/own.toml", 'log1p = true\ntop = 7\nk = 2\nextraction = "minres"\n')
    table = table_for("embeddings")
    report = run("explain-variance", table, "--preset", own, "--json", "--save-model", "m").json
    assert (report["log1p"], report["top"], report["k"]) == (True, 7, 2)
    assert "--preset own.toml stands for --log1p --top 7 -k 2" in report["notes"]
    options = json.loads(pcatool.load("m").model.fit_options)
    assert (options["preset"], options["top"]) == ("own.toml", 7)
    run("reduce", table, "--preset", own, "--save-model", own).fails(2, "own.toml")


@pytest.mark.parametrize("heading", ["", "[mine]\n"])
def test_a_users_file_is_spelt_out_as_it_could_be_typed(run, heading):
    content = 'where = ["f1>0", "f2>0"]\nsavgol = [5, 2, 1]\nmin-rows = 2\nscale = false\n'
    table = table_for("embeddings")
    outcome = run("reduce", table, "--preset", write("own.toml", heading + content))
    assert stood_for(outcome) == "--where 'f1>0' --where 'f2>0' --savgol 5,2,1 --min-rows 2"
    assert outcome.out == run("reduce", table, *shlex.split(stood_for(outcome))).out


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        ("scael = true", "Did you mean scale?"),
        ("zzz = 1", "'zzz' is no option"),
        ("no_center = true", "center = false"),
        ('scale = "no"', "true or false"),
        ("top = true", "a value for --top"),
        ('missing = "skip"', "own.toml: --missing is"),
        ("--scale", "is not TOML"),
        ('preset = "spss"', "another"),
        ("[a]\nk = 1\n[b]\nk = 2", "own.toml:a"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(run, content, mention):
    run("reduce", table_for("spss"), "--preset", write("own.toml", content)).fails(2, mention)


def test_an_unknown_preset_is_refused_with_those_that_exist(run):
    run("reduce", "t.csv", "--preset", "rna-seq").fails(2, "mean rnaseq?", *STANDS_FOR)
    run("reduce", "t.csv", "--preset", "none.toml").fails(2, "cannot read")


def test_presets_work_from_python():
    logs = np.log1p(COUNTS)
    expected = lapack(logs - logs.mean(axis=1, keepdims=True))[0][:2]
    found = pcatool.fit(COUNTS.T, 2, preset="microbiome", reading=pcatool.Reading(encoding="gbk"))
    np.testing.assert_allclose(found.variances, expected)
    found = pcatool.fit(COUNTS, 2, preset="microbiome", transpose=False)
    np.testing.assert_allclose(found.variances, expected)
    own = Path(write("own.toml", 'k = 3\nmetric = "jaccard"'))
    with pytest.warns(pcatool.PcaWarning, match="'metric' is no option here"):
        assert len(pcatool.fit(COUNTS, preset=own).variances) == 3
    with pytest.raises(pcatool.PcaError, match="Did you mean scale"):
        pcatool.fit(COUNTS, preset=write("own.toml", "scael = true"))


def test_python_takes_no_commands_option_for_a_misspelling():
    others = every_option() - {declared.name for declared in FIT_OPTIONS}
    own = write("own.toml", "".join(f"{name} = 1\n" for name in others))
    with pytest.warns(pcatool.PcaWarning):
        assert not presets.with_preset(FIT_OPTIONS, {"preset": own}).preset


def test_the_estimator_takes_a_preset_and_keeps_its_rows():
    logs = np.log1p(COUNTS)
    found = pcatool.PCA(2, preset="microbiome").fit(COUNTS).explained_variance_
    np.testing.assert_allclose(found, lapack(logs - logs.mean(axis=1, keepdims=True))[0][:2])
    with pytest.raises(ValueError, match="every row"):
        pcatool.PCA(preset="spss").fit(COUNTS)


@pytest.mark.parametrize(("path", "name"), [("cohort.bed", "genotypes"), ("cells", "single-cell")])
def test_a_note_names_the_preset_of_a_fields_own_format(run, path, name):
    fileset("cohort", RANDOM.binomial(2, 0.3, (20, 90)))
    Path("cells").mkdir()
    scipy.io.mmwrite("cells/matrix.mtx", scipy.sparse.coo_array(COUNTS.T.astype(int)))
    write("cells/genes.tsv", "".join(f"E{gene}\tG{gene}\n" for gene in range(200)))
    write("cells/barcodes.tsv", "".join(f"AC{cell}-1\n" for cell in range(60)))
    assert f"--preset {name}" in run("reduce", path, "-k", 2).err
    assert "--preset" not in run("reduce", path, "-k", 2, "--min-rows", 1).err
    assert "--preset" not in run("reduce", table_for("spss")).err


@pytest.mark.parametrize(
    "call",
    [
        "associate -k 2",
        "permanova --by dose",
        "reduce -k 2 --regress-out dose",
        "reduce -k 2 --where dose=0",
    ],
)
def test_a_zero_that_marks_missing_cells_is_still_a_level_of_a_label(run, call):
    cells = np.random.default_rng(0).lognormal(3, 1, (30, 4)).round(2)
    cells[::7, 1] = 0
    lines = [f"{at % 3},{','.join(map(str, row))}" for at, row in enumerate(cells)]
    table = write("t.csv", "\n".join(["dose,a,b,c,d", *lines]))
    blanks = write("u.csv", "\n".join(["dose,a,b,c,d", *lines]).replace(",0.0,", ",,"))
    options = [*call.split(), "-l", "dose"]
    marked = run(*options, table, "--preset", "metabolomics")
    steps = ["--min-rows", "50%", "--missing", "low", "--log", "--scale-by", "pareto"]
    assert marked.code == 0 and marked.out == run(*options, blanks, *steps).out


@pytest.mark.parametrize(
    ("name", "extraction"), [("spss", "maximum likelihood"), ("survey", "minimum residual")]
)
def test_the_summary_of_factors_names_their_extraction(run, name, extraction):
    outcome = run("factor", table_for(name), "--preset", name, "-k", 1)
    assert f"extracted by {extraction}" in outcome.err

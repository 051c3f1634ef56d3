"""The premises of the steps: each is refused when false, and silent on an ordinary file."""

import anndata
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.sparse
from helpers import correlated, csv_text, lapack, report_of, variances_of, write
from scipy.signal import savgol_filter

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(RANDOM.gamma(0.8, 8, (50, 60)) * np.linspace(0.2, 3, 60)).astype(float)
NORMALISED = COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1000


def h5ad(matrix, path="t.h5ad", note=None, **more):
    uns = {} if note is None else {"log1p": note}
    anndata.AnnData(scipy.sparse.csr_matrix(matrix), uns=uns, **more).write_h5ad(path)
    return path


@pytest.mark.parametrize(
    "step", ["--log1p", "--vst", *(f"--normalize-rows={how}" for how in (100, "median-ratio"))]
)
def test_a_logged_file_is_no_counts(run, step):
    h5ad(np.log1p(NORMALISED), note={"base": None}, layers={"norm": NORMALISED, "umis": COUNTS})
    outcome = run("reduce", "t.h5ad", step)
    outcome.fails(1, "logged already", "--layer 'umis',")


@pytest.mark.parametrize("matrix", [COUNTS.clip(0, 9), NORMALISED])
def test_a_stale_note_of_a_logarithm_is_passed_over(run, matrix):
    found = run("reduce", h5ad(matrix, note={}), "--log1p", "-k", 2).numbers(labels=1)
    np.testing.assert_allclose(found, lapack(np.log1p(matrix))[1][:, :2], atol=1e-9)


def test_logged_rows_follow_neither_a_model_nor_a_file_of_counts(run):
    h5ad(np.log1p(NORMALISED), "logged.h5ad", {})
    assert run("reduce", h5ad(COUNTS), "--log1p", "--save-model", "m.npz").code == 0
    run("transform", "m.npz", "logged.h5ad").fails(1, "logged already", "No layer")
    run("reduce", "t.h5ad", "logged.h5ad").fails(1, "logged")


@pytest.mark.parametrize("base", [None, 2, 10])
def test_dispersion_undoes_the_files_logarithm_in_its_base(run, base):
    def kept(*call):
        outcome = run("loadings", *call, "--top", 12, "--top-by", "dispersion", "-k", 1)
        return [row[0] for row in outcome.rows]

    logged = np.log1p(NORMALISED) / np.log(base or np.e)
    expected = kept(h5ad(NORMALISED), "--log1p")
    assert kept(h5ad(logged, note={"base": base})) == expected != kept(h5ad(logged))
    centred = h5ad(logged - 1, note={"base": base})
    run("reduce", centred, "--top", 5, "--top-by", "dispersion").fails(1, "negative")


@pytest.mark.parametrize("total", [1, 100])
def test_shares_take_no_pseudocount_of_one(run, store, total):
    call = ["reduce", *store((NORMALISED * total / 1000).round(4)), "--normalize-rows", "clr"]
    run(*call, "--log1p").fails(1, f"sums to {total},", "--na 0 --missing low")
    run(*call, "--log1p", "--min-rows", "90%").fails(1, "shares")


@pytest.mark.parametrize(
    "table",
    [
        RANDOM.multinomial(100, np.full(8, 1 / 8), 20),  # counts of equal depth
        NORMALISED * RANDOM.uniform(0.05, 0.12, (50, 1)),  # amounts
    ],
)
def test_other_small_numbers_take_it(run, table):
    write("t.csv", csv_text(*table))
    found = run("reduce", "t.csv", "--normalize-rows", "clr", "--log1p", "-k", 2).numbers(False)
    logs = np.log1p(table)
    np.testing.assert_allclose(found, lapack(logs - logs.mean(1, keepdims=True))[1][:, :2])


@pytest.mark.parametrize("metric", ["braycurtis", "jaccard"])
def test_abundances_are_not_negative(run, store, metric):
    table = COUNTS[:12, :9].copy()
    table[7, 2] = -0.5
    call = ["pcoa", *store(table), "-k", 2, "--metric"]
    run(*call, metric).fails(1, " 8, column 'x3'", "-0.5")
    assert run(*call, "cityblock").code == 0


def spectra(names):
    table = correlated(9, len(names))
    write("t.csv", csv_text(["lot", *names], *([f"l{i}", *row] for i, row in enumerate(table))))
    return table


@pytest.mark.parametrize("form", ["{}", "X{}", "{} nm", "{} cm-1"])
def test_each_stretch_of_a_cut_axis_is_filtered_by_itself(run, form):
    table = spectra(list(map(form.format, [*range(900, 880, -2), *range(870, 840, -2)])))
    fitted = run("reduce", "t.csv", "--savgol", "5,2,1", "-k", 2, "--save-model", "m.npz")
    smooth = np.hstack([savgol_filter(part, 5, 2, 1) for part in np.split(table, [10], axis=1)])
    for outcome in (fitted, run("transform", "m.npz", "t.csv")):
        np.testing.assert_allclose(outcome.numbers(labels=1), lapack(smooth)[1][:, :2])
    assert f"jumps before '{form.format(870)}'" in fitted.err
    run("reduce", "t.csv", "--savgol", "11,2").fails(1, "shorter", "a window of 9")


@pytest.mark.parametrize(
    "axis",
    [
        [*range(400, 410), *range(410, 470, 5)],  # a coarser part
        [*range(400, 410), *range(412, 420)],  # a step of just three
        [300, *range(400, 420)],  # a step with one neighbour
        [5, 9, 2, 3, 4, 40, 41, 42, 8, 7],  # no axis
    ],
)
def test_other_axes_are_one_stretch(run, axis):
    table = spectra([f"v{point}" for point in axis])
    found = run("reduce", "t.csv", "--savgol", "5,2,1", "-k", 2).numbers(labels=1)
    np.testing.assert_allclose(found, lapack(savgol_filter(table, 5, 2, 1))[1][:, :2])


def survey(values, labelled, **options):
    frame = pd.DataFrame(RANDOM.integers(1, 6, (80, 5)), columns=list("qabcd"), dtype=float)
    frame["q"] = np.resize(values, 80).astype(float)
    labels = {"q": {code: f"word {code}" for code in labelled}}
    pyreadstat.write_sav(frame, "t.sav", variable_value_labels=labels, **options)
    return frame


@pytest.mark.parametrize(
    ("values", "labelled", "marks"),
    [
        ([1, 2, 3, 4, 5, 9], [1, 2, 3, 4, 5, 8, 9], ["--na=9"]),
        ([1, 2, 3, 4, 5, 6, 7, -9], [1, 7, -9], ["--na=-9"]),
        ([1, 2] * 9 + [7, 8, 9], [1, 2, 7, 8, 9], ["--na=7", "--na=8", "--na=9"]),
    ],
)
def test_a_code_beyond_the_scale_is_no_amount(run, values, labelled, marks):
    frame = survey(values, labelled)
    run("reduce", "t.sav").fails(1, "in 'q'", f"give {' '.join(marks)} and", "-c")
    mended = run("reduce", "t.sav", *marks, "--missing", "drop-rows", "--report", "r.json")
    expected = lapack(frame[frame.q.between(1, 7 if -9 in values else 5)].to_numpy())[0]
    np.testing.assert_allclose(variances_of(report_of(mended))[0], expected[0])
    confirmed = run("reduce", "t.sav", "-c", "q-d")
    assert (confirmed.code, "warning: in 'q'" in confirmed.err) == (0, True)


@pytest.mark.parametrize(
    ("values", "labelled"),
    [
        ([1, 2, 3, 4, 5], [1, 2, 3, 4, 5, 9]),  # never given
        ([1, 2, 3, 5], [1, 2, 3, 4, 5]),  # one unused
        ([1, 2, 3, 4, 5, 6, 7], [1, 4, 7]),  # only anchors
        ([0, 1, 2, 3, 4, 8], [0, 1, 8]),  # a count, with "8 or more"
        ([0, 1, 0, 1, 5, 8], [0, 1, 8]),
        ([-2, -1, 1, 2], [-2, -1, 1, 2]),  # no middle
        ([0, 50, 100], [0, 50, 100]),
    ],
)
def test_other_labelled_codes_are_amounts(run, values, labelled):
    survey(values, labelled)
    outcome = run("reduce", "t.sav", "--scale")
    assert (outcome.code, "warning" in outcome.err) == (0, False)


@pytest.mark.parametrize(("nominal", "warns"), [("q", True), ("qabc", False)])
def test_only_a_few_nominal_variables_are_worth_a_warning(run, nominal, warns):
    survey([1, 2, 3], [], variable_measure=dict.fromkeys(nominal, "nominal"))
    assert ("'q': declared nominal" in run("reduce", "t.sav").err) == warns
    assert (
        "warning" not in run("reduce", "t.sav", "--categorical", nominal.replace("", ",")[1:-1]).err
    )


@pytest.mark.parametrize("step", ["--normalize-rows=snv", "--normalize-rows=msc", "--savgol=5,2"])
@pytest.mark.parametrize("form", ["{} nm", "X{}"])
def test_a_property_is_no_point_of_a_spectrum(run, step, form):
    spectra = np.exp(-np.square(np.linspace(-2, 2, 41))) * (1 + NORMALISED[:, :41] / 500)
    points = [form.format(900 + 2 * at) for at in range(40)]
    pd.DataFrame(spectra, columns=["fat", *points]).to_csv("t.csv", index=False)
    run("reduce", "t.csv", step).fails(1, "'fat'", "not a point", "-l")
    assert run("reduce", "t.csv", step, "-l", "fat").code == 0
    assert run("reduce", "t.csv", step, "-c", "1-").code == 0
    # A few numbered names are no axis.
    assert run("reduce", "t.csv", step, "-x", "12-").code == 0

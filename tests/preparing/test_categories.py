"""Categories beside gaps, weights, other spellings and saved models."""

import anndata
import numpy as np
import pandas as pd
import pytest
from helpers import Read, correlated, write

import pcatool
from pcatool.data.labels import naturally

NUMBERS = correlated(60, 4)
FRAME = pd.DataFrame(NUMBERS, columns=list("abcd")).assign(
    g=list("xyz") * 20, w=[1, 2, 2, 3] * 15, s=[True, False] * 30
)


def csv(frame=FRAME, name="t.csv", header=True):
    frame.to_csv(name, index=False, header=header)
    return name


def test_filled_gaps_do_not_depend_on_units(run):
    gapped = FRAME[[*"abcdg"]].assign(a=FRAME.a.mask(FRAME.index % 7 == 0))
    options = ["--categorical", "g", "--missing", "iterative", "-k", 2, "--completed"]
    run("reduce", csv(gapped), *options, "one.csv")
    run("reduce", csv(gapped.assign(b=gapped.b * 1000)), *options, "two.csv")
    np.testing.assert_allclose(Read("one.csv").values[:, 0], Read("two.csv").values[:, 0])


def test_a_whole_number_is_one_level_however_it_is_spelt(run):
    cells = ["1", "1.0", "1.00e+00", "01", "1.000", "1.5", "TRUE", "true"]
    table = write("t.csv", "k\n" + "\n".join(cells))
    rows = run("loadings", table, "--categorical", "k", "--header").rows
    assert {row[0] for row in rows[1:]} == {"k=1", "k=01", "k=1.000", "k=1.5", "k=TRUE"}


def test_a_model_knows_its_levels_in_another_format(run):
    options = ["--categorical", "g,w,s", "-k", 2, "--save-model", "m.npz"]
    fitted = run("reduce", csv(FRAME.astype({"w": float})), *options)
    FRAME.to_parquet("t.parquet")
    again = run("transform", "m.npz", "t.parquet", "-o", "new.csv")
    assert "not seen" not in again.err
    np.testing.assert_allclose(Read("new.csv").values, fitted.numbers(), atol=1e-9)


@pytest.mark.parametrize("header", [True, False])
def test_a_reconstruction_keeps_the_order_of_the_columns(run, header):
    options = ["--categorical", 5, "-l", "6,7", "--save-model", "m.npz", "-o", "scores.csv"]
    run("reduce", csv(header=header), *options, "--reconstruction", "r.csv")
    run("reconstruct", "m.npz", "scores.csv", "-o", "again.csv")
    for name in ("r.csv", "again.csv"):
        back = pd.read_csv(name, header=0 if header else None)
        assert back.iloc[:, 4:].to_numpy().tolist() == FRAME.iloc[:, 4:].to_numpy().tolist()


def test_auto_passes_over_the_numbers_in_obs(run):
    obs = FRAME[["g", "w", "s"]].assign(half=FRAME.w / 2, dose=pd.Categorical(FRAME.w))
    anndata.AnnData(NUMBERS, obs.rename(index=str)).write_h5ad("t.h5ad")
    run("loadings", "t.h5ad", "--categorical", "auto", "-o", "l.csv")
    names = pd.read_csv("l.csv").iloc[4:, 0]
    assert {name.partition("=")[0] for name in names} == {"g", "s", "dose"}


@pytest.mark.parametrize("levels", [3, 55])
def test_an_absent_category_is_left_to_the_projection(run, levels):
    frame = FRAME[[*"abcd"]].assign(g=[f"k{i % levels}" for i in range(60)])
    fitted = pcatool.fit(frame, 2, categorical="g")
    fitted.save("m.npz")
    scaled = (NUMBERS - NUMBERS.mean(axis=0)) / NUMBERS.std(axis=0, ddof=1)
    expected = np.linalg.lstsq(fitted.basis[:4], scaled.T)[0].T
    found = run("transform", "m.npz", csv(frame[[*"abcd"]]), "--missing", "project").numbers()
    np.testing.assert_allclose(found, expected, atol=1e-6)
    run("transform", "m.npz", "t.csv").fails(1, "'g'", "--missing project")


@pytest.mark.parametrize("header", [True, False])
def test_categories_are_found_by_position_if_one_side_has_no_header(run, header):
    options = ["--categorical", "5-7", "-k", 2, "--save-model", "m.npz"]
    fitted = run("reduce", csv(header=header), *options).numbers(header)
    found = run("transform", "m.npz", csv(FRAME[3:4], header=not header)).numbers(not header)
    np.testing.assert_allclose(found, fitted[3:4], atol=1e-9)


def test_categories_alone_have_nothing_to_rank_or_fill(run):
    call = ["reduce", csv(), "-c", "g,w", "--categorical", "g,w", "-k", 1]
    run(*call, "--top", 1).fails(2, "--top", "only categories")
    run(*call, "--top", 1, "--top-by", "dispersion").fails(2, "only categories")
    assert run(*call, "--missing", "iterative").rows == run(*call).rows


def test_factor_advises_what_works_for_categories(run):
    call = ["factor", csv(), "--categorical", "g", "-k", 1]
    run(*call).fails(1, "Leave out --categorical", "--extraction minres")
    assert run(*call, "--extraction", "minres").code == 0


@pytest.mark.parametrize("step", [["--missing", "drop-rows"], ["--missing", "mean", "--diff"]])
def test_some_weight_must_outlast_the_steps(run, step):
    table = write("t.csv", "a,b,w\n1,2,1\n4,3,0\n2,7,0\n5,1,0\n")
    if "drop-rows" in step:
        table = write("t.csv", "a,b,w\n1,,1\n4,3,0\n2,7,0\n5,1,0\n")
    run("reduce", table, "--weights", "w", *step).fails(1, "the weight 0")


@pytest.mark.parametrize("path", ["new.csv", "new.parquet"])
def test_a_category_alone_is_projected_without_any_of_the_numbers(run, path):
    frame = FRAME[[*"abcdg"]].assign(a=FRAME.a + 9 * (FRAME.g == "x"))
    fitted = pcatool.fit(frame, 1, categorical="g")
    fitted.save("m.npz")
    new = frame[["g"]].assign(name="r")
    new.to_csv(path, index=False) if path == "new.csv" else new.to_parquet(path)
    levels = pd.get_dummies(frame.g).to_numpy(float)
    scaled = (levels - 1 / 3) / levels.std(axis=0, ddof=1) * (2 / 3) ** 0.5
    found = run("transform", "m.npz", path, "--missing", "project", "-f", "csv").numbers(labels=1)
    np.testing.assert_allclose(found, np.linalg.lstsq(fitted.basis[4:], scaled.T)[0].T, atol=1e-6)
    other = write("other.csv", "u,v\n1,2\n")
    run("transform", "m.npz", other, "--missing", "project").fails(1, "no column 'a'")


@pytest.mark.parametrize(
    "names",
    [
        ["-2", "-1", "0.25", "0.5", "2", "10"],
        ["a", "day2", "Day10", "day10"],
        ["part.0.9.parquet", "part.0.10.parquet", "part.1.0.parquet"],
    ],
)
def test_names_are_ordered_by_the_numbers_in_them(names):
    assert sorted([*names[1:], names[0]], key=naturally) == names

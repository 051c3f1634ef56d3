"""The model file: earlier formats open whole, and bad files are refused.

Version 0.1.0 wrote the models and outputs in models_v1, and 0.2.0 those in models_v2. They are
never written again.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, SAMPLES, Outcome
from helpers import Read, correlated, lapack, write, write_table

import pcatool

OLD = ROOT / "tests" / "models_v1"
SAVED = {
    f"{folder.name}/{name}": (folder, name, outputs)
    for folder in (OLD, OLD.with_name("models_v2"))
    for name, outputs in json.loads((folder / "outputs.json").read_text()).items()
}


def assert_same_table(outcome, text):
    def cells(rows, number):
        return [[number(c) if c.lstrip("-")[:1].isdigit() else c for c in row] for row in rows]

    expected = cells(Outcome(0, text, "").rows, lambda c: pytest.approx(float(c), 1e-9, 1e-9))
    assert cells(outcome.rows, float) == expected


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("key", SAVED)
def test_an_earlier_model_gives_what_it_gave(run, key, is_saved_again):
    folder, name, then = SAVED[key]
    model, rows = folder / f"{name}.npz", folder / then["rows"]
    if is_saved_again:
        pcatool.load(model).save(model := "again.npz")
    assert_same_table(run("transform", model, rows), then["transform"])
    assert_same_table(
        run("reconstruct", model, write("s.csv", then["transform"])), then["reconstruct"]
    )
    if "projected" in then:
        projected = run("transform", model, folder / "gaps.csv", "--missing", "project")
        assert_same_table(projected, then["projected"])
    judged = run("outliers", rows, "--model", model, "--alpha", 0.5)
    if then["outliers"]:
        assert_same_table(judged, then["outliers"])
    else:
        judged.fails(1, "needs one from reduce")
    if "limits" in then:
        run("outliers", rows, "--model", model, "--report", "r.json")
        assert json.loads(Path("r.json").read_text())["limits"] == pytest.approx(then["limits"])


def test_a_version_1_model_holds_lapacks_components(run):
    path, plants = OLD / "scale.npz", SAMPLES / "plants.csv"
    table = Read(plants).values
    expected = lapack(table, scale=True)[1][:, :3]
    np.testing.assert_allclose(
        run("transform", path, plants).numbers(labels=2), expected, atol=1e-9
    )
    rebuilt = pcatool.load(path).reconstruct(expected)
    np.testing.assert_allclose(rebuilt.mean(axis=0), table.mean(axis=0))
    assert run("outliers", plants, "--model", path).rows[42][-2:] == ["1", "leaf_width_mm"]


@pytest.fixture
def arrays(run):
    table = write_table("t.csv", np.exp(correlated(40, 4) / 9))
    run("reduce", table, "--log", "--top", 3, "--clip", 2, "-k", 2, "--save-model", "m.npz")
    with np.load("m.npz", allow_pickle=False) as file:
        return dict(file)


def with_description(arrays, change):
    description = json.loads(arrays["description"].item())
    change(description)
    return {**arrays, "description": np.array(json.dumps(description).encode())}


def test_the_file_names_each_step_and_its_arrays(arrays):
    steps = json.loads(arrays["description"].item())["steps"]
    assert [step["step"] for step in steps] == ["missing", "log", "top", "clip"]
    assert arrays[steps[2]["kept"]["array"]].shape == (3,)
    assert (arrays["format_version"], arrays["basis"].shape, arrays["means"].shape) == (
        3,
        (3, 2),
        (4,),
    )


def test_a_cut_foreign_or_newer_model_is_refused(run, arrays):
    np.savez("newer.npz", **{**arrays, "format_version": 4})
    np.savez(
        "step.npz", **with_description(arrays, lambda d: d["steps"].append({"step": "whitening"}))
    )
    np.savez("foreign.npz", x=1)
    write("cut.npz", Path("m.npz").read_bytes()[:900])
    for name in ("newer.npz", "step.npz"):
        run("transform", name, "t.csv").fails(1, "newer pcatool")
    run("transform", "cut.npz", "t.csv").fails(1, "cut")
    for name in ("foreign.npz", "t.csv"):
        run("transform", name, "t.csv").fails(1, "not a pcatool model")


def places(record):
    """Every field and item of a description, as its holder and its key there."""
    for key, value in record.items() if isinstance(record, dict) else enumerate(record):
        yield record, key
        if isinstance(value, dict | list):
            yield from places(value)


@pytest.mark.parametrize("wrong", ["text", -7, None, [[]], {"array": "means"}])
def test_no_wrong_field_gives_an_unexpected_error(run, arrays, wrong):
    description, refusals = json.loads(arrays["description"].item()), 0
    for holder, key in list(places(description)):
        right, holder[key] = holder[key], wrong
        np.savez("bad.npz", **{**arrays, "description": np.array(json.dumps(description).encode())})
        holder[key] = right
        outcome = run("outliers", "t.csv", "--model", "bad.npz")
        refusals += "damaged" in outcome.err
        assert outcome.code in (0, 1)
    assert refusals > 30


@pytest.mark.parametrize(
    "change",
    [
        {"center": np.zeros(9)},
        {"basis": np.full((3, 2), "x")},
        {"top.kept": np.array([0, 1, 7])},
        {"description": np.array(b"[" * 100_000)},
    ],
)
def test_a_damaged_model_is_refused(run, arrays, change):
    np.savez("bad.npz", **{**arrays, **change})
    run("transform", "bad.npz", "t.csv").fails(1, "damaged")

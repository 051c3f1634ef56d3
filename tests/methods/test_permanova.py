"""`permanova`, against vegan's figures, the textbook's sums over pairs, and exact enumeration."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from helpers import correlated, write, write_table
from scipy.spatial.distance import pdist, squareform
from scipy.stats import f_oneway

RANDOM = np.random.RandomState(4)  # which is frozen, as vegan's figures need
GROUPS = np.repeat([1, 2, 3], [14, 9, 7])
COUNTS = RANDOM.poisson(RANDOM.gamma(GROUPS[:, None] / 2, 4 / GROUPS[:, None], (30, 12))) * 1.0
COLUMNS = ["column", "dof", "R2", "F", "p_value", "dispersion_F", "dispersion_p_value"]


def results(outcome):
    header, *rows = outcome.rows
    assert header == COLUMNS
    return {row[0]: [float(cell or "nan") for cell in row[1:]] for row in rows}


def share_between(distances, groups):
    """Anderson's sums of squared distances over pairs."""
    squares = distances**2
    within = sum(
        squares[groups == g][:, groups == g].sum() / (groups == g).sum() for g in set(groups)
    )
    return 1 - within / (squares.sum() / len(groups))


def labelled(values, **labels):
    pd.DataFrame(values).add_prefix("f").assign(**labels).to_csv("t.csv", index=False)
    return "t.csv"


def distance_file(distances, **labels):
    names = [f"s{row}" for row in range(len(distances))]
    pd.DataFrame(distances, names, names).to_csv("d.csv", index_label="sample")
    pd.DataFrame({"sample": names, **labels})[::-1].to_csv("samples.csv", index=False)
    return ["d.csv", "--metadata", "samples.csv"]


def test_bray_curtis_gives_vegans_figures_on_every_store(run, store):
    """From vegan 2.6: adonis2, and permutest of betadisper, with 99,999 permutations."""
    table = store(np.column_stack([COUNTS, GROUPS]))
    outcome = run("permanova", *table, "--by", 13, "--metric", "braycurtis", "--permutations", 4999)
    ((dof, r2, f, p, dispersion_f, dispersion_p),) = results(outcome).values()
    np.testing.assert_allclose(
        [dof, r2, f, dispersion_f], [2, 0.1166977, 1.7835558, 7.3845497], rtol=1e-6
    )
    np.testing.assert_allclose([p, dispersion_p], [0.0232, 0.0021], atol=0.02)


@pytest.mark.parametrize("features", [3, 200])
@pytest.mark.parametrize("count", [2, 30])
def test_rows_and_their_distances_agree_for_few_groups_and_many(run, features, count):
    values = correlated(90, features) + 1e6
    groups = np.where(np.arange(90) < 30, 0, np.arange(90) % count)
    of_rows = results(run("permanova", labelled(values, g=groups), "--by", "g"))["g"]
    distances = squareform(pdist(values))
    of_distances = results(run("permanova", *distance_file(distances, g=groups)))["g"]
    np.testing.assert_allclose(of_rows, of_distances, rtol=1e-6)
    spreads = [
        np.linalg.norm(v - v.mean(axis=0), axis=1)
        for v in (values[groups == g] for g in range(count))
    ]
    expected = [count - 1, share_between(distances, groups), f_oneway(*spreads).statistic]
    np.testing.assert_allclose([of_rows[0], of_rows[1], of_rows[4]], expected, rtol=1e-6)


def test_the_p_value_is_that_of_all_the_orders_with_ties_counted(run):
    values, groups = correlated(6, 2), np.array([0, 0, 0, 1, 1, 1])
    values[:3] += 50
    distances = squareform(pdist(values))
    shares = np.array([share_between(distances, np.array(order)) for order in permutations(groups)])
    assert np.mean(shares > shares[0] - 1e-12) == 0.1
    found = results(run("permanova", labelled(values, g=groups), "--by", "g"))["g"][3]
    assert found == pytest.approx(0.1, abs=0.03)
    assert found * 1000 == pytest.approx(round(found * 1000))


def test_the_rows_are_prepared_first(run):
    found = results(run("permanova", labelled(COUNTS, g=GROUPS), "--by", "g", "--log1p", "--scale"))
    prepared = np.log1p(COUNTS) / np.log1p(COUNTS).std(axis=0)
    assert found["g"][1] == pytest.approx(share_between(squareform(pdist(prepared)), GROUPS))


def test_labels_that_make_no_groups_are_passed_over(run):
    labels = {
        "who": [f"s{row}" for row in range(30)],
        "kit": "one",
        "g": np.array(list(" abc"))[GROUPS],
    }
    outcome = run("permanova", labelled(COUNTS, **labels))
    assert list(results(outcome)) == ["g"]
    assert run("permanova", "t.csv", "-f", "jsonl").json["dof"] == 2
    named = run("permanova", "t.csv", "--by", "kit,g")
    assert results(named) == results(outcome)
    assert "'kit' has only one level" in named.err
    run("permanova", "t.csv", "--by", "who").fails(1, "groups of one row", "--by")
    run("permanova", write_table("bare.csv", COUNTS)).fails(1, "no label", "--metadata")


def test_rows_that_lack_a_label_or_fail_a_test_are_left_out(run):
    distances = squareform(pdist(COUNTS, "braycurtis"))
    kept = np.arange(30) % 5 > 0
    expected = results(run("permanova", *distance_file(distances[kept][:, kept], g=GROUPS[kept])))
    gapped = run("permanova", *distance_file(distances, g=np.where(kept, GROUPS, np.nan)))
    assert "missing in 6 rows" in gapped.err
    chosen = run("permanova", *distance_file(distances, g=GROUPS, ok=kept), "--where", "ok=True")
    dropped = run("permanova", "d.csv", "--metadata", "samples.csv", "-x", "s0,s5,s10,s15,s20,s25")
    for outcome in (gapped, chosen, dropped):
        np.testing.assert_allclose(results(outcome)["g"], expected["g"])


def test_groups_too_small_for_a_spread(run):
    path = labelled(COUNTS, g=["x", *"ab" * 14, "a"], pair=np.arange(30) // 2)
    run("permanova", path, "--by", "g,pair").fails(1, "'x' at t.csv, line 2", "--where")
    run("permanova", path, "-x", "pair").fails(1, "'x' at t.csv, line 2")
    outcome = run("permanova", path, "-l", "pair")
    assert list(results(outcome)) == ["pair"]
    assert "'x' at t.csv, line 2" in outcome.err
    assert "dispersions of 'pair' cannot be tested" in outcome.err
    assert np.isnan(results(outcome)["pair"]).tolist() == [False] * 4 + [True] * 2


def test_distances_take_no_steps_and_must_be_symmetric(run):
    distances = squareform(pdist(COUNTS))
    table = distance_file(distances, g=GROUPS)
    run("permanova", *table, "--metric", "braycurtis").fails(2, "--metric", "--matrix rows")
    assert run("permanova", *table, "--log1p", "--matrix", "rows").code == 0
    distances[0, 1] += 1
    run("permanova", *distance_file(distances, g=GROUPS)).fails(1, "not symmetric")


def test_rows_that_are_all_alike_are_refused(run):
    table = write("t.csv", "g,x,y\na,1,2\na,1,2\nb,1,2\nb,1,2\n,5,3\n")
    run("permanova", table).fails(1, "all alike")


def test_too_many_rows_for_their_distances_get_a_remedy_that_applies(run):
    path = write_table("t.csv", correlated(4000, 2), labels=np.tile(["a", "b"], 2000))
    outcome = run("permanova", path, "--metric", "cityblock", "--memory", "200M")
    outcome.fails(1, "distances between 4,000 rows", "--where")
    assert "reduce" not in outcome.err

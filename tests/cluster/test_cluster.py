"""The same answers from a cluster, and clear failures."""

import os
import socket
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse
from conftest import spawn
from dask_cluster import Dask
from helpers import Read, correlated, write, write_table

from pcatool.cluster.store import ClusterStore

TABLE = correlated(8000, 6).round(6)
NAMES = [f"r{i}" for i in range(8000)]


def after_first_pass(monkeypatch, action):
    each_part, pending = ClusterStore.each_part, [action]

    def interrupted(store, function):
        yield from each_part(store, function)
        if pending:
            pending.pop()()

    monkeypatch.setattr(ClusterStore, "each_part", interrupted)


def assert_same(remote, local, labels=1):
    np.testing.assert_allclose(
        remote.numbers(labels=labels), local.numbers(labels=labels), atol=1e-8
    )
    assert [row[:labels] for row in remote.rows] == [row[:labels] for row in local.rows]


@pytest.mark.parametrize("backend", ["eig", "svd", "sparse-svd"])
def test_the_cluster_gives_the_local_answer(run, cluster, backend):
    call = [
        "reduce",
        write_table("t.csv", TABLE, labels=NAMES),
        "-k",
        3,
        "--scale",
        "--backend",
        backend,
    ]
    assert_same(run(*call, *cluster, "--memory", "100K"), run(*call))


@pytest.mark.parametrize("backend", ["eig", "svd", "sparse-svd"])
def test_a_worker_may_be_killed_mid_run(run, tmp_path, monkeypatch, backend):
    call = ["reduce", write_table("t.csv", TABLE, labels=NAMES), "-k", 3, "--backend", backend]
    with Dask(tmp_path) as dask:
        victim = dask.workers(2)[0]
        after_first_pass(monkeypatch, victim.kill)
        assert_same(run(*call, "--cluster", dask.address), run(*call))
        assert victim.poll() is not None


def test_titles_totals_gaps_and_row_numbers_hold_across_shards(run, cluster):
    table = TABLE.copy()
    table[[5, 7000], 2] = np.nan
    body = Path(write_table("t.csv", table)).read_text().replace("\n", "\r\n")
    total = ",".join(["Total", *map(str, np.nansum(table, axis=0)[1:])])
    call = [
        "reduce",
        write("t.csv", f"A title\n{body}{total}\nSource: us\n"),
        "t.csv",
        "--missing",
        "drop-rows",
    ]
    remote, local = run(*call, *cluster), run(*call)
    assert_same(remote, local)
    assert remote.err == local.err


def test_other_formats_and_commands(run, cluster):
    columns = {f"f{i + 1}": column for i, column in enumerate(TABLE.T)}
    pyarrow.parquet.write_table(pyarrow.table(columns), "t.parquet", row_group_size=1000)
    np.save("t.npy", TABLE)
    scipy.io.mmwrite("t.mtx", scipy.sparse.coo_array(TABLE[:500]))
    run("reduce", "t.parquet", "-k", 2, "--save-model", "m.npz")
    for call in (
        ["reduce", "t.parquet", "t.npy"],
        ["reduce", "t.mtx", "--output-header"],
        ["factor", "t.parquet", "-k", 2],
        ["transform", "m.npz", "t.parquet"],
    ):
        assert_same(run(*call, *cluster), run(*call), labels=0)
    assert run("outliers", "t.npy", "--report", "r.html", *cluster).code == 0


def test_workers_write_parts_that_sort_in_input_order(run, cluster):
    table = write_table("t.csv", TABLE, labels=NAMES)
    os.mkdir("out")
    write("out/scores-202401.csv", "mine")
    assert spawn("reduce", table, "--out-dir", "out", *cluster).code == 0
    parts = sorted(Path("out").glob("reconstruction-*.csv"))
    assert len(parts) > 1
    np.testing.assert_allclose(Read(*parts).values, TABLE, atol=1e-9)
    assert Read(*sorted(Path("out").glob("scores-0*"))).labels["name"] == NAMES
    assert not list(Path("out").glob(".*"))
    assert Path("out/scores-202401.csv").read_text() == "mine"
    assert spawn("reduce", table, "--out-dir", "out", *cluster).code == 0
    run("reduce", table, "--out-dir", "out").fails(2, "scores-000000.csv")


def test_a_bad_cell_in_a_late_shard_has_its_file_and_line(run, cluster):
    lines = Path(write_table("a.csv", TABLE)).read_text().splitlines(keepends=True)
    lines[7000] = "1,2,oops,4,5,6\n"
    run("reduce", "a.csv", write("b.csv", "".join(lines)), "--out-dir", "out", *cluster).fails(
        1, "b.csv, line 7001"
    )
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("change", "mention"),
    [(lambda: write("t.csv", "1,2\n"), "changed"), (lambda: os.unlink("t.csv"), "cannot see")],
)
def test_an_input_that_changes_or_goes_between_passes(run, cluster, monkeypatch, change, mention):
    after_first_pass(monkeypatch, change)
    run("reduce", write_table("t.csv", TABLE), *cluster).fails(1, mention, "t.csv")


def test_a_pipe_cannot_be_shared(cluster):
    spawn("reduce", *cluster, stdin=b"1,2\n3,4\n").fails(2, "pipe")


def test_an_unreachable_scheduler():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        spawn("reduce", write_table("t.csv", TABLE), "--cluster", address).fails(
            1, "cannot reach", address
        )


def test_a_worker_without_pcatool(tmp_path):
    with Dask(tmp_path) as dask:
        dask.workers(1, setup="sys.modules['pcatool'] = None")
        spawn("reduce", write_table("t.csv", TABLE), "--cluster", dask.address).fails(
            1, "not installed"
        )


@pytest.mark.parametrize(("lost", "mention"), [("worker", "no workers"), ("scheduler", "failed")])
def test_losing_the_whole_cluster_is_an_error_and_not_a_hang(
    run, tmp_path, monkeypatch, lost, mention
):
    with Dask(tmp_path) as dask:
        (worker,) = dask.workers(1)
        after_first_pass(monkeypatch, (worker if lost == "worker" else dask.scheduler).kill)
        run("reduce", write_table("t.csv", TABLE), "--cluster", dask.address).fails(1, mention)

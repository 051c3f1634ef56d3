"""Tables larger than --memory."""

import os
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from conftest import COMMAND, spawn
from helpers import Read, correlated, lapack, write, write_table

import pcatool
from pcatool.data.block import Block
from pcatool.data.store.spill import SpillCache
from pcatool.errors import PcaError
from pcatool.reading.options import Reading
from pcatool.reading.streams import Stream
from pcatool.system import limits, threads
from pcatool.system.job import Job
from pcatool.system.resources import Resources

TABLE = correlated(3000, 6)


@pytest.mark.parametrize("form", ["csv", "mtx"])
@pytest.mark.parametrize(
    "call",
    [
        "reduce --backend eig",
        "reduce --backend svd",
        "reduce --backend sparse-svd",
        "reduce --backend gradient",
        "outliers",
        "factor",
        "ica",
    ],
)
def test_spilling_and_threads_change_no_result(run, call, form, small_blocks):
    table = np.random.default_rng(0).laplace(size=(1500, 6)).round(1) @ np.triu(np.ones((6, 6)))
    write_table("t.csv", table, labels=range(10_000, 11_500))
    scipy.io.mmwrite("t.mtx", scipy.sparse.coo_array(table))
    options = [*call.split(), f"t.{form}", "-k", 2, *(["-l", "name"] if form == "csv" else [])]
    assert run(*options, "--out-dir", "held").code == 0
    assert run(*options, "--out-dir", "spilled", "--memory", "20K", "--threads", 3).code == 0
    for path in Path("held").glob("*.?sv"):
        held, spilled = Read(path), Read(f"spilled/{path.name}")
        np.testing.assert_allclose(spilled.values, held.values, atol=1e-7)
        assert spilled.labels == held.labels


def test_a_wide_table_that_spills_gives_the_same_answer(run, small_blocks):
    np.save("t.npy", correlated(40, 300))
    held, spilled = (run("reduce", "t.npy", "--memory", size) for size in ("1G", "10K"))
    np.testing.assert_allclose(spilled.numbers(header=False), held.numbers(header=False), atol=1e-8)


PEAK = (
    "import os,subprocess,sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"
)


@pytest.mark.skipif(sys.platform != "linux", reason="counts kilobytes as Linux does")
def test_memory_stays_flat_from_a_pipe():
    rows = Path(write_table("t.csv", correlated(5000, 20).round(2), header=False)).read_bytes()

    def megabytes(copies):
        call = [
            *COMMAND,
            "reduce",
            "-k",
            "2",
            "--memory",
            "16M",
            "--threads",
            "2",
            "-o",
            os.devnull,
        ]
        done = subprocess.run(
            [sys.executable, "-c", PEAK, *call], input=rows * copies, capture_output=True
        )
        assert f"{5000 * copies:,} rows".encode() in done.stderr
        return int(done.stdout) / 1000

    assert megabytes(500) < megabytes(100) + 50  # as floats, 320 MB more


@pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")
def test_the_spill_file_is_private_and_gone_even_after_a_kill():
    os.mkdir("temporary")
    environment = {**os.environ, "TMPDIR": os.path.abspath("temporary")}
    rows = Path(write_table("t.csv", TABLE.round(1), header=False)).read_bytes()
    with subprocess.Popen(
        [*COMMAND, "reduce", "--memory", "1M"], stdin=subprocess.PIPE, env=environment
    ) as process:
        process.stdin.write(rows * 500)
        held = [
            path
            for path in Path(f"/proc/{process.pid}/fd").iterdir()
            if "temporary" in os.readlink(path)
        ]
        assert [stat.S_IMODE(path.stat().st_mode) for path in held] == [0o600]
        process.kill()
    assert os.listdir("temporary") == []


def test_a_full_temporary_folder_is_a_clear_error():
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    table = write_table("t.csv", TABLE)
    spawn("reduce", table, "--memory", "10K", preexec_fn=small_disk).fails(
        1, "temporary folder", "TMPDIR"
    )


def test_what_cannot_fit_is_refused_with_its_size_and_the_option_that_helps(run):
    scipy.sparse.save_npz("t.npz", scipy.sparse.random_array((40_000, 30_000), density=1e-4, rng=0))
    run("reduce", "t.npz", "-T", "--memory", "50K").fails(1, "--transpose", "need about")
    run("reduce", "t.npz").fails(1, "-k", "G of memory")
    run("reduce", "t.npz", "-k", 2, "--backend", "eig").fails(1, "sparse-svd", "G of memory")


def test_auto_takes_whichever_backend_fits(run):
    np.save("t.npy", table := np.random.default_rng(0).normal(size=(40, 30_000)))
    for count in (1, 30):
        found = run("explain-variance", "t.npy", "-k", count, "--memory", "1M").numbers(labels=1)
        np.testing.assert_allclose(found[:, 0], lapack(table)[0][:count], 1e-9)


def test_an_input_that_changes_while_it_is_read_is_refused(monkeypatch):
    finish = Stream.finish

    def append_and_finish(stream):
        write("t.csv", "1,2\n3,4\n5,6\n")
        finish(stream)

    monkeypatch.setattr(Stream, "finish", append_and_finish)
    with pytest.raises(PcaError, match="changed"):
        Read(write("t.csv", "1,2\n3,4\n"))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_threads_follow_the_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert threads.usable_cpus() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("membership", "files", "megabytes", "count"),
    [
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, 2048, 64),
        ("0::/", {"memory.max": 1 << 30, "cpu.max": "250000 100000"}, 412, 3),
        ("0::/a/b", {"a/memory.high": 1 << 29, "a/b/memory.max": 1 << 30}, 156, 4),
        ("0::/a/b", {"a/cpu.max": "100000 50000", "a/b/cpu.max": "max 100000"}, 2048, 2),
        ("4:memory:/docker/1f", {"memory/memory.limit_in_bytes": 1 << 27}, 16, 1),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, 2048, 64),
        ("2:cpu,cpuacct:/job", {"cpu/job/cpu.cfs_quota_us": 5, "cpu/job/cpu.cfs_period_us": 2,
                                "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 2}, 2048, 3),
    ],
)  # fmt: skip
def test_the_defaults_follow_a_container(monkeypatch, membership, files, megabytes, count):
    for name, content in files.items():
        Path("groups", name).parent.mkdir(parents=True, exist_ok=True)
        write(f"groups/{name}", f"{content}\n")
    monkeypatch.setattr(limits, "HIERARCHY", "groups")
    monkeypatch.setattr(limits, "MEMBERSHIP", write("mine", f"9:name=systemd:/\n{membership}\n"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    with Job(Resources()) as job, Job(Resources(1 << 32, 9)) as told:
        assert (job.memory >> 20, job.threads) == (megabytes, count)
        assert (told.memory, told.threads) == (1 << 32, 9)


@pytest.mark.parametrize("has_preadv", [True, False])
def test_spilled_blocks_in_use_hold_no_descriptors(monkeypatch, has_preadv):
    if not has_preadv:
        monkeypatch.delattr(os, "preadv", raising=False)
    spill_cache, before = SpillCache(0), len(os.listdir("/dev/fd"))
    blocks = [spill_cache.put(Block(TABLE[row : row + 2]))() for row in range(300)]
    assert len(os.listdir("/dev/fd")) <= before + 1
    np.testing.assert_array_equal([block.values[0] for block in blocks], TABLE[:300])


def test_a_spilled_matrix_market_file_needs_few_descriptors(run, small_blocks):
    scipy.io.mmwrite("t.mtx", scipy.sparse.coo_array(TABLE))
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 30, allowed[1]))
    try:
        outcome = run("explain-variance", "t.mtx", "--memory", "20K")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, allowed)
    np.testing.assert_allclose(outcome.numbers(labels=1)[:, 0], lapack(TABLE)[0])


def test_blas_is_serial_inside_a_parallel_map_and_only_there():
    def counts(_=None):
        return [library["num_threads"] for library in threads.blas().info()]

    before = counts()
    assert list(threads.ordered_map(counts, [1, 2, 3], 2)) == [[1] * len(before)] * 3
    assert counts() == before


def test_a_map_keeps_its_order_and_raises_at_the_faulty_item():
    found = []
    with pytest.raises(ZeroDivisionError):
        found.extend(threads.ordered_map(lambda item: 1 / (50 - item), range(99), 4))
    assert found == [1 / (50 - item) for item in range(50)]


def test_a_failed_call_leaves_no_map_running(small_blocks):
    path = write("t.svm", "1 1:2.5 7:1.5\n0 2:1.5 5:3\n" * 50_000)
    before = threads.blas().info()
    with pytest.raises(pcatool.PcaError) as kept:
        pcatool.fit(path, reading=Reading(transpose=True), resources=Resources(1024, 2))
    assert "--transpose" in str(kept.value)
    assert threads.blas().info() == before

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from dask_cluster import Dask
from helpers import write_table
from hypothesis import HealthCheck, settings

from pcatool import cli
from pcatool.data.store import local
from pcatool.reading.scan import lines

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
COMMAND = [sys.executable, "-m", "pcatool"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def rows(self):
        assert self.code == 0, self.err
        return [line.split("\t" if "\t" in self.out else ",") for line in self.out.splitlines()]

    def numbers(self, header=True, labels=0):
        return np.array([row[labels:] for row in self.rows[header:]], float)

    def fails(self, code, *mentions):
        """Asserts a clean refusal that mentions each of `mentions`."""
        assert (self.code, self.out) == (code, ""), self.err
        assert "Traceback" not in self.err
        assert "unexpected" not in self.err
        assert len(self.err.splitlines()) <= 6
        for mention in mentions:
            assert mention in self.err


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PCATOOL_DEBUG", "1")
    # The command line sets this for the libraries that it loads later.
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


@pytest.fixture
def run(capfd):
    """Runs a call in this process."""

    def call(*arguments):
        code = cli.run(list(map(str, arguments)))
        return Outcome(code, *capfd.readouterr())

    return call


def spawn(*arguments, stdin=b"", **options):
    """Runs the real command."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, **options
    )
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())


def shell(script):
    """Runs a bash script in which `pcatool` is the real command."""
    prelude = f'set -o pipefail; pcatool() {{ "{sys.executable}" -m pcatool "$@"; }}\n'
    done = subprocess.run(["bash", "-c", prelude + script], capture_output=True, timeout=300)
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small table take the paths of a large one."""
    monkeypatch.setattr(lines, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(local, "BLOCK_CELLS", 300)
    monkeypatch.setattr(local, "SPARSE_BLOCK_CELLS", 700)
    monkeypatch.setattr(local, "SLAB_BYTES", 20_000)
    monkeypatch.setattr(local, "WIDE_BLOCK_ROWS", 7)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as dask:
        dask.workers(2)
        yield ["--cluster", dask.address]


@pytest.fixture(params=["dense", "sparse", "spilled", "cluster"])
def store(request):
    """Writes a table, and gives the arguments that read it into one kind of store."""
    if request.param == "cluster":
        options = request.getfixturevalue("cluster")
    else:
        request.getfixturevalue("small_blocks")
        options = ["--memory", "20K"] if request.param == "spilled" else []

    def arguments(table, name="t"):
        if request.param == "sparse":
            scipy.io.mmwrite(f"{name}.mtx", scipy.sparse.coo_array(table), symmetry="general")
            return [f"{name}.mtx"]
        return [write_table(f"{name}.csv", table, header=False), "--no-header", *options]

    return arguments

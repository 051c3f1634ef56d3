"""Who may read a replaced file, and what a run leaves behind."""

import errno
import os
import resource
import signal
import stat
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import COMMAND
from helpers import correlated, write, write_table

from pcatool import cli
from pcatool.writing import files

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root gives files away")


def give_list(path, kind, reader):
    """The owner may read and write, user `reader` may read, and the group may do nothing."""
    nobody = 2**32 - 1
    entries = [(1, 6, nobody), (2, 4, reader), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)]
    try:
        os.setxattr(path, kind, b"\2\0\0\0" + b"".join(struct.pack("<HHI", *e) for e in entries))
    except (AttributeError, OSError):
        pytest.skip("needs access lists")


@pytest.fixture
def replace(run):
    def replaced():
        assert run("reduce", write_table("t.csv", correlated(9, 2)), "-o", "s.csv").code == 0
        assert Path("s.csv").read_text().startswith("PC1")
        status = os.stat("s.csv")
        return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid

    write("s.csv", "old")
    return replaced


@as_root
def test_a_replaced_file_keeps_its_owner_and_group(replace):
    os.chown("s.csv", 1234, 4321)
    os.chmod("s.csv", 0o640)
    assert replace() == (0o640, 1234, 4321)


def test_a_replaced_file_keeps_its_access_list(replace):
    give_list("s.csv", ACCESS, 1234)
    before = os.getxattr("s.csv", ACCESS)
    assert replace()[0] == 0o640
    assert os.getxattr("s.csv", ACCESS) == before


def test_a_replaced_file_inherits_no_reader_from_its_folder(replace):
    os.chmod("s.csv", 0o640)
    give_list(".", DEFAULT, 1234)
    assert replace()[0] == 0o640
    assert ACCESS not in os.listxattr("s.csv")


@as_root
@pytest.mark.parametrize(("old", "new"), [(0o660, 0o600), (0o664, 0o644), (0o604, 0o600)])
def test_a_group_that_cannot_be_kept_passes_its_rights_to_no_other(replace, monkeypatch, old, new):
    def refuse(*_):
        raise PermissionError

    os.chown("s.csv", -1, 4321)
    os.chmod("s.csv", old)
    monkeypatch.setattr(os, "fchown", refuse)
    assert replace()[0] == new


@pytest.mark.parametrize("name", ["SIGQUIT", "SIGXCPU", "SIGUSR1", "SIGALRM", "SIGABRT"])
def test_an_ending_signal_leaves_no_partial_file(run, name):
    table = write_table("t.csv", correlated(5000, 2), header=False)
    run("reduce", table, "--save-model", "m.npz")

    def prepare():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # a shell's background job ignores it

    with subprocess.Popen(
        [*COMMAND, "transform", "m.npz", "-o", write("s.csv", "old")],
        stdin=subprocess.PIPE,
        preexec_fn=prepare,
    ) as process:
        process.stdin.write(Path(table).read_bytes() * 20)
        process.stdin.flush()
        assert list(Path().glob(".*.part"))
        process.send_signal(getattr(signal, name))
        assert process.wait(30) == 128 + getattr(signal, name)
    assert sorted(os.listdir()) == ["m.npz", "s.csv", "t.csv"]
    assert Path("s.csv").read_text() == "old"


def test_typer_is_left_to_read_the_arguments_so_that_it_expands_them_on_windows(monkeypatch):
    calls = []
    monkeypatch.setattr("typer.Typer.__call__", lambda _, args, **__: calls.append(args))
    monkeypatch.setattr(sys, "argv", ["pcatool", "reduce", "*.csv"])
    monkeypatch.setattr(cli, "sys", SimpleNamespace(platform="win32", argv=sys.argv))
    assert (cli.run(), calls) == (0, [None])


def test_names_that_differ_in_case_are_one_file_only_where_the_folder_says_so(run, monkeypatch):
    call = ["reduce", write_table("t.csv", correlated(9, 2)), "-o", "a.csv", "--basis", "A.csv"]
    exists = os.path.exists
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "exists", lambda path: exists(path.replace(".PART", ".part")))
        run(*call).fails(2, "both")
    assert run(*call).code == (2 if exists("T.CSV") else 0)


@pytest.mark.parametrize(
    ("system", "kind"), [("win32", BrokenPipeError), ("linux", files.PcaError)]
)
def test_windows_has_its_own_error_for_a_closed_pipe(monkeypatch, system, kind):
    monkeypatch.setattr(sys, "platform", system)
    with pytest.raises(kind), files.write_errors("-"):
        raise OSError(errno.EINVAL, "Invalid argument")


def test_standard_output_is_not_opened_to_append(run, monkeypatch):
    """Windows' console refuses that."""
    modes = []

    def recording(target, mode, **options):
        modes.append(mode)
        return open(target, mode, **options)

    monkeypatch.setattr(files, "open", recording, raising=False)
    assert len(run("reduce", write_table("t.csv", correlated(9, 2))).rows) == 10
    assert modes == ["wb"]

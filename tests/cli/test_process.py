"""The real command: pipes, signals, terminals and start-up."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, SAMPLES, shell, spawn
from helpers import correlated, lapack, write, write_table

import pcatool
from pcatool.cli.commands import COMMANDS

POINTS = SAMPLES / "testSet.txt"


def test_the_main_job():
    outcome = spawn("reduce", POINTS, "-k", 1)
    variances, scores = lapack(np.loadtxt(POINTS))
    np.testing.assert_allclose(outcome.numbers(header=False), scores[:, :1], atol=1e-12)
    retained = f"{variances[0] / variances.sum():.2%}"
    counts = "1,000 rows, 2 features, 0 labels"
    assert outcome.err == f"{counts}; k = 1, {retained} of the variance retained\n"
    assert spawn("reduce", POINTS, "-q").err == ""


def test_a_file_and_every_kind_of_pipe_give_the_same_bytes():
    write_table("t.csv", correlated(40_000, 4))
    script = """
        set -e; mkfifo in out
        pcatool reduce t.csv > a
        cat t.csv | pcatool reduce > b
        pcatool reduce <(gzip -1 < t.csv) -o /dev/stdout > c
        pcatool reduce - -o >(cat > d) < t.csv; wait $!
        cat t.csv > in & cat out > e & pcatool reduce in -o out; wait
    """
    assert shell(script).code == 0
    assert len({Path(name).read_bytes() for name in "abcde"}) == 1


def test_piped_variances_are_tsv():
    outcome = spawn("explain-variance", stdin=(SAMPLES / "plants.csv").read_bytes())
    assert outcome.out.startswith("component\tvariance\tratio\tcumulative\nPC1\t")


def test_a_closed_pipe_is_silent_and_loses_no_side_file():
    np.save("t.npy", correlated(100_000, 4))
    outcome = shell("pcatool reduce t.npy --basis basis.csv | head -1")
    assert (outcome.code, outcome.err) == (0, "")
    assert len(Path("basis.csv").read_text().splitlines()) == 5


def test_a_full_standard_output_is_an_error():
    shell(f"pcatool reduce {POINTS} > /dev/full").fails(1, "standard output")


def test_redirections_that_would_harm_the_input_are_refused():
    before = Path(write_table("t.csv", correlated(9, 2))).read_text()
    shell("pcatool reduce -o t.csv < t.csv").fails(2, "input")
    shell("pcatool reduce t.csv >> t.csv").fails(2, "input")
    assert Path("t.csv").read_text() == before


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_partial_file(number, code):
    spawn("reduce", POINTS, "--save-model", "m.npz")
    call = [*COMMAND, "transform", "m.npz", "-o", write("s.csv", "old")]
    with subprocess.Popen(call, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        for _ in range(200):
            process.stdin.write(POINTS.read_bytes())
        process.stdin.flush()
        process.send_signal(number)
        assert (process.wait(30), process.stderr.read()) == (code, b"")
    assert sorted(os.listdir()) == ["m.npz", "s.csv"]
    assert Path("s.csv").read_text() == "old"


@pytest.mark.parametrize(
    "options",
    [["-k", "0"], ["-k", "1", "--variance", "0.9"], ["--variance", "95"], ["--backend", "qr"],
     ["--memory", "lots"], ["--ddof", "2"], ["-d", "ab"], ["--encoding", "rot13"], ["--what"]],
)  # fmt: skip
def test_a_wrong_call_exits_2(run, options):
    run("reduce", POINTS, *options).fails(2)


def test_too_large_a_k_states_the_maximum(run):
    run("reduce", POINTS, "-k", 3).fails(1, "maximum", "-k 2")
    run("reduce", "absent.csv").fails(1, "absent.csv")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(run, command):
    assert f"pcatool {command} " in run(command, "-h").out.split("Examples:")[1]
    assert command in run("-h").out


def test_no_commands_summary_is_cut_short(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "..." not in run("-h").out.split("Commands:")[1]


@pytest.mark.parametrize("word", ["pca", POINTS])
def test_a_newcomers_first_guess_leads_to_reduce(run, word):
    run(word).fails(2, "pcatool reduce FILE")


@pytest.mark.parametrize(("name", "flag"), [("p.png", "--plot"), ("r.html", "--report")])
def test_a_picture_or_page_as_the_main_result_names_its_option(run, name, flag):
    run("reduce", POINTS, "-o", name).fails(2, f"Give {flag} {name}")


@pytest.mark.parametrize("call", [["inspect"], ["explain-variance", "--json"]])
def test_text_is_not_written_under_another_formats_name(run, call):
    for name in ("r.xlsx", "r.parquet", "r.pdf"):
        run(*call, POINTS, "-o", name).fails(2, name, ".json")
    assert os.listdir() == []
    assert all(run(*call, POINTS, "-o", name).code == 0 for name in ("r.log", "r.csv"))
    assert run(call[0], POINTS, "-o", "r.json").code == 0
    assert json.loads(Path("r.json").read_text())["rows"] == 1000


def test_the_summary_says_that_gaps_were_filled(run):
    call = ("--missing", "mean", "-k", 1)
    assert "filled" in run("reduce", write("g.csv", "a,b\n1.5,2\n3,\n4,7\n2,3\n"), *call).err
    assert "filled" not in run("reduce", POINTS, *call).err


@pytest.mark.parametrize("call", [["transform"], ["outliers", "--model"]])
def test_a_picture_does_not_change_the_summary_of_new_rows(run, call):
    run("reduce", SAMPLES / "plants.csv", "--scale", "-k", 2, "--save-model", "m.npz")
    call = [*call, "m.npz", SAMPLES / "new_plants.csv"]
    assert run(*call, "--plot", "p.svg") == run(*call)


def test_a_terminal_gets_the_loadings_of_a_covariance_once():
    path = write_table("c.csv", np.corrcoef(correlated(80, 5).T))
    shown = on_terminal("factor", path, "--matrix", "covariance", "-k", 1)
    assert shown.count("communality") == 1
    assert "uniqueness" in shown


def test_version_and_completion():
    assert spawn("--version").out == f"pcatool {pcatool.__version__}\n"
    words = {
        "_PCATOOL_COMPLETE": "complete_bash",
        "COMP_WORDS": "pcatool reduce --wh",
        "COMP_CWORD": "2",
    }
    assert spawn(env={**os.environ, **words}).out.split() == ["--where", "--whiten"]


@pytest.mark.parametrize(
    "call", [["reduce", "--out-dir", "d"], ["outliers"], ["factor", "-k", "2"], ["ica"]]
)
def test_a_small_run_imports_nothing_heavy(call):
    table = SAMPLES / ("signals.csv" if call == ["ica"] else "plants.csv")
    outcome = spawn(*call, table, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in outcome.err.splitlines()}
    assert outcome.code == 0
    assert "numpy" in imported
    assert not imported & {"scipy", "pyarrow", "matplotlib", "dask", "pandas", "rich"}


def on_terminal(*arguments, stdin=subprocess.DEVNULL, **environment):
    reader, writer = pty.openpty()
    base = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {
        "TERM": "xterm",
        "PYTHONUTF8": "1",
    }
    call = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(call, stdin=stdin, stdout=writer, stderr=writer, env=base | environment):
        os.close(writer)
        shown = b""
        with suppress(OSError):
            while data := os.read(reader, 65536):
                shown += data
    os.close(reader)
    return shown.decode()


def test_a_terminal_gets_bars_and_rules_and_colour_unless_refused():
    shown = on_terminal("explain-variance", SAMPLES / "plants.csv", "--scale")
    assert all(
        text in shown for text in ("███", "\x1b[", "95% of the variance", "kaiser", "broken-stick")
    )
    assert "\x1b" not in on_terminal("explain-variance", SAMPLES / "plants.csv", NO_COLOR="1")


@pytest.mark.parametrize("command", ["reduce", "loadings", "inspect", "outliers"])
def test_control_codes_in_labels_do_not_reach_a_terminal(command):
    table = write("t.csv", "n,\x1b]0;[red]a\x07,b\n\x1b[2Jx,100,2\ny,300,1\nz,900,7\n")
    shown = on_terminal(command, table, NO_COLOR="1")
    assert "[red]a" in shown
    assert "\x1b" not in shown


def test_long_work_shows_progress_on_a_terminal():
    slow = "import time; print('1 2\\n3 5\\n4 1', flush=True); time.sleep(3)"
    with subprocess.Popen([sys.executable, "-c", slow], stdout=subprocess.PIPE) as source:
        assert "reading" in on_terminal("reduce", stdin=source.stdout)


@pytest.mark.parametrize("files", [[], ["t.csv", "t.csv", "-"]])
def test_transform_answers_each_row_while_the_pipe_is_open(files):
    table = correlated(50, 3)
    spawn("reduce", write_table("t.csv", table), "-k", 1, "--save-model", "m.npz")
    header, *rows = Path("t.csv").read_bytes().splitlines(keepends=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    call = ["timeout", "20", *COMMAND, "transform", "m.npz", "--threads", "3", *files]
    with subprocess.Popen(call, **pipes) as process:
        process.stdin.write(header)
        time.sleep(1)
        for index, expected in enumerate(lapack(table)[1][:5, 0]):
            process.stdin.write(rows[index])
            if not index:
                assert process.stdout.readline() == b"PC1\n"
                for _ in rows * files.count("t.csv"):
                    process.stdout.readline()
            assert float(process.stdout.readline()) == pytest.approx(expected)
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize(
    "words",
    [
        "reduce t.csv -k2 --no-center -qT --na -1 --na=x -l a -l b --scale-by=sd u.csv",
        "reduce -o - - --header --no-header -k 1 -k 2 --title --scale",
        "transform m.npz --missing mean t.csv",
        "reconstruct m.npz",
    ],
)
def test_a_plain_call_is_split_as_typer_splits_it(run, monkeypatch, words):
    calls = []

    def note(command, typed, arguments):
        given = {name: value for name, value in typed.items() if value not in (None, [], ())}
        calls.append((given, {name: value or [] for name, value in arguments.items()}))
        return 0

    monkeypatch.setattr("pcatool.cli.command.Command.run", note)
    run(*words.split())
    monkeypatch.setattr("pcatool.cli.plain_call.split_call", lambda *_: None)
    run(*words.split())
    assert calls[0] == calls[1]


@pytest.mark.parametrize(
    "words", ["reduce t.csv --white", "reduce t.csv -k", "transform", "reduce --scale=1"]
)
def test_a_call_that_is_not_plain_is_explained(run, words):
    outcome = run(*words.split())
    assert outcome.code == 2
    assert "Error" in outcome.err

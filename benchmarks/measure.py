"""Time and peak memory of a command, from a small parent: a child inherits its parent's peak."""

import os
import subprocess
import sys
import time

PCATOOL = os.path.join(os.path.dirname(sys.executable), "pcatool")
START_UP = [sys.executable, "-c", "import numpy, typer; typer.run(lambda: None)"]
# A run this long hardly swings, and is made only once.
LONG_SECONDS = 12
# These force an older, slower BLAS kernel on some machines.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def clean_environment():
    return {name: value for name, value in os.environ.items() if name not in UNSET}


def measure(command, piped=None, limit=60):
    """Seconds and MB, or None for a run that takes over `limit` seconds."""
    call = [sys.executable, "-S", __file__, str(limit), str(piped or ""), *map(str, command)]
    done = subprocess.run(call, env=clean_environment(), capture_output=True, text=True)
    seconds, megabytes, status = map(float, done.stdout.split())
    if seconds >= limit:
        return None
    if status:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
    return seconds, megabytes


def medians(calls, runs, warm=None):
    """Seconds and MB of each of the named calls, made in turn. `warm` is read before each."""
    from statistics import median

    found = {name: [] for name in calls}
    for turn in range(runs):
        for name in list(calls)[:: -1 if turn % 2 else 1]:
            if not (found[name] and found[name][0][0] > LONG_SECONDS):
                if warm:
                    subprocess.run(["cat", warm], stdout=subprocess.DEVNULL, check=True)
                found[name].append(measure(calls[name], limit=300))
    return {name: list(map(median, zip(*each, strict=True))) for name, each in found.items()}


def _run(limit, piped, *command):
    import signal

    start = time.perf_counter()
    source = (
        subprocess.Popen(["cat", piped], stdout=subprocess.PIPE).stdout
        if piped
        else subprocess.DEVNULL
    )
    child = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child.pid, signal.SIGKILL))
    signal.alarm(int(limit))
    _, status, usage = os.wait4(child.pid, 0)
    print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, status)


if __name__ == "__main__":
    _run(*sys.argv[1:])

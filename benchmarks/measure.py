"""Time and peak memory of a command, from a small parent: a child inherits its parent's peak."""

import os
import subprocess
import sys
import time

# These force an older, slower BLAS kernel on some machines.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def measure(command, piped=None, limit=60):
    """Seconds and MB, or None for a run that takes over `limit` seconds."""
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    call = [sys.executable, "-S", __file__, str(limit), str(piped or ""), *map(str, command)]
    done = subprocess.run(call, env=environment, capture_output=True, text=True)
    seconds, megabytes, status = map(float, done.stdout.split())
    if seconds >= limit:
        return None
    if status:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
    return seconds, megabytes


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

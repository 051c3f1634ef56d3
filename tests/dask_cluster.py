"""A real scheduler and real worker processes, all bound to 127.0.0.1."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class Dask(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        announcement = folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", announcement)
        deadline = time.monotonic() + 60
        while not (announcement.exists() and announcement.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        self.address = json.loads(announcement.read_text())["address"]

    def start(self, *arguments, setup="pass"):
        program = f"import sys; {setup}; from dask.__main__ import main; main()"
        call = [sys.executable, "-c", program, *map(str, arguments), *LOOPBACK]
        process = self.enter_context(
            subprocess.Popen(call, cwd=self.folder, stderr=subprocess.DEVNULL)
        )
        self.callback(process.kill)
        return process

    def workers(self, count, setup="pass"):
        from distributed import Client

        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
        started = [self.start("worker", self.address, *options, setup=setup) for _ in range(count)]
        with Client(self.address) as client:
            client.wait_for_workers(count, timeout=60)
        return started

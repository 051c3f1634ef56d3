"""A scheduler that is there, workers that can do the job, and waiting that cannot hang."""

from __future__ import annotations

import logging
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pcatool import __version__
from pcatool.errors import PcaError, import_extra, listed
from pcatool.system.job import Job

_CONNECT_SECONDS = 4
_NO_WORKER_SECONDS = 6


class Cluster:
    def __init__(self, job: Job) -> None:
        distributed = import_extra("distributed", "cluster", "--cluster runs on Dask")
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        self.address = job.cluster
        try:
            self.client: Any = distributed.Client(
                self.address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, ImportError):
            raise PcaError(
                f"cannot reach a Dask scheduler at {self.address}.\n"
                "Start one with `dask scheduler`, and give --cluster the address that it prints."
            ) from None
        job.callback(self._close)
        self.threads = self._workers()
        self._check_workers()

    def ship(self, function: Callable[..., Any]) -> Any:
        """Send `function` once, for any number of `call`s."""
        import cloudpickle

        return self.client.submit(bytes, cloudpickle.dumps(function), pure=False)

    def call(self, shipped: Any, *arguments: Any) -> Any:
        """A future of the shipped function. Only the workers need to know pcatool."""

        def unpack_and_call(packed: bytes, *arguments: Any) -> Any:
            import pickle

            return pickle.loads(packed)(*arguments)

        return self.client.submit(unpack_and_call, shipped, *arguments, pure=False)

    def result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                self._workers()
            except PcaError:
                raise
            except Exception as error:  # a lost scheduler, or a task that kills every worker
                raise self._failure(error) from None

    def _workers(self) -> dict[str, int]:
        """Each worker's thread count. A worker that has just died is given time to restart."""
        deadline = time.monotonic() + _NO_WORKER_SECONDS
        while True:
            try:
                threads: dict[str, int] = self.client.nthreads(callback_timeout=30)
            except Exception as error:
                raise self._failure(error) from None
            if threads:
                return threads
            if time.monotonic() > deadline:
                raise PcaError(
                    f"the scheduler at {self.address} has no workers.\n"
                    f"Start some with `dask worker {self.address}`."
                )
            time.sleep(0.2)

    def _check_workers(self) -> None:
        def version() -> str:
            import pcatool

            return pcatool.__version__

        versions = self.client.run(version, on_error="return")
        unfit = [
            address
            for address, found in versions.items()
            if found != __version__ and not isinstance(found, OSError)
        ]
        if unfit:
            raise PcaError(
                f"pcatool {__version__} is not installed on the worker {listed(unfit, 3)}.\n"
                "Install the same version on every worker."
            )

    def _failure(self, error: Exception) -> PcaError:
        return PcaError(
            f"the cluster at {self.address} failed: {type(error).__name__}: {str(error)[:200]}\n"
            "See the scheduler's and workers' logs; if workers ran out of memory, lower --memory."
        )

    def _close(self) -> None:
        with suppress(Exception):
            self.client.close(timeout=2)

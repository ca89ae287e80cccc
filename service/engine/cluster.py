"""Fits on a Dask cluster. They are pure, so one that the cluster loses is simply run again."""

import logging
import pickle
from concurrent.futures import Future
from contextlib import suppress
from functools import cache

from threadpoolctl import threadpool_limits

from driftline.models.fits import describe
from driftline.models.learner import Fitted, Job
from driftline.models.release import code_version
from driftline.service.engine.fit_process import FitProcesses
from driftline.service.store.errors import CannotOpen

logger = logging.getLogger("driftline.engine")

_CONNECT_S = 30
_CHECK_S = 2


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise CannotOpen("A cluster needs Dask: install driftline's `cluster` extra.") from None
        try:
            self._client = Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise CannotOpen(f"The Dask scheduler cannot be reached: {error}") from None

    def run(self, job: Job, timeout_s: float | None, wanted: Future) -> Fitted | str | None:
        """The job's result, or why it failed; None if the cluster cannot run it just now."""
        try:
            if self._has_workers():
                task = self._client.submit(_run, pickle.dumps(job, 5), timeout_s, code_version(), pure=False)
                while not wanted.cancelled() and self._has_workers():
                    with suppress(TimeoutError):
                        return pickle.loads(task.result(timeout=_CHECK_S))
            reason = "it has no worker"
        except Exception as error:
            reason = describe(error)
        if not wanted.cancelled():
            logger.warning("A fit runs here and not on the cluster: %s", reason)
        return None

    def close(self) -> None:
        self._client.close()

    def _has_workers(self) -> bool:
        return self._client.status == "running" and bool(self._client.nthreads())


@cache
def _processes() -> FitProcesses:
    return FitProcesses()


@cache
def _single_threaded() -> None:
    threadpool_limits(1)


def _run(job: bytes, timeout_s: float | None, expected: str) -> bytes:
    """On a worker. Other code there could give other predictions."""
    if code_version() != expected:
        raise RuntimeError("the worker has another release of driftline or of a library")
    _single_threaded()
    outcome = pickle.loads(job)() if timeout_s is None else _processes().run(job, timeout_s, Future())
    return pickle.dumps(outcome, 5)

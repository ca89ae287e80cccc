"""Where members are trained: in a thread, in a process that can be killed, or on a cluster."""

import os
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from driftline.models.errors import NotFound
from driftline.models.fits import Fit, describe
from driftline.models.learner import Fitted
from driftline.service.engine.cluster import Cluster
from driftline.service.engine.fit_process import FitProcesses, Mishap
from driftline.service.engine.options import Options
from driftline.service.store import verdicts
from driftline.service.store.catalog import Catalog
from driftline.service.store.errors import Unavailable
from driftline.service.store.verdicts import Verdict

Result = TypeVar("Result")

_CLUSTER_FITS = 64
_PATIENCE = 4  # a fit that has ended in time elsewhere gets so many times as long


class _Unwanted(BaseException):
    """The fit was cancelled or the service is stopping, which is no failure of its member."""


class Fitter:
    """A fit's future gives its result, or else why it failed.

    Whether a fit outside the kernels ends in time is chance. So the first outcome is written to
    the database, and each replay and replica goes by it.
    """

    def __init__(self, catalog: Catalog, options: Options) -> None:
        self._catalog, self._timeout_s = catalog, options.fit_timeout_s
        self._cluster = Cluster(options.cluster) if options.cluster else None
        self._processes = FitProcesses()
        self._closed = threading.Event()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # Learning waits for a policy's fit, so that never queues behind an admin's, or behind one that hangs.
        # With more threads than cores, a chunk's quick fit need not wait for the end of a long one.
        self._pools = {
            (compiled, by_admin): ThreadPoolExecutor(
                _CLUSTER_FITS if self._cluster else cores + 2, "driftline-fit"
            )
            for compiled in (False, True)
            for by_admin in (False, True)
        }

    def submit(self, origin: "Origin", fit: Fit) -> Future[Any]:
        # It stays pending until it has a result, so that it can be cancelled while it runs.
        future = Future[Any]()

        def run() -> None:
            with suppress(InvalidStateError, _Unwanted):
                if not future.cancelled():
                    future.set_result(self._outcome(origin, fit, future))

        self._pools[fit.compiled, fit.live_at is None].submit(run)
        return future

    def close(self) -> None:
        self._closed.set()
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)
        self._processes.close()
        if self._cluster:
            self._cluster.close()

    def _outcome(self, origin: "Origin", fit: Fit, future: Future) -> Fitted | str:
        if fit.compiled:
            return self._run(fit, None, future)
        if (first := self._insist(lambda: self._verdict(origin, fit), future)) is None:
            outcome = self._run(fit, self._timeout_s, future)
            own = Verdict(fit.id, origin.position, str(outcome) if isinstance(outcome, Mishap) else None)
            first = self._insist(lambda: self._give(origin, own), future)
            if first.failure is None and own.failure is None:
                return outcome
        return first.failure or self._run(fit, _PATIENCE * self._timeout_s, future)

    def _verdict(self, origin: "Origin", fit: Fit) -> Verdict | None:
        with self._catalog.database.read() as connection:
            return verdicts.find(connection, origin.ensemble_id, fit.id)

    def _give(self, origin: "Origin", own: Verdict) -> Verdict:
        """The verdict that stands. A state from before an undo or a deletion binds no other."""
        with suppress(NotFound), self._catalog.change(origin.log_id) as transaction:
            if transaction.log.record(origin.ensemble_id) and transaction.log.epoch == origin.epoch:
                verdicts.add(transaction.connection, origin.ensemble_id, [own])
                return verdicts.find(transaction.connection, origin.ensemble_id, own.fit) or own
        return own

    def _run(self, fit: Fit, timeout_s: float | None, future: Future) -> Fitted | str:
        try:
            if self._cluster and (outcome := self._cluster.run(fit.job, timeout_s, future)) is not None:
                return outcome
            self._check_wanted(future)
            if timeout_s is None:
                return fit.job()
            return self._processes.run(pickle.dumps(fit.job, 5), timeout_s, future)
        except Exception as error:
            return describe(error)

    def _insist(self, query: Callable[[], Result], future: Future) -> Result:
        while True:
            self._check_wanted(future)
            with suppress(Unavailable):
                return query()
            self._closed.wait(0.5)

    def _check_wanted(self, future: Future) -> None:
        if self._closed.is_set() or future.cancelled():
            raise _Unwanted


@dataclass
class Origin:
    """The executor of one state's fits. They see no entry after `position`."""

    fitter: Fitter
    log_id: int
    ensemble_id: int
    epoch: int
    position: int

    def submit(self, fit: Fit) -> Future[Any]:
        return self.fitter.submit(replace(self), fit)

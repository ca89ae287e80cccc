"""Fits that are under way, and where they run."""

from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from driftline.models.learner import Fitted, Job


@dataclass(eq=False)
class Fit:
    """One member's training. A policy's goes live at row `live_at`; an admin's at its `GoLive`.

    `job` is pure and picklable, so it may run in any thread or process, and more than once.
    """

    id: str
    member: str
    job: Job
    live_at: int | None
    compiled: bool
    quiet: bool = False
    future: "Future[Fitted | str] | None" = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"future": None}


class Executor(Protocol):
    def submit(self, fit: Fit) -> "Future[Fitted | str]":
        """Run `fit.job()` somewhere. The future may give, as text, why that failed."""


class Fits:
    """At most one pending fit a member. With no executor, a fit runs when its result is needed."""

    def __init__(self) -> None:
        self._pending: dict[str, Fit] = {}
        self._executor: Executor | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_executor": None}

    def __iter__(self) -> Iterator[Fit]:
        return iter(list(self._pending.values()))

    def __len__(self) -> int:
        return len(self._pending)

    def of(self, member: str) -> Fit | None:
        return self._pending.get(member)

    def run_on(self, executor: Executor) -> None:
        """Use this executor from now on, also for the fits that a snapshot held."""
        self._executor = executor
        for fit in self:
            self._submit(fit)

    def start(self, fit: Fit) -> None:
        self.cancel(fit.member)
        self._pending[fit.member] = fit
        self._submit(fit)

    def cancel(self, member: str) -> None:
        fit = self._pending.pop(member, None)
        if fit and fit.future:
            fit.future.cancel()

    def ready(self, fit: Fit) -> bool:
        return fit.future is None or fit.future.done()

    def take(self, fit: Fit) -> Fitted | str:
        """The fit's result, or why it failed. Waits if it is not `ready`."""
        try:
            return fit.future.result() if fit.future else fit.job()
        except Exception as error:
            return describe(error)
        finally:
            self.cancel(fit.member)

    def _submit(self, fit: Fit) -> None:
        if self._executor and fit.future is None:
            fit.future = self._executor.submit(fit)


def describe(error: BaseException) -> str:
    """A member's exception as one short line."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]

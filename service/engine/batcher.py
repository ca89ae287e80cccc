"""Handling requests that arrive together as one: a commit or a learner call costs about the same for many."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from driftline.models.rows import Rows
from driftline.service.engine.runtime import Runtime
from driftline.service.store.errors import Overloaded, Unavailable

Request = TypeVar("Request")
Reply = TypeVar("Reply")

GROUP_CELLS = 65_536  # past this, a group saves nothing and delays its first request
SMALL_CELLS = 4096  # a group of fewer costs little more than one request does
GATHER_S = 0.005  # the longest that requests which keep coming put a group off
ABSENT_S = 0.001  # after this long with no request, those that were expected are not coming


@dataclass
class _Queue(Generic[Request, Reply]):
    waiting: deque[tuple[Request, int, "asyncio.Future[Reply]"]] = field(default_factory=deque)
    cells: int = 0
    task: asyncio.Task | None = None
    expected: int = 0
    complete: asyncio.Event = field(default_factory=asyncio.Event)  # as many wait as were expected

    async def gather(self) -> None:
        """Let the event loop take in requests for as long as they keep coming."""
        loop = asyncio.get_running_loop()
        until = loop.time() + GATHER_S
        while self.cells < GROUP_CELLS and loop.time() < until:
            if (before := len(self.waiting)) < self.expected:
                self.complete.clear()
                timer = loop.call_later(ABSENT_S, self.complete.set)
                await self.complete.wait()
                timer.cancel()
            else:
                await asyncio.sleep(0)  # in one turn a request is read,
                await asyncio.sleep(0)  # and in the next its route runs
            if len(self.waiting) == before:
                return


class Batcher(Generic[Request, Reply]):
    """A bounded queue for each ensemble name. `handle` gives each request of a group its reply or its error.

    A lone client never waits for company. Several that each send again once they are answered
    fall into two groups that take turns. Where a group costs a commit, it pays to be `patient`:
    those that wait do so a little longer, for as many others as were just answered.
    """

    def __init__(
        self,
        runtime: Runtime,
        handle: Callable[[str, list[Request]], Awaitable[Sequence[Reply | Exception]]],
        *,
        patient: bool = False,
    ) -> None:
        self._runtime, self._handle, self._patient = runtime, handle, patient
        self._queues: dict[str, _Queue[Request, Reply]] = {}

    async def submit(self, name: str, request: Request, cells: int) -> Reply:
        if (queue := self._queues.get(name)) is None:
            queue = self._queues[name] = _Queue()
            queue.task = self._runtime.spawn(self._drain(name, queue))
        elif (
            len(queue.waiting) >= self._runtime.options.max_queued or queue.cells > self._runtime.limits.cells
        ):
            raise Overloaded(
                f"Too many requests are waiting for the ensemble {name[:100]!r}: try again soon."
            )
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        queue.waiting.append((request, cells, reply))
        queue.cells += cells
        if len(queue.waiting) == queue.expected:
            queue.complete.set()
        return await reply

    async def finish(self, timeout_s: float) -> None:
        if tasks := [queue.task for queue in self._queues.values() if queue.task]:
            await asyncio.wait(tasks, timeout=timeout_s)

    async def _drain(self, name: str, queue: _Queue[Request, Reply]) -> None:
        group: list[tuple[Request, int, asyncio.Future[Reply]]] = []
        try:
            await queue.gather()
            while queue.waiting:
                group = [queue.waiting.popleft()]
                cells = group[0][1]
                while queue.waiting and cells + queue.waiting[0][1] <= GROUP_CELLS:
                    group.append(queue.waiting.popleft())
                    cells += group[-1][1]
                queue.cells -= cells
                try:
                    results = await self._handle(name, [request for request, _, _ in group])
                except Exception as error:
                    results = [error] * len(group)
                for (_, _, reply), result in zip(group, results, strict=True):
                    _settle(reply, result)
                busy = len(group) + len(queue.waiting)
                queue.expected = busy if self._patient and busy > 1 and cells < SMALL_CELLS else 0
                if queue.waiting or queue.expected:
                    await queue.gather()
        finally:
            del self._queues[name]
            for _, _, reply in [*group, *queue.waiting]:
                if not reply.done():
                    reply.set_exception(Unavailable("The service is stopping: send the request again."))


def cells(rows: Rows) -> int:
    """A measure of the work and the memory that rows take."""
    return rows.size * (len(rows.x) + 4)


def _settle(reply: asyncio.Future, result: object) -> None:
    if reply.done():  # its caller has left
        return
    if isinstance(result, Exception):
        reply.set_exception(result)
    else:
        reply.set_result(result)

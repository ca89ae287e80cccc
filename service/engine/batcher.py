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


@dataclass
class _Queue(Generic[Request, Reply]):
    waiting: deque[tuple[Request, int, "asyncio.Future[Reply]"]] = field(default_factory=deque)
    cells: int = 0
    task: asyncio.Task | None = None


class Batcher(Generic[Request, Reply]):
    """A bounded queue for each ensemble name. Nothing waits for company: a group is whatever came
    while the one before it was handled. `handle` gives each request its reply or its error."""

    def __init__(
        self,
        runtime: Runtime,
        handle: Callable[[str, list[Request]], Awaitable[Sequence[Reply | Exception]]],
    ) -> None:
        self._runtime, self._handle = runtime, handle
        self._queues: dict[tuple[str, bool], _Queue[Request, Reply]] = {}

    async def submit(self, name: str, request: Request, cells: int, *, aside: bool = False) -> Reply:
        """Requests that go `aside` have a queue of their own, so the others do not wait for them."""
        if (queue := self._queues.get((name, aside))) is None:
            queue = self._queues[name, aside] = _Queue()
            queue.task = self._runtime.spawn(self._drain(name, aside, queue))
        elif (
            len(queue.waiting) >= self._runtime.options.max_queued or queue.cells > self._runtime.limits.cells
        ):
            raise Overloaded(
                f"Too many requests are waiting for the ensemble {name[:100]!r}: try again soon."
            )
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        queue.waiting.append((request, cells, reply))
        queue.cells += cells
        return await reply

    async def finish(self, timeout_s: float) -> None:
        if tasks := [queue.task for queue in self._queues.values() if queue.task]:
            await asyncio.wait(tasks, timeout=timeout_s)

    async def _drain(self, name: str, aside: bool, queue: _Queue[Request, Reply]) -> None:
        group: list[tuple[Request, int, asyncio.Future[Reply]]] = []
        try:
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
        finally:
            del self._queues[name, aside]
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

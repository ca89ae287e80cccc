"""What the parts of an engine share: the database, its threads and its background tasks.

Coordination happens on the event loop, and whatever blocks goes to a thread. No thread waits long
for another, so a small pool serves any number of ensembles.
"""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from typing import Any, TypeVar

from driftline.models.errors import Conflict, DriftlineError, InvalidInput, NotFound
from driftline.service.engine.fitting import Fitter
from driftline.service.engine.options import Options
from driftline.service.store.catalog import Catalog, Log, Record, Transaction
from driftline.service.store.database import Database
from driftline.service.store.errors import Unavailable

Result = TypeVar("Result")
Json = dict[str, Any]

logger = logging.getLogger("driftline.engine")

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
_THREADS = 12


class Runtime:
    def __init__(self, options: Options, on_event: Callable[[str, Json], None] | None) -> None:
        self.options, self.limits, self.on_event = options, options.limits, on_event
        self.database = Database(options.database)
        self.catalog = Catalog(self.database)
        try:
            self.fitter = Fitter(self.catalog, options)
        except BaseException:
            self.database.close()
            raise
        self._waiting_threads = ThreadPoolExecutor(_THREADS, "driftline-database")
        self._working_threads = ThreadPoolExecutor(_THREADS, "driftline-models")
        self._tasks: set[asyncio.Task] = set()

    async def blocking(self, call: Callable[..., Result], *args: Any) -> Result:
        """Run something that waits for the database."""
        return await asyncio.get_running_loop().run_in_executor(self._waiting_threads, call, *args)

    async def compute(self, call: Callable[..., Result], *args: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._working_threads, call, *args)

    async def read(self, query: Callable[..., Result], *args: Any) -> Result:
        """Call `query(connection, *args)`."""
        return await self.blocking(_within, self.database.read, query, args)

    async def write(self, query: Callable[..., Result], *args: Any) -> Result:
        """Call `query(connection, *args)` in a transaction."""
        return await self.blocking(_within, self.database.write, query, args)

    async def change(self, log: Log, edit: Callable[[Transaction], Result]) -> tuple[Log, Result]:
        """Call `edit` under the log's lock. Returns the log as it was committed, too."""

        def run() -> tuple[Log, Result]:
            with self.catalog.change(log.id) as transaction:
                result = edit(transaction)
            return transaction.log, result

        return await self.blocking(run)

    @asynccontextmanager
    async def claim(self, key: int) -> AsyncIterator[bool]:
        claim = self.database.claim(key)
        mine = await self.blocking(claim.__enter__)
        try:
            yield mine
        finally:
            with suppress(Unavailable):  # the claim went with its connection
                await self.blocking(claim.__exit__, None, None, None)

    async def look_up(self, key: str | int) -> Log | None:
        """The log with this id or ensemble name, as it is now."""
        if log := self.catalog.known(key):
            return log
        if isinstance(key, str) and not _NAME.fullmatch(key):
            return None
        return await self.blocking(self.catalog.find, key)

    async def find(self, name: str) -> tuple[Log, Record]:
        log = await self.look_up(name)
        if log is None or (record := log.named(name)) is None:
            raise no_such(name)
        return log, record

    async def refreshed(self, log: Log) -> Log:
        if (now := await self.look_up(log.id)) is None:
            raise NotFound("The ensemble has just been deleted.")
        return now

    def spawn(self, work: Coroutine[Any, Any, Result]) -> "asyncio.Task[Result]":
        task = asyncio.get_running_loop().create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def uninterrupted(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Go on with `work` even if the caller is cancelled, which would free a lock under a thread."""
        return await asyncio.shield(self.spawn(work))

    async def cancel_tasks(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)

    def close(self) -> None:
        self.fitter.close()
        self._working_threads.shutdown(wait=False, cancel_futures=True)
        self._waiting_threads.shutdown(cancel_futures=True)
        self.database.close()

    def _ended(self, task: asyncio.Task) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, DriftlineError):
            logger.error("A background task failed.", exc_info=error)


async def ended(future: Future) -> None:
    """Wait until a thread's future is done, however it ends."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: Future) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    await done.wait()


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"The ensemble name {name[:80]!r} must have 1 to 100 letters, digits or _ . - "
            "and start with a letter, a digit or _."
        )


def check_leads(log: Log, record: Record, what: str) -> None:
    if not record.leads:
        raise Conflict(f"{record.name!r} is a clone that follows {log.leader.name!r}: {what} there.")


def no_such(name: str) -> NotFound:
    return NotFound(f"There is no ensemble {name[:100]!r}.")


def _within(
    opened: Callable[[], AbstractContextManager], query: Callable[..., Result], args: tuple
) -> Result:
    with opened() as connection:
        return query(connection, *args)

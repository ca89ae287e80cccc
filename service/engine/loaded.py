"""A state in memory, which learns in steps so that predictions get in between."""

import asyncio
import pickle
import time
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np
from sqlalchemy import Connection

from driftline.models.errors import DriftlineError
from driftline.models.fits import Fit
from driftline.models.membership import Steps
from driftline.service.engine import views
from driftline.service.engine.backlog import Backlog, is_compiled
from driftline.service.engine.fitting import Origin
from driftline.service.engine.runtime import Json, Runtime, ended, logger
from driftline.service.engine.state import Effect, State
from driftline.service.store import checkpoints, journal, pickled
from driftline.service.store.catalog import Log
from driftline.service.store.entry import Entry
from driftline.service.store.errors import Unavailable

Result = TypeVar("Result")

TURN_S = 0.003  # learning goes on for this long before it lets a waiting reader in
LONGEST_TURN_S = 0.1
REPLAY_S = 1.5  # a checkpoint is due at a pause when a restart would spend this long on learning again,
BUSY_REPLAY_S = 5.0  # and this long if there is no pause,
SAVING_SHARE = 0.05  # unless checkpoints would take more than this share of the time
REPLAY_ENTRIES = 20_000
COPIED_PAGES = 1024  # with more changed pages than this, learning waits rather than double the memory
_UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError)  # as a plug-in may be


class Stale(Exception):
    """Retention has dropped entries that this state has not seen."""


class Loaded:
    """Its owner hands it entries in order, and any number of tasks may `read`."""

    def __init__(self, runtime: Runtime, id: int, state: State, log: Log) -> None:
        self.id, self.state, self.epoch = id, state, log.epoch
        self.broken = False
        self.backlog = Backlog(log)
        self.errors: dict[int, float] = {}  # on batches that came after the checkpoint
        self._saved_at = self._tried_at = state.position
        self._runtime = runtime
        self._floor = 0 if state.position else log.trimmed  # a fresh start makes do with what is kept
        self._lock = asyncio.Lock()
        self._readers = 0
        self._unchanging = asyncio.Lock()  # held by learning, and by a checkpoint while it copies
        self._unsaved_s = self._saving_s = self._rested_at = 0.0
        self._torn = False
        self.size_bytes, self._weighed_at = 0, -1
        self._gauges: tuple[int, Json] = -1, {}
        self._origin = Origin(runtime.fitter, log.id, id, log.epoch, state.position)
        state.ensemble.membership.fits.run_on(self._origin)

    @property
    def reach(self) -> int:
        """Its position once the backlog is learned."""
        return self.backlog.entries[-1].position if self.backlog.entries else self.state.position

    async def read(self, look: Callable[[State], Result], *, quick: bool = False) -> Result:
        """Look at the state while it is whole. What is `quick` is not worth the hop to a thread."""
        if not (quick and is_compiled(self.state.ensemble)):
            return await self._runtime.uninterrupted(self._read_in_thread(look))
        await self._enter()
        try:
            return look(self.state)
        finally:
            self._lock.release()

    async def read_aside(self, look: Callable[[State], Result], most_bytes: int) -> Result:
        """A long look, which holds up nobody if the state is small enough to copy."""
        twin = None
        with suppress(*_UNPICKLABLE):
            twin = await self.read(lambda state: pickled.copied(state, most_bytes))
        return await (self.read(look) if twin is None else self._runtime.compute(look, twin))

    async def weigh(self) -> None:
        """Bring `size_bytes` up to date, each time that the rows have grown by a quarter."""
        if (rows := self.state.ensemble.rows) > 1.25 * self._weighed_at:
            self._weighed_at = rows
            with suppress(*_UNPICKLABLE):
                self.size_bytes = await self.read(lambda state: pickled.size(_dump(state)))

    async def gauges(self) -> Json:
        """A scrape asks every ensemble, and most have not changed since the last."""
        if (position := self.state.position) != self._gauges[0]:
            self._gauges = position, await self.read(views.gauges)
        return self._gauges[1]

    async def next_page(self, log: Log, until: int) -> journal.Page:
        def fetch(connection: Connection) -> tuple[journal.Page, int]:
            # In this order, so that a page with batches missing is always found out.
            page = journal.page(connection, log.id, self.state.position, until)
            return page, journal.trimmed(connection, log.id)

        page, trimmed = await self._runtime.read(fetch)
        if trimmed > max(self.state.position, self._floor):
            raise Stale
        return page

    async def learn(self, log: Log, entries: Iterable[Entry], last: int) -> dict[int, Effect]:
        """Apply the entries up to position `last`. If that fails, the state is `broken` for good."""
        began, effects = time.perf_counter(), dict[int, Effect]()
        steps = self._steps(log, entries, effects)
        async with self._unchanging:
            self._origin.position = last
            try:
                while not await self._advance(steps):
                    pass
            except BaseException:
                self.broken = self._torn = True
                raise
            self.state.position = last
        self._unsaved_s += time.perf_counter() - began
        return effects

    @property
    def unsaved(self) -> bool:
        return self.state.position > self._saved_at and not self.broken

    def save_due(self, *, pause: bool = False) -> bool:
        costly = self._unsaved_s > max(REPLAY_S if pause else BUSY_REPLAY_S, self._saving_s / SAVING_SHARE)
        return self.unsaved and (costly or self.state.position - self._tried_at > REPLAY_ENTRIES)

    @property
    def rested(self) -> bool:
        """Whether one more checkpoint keeps them within their share of the time."""
        return time.perf_counter() >= self._rested_at

    def owe(self, seconds: float) -> None:
        """Count work that a replay would repeat, though learning did not wait for it."""
        self._unsaved_s += seconds

    async def save(self, log: Log) -> None:
        """Write a checkpoint. Learning stops while changed pages are copied, and
        predictions only while the objects around the arrays are pickled. Failing costs no row."""
        self._unsaved_s, self._tried_at = 0.0, self.state.position
        try:
            await self._save(log)
        except Exception as error:
            expected = isinstance(error, DriftlineError)
            logger.warning("A checkpoint was not written: %s", error, exc_info=not expected)
            self._saving_s = max(self._saving_s, 1.0)
        self._rested_at = time.perf_counter() + self._saving_s / SAVING_SHARE

    async def _save(self, log: Log) -> None:
        runtime = self._runtime
        add_pages = partial(runtime.blocking, checkpoints.add_pages, runtime.catalog, log.id, self.id)
        async with runtime.claim(checkpoints.writer_key(self.id)) as mine:
            if not mine:
                return
            stored = await runtime.read(checkpoints.stored_pages, self.id)
            async with self._unchanging:
                if self.broken:
                    return
                began, position, errors = time.perf_counter(), self.state.position, dict(self.errors)
                lists: dict[str, bytes] = {}
                some: list[tuple[bytes, bytes]]
                dumped = await self.read(_dump)
                self.size_bytes, pages = pickled.size(dumped), pickled.cut(dumped, stored, lists)
                while len(some := await runtime.compute(list, islice(pages, COPIED_PAGES))) == COPIED_PAGES:
                    await add_pages(some)
            await add_pages(some)
            checkpoint = checkpoints.Checkpoint(position, self.epoch, lists, errors)
            await runtime.blocking(checkpoints.save, runtime.catalog, log.id, self.id, checkpoint, stored)
        self._saved_at, self._saving_s = position, time.perf_counter() - began
        for at in errors:
            self.errors.pop(at, None)

    def drop(self) -> None:
        """Stop the fits of a state that will not learn again."""
        self.broken = True
        for fit in self.state.ensemble.membership.fits:
            if fit.future:
                fit.future.cancel()

    async def _advance(self, steps: Steps) -> bool:
        async with self._lock:
            done, fit = await self._runtime.compute(self._take_turn, steps)
        if fit and fit.future:
            await ended(fit.future)
        return done

    async def _enter(self) -> None:
        self._readers += 1
        try:
            await self._lock.acquire()
        finally:
            self._readers -= 1
        if self._torn:
            self._lock.release()
            raise Unavailable("The ensemble is being reloaded: send the request again.")

    async def _read_in_thread(self, look: Callable[[State], Result]) -> Result:
        await self._enter()
        try:
            return await self._runtime.compute(look, self.state)
        finally:
            self._lock.release()

    def _steps(self, log: Log, entries: Iterable[Entry], effects: dict[int, Effect]) -> Steps:
        yield from self.state.following(entries, log.record(self.id), log.schema, effects)
        for position, effect in effects.items():
            if (error := _mean_error(effect)) is not None:
                self.errors[position] = error

    def _take_turn(self, steps: Steps) -> tuple[bool, Fit | None]:
        """Whether the steps are at their end, and else the fit that they wait for, if any."""
        began = time.perf_counter()
        for fit in steps:
            # A quick fit is waited for here, since the way through the event loop takes three wake-ups.
            if fit and fit.future and (self._readers or wait([fit.future], TURN_S).not_done):
                return False, fit
            if time.perf_counter() - began > (TURN_S if self._readers else LONGEST_TURN_S):
                return False, None
        return True, None


def _dump(state: State) -> pickled.Pickled:
    members = {f"member {seat.id}": seat.model for seat in state.ensemble.membership.roster}
    return pickled.dump(members | {"ensemble": state})


def _mean_error(effect: Effect) -> float | None:
    errors = [error for learned, which in effect.learned for error in learned.errors[which].tolist()]
    scored = [error for error in errors if error < np.inf]
    return sum(error / len(scored) for error in scored) if scored else None

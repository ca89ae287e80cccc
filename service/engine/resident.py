"""One ensemble in this process: loading it, keeping it up with its log, and appending to that."""

import asyncio
import time
from collections.abc import Callable
from itertools import islice

from driftline.models import changes
from driftline.models.fits import Fit
from driftline.service.engine.backlog import Backlog
from driftline.service.engine.loaded import Loaded, Stale
from driftline.service.engine.replay import Replay
from driftline.service.engine.runtime import Runtime, ended, logger
from driftline.service.engine.state import Effect
from driftline.service.engine.views import timed
from driftline.service.store import journal
from driftline.service.store.catalog import Log, Transaction
from driftline.service.store.entry import Entry


class Resident:
    """Whoever holds `turn` may append, and follow the log. Predictions need no turn unless it lags."""

    def __init__(self, runtime: Runtime, id: int) -> None:
        self.id = id
        self.turn = asyncio.Lock()
        self.loaded: Loaded | None = None
        self._runtime = runtime
        self._loading: asyncio.Task[Loaded] | None = None
        self._following: asyncio.Task | None = None
        self._saving: asyncio.Task | None = None
        self._watched: dict[Fit, asyncio.Task] = {}
        # Positions that this process has written and not acknowledged. Nobody has a right to see them yet.
        self._unacknowledged = range(0)

    @property
    def busy(self) -> bool:
        tasks = (self._loading, self._following, self._saving)
        return self.turn.locked() or bool(self._watched) or any(map(_running, tasks))

    async def ready(self, log: Log, *, relearned: bool = False) -> Loaded:
        """A state that may serve. After an undo that is the old one, until a new one is there."""
        epoch = log.epoch if relearned else log.record(self.id).settled
        while True:
            loaded = self.loaded if self.loaded and not self.loaded.broken else None
            if (loaded is None or loaded.epoch < log.epoch) and not _running(self._loading):
                self._loading = self._runtime.spawn(self._load(log))
            if loaded and loaded.epoch >= epoch:
                return loaded
            assert self._loading
            await asyncio.shield(self._loading)

    async def current(self, log: Log) -> Loaded:
        """A state that reflects all that any client has been told is in this log."""
        while True:
            loaded, unseen = await self.ready(log), self._unacknowledged
            if loaded.state.position >= (unseen.start - 1 if log.head in unseen else log.head):
                return loaded
            if loaded.backlog.entries:
                await self._clear_backlog(loaded)
            else:
                await self._runtime.uninterrupted(self._catch_up(log))

    async def caught_up(self, log: Log, until: int) -> Loaded:
        """The state at this position or later. The caller holds the turn."""
        while (loaded := await self.ready(log)).state.position < until:
            if loaded.backlog.entries:
                await self._clear_backlog(loaded)
                continue
            try:
                page = await loaded.next_page(log, until)
            except Stale:
                loaded.drop()
                continue
            await self._learn(loaded, log, page, page.last)
        return loaded

    async def append(
        self,
        log: Log,
        write: Callable[[Transaction], list[Entry]],
        can_wait: Callable[[], bool] | None = None,
    ) -> tuple[Log, dict[int, Effect]]:
        """Commit the entries that `write` appends, and learn them. The caller holds the turn.

        Their effects are missing if `can_wait` let them join the backlog, or in the rare case that
        the state had to be loaded afresh.
        """

        def commit(transaction: Transaction) -> list[Entry]:
            head, entries = transaction.log.head, write(transaction)
            self._unacknowledged = range(head + 1, transaction.log.head + 1)
            return entries

        try:
            loaded = self.loaded  # one that an undo puts in its place may have learned the entries already
            log, entries = await self._runtime.change(log, commit)
            if not entries:
                return log, {}
            before, effects = log.head - len(entries), {}
            if loaded is None or loaded.broken or loaded.reach != before:
                loaded = await self.caught_up(log, before)
            if (
                loaded.reach == before
                and can_wait
                and can_wait()
                and await self._put_off(loaded, log, entries)
            ):
                return log, {}
            await self._clear_backlog(loaded)
            if loaded.state.position == before and not loaded.broken:
                effects = await self._learn_own(loaded, log, entries)
            await self.caught_up(log, log.head)
        finally:
            self._unacknowledged = range(0)
        return log, effects

    def follow(self, log: Log) -> asyncio.Task:
        """Catch up in the background."""
        if not _running(self._following):
            self._following = self._runtime.spawn(self._keep_up(log))
        assert self._following
        return self._following

    def watch(self, log: Log, fit: Fit) -> asyncio.Task:
        """A task that logs an admin's fit as live once it has ended. Replicas may all do so."""
        if fit not in self._watched:
            task = self._watched[fit] = self._runtime.spawn(self._go_live(log, fit))
            task.add_done_callback(lambda _: self._watched.pop(fit))
        return self._watched[fit]

    def tend(self, log: Log, *, pause: bool = False) -> None:
        """Start what the state is in need of: putting admins' fits live, and a checkpoint."""
        if (loaded := self.loaded) is None or loaded.broken:
            return
        for fit in loaded.state.ensemble.membership.fits:
            if fit.live_at is None:
                self.watch(log, fit)
        if loaded.save_due(pause=pause):
            self.save(log)

    def save(self, log: Log) -> asyncio.Task:
        if not _running(self._saving):
            self._saving = self._runtime.spawn(self._save(log))
        assert self._saving
        return self._saving

    def drop(self) -> None:
        if self.loaded:
            self.loaded.drop()
        self.loaded = None

    async def _put_off(self, loaded: Loaded, log: Log, entries: list[Entry]) -> bool:
        if loaded.backlog.add(log, entries, loaded.state.ensemble):
            return True
        await self._clear_backlog(loaded)
        return not loaded.broken and loaded.backlog.add(log, entries, loaded.state.ensemble)

    async def _clear_backlog(self, loaded: Loaded) -> None:
        """This takes no turn, so a prediction waits for the backlog alone and not for a writer."""

        async def learn(backlog: Backlog) -> None:
            try:
                await self._learn_own(loaded, backlog.log, backlog.entries)
            finally:
                loaded.backlog = Backlog(backlog.log)

        if (backlog := loaded.backlog).entries:
            backlog.learning = backlog.learning or self._runtime.spawn(learn(backlog))
            await asyncio.shield(backlog.learning)

    async def _learn_own(self, loaded: Loaded, log: Log, entries: list[Entry]) -> dict[int, Effect]:
        """The process that wrote an entry tells of its events, so each is told once."""
        seen = _event_count(loaded)
        effects = await self._learn(loaded, log, entries, entries[-1].position)
        self._announce(loaded, log, seen)
        return effects

    async def _save(self, log: Log) -> None:
        if self.loaded:
            await self._clear_backlog(self.loaded)
        if (loaded := self.loaded) and loaded.unsaved and loaded.epoch == log.epoch:
            await loaded.save(log)

    async def _keep_up(self, log: Log) -> None:
        while (await self.current(log)).state.position < (log := await self._runtime.refreshed(log)).head:
            if log.record(self.id).leads:  # its requests keep it current, and its backlog is to grow
                return

    async def _catch_up(self, log: Log) -> None:
        async with self.turn:
            await self.caught_up(log, log.head)

    async def _learn(self, loaded: Loaded, log: Log, entries: journal.Page | list[Entry], last: int) -> dict:
        try:
            effects = await loaded.learn(log, entries, last)
        except Exception:
            # The state is now broken, so the next use replays the log, and names the entry if it fails again.
            logger.exception("Learning failed in the ensemble %r.", log.record(self.id).name)
            loaded.drop()
            return {}
        self.tend(log)
        return effects

    async def _load(self, log: Log) -> Loaded:
        log, replay = await self._runtime.refreshed(log), Replay(self._runtime, self.id)
        loaded = await replay.run(log)
        if replay.discarded:
            seen = _event_count(loaded)
            loaded.state.ensemble.membership.record(
                "relearned",
                reason=f"The checkpoint was not used: {replay.discarded}.",
                rows_past_retention=log.trimmed_rows,
            )
            self._announce(loaded, log, seen)
        unsettled = loaded.epoch > log.record(self.id).settled
        if unsettled or replay.discarded:
            await loaded.save(log)  # so that other replicas need not relearn
        if unsettled:
            log, _ = await self._runtime.change(log, lambda transaction: self._settle(transaction, loaded))
        self.loaded = loaded
        self.tend(log)
        return loaded

    def _settle(self, transaction: Transaction, loaded: Loaded) -> None:
        if transaction.log.record(self.id).settled < loaded.epoch:
            transaction.update(self.id, settled=loaded.epoch)

    async def _go_live(self, log: Log, fit: Fit) -> None:
        assert fit.future
        began = time.perf_counter()
        await ended(fit.future)
        async with self.turn:
            log = await self._runtime.refreshed(log)
            loaded = await self.caught_up(log, log.head)
            if loaded.state.ensemble.membership.fits.of(fit.member) is fit:
                loaded.owe(time.perf_counter() - began)
                change = changes.GoLive(fit.id)
                await self.append(log, lambda write: [journal.append_change(write, change, self.id)])

    def _announce(self, loaded: Loaded, log: Log, seen: int) -> None:
        if (tell := self._runtime.on_event) and not loaded.broken and (new := _event_count(loaded) - seen):
            record, events = log.record(self.id), loaded.state.ensemble.membership.roster.events
            for event in timed(list(islice(reversed(events), new))[::-1], log, record):
                tell(record.name, event)


def _event_count(loaded: Loaded) -> int:
    return sum(loaded.state.ensemble.membership.roster.event_counts.values())


def _running(task: asyncio.Task | None) -> bool:
    return task is not None and not task.done()

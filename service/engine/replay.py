"""Loading an ensemble: its checkpoint, then the rest of its log, with an eye on entries that crash."""

import time
from contextlib import suppress

from msgspec.structs import replace

from driftline.models.errors import NotFound
from driftline.models.fits import describe
from driftline.service.engine.loaded import Loaded, Stale
from driftline.service.engine.runtime import Runtime, logger
from driftline.service.engine.state import State
from driftline.service.store import checkpoints, journal, suspects
from driftline.service.store.catalog import Log
from driftline.service.store.errors import SetAside, Unavailable
from driftline.service.store.suspects import Suspect

ATTEMPTS = 3  # a process is also killed for other reasons, but hardly this often on one entry
_CAUGHT_UP_S = 0.2
_ROUNDS = 10


class Replay:
    """Before each page it notes the page in the database, and it clears the note at the end.

    So a note that is found tells of a crash. That page is then learned entry by entry, and an
    entry that fails `ATTEMPTS` times sets the ensemble aside. Only the replica that holds the
    claim keeps notes, or it would take the others' for crashes.
    """

    def __init__(self, runtime: Runtime, id: int) -> None:
        self._runtime, self._id = runtime, id
        self._suspect: Suspect | None = None
        self._keeps_notes = False
        self._noted = False
        self.discarded: str | None = None  # why the checkpoint could not be used

    async def run(self, log: Log) -> Loaded:
        async with self._runtime.claim(self._id) as self._keeps_notes:
            self._suspect = await self._runtime.read(suspects.find, self._id)
            self._noted = self._suspect is not None
            try:
                while (loaded := await self._attempt(log)) is None:
                    log = await self._runtime.refreshed(log)
            except SetAside:
                self._noted = False
                raise
            finally:
                if self._noted:
                    await self._note(None)
        return loaded

    async def _attempt(self, log: Log) -> Loaded | None:
        if (suspect := self._suspect) and suspect.attempts >= ATTEMPTS:
            name = log.record(self._id).name
            raise SetAside(
                f"The ensemble {name!r} is set aside, because batch {suspect.first} of its log could not "
                f"be learned in {ATTEMPTS} attempts ({suspect.cause}). No row is lost. Take that batch back "
                f"with DELETE /admin/ensembles/{log.leader.name}/batches/{suspect.first}, "
                f"or try it again with POST /admin/ensembles/{name}/resume."
            )
        loaded = Loaded(self._runtime, self._id, await self._start(log), log)
        try:
            for _ in range(_ROUNDS):  # rows keep coming while an old state serves
                began = time.perf_counter()
                while loaded.state.position < log.head:
                    await self._learn_page(loaded, log)
                if time.perf_counter() - began < _CAUGHT_UP_S:
                    break
                log = await self._runtime.refreshed(log)
        except BaseException as error:
            failed = loaded.broken and isinstance(error, Exception) and not isinstance(error, NotFound)
            loaded.drop()
            if failed and self._suspect:
                logger.error(
                    "Learning failed at batch %d or soon after.", self._suspect.first, exc_info=error
                )
                self._suspect = replace(self._suspect, cause=describe(error))
                await self._note(self._suspect)
            elif not isinstance(error, Stale):
                raise
            return None
        return loaded

    async def _start(self, log: Log) -> State:
        runtime, record = self._runtime, log.record(self._id)
        try:
            state = await runtime.blocking(checkpoints.load, runtime.database, self._id, log.epoch)
        except checkpoints.Unusable as reason:
            logger.warning("Relearning %r from its log, not its checkpoint: %s.", record.name, reason)
            state, self.discarded = None, str(reason)
            with suppress(Unavailable):
                async with runtime.claim(checkpoints.writer_key(self._id)) as mine:
                    if mine:
                        await runtime.write(checkpoints.discard, self._id)
        if state is None or state.position < log.trimmed:
            state = await runtime.compute(State, record)
        return state

    async def _learn_page(self, loaded: Loaded, log: Log) -> None:
        page, earlier = await loaded.next_page(log, log.head), self._suspect
        if not page.stored:
            loaded.state.position = page.last
            return
        first = page.stored[0].position
        if earlier and first <= earlier.last and page.last >= earlier.first:
            stored = [row for row in page.stored if row.position < earlier.first] or page.stored[:1]
            page = journal.Page(stored, stored[-1].position)
        last = page.stored[-1].position
        again = earlier and earlier.first == earlier.last == first
        note = Suspect(first, last, earlier.attempts + 1 if earlier and again else 1)
        # On the way to a suspect, its note stays: these entries were learned before.
        if earlier is None or last >= earlier.first:
            await self._note(note)
        try:
            await loaded.learn(log, page, page.last)
        except Exception:
            self._suspect = note
            raise
        if earlier and page.last >= earlier.last:
            self._suspect = None
        if loaded.save_due():
            await loaded.save(log)

    async def _note(self, suspect: Suspect | None) -> None:
        if self._keeps_notes:
            self._noted = suspect is not None
            with suppress(Unavailable):  # with a full disk, an ensemble should still load and predict
                await self._runtime.write(suspects.put, self._id, suspect)

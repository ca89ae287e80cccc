"""An admin's changes: checked against the current state, logged, and then made."""

import asyncio
from contextlib import suppress

from driftline.models import changes
from driftline.models.columns import BadRow
from driftline.models.errors import InvalidInput
from driftline.models.live import revised
from driftline.models.rows import Rows
from driftline.models.settings import Limits, Settings
from driftline.models.spans import Span
from driftline.models.times import read_time
from driftline.service.engine import views
from driftline.service.engine.resident import Resident
from driftline.service.engine.residents import Residents
from driftline.service.engine.runtime import Json, Runtime, check_leads
from driftline.service.store import journal
from driftline.service.store.catalog import Log, Record, Transaction
from driftline.service.store.entry import Entry
from driftline.service.store.errors import Unavailable


class _Overtaken(Exception):
    """Another replica logged a change after this one was checked."""


class Changer:
    def __init__(self, runtime: Runtime, residents: Residents) -> None:
        self._runtime, self._residents = runtime, residents

    async def change(self, log: Log, record: Record, change: changes.Change) -> str | None:
        """Returns the id of the member that the change concerns."""
        if isinstance(change, changes.RemoveSeries):
            check_leads(log, record, "delete the series")
        return await self._runtime.uninterrupted(self._change(log, record, change))

    async def train(self, log: Log, record: Record, change: changes.Change, wait: bool) -> Json:
        """Make a change that starts a fit, and return its member."""
        if (id := await self.change(log, record, change)) is None:
            raise Unavailable("The change is logged, but the ensemble had to be reloaded: see its members.")
        resident = self._residents.use(log, record)
        while True:
            log = await self._runtime.refreshed(log)
            loaded = await resident.current(log)
            fit = loaded.state.ensemble.membership.fits.of(id)
            if not (wait and fit and fit.live_at is None):
                return await loaded.read(lambda state: views.member(state, id))
            await asyncio.shield(resident.watch(log, fit))

    async def _change(self, log: Log, record: Record, change: changes.Change) -> str | None:
        resident = self._residents.use(log, record)
        async with resident.turn:
            while True:
                with suppress(_Overtaken):
                    return await self._attempt(await self._runtime.refreshed(log), resident, change)

    async def _attempt(self, log: Log, resident: Resident, change: changes.Change) -> str | None:
        limits, loaded = self._runtime.limits, await resident.caught_up(log, log.head)
        checked_at, settings = loaded.state.position, None
        await loaded.read(lambda state: state.ensemble.check(change, limits))
        if isinstance(change, changes.Configure):
            settings = revised(loaded.state.ensemble.settings, change.settings, starting=False)
            check_default_label(log, settings, limits)

        def write(transaction: Transaction) -> list[Entry]:
            if journal.has_changes(transaction.connection, log.id, checked_at, transaction.log.head):
                raise _Overtaken
            if settings:
                transaction.update(resident.id, settings=settings)
            for_all = isinstance(change, changes.RemoveSeries)
            return [journal.append_change(transaction, change, None if for_all else resident.id)]

        log, effects = await resident.append(log, write)
        return effects[log.head].member if effects else None


def admitted_span(span: Span, log: Log, record: Record) -> Span:
    def admitted(value: object, field: str) -> float | None:
        clock = log.schema.clock or "steps"  # rows without a time are numbered
        return None if value is None else read_time(value, clock, record.settings.timezone, field)

    return Span(span.last, admitted(span.start, "from"), admitted(span.stop, "to"))


def check_default_label(log: Log, settings: Settings, limits: Limits) -> None:
    if settings.default_label is not None:
        try:
            log.schema.admit(Rows(1, y=[settings.default_label], id=["-"]), settings, limits, learning=True)
        except BadRow as error:
            raise InvalidInput(f"In the settings, default_label{error.fault.removeprefix('y')}.") from None

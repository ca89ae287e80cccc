"""The use cases. Routes and commands call these and nothing below them."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar

from driftline.models import changes
from driftline.models.errors import DriftlineError
from driftline.models.kinds import Spec, Task
from driftline.models.live import check_settings
from driftline.models.predictions import Query
from driftline.models.rows import Rows
from driftline.models.schema import Schema
from driftline.models.settings import Settings
from driftline.models.spans import Span
from driftline.service.engine import clones, views
from driftline.service.engine.changing import Changer, admitted_span, check_default_label
from driftline.service.engine.intake import Request
from driftline.service.engine.late_labels import LateLabels
from driftline.service.engine.observing import Observer
from driftline.service.engine.options import Options
from driftline.service.engine.predicting import Predictor
from driftline.service.engine.replies import Answer, Receipt
from driftline.service.engine.residents import Residents
from driftline.service.engine.runtime import Json, Runtime, check_leads, check_name
from driftline.service.engine.state import State
from driftline.service.engine.undo import take_back
from driftline.service.engine.upkeep import Upkeep
from driftline.service.engine.warm_up import warm_up
from driftline.service.store import catalog, journal, suspects
from driftline.service.store.catalog import Log, Record
from driftline.service.store.errors import SetAside

Result = TypeVar("Result")

_ALL = Span()
_STOPPING_S = 20  # for accepted requests, and again for checkpoints


class Engine:
    """All ensembles of one database. Use it as `async with`, on one event loop.

    Making one opens and migrates the database, or raises `CannotOpen`. Entering it loads the kernels.
    Methods raise `models.errors` and `store.errors`. Dicts hold JSON values, with times as users
    spell them. `on_event(name, event)` is called on the loop, once for each new event.
    """

    def __init__(self, options: Options, on_event: Callable[[str, Json], None] | None = None) -> None:
        self.options = options
        self._runtime = runtime = Runtime(options, on_event)
        self._residents = Residents(runtime)
        self._observer = Observer(runtime, self._residents)
        self._late_labels = LateLabels(runtime, self._observer)
        self._predictor = Predictor(runtime, self._residents, self._late_labels)
        self._changer = Changer(runtime, self._residents)

    async def __aenter__(self) -> Self:
        try:
            await self._runtime.compute(warm_up)
        except BaseException:
            self._runtime.close()
            raise
        self._runtime.spawn(Upkeep(self._runtime, self._residents, self._late_labels).run())
        return self

    async def __aexit__(self, *_: object) -> None:
        """Finish what was accepted, write checkpoints and let go of the database."""
        try:
            queues = [part.queues for part in (self._predictor, self._late_labels, self._observer)]
            await asyncio.gather(
                *(each.finish(_STOPPING_S) for each in [*queues, self._predictor.long_queues])
            )
            with suppress(TimeoutError):
                async with asyncio.timeout(_STOPPING_S):
                    for family in self._residents:
                        with suppress(DriftlineError):
                            await self._residents.save(family)
            await self._runtime.cancel_tasks()
        finally:
            self._runtime.close()

    async def ping(self) -> None:
        """Raise `Unavailable` unless the database answers."""
        await self._runtime.read(lambda connection: connection.exec_driver_sql("SELECT 1").all())

    async def observe(
        self, name: str, rows: Rows, *, task: Task | None = None, predictions: bool = False
    ) -> Receipt:
        """Put loose rows on disk, all or none, and learn them."""
        log, taken = await self._observer.observe(name, Request(rows, task, predictions))
        await self._late_labels.apply_default(log, taken.ts)
        return taken.receipt

    async def predict(self, name: str, query: Query) -> Answer:
        """Answer a query whose `rows` and `start` are loose. Rows with an id wait for their label."""
        return await self._predictor.predict(name, query)

    async def lookup(self, name: str) -> tuple[Settings, Schema] | None:
        """An ensemble's settings and schema, without loading it; None if there is none."""
        log = await self._runtime.look_up(name)
        return (record.settings, log.schema) if log and (record := log.named(name)) else None

    async def create(self, name: str, settings: Settings) -> Json:
        """Make an ensemble, and `describe` it."""
        check_name(name)
        log = catalog.new_log(name, check_settings(settings, self.options.limits))
        check_default_label(log, settings, self.options.limits)
        state = await self._runtime.compute(State, log.leader)  # so that what it refuses is never stored
        await self._runtime.blocking(self._runtime.catalog.create, log)
        return views.description(log, log.leader, state)

    async def ensembles(self, offset: int = 0, limit: int = 100) -> Json:
        """`total`, and `ensembles` by name: name, task, rows, created, follows. Loads none."""
        total, rows = await self._runtime.read(catalog.listing, offset, limit)
        return {"total": total, "ensembles": [views.summary(row) for row in rows]}

    async def describe(self, name: str) -> Json:
        """name, rows, created, follows, clones, each setting, `features`, `classes` and `inferred`."""
        log, record = await self._runtime.find(name)
        try:
            return await self._residents.look(
                log, record, lambda state: views.description(log, record, state)
            )
        except SetAside as reason:
            return views.description(log, record, None) | {"set_aside": str(reason)}

    async def configure(self, name: str, settings: Json) -> Json:
        """Change some of `settings.CHANGEABLE`, and `describe` the ensemble."""
        await self._changer.change(*await self._runtime.find(name), changes.Configure(settings))
        return await self.describe(name)

    async def delete(self, name: str) -> None:
        """If it has clones, the oldest takes over its rows."""
        log, record = await self._runtime.find(name)
        log, _ = await self._runtime.change(log, lambda transaction: transaction.remove(record.id))
        self._residents.forget(log.id, log if log.records else None)

    async def resume(self, name: str) -> Json:
        """Try again to load an ensemble that was set aside, and `describe` it."""
        _, record = await self._runtime.find(name)
        await self._runtime.write(suspects.put, record.id, None)
        return await self.describe(name)

    async def members(self, name: str) -> list[Json]:
        return await self._look(name, lambda state: state.ensemble.members())

    async def member(self, name: str, id: str) -> Json:
        return await self._look(name, lambda state: views.member(state, id))

    async def add_member(self, name: str, member: Spec, span: Span = _ALL, *, wait: bool = True) -> Json:
        """Train a new member on a span with loose times. Returns it once it is live, or else at once."""
        log, record = await self._runtime.find(name)
        change = changes.AddMember(member.model_dump(mode="json"), admitted_span(span, log, record))
        return await self._changer.train(log, record, change, wait)

    async def retrain_member(self, name: str, id: str, span: Span = _ALL, *, wait: bool = True) -> Json:
        log, record = await self._runtime.find(name)
        change = changes.RetrainMember(id, admitted_span(span, log, record))
        return await self._changer.train(log, record, change, wait)

    async def remove_member(self, name: str, id: str) -> None:
        await self._changer.change(*await self._runtime.find(name), changes.RemoveMember(id))

    async def metrics(self, name: str) -> Json:
        """`LiveEnsemble.metrics`, and `waiting`: how many rows lack their label, and for how long."""
        log, record = await self._runtime.find(name)
        metrics = await self._residents.look(log, record, lambda state: state.ensemble.metrics())
        return metrics | {"waiting": await self._late_labels.summary(log)}

    async def events(
        self, name: str, after: int = 0, before: int | None = None, kind: str | None = None, limit: int = 1000
    ) -> list[Json]:
        """The latest events whose `number` lies between `after` and `before`, oldest first."""

        def latest(state: State) -> list[Json]:
            events = state.ensemble.membership.roster.events
            numbers = range(after + 1, sys.maxsize if before is None else before)
            return [each for each in events if each["number"] in numbers and kind in (None, each["kind"])][
                -limit:
            ]

        return await self._look_timed(name, latest)

    async def timeline(self, name: str) -> list[Json]:
        return await self._look_timed(name, lambda state: state.ensemble.scoreboard.timeline())

    async def recent(self, name: str, series: str | None = None) -> list[Json]:
        """The latest rows, each with what was predicted for it."""

        def latest(state: State) -> list[Json]:
            rows = state.ensemble.scoreboard.recent(state.ensemble.learner.classes)
            return [row for row in rows if series in (None, row["series"])]

        return await self._look_timed(name, latest)

    async def importances(self, name: str, member: str | None = None) -> dict[str, float]:
        def shares(state: State) -> dict[str, float]:
            seat = None if member is None else state.ensemble.membership.roster[member]
            return state.ensemble.learner.importances(seat)

        return await self._look(name, shares)

    async def series(self, name: str, offset: int = 0, limit: int = 100) -> Json:
        """`total`, and a page of `series`."""
        total, page = await self._look(name, lambda state: state.ensemble.learner.series(offset, limit))
        return {"total": total, "series": page}

    async def series_names(self, name: str) -> list[str]:
        def names(state: State) -> list[str]:
            return [series for series in state.ensemble.learner.series_names() if series is not None]

        return await self._look(name, names)

    async def past(self, name: str, series: str | None, steps: int) -> list[Json]:
        """The `ts` and `y` of a forecast series' latest steps."""
        return await self._look_timed(name, lambda state: views.past(state, series, steps))

    async def remove_series(self, name: str, series: str) -> None:
        await self._changer.change(*await self._runtime.find(name), changes.RemoveSeries(series))

    async def batches(self, name: str, before: int | None = None, limit: int = 100) -> list[Json]:
        """Batches numbered below `before`, newest first, with their time, size and error."""
        log, record = await self._runtime.find(name)
        errors = {}
        with suppress(SetAside):  # then this list is needed most
            errors = dict((await self._residents.use(log, record).current(log)).errors)
        before = log.head + 1 if before is None else max(0, min(before, log.head + 1))
        rows = await self._runtime.read(journal.batches, log.id, record.id, before, limit)
        return views.timed([views.batch(row, errors) for row in rows], log, record)

    async def undo(self, name: str, batch: int, *, wait: bool = True) -> None:
        """Take a batch back. The old state serves until the relearned one is ready."""
        log, record = await self._runtime.find(name)
        check_leads(log, record, "take the batch back")
        with suppress(SetAside):
            await self._residents.use(log, record).ready(log)  # so that there is a state to serve meanwhile
        log = await self._runtime.blocking(take_back, self._runtime.catalog, log, batch)
        relearning = [self._runtime.spawn(self._relearn(log, each)) for each in log.records]
        if wait:
            await asyncio.shield(asyncio.gather(*relearning))

    async def clone(self, name: str, clone: str, settings: Json, *, wait: bool = True) -> Json:
        """Make an ensemble with some other settings that learns the same rows, past and future."""
        check_name(clone)
        log, source = await self._runtime.find(name)
        log, record = await self._runtime.change(
            log, lambda transaction: clones.add(transaction, source.id, clone, settings, self.options.limits)
        )
        self._residents.use(log, record).follow(log)
        return await self.describe(clone) if wait else views.description(log, record, None)

    async def compare(self, name: str) -> Json:
        """The metrics of an ensemble and its clones on the same rows: rows, ensembles, best, warnings."""
        log, _ = await self._runtime.find(name)
        return await self._runtime.uninterrupted(clones.compare(self._runtime, self._residents, log))

    async def promote(self, clone: str) -> Json:
        """Swap a clone's name with that of the ensemble it follows, and `describe` it under its new name."""
        log, record = await self._runtime.find(clone)
        resident = self._residents.use(log, record)
        await resident.ready(log, relearned=True)
        await resident.current(await self._runtime.refreshed(log))
        log, _ = await self._runtime.change(log, lambda transaction: clones.swap(transaction, record.id))
        return await self.describe(log.leader.name)

    async def gauges(self) -> list[Json]:
        """For monitoring, every ensemble's `name` and `rows`. Those in memory add `error`,
        `baseline_error`, `members` (counts by status), `events` (counts by kind) and `pending_fits`."""
        _, rows = await self._runtime.read(catalog.listing, 0, None)
        loaded = {id: each.loaded for family in self._residents for id, each in family.residents.items()}
        return [
            {"name": row.name, "rows": row.rows}
            | (await found.gauges() if (found := loaded.get(row.id)) and not found.broken else {})
            for row in rows
        ]

    async def _look(self, name: str, look: Callable[[State], Result]) -> Result:
        return await self._residents.look(*await self._runtime.find(name), look)

    async def _look_timed(self, name: str, look: Callable[[State], list[Json]]) -> list[Json]:
        log, record = await self._runtime.find(name)
        return await self._residents.look(log, record, lambda state: views.timed(look(state), log, record))

    async def _relearn(self, log: Log, record: Record) -> None:
        with suppress(SetAside):  # by another entry; this one is gone all the same
            await self._residents.use(log, record).ready(log, relearned=True)

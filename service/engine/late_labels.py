"""Predicted rows between their prediction and their label, also one that never comes."""

import asyncio
import time
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from driftline.models.arrays import Array
from driftline.models.errors import DriftlineError
from driftline.models.rows import Rows
from driftline.models.spans import seconds
from driftline.service.engine.batcher import Batcher, cells
from driftline.service.engine.intake import Request
from driftline.service.engine.observing import Observer
from driftline.service.engine.runtime import Json, Runtime, logger
from driftline.service.store import ids, waiting
from driftline.service.store.catalog import Log, Transaction
from driftline.service.store.entry import pack_served

AT_ONCE = 5000
PREDICTION_WAITS_S = 0.05  # for the default labels that it made due; the rest is learned behind it
FAR_OFF_S = 366 * 86_400


@dataclass(frozen=True, slots=True)
class _Predicted:
    log: Log
    rows: Rows
    served: dict[int, list[bytes] | None]


class LateLabels:
    def __init__(self, runtime: Runtime, observer: Observer) -> None:
        self._runtime, self._observer = runtime, observer
        self.queues = Batcher[_Predicted, None](runtime, self._hold_all)

    async def hold(self, log: Log, rows: Rows, served: dict[int, list[bytes] | None]) -> None:
        """Let those of these predicted rows that have an id wait, with what each ensemble said."""
        await self.queues.submit(log.leader.name, _Predicted(log, rows, served), cells(rows))
        if log.leader.settings.label_after:
            labelling = self.apply_default(log, None if rows.ts is None else np.asarray(rows.ts))
            await asyncio.wait([self._runtime.spawn(labelling)], timeout=PREDICTION_WAITS_S)

    async def apply_default(self, log: Log, times: Array | None) -> None:
        """Give `default_label` to the rows that have waited long enough, now that these times were seen.

        The request that brought the times has succeeded, so a failure here is left to the next one.
        """
        settings, limits = log.leader.settings, self._runtime.limits
        if settings.label_after is None:
            return
        most = max(1, min(AT_ONCE, limits.rows // 2, limits.cells // 4 // max(len(log.schema.features), 1)))
        try:
            while due := await self._runtime.read(_due, log, times, seconds(settings.label_after), most):
                rows = Rows(len(due), y=[settings.default_label] * len(due), id=due)
                log, taken = await self._observer.observe(
                    log.leader.name, Request(rows, source="default_label")
                )
                if not taken.receipt.accepted:
                    return
        except DriftlineError as error:
            logger.warning("The default label of %r could not be given: %s", log.leader.name, error)

    async def expire(self, log: Log) -> None:
        """Drop the rows that have waited for longer than `label_wait`."""

        def drop(transaction: Transaction) -> None:
            connection = transaction.connection
            waiting.remove(connection, log.id, waiting.expired(connection, log.id, _earliest(log), AT_ONCE))

        while await self._runtime.read(waiting.expired, log.id, _earliest(log), 1):
            await self._runtime.change(log, drop)

    async def summary(self, log: Log) -> Json:
        count, first, last = await self._runtime.read(waiting.summary, log.id, _earliest(log))
        oldest, newest = (None if came is None else max(time.time() - came, 0) for came in (first, last))
        return {"count": count, "oldest_s": oldest, "newest_s": newest}

    async def _hold_all(self, _: str, group: list[_Predicted]) -> list[None]:
        def put(transaction: Transaction) -> None:
            connection, log_id, now = transaction.connection, transaction.log.id, time.time()
            rows = [row for predicted in group if predicted.log.id == log_id for row in _held(predicted)]
            labelled = ids.find(connection, log_id, [row.id for row in rows])
            waiting.put(connection, log_id, [(row, now) for row in rows if row.id not in labelled])

        for log in {predicted.log.id: predicted.log for predicted in group}.values():
            await self._runtime.change(log, put)
        return [None] * len(group)


def _held(predicted: _Predicted) -> list[waiting.Held]:
    places = [at for at, id in enumerate(predicted.rows.id or ()) if id is not None]
    rows = waiting.held(predicted.rows, places)
    for at, row in zip(places, rows, strict=True):
        row.served = pack_served({id: said[at] for id, said in predicted.served.items() if said})
    return rows


def _earliest(log: Log) -> float:
    return time.time() - seconds(log.leader.settings.label_wait)


def _due(connection: Connection, log: Log, times: Array | None, after: float, most: int) -> list[str]:
    now, latest = time.time(), None
    if times is not None and (first := waiting.earliest_ts(connection, log.id)) is not None:
        # One mistyped year must not label every row that waits.
        plausible = times[times <= (max(now, first) + after + FAR_OFF_S if log.schema.dated else np.inf)]
        latest = float(plausible.max()) - after if len(plausible) else None
    return waiting.due(connection, log.id, latest, now - after, _earliest(log), most)

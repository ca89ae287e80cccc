"""Turning requests into log entries, in one transaction: admission, retries, late labels, corrections."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct, structs

from driftline.models import columns
from driftline.models.columns import BadRow
from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.kinds import Task
from driftline.models.rows import Label, Rows, label_key
from driftline.models.schema import Schema
from driftline.models.settings import Limits
from driftline.models.spans import seconds
from driftline.service.engine.admission import admit, admit_held, admit_together, bare_rows, has_values
from driftline.service.engine.replies import Receipt
from driftline.service.store import ids, journal, waiting
from driftline.service.store.catalog import Transaction
from driftline.service.store.entry import Batch, Entry, Source, listed, pack_served
from driftline.service.store.errors import Unreadable
from driftline.service.store.ids import Known
from driftline.service.store.waiting import Held

_NOTHING_SERVED = pack_served({})


class Request(Struct, frozen=True):
    rows: Rows
    task: Task | None = None
    predictions: bool = False
    source: Source = "request"

    def check_reply(self, schema: Schema, limits: Limits) -> None:
        if self.predictions and (values := self.rows.size * len(schema.classes)) > limits.cells:
            raise LimitExceeded(
                f"The reply would hold {values:,} probabilities; the limit is {limits.cells:,} cells. "
                "Send the rows in parts."
            )


class Taken(Struct, frozen=True):
    """A request that was committed. `places` are those in it of the rows that are to be learned."""

    receipt: Receipt
    places: range | list[int]
    ts: np.ndarray | None


class Intake:
    """A request that is refused leaves nothing behind, and does not hold up the rest of its group."""

    def __init__(self, transaction: Transaction, limits: Limits, check: Callable[[Rows], None]) -> None:
        self._transaction, self._limits, self._check = transaction, limits, check
        self._connection, self._log = transaction.connection, transaction.log
        self._name = self._log.leader.name
        self._schema = self._log.schema
        self._now = time.time()
        self._total = self._log.rows
        self._known: dict[str, Known] = {}
        self._waiting: dict[str, Held] = {}
        self._unlabelled: dict[str, Held] = {}
        self.entries: list[Entry] = []

    def take(self, requests: list[Request]) -> list[Taken | Exception]:
        with_ids = any(request.rows.id is not None for request in requests)
        was_waiting = self._look_up(requests) if with_ids else []
        results: list[Taken | Exception] = []
        together = admit_together(self._log, [request.rows for request in requests], self._limits)
        for at, request in enumerate(requests):
            try:
                results.append(self._take(request, together[at] if together else None))
            except (InvalidInput, Unreadable) as error:
                results.append(error)
        journal.append(self._transaction, self.entries)
        if with_ids:
            self._store_ids(was_waiting)
        if self._schema is not self._log.schema:
            self._transaction.revise(schema=self._schema)
        return results

    def _store_ids(self, was_waiting: list[str]) -> None:
        connection, log_id = self._connection, self._log.id
        ids.add(connection, log_id, self.entries)
        waiting.remove(connection, log_id, [id for id in was_waiting if id in self._known])
        unlabelled = [(row, self._now) for id, row in self._unlabelled.items() if id not in self._known]
        waiting.put(connection, log_id, unlabelled)

    def _look_up(self, requests: list[Request]) -> list[str]:
        wanted: set[str] = set()
        for request in requests:
            if request.rows.id is not None:
                with suppress(BadRow):  # admission will say so
                    wanted.update(id for id in columns.names(request.rows.id, "id") if id is not None)
        self._known = ids.find(self._connection, self._log.id, wanted)
        found = waiting.find(self._connection, self._log.id, wanted - self._known.keys())
        since = self._now - seconds(self._log.leader.settings.label_wait)
        self._waiting = {id: row for id, (row, came) in found.items() if came >= since}
        return list(found)

    def _take(self, request: Request, admitted: Rows | None) -> Taken:
        task = self._schema.task
        if request.task not in (None, task):
            raise InvalidInput(f"The request's task is {request.task}, but this ensemble's task is {task}.")
        if admitted is None or self._schema is not self._log.schema:
            schema, rows = admit(self._log, self._schema, request.rows, self._limits)
        else:
            schema, rows = self._schema, admitted
        request.check_reply(schema, self._limits)
        self._check(rows)
        receipt, times = Receipt(self._name, task), rows.ts
        places: range | list[int]
        if rows.id is None:
            places = _labelled(rows)
            receipt.unlabelled = rows.size - len(places)
            batch = Batch(rows.take(places) if receipt.unlabelled else rows)
        else:
            schema, batch, places = self._sort_out(schema, rows, receipt, request.source)
        self._schema = schema
        if batch.rows.size:
            receipt.batch = self._next_position()
            self.entries.append(
                Entry(receipt.batch, batch, request.source, self._now, watched=request.predictions)
            )
        self._total += batch.accepted
        receipt.accepted, receipt.corrected, receipt.rows = (
            batch.accepted,
            len(batch.corrections),
            self._total,
        )
        return Taken(receipt, places, None if times is None else np.asarray(times))

    def _sort_out(
        self, schema: Schema, rows: Rows, receipt: Receipt, source: Source
    ) -> tuple[Schema, Batch, list[int]]:
        """Go through rows with ids one by one, as if each were a request of its own."""
        assert rows.id is not None
        known, unlabelled = dict[str, Known](), dict[str, Held]()
        position, has_x = self._next_position(), has_values(rows)
        bare = bare_rows(rows)
        kept: list[int] = []
        corrections: list[int] = []
        filled: dict[int, Held] = {}  # by place, the rows that are not learned just as they were sent
        served: dict[int, bytes] = {}

        labels, weights = listed(rows.y, rows.size), listed(rows.weight, rows.size)
        originals, sent = self._originals(rows, labels), cache(lambda: waiting.held(rows, range(rows.size)))

        for at, (id, label) in enumerate(zip(rows.id, labels, strict=True)):
            earlier = None if id is None else known.get(id) or self._known.get(id)
            held = None if id is None else self._waiting.get(id) or unlabelled.get(id)
            if label is None:
                receipt.unlabelled += 1
                if id is not None and not earlier and not held and not bare[at]:
                    unlabelled[id] = sent()[at]
                continue
            if earlier:
                if source != "request" or _same(earlier.label, label):
                    receipt.duplicates += 1
                    continue
                if (first := originals.get(id)) is None:  # it came earlier in this request
                    first = filled.get(kept[earlier.place]) or sent()[kept[earlier.place]]
                filled[at] = structs.replace(first, x=sent()[at].x) if has_x[at] else first
                corrections.append(len(kept))
            elif held:
                served[at] = held.served or _NOTHING_SERVED
                filled[at] = _joined(held, sent()[at]) if has_x[at] or weights[at] not in (None, 1) else held
            elif id is not None and bare[at]:
                receipt.unmatched.append(id)
                continue
            if id is not None:
                known[id] = earlier._replace(label=label) if earlier else Known(position, len(kept), label)
            kept.append(at)

        if filled:
            schema, result = self._with_filled(schema, rows, kept, filled)
            result = replace(result, served=[served.get(at) for at in kept] if served else None)
        else:
            result = rows if len(kept) == rows.size else rows.take(kept)
        self._known |= known
        self._waiting |= unlabelled
        self._unlabelled |= unlabelled
        amending = set(corrections)
        places = [at for place, at in enumerate(kept) if place not in amending]
        return schema, Batch(result, tuple(corrections)), places

    def _with_filled(
        self, schema: Schema, rows: Rows, kept: list[int], filled: dict[int, Held]
    ) -> tuple[Schema, Rows]:
        places, rest = list(filled), [at for at in kept if at not in filled]
        try:
            schema, joined = admit_held(
                self._log, schema, list(filled.values()), rows.take(places).y, self._limits
            )
        except BadRow as error:
            raise BadRow(places[error.row], error.fault) from None
        self._check(joined)
        if not rest:
            return schema, joined
        return schema, Rows.join([joined, rows.take(rest)]).take(np.argsort(places + rest))

    def _originals(self, rows: Rows, labels: list[Any]) -> dict[str, Held]:
        """The learned rows that these correct. Each batch that has any is read once."""
        places = defaultdict[int, set[int]](set)
        for id, label in zip(rows.id or (), labels, strict=True):
            if label is not None and (known := self._known.get(id)) and not _same(known.label, label):
                places[known.position].add(known.place)
        found: dict[str, Held] = {}
        for position, wanted in places.items():
            new = position - self._log.head - 1
            batch = (
                self.entries[new].content
                if new >= 0
                else journal.batch_at(self._connection, self._log.id, position)
            )
            assert isinstance(batch, Batch)
            found |= {row.id: row for row in waiting.held(batch.rows, list(wanted))}
        return found

    def _next_position(self) -> int:
        return self._log.head + len(self.entries) + 1


def _same(label: Label, other: Label) -> bool:
    return label_key(label) == label_key(other)


def _joined(held: Held, sent: Held) -> Held:
    """A waiting row, with what its label brought along. A `ts` beside a bare label is the label's own."""
    weight = held.weight if sent.weight == 1 else sent.weight
    if not sent.x:
        return structs.replace(held, weight=weight)
    timed = held if sent.ts is None else sent
    return Held(held.id, sent.x, timed.ts, timed.dated, sent.series or held.series, weight)


def _labelled(rows: Rows) -> range | list[int]:
    labels = listed(rows.y, rows.size)
    return (
        [at for at, label in enumerate(labels) if label is not None] if None in labels else range(rows.size)
    )

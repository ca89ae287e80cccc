"""Taking a batch back, so that the log reads as if it had never come."""

import time
from collections import defaultdict
from contextlib import suppress

from sqlalchemy import Connection

from driftline.models.changes import Configure
from driftline.models.columns import first
from driftline.models.errors import Conflict, InvalidInput, NotFound
from driftline.models.live import revised
from driftline.models.rows import Label, Rows, label_name
from driftline.models.schema import FeatureType, Schema
from driftline.models.settings import Settings
from driftline.service.store import checkpoints, ids, journal, suspects, verdicts, waiting
from driftline.service.store.catalog import Catalog, Log, Record, Transaction
from driftline.service.store.entry import Batch


def take_back(catalog: Catalog, log: Log, position: int) -> Log:
    """Drop the batch and begin a new epoch. Most of the log is read before its lock is taken."""
    while True:
        with catalog.database.read() as connection:
            _find(connection, log, position)
            survey = _Survey(position)
            survey.read(connection, log, 0)
        with catalog.change(log.id) as transaction:
            if surveyed := transaction.log.epoch == log.epoch:
                survey.read(transaction.connection, transaction.log, log.head)
                _drop(transaction, _find(transaction.connection, transaction.log, position))
                transaction.revise(schema=survey.schema(transaction.log))
        log = transaction.log
        if surveyed:
            return log


class _Survey:
    """What the other batches hold."""

    def __init__(self, without: int) -> None:
        self._without = without
        self._texts: dict[str, bool] = {}
        self._labels: set[tuple[type, Label]] = set()
        self._timed = False

    def read(self, connection: Connection, log: Log, after: int) -> None:
        for page in journal.pages(connection, log.id, after, log.head):
            for batch in page.batches(but=self._without):
                self._note(batch.rows)

    def _note(self, rows: Rows) -> None:
        for name, column in rows.x.items():
            if first(column) is not None and not self._texts.get(name):
                self._texts[name] = isinstance(column, list) and str in map(type, column)
        if isinstance(rows.y, list):
            self._labels.update(zip(map(type, rows.y), rows.y, strict=True))
        self._timed |= rows.ts is not None

    def schema(self, log: Log) -> Schema:
        # Any text makes a category, not only the first value: a row that was accepted stays.
        features: dict[str, FeatureType] = {
            name: "category" if text or name in log.categorical else "number"
            for name, text in sorted(self._texts.items())
        }
        left = {label_name(label) for _, label in self._labels}
        classes = {name: label for name, label in log.schema.classes.items() if name in left}
        return Schema(log.schema.task, features, classes, log.schema.clock if self._timed else None)


def _find(connection: Connection, log: Log, position: int) -> journal.Page:
    if 0 < position <= log.head and (page := journal.page(connection, log.id, position - 1, position)).stored:
        noted = (suspects.find(connection, record.id) for record in log.records)
        # An admin's change can be taken back only if it set an ensemble aside.
        if page.stored[0].source != "admin" or any(s and s.first == s.last == position for s in noted):
            return page
    elif 0 < position <= log.trimmed:
        raise Conflict(f"Batch {position} is past the ensemble's retention, so it cannot be taken back.")
    raise NotFound(f"There is no batch {position}.")


def _drop(transaction: Transaction, page: journal.Page) -> None:
    connection, log, position = transaction.connection, transaction.log, page.last
    journal.delete(connection, log.id, position - 1, position, changes_too=True)
    adopted = _adopt(connection, log.id, ids.take_back(connection, log.id, position))
    for batch in page.batches():
        _wait_again(connection, log.id, batch.rows)
    for record in log.records:
        checkpoints.keep_before(connection, record.id, log.epoch, position)
        suspects.put(connection, record.id, None)
        verdicts.take_back(connection, record.id, position)
        if record.id == page.stored[0].ensemble_id:
            transaction.update(record.id, settings=_settings_left(connection, log.id, record))
    transaction.revise(rows=log.rows + adopted - page.stored[0].rows, epoch=log.epoch + 1)


def _settings_left(connection: Connection, log_id: int, record: Record) -> Settings:
    """What a replay comes to. It skips a change that no longer applies."""
    settings = record.initial
    for change in journal.changes(connection, log_id, record.id):
        if isinstance(change, Configure):
            with suppress(InvalidInput):
                settings = revised(settings, change.settings, starting=False)
    return settings


def _adopt(connection: Connection, log_id: int, orphans: list[tuple[int, int]]) -> int:
    """Make rows of the corrections that have nothing left to correct. Returns how many."""
    by_position, count = defaultdict[int, set[int]](set), 0
    for position, place in orphans:
        by_position[position].add(place)
    for position, places in by_position.items():
        batch = journal.batch_at(connection, log_id, position)
        corrections = tuple(place for place in batch.corrections if place not in places)
        count += len(batch.corrections) - len(corrections)
        journal.rewrite(connection, log_id, position, Batch(batch.rows, corrections))
    return count


def _wait_again(connection: Connection, log_id: int, rows: Rows) -> None:
    if rows.served:
        joined = waiting.held(rows, [at for at, served in enumerate(rows.served) if served])
        labelled = ids.find(connection, log_id, [row.id for row in joined])
        waiting.put(connection, log_id, [(row, time.time()) for row in joined if row.id not in labelled])

"""Which ensembles there are, and how far their logs go."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict, replace

from driftline.models.errors import Conflict, NotFound
from driftline.models.schema import Schema
from driftline.models.settings import Settings
from driftline.service.store import tables
from driftline.service.store.database import Database
from driftline.service.store.errors import Unavailable
from driftline.service.store.statements import execute_constant
from driftline.service.store.tables import ensembles, logs

_HEADS = sa.select(logs.c.id, logs.c.head, logs.c.rows, logs.c.revision)
_HEAD_BY_NAME = _HEADS.join(ensembles, ensembles.c.log_id == logs.c.id).where(
    ensembles.c.name == sa.bindparam("name")
)
_HEAD = _HEADS.where(logs.c.id == sa.bindparam("log"))
_LOCKED_HEAD = _HEAD.with_for_update()
_UPDATE = logs.update().where(logs.c.id == sa.bindparam("log"))
_ADVANCE = _UPDATE.values(head=sa.bindparam("to"), rows=sa.bindparam("total"))


class Record(msgspec.Struct, frozen=True):
    """An ensemble's row. Of the ensembles that share a log, one `leads` and the rest are its clones."""

    id: int
    name: str
    leads: bool
    created: float
    initial: Settings  # what a replay starts from
    settings: Settings
    lineage: dict[int, int]  # whose member changes a clone repeats, and up to which position
    settled: int = 0  # the latest epoch that has been relearned; an older state must not serve


class Log(msgspec.Struct, frozen=True):
    """A log at one moment, with the ensembles that learn from it, oldest first."""

    id: int
    schema: Schema
    categorical: list[str]  # the setting under which its rows are admitted, whichever ensemble leads
    head: int = 0  # the last position
    rows: int = 0
    revision: int = 0  # counts changes to anything but `head` and `rows`
    epoch: int = 0  # counts the batches that were taken back
    trimmed: int = 0  # retention has dropped the batches up to this position
    trimmed_rows: int = 0
    records: tuple[Record, ...] = ()

    @property
    def leader(self) -> Record:
        return next(filter(attrgetter("leads"), self.records))

    def named(self, name: str) -> Record | None:
        return next((record for record in self.records if record.name == name), None)

    def record(self, id: int) -> Record:
        for record in self.records:
            if record.id == id:
                return record
        raise NotFound("The ensemble has just been deleted.")


class Transaction:
    """A write that holds a log's lock. `log` is stored when it ends."""

    def __init__(self, connection: sa.Connection, log: Log) -> None:
        self.connection, self.log, self.revised = connection, log, False

    def revise(self, **fields: Any) -> None:
        """Change the log in a way that makes every replica read it afresh."""
        self.log, self.revised = replace(self.log, **fields), True

    def add(self, record: Record) -> None:
        _add_record(self.connection, self.log.id, record)
        self.revise(records=(*self.log.records, record))

    def update(self, id: int, **fields: Any) -> None:
        record = replace(self.log.record(id), **fields)
        self.connection.execute(ensembles.update().where(ensembles.c.id == id), _record_row(record))
        self.revise(records=tuple(record if other.id == id else other for other in self.log.records))

    def remove(self, id: int) -> None:
        """Delete an ensemble. Its oldest clone takes the lead, and the last one takes the log along."""
        leads = self.log.record(id).leads
        self.connection.execute(ensembles.delete().where(ensembles.c.id == id))
        purge(self.connection, "ensemble_id", id)
        self.revise(records=tuple(record for record in self.log.records if record.id != id))
        if not self.log.records:
            purge(self.connection, "log_id", self.log.id)
            self.connection.execute(logs.delete().where(logs.c.id == self.log.id))
        elif leads:
            self.update(self.log.records[0].id, leads=True)


class Catalog:
    """Reads and changes logs, and remembers them.

    What it remembers of a SQLite file is always current, since no other process changes that.
    On PostgreSQL it is checked against the log's `revision`, at the price of one small query.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self._logs: dict[int, Log] = {}
        self._names: dict[str, int] = {}

    def known(self, key: str | int) -> Log | None:
        """The log with this id or ensemble name, if that takes no query."""
        if self.database.shared:
            return None
        if isinstance(key, int):
            return self._logs.get(key)
        log = self._logs.get(self._names.get(key, 0))
        return log if log and log.named(key) else None

    def find(self, key: str | int) -> Log | None:
        """The log with this id or ensemble name, as it is now."""
        with self.database.writing, self.database.read() as connection:
            while True:
                if isinstance(key, int):
                    return self._current(connection, connection.execute(_HEAD, {"log": key}).first())
                log = self._current(connection, connection.execute(_HEAD_BY_NAME, {"name": key}).first())
                if log is None or log.named(key):  # else it was deleted between two statements
                    return log

    def heads(self, ids: list[int]) -> dict[int, Log]:
        """Those of these logs that still exist."""
        with self.database.writing, self.database.read() as connection:
            heads = connection.execute(_HEADS.where(logs.c.id.in_(ids))).all()
            return {log.id: log for head in heads if (log := self._current(connection, head))}

    def create(self, log: Log) -> None:
        with self.database.write() as connection:
            add_log(connection, log)

    @contextmanager
    def change(self, id: int) -> Iterator[Transaction]:
        with self.database.writing:
            try:
                with self.database.write() as connection:
                    before = self.known(id) or self._current(
                        connection, connection.execute(_LOCKED_HEAD, {"log": id}).first()
                    )
                    if before is None:
                        raise NotFound("The ensemble has just been deleted.")
                    yield (transaction := Transaction(connection, before))
                    log = transaction.log
                    if transaction.revised:
                        log = transaction.log = replace(log, revision=log.revision + 1)
                        connection.execute(_UPDATE, {"log": id} | _log_row(log))
                    elif log is not before:
                        execute_constant(connection, _ADVANCE, {"log": id, "to": log.head, "total": log.rows})
            except Unavailable:
                self.forget(id)  # a commit that fails may have happened all the same
                raise
            if log.records:
                self._remember(log)
            else:
                self.forget(id)

    def forget(self, id: int) -> None:
        if log := self._logs.pop(id, None):
            for record in log.records:
                self._names.pop(record.name, None)

    def _current(self, connection: sa.Connection, head: sa.Row | None) -> Log | None:
        if head is None:
            return None
        log = self._logs.get(head.id)
        if log and log.revision == head.revision:
            return replace(log, head=head.head, rows=head.rows)
        if log := read_log(connection, head.id):
            self._remember(log)
        return log

    def _remember(self, log: Log) -> None:
        self._logs[log.id] = log
        self._names.update((record.name, log.id) for record in log.records)


def new_id() -> int:
    """Random, so that nothing left over from a deleted ensemble is taken for its namesake's."""
    return 2**62 | secrets.randbits(62)


def new_log(name: str, settings: Settings) -> Log:
    record = Record(new_id(), name, True, time.time(), settings, settings, {})
    return Log(new_id(), Schema(settings.task), settings.categorical, records=(record,))


def read_log(connection: sa.Connection, id: int) -> Log | None:
    own = [column for column in logs.c if column is not logs.c.id]
    query = sa.select(ensembles, *own).join(logs, logs.c.id == ensembles.c.log_id).where(logs.c.id == id)
    if not (rows := connection.execute(query.order_by(ensembles.c.created)).all()):
        return None
    fields = {column.name: rows[0]._mapping[column] for column in own}
    fields["schema"] = msgspec.json.decode(fields["schema"], type=Schema)
    fields["categorical"] = json.loads(fields["categorical"])
    return Log(id, **fields, records=tuple(map(_record, rows)))


def listing(connection: sa.Connection, offset: int, limit: int | None) -> tuple[int, list[sa.Row]]:
    """How many ensembles there are, and a page of them in the same order on either database."""
    leader = ensembles.alias()
    order = ensembles.c.name.collate("C" if connection.dialect.name == "postgresql" else "BINARY")
    query = (
        sa.select(
            *ensembles.c["id", "name", "created", "settings"], logs.c.rows, leader.c.name.label("leader")
        )
        .join(logs, logs.c.id == ensembles.c.log_id)
        .join(leader, (leader.c.log_id == logs.c.id) & leader.c.leads)
    )
    total = connection.scalar(sa.select(sa.func.count()).select_from(ensembles)) or 0
    return total, list(connection.execute(query.order_by(order).offset(min(offset, total)).limit(limit)))


def add_log(connection: sa.Connection, log: Log) -> None:
    connection.execute(logs.insert(), _log_row(log))
    _add_record(connection, log.id, log.leader)


def _add_record(connection: sa.Connection, log_id: int, record: Record) -> None:
    try:
        connection.execute(ensembles.insert(), _record_row(record) | {"log_id": log_id})
    except sa.exc.IntegrityError:
        raise Conflict(f"There is already an ensemble named {record.name!r}.") from None


def purge(connection: sa.Connection, owner: str, id: int) -> None:
    """Delete all that belongs to an `ensemble_id` or a `log_id`."""
    for table in tables.metadata.sorted_tables:
        if owner in table.primary_key.columns:
            connection.execute(table.delete().where(table.c[owner] == id))


def _record(row: sa.Row) -> Record:
    initial, settings = Settings.model_validate_json(row.initial), Settings.model_validate_json(row.settings)
    lineage = dict(json.loads(row.lineage))
    return Record(row.id, row.name, row.leads, row.created, initial, settings, lineage, row.settled)


def _record_row(record: Record) -> dict[str, Any]:
    return asdict(record) | {
        "initial": record.initial.model_dump_json(),
        "settings": record.settings.model_dump_json(),
        "lineage": json.dumps(list(record.lineage.items())),
    }


def _log_row(log: Log) -> dict[str, Any]:
    return {column.name: getattr(log, column.name) for column in logs.c} | {
        "schema": msgspec.json.encode(log.schema).decode(),
        "categorical": json.dumps(log.categorical),
    }

"""Dropping the oldest batches of a log, but never those that a checkpoint has not seen."""

from sqlalchemy import Connection

from driftline.models.spans import seconds
from driftline.service.engine.late_labels import FAR_OFF_S
from driftline.service.engine.residents import Family, Residents
from driftline.service.engine.runtime import Runtime
from driftline.service.store import checkpoints, ids, journal
from driftline.service.store.catalog import Log, Transaction
from driftline.service.store.entry import Batch

_WITNESSES = 3  # the stream's time is the earliest of so many last batches, so no mistyped date empties it


async def trim(runtime: Runtime, residents: Residents, family: Family) -> bool:
    """Whether all that may go has gone. The rest waits until another checkpoint is affordable."""
    log = await runtime.refreshed(family.log)
    if (until := await runtime.read(_expendable, log)) <= log.trimmed:
        return True
    if await runtime.read(_saved, log) < until:
        states = [await residents.of(family, record).current(log) for record in log.records]
        if all(loaded.rested for loaded in states):
            await residents.save(family)
    while min(until, await runtime.read(_saved, log)) > log.trimmed:
        log, _ = await runtime.change(log, lambda transaction: _drop_page(transaction, until))
    return log.trimmed >= until


def _expendable(connection: Connection, log: Log) -> int:
    """The position of the last batch that lies wholly beyond the retention."""
    retention, until, kept = log.leader.settings.retention, log.trimmed, log.rows - log.trimmed_rows
    latest = journal.batches(connection, log.id, log.leader.id, log.head + 1, _WITNESSES)
    if retention is None or not latest:
        return until
    times = [batch.ts for batch in latest if batch.ts is not None]
    after = until
    while batches := journal.oldest_batches(connection, log.id, after):
        for batch in batches:
            after = batch.position
            if isinstance(retention, int):
                if (kept := kept - batch.rows) < retention:
                    return until
            elif batch.ts is None or not times:
                if batch.received >= latest[0].received - seconds(retention):
                    return until
            elif log.schema.dated and batch.ts > max(min(times), batch.received) + FAR_OFF_S:
                continue  # a mistyped year must not keep the log for ever: it goes when a later batch does
            elif batch.ts >= min(times) - seconds(retention):
                return until
            until = batch.position
    return until


def _saved(connection: Connection, log: Log) -> int:
    return min(checkpoints.position(connection, record.id, log.epoch) for record in log.records)


def _drop_page(transaction: Transaction, until: int) -> None:
    connection, log = transaction.connection, transaction.log
    until = min(until, _saved(connection, log))
    if until <= log.trimmed:
        return
    page = journal.page(connection, log.id, log.trimmed, until)
    entries = list(page)
    ids.remove(connection, log.id, entries)
    journal.delete(connection, log.id, log.trimmed, page.last, changes_too=False)
    for record in log.records:
        checkpoints.drop_errors(connection, record.id, page.last)
    rows = sum(entry.content.accepted for entry in entries if isinstance(entry.content, Batch))
    transaction.revise(trimmed=page.last, trimmed_rows=log.trimmed_rows + rows)

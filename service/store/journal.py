"""Appending to a log and reading it back."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from msgspec.structs import replace

from driftline.models.changes import Change
from driftline.service.store import statements
from driftline.service.store.catalog import Transaction
from driftline.service.store.entry import Batch, Entry, pack, unpack
from driftline.service.store.errors import Unreadable
from driftline.service.store.tables import entries, logs, scores

PAGE_ENTRIES = 2048
PAGE_BYTES = 2**20

_CONTENT = ("rows", "corrected", "ts", "size", "data")
_BETWEEN = (
    (entries.c.log_id == sa.bindparam("log"))
    & (entries.c.position > sa.bindparam("after"))
    & (entries.c.position <= sa.bindparam("until"))
)
_SIZES = sa.select(*entries.c["position", "size"]).where(_BETWEEN).order_by("position").limit(PAGE_ENTRIES)
_PAGE = sa.select(entries).where(_BETWEEN).order_by("position")
_TRIMMED = sa.select(logs.c.trimmed).where(logs.c.id == sa.bindparam("log"))


@dataclass(frozen=True, slots=True)
class Page:
    """The stored entries from one position up to `last`. Positions have gaps where batches were dropped."""

    stored: Sequence[sa.Row]
    last: int

    def __iter__(self) -> Iterator[Entry]:
        for row in self.stored:
            yield Entry(row.position, unpack(row.data, row.source), row.source, row.received, row.ensemble_id)

    def batches(self, but: int | None = None) -> Iterator[Batch]:
        """Its batches, less one and those that are damaged, which are a reason to take them back."""
        for row in self.stored:
            if row.position != but:
                with suppress(Unreadable):
                    if isinstance(content := unpack(row.data, row.source), Batch):
                        yield content


def append(transaction: Transaction, new: list[Entry]) -> None:
    """Add entries, whose positions follow the log's head."""
    if not new:
        return
    log = transaction.log
    insert(transaction.connection, log.id, new)
    accepted = sum(entry.content.accepted for entry in new if isinstance(entry.content, Batch))
    transaction.log = replace(log, head=new[-1].position, rows=log.rows + accepted)


def append_change(transaction: Transaction, change: Change, ensemble_id: int | None) -> Entry:
    entry = Entry(transaction.log.head + 1, change, "admin", time.time(), ensemble_id)
    append(transaction, [entry])
    return entry


def insert(connection: sa.Connection, log_id: int, new: list[Entry]) -> None:
    rows = [
        (log_id, entry.position, entry.ensemble_id, entry.source, entry.received, *_content(entry.content))
        for entry in new
    ]
    statements.insert(connection, entries, rows)


def rewrite(connection: sa.Connection, log_id: int, position: int, batch: Batch) -> None:
    query = entries.update().filter_by(log_id=log_id, position=position)
    connection.execute(query, dict(zip(_CONTENT, _content(batch), strict=True)))


def delete(connection: sa.Connection, log_id: int, after: int, until: int, *, changes_too: bool) -> None:
    """Drop the batches in a range of positions, and the admin's changes too if asked."""
    query = entries.delete().where(_BETWEEN, sa.true() if changes_too else entries.c.source != "admin")
    connection.execute(query, {"log": log_id, "after": after, "until": until})


def page(connection: sa.Connection, log_id: int, after: int, until: int) -> Page:
    """The next entries after a position, as many as are quick to read and to learn."""
    bounds = {"log": log_id, "after": after, "until": until}
    if until - after > 1:
        sizes, total = connection.execute(_SIZES, bounds).all(), 0
        for count, (position, size) in enumerate(sizes, 1):
            total += size
            if total >= PAGE_BYTES or count == PAGE_ENTRIES:
                bounds["until"] = position
                break
    return Page(connection.execute(_PAGE, bounds).all(), bounds["until"])


def pages(connection: sa.Connection, log_id: int, after: int, until: int) -> Iterator[Page]:
    while after < until:
        yield (found := page(connection, log_id, after, until))
        after = found.last


def batch_at(connection: sa.Connection, log_id: int, position: int) -> Batch:
    """The batch that an id points to. Ids leave the log together with their batch."""
    [entry] = page(connection, log_id, position - 1, position)
    assert isinstance(entry.content, Batch)
    return entry.content


def has_changes(connection: sa.Connection, log_id: int, after: int, until: int) -> bool:
    query = sa.select(entries.c.position).where(_BETWEEN, entries.c.source == "admin").limit(1)
    return connection.scalar(query, {"log": log_id, "after": after, "until": until}) is not None


def changes(connection: sa.Connection, log_id: int, ensemble_id: int) -> Iterator[Change]:
    """An ensemble's own changes, less those that are damaged."""
    query = sa.select(entries.c.data).filter_by(log_id=log_id, ensemble_id=ensemble_id)
    for data in connection.scalars(query.order_by(entries.c.position)):
        with suppress(Unreadable):
            if not isinstance(change := unpack(data, "admin"), Batch):
                yield change


def trimmed(connection: sa.Connection, log_id: int) -> int:
    return connection.scalar(_TRIMMED, {"log": log_id}) or 0


def batches(
    connection: sa.Connection, log_id: int, ensemble_id: int, before: int, limit: int
) -> Sequence[sa.Row]:
    """Batches below a position, newest first, each with this ensemble's stored error on it."""
    scored = (scores.c.ensemble_id == ensemble_id) & (scores.c.position == entries.c.position)
    query = (
        sa.select(*entries.c["position", "source", "received", "rows", "corrected", "ts"], scores.c.error)
        .outerjoin(scores, scored)
        .where(entries.c.log_id == log_id, entries.c.position < before, entries.c.source != "admin")
    )
    return connection.execute(query.order_by(entries.c.position.desc()).limit(limit)).all()


def oldest_batches(connection: sa.Connection, log_id: int, after: int) -> Sequence[sa.Row]:
    """One page of batches after a position, without their rows."""
    query = sa.select(*entries.c["position", "received", "rows", "ts"]).where(
        entries.c.log_id == log_id, entries.c.position > after, entries.c.source != "admin"
    )
    return connection.execute(query.order_by("position").limit(PAGE_ENTRIES)).all()


def _content(content: Batch | Change) -> tuple[Any, ...]:
    """The values of the columns in `_CONTENT`."""
    data = pack(content)
    if not isinstance(content, Batch):
        return 0, 0, None, len(data), data
    rows, ts = content.rows, np.nan
    if rows.ts is not None:
        ts = float(rows.ts[0] if rows.size == 1 else np.fmax.reduce(rows.ts))
    return content.accepted, len(content.corrections), ts if ts == ts else None, len(data), data

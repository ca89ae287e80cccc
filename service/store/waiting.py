"""Rows that wait for their label. They live in the database alone, so their number costs no memory."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
import sqlalchemy as sa

from driftline.models.rows import Label, Rows
from driftline.service.store import statements
from driftline.service.store.entry import listed
from driftline.service.store.ids import key
from driftline.service.store.tables import waiting

_OF_LOG = waiting.c.log_id == sa.bindparam("log")
_OF_KEYS = _OF_LOG & waiting.c.key.in_(sa.bindparam("keys", expanding=True))
_REMOVE = waiting.delete().where(_OF_KEYS)


class Held(msgspec.Struct, omit_defaults=True):
    """One row without its label, with values as a `Batch` has them. Stored as MessagePack, by field name."""

    id: str
    x: dict[str, Label] = {}
    ts: float | None = None
    dated: bool = False
    series: str | None = None
    weight: float = 1.0
    served: bytes | None = None


_decode = msgspec.msgpack.Decoder(Held).decode


def held(rows: Rows, places: Sequence[int]) -> list[Held]:
    """Some of these rows, each of which has an id."""
    rows, found = rows.take(places), []
    wanted = (rows.id, rows.ts, rows.series, rows.weight, rows.served, *rows.x.values())
    for id, ts, series, weight, served, *cells in zip(*(listed(c, rows.size) for c in wanted), strict=True):
        x = {name: cell for name, cell in zip(rows.x, cells, strict=True) if cell is not None}
        found.append(Held(id, x, ts, rows.dated and ts is not None, series, weight or 1.0, served))
    return found


def put(connection: sa.Connection, log_id: int, rows: Sequence[tuple[Held, float]]) -> None:
    """Let rows wait, each since a time on the wall clock. The last one under an id stays."""
    encode = msgspec.msgpack.Encoder().encode
    for some in statements.chunks(rows, 10_000):
        stored = {
            row.id: {"log_id": log_id, "key": key(row.id), "since": since, "ts": row.ts, "data": encode(row)}
            for row, since in some
        }
        statements.upsert(connection, waiting, list(stored.values()), replace=True)


def find(connection: sa.Connection, log_id: int, ids: Iterable[str]) -> dict[str, tuple[Held, float]]:
    """The rows that wait under these ids, and since when."""
    rows = statements.find(connection, list(waiting.c["data", "since"]), log_id, [key(id) for id in ids])
    found = ((_decode(data), since) for data, since in rows)
    return {row.id: (row, since) for row, since in found}


def remove(connection: sa.Connection, log_id: int, ids: Iterable[str]) -> None:
    for keys in statements.chunks([key(id) for id in ids]):
        connection.execute(_REMOVE, {"log": log_id, "keys": keys})


def summary(connection: sa.Connection, log_id: int, since: float) -> tuple[int, float | None, float | None]:
    """How many rows have come since this time and still wait, and when the first and the last came."""
    figures = [
        sa.select(figure).where(_OF_LOG, waiting.c.since >= since).scalar_subquery()
        for figure in (sa.func.count(), sa.func.min(waiting.c.since), sa.func.max(waiting.c.since))
    ]
    count, first, last = connection.execute(sa.select(*figures), {"log": log_id}).one()
    return count, first, last


def earliest_ts(connection: sa.Connection, log_id: int) -> float | None:
    return connection.scalar(sa.select(sa.func.min(waiting.c.ts)).where(_OF_LOG), {"log": log_id})


def due(
    connection: sa.Connection, log_id: int, ts: float | None, came: float, since: float, limit: int
) -> list[str]:
    """The ids of the oldest rows whose time is at most `ts`, or that have none and had come by `came`.

    Those that came before `since` have expired.
    """
    query = sa.select(waiting.c.data).where(_OF_LOG, waiting.c.since >= since)
    query = query.order_by(waiting.c.ts, waiting.c.since).limit(limit)
    conditions: list[sa.ColumnElement[bool]] = [waiting.c.ts.is_(None) & (waiting.c.since <= came)]
    if ts is not None:
        conditions.append(waiting.c.ts <= ts)
    return [
        _decode(data).id
        for condition in conditions
        for data in connection.scalars(query.where(condition), {"log": log_id})
    ]


def expired(connection: sa.Connection, log_id: int, since: float, limit: int) -> list[str]:
    query = sa.select(waiting.c.data).where(_OF_LOG, waiting.c.since < since).limit(limit)
    return [_decode(data).id for data in connection.scalars(query, {"log": log_id})]


def every(connection: sa.Connection, log_id: int) -> Iterator[tuple[Held, float]]:
    query, last = sa.select(waiting).where(_OF_LOG).order_by(waiting.c.key).limit(1000), None
    while True:
        rest = query if last is None else query.where(waiting.c.key > last)
        if not (rows := connection.execute(rest, {"log": log_id}).all()):
            return
        yield from ((_decode(row.data), row.since) for row in rows)
        last = rows[-1].key

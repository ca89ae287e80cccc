"""The ids of logged rows: what makes a retry safe, and a correction possible."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from driftline.models.rows import Label
from driftline.service.store import statements
from driftline.service.store.entry import Batch, Entry, listed
from driftline.service.store.tables import ids

_OF_KEYS = (ids.c.log_id == sa.bindparam("log")) & ids.c.key.in_(sa.bindparam("keys", expanding=True))


class Known(NamedTuple):
    """Where in the log an id's row was learned, and its latest label."""

    position: int
    place: int
    label: Label


def key(id: str) -> bytes:
    """An id as an index key. Short ones stay as they are, so that serial ids fill the index in order."""
    data = id.encode()
    return data if len(data) <= 40 else b"\xff" + hashlib.sha256(data).digest()


def find(connection: sa.Connection, log_id: int, wanted: Iterable[str]) -> dict[str, Known]:
    by_key, found = {key(id): id for id in wanted}, dict[str, Known]()
    for row_key, position, place, label in _mentions(connection, log_id, list(by_key)):
        first = found.get(id := by_key[row_key]) or (position, place)
        found[id] = Known(first[0], first[1], msgspec.msgpack.decode(label))
    return found


def add(connection: sa.Connection, log_id: int, entries: Iterable[Entry]) -> None:
    encode = msgspec.msgpack.Encoder().encode
    rows = [
        (log_id, key(id), entry.position, place, encode(label))
        for entry in entries
        for place, (id, label) in enumerate(_labels(entry))
        if id is not None
    ]
    statements.insert(connection, ids, rows)


def remove(connection: sa.Connection, log_id: int, entries: list[Entry]) -> None:
    """Forget what these entries, which are neighbours in the log, said of their ids."""
    gone = list({key(id) for entry in entries for id, _ in _labels(entry) if id is not None})
    for keys in statements.chunks(gone):
        query = ids.delete().where(
            _OF_KEYS, ids.c.position.between(entries[0].position, entries[-1].position)
        )
        connection.execute(query, {"log": log_id, "keys": keys})


def take_back(connection: sa.Connection, log_id: int, position: int) -> list[tuple[int, int]]:
    """Forget one batch, whose bytes may be damaged. Returns the position and place of each
    correction that has thereby become the first word on its id."""
    query = ids.delete().filter_by(log_id=log_id, position=position).returning(ids.c.key)
    firsts: dict[bytes, tuple[int, int]] = {}
    for row_key, at, place, _ in _mentions(connection, log_id, connection.scalars(query).all()):
        firsts.setdefault(row_key, (at, place))
    return [first for first in firsts.values() if first[0] > position]


def _mentions(
    connection: sa.Connection, log_id: int, keys: Sequence[bytes]
) -> list[tuple[bytes, int, int, bytes]]:
    """Each label that these keys got, in the order of the log."""
    columns = list(ids.c["key", "position", "place", "label"])
    return sorted(map(tuple, statements.find(connection, columns, log_id, keys)))


def _labels(entry: Entry) -> Iterable[tuple[str | None, Label]]:
    if not isinstance(entry.content, Batch) or (rows := entry.content.rows).id is None:
        return ()
    return zip(rows.id, listed(rows.y, rows.size), strict=True)

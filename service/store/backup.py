"""A copy of a whole database as it is at one moment, taken while it serves."""

import os
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from driftline.models.errors import Conflict
from driftline.service.store.database import Database, parse_url
from driftline.service.store.tables import ensembles, entries, metadata, pages

_BYTES_AT_ONCE = 2**24


def back_up(source: Database, destination: str) -> int:
    """Copy to a new SQLite file or to an empty PostgreSQL database. Returns the number of ensembles."""
    url = parse_url(destination)
    if url.get_backend_name() != "sqlite":
        return _copy(source, destination)
    if (path := Path(url.database or "")).exists():
        raise Conflict(f"{path} exists already, and a backup overwrites nothing.")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f"{path.name}.", dir=path.parent) as folder:  # a cut-off copy gets no name
        count = _copy(source, unfinished := os.path.join(folder, path.name))
        os.replace(unfinished, path)
    return count


def _copy(source: Database, destination: str) -> int:
    with Database(destination) as target, source.snapshot() as reader, target.write() as writer:
        if writer.scalar(sa.select(ensembles.c.id).limit(1)) is not None:
            raise Conflict(f"The database {target} holds ensembles already, and a backup overwrites nothing.")
        for table in metadata.sorted_tables:
            _copy_table(reader, writer, table)
        return writer.scalar(sa.select(sa.func.count()).select_from(ensembles)) or 0


def _copy_table(reader: sa.Connection, writer: sa.Connection, table: sa.Table) -> None:
    """In pages by primary key, so that memory stays bounded however large the table is."""
    key, last = sa.tuple_(*table.primary_key), None
    while True:
        query = table.select().order_by(*table.primary_key)
        query = query if last is None else query.where(key > last)
        if not (rows := reader.execute(query.limit(_page_length(reader, table, query))).mappings().all()):
            return
        writer.execute(table.insert(), [dict(row) for row in rows])
        last = tuple(rows[-1][column] for column in table.primary_key)


def _page_length(reader: sa.Connection, table: sa.Table, query: sa.Select) -> int:
    if table is not entries:
        return 256 if table is pages else 5000
    sizes = reader.scalars(query.with_only_columns(entries.c.size).limit(5000))
    return 1 + sum(total < _BYTES_AT_ONCE for total in accumulate(sizes))

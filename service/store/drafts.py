"""Logs that are written in many transactions and named in the last, and what a killed writer leaves."""

import time

import sqlalchemy as sa

from driftline.service.store.catalog import purge
from driftline.service.store.errors import Unavailable
from driftline.service.store.tables import drafts

ABANDONED_S = 3600


def begin(connection: sa.Connection, log_id: int) -> None:
    connection.execute(drafts.insert(), {"log_id": log_id, "written": time.time()})


def renew(connection: sa.Connection, log_id: int) -> None:
    """Call this first in each transaction that adds to a draft. It also keeps `discard` out."""
    if not connection.execute(drafts.update().filter_by(log_id=log_id), {"written": time.time()}).rowcount:
        raise Unavailable("The import stood still for so long that its rows were dropped: run it again.")


def finish(connection: sa.Connection, log_id: int) -> None:
    renew(connection, log_id)
    connection.execute(drafts.delete().filter_by(log_id=log_id))


def discard(connection: sa.Connection, log_id: int) -> None:
    """A finished log stays: a commit that seemed to fail may have happened all the same."""
    if connection.execute(drafts.delete().filter_by(log_id=log_id)).rowcount:
        purge(connection, "log_id", log_id)


def abandoned(connection: sa.Connection) -> list[int]:
    query = sa.select(drafts.c.log_id).where(drafts.c.written < time.time() - ABANDONED_S)
    return list(connection.scalars(query))

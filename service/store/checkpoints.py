"""An ensemble's state at one log position. It is only a cache: the log can rebuild it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from xxhash import xxh3_128

from driftline.models.fits import describe
from driftline.models.release import library_versions, source_version
from driftline.service.store import pickled
from driftline.service.store.catalog import Catalog
from driftline.service.store.database import Database
from driftline.service.store.errors import Unavailable
from driftline.service.store.statements import chunks, upsert
from driftline.service.store.tables import checkpoints, pages, parts, scores

_PAGES_AT_ONCE = 128
_PICKLED_HERE = (Path(pickled.__file__), Path(__file__).parents[1] / "engine" / "state.py")


class Unusable(Exception):
    """Why a checkpoint cannot be loaded."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """What `save` writes. `errors` are those on the batches since the last one, by position."""

    position: int
    epoch: int
    lists: dict[str, bytes]
    errors: dict[int, float]


def release() -> str:
    """A digest of all of driftline's code that a pickled state depends on."""
    return source_version(*_PICKLED_HERE)


def writer_key(ensemble_id: int) -> int:
    """What to claim before writing: two writers would drop each other's pages."""
    return -ensemble_id


def stored_pages(connection: sa.Connection, ensemble_id: int) -> set[bytes]:
    return set(connection.scalars(sa.select(pages.c.digest).where(pages.c.ensemble_id == ensemble_id)))


def add_pages(catalog: Catalog, log_id: int, ensemble_id: int, new: list[tuple[bytes, bytes]]) -> None:
    """In short transactions, so that observations get their turn. Pages mean nothing until `save`
    lists them, so a crash leaves the old checkpoint whole."""
    for some in chunks(new, _PAGES_AT_ONCE):
        rows = [{"ensemble_id": ensemble_id, "digest": digest, "data": data} for digest, data in some]
        with catalog.change(log_id) as transaction:
            transaction.log.record(ensemble_id)  # it may have been deleted
            upsert(transaction.connection, pages, rows, replace=False)


def save(catalog: Catalog, log_id: int, ensemble_id: int, new: Checkpoint, stored: set[bytes]) -> None:
    """Replace the checkpoint, unless a batch was taken back meanwhile or a later one is there."""
    with catalog.change(log_id) as transaction:
        connection, log = transaction.connection, transaction.log
        log.record(ensemble_id)
        if new.epoch != log.epoch or new.position < position(connection, ensemble_id, log.epoch):
            return
        _write_lists(connection, ensemble_id, new)
    for digests in chunks(list(stored - pickled.digests_of(new.lists.values())), 8 * _PAGES_AT_ONCE):
        with catalog.database.write() as connection:
            connection.execute(
                pages.delete().where(pages.c.ensemble_id == ensemble_id, pages.c.digest.in_(digests))
            )


def load(database: Database, ensemble_id: int, epoch: int) -> Any:
    """The saved state; None if there is none for this epoch. Raises `Unusable`."""
    with database.snapshot() as connection:
        head = connection.execute(
            checkpoints.select().where(checkpoints.c.ensemble_id == ensemble_id)
        ).first()
        if head is None or head.epoch < epoch:
            return None
        if head.release != release():
            raise Unusable("it was written by another release of driftline or of Python")
        query = sa.select(parts.c.pages).where(parts.c.ensemble_id == ensemble_id).order_by(parts.c.place)
        lists = list(connection.scalars(query))
        if head.checksum != _checksum(head.position, lists):
            raise Unusable("its checksum is wrong")
        changed = {name for name, _ in json.loads(head.libraries).items() ^ library_versions().items()}
        try:
            return pickled.load(
                lists, _read_pages(connection, ensemble_id, pickled.digests_of(lists)), changed
            )
        except (sa.exc.DBAPIError, Unavailable):
            raise
        except Exception as error:
            raise Unusable(str(error) if isinstance(error, pickled.Refused) else describe(error)) from error


def position(connection: sa.Connection, ensemble_id: int, epoch: int) -> int:
    """How far the checkpoint goes; 0 if there is none that this release could use."""
    query = sa.select(checkpoints.c.position).filter_by(
        ensemble_id=ensemble_id, epoch=epoch, release=release()
    )
    return connection.scalar(query) or 0


def keep_before(connection: sa.Connection, ensemble_id: int, epoch: int, batch: int) -> None:
    """Carry a checkpoint over from this epoch to the next, if it has not seen the batch."""
    query = checkpoints.update().filter_by(ensemble_id=ensemble_id, epoch=epoch)
    connection.execute(query.where(checkpoints.c.position < batch), {"epoch": epoch + 1})


def discard(connection: sa.Connection, ensemble_id: int) -> None:
    for table in (checkpoints, parts, pages):
        connection.execute(table.delete().where(table.c.ensemble_id == ensemble_id))


def drop_errors(connection: sa.Connection, ensemble_id: int, until: int) -> None:
    connection.execute(scores.delete().where(scores.c.ensemble_id == ensemble_id, scores.c.position <= until))


def _write_lists(connection: sa.Connection, ensemble_id: int, new: Checkpoint) -> None:
    own = {"ensemble_id": ensemble_id}
    head = {
        "position": new.position,
        "epoch": new.epoch,
        "release": release(),
        "libraries": json.dumps(library_versions()),
    }
    checksum = _checksum(new.position, list(new.lists.values()))
    upsert(connection, checkpoints, [own | head | {"checksum": checksum}], replace=True)
    before = {
        tuple(row)
        for row in connection.execute(sa.select(*parts.c["name", "place", "pages"]).filter_by(**own))
    }
    now = {(name, place, listed) for place, (name, listed) in enumerate(new.lists.items())}
    connection.execute(parts.delete().filter_by(**own).where(parts.c.name.not_in(list(new.lists))))
    changed = [own | {"name": name, "place": place, "pages": listed} for name, place, listed in now - before]
    upsert(connection, parts, changed, replace=True)
    errors = [own | {"position": at, "error": error} for at, error in new.errors.items()]
    upsert(connection, scores, errors, replace=True)


def _read_pages(connection: sa.Connection, ensemble_id: int, wanted: set[bytes]) -> Iterator[Any]:
    query = sa.select(*pages.c["digest", "data"]).where(pages.c.ensemble_id == ensemble_id)
    for digests in chunks(list(wanted), _PAGES_AT_ONCE):
        yield from connection.execute(query.where(pages.c.digest.in_(digests))).all()


def _checksum(position: int, lists: list[bytes]) -> bytes:
    return xxh3_128(b"".join([str(position).encode(), *lists])).digest()

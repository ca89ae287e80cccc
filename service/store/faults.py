"""What went wrong by chance or by timing, written down so that replays and replicas agree on it."""

import msgspec
import sqlalchemy as sa

from driftline.service.store.checkpoints import release
from driftline.service.store.database import upsert
from driftline.service.store.tables import ensembles, verdicts


class Suspect(msgspec.Struct, frozen=True):
    """The log positions that a replay had begun and not finished, and how often that happened."""

    first: int
    last: int
    attempts: int
    cause: str = "the process died"
    release: str = msgspec.field(default_factory=release)


def suspect(connection: sa.Connection, ensemble_id: int) -> Suspect | None:
    """None too if another release noted it, since this one may do better."""
    text = connection.scalar(sa.select(ensembles.c.suspect).where(ensembles.c.id == ensemble_id))
    found = None if text is None else msgspec.json.decode(text, type=Suspect)
    return found if found and found.release == release() else None


def set_suspect(connection: sa.Connection, ensemble_id: int, value: Suspect | None) -> None:
    text = None if value is None else msgspec.json.encode(value).decode()
    connection.execute(ensembles.update().where(ensembles.c.id == ensemble_id), {"suspect": text})


def verdict(connection: sa.Connection, ensemble_id: int, fit: str) -> sa.Row | None:
    """How a fit ended the first time, if it has: its `failure` is None if it ran to its end."""
    return connection.execute(verdicts.select().filter_by(ensemble_id=ensemble_id, fit=fit)).first()


def add_verdicts(connection: sa.Connection, ensemble_id: int, failures: dict[str, str | None]) -> None:
    """The first verdict on a fit stands."""
    rows = [{"ensemble_id": ensemble_id, "fit": fit, "failure": failure} for fit, failure in failures.items()]
    upsert(connection, verdicts, rows, replace=False)


def failed_fits(connection: sa.Connection, ensemble_id: int) -> dict[str, str]:
    query = verdicts.select().filter_by(ensemble_id=ensemble_id).where(verdicts.c.failure.is_not(None))
    return {row.fit: row.failure for row in connection.execute(query)}

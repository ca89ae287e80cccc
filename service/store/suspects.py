"""Where a replay is, written down so that the next one knows if it crashed there."""

import msgspec
import sqlalchemy as sa

from driftline.models.release import code_version
from driftline.service.store.checkpoints import release
from driftline.service.store.tables import ensembles


def _running() -> str:
    """The code that learns, with every library that it may call."""
    return f"{release()} {code_version()}"


class Suspect(msgspec.Struct, frozen=True):
    """The log positions that a replay had begun and not finished, and how often that happened."""

    first: int
    last: int
    attempts: int
    cause: str = "the process died"
    release: str = msgspec.field(default_factory=_running)


def find(connection: sa.Connection, ensemble_id: int) -> Suspect | None:
    """None too if another release noted it, since this one may do better."""
    text = connection.scalar(sa.select(ensembles.c.suspect).where(ensembles.c.id == ensemble_id))
    found = None if text is None else msgspec.json.decode(text, type=Suspect)
    return found if found and found.release == _running() else None


def put(connection: sa.Connection, ensemble_id: int, value: Suspect | None) -> None:
    text = None if value is None else msgspec.json.encode(value).decode()
    connection.execute(ensembles.update().where(ensembles.c.id == ensemble_id), {"suspect": text})

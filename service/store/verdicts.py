"""How each fit outside the kernels ended the first time, so that replays and replicas agree on it."""

from collections.abc import Iterable

import msgspec
import sqlalchemy as sa

from driftline.service.store.statements import upsert
from driftline.service.store.tables import verdicts

KEPT_SUCCESSES = 1000  # they only settle a race between replicas; failures are history, and all stay

_ALL = sa.select(*verdicts.c["fit", "position", "failure"])


class Verdict(msgspec.Struct, frozen=True):
    """The fit saw no entry after `position`. Its `failure` is None if it ran to its end."""

    fit: str
    position: int
    failure: str | None


def find(connection: sa.Connection, ensemble_id: int, fit: str) -> Verdict | None:
    row = connection.execute(_ALL.filter_by(ensemble_id=ensemble_id, fit=fit)).first()
    return None if row is None else Verdict(*row)


def failures(connection: sa.Connection, ensemble_id: int) -> list[Verdict]:
    query = _ALL.filter_by(ensemble_id=ensemble_id).where(verdicts.c.failure.is_not(None))
    return [Verdict(*row) for row in connection.execute(query.order_by("position", "fit"))]


def add(connection: sa.Connection, ensemble_id: int, new: Iterable[Verdict]) -> None:
    """The first verdict on a fit stands."""
    rows = [{"ensemble_id": ensemble_id, **msgspec.structs.asdict(verdict)} for verdict in new]
    upsert(connection, verdicts, rows, replace=False)
    successes = (verdicts.c.ensemble_id == ensemble_id) & verdicts.c.failure.is_(None)
    latest = sa.select(verdicts.c.position).where(successes).order_by(verdicts.c.position.desc())
    if (oldest := connection.scalar(latest.offset(KEPT_SUCCESSES - 1).limit(1))) is not None:
        connection.execute(verdicts.delete().where(successes, verdicts.c.position < oldest))


def take_back(connection: sa.Connection, ensemble_id: int, position: int) -> None:
    """Without the entry at this position, the fits that saw it are other fits under the same names."""
    query = verdicts.delete().filter_by(ensemble_id=ensemble_id)
    connection.execute(query.where(verdicts.c.position >= position))

"""Ensembles and their parts as JSON values."""

import json
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import Row

from driftline.models.errors import InvalidInput
from driftline.models.forecast.learner import ForecastLearner
from driftline.models.times import spell_times
from driftline.service.engine.runtime import Json
from driftline.service.engine.state import State
from driftline.service.store.catalog import Log, Record


def description(log: Log, record: Record, state: State | None) -> Json:
    """Without a state, it holds only what the database knows."""
    learner = state.ensemble.learner if state else None
    return {
        "name": record.name,
        "rows": log.rows,
        "kept_rows": log.rows - log.trimmed_rows,
        "created": moment(record.created),
        "follows": None if record.leads else log.leader.name,
        "clones": [other.name for other in log.records if record.leads and not other.leads],
        **record.settings.model_dump(mode="json"),
        "clock": log.schema.clock,
        "features": log.schema.features,
        "classes": list(learner.classes) if learner and learner.classes is not None else None,
        "inferred": learner.inferred() if learner else {},
    }


def summary(row: Row) -> Json:
    return {
        "name": row.name,
        "task": json.loads(row.settings)["task"],
        "rows": row.rows,
        "created": moment(row.created),
        "follows": None if row.leader == row.name else row.leader,
    }


def member(state: State, id: str) -> Json:
    seat = state.ensemble.membership.roster[id]
    return next(each for each in state.ensemble.members() if each["id"] == seat.id)


def batch(row: Row, errors: dict[int, float]) -> Json:
    return {
        "batch": row.position,
        "received": moment(row.received),
        "ts": row.ts,
        "rows": row.rows,
        "corrected": row.corrected,
        "error": errors.get(row.position, row.error),
        "source": row.source,
    }


def gauges(state: State) -> Json:
    ensemble = state.ensemble
    scores, membership = ensemble.scoreboard.summary(ensemble.learner.classes), ensemble.membership
    statuses = Counter(seat.status for seat in membership.roster)
    return {
        "error": scores["ensemble"]["rolling"],
        "baseline_error": scores["baseline"]["rolling"],
        "members": {status: statuses[status] for status in ("training", "active", "failed")},
        "events": dict(membership.roster.event_counts),
        "pending_fits": len(membership.fits),
    }


def past(state: State, series: str | None, steps: int) -> list[Json]:
    learner = state.ensemble.learner
    if not isinstance(learner, ForecastLearner):
        raise InvalidInput("Only a forecast ensemble keeps the past of each series: ask for its recent rows.")
    times, values = learner.past(series, steps)
    return [{"ts": ts, "y": y if y == y else None} for ts, y in zip(times, values.tolist(), strict=True)]


def timed(items: list[Json], log: Log, record: Record) -> list[Json]:
    """Copies of these, with each `ts` as users spell it."""
    times = np.array([item["ts"] for item in items], np.float64)
    spelled: list[Any] = spell_times(times, log.schema.dated, record.settings.timezone) if items else []
    return [item | {"ts": ts} for item, ts in zip(items, spelled, strict=True)]


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

"""The half of `Ensemble` that answers."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from driftline.models.arrays import Array
from driftline.models.errors import Conflict, InvalidInput
from driftline.models.library import outputs
from driftline.models.library.inputs import loose_rows, one_row
from driftline.models.library.session import LIMITS, Session
from driftline.models.predictions import Predictions, Query
from driftline.models.rows import Label, Rows
from driftline.models.times import read_time

if TYPE_CHECKING:
    import pandas as pd


class Answering:
    """`ts` and `series` are columns beside X, or the names of columns in it."""

    _session: Session

    def predict(self, X: Any = None, *, ts: Any = None, series: Any = None) -> Array:
        """A label or a number for each row."""
        said = self._answer(self._rows(X, ts, series))
        return outputs.values(said, said.point)

    def predict_proba(self, X: Any = None, *, ts: Any = None, series: Any = None) -> Array:
        """(rows, classes), in the order of `classes_`."""
        return outputs.probabilities(self._answer(self._rows(X, ts, series)), self._classes())

    def predict_interval(
        self, X: Any = None, level: float = 80, *, ts: Any = None, series: Any = None
    ) -> Array:
        """(rows, 2) bounds that hold the number in `level` percent of rows."""
        if np.ndim(level):
            raise InvalidInput("predict_interval takes one level at a time.")
        self._session.try_members()
        return self._answer(self._rows(X, ts, series), levels=_levels(level)).intervals[level]

    def predict_members(self, X: Any = None, *, ts: Any = None, series: Any = None) -> dict[str, Array]:
        """Each member's own answers, by id."""
        said = self._answer(self._rows(X, ts, series), explain=True)
        return {vote.id: outputs.values(said, vote.point) for vote in said.votes or []}

    def predict_one(self, x: Mapping[Any, Any] | None, *, ts: Any = None, series: Any = None) -> Any:
        """As in river: None until there is something to say."""
        said = self._ask_one(x, ts, series)
        return None if said is None else said.values()[0]

    def predict_proba_one(
        self, x: Mapping[Any, Any], *, ts: Any = None, series: Any = None
    ) -> dict[Label, float]:
        """As in river: each class's probability."""
        classes, said = self._classes(), self._ask_one(x, ts, series)
        if said is None or said.probabilities is None:
            return {}
        return dict(zip(classes, said.probabilities[0].tolist(), strict=False))

    def forecast(
        self, horizon: int, *, series: Any = None, level: float | Sequence[float] = (), start: Any = None
    ) -> "pd.DataFrame":
        """A row for each series and step: `ts`, `y`, and `lower_80` and `upper_80` for a `level` of 80."""
        session, zone = self._session, self._session.live.settings.timezone
        if not isinstance(horizon, int | np.integer) or not 1 <= horizon <= LIMITS.horizon:
            raise InvalidInput(f"The horizon is {horizon!r}, but must be from 1 to {LIMITS.horizon:,} steps.")
        names = None if series is None else [str(name) for name in np.atleast_1d(series)]
        first = None if start is None else read_time(start, session.schema.clock, zone, "start")
        self._check_ready()
        said = session.live.predict(Query(None, int(horizon), names, first, _levels(level)))
        return outputs.forecast_frame(said, session.schema.dated, zone)

    def describe(self) -> dict[str, Any]:
        """Its `rows` and settings, its `features` and `classes`, and what it has `inferred` from them."""
        live, schema = self._session.live, self._session.schema
        known = {"clock": schema.clock, "features": schema.features, "classes": live.learner.classes}
        about = {
            "rows": live.rows,
            **live.settings.model_dump(),
            **known,
            "inferred": live.learner.inferred(),
        }
        return copy.deepcopy(about)

    def members(self) -> list[dict[str, Any]]:
        """Each member's id, kind, status, weight, recent error and details, as the admin API shows them."""
        return self._session.live.members()

    def importances(self, member: str | None = None) -> dict[str, float]:
        """Each feature's share, for one member or the ensemble. Empty if no member can tell."""
        live = self._session.live
        return live.learner.importances(None if member is None else live.membership.roster[member])

    def metrics(self) -> dict[str, Any]:
        """The test-then-train error over the rows that were learned as a stream."""
        return self._session.live.metrics()

    def events(self) -> list[dict[str, Any]]:
        """Members added, removed, retrained or failed, and drifts, oldest first."""
        return list(self._session.live.membership.roster.events)

    def _classes(self) -> list[Label]:
        classes = self._session.live.learner.classes
        if classes is None:
            raise InvalidInput(
                f"Only classes have probabilities, and the task is {self._session.schema.task}."
            )
        return classes

    def _check_ready(self) -> None:
        roster = self._session.live.membership.roster
        if not roster.active():
            causes = [f"{seat.id} failed with {seat.failure}" for seat in roster if seat.failure]
            waiting = self._session.live.rows and self._session.live.settings.policies
            advice = (
                "the policies need more rows to make one" if waiting else "add one, and call fit or learn"
            )
            raise Conflict(f"No member can answer: {'; '.join(causes) or advice}.")

    def _rows(self, X: Any, ts: Any, series: Any) -> Rows:
        return loose_rows(X, self._session.names, ts=ts, series=series)

    def _answer(self, loose: Rows, levels: tuple[float, ...] = (), explain: bool = False) -> Predictions:
        session = self._session
        self._check_ready()
        if list(loose.x) != session.names and loose.size:
            absent = [name for name in session.live.learner.relied_on() if name not in loose.x]
            for names, fault in ((session.schema.unknown(loose), "has never seen"), (absent, "did not get")):
                if names:
                    warnings.warn(f"The ensemble {fault} the features {names[:10]}.", stacklevel=3)
        # Where no member answers, the service falls back on the last label. A library should raise.
        fallible = session.schema.task != "forecast" and all(
            seat.spec._make for seat in session.live.membership.roster
        )
        said = session.live.predict(
            Query(session.question(loose), levels=levels, explain=explain or fallible)
        )
        if fallible and (silent := np.isnan([vote.point for vote in said.votes or []]).all(axis=0)).any():
            raise Conflict(f"No member could answer row {silent.argmax()} of X.")
        return said

    def _ask_one(self, x: Mapping[Any, Any] | None, ts: Any, series: Any) -> Predictions | None:
        session = self._session
        if not session.live.rows and not session.live.membership.roster.active():
            return None
        return session.live.predict(Query(session.question(one_row(x, ts=ts, series=series))))


def _levels(level: float | Sequence[float]) -> tuple[float, ...]:
    levels = tuple(np.atleast_1d(level).astype(np.float64).tolist())
    if not all(0 < each < 100 for each in levels):
        raise InvalidInput(f"The level is {level!r}, but must be a percentage between 0 and 100.")
    return levels

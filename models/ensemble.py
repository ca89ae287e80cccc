"""`Ensemble`: the service's live ensemble as a Python object."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from river import base

from driftline.models.arrays import Array
from driftline.models.errors import Conflict, InvalidInput
from driftline.models.kinds import Task
from driftline.models.library import outputs, saved
from driftline.models.library.inputs import loose_rows, one_row, unsorted, zone_of
from driftline.models.library.journal import Entry, Journal
from driftline.models.library.scikit import ScikitEstimator
from driftline.models.library.session import Session
from driftline.models.library.specs import checked_length
from driftline.models.predictions import Predictions
from driftline.models.settings import Settings
from driftline.models.table import ledger
from driftline.models.times import read_time

PRESET_KEEPS = ("members", "transform")


class Ensemble(ScikitEstimator):
    """Members and an aggregator that learn a table at once, or a stream row by row.

    A member is a kind's name, `{"kind": ..., "params": {...}}`, a scikit-learn or river estimator,
    or any object with `fit` and `predict`. With neither `members` nor `policies`, the default recipe
    applies. Other keywords are the service's settings, such as `seed` and `timezone`.

    >>> ensemble = Ensemble("classification", ["tree", "naive_bayes"], aggregator="mean")
    >>> ensemble.fit([[0], [1], [8], [9]], ["low", "low", "high", "high"]).predict([[7]]).tolist()
    ['high']
    """

    _supervised = True

    def __init__(
        self,
        task: Task,
        members: Any = None,
        *,
        aggregator: Any = None,
        policies: Any = None,
        **settings: Any,
    ) -> None:
        self._params = {"task": task, "members": members, "aggregator": aggregator, "policies": policies}
        self._params |= settings
        self._restart([])

    def fit(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, *, ts: Any = None, series: Any = None
    ) -> Self:
        """Forget all rows and learn these. Listed members are each trained once, on all of them.

        A forecast, the default recipe and any other ensemble with policies learn them as a stream.
        """
        X, y, ts = self._dated(X, y, ts)
        loose = loose_rows(X, [], y=y, weight=sample_weight, ts=ts, series=series)
        fresh = copy.copy(self)
        kept = Settings.model_fields["history"].default
        at_once = not self._session.live.settings.policies and self._params["task"] != "forecast"
        history = {"history": min(loose.size, 2_000_000)} if at_once and loose.size > kept else {}
        fresh._restart(self._session.journal.membership(), history | zone_of(X, ts))
        rows = fresh._session.admit_some(loose)
        if not at_once or rows.size > ledger.ROWS:  # else members are trained and weighed on all rows alike
            rows = unsorted(rows)
        fresh._session.do(Entry("fit" if at_once else "learn", rows=rows))
        fresh._raise_failures(fresh._ids())
        self._session = fresh._session
        return self

    def learn(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, *, ts: Any = None, series: Any = None
    ) -> Array:
        """Go on with these rows, in order. Returns what it said about each just before learning it."""
        X, y, ts = self._dated(X, y, ts)
        if not (self._session.live.rows or self._session.names) and (zone := zone_of(X, ts)):
            self._restart(self._session.journal.membership(), zone)
        session = self._session
        loose = loose_rows(X, session.names, y=y, weight=sample_weight, ts=ts, series=series)
        rows, counted = session.admit(loose)
        point = np.full(loose.size, np.nan)
        if rows.size:
            point[counted] = session.do(Entry("learn", rows=rows)).predictions.point
        return outputs.values(Predictions(point, session.live.learner.classes), point)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """`learn`, as scikit-learn calls it. `classes` is not needed."""
        self.learn(X, y, sample_weight)
        return self

    def learn_one(
        self,
        x: Mapping[Any, Any] | None,
        y: Any,
        *,
        w: float | None = None,
        ts: Any = None,
        series: Any = None,
    ) -> None:
        """`learn`, as river calls it."""
        if y is None:
            return
        rows, _ = self._session.admit(one_row(x, y=y, weight=w, ts=ts, series=series))
        if rows:
            self._session.learn_later(rows)

    def add_member(self, member: Any, /, X: Any = None, y: Any = None, **options: Any) -> str:
        """Add a member, train it and return its id. Keywords are its params, or as for `retrain_member`."""
        span = self._span(*(options.pop(key, None) for key in ("last", "start", "stop")))
        if options and isinstance(member, Mapping):
            raise InvalidInput("Give a member's params in its dict or as keywords, not both.")
        member = copy.deepcopy({"kind": member, "params": options} if options else member)
        id = self._train(Entry("add_member", {"member": member, "span": span}), X, y)
        try:
            self._raise_failures([id])
        except Conflict:
            self.remove_member(id)
            raise
        return id

    def retrain_member(
        self, id: str, X: Any = None, y: Any = None, *, last: Any = None, start: Any = None, stop: Any = None
    ) -> Self:
        """Train one member afresh: on X and y alone, or else on the kept history.

        Of that, `last` picks the latest rows or a duration, and `start` and `stop` a range of `ts`
        or of row numbers.
        """
        ids = [self._session.live.membership.roster[str(id)].id]
        self._train(Entry("retrain", {"ids": ids, "span": self._span(last, start, stop)}), X, y)
        return self._raise_failures(ids)

    def retrain(self, *, last: Any = None, start: Any = None, stop: Any = None) -> Self:
        """`retrain_member` for every member, on the kept history."""
        ids = self._ids()
        self._session.do(Entry("retrain", {"ids": ids, "span": self._span(last, start, stop)}))
        return self._raise_failures(ids)

    def remove_member(self, id: str) -> None:
        self._session.do(Entry("remove_member", {"id": id}))

    def configure(self, **settings: Any) -> Self:
        """Change the `aggregator`, `policies`, `threshold`, `costs` or `point`, and keep what was learned."""
        self._session.do(Entry("configure", {"settings": copy.deepcopy(settings)}))
        if "policies" in settings and self._params["members"] is None:
            # Listing policies turns the preset off, and the next `fit` would lose its members.
            self._params = self._params | {name: self._session.journal.start[name] for name in PRESET_KEEPS}
        self._params = self._params | settings
        return self

    def save(self, path: saved.File) -> None:
        """Write a file that this and every later release can `load`."""
        saved.write(path, self._params, self._session)

    @classmethod
    def load(cls, path: saved.File, *, trust: bool = False) -> "Ensemble":
        """Open a saved ensemble by learning its rows again, which runs no code from the file.

        With `trust` it unpickles, **which can run any code**. That is quicker, and needed if the
        ensemble holds your own objects.
        """
        params, session = saved.read(path, trust)
        ensemble = cls(**params)
        ensemble._session = session
        return ensemble

    def _restart(self, membership: list[Entry], unless_set: Mapping[str, Any] = {}) -> None:
        self._session = Session(Journal(copy.deepcopy({**unless_set, **self._params}), membership))
        if type(self) in (Ensemble, *_BY_TASK.values()):
            self.__class__ = _BY_TASK[self._params["task"]]

    def _dated(self, X: Any, y: Any, ts: Any) -> tuple[Any, Any, Any]:
        """A forecast's values may come alone, and a pandas series brings its own dates or periods."""
        if self._params["task"] == "forecast":
            if y is None and np.ndim(X) == 1:
                X, y = None, X
            index: Any = getattr(y, "index", None)
            if ts is None and hasattr(index, "year"):
                ts = index
        return X, y, ts

    def _train(self, entry: Entry, X: Any, y: Any) -> Any:
        if X is None and y is None:
            return self._session.do(entry)
        return self._session.do_on(entry, loose_rows(X, self._session.names, y=y))

    def _ids(self) -> list[str]:
        return [seat.id for seat in self._session.live.membership.roster]

    def _span(self, last: Any, start: Any, stop: Any) -> dict[str, Any] | None:
        clock, zone = self._session.schema.clock, self._session.live.settings.timezone
        span: dict[str, Any] = {
            name: read_time(value, clock or "steps", zone, name)
            for name, value in (("start", start), ("stop", stop))
            if value is not None
        }
        if last is not None:
            span["last"] = checked_length(last)
        return span or None

    def _raise_failures(self, ids: list[str]) -> Self:
        for seat in self._session.live.membership.roster:
            if seat.id in ids and seat.failure:
                raise Conflict(f"The member {seat.id} ({seat.spec.kind}) failed with {seat.failure}")
        return self

    def __repr__(self) -> str:
        kinds = [seat.spec.kind for seat in self._session.live.membership.roster]
        return f"Ensemble({self._params['task']!r}, {kinds})"


# river tells a classifier from a regressor by its class alone.
@base.Classifier.register
class _Classifier(Ensemble):
    _multiclass = True


@base.Regressor.register
class _Regressor(Ensemble):
    pass


_Classifier.__name__ = _Regressor.__name__ = Ensemble.__name__  # in messages, and as a member's kind
_BY_TASK = {"classification": _Classifier, "regression": _Regressor, "forecast": _Regressor}

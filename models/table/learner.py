"""The learner for classes and numbers, as a live ensemble sees it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from driftline.models.arrays import NOTHING, Array
from driftline.models.blocks import BLOCK, LONG_BLOCK, into_block
from driftline.models.errors import InvalidInput
from driftline.models.insight import shares_of
from driftline.models.learner import Fitted, Job, Outcome
from driftline.models.predictions import Predictions, Query, Vote
from driftline.models.roster import Seat
from driftline.models.rows import Label, Rows
from driftline.models.settings import Settings
from driftline.models.spans import Span
from driftline.models.table import served
from driftline.models.table.coach import Coach
from driftline.models.table.corrections import amend
from driftline.models.table.encoder import Batch, Encoder
from driftline.models.table.held import HeldRows
from driftline.models.table.pipeline import Pipeline
from driftline.models.table.served import Said

ANSWER_CELLS = 8192  # rows times classes that are answered at once, to stay in the processor's cache
RELIED_SHARE = 0.1


class TableLearner:
    """Implements `learner.Learner`."""

    def __init__(self, settings: Settings) -> None:
        self._encoder = Encoder(settings)
        self._pipeline = Pipeline(settings, self._encoder)
        self._coach = Coach(self._pipeline)
        self._held = None if settings.label_delay is None else HeldRows(settings.label_delay)
        self._rows = 0
        self._fitted_shape = 0, 0
        self._relied_on: list[str] | None = None

    @property
    def classes(self) -> list[Label] | None:
        return self._encoder.labels if self._pipeline.classes else None

    def encode(self, rows: Rows) -> Batch:
        return self._encoder.encode(rows, learning=True)

    def room(self, encoded: Batch, start: int) -> int:
        batch = encoded[start : start + LONG_BLOCK]
        if self._held is None:
            return self._run_length(batch)
        joined = batch.served.astype(bool)
        if joined[0]:
            self._release(everything=True)  # the backfill is over, and its labels are older than these
        other = np.flatnonzero(joined != joined[0])
        return min([self._run_length(batch) if joined[0] else len(batch), *other[:1].tolist()])

    def learn(self, encoded: Batch, start: int, stop: int) -> Outcome:
        pipeline, batch = self._pipeline, encoded[start:stop]
        self._coach.forget_copies()
        self._rows += len(batch)
        said, anomaly, surprise = (
            self._learn(batch) if self._held is None or batch.served[0] else self._hold(batch)
        )
        outcome = Outcome(batch.y, said.point, said.baseline, surprise, anomaly=anomaly)
        outcome.probabilities = said.result if pipeline.classes else None
        outcome.failures, pipeline.panel.failures = pipeline.panel.failures, {}
        outcome.restart, pipeline.must_restart = pipeline.must_restart, False
        return outcome

    def remember(self, rows: Rows) -> None:
        """Add rows to the history and the ledger, unseen by the members, who should be trained next."""
        pipeline, seats = self._pipeline, self._pipeline.panel.seats
        self._coach.forget_copies()
        pipeline.panel.reseat([])
        self._learn_all(self.encode(rows))
        self._rows += rows.size
        pipeline.must_restart = False
        self.reseat(seats)

    def predict(self, query: Query) -> Predictions:
        if query.rows is None:
            raise InvalidInput("Only a forecast takes a horizon. Send rows, each with its x.")
        if query.levels and self._pipeline.classes:
            raise InvalidInput(
                "A level asks for intervals, which classes do not have: see the probabilities."
            )
        rows, layout = query.rows, self._pipeline.layout
        size = max(min(ANSWER_CELLS // max(layout.outputs, 8), ANSWER_CELLS * 64 // layout.width), BLOCK)
        if rows.size <= size:
            return self._predict(rows, query)
        starts = range(0, rows.size, size)
        return Predictions.join([self._predict(rows.take(slice(at, at + size)), query) for at in starts])

    def correct(self, rows: Rows) -> None:
        batch = self.encode(rows)
        self._coach.forget_copies()
        self._pipeline.features.grow(batch[-1:])
        labels = dict(zip(batch.key.tolist(), batch.y.tolist(), strict=True))
        if self._held is not None:
            self._held.correct(labels)
        amend(self._pipeline, batch, labels)

    def rows_in(self, span: Span) -> int:
        return len(self._pipeline.history.numbers(span))

    def job(self, seat: Seat, model: Any, span: Span, *, held_out: bool) -> Job | None:
        if seat.owner is None:
            self._fitted_shape = self._shape()
        return self._coach.job(seat, model, span, held_out=held_out)

    def job_on(self, seat: Seat, model: Any, rows: Rows) -> Job:
        """Like `job`, on rows that the history need not hold."""
        return self._coach.job_on(model, self.encode(rows))

    def install(self, seat: Seat, fitted: Fitted) -> None:
        self._coach.install(seat, fitted)

    def reseat(self, seats: list[Seat]) -> None:
        self._coach.reseat(seats)
        self._relied_on = None

    def configure(self, settings: Settings) -> None:
        pipeline, jury = self._pipeline, self._pipeline.jury
        pipeline.settings = settings
        if settings.aggregator and settings.aggregator != jury.spec:
            jury.spec = settings.aggregator
            pipeline.replay(afresh=True)

    def adapt(self) -> None:
        self._pipeline.panel.each(lambda member: member.adapt())
        self._pipeline.jury.aggregator.adapt()

    def wants_refit(self) -> bool:
        return self._shape() != self._fitted_shape

    def standing(self) -> dict[str, tuple[float, float | None]]:
        panel = self._pipeline.panel
        scores = zip(self._pipeline.jury.latest_weights().tolist(), panel.errors(), strict=True)
        return {seat.id: score for seat, score in zip(panel.seats, scores, strict=True)}

    def inferred(self) -> dict[str, Any]:
        pipeline, timeline = self._pipeline, self._pipeline.features.timeline
        found: dict[str, Any] = {"history_rows": len(pipeline.history)}
        if timeline and timeline.step == timeline.step:
            found |= {
                "step": timeline.step,
                "seasons": [steps for steps in timeline.past.periods.tolist() if steps],
            }
        if not pipeline.classes:
            found["learned_as"] = pipeline.target.unit.name
        return found

    def metrics(self) -> dict[str, Any]:
        return {} if self._held is None else {"held_labels": len(self._held)}

    def importances(self, seat: Seat | None) -> dict[str, float]:
        pipeline = self._pipeline
        totals: dict[str, float] = {}
        for other, weight in zip(pipeline.panel.seats, pipeline.jury.latest_weights().tolist(), strict=True):
            if seat in (None, other):
                for column, share in shares_of(other, pipeline.panel.fitted[other.id][0]).items():
                    name = pipeline.layout.names[column]
                    totals[name] = totals.get(name, 0.0) + share * (weight + 1e-6)
        whole = sum(totals.values())
        return {name: totals[name] / whole for name in sorted(totals, key=totals.__getitem__, reverse=True)}

    def relied_on(self) -> list[str]:
        if self._relied_on is None:
            names = [name for name in self._encoder.features if name is not None]
            shares = self.importances(None) or dict.fromkeys(names, 1.0)
            least = min(RELIED_SHARE, 0.9 / max(len(names), 1)) * sum(shares.get(name, 0) for name in names)
            self._relied_on = [name for name in names if shares.get(name, 0) > least]
        return self._relied_on

    def series(self, offset: int, limit: int) -> tuple[int, list[dict[str, Any]]]:
        series, counts = self._encoder.series, self._pipeline.features.lasts[:, 1]
        page = islice(series.items(), 1 + offset, 1 + offset + limit)
        return len(series) - 1, [
            {"series": name, "rows": int(counts[at : at + 1].sum())} for name, at in page
        ]

    def series_names(self) -> Iterable[str | None]:
        return self._encoder.series

    def has_series(self, name: str) -> bool:
        return name in self._encoder.series

    def remove_series(self, name: str) -> None:
        """Its recent labels go, and later fits leave out its rows."""
        code, pipeline = self._encoder.series.pop(name), self._pipeline
        facts = pipeline.history.facts
        facts["weight"][facts["series"] == code] = facts["near_weight"][facts["series"] == code] = 0
        if pipeline.features.timeline:
            pipeline.features.timeline.forget(slice(code, code + 1))

    def _shape(self) -> tuple[int, int]:
        return self._pipeline.layout.width, self._pipeline.layout.outputs

    def _run_length(self, batch: Batch) -> int:
        """A row that is news goes alone."""
        news = np.flatnonzero(self._pipeline.features.is_news(batch))
        room = min(self._pipeline.room(), self._pipeline.target.room(batch.y))
        return min(room, max(int(news[0]), 1)) if len(news) else room

    def _learn(self, batch: Batch) -> tuple[Said, Array | None, Array]:
        pipeline = self._pipeline
        if len(batch) > 1 or batch.served[0] or not pipeline.features.is_news(batch)[0]:
            return pipeline.learn(batch)
        before = pipeline.answer(batch)  # from before the ensemble knew of this class, or of time
        _, anomaly, surprise = pipeline.learn(batch)
        return before, anomaly, surprise

    def _learn_all(self, batch: Batch) -> list[Array]:
        """Returns the surprises."""
        start, surprises = 0, []
        while start < len(batch):
            size = self._run_length(batch[start : start + LONG_BLOCK])
            surprises.append(self._pipeline.learn(batch[start : start + size])[2])
            start += size
        return surprises

    def _hold(self, batch: Batch) -> tuple[Said, Array | None, Array]:
        """Predict rows and keep their labels back. They are released a block at a time."""
        pipeline = self._pipeline
        assert self._held is not None
        said, packed = pipeline.answer(batch), np.empty(len(batch), object)
        packed[:] = served.pack(said, pipeline.names())
        self._held.add(replace(batch, served=packed, y=batch.y.copy(), raw=batch.raw.copy()))
        # Drift shows when labels are released, not when rows come.
        surprise = np.concatenate([NOTHING, *self._release()]) if not into_block(self._rows) else NOTHING
        anomaly = None if pipeline.classes else np.zeros(len(batch), bool)
        return said, anomaly, surprise

    def _release(self, everything: bool = False) -> list[Array]:
        assert self._held is not None
        return [
            part for batch in self._held.release(everything=everything) for part in self._learn_all(batch)
        ]

    def _predict(self, rows: Rows, query: Query) -> Predictions:
        pipeline, target, labels = self._pipeline, self._pipeline.target, self._encoder.labels
        batch = self._encoder.encode(rows, learning=False)
        said = pipeline.answer(batch)
        votes, predictions = said.votes, Predictions(said.point)
        if query.remember:
            predictions.served = served.pack(said, pipeline.names())
        if self._held and not pipeline.history.rows:
            said.point[:] = self._held.last_label()
            last = said.point.reshape(-1, 1)
            said.result = (last == np.arange(len(labels))) * 1.0 if pipeline.classes else last
        if pipeline.classes:
            predictions.classes, predictions.probabilities = labels[: said.result.shape[1]], said.result
        for level in query.levels:
            where = votes.near, said.gap, batch.series
            bounds = pipeline.uncertainty.bounds(votes.answers, said.result, where, level)
            predictions.intervals[level] = target.outward(
                np.maximum(bounds, np.minimum(target.floored(bounds), said.result))
            )
        if query.explain:
            points = target.outward(votes.answers[:, :, 0])
            if pipeline.classes:
                points = votes.answers.argmax(axis=2) + 0 * points
            weights = pipeline.jury.weights(votes) if pipeline.panel.seats else points
            parts = zip(pipeline.panel.seats, weights, points, strict=True)
            predictions.votes = [
                Vote(seat.id, seat.spec.kind, weight, point) for seat, weight, point in parts
            ]
        return predictions

"""Making members' fits from the history, and putting the results in place."""

from dataclasses import replace

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.blocks import BLOCK, into_block
from driftline.models.learner import Fitted
from driftline.models.members.base import Member
from driftline.models.roster import Seat
from driftline.models.spans import Span
from driftline.models.table.encoder import Batch
from driftline.models.table.panel import vet
from driftline.models.table.pipeline import Pipeline
from driftline.models.table.training import Trained, Training

Data = tuple[Array, Array, Array, Array]  # row numbers, x, y and weight


class Coach:
    """Members that are fitted at the same row share one copy of the rows."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._trials: dict[str, Trained] = {}
        self._copies: dict[tuple[bytes, Span], Array] = {}

    def forget_copies(self) -> None:
        self._copies = {}

    def job(self, seat: Seat, model: Member, span: Span, *, held_out: bool) -> Training | None:
        pipeline, history = self._pipeline, self._pipeline.history
        history.widen(pipeline.layout.width)
        numbers, recent = history.numbers(span), model.inputs == "recent"
        slots = history.slots(numbers)
        weight = history.facts["near_weight" if recent else "weight"][slots]
        weight = weight if weight.any() else history.facts["weight"][slots]
        if not weight.any():
            return None
        key = numbers[[0, -1]].tobytes(), span
        if key not in self._copies:
            self._copies[key] = np.ascontiguousarray(
                history.x.take(slots, axis=0)[:, : pipeline.layout.width]
            )
        data = numbers, self._copies[key], history.facts["change" if recent else "y"][slots], weight
        accumulated = seat.owner is None and seat.span is None and not (held_out and span != Span())
        job = self._training(model, pipeline.rare.add_to(*data) if accumulated else data, held_out)
        settled = history.rows > BLOCK and pipeline.layout.in_order
        if model.rehearses and settled and not held_out and seat in pipeline.panel.seats:
            return replace(job, successor=True)
        return job

    def job_on(self, model: Member, batch: Batch) -> Training:
        """A fit on rows of the member's own. Any that the ledger also has are not tried on it."""
        pipeline, history = self._pipeline, self._pipeline.history
        pipeline.features.grow(batch)
        history.widen(pipeline.layout.width)
        self.forget_copies()
        x, trial, own = (
            pipeline.features.describe(batch),
            self._trial_numbers(),
            pipeline.features.own_columns,
        )
        rows = history.x[np.ix_(history.slots(trial), own)]
        known = {row.tobytes(): number for number, row in zip(trial, rows, strict=True)}
        numbers = np.array([known.get(row.tobytes(), -1) for row in x[:, own]])
        return self._training(model, (numbers, x, pipeline.target.inward(batch.y), batch.weight), True)

    def install(self, seat: Seat, fitted: Fitted) -> None:
        pipeline, model, trained = self._pipeline, fitted.model, fitted.extra
        history = pipeline.history
        if trained.successor:
            model.take_over(seat.model)
        # Members with delayed inputs will learn the open block when it ends.
        stop = history.rows - (into_block(history.rows) if model.inputs == "delayed" else 0)
        missed = np.arange(max(trained.since, history.rows - len(history)), stop)
        if model.online and len(missed) and pipeline.layout.in_order:
            model.learn(pipeline.kept(model, history.slots(missed)))
        seat.model, pipeline.panel.fitted[seat.id] = model, (trained.columns, trained.outputs)
        pipeline.panel.welcome(seat, block_starts=not into_block(history.rows))
        if trained.answers is not None:
            self._trials[seat.id] = trained

    def reseat(self, seats: list[Seat]) -> None:
        pipeline, layout = self._pipeline, self._pipeline.layout
        panel, jury = pipeline.panel, pipeline.jury
        roles = tuple(seat.role for seat in seats)
        trials, self._trials = self._trials, {}
        panel.fitted = {seat.id: panel.fitted[seat.id] for seat in seats}
        if trials:
            jury.ledger.align(roles, layout.width, layout.outputs)
        for at, seat in enumerate(seats):
            if seat.id in trials:
                self._enter_trial(at, seat, trials[seat.id])
        changed = bool(trials or set(panel.roles) - set(roles))
        panel.reseat(seats)
        if changed:
            pipeline.replay(afresh=False)
        elif roles != jury.aggregator.roles:
            jury.aggregator.seat(roles)

    def _enter_trial(self, at: int, seat: Seat, trained: Trained) -> None:
        pipeline, history = self._pipeline, self._pipeline.history
        assert trained.numbers is not None and trained.answers is not None
        kept = trained.numbers >= history.rows - len(history)
        numbers, answers = (
            trained.numbers[kept],
            grown(trained.answers[kept], pipeline.layout.outputs, axis=1),
        )
        slots, recent = history.slots(numbers), seat.model.inputs == "recent"
        if recent:
            near = history.facts["near_weight"][slots] > 0
            answers += np.where(near, pipeline.offset(history.x[slots]), np.nan)[:, None]
        vet(answers[None], pipeline.target.believable, pipeline.classes)
        pipeline.jury.ledger.fill(at, numbers, answers, late=not recent)
        pipeline.panel.credit(seat, pipeline.target.outward(answers), history.facts["raw"][slots])

    def _trial_numbers(self) -> Array:
        history, first = self._pipeline.history, self._pipeline.jury.ledger.first
        return np.arange(
            history.rows if first is None else max(first, history.rows - len(history)), history.rows
        )

    def _training(self, model: Member, data: Data, held_out: bool) -> Training:
        pipeline, (numbers, x, y, weight) = self._pipeline, data
        table = pipeline.layout.table_for(model, x, y, weight * (np.count_nonzero(weight) / weight.sum()))
        job = Training(model, table, numbers, pipeline.history.rows, pipeline.timed)
        if not held_out or not len(trial := self._trial_numbers()):
            return job
        return replace(job, trial=pipeline.kept(model, pipeline.history.slots(trial)), trial_numbers=trial)

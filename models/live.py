"""The live ensemble: predict, then learn, while members come and go."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from driftline.models import changes
from driftline.models.arrays import Array, grown
from driftline.models.blocks import block_room, into_block
from driftline.models.drift import DriftWatch
from driftline.models.errors import Conflict, DriftlineError, InvalidInput, LimitExceeded, NotFound
from driftline.models.fits import Fit
from driftline.models.forecast.learner import ForecastLearner
from driftline.models.insight import details_of
from driftline.models.kinds import Setup, Spec, Task
from driftline.models.learner import Learner, Outcome
from driftline.models.membership import Membership, Steps
from driftline.models.predictions import Predictions, Query
from driftline.models.recipes import resolve
from driftline.models.refusal import refusal
from driftline.models.registry import AGGREGATORS, MEMBERS, policies_of
from driftline.models.rows import Rows
from driftline.models.scoreboard import Scoreboard
from driftline.models.settings import CHANGEABLE, Limits, Settings
from driftline.models.spans import Span
from driftline.models.table.learner import TableLearner

Result = TypeVar("Result")

LEARNERS: dict[Task, Callable[[Settings], Learner]] = {
    "classification": TableLearner,
    "regression": TableLearner,
    "forecast": ForecastLearner,
}


@dataclass(frozen=True, slots=True)
class Learned:
    """For each row: what was predicted just before, its error (NaN if nothing was), and whether
    it replaced an earlier value of its series."""

    predictions: Predictions
    errors: Array
    replaced: Array


class LiveEnsemble:
    """An ensemble over admitted rows. Its state is a function of its settings, rows and changes.

    It is not thread-safe. `learning` and `applying` are generators: between two steps the state
    is whole, so another thread may predict, and a step yields the `Fit` that it is waiting for.
    It pickles between two such calls.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = resolve(settings)
        self.learner = LEARNERS[settings.task](self.settings)
        self.membership = Membership(self.learner, Setup(settings.task, settings.seed))
        self.scoreboard = Scoreboard(settings.task)
        self._drift = DriftWatch(bursts=settings.task == "regression")
        self.membership.set_policies(self.settings.policies or [])
        for spec in self.settings.members or []:
            self.membership.declare(spec)

    @property
    def rows(self) -> int:
        return self.membership.rows

    def predict(self, query: Query) -> Predictions:
        if not self.rows and not self.membership.roster.active():
            raise Conflict("The ensemble has seen no row yet: send it an observation first.")
        return self.learner.predict(query)

    def learn(self, rows: Rows) -> Learned:
        return finish(self.learning(rows))

    def learning(self, rows: Rows) -> Generator[Fit | None, None, Learned]:
        """Predict each of these labelled rows and then learn it, in order."""
        members, learner = self.membership, self.learner
        encoded, outcomes, start = learner.encode(rows), [], 0
        while start < rows.size:
            room = min(
                rows.size - start,
                block_room(self.rows),
                self.scoreboard.room(),
                learner.room(encoded, start),
                members.room(),
            )
            ahead = None if rows.ts is None else np.asarray(rows.ts[start : start + room])
            room = min(room, *(policy.room(self.rows, ahead) for policy in members.policies))
            outcomes.append(learner.learn(encoded, start, start + room))
            self._after(outcomes[-1], rows, slice(start, start + room))
            start += room
            if members.room() <= 0:
                yield from members.going_live([fit for fit in members.fits if fit.live_at == self.rows])
            yield None
        return self._report(outcomes)

    def correct(self, rows: Rows) -> None:
        """Amend the labels of rows that were learned before. These are whole rows, with ids."""
        self.learner.correct(rows)
        self.scoreboard.correct(rows, self.learner.classes)

    def check(self, change: changes.Change, limits: Limits | None = None) -> None:
        """Raise what is wrong with a change, if anything, without making it."""
        roster = self.membership.roster
        match change:
            case changes.AddMember(member, span):
                MEMBERS.check(Spec.model_validate(member), self.settings.task)
                self.membership.check_span(span)
                check_size(self.settings, sum(seat.owner is None for seat in roster) + 1, limits)
            case changes.RetrainMember(id, span):
                roster[id]
                self.membership.check_span(span)
            case changes.RemoveMember(id):
                if len(roster) == 1 or roster.active() == [roster[id]]:
                    raise Conflict(
                        f"Member {roster[id].id} is the last one that can answer: add another first."
                    )
            case changes.Configure(values):
                settings = self._configured(values)
                check_size(settings, sum(seat.owner is None for seat in roster), limits)
                for policy in policies_of(settings) if "policies" in values else []:
                    for length in policy.lengths:
                        self.membership.check_length(length)
            case changes.RemoveSeries(name):
                if not self.learner.has_series(name):
                    raise NotFound(f"There is no series {name[:80]!r}.")

    def apply(self, change: changes.Change) -> str | None:
        return finish(self.applying(change))

    def applying(self, change: changes.Change) -> Generator[Fit | None, None, str | None]:
        """Make a checked change, and return the id of the member that it concerns.

        One that no longer applies is skipped: a replay without some rows may lack its member.
        """
        try:
            self.check(change)
        except DriftlineError:
            if not isinstance(change, changes.AddMember):
                return None
        members = self.membership
        match change:
            case changes.AddMember(member, span):
                seat = members.declare(Spec.model_validate(member), None if span == Span() else span)
                members.train(seat, span)
                return seat.id
            case changes.RetrainMember(id, span):
                members.train(members.roster[id], span)
                return id
            case changes.GoLive(id):
                yield from members.going_live([fit for fit in members.fits if fit.id == id])
            case changes.RemoveMember(id):
                members.remove(members.roster[id])
                return id
            case changes.Configure(values):
                self.settings = self._configured(values)
                members.set_policies(self.settings.policies or [])
                self.learner.configure(self.settings)
            case changes.RemoveSeries(name):
                self.learner.remove_series(name)
        return None

    def members(self) -> list[dict[str, Any]]:
        """Each member as the admin API shows it."""
        standing = self.learner.standing()
        return [
            {
                "id": seat.id,
                "kind": seat.spec.kind,
                "params": seat.spec.params,
                "origin": seat.origin,
                "status": seat.status,
                "weight": standing.get(seat.id, (0.0, None))[0],
                "error": standing.get(seat.id, (0.0, None))[1],
                "trained_rows": seat.trained_rows,
                "failure": seat.failure,
                "details": details_of(seat),
            }
            for seat in self.membership.roster
        ]

    def metrics(self) -> dict[str, Any]:
        """Test-then-train error of the ensemble, the last-value baseline and the members."""
        members = [
            {key: member[key] for key in ("id", "kind", "weight", "error")} for member in self.members()
        ]
        scores = self.scoreboard.summary(self.learner.classes)
        return {"rows": self.rows, **scores, "members": members, **self.learner.metrics()}

    def _after(self, outcome: Outcome, rows: Rows, which: slice) -> None:
        members = self.membership
        times = members.advance(rows, which)
        self.scoreboard.add(outcome, rows, which)
        self._drift.add(outcome.surprise)
        if outcome.restart:
            members.restart()
        elif outcome.failures:
            members.fail(outcome.failures)
        if not into_block(self.rows) and self._drift.drifted(self.rows):
            members.record("drift")
            self.learner.adapt()
            for policy in members.policies:
                policy.on_drift(members)
        if self.scoreboard.mark_due():
            standing = self.learner.standing()
            weights = {members.roster[id].role: weight for id, (weight, _) in standing.items()}
            self.scoreboard.mark(members.time, weights)
        for policy in members.policies:
            policy.after(members, times)

    def _report(self, outcomes: list[Outcome]) -> Learned:
        def column(name: str) -> Any:
            parts = [getattr(outcome, name) for outcome in outcomes]
            return None if not parts or parts[0] is None else np.concatenate(parts)

        if not outcomes:
            return Learned(Predictions(np.empty(0)), np.empty(0), np.empty(0, bool))
        classes, point, replaced = self.learner.classes, column("point"), column("replaced")
        said = column("said")
        predictions = Predictions(point if said is None else said, anomaly=column("anomaly"))
        errors = np.abs(point - column("truth"))
        if classes is not None:
            parts = [
                grown(o.probabilities, len(classes), 1, np.nan)
                for o in outcomes
                if o.probabilities is not None
            ]
            predictions.classes, predictions.probabilities = list(classes), np.concatenate(parts)
            errors = np.sign(errors)
        return Learned(predictions, errors, np.zeros(len(point), bool) if replaced is None else replaced)

    def _configured(self, values: dict[str, Any]) -> Settings:
        if fixed := sorted(values.keys() - CHANGEABLE):
            raise InvalidInput(
                f"The setting {fixed[0][:80]!r} cannot change live: clone the ensemble with it. "
                f"These can: {', '.join(sorted(CHANGEABLE))}."
            )
        return revised(self.settings, values, starting=False)


def revised(settings: Settings, values: dict[str, Any], *, starting: bool) -> Settings:
    """Checked settings, with these values in place of their own."""
    try:
        return check_settings(Settings.model_validate(dict(settings) | values), starting=starting)
    except ValidationError as error:
        raise refusal("the settings", error) from None


def check_settings(settings: Settings, limits: Limits | None = None, *, starting: bool = True) -> Settings:
    """The settings with their preset filled in. Raises what is wrong with them."""
    settings = resolve(settings)
    task = settings.task
    assert settings.aggregator is not None
    AGGREGATORS.check(settings.aggregator, task)
    for spec in settings.members or []:
        MEMBERS.check(spec, task)
    declared = len(settings.members or [])
    if not check_size(settings, declared, limits) and starting:
        raise InvalidInput("The ensemble would never have a member: list members, or policies that add some.")
    if (settings.threshold or settings.costs) and task != "classification":
        raise InvalidInput("The settings threshold and costs are for classification only.")
    if (settings.label_delay or settings.default_label is not None) and task == "forecast":
        raise InvalidInput("A forecast has no late labels, so it takes no label_delay or default_label.")
    if settings.threshold and settings.costs:
        raise InvalidInput("Set threshold or costs, not both: each decides the answer alone.")
    if (settings.default_label is None) != (settings.label_after is None):
        raise InvalidInput("The settings default_label and label_after go together: set both or neither.")
    return settings


def check_size(settings: Settings, declared: int, limits: Limits | None) -> int:
    """The most members that an ensemble can come to have, if that is within the limit."""
    size = declared + sum(policy.max_members for policy in policies_of(settings))
    if limits and size > limits.members:
        raise LimitExceeded(f"The ensemble would have {size} members; the limit is {limits.members}.")
    return size


def finish(steps: Generator[Fit | None, None, Result] | Steps) -> Result:
    """Run steps to their end in this thread."""
    while True:
        try:
            fit = next(steps)
        except StopIteration as done:
            return done.value
        if fit and fit.future:
            fit.future.exception()

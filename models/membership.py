"""Adding, training and removing members while an ensemble serves."""

from collections.abc import Generator
from contextlib import suppress

import numpy as np

from driftline.models.arrays import Array
from driftline.models.errors import InvalidInput
from driftline.models.fits import Fit, Fits, describe
from driftline.models.kinds import Setup, Spec
from driftline.models.learner import Job, Learner, Trainable
from driftline.models.policies.base import NEVER, Policy
from driftline.models.policies.retrain import GROWTH
from driftline.models.registry import MEMBERS, POLICIES
from driftline.models.roster import Roster, Seat
from driftline.models.rows import Rows
from driftline.models.spans import Span, check_duration

# What a step of learning yields: a fit to wait for, or None where others may take a turn.
Steps = Generator[Fit | None, None, None]


class Membership:
    """The roster, its policies and its pending fits, at a position in the stream."""

    def __init__(self, learner: Learner, setup: Setup) -> None:
        self.learner = learner
        self.roster = Roster()
        self.fits = Fits()
        self.rows = 0
        self.time: float | None = None
        self.dated = False
        self.policies: list[Policy] = []
        self._setup = setup

    def set_policies(self, specs: list[Spec]) -> None:
        """A policy that is unchanged keeps its state, and one of the same kind and place its members."""
        if not any(spec.kind == "retrain" for spec in specs):
            specs = [*specs, Spec(kind="retrain", params={"growth": GROWTH, "every": 16_384})]
        before, self.policies = {policy.name: policy for policy in self.policies}, []
        for spec in specs:
            policy = POLICIES.build(spec, self._setup)
            policy.name = f"{spec.kind}{1 + sum(other.kind == spec.kind for other in self.policies)}"
            old = before.get(policy.name)
            self.policies.append(old if old and old.params == policy.params else policy)

    def record(self, kind: str, seat: Seat | None = None, **more: object) -> None:
        self.roster.record(kind, self.rows, self.time, seat, **more)

    def advance(self, rows: Rows, which: slice) -> Array | None:
        """Move past these rows, and return their times."""
        times = None if rows.ts is None else np.asarray(rows.ts[which])
        self.rows += len(range(rows.size)[which])
        if times is not None and len(known := times[times == times]):
            self.time, self.dated = float(known[-1]), rows.dated
        return times

    def untrained(self, id: str, spec: Spec) -> Trainable:
        return MEMBERS.build(spec, self._setup.child(id))

    def declare(self, spec: Spec, span: Span | None = None) -> Seat:
        """Seat an untrained member. A `span` is what it will be trained on, at every fit."""
        id = self.roster.next_id(declared=True)
        seat = Seat(id, spec, self.untrained(id, spec), span=span)
        self.roster.add(seat)
        return seat

    def train(self, seat: Seat, span: Span) -> Fit | None:
        """Start an admin's fit, from scratch. None if there is no history yet."""
        job = self.learner.job(seat, self.untrained(seat.id, seat.spec), span, held_out=True)
        return job and self.start(seat, job, None)

    def check_length(self, length: int | str | None) -> None:
        """Before the first row any length fits, and admission holds rows to it."""
        if self.rows:
            check_duration(length, timed=self.time is not None, dated=self.dated)

    def check_span(self, span: Span) -> None:
        self.check_length(span.last)
        if span != Span() and not self.learner.rows_in(span):
            raise InvalidInput("No row of the kept history lies between from and to.")

    def recruit(self, policy: Policy, spec: Spec, span: Span, *, delay: int) -> None:
        """Train a member of the policy's own, to go live `delay` rows from now."""
        id = self.roster.next_id(declared=False)
        seat = Seat(id, spec, self.untrained(id, spec), origin=policy.kind, owner=policy.name)
        if job := self.learner.job(seat, seat.model, span, held_out=False):
            self.roster.add(seat)
            self.start(seat, job, self.rows + delay)

    def refit(self, seat: Seat, span: Span, *, delay: int, quiet: bool = False) -> None:
        """Train a member's successor, unless it needs none or one is under way."""
        fixed = seat.span is not None and seat.span.last is None
        if self.fits.of(seat.id) or (seat.status == "active" and (fixed or not seat.model.refits)):
            return
        model = self.untrained(seat.id, seat.spec)
        if seat.status == "active":
            with suppress(Exception):  # then it starts from nothing
                model.inherit(seat.model)
        if job := self.learner.job(seat, model, seat.span or span, held_out=False):
            self.start(seat, job, self.rows + delay, quiet)

    def restart(self) -> None:
        """Train every member again from nothing, before the next row."""
        for seat in self.roster:
            if job := self.learner.job(
                seat, self.untrained(seat.id, seat.spec), seat.span or Span(), held_out=False
            ):
                self.start(seat, job, self.rows, quiet=True)

    def start(self, seat: Seat, job: Job, live_at: int | None, quiet: bool = False) -> Fit:
        # A policy's fit is named by its row and an admin's by its turn, so each survives a replay.
        seat.requests += live_at is None
        id = f"{seat.id}#{seat.requests}" if live_at is None else f"{seat.id}@{self.rows}"
        fit = Fit(id, seat.id, job, live_at, seat.model.compiled, quiet)
        self.fits.start(fit)
        return fit

    def remove(self, seat: Seat) -> None:
        self._unseat(seat)
        self.learner.reseat(self.roster.active())

    def fail(self, failures: dict[str, str]) -> None:
        """Leave members out until they are next trained."""
        for id, reason in failures.items():
            if id in self.roster:
                self._mark_failed(self.roster[id], reason)
        self.learner.reseat(self.roster.active())

    def room(self) -> int:
        """The number of rows until a fit must go live."""
        return min((fit.live_at - self.rows for fit in self.fits if fit.live_at is not None), default=NEVER)

    def going_live(self, fits: list[Fit]) -> Steps:
        """Wait for these fits, then put them all in place at once."""
        for fit in fits:
            while not self.fits.ready(fit):
                yield fit
        standing = self.learner.standing() if any(p.evict == "worst" for p in self.policies) else {}
        for fit in fits:
            self._install(fit)
        for policy in self.policies:
            self._evict(policy, standing)
        self.learner.reseat(self.roster.active())

    def _install(self, fit: Fit) -> None:
        seat, fitted = self.roster[fit.member], self.fits.take(fit)
        if isinstance(fitted, str):
            self._mark_failed(seat, fitted)
            return
        try:
            self.learner.install(seat, fitted)
        except Exception as error:
            self._mark_failed(seat, describe(error))
            return
        joined = not seat.trained_rows
        seat.status, seat.failure, seat.trained_rows = "active", None, fitted.rows
        if joined or not fit.quiet:
            self.record("member_added" if joined else "member_retrained", seat, trained_rows=fitted.rows)

    def _evict(self, policy: Policy, standing: dict[str, tuple[float, float | None]]) -> None:
        def badness(seat: Seat) -> float:
            return standing.get(seat.id, (0, 0))[1] or 0

        own = [seat for seat in self.roster if seat.owner == policy.name and seat.status != "training"]
        while len(own) > max(policy.seats, 1):
            failed = [seat for seat in own if seat.status == "failed"]
            leaving = (
                failed[0] if failed else own[0] if policy.evict == "oldest" else max(own[:-1], key=badness)
            )
            own.remove(leaving)
            self._unseat(leaving)

    def _unseat(self, seat: Seat) -> None:
        self.fits.cancel(seat.id)
        self.roster.remove(seat)
        self.record("member_removed", seat)

    def _mark_failed(self, seat: Seat, reason: str) -> None:
        seat.status, seat.failure = "failed", reason
        self.record("member_failed", seat, reason=reason)

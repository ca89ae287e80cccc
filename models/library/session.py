"""A live ensemble with its schema and journal: what the service's engine is, with no database."""

import copy
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from driftline.models import changes, columns
from driftline.models.arrays import Array
from driftline.models.errors import InvalidInput, NotFound
from driftline.models.kinds import Setup
from driftline.models.library.journal import JOIN_AT, Entry, Journal
from driftline.models.library.specs import service_values, settings_of, spec_of
from driftline.models.live import LiveEnsemble, finish
from driftline.models.registry import AGGREGATORS
from driftline.models.roster import Seat
from driftline.models.rows import Rows
from driftline.models.schema import Schema
from driftline.models.settings import Limits
from driftline.models.spans import Span
from driftline.models.table.learner import TableLearner

LIMITS = Limits(rows=10**12, cells=10**12, features=100_000)


class Session:
    """Its state is a function of the journal, as every change goes through `do`.

    `names` are the features in the order in which the user gave them.
    """

    def __init__(
        self, journal: Journal, names: list[str] | None = None, schema: Schema | None = None
    ) -> None:
        self.names = names or []
        self._waiting: list[Rows] = []
        self._live = LiveEnsemble(settings_of(journal.start, self.names))
        self.schema = schema or Schema(self.live.settings.task)
        self.journal = journal
        # What the preset gave is kept, or under a later release's recipe ids would mean other members.
        settings = self.live.settings
        filled = settings.model_dump(exclude_defaults=True) | {"history": settings.history}
        journal.start |= {name: value for name, value in filled.items() if journal.start.get(name) is None}
        self._untried: list[str] = []  # members that were fitted with no held-out answers
        for entry in journal:
            self._replay(entry)

    @property
    def live(self) -> LiveEnsemble:
        self._catch_up()
        return self._live

    def admit(self, loose: Rows) -> tuple[Rows, Array]:
        """The rows that have a label and a weight, ready to be learned, and a mask of which those are."""
        if loose.y is None:
            raise InvalidInput("There is no y to learn from.")
        weightless = np.zeros(loose.size, bool)
        if loose.weight is not None:
            weight = columns.numbers(loose.weight, "weight")
            weightless = weight == 0  # scikit-learn's way to leave a row out
            loose = replace(loose, weight=weight + weightless)
        self.schema, rows = self.schema.admit(
            self._numbered(loose), self._live.settings, LIMITS, learning=True
        )
        if list(loose.x) != self.names:
            self.names[:] = dict.fromkeys([*self.names, *loose.x])
        labelled = [y is not None for y in rows.y] if isinstance(rows.y, list) else rows.y == rows.y
        counted = ~weightless & np.asarray(labelled, bool)
        return rows if counted.all() else rows.take(np.flatnonzero(counted)), counted

    def admit_some(self, loose: Rows) -> Rows:
        if not (rows := self.admit(loose)[0]):
            raise InvalidInput("No row has a y to learn from.")
        return rows

    def question(self, loose: Rows) -> Rows:
        return self.schema.admit(self._numbered(loose), self.live.settings, LIMITS, learning=False)[1]

    def do(self, entry: Entry) -> Any:
        """Act on an entry and record it. One that raises has changed nothing."""
        result = self._act(entry)
        self.journal.record(entry)
        return result

    def learn_later(self, rows: Rows) -> None:
        """For rows whose predictions nobody wants: they are learned with the next ones, or at the next look.

        A call into the models has a fixed cost, and where calls begin and end changes nothing.
        """
        self._untried = []
        self._waiting.append(rows)
        self.journal.record(Entry("learn", rows=rows))
        if len(self._waiting) >= JOIN_AT:
            self._catch_up()

    def do_on(self, entry: Entry, loose: Rows) -> Any:
        """Like `do`, for a member that is to be trained on rows of its own."""
        if entry.arguments["span"]:
            raise InvalidInput("Give a member its own X and y, or a part of the history, not both.")
        self._tables()
        before = self.schema, list(self.names)
        try:
            return self.do(replace(entry, rows=self.admit_some(loose)))
        except InvalidInput:
            self.schema, self.names[:] = before
            raise

    def try_members(self) -> None:
        """Make the held-out answers that `fit` put off. The members come out the same."""
        if self._untried:
            self.do(Entry("retrain", {"ids": self._untried}))

    def with_journal(self, journal: Journal) -> "Session":
        twin = copy.copy(self)
        twin.journal = journal
        return twin

    def _catch_up(self) -> None:
        if self._waiting:
            waiting, self._waiting = self._waiting, []
            self._live.learn(Rows.join(waiting))

    def _act(self, entry: Entry) -> Any:
        rows = () if entry.rows is None else (entry.rows,)
        return getattr(self, f"_{entry.action}")(*rows, **entry.arguments)

    def _replay(self, entry: Entry) -> None:
        """After a retention, or by a later release's rules, a span or a policy's member may be gone."""
        arguments = dict(entry.arguments)
        if (span := arguments.get("span")) and not self.live.learner.rows_in(Span(**span)):
            arguments["span"] = None
        if "ids" in arguments:
            arguments["ids"] = [id for id in arguments["ids"] if id in self.live.membership.roster]
        with suppress(NotFound):
            self._act(replace(entry, arguments=arguments))

    def _tables(self) -> TableLearner:
        if not isinstance(self.live.learner, TableLearner):
            raise InvalidInput(
                "A forecast's members share one history: choose a part with last, start or stop."
            )
        return self.live.learner

    def _numbered(self, loose: Rows) -> Rows:
        """The rows of a forecast that has no times are its next steps."""
        if self.schema.task != "forecast" or self.schema.dated or loose.ts is not None or loose.series:
            return loose
        last = self.live.membership.time
        return replace(loose, ts=np.arange(loose.size, dtype=np.float64) + (0 if last is None else last + 1))

    def _learn(self, rows: Rows) -> Any:
        self._untried = []
        return self.live.learn(rows)

    def _fit(self, rows: Rows) -> None:
        members = self.live.membership
        self._tables().remember(rows)
        members.advance(rows, slice(rows.size))
        # Held-out answers take several more fits, which are put off until something can use them.
        tried = self._aggregator_learns()
        self._untried = [] if tried else [seat.id for seat in members.roster]
        for seat in members.roster:
            job = self.live.learner.job(seat, seat.model, Span(), held_out=tried)
            assert job is not None
            members.start(seat, job, None)
        self._go_live()

    def _add_member(
        self, rows: Rows | None = None, *, member: Any, span: dict[str, Any] | None = None
    ) -> str:
        spec, chosen = spec_of(member, "member", self.names), Span(**span or {})
        self.live.check(changes.AddMember(spec, chosen))
        seat = self.live.membership.declare(spec, chosen if span else None)
        if rows:
            self._train_on(seat, rows)
        else:
            self.live.membership.train(seat, chosen)
        self._go_live()
        return seat.id

    def _retrain(
        self, rows: Rows | None = None, *, ids: list[str], span: dict[str, Any] | None = None
    ) -> None:
        members, chosen = self.live.membership, Span(**span or {})
        members.check_span(chosen)
        for seat in [members.roster[id] for id in ids]:
            if rows:
                self._train_on(seat, rows)
            else:
                seat.span = None if seat.span == Span() else seat.span
                members.train(seat, chosen if span else seat.span or chosen)
        self._untried = [id for id in self._untried if id not in ids]
        self._go_live()

    def _remove_member(self, *, id: str) -> None:
        self.live.membership.remove(self.live.membership.roster[id])
        self._untried = [other for other in self._untried if other != id]

    def _configure(self, *, settings: dict[str, Any]) -> None:
        change = changes.Configure(service_values(settings, self.names))
        self.live.check(change)
        self.live.apply(change)
        if self._untried and self._aggregator_learns():
            self._retrain(ids=self._untried)

    def _train_on(self, seat: Seat, rows: Rows) -> None:
        members = self.live.membership
        seat.span = Span()  # a fixed span keeps policies from training it on the shared history
        members.start(seat, self._tables().job_on(seat, members.untrained(seat.id, seat.spec), rows), None)

    def _go_live(self) -> None:
        members = self.live.membership
        if fits := [fit for fit in members.fits if fit.live_at is None]:
            finish(members.going_live(fits))

    def _aggregator_learns(self) -> bool:
        settings = self.live.settings
        assert settings.aggregator is not None
        return AGGREGATORS.build(settings.aggregator, Setup(settings.task, settings.seed)).learns

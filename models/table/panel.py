"""Asking the members, so that none of them can spoil the answer."""

from collections.abc import Callable
from typing import Any

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.fits import describe
from driftline.models.formulas import smoothed, track_size
from driftline.models.members.base import Member, Table
from driftline.models.roster import Seat

ERROR_RATE = 0.002
ROWS, ERROR, ASKED, REFUSED, FIELDS = 0, 1, 3, 4, 5  # a record of `track_size`, then two counts


@kernel
def vet(answers: Array, believable: tuple[float, float], classes: bool) -> None:
    """Turn each answer that is nonsense into NaN, and make probabilities sum to 1."""
    low, high = (0.0, 2.0) if classes else believable
    for member in range(len(answers)):
        for row in range(answers.shape[1]):
            total, sound = 0.0, True
            for output in range(answers.shape[2]):
                total += answers[member, row, output]
                sound &= low <= answers[member, row, output] <= high
            if not sound or (classes and abs(total - 1) > 1e-12):
                for output in range(answers.shape[2]):
                    answers[member, row, output] /= total if sound and total > 0 else np.nan


@kernel
def _score(answers: Array, truth: Array, asked: Array, classes: bool, records: Array) -> Array:
    """Update the members' records. Returns the share of them that gave a wrong class, for each row."""
    wrong = np.zeros(len(truth))
    for member in range(len(answers)):
        record = records[member]
        for row in range(len(truth)):
            if not asked[member, row]:
                continue
            record[ASKED] += 1
            if np.isnan(answers[member, row, 0]):
                record[REFUSED] += 1
                continue
            if classes:
                record[ROWS] += 1
                best = 0
                for output in range(1, answers.shape[2]):
                    best = output if answers[member, row, output] > answers[member, row, best] else best
                wrong[row] += (best != truth[row]) / len(answers)
                record[ERROR] = smoothed(record[ERROR], 1.0 * (best != truth[row]), record[ROWS], ERROR_RATE)
            else:
                track_size(record, abs(answers[member, row, 0] - truth[row]), ERROR_RATE)
    return wrong


@kernel
def _base_shares(records: Array, steady: Array) -> Array:
    shares, best, worst = np.zeros(len(records)), np.inf, 0.0
    for member in steady:
        if records[member, ROWS]:
            best, worst = min(best, records[member, ERROR]), max(worst, records[member, ERROR])
    for member in steady:
        error = records[member, ERROR] if records[member, ROWS] else worst
        shares[member] = ((min(best, worst) + 1e-300) / (error + 1e-300)) ** 6
    return shares


@kernel
def _blend(answers: Array, shares: Array, fallback: Array, classes: bool) -> Array:
    base = np.zeros((answers.shape[1], answers.shape[2]))
    for row in range(len(base)):
        total = 0.0
        for member in range(len(shares)):
            if shares[member] > 0 and not np.isnan(answers[member, row, 0]):
                total += shares[member]
                for output in range(base.shape[1]):
                    base[row, output] += shares[member] * answers[member, row, output]
        for output in range(base.shape[1]):
            plain = 1 / base.shape[1] if classes else 0.0 if np.isnan(fallback[row]) else fallback[row]
            base[row, output] = base[row, output] / total if total > 0 else plain
    return base


class Panel:
    """The active members, by the inputs that they read, with each one's recent error.

    A member that raises abstains. While learning, it is also noted in `failures`.
    """

    def __init__(self, classes: bool) -> None:
        self.seats: list[Seat] = []
        self.roles: tuple[str, ...] = ()
        self.failures: dict[str, str] = {}
        self.fitted: dict[str, tuple[Array, int]] = {}  # each member's columns and classes at its fit
        self.plain: list[int] = []
        self.recent: list[int] = []
        self.delayed: list[int] = []
        self._classes = classes
        self._credits: dict[str, Array] = {}
        self._records = np.zeros((0, FIELDS))
        self._shares = np.zeros(0)
        self._frozen: dict[str, Member | None] = {}
        self.reseat([])

    def reseat(self, seats: list[Seat]) -> None:
        records = {
            seat.id: record for seat, record in zip(self.seats, self._records, strict=True)
        } | self._credits
        self._records = np.array([records.get(seat.id, np.zeros(FIELDS)) for seat in seats]).reshape(
            -1, FIELDS
        )
        self.seats, self.roles, self._credits = seats, tuple(seat.role for seat in seats), {}
        inputs = [seat.model.inputs for seat in seats]
        self.plain = [at for at, name in enumerate(inputs) if name == "features"]
        self.recent = [at for at, name in enumerate(inputs) if name == "recent"]
        self.delayed = [at for at, name in enumerate(inputs) if name in ("delayed", "last")]
        self._frozen = {seat.id: self._frozen[seat.id] for seat in seats if seat.id in self._frozen}
        self._far_sighted = np.array([name != "recent" for name in inputs], bool).reshape(-1, 1)
        # Members that learn row by row absorb the very residuals that the lags are to carry forward.
        self._steady = np.array(
            [at for at in self.plain if not seats[at].model.online] or self.plain, np.int64
        )
        self._shares = _base_shares(self._records, self._steady)

    def welcome(self, seat: Seat, block_starts: bool) -> None:
        """A member has a new state. In mid-block it has seen part of the block, so none of it is stale."""
        self._frozen.pop(seat.id, None)
        if block_starts:
            self._frozen[seat.id] = self._freeze(seat)

    def credit(self, seat: Seat, answers: Array, truth: Array) -> None:
        """Start a member's error from these out-of-sample answers."""
        record = np.zeros((1, FIELDS))
        _score(answers[None], truth, np.ones((1, len(truth)), bool), self._classes, record)
        record[0, ASKED:] = 0
        self._credits[seat.id] = record[0]

    def ask(self, members: list[int], table: Table, answers: Array, *, learn: bool, note: bool) -> None:
        """Write these members' answers into `answers` (members, rows, outputs)."""
        for at in members:
            model = self.seats[at].model
            self._answer(at, model.learn if learn else model.predict, table, answers, note)

    def ask_stale(self, table: Table, answers: Array) -> None:
        """Replace a block's fresh answers with those from the members' state at its start."""
        for at in self.plain + self.delayed:
            seat = self.seats[at]
            twin = seat.model if at in self.delayed and seat.id in self._frozen else self._frozen.get(seat.id)
            if twin is not None:
                self._answer(at, twin.predict, table, answers, True)

    def silence_partial(self, answers: Array) -> None:
        """Leave out members that have seen only some classes: those of a chunk, or fitted too early."""
        partial = [
            seat.owner is not None
            or (self.fitted[seat.id][1] < answers.shape[2] and not seat.model.rehearses)
            for seat in self.seats
        ]
        if not all(partial):
            answers[partial] = np.nan

    def base(self, answers: Array, fallback: Array) -> Array:
        """(rows, outputs) what the members without lags say together. Lags are measured against it."""
        return _blend(answers, self._shares, fallback, self._classes)

    def score(self, answers: Array, truth: Array, near: Array, excused: Array) -> Array:
        """The share of members that gave a wrong class. In an `excused` row, abstaining is no fault."""
        asked = self._far_sighted | near
        if excused.any():
            asked &= ~(np.isnan(answers[:, :, 0]) & excused)
        return _score(answers, truth, asked, self._classes, self._records)

    def errors(self) -> list[float | None]:
        return [record[ERROR] if record[ROWS] else None for record in self._records.tolist()]

    def each(self, action: Callable[[Member], Any]) -> None:
        for seat in self.seats:
            try:
                action(seat.model)
            except Exception as error:
                self.failures[seat.id] = describe(error)

    def close_block(self, freeze: bool) -> None:
        for seat, (*_, asked, refused) in zip(self.seats, self._records.tolist(), strict=True):
            if refused >= 32 and refused > 0.75 * asked and seat.model.inputs != "last":
                self.failures.setdefault(seat.id, "Its answers were missing, not finite or far out of range.")
        self._records[:, ASKED:] = 0
        self._shares = _base_shares(self._records, self._steady)
        if freeze:
            self._frozen = {seat.id: self._freeze(seat) for seat in self.seats}

    def _answer(
        self, at: int, method: Callable[[Table], Array], table: Table, answers: Array, note: bool
    ) -> None:
        try:
            said = method(table)
            if said.shape == answers.shape[1:]:
                answers[at] = said
            elif said.ndim == 2 and len(said) == len(table):
                answers[at] = 0
                answers[at, :, : said.shape[1]] = said
            else:
                raise ValueError(f"it gave answers of shape {said.shape} for {len(table)} rows")
        except Exception as error:
            answers[at] = np.nan
            if note:
                self.failures[self.seats[at].id] = describe(error)

    def _freeze(self, seat: Seat) -> Member | None:
        try:
            return seat.model.frozen() if seat.model.online and seat.model.inputs == "features" else None
        except Exception as error:
            self.failures[seat.id] = describe(error)
            return None

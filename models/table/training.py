"""Training one member, apart from its ensemble."""

import copy
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.learner import Fitted
from driftline.models.members.base import Member, Table

FOLDS = 4
FORWARD_ROWS = 2000  # with this many rows before the trial ones, a single fit on them is a fair test


@runtime_checkable
class OnePass(Protocol):
    """A member whose fit can answer rows unseen: before it learns each if `online`, else out of bag."""

    def fit_answering(self, table: Table, asked: Array) -> Array:
        """`fit`. Returns (rows, outputs) those answers, for the rows in the mask `asked`."""


@dataclass(frozen=True, slots=True)
class Trained:
    """The history's length at the job's start, the member's columns and classes, and its trial answers."""

    since: int
    columns: Array
    outputs: int
    successor: bool
    numbers: Array | None = None
    answers: Array | None = None


@dataclass(frozen=True, slots=True)
class Training:
    """A job. `numbers` are the history's numbers for the rows of `table`; -1 for a row that it lacks.

    `trial` rows, with `trial_numbers`, are answered by fits that have not seen them. A
    `successor` will take over from the live member, so it is only prepared.
    """

    model: Member
    table: Table
    numbers: Array
    since: int
    timed: bool
    trial: Table | None = None
    trial_numbers: Array | None = None
    successor: bool = False

    def __call__(self) -> Fitted:
        if not self.table.weight.all():
            rows = np.flatnonzero(self.table.weight)
            # Mostly they are the first rows, which had no recent labels. A slice copies nothing.
            kept = slice(rows[0], None) if rows[0] + len(rows) == len(self.table) else rows
            return replace(self, table=self.table.take(kept), numbers=self.numbers[kept])()
        answers: Array | None
        if self.trial is not None and isinstance(self.model, OnePass) and self._one_pass_is_fair():
            model, answers = self._fit_and_try()
        else:
            model = self._fit(self.table)
            answers = None if self.trial is None else self._try(model)
        return Fitted(
            model,
            len(self.table),
            Trained(
                self.since,
                self.table.columns,
                self.table.outputs,
                self.successor,
                self.trial_numbers,
                answers,
            ),
        )

    def _untrained(self) -> Member:
        """A copy, since a snapshot may be reading the job's own."""
        return copy.deepcopy(self.model, {id(self.model.params): self.model.params})

    def _fit(self, table: Table) -> Member:
        model = self._untrained()
        (model.prepare if self.successor else model.fit)(table)
        return model

    def _one_pass_is_fair(self) -> bool:
        """Rows that are sorted by class give the next one away, and a bag is as fair as random folds."""
        return self.table.in_order if self.model.online else not (self.timed or self._can_go_forward())

    def _can_go_forward(self) -> bool:
        assert self.trial_numbers is not None
        return len(self.table) - int(np.isin(self.trial_numbers, self.numbers).sum()) >= FORWARD_ROWS

    def _fit_and_try(self) -> tuple[Member, Array]:
        model, trial, numbers = self._untrained(), self.trial, self.trial_numbers
        assert isinstance(model, OnePass) and trial is not None and numbers is not None
        _, seen, places = np.intersect1d(numbers, self.numbers, return_indices=True)
        answers = np.empty((len(trial), trial.outputs))
        answers[seen] = model.fit_answering(self.table, np.isin(np.arange(len(self.table)), places))[places]
        unseen = ~np.isin(numbers, self.numbers)
        answers[unseen] = model.predict(trial.take(unseen))
        return model, answers

    def _try(self, fitted: Member) -> Array:
        trial, numbers = self.trial, self.trial_numbers
        assert trial is not None and numbers is not None
        seen = np.isin(numbers, self.numbers)
        count = int(seen.sum())
        folds = np.full(len(numbers), -1)
        if self._can_go_forward():
            folds[seen] = 0
        elif self.timed:  # neighbours in time would give each other away
            folds[seen] = np.arange(count) * FOLDS // max(count, 1)
        else:
            folds[seen] = np.random.default_rng(count).permutation(count) % FOLDS
        answers = np.full((len(trial), trial.outputs), np.nan)
        for fold in np.unique(folds).tolist():
            held = np.flatnonzero(folds == fold)
            rest = np.flatnonzero(~np.isin(self.numbers, numbers[held]))
            if len(rest):
                model = fitted if fold < 0 else self._fit(self.table.take(rest))
                answers[held] = grown(model.predict(trial.take(held)), trial.outputs, axis=1)
        return answers

"""Training one member, apart from its ensemble."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.learner import Fitted
from driftline.models.members.base import Member, Table

FOLDS = 4
FORWARD_ROWS = 2000  # with this many rows before the trial ones, a single fit on them is a fair test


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
            return replace(self, table=self.table.take(rows), numbers=self.numbers[rows])()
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

    def _fit(self, table: Table) -> Member:
        model = copy.deepcopy(
            self.model, {id(self.model.params): self.model.params}
        )  # a snapshot may be reading
        (model.prepare if self.successor else model.fit)(table)
        return model

    def _try(self, fitted: Member) -> Array:
        trial, numbers = self.trial, self.trial_numbers
        assert trial is not None and numbers is not None
        seen = np.isin(numbers, self.numbers)
        count = int(seen.sum())
        folds = np.full(len(numbers), -1)
        if len(self.table) - count >= FORWARD_ROWS:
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

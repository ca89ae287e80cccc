"""Gradient boosting with a choice of loss.

scikit-learn has two boosters: one lacks the Poisson loss and `l2`, the other subsampling and growing
on new rows. This one has them all, on the compiled tree grower of `boosted_trees`.
"""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, kernel
from driftline.models.classic.batch import in_slices, weighed
from driftline.models.classic.boosting_round import RoundGrower, Trees
from driftline.models.classic.losses import BoostingParams, SquaredError, loss_of
from driftline.models.members.base import Member, Table
from driftline.models.members.binned_trees import descend

REBIN_ROUNDS = 10  # bins are few, so they are drawn anew this often, which makes the steps of a fit finer
FEWEST_TO_HOLD_OUT = 50


class GradientBoostingParams(BoostingParams):
    patience: int | None = Field(None, ge=1, le=1000)
    """Stop early, at the best round, once the loss on held-out rows has not fallen for this many rounds."""
    holdout: float = Field(0.1, ge=0.01, le=0.5)
    """The share of the rows that is held out for `patience`."""
    grow: int | None = Field(None, ge=1, le=2000)
    """A policy's refit keeps the trees so far and adds this many rounds, instead of starting afresh."""
    max_trees: int = Field(1000, ge=1, le=5000)
    """With `grow`, the number of rounds past which it starts afresh after all."""


class GradientBoosting(Member):
    """Trees in turn, each a step down the gradient of a loss, with early stopping and growing on.

    Reference: Friedman (2002), Stochastic gradient boosting.
    """

    kind = "gradient_boosting"
    Params = GradientBoostingParams
    params: GradientBoostingParams
    _before: "Self | None" = None
    _loss: SquaredError
    _start: Array
    _trees: Trees

    def inherit(self, predecessor: Self) -> None:
        grow = self.params.grow
        if grow and predecessor._rounds + grow <= self.params.max_trees:
            self._before = predecessor  # a fitted one never changes, so it needs no copy

    def fit(self, table: Table) -> None:
        table, params = weighed(table), self.params
        before, self._before = self._before, None
        self._columns, self._outputs = table.columns, table.outputs
        self._gains = np.zeros(table.x.shape[1])
        if before and params.grow and before._outputs == table.outputs:
            self._loss, self._start, rounds = before._loss, before._start, [before._trees]
            self._gains[: len(before._gains)] = before._gains
            rounds += self._boost(table, before._scores(table.x), params.grow)
        else:
            self._loss = loss_of(params, self.setup.task, table.outputs)
            self._start = self._loss.start(table.y, table.weight)
            rounds = self._boost(table, np.tile(self._start, (len(table), 1)), params.trees)
        self._trees = Trees(*map(np.concatenate, zip(*rounds, strict=True)))
        self._rounds = len(self._trees.values) // len(self._start)

    def predict(self, table: Table) -> Array:
        return self._loss.answers(self._scores(table.x))

    def importances(self) -> Array:
        return self._gains[self._columns]

    def details(self) -> dict[str, Any]:
        return {"trees": self._rounds}

    def _scores(self, x: Array) -> Array:
        def total(rows: Array) -> Array:
            leaves = descend(rows, trees.feature, trees.threshold, self.params.max_depth)
            return _add_up(leaves, trees.values, len(self._start))

        trees = self._trees
        return self._start + in_slices(total, x)

    def _boost(self, table: Table, scores: Array, count: int) -> list[Trees]:
        params, random = self.params, np.random.default_rng([self.setup.seed, len(table)])
        stopping = params.patience is not None and len(table) >= FEWEST_TO_HOLD_OUT
        held_out = math.ceil(params.holdout * len(table)) if stopping else 0
        held, taught = np.split(random.permutation(len(table)), [held_out])
        grower = RoundGrower(table, params, self._loss, random, self._gains)
        rounds: list[Trees] = []
        best, best_round = np.inf, 0
        for turn in range(count):
            if turn % REBIN_ROUNDS == 0:
                grower.rebin(taught)
            rounds.append(grower.grow(taught, scores))
            loss = (
                float(self._loss.each(scores[held], table.y[held]) @ table.weight[held])
                if stopping
                else -turn
            )
            if loss < best:
                best, best_round = loss, turn
            elif turn - best_round >= (params.patience or 0):
                break
        return rounds[: best_round + 1]


@kernel
def _add_up(leaves: Array, values: Array, outputs: int) -> Array:
    totals = np.zeros((len(leaves), outputs))
    for row in range(len(leaves)):
        for output in range(outputs):
            for tree in range(output, len(values), outputs):
                totals[row, output] += values[tree, leaves[row, tree]]
    return totals

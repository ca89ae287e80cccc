"""An ensemble as a member of another."""

from typing import Self

import numpy as np
from pydantic import Field

from driftline.models.aggregators.base import Aggregator, Votes
from driftline.models.arrays import Array, grown
from driftline.models.classic import parts
from driftline.models.kinds import Setup, Spec
from driftline.models.members.base import Member, MemberParams, Table


class NestedParams(MemberParams):
    members: list[Spec] = Field(min_length=1, max_length=50)
    """Its members. One of them may be an `ensemble` in its turn."""
    aggregator: Spec = Spec(kind="mean")
    """How their answers are combined."""
    folds: int = Field(3, ge=2, le=20)
    """The number of folds whose held-out answers start off an aggregator that learns."""

    def repeats(self) -> int:
        return self.folds + 1


class Nested(Member):
    """An ensemble with members and an aggregator of its own, which goes on learning row by row."""

    kind = "ensemble"
    Params = NestedParams
    params: NestedParams
    online = True

    def __init__(self, params: NestedParams, setup: Setup) -> None:
        from driftline.models.registry import AGGREGATORS

        super().__init__(params, setup)
        self._parts = [parts.build(spec, setup, str(at)) for at, spec in enumerate(params.members)]
        self._aggregator: Aggregator = AGGREGATORS.build(params.aggregator, setup.child("aggregator"))
        self._aggregator.seat(tuple(f"m{at + 1}" for at in range(len(self._parts))))
        self.harmonics = all(part.harmonics for part in self._parts)

    @property
    def rehearses(self) -> bool:
        return any(part.rehearses for part in self._parts)

    def inherit(self, predecessor: Self) -> None:
        for part, before in zip(self._parts, predecessor._parts, strict=True):
            part.inherit(before)

    def fit(self, table: Table) -> None:
        self._columns = table.columns
        for part in self._parts:
            part.fit(table)
        if self._aggregator.learns:
            said = parts.out_of_fold(self.params.members, self.setup, table, self.params.folds)
            # Shuffled, so that an aggregator that favours recent rows is not misled by a sorted table.
            order = np.random.default_rng(self.setup.seed).permutation(len(table))
            self._aggregator.learn(self._votes(np.ascontiguousarray(said[:, order]), table.take(order)))

    def prepare(self, table: Table) -> None:
        self._columns = table.columns
        for part in self._parts:
            (part.prepare if part.rehearses else part.fit)(table)

    def take_over(self, old: Self) -> None:
        self._aggregator = old._aggregator
        for part, before in zip(self._parts, old._parts, strict=True):
            if part.rehearses:
                part.take_over(before)

    def predict(self, table: Table) -> Array:
        return self._aggregator.combine(self._votes(parts.answers(self._parts, table), table))

    def learn(self, table: Table) -> Array:
        said = np.array([grown(part.learn(table), table.outputs, axis=1) for part in self._parts])
        return self._aggregator.learn(self._votes(said, table))

    def rehearse(self, history: Table, rows: int) -> None:
        for part in self._parts:
            if part.rehearses:
                part.rehearse(history, rows)

    def adapt(self) -> None:
        self._aggregator.adapt()
        for part in self._parts:
            part.adapt()

    def importances(self) -> Array | None:
        return parts.shared_importances(self._parts, [self._columns] * len(self._parts), self._columns)

    def _votes(self, said: Array, table: Table) -> Votes:
        near, context = np.ones(len(table), bool), np.empty((len(table), table.outputs, 0))
        return Votes(said, table.x, self._columns, table.categorical, near, context, table.y, table.weight)

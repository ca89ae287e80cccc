"""An aggregator with the ledger from which it is trained whenever the members change."""

from dataclasses import replace

import numpy as np

from driftline.models.aggregators.base import Aggregator, Votes
from driftline.models.arrays import Array
from driftline.models.kinds import Setup, Spec
from driftline.models.registry import AGGREGATORS
from driftline.models.table.layout import Layout
from driftline.models.table.ledger import Entry, Ledger, join
from driftline.models.table.target import Target


class Jury:
    """Votes and results are in the members' unit. Most aggregators are shown the user's."""

    def __init__(self, spec: Spec, setup: Setup, layout: Layout, target: Target) -> None:
        self.spec = spec
        self.ledger = Ledger()
        self._setup, self._layout, self._target = setup, layout, target
        self.aggregator: Aggregator = AGGREGATORS.build(spec, setup)

    def combine(self, votes: Votes) -> Array:
        return self._inward(self.aggregator.combine(self._outward(votes)))

    def learn(self, votes: Votes) -> Array:
        return self._inward(self.aggregator.learn(self._outward(votes)))

    def learn_late(self, votes: Votes) -> Array:
        return self._inward(self.aggregator.learn_late(self._outward(votes)))

    def weights(self, votes: Votes) -> Array:
        return self.aggregator.weights(self._outward(votes))

    def latest_weights(self) -> Array:
        """(members,) the shares on the last row; of a far one, as if every member had voted."""
        roles, layout = self.aggregator.roles, self._layout
        entries = self.ledger.open or self.ledger.blocks
        if not entries or not roles:
            return np.full(len(roles), 1 / max(len(roles), 1))
        last = Entry(0, entries[-1].roles, entries[-1].fresh.take(slice(-1, None)), None)
        votes = last.aligned(roles, layout.width, layout.outputs).fresh
        silent = np.isnan(votes.answers[:, 0, 0])
        if silent.all() or (silent.any() and not votes.near[0]):
            votes.answers[silent] = (
                1 / layout.outputs if silent.all() else votes.answers[~silent].mean(axis=0)
            )
        return self.weights(votes)[:, 0]

    def replay(
        self, roles: tuple[str, ...], *, afresh: bool, timed: bool
    ) -> list[tuple[Array, Votes, Array]]:
        """Train on the ledger. An aggregator that has seen no more than that starts again too.

        Returns the row numbers, votes and results: fresh ones, and then late ones if there are any.
        """
        self.ledger.align(roles, self._layout.width, self._layout.outputs)
        first = self.ledger.first
        if afresh or not first:
            self.aggregator = AGGREGATORS.build(self.spec, self._setup)
        self.aggregator.seat(roles)
        if first is None or not roles:
            return []
        votes = join([entry.fresh for entry in self.ledger])
        order = np.arange(len(votes.y))
        if not first and not timed:  # such rows may be sorted by class
            order = np.random.default_rng(0).permutation(order)
            votes = votes.take(order)
        passes = [(first + order, votes, self.learn(votes))]
        if blocks := [block for block in self.ledger.blocks if block.late]:
            late = join([block.late for block in blocks if block.late])
            passes.append((blocks[0].first + np.arange(len(late.y)), late, self.learn_late(late)))
        return passes

    def _outward(self, votes: Votes) -> Votes:
        target = self._target
        if self.aggregator.any_unit or target.unit.name == "plain":
            return votes
        return replace(votes, answers=target.outward(votes.answers), y=target.outward(votes.y))

    def _inward(self, result: Array) -> Array:
        return np.ascontiguousarray(result if self.aggregator.any_unit else self._target.inward(result))

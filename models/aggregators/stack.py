"""Online stacking: learning row by row how far to trust each member."""

import numpy as np
from pydantic import Field

from driftline.models.aggregators import stack_filters as filters
from driftline.models.aggregators.base import Aggregator, Votes
from driftline.models.aggregators.stack_filters import Filter, Tuning
from driftline.models.arrays import NOTHING, Array, grown
from driftline.models.kinds import Params, Setup

NEAR, FAR, UNTIMED = range(3)
TUNINGS = {  # for near rows, far rows, and rows with no `ts`
    "classification": [
        Tuning(0.05, 4e-6, 6),
        Tuning(0.02, 3e-7, 4, stale=True),
        Tuning(0.05, 2e-6, 4, timed=False),
    ],
    "regression": [
        Tuning(0.02, 1e-6, 8),
        Tuning(0.012, 5e-7, 4, stale=True),
        Tuning(0.03, 5e-7, 8, timed=False),
    ],
}


class StackParams(Params):
    agility: float = Field(1.0, ge=0, le=1e4)
    """How fast weights may drift, as a multiple of the usual pace. 0 never forgets."""


class Stack(Aggregator):
    """Learns each member's weight from its out-of-sample answers, row by row.

    It keeps one set of weights for rows that directly follow the last label and another for
    rows further on, and corrects both by recent residuals.
    """

    kind = "stack"
    Params = StackParams
    params: StackParams
    any_unit = True

    def __init__(self, params: StackParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self._classes = setup.task == "classification"
        own = int(self._classes)  # the weight of a class's rarity
        self._filters = []
        for tuning in TUNINGS[setup.task]:
            empty = np.zeros((0, 3)), np.zeros(filters.TOTALS), np.zeros((0, 2))
            agile = tuning._replace(noise=tuning.noise * params.agility)
            self._filters.append(Filter(np.zeros(own), np.eye(own) * tuning.prior, *empty, agile))

    def combine(self, votes: Votes) -> Array:
        return self._run(votes, learn=())

    def learn(self, votes: Votes) -> Array:
        return self._run(votes, learn=(NEAR, UNTIMED))

    def learn_late(self, votes: Votes) -> Array:
        return self._run(votes, learn=(FAR,))

    def seat(self, roles: tuple[str, ...]) -> None:
        places = {role: at for at, role in enumerate(self.roles)}
        old = np.array([places.get(role, -1) for role in roles], np.int64)
        for which, state in enumerate(self._filters):
            weights, covariance = state.weights.copy(), state.covariance.copy()
            for gone in sorted(set(places.values()) - set(old.tolist())):
                # Conditioning on a weight of zero hands its work to the members that resemble it.
                along = covariance[:, gone] / covariance[gone, gone]
                weights -= along * weights[gone]
                covariance -= np.outer(along, along) * covariance[gone, gone]
            order = np.concatenate([old, np.arange(len(places), len(weights))])
            size = len(weights) + 1
            covariance = grown(grown(covariance, size), size, axis=1)[np.ix_(order, order)]
            covariance[order < 0, order < 0] = state.tuning.prior
            losses = grown(state.losses, len(places) + 1)[old]
            self._filters[which] = state._replace(
                weights=grown(weights, size)[order], covariance=covariance, losses=losses
            )
        self.roles = roles

    def adapt(self) -> None:
        for state in self._filters:
            state.covariance[np.diag_indices(len(state.weights))] += 0.02 * state.tuning.prior
            state.losses[:, 0] = np.minimum(state.losses[:, 0], 30)

    def weights(self, votes: Votes) -> Array:
        out = np.zeros(votes.answers.shape[:2])
        for which, chosen in _shares_of_rows(votes):
            filters.member_weights(self._widened(which, votes), votes.answers, chosen, out)
        return out

    def _run(self, votes: Votes, learn: tuple[int, ...]) -> Array:
        out = np.full(votes.answers.shape[1:], np.nan)
        run = filters.stack_classes if self._classes else filters.stack_numbers
        for which, chosen in _shares_of_rows(votes):
            state, y = self._widened(which, votes), NOTHING
            if which in learn:
                self._filters[which], y = state, votes.y
            run(state, votes.answers, votes.context, y, votes.weight, chosen, out)
        return out

    def _widened(self, which: int, votes: Votes) -> Filter:
        """The filter with room for these votes' context and classes."""
        state, (outputs, terms) = self._filters[which], votes.context.shape[1:]
        size, known = len(self.roles) + self._classes + terms, len(state.weights)
        if size > known:
            covariance = np.eye(size) * state.tuning.prior
            covariance[:known, :known] = state.covariance
            state = state._replace(weights=grown(state.weights, size), covariance=covariance)
        return (
            state._replace(classes=grown(state.classes, outputs))
            if self._classes and outputs > len(state.classes)
            else state
        )


def _shares_of_rows(votes: Votes) -> list[tuple[int, Array]]:
    """Each filter that has rows to answer, and which rows those are."""
    near = np.count_nonzero(votes.near)
    shares = [(NEAR if votes.context.shape[2] else UNTIMED, votes.near)] if near else []
    return shares if near == len(votes.near) else [*shares, (FAR, ~votes.near)]

"""A weighted mean, with weights that are given or that follow each member's recent error."""

from typing import Annotated

import numpy as np
from pydantic import Field

from driftline.models.aggregators.base import Aggregator, Votes
from driftline.models.aggregators.plain import weighted_mean
from driftline.models.aggregators.weighing import losses, normalised
from driftline.models.arrays import Array, kernel
from driftline.models.kinds import Params, Setup

WILD = 20  # a row counts as at most this many typical ones, or one wild label would level all weights


class WeightedParams(Params):
    weights: (
        dict[Annotated[str, Field(pattern=r"^m[1-9][0-9]*$")], Annotated[float, Field(ge=0, le=1e9)]] | None
    ) = Field(None, max_length=1000, examples=[{"m1": 2, "m2": 0.5}])
    """Fixed weights by member id; a member that is not named has 1. By default they follow recent error."""
    half_life: float = Field(200, ge=1, le=1e9)
    """After how many rows an error counts half."""
    power: float = Field(8, ge=0, le=64)
    """A weight is the recent error to minus this power. More favours the best member more."""
    hard: bool = False
    """For classes, whether a member gives its whole weight to its likeliest class."""


class Weighted(Aggregator):
    """A weighted vote or mean, with fixed weights or by each member's recent error.

    The error is the Brier score for classes and the absolute error for numbers.
    """

    kind = "weighted"
    Params = WeightedParams
    params: WeightedParams

    def __init__(self, params: WeightedParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self._record = np.zeros((0, 2))  # for each role, decayed sums of errors and of row weights

    @property
    def learns(self) -> bool:
        return self.params.weights is None

    def seat(self, roles: tuple[str, ...]) -> None:
        known = dict(zip(self.roles, self._record, strict=True))
        self._record = np.array([known.get(role, (0, 0)) for role in roles], np.float64).reshape(-1, 2)
        self.roles = roles

    def combine(self, votes: Votes) -> Array:
        return self._blend(votes, self.weights(votes))

    def learn(self, votes: Votes) -> Array:
        if not self.learns:
            return self.combine(votes)
        errors, decay = losses(votes, self.setup.task), 0.5 ** (1 / self.params.half_life)
        say = _follow(self._record, errors, votes.weight, decay, self.params.power)
        return self._blend(votes, normalised(say, votes))

    def adapt(self) -> None:
        self._record *= 0.1

    def weights(self, votes: Votes) -> Array:
        if self.params.weights is None:
            say = np.empty(len(self.roles))
            _weigh(self._record, self.params.power, say)
        else:
            say = np.array([self.params.weights.get(role, 1.0) for role in self.roles])
        return normalised(say[:, None], votes)

    def _blend(self, votes: Votes, weights: Array) -> Array:
        answers = votes.answers
        if self.params.hard and self.setup.task == "classification":
            answers = np.arange(answers.shape[2]) == answers.argmax(axis=2)[:, :, None]
        return weighted_mean(answers, weights)


@kernel
def _weigh(record: Array, power: float, say: Array) -> None:
    """A member with no record yet is taken to be as good as the worst."""
    best, worst = np.inf, 0.0
    for member in range(len(record)):
        if record[member, 1] > 0:
            say[member] = record[member, 0] / record[member, 1] + 1e-300
            best, worst = min(best, say[member]), max(worst, say[member])
    for member in range(len(record)):
        say[member] = (best / (say[member] if record[member, 1] > 0 else worst)) ** power if worst else 1.0


@kernel
def _follow(record: Array, errors: Array, weight: Array, decay: float, power: float) -> Array:
    """(members, rows) the weights just before each row, whose errors then enter the record."""
    members, rows = errors.shape
    say = np.empty((rows, members))
    for row in range(rows):
        _weigh(record, power, say[row])
        least, usual = np.inf, 0.0
        for member in range(members):
            if errors[member, row] == errors[member, row]:
                least = min(least, errors[member, row])
                if record[member, 1] > 0:
                    usual = max(usual, record[member, 0] / record[member, 1])
        damping = WILD * usual / least if 0 < WILD * usual < least else 1.0
        for member in range(members):
            if errors[member, row] == errors[member, row]:
                record[member, 0] = decay * record[member, 0] + weight[row] * damping * errors[member, row]
                record[member, 1] = decay * record[member, 1] + weight[row]
    return say.T

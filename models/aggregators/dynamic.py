"""Dynamic selection: each row is answered by the members that did well near it."""

from typing import Literal

import numpy as np
from pydantic import Field

from driftline.models.aggregators.base import Votes
from driftline.models.aggregators.plain import weighted_mean
from driftline.models.aggregators.weighing import losses, normalised
from driftline.models.aggregators.windowed import Windowed, WindowParams
from driftline.models.arrays import Array
from driftline.models.members.base import Table
from driftline.models.members.scaling import Scaler
from driftline.models.neighbours import nearest

CLOSE = 1.5  # a number counts as right if its error is at most this many times the best member's


class DynamicParams(WindowParams):
    method: Literal["knora_u", "knora_e", "ola"] = "knora_u"
    """`knora_u`: a member has a vote for each neighbour that it got right. `knora_e`: only the members
    with the longest run of right answers, from the nearest neighbour on. `ola`: only the best."""
    k: int = Field(7, ge=1, le=100)
    """How many neighbours are looked at."""


class Dynamic(Windowed):
    """Weighs or picks members for each row, by how they did on its nearest recent neighbours.

    References: Ko, Sabourin and Britto (2008), From dynamic classifier selection to dynamic ensemble
    selection. Woods, Kegelmeyer and Bowyer (1997), Combination of multiple classifiers using local accuracy.
    """

    kind = "dynamic"
    Params = DynamicParams
    params: DynamicParams
    _scaler: Scaler | None = None

    def combine(self, votes: Votes) -> Array:
        return weighted_mean(votes.answers, self.weights(votes))

    def weights(self, votes: Votes) -> Array:
        if self._scaler is None:
            return super().weights(votes)
        k = min(self.params.k, self._stored.shape[1])
        found, _ = nearest(self._stored, self._scaler.transform(votes.x), k)
        voted = ~np.isnan(votes.answers[:, :, 0])
        merit = np.array([self._local_merit(member, found) for member in range(len(voted))])
        if self.params.method == "knora_u":
            return normalised(merit, votes)
        merit = np.where(voted, merit, -np.inf)
        return normalised(merit == merit.max(axis=0), votes)

    def _local_merit(self, member: int, found: Array) -> Array:
        if self.params.method == "knora_u":
            return self._right[member][found].sum(axis=1)
        if self.params.method == "knora_e":
            return self._right[member][found].cumprod(axis=1).sum(axis=1)
        return -self._errors[member][found].sum(axis=1)

    def _study(self, window: Votes) -> None:
        table = Table(window.x, window.columns, window.categorical, 1, window.y, window.weight)
        self._scaler = Scaler(table)
        self._stored = np.ascontiguousarray(self._scaler.transform(window.x).T)
        errors = losses(window, self.setup.task)
        if self.setup.task == "classification":
            self._right = (window.answers.argmax(axis=2) == window.y) & (errors == errors)
            self._errors = 1.0 - self._right
        else:
            self._right = errors <= CLOSE * np.fmin.reduce(errors)
            # A member that did not answer a row is taken to have done as badly as the worst.
            self._errors = np.nan_to_num(np.where(errors == errors, errors, np.fmax.reduce(errors)))

"""Aggregators that keep no state of their own."""

import numpy as np

from driftline.models.arrays import Array
from driftline.models.forecast.aggregators.base import Aggregator, Votes, normalised


class Mean(Aggregator):
    """The mean of the members' forecasts."""

    kind = "mean"

    def weights(self, votes: Votes) -> Array:
        return normalised(votes.shares())


class Median(Aggregator):
    """The median of the members' forecasts."""

    kind = "median"

    def weights(self, votes: Votes) -> Array:
        shares = votes.shares()
        voted = votes.by_member(shares) > 0
        answers = np.where(voted, votes.by_member(shares * np.nan_to_num(votes.blend.answers)), np.inf)
        ranks = answers.argsort(axis=1, kind="stable").argsort(axis=1)
        middle = np.abs(ranks - (voted.sum(axis=1, keepdims=True) - 1) / 2) < 1
        return normalised(shares * middle[:, votes.members])

    def usual_weights(self, votes: Votes) -> Array:
        return normalised(votes.shares())


class Weighted(Aggregator):
    """A mean that favours the members with the lowest recent error, for each series and horizon."""

    kind = "weighted"

    def weights(self, votes: Votes) -> Array:
        return votes.blend.weights

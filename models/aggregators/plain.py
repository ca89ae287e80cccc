"""Aggregators that learn nothing: mean, median and mode."""

import numpy as np

from driftline.models.aggregators.base import Aggregator, Votes
from driftline.models.arrays import Array


def weighted_mean(answers: Array, weights: Array) -> Array:
    """Of `answers` (members, rows, outputs) by `weights` (members, rows); NaN where none counts."""
    total, whole = np.zeros(answers.shape[1:]), np.zeros((answers.shape[1], 1))
    for answer, weight in zip(answers, weights[:, :, None], strict=True):
        counts = ~np.isnan(answer[:, :1])
        total += np.where(counts, answer * weight, 0)
        whole += counts * weight
    return total / np.where(whole > 0, whole, np.nan)


def _median(answers: Array) -> Array:
    ordered, count = np.sort(answers, axis=0), (~np.isnan(answers)).sum(axis=0, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, at, 0)[0] for at in ((count - 1) // 2, count // 2))
    return (lower + upper) / 2


class Mean(Aggregator):
    """The mean of the members' numbers, or of their probabilities: soft voting."""

    kind = "mean"

    def combine(self, votes: Votes) -> Array:
        return weighted_mean(votes.answers, np.ones(votes.answers.shape[:2]))


class Median(Aggregator):
    """The median of the members' numbers, or of each class's probability."""

    kind = "median"

    def combine(self, votes: Votes) -> Array:
        middle = _median(votes.answers)
        if self.setup.task != "classification":
            return middle
        # Where members all disagree every median is 0, and the mean decides.
        middle += 1e-9 * weighted_mean(votes.answers, np.ones(votes.answers.shape[:2]))
        return middle / middle.sum(axis=1, keepdims=True)


class Mode(Aggregator):
    """The answer that most members give: hard voting. Probabilities are shares of the vote.

    A tie between classes goes to the one that members are surer of. Among numbers, it goes to
    the one closest to the median.
    """

    kind = "mode"

    def combine(self, votes: Votes) -> Array:
        answers = votes.answers
        if self.setup.task == "classification":
            ballots = np.equal.outer(answers.argmax(axis=2), np.arange(answers.shape[2]))
            return weighted_mean(ballots * (1 - 1e-9) + answers * 1e-9, np.ones(answers.shape[:2]))
        support = sum(answers == answer for answer in answers)
        distance = np.where(support == np.max(support, axis=0), np.abs(answers - _median(answers)), np.inf)
        return np.take_along_axis(answers, distance.argmin(axis=0)[None], 0)[0]

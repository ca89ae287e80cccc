"""A user's own members and aggregators."""

import numpy as np

from driftline.models import Aggregator, Member, MemberParams


class Average:
    """The mean label."""

    def fit(self, X, y):
        self.mean = y.mean()

    def predict(self, X):
        return [self.mean] * len(X)


class Highest:
    def combine(self, answers):
        return np.nanmax(answers, axis=0)


class Constant(Member):
    class Params(MemberParams):
        value: float = 0

    def fit(self, table):
        pass

    def predict(self, table):
        return np.full((len(table), 1), self.params.value)


class First(Aggregator):
    def combine(self, votes):
        return votes.answers[0]

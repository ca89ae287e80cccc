"""Naive Bayes over numbers and categories together."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.classic.batch import softmax, weighed
from driftline.models.members.base import Member, MemberParams, Table
from driftline.models.members.scaling import NUMBER, Scaler


class NaiveBayesParams(MemberParams):
    variance_smoothing: float = Field(0.001, ge=1e-12, le=100)
    """The share of a feature's overall variance that is added to its variance within each class."""
    alpha: float = Field(1, ge=1e-6, le=1000)
    """The count that is added to each category in each class."""


class NaiveBayes(Member):
    """Takes features as independent within a class: a Gaussian for a number, counts for a category.

    A missing value or an unseen category says nothing either way. scikit-learn has no estimator
    that mixes the two kinds of feature or skips a missing one.
    """

    kind = "naive_bayes"
    tasks = ("classification",)
    Params = NaiveBayesParams
    params: NaiveBayesParams
    compiled = True

    def fit(self, table: Table) -> None:
        table = weighed(table)
        self._classes, y = np.unique(table.y.astype(np.intp), return_inverse=True)
        weight = table.weight / table.weight.mean()
        self._log_prior = np.log(np.bincount(y, weight))
        self._numbers = table.columns[~table.categorical[table.columns]]
        self._scaler = Scaler(replace(table, columns=self._numbers), knee=10.0)
        self._scaler.keep(np.flatnonzero(self._scaler.plan[1] == NUMBER)[: len(self._numbers)])
        self._fit_gaussians(*self._numeric(table), y, weight)
        self._log_shares = {
            column: self._count(table.x[:, column], y, weight)
            for column in table.columns[table.categorical[table.columns]].tolist()
        }

    def predict(self, table: Table) -> Array:
        x, present = self._numeric(table)
        scores = np.tile(self._log_prior, (len(table), 1))
        for at, (mean, variance) in enumerate(zip(self._means, self._variances, strict=True)):
            scores[:, at] -= 0.5 * (present * ((x - mean) ** 2 / variance + np.log(variance))).sum(axis=1)
        for column, log_shares in self._log_shares.items():
            scores += log_shares[np.fmin(table.x[:, column], len(log_shares) - 1).astype(np.intp)]
        answers = np.zeros((len(table), table.outputs))
        answers[:, self._classes] = softmax(scores)
        return answers

    def _numeric(self, table: Table) -> tuple[Array, Array]:
        """The scaled numeric features, and where they were not missing."""
        scaled = self._scaler.transform(table.x).astype(np.float64)
        return scaled, ~np.isnan(table.x.take(self._numbers, axis=1))

    def _fit_gaussians(self, x: Array, present: Array, y: Array, weight: Array) -> None:
        def moments(rows: Array | slice, mean: Array | float, variance: Array | float) -> tuple[Array, Array]:
            """Those of some rows; the given ones for a feature that the rows never have."""
            say = present[rows] * weight[rows, None]
            total = say.sum(axis=0)
            shares = say / np.where(total > 0, total, 1)
            own = (shares * x[rows]).sum(axis=0)
            spread = (shares * (x[rows] - own) ** 2).sum(axis=0)
            return np.where(total > 0, own, mean), np.where(total > 0, spread, variance)

        mean, variance = moments(slice(None), 0.0, 1.0)
        by_class = np.array([moments(y == at, mean, variance) for at in range(len(self._classes))])
        self._means = by_class[:, 0]
        self._variances = by_class[:, 1] + self.params.variance_smoothing * np.where(
            variance > 0, variance, 1
        )

    def _count(self, codes: Array, y: Array, weight: Array) -> Array:
        """(categories + 1, classes) log shares. The last row, of zeros, is for missing and unseen."""
        known = ~np.isnan(codes)
        counts = np.zeros((int(codes[known].max(initial=-1)) + 2, len(self._classes)))
        np.add.at(counts, (codes[known].astype(np.intp), y[known]), weight[known])
        seen = counts.any(axis=1)
        smoothed = counts[seen] + self.params.alpha
        counts[seen] = np.log(smoothed / smoothed.sum(axis=0))
        return counts

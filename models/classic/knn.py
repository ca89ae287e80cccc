"""Nearest neighbours."""

from typing import Literal

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.classic.batch import BatchMember
from driftline.models.members.base import MemberParams, Table
from driftline.models.neighbours import nearest


class KnnParams(MemberParams):
    k: int = Field(5, ge=1, le=500)
    """How many neighbours have a say."""
    weights: Literal["uniform", "distance"] = "uniform"
    """Whether neighbours count alike, or by the inverse of their distance."""
    max_rows: int = Field(10_000, ge=1, le=200_000)
    """How many of the latest training rows are kept. The cost of an answer grows with it."""


class Knn(BatchMember):
    """The labels of the nearest training rows, by Euclidean distance over scaled features."""

    kind = "knn"
    Params = KnnParams
    params: KnnParams
    compiled = True
    harmonics = True

    def _training_rows(self, table: Table) -> Table:
        return table.take(slice(-self.params.max_rows, None))

    def _fit(self, x: Array, y: Array, weight: Array) -> None:
        self._stored, self._y, self._weight = np.ascontiguousarray(x.T), y, weight

    def _predict(self, x: Array) -> Array:
        found, squares = nearest(self._stored, x, min(self.params.k, len(self._y)))
        say = self._weight[found]
        if self.params.weights == "distance":
            say /= np.sqrt(squares) + 1e-12
        say /= say.sum(axis=1, keepdims=True)
        if not self.classifies:
            return (say * self._y[found]).sum(axis=1)
        classes = len(self._classes)
        cells = self._y[found] + classes * np.arange(len(x))[:, None]
        return np.bincount(cells.ravel(), say.ravel(), len(x) * classes).reshape(-1, classes)

"""One round of gradient boosting, for any loss."""

import math
from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array
from driftline.models.classic.losses import BoostingParams, SquaredError
from driftline.models.members.base import Table
from driftline.models.members.binned_trees import L2, grow_tree
from driftline.models.members.binning import BINS, bin_edges, binned

EDGE_ROWS = 1000


class Trees(NamedTuple):
    """Complete trees, by round and then by output. Each array is (trees, leaves)."""

    feature: Array
    threshold: Array
    values: Array


class RoundGrower:
    """Grows rounds on one table, and adds the gain of each split to `gains`, by column of `x`."""

    def __init__(
        self,
        table: Table,
        params: BoostingParams,
        loss: SquaredError,
        random: np.random.Generator,
        gains: Array,
    ) -> None:
        self._table, self._params, self._loss, self._random, self._gains = table, params, loss, random, gains
        self._weight = table.weight / table.weight.mean()

    def rebin(self, rows: Array) -> None:
        table = self._table
        sample = self._random.choice(rows, EDGE_ROWS) if len(rows) > EDGE_ROWS else rows
        self._edges = bin_edges(table.x[np.ix_(sample, table.columns)])
        self._bins = binned(table.x, table.columns, self._edges)
        self._columns = self._bins.T.copy()

    def grow(self, rows: Array, scores: Array) -> Trees:
        """A tree for each output, on a draw from `rows`. Its steps are added to the scores of all rows."""
        table, params = self._table, self._params
        rows = self._draw(rows, params.row_share)
        y, weight = table.y[rows], self._weight[rows]
        slopes, masses = (pull.T * weight for pull in self._loss.pulls(scores[rows], y))
        shape = len(slopes), 1 << params.max_depth
        trees = Trees(np.zeros(shape, np.uint32), np.full(shape, np.inf), np.zeros(shape))
        for output, (slope, mass) in enumerate(zip(slopes, masses, strict=True)):
            leaves = np.zeros(len(table), np.uint8)
            if len(table.columns) and slope.any():
                trees.feature[output], trees.threshold[output], leaves = self._splits(rows, slope, mass)
            own = leaves[rows].astype(np.intp)
            sums = np.bincount(own, slope, shape[1]), np.bincount(own, mass, shape[1]) + params.l2
            steps = self._loss.steps(*sums, own, y - scores[rows, output], weight)
            trees.values[output] = params.learning_rate * steps
            scores[:, output] += trees.values[output].take(leaves)
        return trees

    def _splits(self, rows: Array, slope: Array, mass: Array) -> tuple[Array, Array, Array]:
        """Each node's column and threshold, and the leaf of every row."""
        params, columns, nodes = self._params, self._table.columns, 1 << self._params.max_depth
        # The grower's own penalty is fixed. Scaling the curvature against it gives any other.
        factor, unit = L2 / params.l2, np.abs(slope).mean()
        pulls = np.empty((len(rows), 2), np.float32)
        pulls[:, 0], pulls[:, 1] = slope / unit * factor**0.5, mass * factor
        tree = np.array([[0] * nodes, [BINS] * nodes], np.uint32)
        gains = np.zeros(len(columns))
        features = self._draw(np.arange(len(columns)), params.feature_share).astype(np.uint32)
        least = min(params.min_leaf, len(rows) / 10) * factor * 0.999
        leaves = grow_tree(
            self._bins, self._columns, rows.astype(np.uint32), pulls, features, least, tree, gains
        )
        self._gains[columns] += gains * min(unit, 1e100) ** 2
        return columns[tree[0]], self._edges[tree[0], np.minimum(tree[1], BINS - 1)], leaves

    def _draw(self, items: Array, share: float) -> Array:
        """A share of these positions, in rising order."""
        drawn = self._random.choice(items, math.ceil(share * len(items)), replace=False, shuffle=False)
        return np.flatnonzero(np.bincount(drawn) > 0)

"""Compact boosted trees whose leaves can go on learning."""

from typing import Self

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, grown, kernel
from driftline.models.formulas import softmax
from driftline.models.members.base import Member, MemberParams, Table
from driftline.models.members.binned_trees import descend
from driftline.models.members.binning import BINS, bin_edges, binned
from driftline.models.members.boosting import boost
from driftline.models.members.scaling import Scaler
from driftline.models.members.thinning import thinned

MAX_INPUTS = 160
MAX_SCORES = 200_000  # rows times classes in a fit; older rows are left out
HALF_LIFE = 10_000  # rows after which one is drawn half as often


@kernel
def _add_up(
    leaves: Array, start: Array, values: Array, y: Array, weight: Array, rate: float, clip: float
) -> Array:
    """Answer each row, then move its leaves toward its `y`, if any. `clip` is NaN for classes."""
    answers, trees = np.empty((len(leaves), len(start))), leaves.shape[1]
    for row in range(len(leaves)):
        for output in range(len(start)):
            total = start[output]
            for tree in range(trees):
                total += values[tree, leaves[row, tree], output]
            answers[row, output] = total
        if np.isnan(clip):
            softmax(answers, row)
        for output in range(len(start) if len(y) else 0):
            if np.isnan(clip):
                error = 2 * ((output == y[row]) - answers[row, output])
            else:
                error = min(max(y[row] - answers[row, 0], -clip), clip)
            for tree in range(trees):
                values[tree, leaves[row, tree], output] += min(rate * weight[row], 1.0) * error / trees
    return answers


class BoostedTreesParams(MemberParams):
    trees: int = Field(60, ge=1, le=1000)
    """The number of trees."""
    max_depth: int = Field(5, ge=1, le=8)
    """The most cuts between the root and a leaf."""
    learning_rate: float = Field(0.15, gt=0, le=1)
    """The share of each tree's step that is taken."""
    leaf_rate: float = Field(0.0, ge=0, le=1)
    """Above 0, leaves go on learning row by row, and take this share of each error."""


class BoostedTrees(Member):
    """Gradient-boosted trees made for streams: quick to refit, robust to outliers, biased to recent rows.

    For a choice of losses and early stopping, see `gradient_boosting`.
    """

    kind = "boosted_trees"
    Params = BoostedTreesParams
    params: BoostedTreesParams
    compiled = True

    @property
    def online(self) -> bool:
        return self.params.leaf_rate > 0

    def fit(self, table: Table) -> None:
        params, classes = self.params, self.setup.task == "classification"
        table = table.take(slice(-max(MAX_SCORES // table.outputs, 2000), None))
        seed = (self.setup.seed + len(table)) % 2**31
        rows, weight = thinned(table, seed)
        x, y = table.x if len(rows) == len(table) else table.x[rows], table.y[rows]
        self._width, self._used = len(table.columns), self._choose_inputs(table)
        columns = table.columns[self._used] if self._width else np.zeros(1, np.int64)
        edges = bin_edges(x[:: 1 + len(x) // 1000, columns]) if self._width else np.full((1, BINS), np.inf)
        if classes:
            self._start = np.log(np.bincount(y.astype(np.int64), weight, table.outputs) + 0.5)
        else:
            self._start = np.median(y, keepdims=True)
        chance = min(max(1500 / len(x), 0.35), 0.8) * 0.5 ** ((len(table) - rows) / HALF_LIFE)
        shape, rates = (params.trees, params.max_depth), (params.learning_rate, 0.7, min(5.0, len(x) / 20))
        bins = binned(x, columns, edges)
        trees, self._values, self._gains = boost(
            bins, y, weight, chance, self._start, classes, shape, rates, seed
        )
        self._feature = columns[trees[:, 0]].astype(np.uint32)
        self._threshold = edges[trees[:, 0], np.minimum(trees[:, 1], BINS - 1)]
        self._clip = np.nan if classes else 0.0
        if not classes:
            latest = table.take(slice(-500, None))
            self._clip = 3 * float(np.abs(self.predict(latest)[:, 0] - latest.y).mean())

    def predict(self, table: Table) -> Array:
        return self._run(table, table.y[:0])

    def learn(self, table: Table) -> Array:
        if not self.online:
            return self.predict(table)
        if table.outputs > len(self._start):
            self._start = grown(self._start, table.outputs, fill=self._start.min())
            self._values = grown(self._values, table.outputs, axis=2)
        return self._run(table, table.y)

    def frozen(self) -> Self:
        return self.twin(_values=self._values.copy())

    def importances(self) -> Array:
        gains = np.zeros(self._width)
        gains[self._used] = self._gains[: len(self._used)]
        return gains

    def _run(self, table: Table, y: Array) -> Array:
        leaves = descend(table.x, self._feature, self._threshold, self.params.max_depth)
        return _add_up(leaves, self._start, self._values, y, table.weight, self.params.leaf_rate, self._clip)

    def _choose_inputs(self, table: Table) -> Array:
        if len(table.columns) <= MAX_INPUTS:
            return np.arange(len(table.columns))
        scaler = Scaler(table, one_hot=False)
        scaler.limit(table, MAX_INPUTS)
        return np.unique(scaler.sources)

"""Extremely randomised trees whose leaves can go on learning."""

from typing import Self

import numpy as np
from pydantic import Field

from driftline.models.arrays import NOTHING, Array, grown, kernel
from driftline.models.members.base import Member, MemberParams, Table
from driftline.models.members.extra_tree_growth import by_column, grow
from driftline.models.members.scaling import centre_and_spread
from driftline.models.members.thinning import thinned
from driftline.models.members.tree_walk import find_leaves

LEAF_CELLS = 4_000_000  # leaves times classes; leaves are made larger to stay below it


@kernel
def _visit(
    x: Array, y: Array, weight: Array, forest: tuple[Array, ...], sums: Array, decay: float, answer: bool
) -> Array:
    """Answer each row from its leaves, then add it to them if there is a `y`.

    forest: the flat trees, then the centre and scale of numbers, which is empty for classes.
    sums: (leaves, 1 + outputs), weight first.
    """
    leaves, unit = find_leaves(x, forest[0], forest[1], forest[2], forest[3]), forest[4]
    outputs, trees = sums.shape[1] - 1, leaves.shape[1]
    answers = np.zeros((len(leaves) if answer else 0, outputs))
    for row in range(len(leaves)):
        for tree in range(trees):
            leaf = leaves[row, tree]
            if answer:
                share = 1 / (trees * max(sums[leaf, 0], 1e-30))
                for output in range(outputs):
                    answers[row, output] += sums[leaf, 1 + output] * share
            if len(y) and weight[row] > 0:
                if decay < 1:
                    for cell in range(outputs + 1):
                        # Flushing to zero keeps slow subnormal numbers out.
                        sums[leaf, cell] = sums[leaf, cell] * decay if abs(sums[leaf, cell]) > 1e-20 else 0
                sums[leaf, 0] += weight[row]
                if len(unit):
                    sums[leaf, 1] += weight[row] * (y[row] - unit[0]) / unit[1]
                else:
                    sums[leaf, 1 + int(y[row])] += weight[row]
        if answer and len(unit):
            answers[row, 0] = unit[0] + unit[1] * answers[row, 0]
    return answers


class ExtraTreesParams(MemberParams):
    trees: int = Field(50, ge=1, le=500)
    """The number of trees."""
    min_leaf: int = Field(2, ge=1, le=10_000)
    """The fewest rows in a leaf."""
    max_depth: int = Field(64, ge=1, le=256)
    """The most cuts between the root and a leaf."""
    feature_share: float = Field(0.5, gt=0, le=1)
    """The share of features tried at each cut. In a wide table, about twice their square root at most."""
    leaf_decay: float = Field(1.0, gt=0, le=1)
    """Below 1, leaves go on learning row by row, and each new row shrinks the older ones by this factor."""


class ExtraTrees(Member):
    """Extremely randomised trees, with feature importances. Their leaves can follow drift row by row.

    Reference: Geurts, Ernst and Wehenkel (2006), Machine Learning 63(1), 3-42.
    """

    kind = "extra_trees"
    Params = ExtraTreesParams
    params: ExtraTreesParams
    compiled = True

    @property
    def online(self) -> bool:
        return self.params.leaf_decay < 1

    def fit(self, table: Table) -> None:
        params, width = self.params, len(table.columns)
        classes = table.outputs if self.setup.task == "classification" else 0
        centre, spread = centre_and_spread(table.y)
        unit = np.array([] if classes else [centre, spread or 1.0])
        rows, _ = thinned(table, self.setup.seed)
        rows = rows[table.weight[rows] > 0]
        columns = by_column(table.x, rows, table.columns)
        y = table.y[rows] if classes else (table.y[rows] - centre) / unit[1]
        tries = max(1, min(round(width * params.feature_share), max(16, int(2 * width**0.5))))
        crowded = params.trees * len(rows) * (table.outputs + 1) // LEAF_CELLS
        min_leaf = max(params.min_leaf if len(rows) > 20 else 1, crowded)
        seed = (self.setup.seed + len(table)) % 2**31
        roots, feature, threshold, child, self._gains = grow(
            columns, y, classes, params.trees, tries, min_leaf, params.max_depth, seed
        )
        feature = table.columns[feature].astype(np.int32) if width else feature
        self._forest = roots, feature, threshold, child, unit
        self._sums = np.zeros((-child.min(), table.outputs + 1), np.float32)
        _visit(table.x, table.y, table.weight, self._forest, self._sums, params.leaf_decay, False)

    def predict(self, table: Table) -> Array:
        return _visit(table.x, NOTHING, NOTHING, self._forest, self._sums, 1.0, True)

    def learn(self, table: Table) -> Array:
        decay = self.params.leaf_decay
        if decay == 1:
            return self.predict(table)
        if table.outputs >= self._sums.shape[1]:
            self._sums = grown(self._sums, table.outputs + 1, axis=1)
        return _visit(table.x, table.y, table.weight, self._forest, self._sums, decay, True)

    def frozen(self) -> Self:
        return self.twin(_sums=self._sums.copy())

    def importances(self) -> Array:
        return self._gains

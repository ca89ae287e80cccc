"""scikit-learn's fitted trees as flat arrays, which answer without it and with none of its overhead."""

from typing import Any

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.members.tree_walk import find_leaves


class FlatTrees:
    """`values` is (leaves, outputs): the class shares, or the mean, of each leaf of each tree."""

    def __init__(self, estimators: list[Any]) -> None:
        roots, parts = [], []
        nodes = leaves = 0
        for estimator in estimators:
            roots.append(nodes)
            parts.append(_flatten(estimator.tree_, nodes, leaves))
            nodes, leaves = nodes + len(parts[-1][0]), leaves + len(parts[-1][-1])
        feature, threshold, child, self.values = map(np.concatenate, zip(*parts, strict=True))
        self._walk = np.array(roots, np.int32), feature, threshold, child

    def leaves(self, x: Array) -> Array:
        """(rows, trees) positions in `values`, for float32 rows."""
        return find_leaves(x, *self._walk)

    def total(self, x: Array) -> Array:
        """(rows, outputs) the sum of the trees' values."""
        return _total(self.leaves(x), self.values)


def _flatten(tree: Any, nodes_before: int, leaves_before: int) -> tuple[Array, Array, Array, Array]:
    """Renumber the nodes so that siblings are neighbours, as `find_leaves` needs."""
    is_leaf = tree.children_left < 0
    order = np.zeros(tree.node_count, np.intp)
    order[1::2], order[2::2] = tree.children_left[~is_leaf], tree.children_right[~is_leaf]
    child = np.where(is_leaf, -leaves_before - np.cumsum(is_leaf), nodes_before + 2 * np.cumsum(~is_leaf) - 1)
    # Rounded down, a threshold parts float32 values exactly as it did in float64.
    threshold = tree.threshold.astype(np.float32)
    threshold = np.where(threshold > tree.threshold, np.nextafter(threshold, np.float32("-inf")), threshold)
    feature = np.where(is_leaf, 0, tree.feature)
    return (
        feature[order].astype(np.int32),
        threshold[order],
        child[order].astype(np.int32),
        tree.value[is_leaf, 0],
    )


@kernel
def _total(leaves: Array, values: Array) -> Array:
    totals = np.zeros((len(leaves), values.shape[1]))
    for row in range(len(leaves)):
        for output in range(values.shape[1]):
            total = 0.0
            for leaf in leaves[row]:
                total += values[np.uint32(leaf), output]
            totals[row, output] = total
    return totals

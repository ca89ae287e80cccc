"""Gradient boosting on binned features."""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.formulas import softmax
from driftline.models.members.binned_trees import L2, grow_tree
from driftline.models.members.binning import BINS


@kernel
def _pulls(scores: Array, y: Array, weight: Array, rows: Array, classes: bool, pulls: Array) -> float:
    """Fill `pulls` (outputs, rows, 2) with the gradient and curvature of the loss; return their unit.

    The loss is cross-entropy or Huber's. With two classes, the first one's score stays 0.
    """
    outputs, unit = scores.shape[0], 0.0
    if not classes:
        for row in rows:
            unit += abs(y[row] - scores[0, row])
        unit = 1.2 * unit / len(rows) + 1e-300
        for at, row in enumerate(rows):
            error = (y[row] - scores[0, row]) / unit
            pulls[0, at, 0] = weight[row] * min(max(error, -1.0), 1.0)
            pulls[0, at, 1] = weight[row] * max(1 / max(abs(error), 1.0), 0.5)
        return unit
    chances = np.empty((1, outputs))
    for at, row in enumerate(rows):
        if outputs == 2:
            chances[0, 1] = 1 / (1 + np.exp(np.float32(scores[0, row] - scores[1, row])))
        else:
            for label in range(outputs):
                chances[0, label] = scores[label, row]
            softmax(chances, 0)
        for label in range(outputs == 2, outputs):
            chance = chances[0, label]
            pulls[label, at, 0] = weight[row] * ((label == y[row]) - chance)
            pulls[label, at, 1] = weight[row] * max(4 * chance * (1 - chance), 0.02)
    return 4.0 if outputs == 2 else 3.0


@kernel
def boost(
    bins: Array,
    y: Array,
    weight: Array,
    chance: Array,
    start: Array,
    classes: bool,
    shape: tuple[int, int],
    rates: tuple[float, float, float],
    seed: int,
) -> tuple[Array, Array, Array]:
    """Trees (trees, 2, nodes), their leaves (trees, leaves, outputs), and each feature's gain.

    chance: of each row to be drawn for a tree. shape: trees and depth. rates: of learning, the
    share of features drawn, and the least mass of a leaf. With many classes, a tree's cuts follow
    a random mix of their gradients, and its leaves hold a step for each.

    Reference: Iosipoi and Vakhrushev (2022), SketchBoost.
    """
    np.random.seed(seed)
    size, width = bins.shape
    count, leaves, outputs = shape[0], 1 << shape[1], len(start)
    trees, values = np.zeros((count, 2, leaves), np.uint32), np.zeros((count, leaves, outputs))
    gains = np.zeros(width)
    scores, first = np.empty((outputs, size)), int(classes and outputs == 2)
    for output in range(outputs):
        scores[output] = start[output]
    draws, drawn, columns = np.random.random(2 * size), np.empty(size, np.uint32), bins.T.copy()
    pulls, mixed = np.empty((outputs, size, 2), np.float32), np.empty((size, 2), np.float32)
    sums, features = np.empty((leaves, 2)), np.empty(width, np.uint32)
    for turn in range(count):
        tree, offset, taken = trees[turn], np.random.randint(size), 0
        tree[1] = BINS
        for row in range(size):
            drawn[np.uint32(taken)] = row
            taken += draws[np.uint32(offset + row)] < chance[row]
        if not taken:
            continue
        rows, chosen = drawn[:taken], 0
        unit = _pulls(scores, y, weight, rows, classes, pulls)
        for at in range(taken):
            mixed[at, 0] = mixed[at, 1] = 0
        for output in range(first, outputs):
            sign = np.float32(1 if np.random.random() < 0.5 else -1)
            for at in range(taken):
                mixed[at, 0] += sign * pulls[output, at, 0]
                mixed[at, 1] += pulls[output, at, 1]
        for feature in range(width):
            features[chosen] = feature
            chosen += np.random.random() < rates[1]
        nodes = grow_tree(bins, columns, rows, mixed, features[: max(chosen, 1)], rates[2], tree, gains)
        for output in range(first, outputs):
            sums[:] = 0
            for at in range(taken):
                sums[nodes[rows[at]], 0] += pulls[output, at, 0]
                sums[nodes[rows[at]], 1] += pulls[output, at, 1]
            for leaf in range(leaves):
                sums[leaf, 0] *= rates[0] * unit / (sums[leaf, 1] + L2)
                values[turn, leaf, output] = sums[leaf, 0]
            for row in range(size):
                scores[output, row] += sums[nodes[row], 0]
    return trees, values, gains

"""Gradient boosting on binned features, with complete trees of a fixed depth.

Node `n` has the children `2n` and `2n + 1`, from the root at 1, so a tree is walked without branches.
"""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.formulas import softmax

BINS = 32
L2 = 2.0


@kernel
def binned(x: Array, columns: Array, edges: Array) -> Array:
    """(rows, columns) uint8: how many of a column's sorted `edges` each value exceeds; 0 for NaN."""
    bins = np.empty((len(x), len(columns)), np.uint8)
    for row in range(len(x)):
        for at in range(len(columns)):
            value, bin = x[row, columns[at]], 0
            for step in (16, 8, 4, 2, 1):
                bin += step * (value > edges[at, bin + step - 1])
            bins[row, at] = bin
    return bins


@kernel
def descend(x: Array, feature: Array, threshold: Array, depth: int) -> Array:
    """(rows, trees) the leaf that each row reaches in each tree."""
    nodes = np.ones((len(x), len(feature)), np.uint32)
    for row in range(len(x)):
        for _ in range(depth):
            for tree in range(len(feature)):
                node = nodes[row, tree]
                nodes[row, tree] = 2 * node + (x[row, feature[tree, node]] > threshold[tree, node])
        for tree in range(len(feature)):
            nodes[row, tree] -= 1 << depth
    return nodes


@kernel
def _best_split(histogram: Array, features: Array, min_leaf: float) -> tuple[int, int, float]:
    """The feature, the last bin on the left (BINS for no split) and the gain."""
    slope, mass = 0.0, 0.0
    for bin in range(BINS):
        slope += histogram[features[0], bin, 0]
        mass += histogram[features[0], bin, 1]
    whole = slope * slope / (mass + L2)
    best_feature, best_bin, best = 0, BINS, whole + 1e-6
    for feature in features:
        left_slope, left_mass = 0.0, 0.0
        for bin in range(BINS - 1):
            if histogram[feature, bin, 1] < 1e-3:
                continue
            left_slope += histogram[feature, bin, 0]
            left_mass += histogram[feature, bin, 1]
            if mass - left_mass < min_leaf:
                break
            score = left_slope**2 / (left_mass + L2) + (slope - left_slope) ** 2 / (mass - left_mass + L2)
            if score > best and left_mass >= min_leaf:
                best_feature, best_bin, best = feature, bin, score
    return best_feature, best_bin, best - whole


@kernel
def _grow(
    bins: Array,
    rows: Array,
    pulls: Array,
    features: Array,
    min_leaf: float,
    tree: Array,
    work: tuple[Array, Array],
) -> None:
    """Fill `tree` (2, nodes) with each node's feature and bin. pulls: (rows, 2) gradient and curvature."""
    histograms, gains = work
    nodes, sizes = np.ones(len(rows), np.uint32), np.zeros(2 * tree.shape[1], np.int64)
    derived = np.zeros(tree.shape[1], np.bool_)
    level = 1
    while level < tree.shape[1]:
        histograms[level : 2 * level] = 0
        # The larger of two siblings is its parent less the smaller.
        for node in range(max(level, 2), 2 * level):
            derived[node] = 2 * sizes[node] + node % 2 > 2 * sizes[node ^ 1] + (node ^ 1) % 2
        for at in range(len(rows)):
            node, row = nodes[at], rows[at]
            if not derived[node]:
                slope, mass = pulls[at, 0], pulls[at, 1]
                for feature in features:
                    histograms[node, feature, bins[row, feature], 0] += slope
                    histograms[node, feature, bins[row, feature], 1] += mass
        for node in range(level, 2 * level):
            if derived[node]:
                own, parent, sibling = (
                    histograms[node].ravel(),
                    histograms[node // 2].ravel(),
                    histograms[node ^ 1].ravel(),
                )
                for cell in range(len(own)):
                    own[cell] = parent[cell] - sibling[cell]
            if level == 1 or sizes[node] > 1:
                tree[0, node], tree[1, node], gain = _best_split(histograms[node], features, min_leaf)
                gains[tree[0, node]] += gain
        for at in range(len(rows)):
            node = nodes[at]
            nodes[at] = 2 * node + (bins[rows[at], tree[0, node]] > tree[1, node])
            sizes[nodes[at]] += 1
        level *= 2


@kernel
def _pulls(scores: Array, y: Array, weight: Array, rows: Array, classes: bool) -> tuple[Array, float]:
    """(rows, outputs, 2) gradient and curvature of cross-entropy or Huber's loss, and their unit."""
    pulls = np.empty((len(rows), scores.shape[1], 2), np.float32)
    unit, chances = 0.0, np.empty(scores.shape[1])
    if not classes:
        for row in rows:
            unit += abs(y[row] - scores[row, 0])
        unit = 1.2 * unit / len(rows) + 1e-300
    for at, row in enumerate(rows):
        if classes:
            for label in range(len(chances)):
                chances[label] = scores[row, label]
            softmax(chances)
            for label, chance in enumerate(chances):
                pulls[at, label, 0] = weight[row] * ((label == y[row]) - chance)
                pulls[at, label, 1] = weight[row] * max(4 * chance * (1 - chance), 0.02)
        else:
            error = (y[row] - scores[row, 0]) / unit
            pulls[at, 0, 0] = weight[row] * min(max(error, -1.0), 1.0)
            pulls[at, 0, 1] = weight[row] * max(1 / max(abs(error), 1.0), 0.5)
    return pulls, (2.0 if len(chances) == 2 else 3.0) if classes else unit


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
    work = np.zeros((leaves, width, BINS, 2), np.float32), np.zeros(width)
    scores = np.zeros((size, outputs)) + start
    draws, drawn, nodes = np.random.random(2 * size), np.empty(size, np.uint32), np.empty(size, np.uint32)
    for turn in range(count):
        tree, offset, taken = trees[turn], np.random.randint(size), 0
        tree[1] = BINS
        for row in range(size):
            drawn[taken] = row
            taken += draws[offset + row] < chance[row]
        if not taken:
            continue
        rows = drawn[:taken]
        pulls, unit = _pulls(scores, y, weight, rows, classes)
        mixed = np.zeros((taken, 2), np.float32)
        for output in range(outputs if outputs > 2 else 1):
            sign = 1 if np.random.random() < 0.5 else -1
            for at in range(taken):
                mixed[at, 0] += sign * pulls[at, output, 0]
                mixed[at, 1] += pulls[at, output, 1]
        features = np.flatnonzero(np.random.random(width) < rates[1]).astype(np.uint32)
        if len(features):
            _grow(bins, rows, mixed, features, rates[2], tree, work)
        nodes[:] = 1
        for _ in range(shape[1] if len(features) else 0):
            for row in range(size):
                node = nodes[row]
                nodes[row] = 2 * node + (bins[row, tree[0, node]] > tree[1, node])
        if not len(features):
            nodes[:] = leaves
        sums = np.zeros((leaves, outputs, 2))
        for at in range(taken):
            for output in range(outputs):
                sums[nodes[rows[at]] - leaves, output, 0] += pulls[at, output, 0]
                sums[nodes[rows[at]] - leaves, output, 1] += pulls[at, output, 1]
        for leaf in range(leaves):
            for output in range(outputs):
                values[turn, leaf, output] = (
                    rates[0] * unit * sums[leaf, output, 0] / (sums[leaf, output, 1] + L2)
                )
        for row in range(size):
            for output in range(outputs):
                scores[row, output] += values[turn, nodes[row] - leaves, output]
    return trees, values, work[1]

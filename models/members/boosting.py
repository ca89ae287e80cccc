"""Gradient boosting on binned features, with complete trees of a fixed depth.

Node `n` has the children `2n` and `2n + 1`, from the root at 1, so a tree is walked without branches.
"""

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.formulas import softmax

BINS = 32
L2 = 2.0
LOW_HALF = 2**32 - 1


@kernel
def _edges_of_sorted(columns: Array) -> Array:
    edges = np.full((len(columns), BINS), np.inf)
    for at, column in enumerate(columns):
        known, distinct = len(column), 0
        while known and np.isnan(column[known - 1]):
            known -= 1
        for place in range(1, known):
            distinct += column[place] != column[place - 1]
        count, due = int(known < len(column)), 0.0
        edges[at, 0] = -np.inf if count else np.inf
        stride = known / (BINS - 1) if distinct > BINS - 2 else 0.0
        for place in range(1, known):
            if column[place] != column[place - 1] and place >= due + stride and count < BINS - 1:
                edges[at, count], count, due = column[place - 1] / 2 + column[place] / 2, count + 1, place
    return edges


def bin_edges(sample: Array) -> Array:
    """(columns, BINS) thresholds at quantiles, or between all the values where those are few."""
    return _edges_of_sorted(np.sort(np.ascontiguousarray(sample.T), axis=1))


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
def _packed(pulls: Array, size: int) -> tuple[Array, float, float]:
    """Gradient and curvature in the two halves of an integer, so that one addition sums both; their units."""
    slopes, masses = 1e-30, 1e-30
    for at in range(size):
        slopes, masses = slopes + abs(pulls[at, 0]), masses + pulls[at, 1]
    packed, per_slope, per_mass = np.empty(size, np.int64), 2**30 / slopes, 2**30 / masses
    for at in range(size):
        packed[at] = (int(pulls[at, 0] * per_slope) << 32) + int(pulls[at, 1] * per_mass)
    return packed, 1 / per_slope, 1 / per_mass


@vector_kernel
def _best_split(histogram: Array, units: tuple[float, float], min_leaf: float) -> tuple[int, int, float]:
    """The feature's place, the last bin on the left (BINS for no split) and the gain."""
    total = 0
    for bin in range(BINS):
        total += histogram[bin]
    slope, mass = (total >> 32) * units[0], (total & LOW_HALF) * units[1]
    whole = slope * slope / (mass + L2)
    best_place, best_bin, best = 0, BINS, whole + 1e-6
    for place in range(len(histogram) // BINS if mass >= 2 * min_leaf else 0):
        below = 0
        for bin in range(BINS - 1):
            below += histogram[np.uint32(place * BINS + bin)]
            left_slope, left_mass = (below >> 32) * units[0], (below & LOW_HALF) * units[1]
            if mass - left_mass < min_leaf or below == total:
                break
            left, right = left_mass + L2, mass - left_mass + L2
            score = left_slope**2 * right + (slope - left_slope) ** 2 * left
            if score > best * left * right * (1 + 1e-12) and left_mass >= min_leaf:
                best_place, best_bin, best = place, bin, score / (left * right)
    return best_place, best_bin, best - whole


@kernel
def grow_tree(
    bins: Array, rows: Array, pulls: Array, features: Array, min_leaf: float, tree: Array, gains: Array
) -> None:
    """Fill `tree` (2, nodes) with each node's feature and bin. pulls: (rows, 2) gradient and curvature."""
    packed, slope_unit, mass_unit = _packed(pulls, len(rows))
    histograms = np.empty((tree.shape[1], len(features) * BINS), np.int64)
    nodes, sizes = np.ones(len(rows), np.uint32), np.zeros(2 * tree.shape[1], np.int64)
    counted, chosen = np.zeros(tree.shape[1], np.bool_), np.empty(len(rows), np.uint32)
    level = 1
    while level < tree.shape[1]:
        # Only the smaller of two siblings is counted. The larger is its parent less the smaller.
        for node in range(level, 2 * level):
            smaller = 2 * sizes[node] + node % 2 < 2 * sizes[node ^ 1] + (node ^ 1) % 2
            counted[node] = node == 1 or (smaller and tree[1, node // 2] < BINS)
            for cell in range(histograms.shape[1] if counted[node] else 0):
                histograms[node, cell] = 0
        taken = 0
        for at in range(len(rows)):
            chosen[taken] = at
            taken += counted[nodes[at]]
        for turn in range(taken):
            at = chosen[turn]
            node, row, pull = nodes[at], rows[at], packed[at]
            for place in range(len(features)):
                histograms[node, np.uint32(place * BINS + bins[row, features[place]])] += pull
        for node in range(level, 2 * level):
            if node > 1 and tree[1, node // 2] == BINS:
                continue
            for cell in range(0 if counted[node] else histograms.shape[1]):
                histograms[node, cell] = histograms[node // 2, cell] - histograms[node ^ 1, cell]
            place, tree[1, node], gain = _best_split(histograms[node], (slope_unit, mass_unit), min_leaf)
            tree[0, node] = features[place]
            gains[features[place]] += gain
        for at in range(len(rows) if 2 * level < tree.shape[1] else 0):
            node = nodes[at]
            nodes[at] = 2 * node + (bins[rows[at], tree[0, node]] > tree[1, node])
            sizes[nodes[at]] += 1
        level *= 2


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
def _leaves(bins: Array, tree: Array, nodes: Array) -> None:
    """Each training row's leaf."""
    for row in range(len(nodes)):
        nodes[row] = 1
    level = 1
    while level < tree.shape[1]:
        for row in range(len(nodes)):
            node = nodes[row]
            nodes[row] = 2 * node + (bins[row, tree[0, node]] > tree[1, node])
        level *= 2
    for row in range(len(nodes)):
        nodes[row] -= level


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
    draws, drawn, nodes = np.random.random(2 * size), np.empty(size, np.uint32), np.empty(size, np.uint32)
    pulls, mixed = np.empty((outputs, size, 2), np.float32), np.empty((size, 2), np.float32)
    sums, features = np.empty((leaves, 2)), np.empty(width, np.uint32)
    for turn in range(count):
        tree, offset, taken = trees[turn], np.random.randint(size), 0
        tree[1] = BINS
        for row in range(size):
            drawn[taken] = row
            taken += draws[offset + row] < chance[row]
        if not taken:
            continue
        rows, chosen = drawn[:taken], 0
        unit = _pulls(scores, y, weight, rows, classes, pulls)
        mixed[:taken] = 0
        for output in range(first, outputs):
            sign = np.float32(1 if np.random.random() < 0.5 else -1)
            for at in range(taken):
                mixed[at, 0] += sign * pulls[output, at, 0]
                mixed[at, 1] += pulls[output, at, 1]
        for feature in range(width):
            features[chosen] = feature
            chosen += np.random.random() < rates[1]
        grow_tree(bins, rows, mixed, features[: max(chosen, 1)], rates[2], tree, gains)
        _leaves(bins, tree, nodes)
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

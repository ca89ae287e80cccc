"""Complete trees of a fixed depth: growing one on binned features, and walking them.

Node `n` has the children `2n` and `2n + 1`, from the root at 1, so a tree is walked without branches.
"""

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.members.binning import BINS

L2 = 2.0
f32 = np.float32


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
def _best_split(
    histogram: Array, units: tuple[float, float], min_leaf: float, running: Array, scores: Array
) -> tuple[int, int, float]:
    """The feature's place, the last bin on the left (BINS for no split) and the gain."""
    total = 0
    for bin in range(BINS):
        total += histogram[bin]
    per_slope, per_mass, least, penalty = f32(units[0]), f32(units[1]), f32(max(min_leaf, units[1])), f32(L2)
    slope, mass = np.int32(total >> 32), np.int32(total)
    if f32(mass) * per_mass < 2 * least:
        return 0, BINS, 0.0
    for place in range(len(histogram) // BINS):
        below = 0
        for bin in range(BINS):
            below += histogram[np.uint32(place * BINS + bin)]
            running[np.uint32(place * BINS + bin)] = below
    for cell in range(len(scores)):
        left_slope, left_mass = np.int32(running[cell] >> 32), np.int32(running[cell])
        left, right = f32(left_mass) * per_mass, f32(np.int32(mass - left_mass)) * per_mass
        pull, rest = f32(left_slope) * per_slope, f32(np.int32(slope - left_slope)) * per_slope
        score = pull * pull / (left + penalty) + rest * rest / (right + penalty)
        scores[cell] = score if min(left, right) >= least else f32(0)
    # Floats that are not negative sort as their bits do, and integers are compared as vectors.
    bits, top, best = scores.view(np.int32), np.int32(0), 0
    for cell in range(len(bits)):
        top = max(top, bits[cell])
    while bits[best] != top:
        best += 1
    whole = (slope * units[0]) ** 2 / (mass * units[1] + L2)
    if scores[best] <= whole * (1 + 1e-5) + 1e-6:
        return 0, BINS, 0.0
    return best // BINS, best % BINS, scores[best] - whole


@kernel
def _step_down(columns: Array, tree: Array, level: int, places: Array, goes: Array) -> None:
    """Move every row from its place on a level to that on the next. A pass for each node runs on vectors."""
    for row in range(len(goes)):
        goes[row] = 0
    for place in range(level):
        column, own, bin = columns[tree[0, level + place]], np.uint8(place), np.uint8(tree[1, level + place])
        for row in range(len(goes) if bin < BINS else 0):
            goes[row] |= (places[row] == own) & (column[row] > bin)
    for row in range(len(goes)):
        places[row] = 2 * places[row] + goes[row]


@kernel
def grow_tree(
    bins: Array,
    columns: Array,
    rows: Array,
    pulls: Array,
    features: Array,
    min_leaf: float,
    tree: Array,
    gains: Array,
) -> Array:
    """Fill `tree` (2, nodes) with each node's feature and bin, from `rows`. Returns the leaves of all rows.

    columns: `bins` transposed. pulls: (rows, 2) gradient and curvature.
    """
    packed, slope_unit, mass_unit = _packed(pulls, len(rows))
    cells = len(features) * BINS
    histograms = np.empty((tree.shape[1], cells), np.int64)
    running, scores = np.empty(cells, np.int64), np.empty(cells, f32)
    places, goes = np.zeros(len(bins), np.uint8), np.empty(len(bins), np.uint8)
    counted, chosen = np.zeros(tree.shape[1], np.bool_), np.empty(len(rows), np.uint32)
    counted[1], level = True, 1
    while level < tree.shape[1]:
        for node in range(level, 2 * level):
            for cell in range(cells if counted[node] else 0):
                histograms[node, cell] = 0
        taken, here, sums = 0, counted[level:], histograms[level:]
        for at in range(len(rows)):
            chosen[np.uint32(taken)] = at
            taken += here[places[rows[at]]]
        for turn in range(taken):
            row, pull = rows[chosen[turn]], packed[chosen[turn]]
            node = places[row]
            for place in range(len(features)):
                sums[node, np.uint32(place * BINS + bins[row, features[place]])] += pull
        for node in range(level, 2 * level):
            if node > 1 and tree[1, node // 2] == BINS:
                continue
            own, parent, sibling = histograms[node], histograms[node // 2], histograms[node ^ 1]
            for cell in range(0 if counted[node] else cells):
                own[cell] = parent[cell] - sibling[cell]
            place, bin, gain = _best_split(own, (slope_unit, mass_unit), min_leaf, running, scores)
            tree[0, node], tree[1, node] = features[place], bin
            gains[features[place]] += gain
            if bin < BINS and 2 * node < len(counted):
                # Only the lighter of two children is counted. The heavier is its parent less the lighter.
                left, whole = np.int32(running[place * BINS + bin]), np.int32(running[BINS - 1])
                counted[2 * node + (left > whole // 2)] = True
        _step_down(columns, tree, level, places, goes)
        level *= 2
    return places

"""Growing extremely randomised trees in the flat form of `tree_walk`."""

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel

SCORED_ROWS = 128  # a cut is judged on a sample: five times as fast, for the same error


@kernel
def by_column(x: Array, rows: Array, columns: Array) -> Array:
    """(columns, rows) of `x`."""
    out = np.empty((len(columns), len(rows)))
    for place, row in enumerate(rows):
        for at, column in enumerate(columns):
            out[at, place] = x[row, column]
    return out


@vector_kernel
def _draw_cut(values: Array, sample: Array) -> float:
    """A threshold between two of the sample's values, or NaN if they all look alike."""
    draw = np.random.random() * len(sample)
    first = values[sample[int(draw)]]
    draw = draw % 1 * len(sample)
    at = int(draw)
    for _ in range(min(len(sample), 12)):
        second = values[sample[at]]
        if np.isnan(first) != np.isnan(second):
            return -np.inf  # parts the missing from the rest
        if first < second or second < first:
            return first + (second - first) * (0.1 + 0.8 * (draw % 1))
        at = at + 1 if at + 1 < len(sample) else 0
    return np.nan


@vector_kernel
def _gain(values: Array, sample: Array, targets: Array, cut: float, least: int, tally: Array) -> float:
    """The fall in squared error or Gini impurity; -1 if a side is too small.

    `tally` is (2, classes), with each class's count in the sample first. With no classes,
    `targets` are centred numbers.
    """
    size, right, between = len(sample), 0.0, 0.0
    if tally.shape[1] == 0:
        for at in range(size):
            goes = 1.0 if values[sample[at]] > cut else 0.0
            right += goes
            between += goes * targets[at]
        between *= between
    else:
        tally[1] = 0
        for at in range(size):
            goes = 1.0 if values[sample[at]] > cut else 0.0
            right += goes
            tally[1, int(targets[at])] += goes
        for label in range(tally.shape[1]):
            between += (tally[1, label] - right * tally[0, label] / size) ** 2
    if right < least or size - right < least:
        return -1.0
    return between * size / (right * (size - right))


@vector_kernel
def _best_cut(
    columns: Array,
    y: Array,
    rows: Array,
    order: Array,
    tries: int,
    min_leaf: int,
    work: tuple[Array, Array, Array],
) -> tuple[int, float, float]:
    """The best of `tries` random cuts of these rows: its feature (-1 for none), threshold and gain."""
    size = min(len(rows), SCORED_ROWS)
    sample, targets, tally = work[0][:size], work[1], work[2]
    stride, offset, total = len(rows) / size, np.random.random(), 0.0
    for at in range(size):
        sample[at] = rows[min(int((at + offset) * stride), len(rows) - 1)]
        targets[at] = y[sample[at]]
        total += targets[at]
    if tally.shape[1]:
        tally[0] = 0
    for at in range(size):
        if tally.shape[1]:
            tally[0, int(targets[at])] += 1
        else:
            targets[at] -= total / size
    feature, threshold, best = -1, 0.0, -1.0
    for turn in range(len(order)):
        pick = turn + int(np.random.random() * (len(order) - turn))
        order[turn], order[pick] = order[pick], order[turn]
        values = columns[order[turn]]
        cut = _draw_cut(values, sample)
        if np.isnan(cut):
            continue
        gain = _gain(values, sample, targets, cut, min_leaf if size == len(rows) else 1, tally)
        if gain > best:
            feature, threshold, best = order[turn], cut, gain
        tries -= gain >= 0
        if not tries:
            break
    return feature, threshold, best * stride


@vector_kernel
def grow(
    columns: Array, y: Array, classes: int, trees: int, tries: int, min_leaf: int, max_depth: int, seed: int
) -> tuple[Array, Array, Array, Array, Array]:
    """Trees on `columns` (features, rows): roots, feature, threshold, child and each feature's gain."""
    np.random.seed(seed)
    features, size = columns.shape
    capacity = trees * (2 * size + 1)
    feature, threshold = np.zeros(capacity, np.int32), np.zeros(capacity)
    child, roots = np.empty(capacity, np.int32), np.empty(trees, np.int32)
    gains, order = np.zeros(features), np.arange(features)
    work = (
        np.empty(SCORED_ROWS, np.uint32),
        np.empty(SCORED_ROWS),
        np.empty((2, classes if classes > 2 else 0)),
    )
    rows, spare = np.empty(size, np.uint32), np.empty(size, np.uint32)
    nodes, leaves = 0, 0
    for tree in range(trees):
        for at in range(size):
            rows[at] = at
        roots[tree] = nodes
        open_nodes = [(nodes, 0, size, 0)]
        nodes += 1
        while open_nodes:
            node, start, stop, depth = open_nodes.pop()
            mixed = False
            if stop - start >= 2 * min_leaf and depth < max_depth:
                for at in range(start + 1, stop):
                    if y[rows[at]] != y[rows[start]]:
                        mixed = True
                        break
            best, cut, gain = -1, 0.0, 0.0
            if mixed:
                best, cut, gain = _best_cut(columns, y, rows[start:stop], order, tries, min_leaf, work)
            if best < 0:
                child[node] = -1 - leaves
                leaves += 1
                continue
            middle, moved = start, 0
            for at in range(start, stop):
                row = rows[at]
                goes = 1 if columns[best, row] > cut else 0
                rows[middle], spare[moved] = row, row
                middle += 1 - goes
                moved += goes
            for at in range(moved):
                rows[middle + at] = spare[at]
            feature[node], threshold[node], child[node] = best, cut, nodes
            gains[best] += gain
            open_nodes.append((nodes + 1, middle, stop, depth + 1))
            open_nodes.append((nodes, start, middle, depth + 1))
            nodes += 2
    return roots, feature[:nodes].copy(), threshold[:nodes].copy(), child[:nodes].copy(), gains

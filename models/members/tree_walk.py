"""Finding the leaves of flat decision trees."""

import numpy as np

from driftline.models.arrays import Array, kernel

LANES = 64


@kernel
def find_leaves(x: Array, roots: Array, feature: Array, threshold: Array, child: Array) -> Array:
    """(rows, trees) int32: the leaf that each row reaches in each tree.

    A node's `child` is its left one, and the right one follows it. A row goes right if its value
    exceeds the threshold, so NaN goes left. At a leaf, `child` is -1 - the leaf's number.
    """
    leaves = np.empty((len(x), len(roots)), np.int32)
    node, walking = np.empty(LANES, np.int32), np.empty(LANES, np.int32)
    for tree in range(len(roots)):
        for first in range(0, len(x), LANES):
            # Rows descend in step, without branches, so that their memory loads overlap.
            left = min(LANES, len(x) - first)
            for lane in range(left):
                node[lane], walking[lane] = roots[tree], first + lane
            while left:
                kept = 0
                for lane in range(left):
                    at, row = np.uint32(node[lane]), np.uint32(walking[lane])
                    below = child[at]
                    leaves[row, tree] = -1 - below
                    node[kept] = below + (x[row, np.uint32(feature[at])] > threshold[at])
                    walking[kept] = row
                    kept += below >= 0
                left = kept
    return leaves

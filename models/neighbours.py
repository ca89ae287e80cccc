"""The nearest stored rows, by a compiled scan."""

import numpy as np

from driftline.models.arrays import Array, kernel


@kernel
def nearest(stored: Array, queries: Array, k: int) -> tuple[Array, Array]:
    """The positions and squared distances, (queries, k), of the nearest rows, nearest first.

    `stored` is (columns, rows), so that the scan runs on vectors, and has at least `k` rows.
    Of equally near rows the later comes first. A matrix product would be no quicker for one
    query, and its rounding would make a row's neighbours depend on the rest of its request.
    """
    width, size = stored.shape
    found = np.zeros((len(queries), k), np.intp)
    distances = np.full((len(queries), k), np.inf)
    squares = np.empty(size, np.float32)
    for query in range(len(queries)):
        squares[:] = 0
        for column in range(width):
            values, value = stored[column], queries[query, column]
            for row in range(size):
                squares[row] += (values[row] - value) * (values[row] - value)
        positions, best = found[query], distances[query]
        worst = np.inf
        for row in range(size - 1, -1, -1):
            if squares[row] < worst:
                at = k - 1
                while at and best[at - 1] > squares[row]:
                    positions[at], best[at] = positions[at - 1], best[at - 1]
                    at -= 1
                positions[at], best[at] = row, squares[row]
                worst = best[k - 1]
    return found, distances

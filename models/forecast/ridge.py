"""Solving the normal equations of ridge regression."""

import numpy as np

from driftline.models.arrays import Array, vector_kernel
from driftline.models.formulas import dot


@vector_kernel
def solve(gram: Array, penalty: Array, moments: Array, weights: Array) -> None:
    """Set each row of `weights` to (gram + diag(penalty))⁻¹ times that row of `moments`, by Cholesky.

    Only the lower triangle of `gram` is read.
    """
    size = len(gram)
    lower, upper, part = np.zeros((size, size)), np.zeros((size, size)), np.zeros(size)
    for row in range(size):
        for column in range(row):
            rest = gram[row, column] - dot(lower[row, :column], lower[column, :column])
            lower[row, column] = upper[column, row] = rest / lower[column, column]
        rest = gram[row, row] * (1 + 1e-7) - dot(lower[row, :row], lower[row, :row])
        lower[row, row] = np.sqrt(max(rest, 0.0) + penalty[row] + 1e-200)
    for target in range(len(moments)):
        for row in range(size):
            part[row] = (moments[target, row] - dot(lower[row, :row], part[:row])) / lower[row, row]
        for row in range(size - 1, -1, -1):
            part[row] = (part[row] - dot(upper[row, row + 1 :], part[row + 1 :])) / lower[row, row]
            weights[target, row] = part[row]


@vector_kernel
def accumulate(gram: Array, inputs: Array, weight: float) -> None:
    """Add one weighted row to a Gram matrix."""
    for row in range(len(inputs)):
        factor, line = weight * inputs[row], gram[row]
        for column in range(len(inputs)):
            line[column] += factor * inputs[column]


@vector_kernel
def fade(array: Array, factor: float) -> None:
    flat = array.reshape(-1)
    for at in range(len(flat)):
        flat[at] = flat[at] * factor if abs(flat[at]) > 1e-30 else 0.0  # subnormal numbers are slow

"""Small compiled formulas that members and aggregators share."""

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel


@kernel
def softmax(scores: Array, row: int) -> None:
    """Turn one row of scores into probabilities, in place."""
    top, total = scores[row, 0], 0.0
    for at in range(1, scores.shape[1]):
        top = max(top, scores[row, at])
    for at in range(scores.shape[1]):
        below = np.float32(scores[row, at] - top)
        scores[row, at] = 1.0 if below == 0 else 1e-9 if below < -20.7 else np.exp(below)
        total += scores[row, at]
    for at in range(scores.shape[1]):
        scores[row, at] /= total


@vector_kernel
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@vector_kernel
def kalman_gain(covariance: Array, inputs: Array, precision: float, noise: float, gain: Array) -> None:
    """Observe `inputs` with this precision: shrink the covariance, and add process noise to it.

    Weights then move by `gain` times the gradient of the log-likelihood.
    """
    size, variance = len(inputs), 0.0
    for row in range(size):
        total = 0.0
        for column in range(size):
            total += covariance[row, column] * inputs[column]
        gain[row] = total
        variance += total * inputs[row]
    damping = 1 / (1 + precision * max(variance, 0.0))
    root = np.sqrt(precision * damping)
    # Scaling both factors alike keeps the matrix exactly symmetric.
    for row in range(size):
        gain[row] *= root
    for row in range(size):
        factor = gain[row]
        for column in range(size):
            covariance[row, column] -= factor * gain[column]
        covariance[row, row] += noise
    for row in range(size):
        gain[row] *= damping / root


@kernel
def smoothed(mean: float, value: float, count: float, rate: float) -> float:
    """A running mean after its `count`-th value: a plain mean at first, then exponential at `rate`."""
    return mean + max(rate, 1 / count) * (value - mean)


@kernel
def smoothed_size(mean: float, size: float, count: float, rate: float) -> float:
    """`smoothed` for the size of errors, where one wild value counts for ten usual ones at most."""
    return smoothed(mean, min(size, 10 * mean) if count > 10 and mean > 0 else size, count, rate)


@kernel
def track_size(record: Array, size: float, rate: float) -> None:
    """`smoothed_size` in a record of count, mean and last size. Two wild values in a row are believed."""
    record[0] += 1
    twice = smoothed(record[1], min(size, record[2]), record[0], rate)
    record[1], record[2] = max(smoothed_size(record[1], size, record[0], rate), twice), size


@kernel
def has_jumped(record: Array) -> bool:
    """Whether a `track_size` mean has just leapt past its long-run level, which is kept in `record[3]`."""
    jumped = record[0] > 50 and record[1] > 5 * record[3]
    record[3] = record[1] if jumped else min(smoothed(record[3], record[1], record[0], 0.001), 3 * record[1])
    return jumped

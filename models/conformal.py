"""Online conformal calibration: a fading histogram of errors over their expected size.

A histogram is a float64 row of `CELLS`: the bins, then the number of errors seen and the weight
of the next one. Old errors fade because that weight grows.
"""

import numpy as np

from driftline.models.arrays import Array, kernel

BINS = 192
CELLS = BINS + 2
PER_UNIT = 16  # bins for each unit of asinh(4z): fine near 0, reaching to z = 50
ENOUGH = 20


@kernel
def record(histogram: Array, z: float, memory: float) -> None:
    """Add an error over its scale. One that came `memory` errors ago counts 1/e as much."""
    histogram[BINS] += 1
    histogram[BINS + 1] = max(histogram[BINS + 1], 1.0) * (1 + 1 / memory)
    histogram[int(min(max(np.arcsinh(4 * z) * PER_UNIT + BINS / 2, 0), BINS - 1))] += histogram[BINS + 1]
    if histogram[BINS + 1] > 1e9:
        histogram[:BINS] /= histogram[BINS + 1]
        histogram[BINS + 1] = 1


@kernel
def quantile(histogram: Array, share: float) -> float:
    """The scaled error below which this share lies. It rises with the share and is 0 at one half.

    The few errors seen at first, and any far tail, are filled in from a logistic distribution
    whose mean absolute error is 1.
    """
    count = histogram[BINS]
    if count < ENOUGH:
        return 0.85 * np.log(share / (1 - share))
    tail = max(min(share, 1 - share), 1 / (count + 1))
    wanted, total = (tail if share < 0.5 else 1 - tail) * histogram[:BINS].sum(), 0.0
    bin = 0
    while bin < BINS - 1 and total + histogram[bin] < wanted:
        total += histogram[bin]
        bin += 1
    position = bin + min((wanted - total) / max(histogram[bin], 1e-30), 1.0)
    z = np.sinh((position - BINS / 2) / PER_UNIT) / 4
    beyond = 0.85 * np.log(tail / min(share, 1 - share))
    return min(z, 0.0) - beyond if share < 0.5 else max(z, 0.0) + beyond


@kernel
def is_anomaly(histogram: Array, z: float) -> bool:
    """Whether an error is both large and rarer than one in five hundred."""
    if abs(z) < 4.5 or histogram[BINS] < ENOUGH:
        return False
    return z > quantile(histogram, 0.999) or z < quantile(histogram, 0.001)

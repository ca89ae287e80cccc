"""Exponential smoothing whose rate is fitted to the values that it smooths.

Three models run at eight rates each, side by side. The rates of a model are averaged by their
likelihood, which is steadier than picking the best.

Reference: Hyndman and Billah (2003), Unmasking the Theta method.
"""

import numpy as np

from driftline.models.arrays import Array, vector_kernel

FLAT, DRIFTING, TRENDING = range(3)  # no trend, one trend throughout, and one that is smoothed too
TREND_DAMPING = 0.93
MEMORY = 0.98
f32 = np.float32

_RATES = np.array([0.04, 0.1, 0.18, 0.3, 0.45, 0.62, 0.8, 1.0], f32)
_LEVEL_RATES = np.tile(_RATES, 3)
_TREND_RATES = np.concatenate([0 * _RATES, 0 * _RATES, f32(0.25) * _RATES * np.sqrt(_RATES)])
_DAMPING = np.array([0, 1, TREND_DAMPING], f32).repeat(len(_RATES))


@vector_kernel
def fit_smoothing(values: Array, fits: Array) -> None:
    """Set `fits`, (3, 2), to each model's level and trend after these values, which are newest first."""
    size, rates, lanes = len(values), len(_RATES), len(_LEVEL_RATES)
    levels, trends, errors = np.full(lanes, values[-1]), np.zeros(lanes, f32), np.zeros(lanes, f32)
    ends, change, mass = min(max(size // 4, 1), 6), f32(0), 0.0
    drift = (values[:ends].mean() - values[-ends:].mean()) / max(size - ends, 1)
    trends[DRIFTING * rates : (DRIFTING + 1) * rates] = drift
    for at in range(size - 1):
        change += abs(values[at] - values[at + 1])
    wild = f32(3 * change / max(size - 1, 1))
    for at in range(size - 2, -1, -1):
        value, least, mass = values[at], f32(1 / (size - at)), mass * MEMORY + 1
        for lane in range(lanes):
            trend = trends[lane] * _DAMPING[lane]
            error = value - levels[lane] - trend
            errors[lane] = errors[lane] * f32(MEMORY) + min(abs(error), wild)
            levels[lane] += trend + max(_LEVEL_RATES[lane], least) * error
            trends[lane] = trend + _TREND_RATES[lane] * error
    for model in range(len(fits)):
        best, total, level, slope = errors[model * rates : (model + 1) * rates].min() + 1e-9, 0.0, 0.0, 0.0
        for lane in range(model * rates, (model + 1) * rates):
            weight = (best / (errors[lane] + 1e-9)) ** (0.7 * mass)
            total, level, slope = total + weight, level + weight * levels[lane], slope + weight * trends[lane]
        fits[model, 0], fits[model, 1] = level / total, slope / total

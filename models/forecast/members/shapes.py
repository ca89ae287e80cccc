"""The shape of a season: how far each of its phases usually lies from the level."""

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.order import median

ODD = 1.5  # a value that misses the shape by this many usual misses counts less
f32 = np.float32


@kernel
def cycles_at(rate: float) -> int:
    """How many seasons are read if each older one counts less by this share."""
    return int(3 / rate) + 1


@vector_kernel
def _departures(past: Array, zero: float, means: Array, departures: Array) -> None:
    """Each value less a line through its season's mean."""
    cycles, season = departures.shape
    for cycle in range(cycles):
        means[cycle] = past[cycle * season : (cycle + 1) * season].sum() / season
    for cycle in range(cycles):
        newer, older = max(cycle - 1, 0), min(cycle + 1, cycles - 1)
        slope = f32((means[older] - means[newer]) / ((older - newer) * season))
        start, values = f32(means[cycle] - slope * (season - 1) / 2), past[cycle * season :]
        factor = f32(1 if np.isnan(zero) else 1 / (means[cycle] - zero))
        for lag in range(season):
            departures[cycle, lag] = (values[lag] - start - slope * f32(lag)) * factor


@vector_kernel
def _resist(departures: Array, rate: float, weights: Array, shape: Array) -> float:
    """Average again, with less weight on odd seasons and odd values. Returns where values become odd."""
    cycles, season = departures.shape
    for cycle in range(cycles):
        total = f32(0)
        for lag in range(season):
            total += abs(departures[cycle, lag] - shape[lag])
        weights[cycle] = total / season
    usual, fading = median(weights.copy(), cycles) + 1e-9, 1.0
    totals, masses, odd = np.zeros(season, f32), np.zeros(season, f32), f32(ODD * usual)
    for cycle in range(cycles):
        weights[cycle] = fading / max(weights[cycle] / usual, 1.0)
        full, fading = f32(weights[cycle]) * odd, fading * (1 - rate)
        for lag in range(season):
            weight = full / max(abs(departures[cycle, lag] - shape[lag]), odd)
            totals[lag] += weight * departures[cycle, lag]
            masses[lag] += weight
    for lag in range(season):
        shape[lag] = totals[lag] / masses[lag]
    return float(odd)


@vector_kernel
def _shrink(departures: Array, weights: Array, most: float, shape: Array) -> None:
    """Centre the shape, and take off the share of it that its seasons' disagreement would explain."""
    mass, squares, noise, signal = weights.sum(), 0.0, 0.0, f32(1e-30)
    for cycle in range(len(weights)):
        total = f32(0)
        for lag in range(len(shape)):
            miss = min(abs(departures[cycle, lag] - shape[lag]), f32(most))
            total += miss * miss
        noise += weights[cycle] / mass * total
        squares += (weights[cycle] / mass) ** 2
    mean = f32(shape.sum() / len(shape))
    for lag in range(len(shape)):
        shape[lag] -= mean
        signal += shape[lag] * shape[lag]
    kept = f32(max(1 - noise * squares / max(1 - squares, 1e-9) / float(signal), 0.0))
    for lag in range(len(shape)):
        shape[lag] *= kept


@vector_kernel
def seasonal_shape(past: Array, rate: float, zero: float, robust: bool, shape: Array) -> None:
    """Set `shape[lag % season]`, for a season of its length: as a share of the level if `zero` is a number.

    If `robust`, holidays and outages hardly move it.
    """
    season = len(shape)
    cycles = min(len(past) // season, cycles_at(rate))
    shape[:] = 0
    if cycles < 2 or season < 2:
        return
    departures, weights, odd = np.empty((cycles, season), f32), np.empty(cycles), np.inf
    _departures(past, zero, weights, departures)
    weight = rate / (1 - (1 - rate) ** cycles)
    for cycle in range(cycles):
        weights[cycle], weight = weight, weight * (1 - rate)
        for lag in range(season):
            shape[lag] += f32(weights[cycle]) * departures[cycle, lag]
    for _ in range(2 if robust and cycles > 2 else 0):
        odd = _resist(departures, rate, weights, shape)
    _shrink(departures, weights, 2 * odd, shape)

"""Intervals and anomaly flags for numbers, from the errors that the ensemble has made."""

import numpy as np

from driftline.models import conformal
from driftline.models.arrays import Array, grown, kernel
from driftline.models.formulas import track_size

REACHES = 5  # near rows; then far ones by gap: up to 4, 16, 64 steps, and beyond
MEMORY = 1000.0
Three = tuple[Array, Array, Array]


@kernel
def _reaches(near: bool, gap: float, sizes: Array) -> tuple[int, int]:
    """The row's own reach, and the closest one that has errors enough to go by."""
    own = 0 if near else 1 + (gap > 4) + (gap > 16) + (gap > 64)
    fullest = own
    for distance in range(REACHES):
        for reach in (own + distance, own - distance):
            if 0 <= reach < REACHES and sizes[fullest, 0] < min(sizes[reach, 0], conformal.ENOUGH):
                fullest = reach
    return own, fullest


@kernel
def _spread(answers: Array, row: int, result: float) -> float:
    """The members' distance from the result, averaged as roots so that a useless member adds little."""
    total, count = 0.0, 0
    for member in range(len(answers)):
        if not np.isnan(answers[member, row, 0]):
            total, count = total + np.sqrt(abs(answers[member, row, 0] - result)), count + 1
    return (total / max(count, 1)) ** 2


@kernel
def _scale(reach: int, spread: float, series: int, sizes: Array, factors: Array) -> float:
    """The error to expect: the usual one at this reach, by the series' lately and the members' dissent."""
    usual, usual_spread = sizes[reach, 1], sizes[reach, 4]
    factor = factors[series, 1] if series < len(factors) and factors[series, 0] else 1.0
    dissent = 0.6 + 0.4 * min(spread / usual_spread, 10.0) if usual_spread > 0 else 1.0
    return usual * factor * dissent


@kernel
def _observe(
    answers: Array, result: Array, y: Array, where: Three, state: Three, lead: bool
) -> tuple[Array, Array]:
    near, gap, series = where
    sizes, factors, histograms = state
    anomaly, surprise = np.zeros(len(y), np.bool_), np.full(len(y), np.nan)
    for row in range(len(y)):
        error = y[row] - result[row, 0]
        if np.isnan(error):
            continue
        (own, reach), spread = _reaches(near[row], gap[row], sizes), _spread(answers, row, result[row, 0])
        usual, code = sizes[reach, 1], series[row]
        if sizes[reach, 0]:
            z = error / (_scale(reach, spread, code, sizes, factors) + 1e-9 * abs(y[row]) + 1e-300)
            anomaly[row] = conformal.is_anomaly(histograms[min(reach, 1)], z)
            conformal.record(histograms[min(own, 1)], z, MEMORY)
        if usual > 0:
            surprise[row] = abs(error) / (abs(error) + 2 * usual)
            if lead:
                if not factors[code, 0]:
                    factors[code] = 1
                track_size(factors[code], abs(error) / usual, 0.02)
        track_size(sizes[own], abs(error), 0.002)
        track_size(sizes[own, 3:], spread, 0.002)
    return anomaly, surprise


@kernel
def _bounds(answers: Array, result: Array, where: Three, state: Three, level: float) -> Array:
    near, gap, series = where
    sizes, factors, histograms = state
    ends = np.empty((2, 2))
    for far in range(2):
        ends[far, 0] = conformal.quantile(histograms[far], 0.5 - level / 200)
        ends[far, 1] = conformal.quantile(histograms[far], 0.5 + level / 200)
    bounds = np.empty((len(result), 2))
    for row in range(len(result)):
        (_, reach), point = _reaches(near[row], gap[row], sizes), result[row, 0]
        scale = _scale(reach, _spread(answers, row, point), series[row], sizes, factors)
        for end in range(2):
            bounds[row, end] = point + ends[min(reach, 1), end] * (
                scale if sizes[reach, 0] else abs(point) / 2
            )
    return bounds


class Uncertainty:
    """`where` is always the rows' nearness, gaps in steps and series."""

    def __init__(self) -> None:
        # Records of `track_size`. For each reach: error and spread. For each series: error over the usual.
        self._state: Three = np.zeros((REACHES, 6)), np.zeros((1, 3)), np.zeros((2, conformal.CELLS))

    def observe(
        self, answers: Array, result: Array, y: Array, where: Three, *, lead: bool
    ) -> tuple[Array, Array]:
        """Each row's anomaly flag and surprise. `lead` is False for a second, stale look at the same rows."""
        sizes, factors, histograms = self._state
        if (series := int(where[2].max()) + 1) > len(factors):
            self._state = sizes, grown(factors, 2 * series), histograms
        return _observe(answers, result, y, where, self._state, lead)

    def bounds(self, answers: Array, result: Array, where: Three, level: float) -> Array:
        return _bounds(answers, result, where, self._state, float(level))

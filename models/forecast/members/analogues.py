"""Forecasting by what followed the moments that most resemble the present."""

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.members.levels import faded_mean
from driftline.models.forecast.members.seasonal import FADING
from driftline.models.forecast.order import median
from driftline.models.forecast.seasons import same_phase
from driftline.models.forecast.windows import Windows
from driftline.models.kinds import Params

LAGS = 2048
PROBES = 24  # steps at which two stretches are compared; sparser the further back they lie
f32 = np.float32


class AnaloguesParams(Params):
    span: int = Field(8, ge=2, le=500)
    """About how many of the latest steps must match."""
    neighbours: int = Field(5, ge=1, le=32)
    """How many matches the median is taken over."""
    shape_only: bool = False
    """Match the ups and downs, whatever the level."""


class Analogues(Forecaster):
    """Finds the stretches of the past most like the latest one, and forecasts the median of what came
    next: as it was, and shifted to the present level.

    Reference: Lorenz (1969), Atmospheric predictability as revealed by naturally occurring analogues.
    """

    kind = "analogues"
    Params = AnaloguesParams
    params: AnaloguesParams

    @property
    def voices(self) -> int:
        return 2

    def forecast(self, windows: Windows) -> Array:
        params = self.params
        return _forecast(windows, params.span, params.neighbours, params.shape_only, self.blank(windows))


@vector_kernel
def _ups_and_downs(past: Array, out: Array) -> None:
    """Each value less a short running mean."""
    for at in range(len(past)):
        out[at] = 0
    size = len(past) - 8
    for lag in range(1, 9):
        older = past[lag:]
        for at in range(size):
            out[at] += (past[at] - older[at]) * f32(0.125)


@vector_kernel
def _distances(values: Array, span: int, distances: Array) -> int:
    """Set the distance of the latest stretch from the one at each lag. Returns the number of lags."""
    reach = min(2 * span, len(values) // 3 + 1)
    lags, probes = min(len(values) - reach + 1, LAGS), min(PROBES, reach)
    for lag in range(lags):
        distances[lag] = 0
    for probe in range(probes):
        back = probe + (reach - probes) * probe * probe // (probes * probes)
        weight = f32(np.exp(-back / span) * (1 + 2 * (reach - probes) * probe / (probes * probes)))
        value, older = values[back], values[back:]
        for lag in range(lags):
            distances[lag] += weight * abs(value - older[lag])
    return lags


@kernel
def _nearest(distances: Array, best: Array) -> int:
    """Put the lags of the lowest local minima in `best`. Returns how many there are."""
    count, worst = 0, f32(np.inf)
    for lag in range(2, len(distances) - 1):
        distance = distances[np.uint64(lag)]
        if distance < worst and distance <= distances[lag - 1] and distance <= distances[lag + 1]:
            at = min(count, len(best) - 1)
            while at and distances[best[at - 1]] > distance:
                best[at] = best[at - 1]
                at -= 1
            best[at], count = lag, min(count + 1, len(best))
            if count == len(best):
                worst = distances[best[-1]]
    return count


@kernel
def _forecast(windows: Windows, span: int, neighbours: int, shape_only: bool, answers: Array) -> Array:
    distances, shape = np.empty(LAGS, f32), np.empty(windows.past.shape[1], f32)
    best, gaps = np.empty(neighbours, np.int64), np.empty(6, f32)
    shifts, plain, shifted = np.empty(neighbours), np.empty(neighbours), np.empty(neighbours)
    for window, frame in enumerate(windows.frames):
        past = windows.past[window, : frame.length]
        if shape_only:
            _ups_and_downs(past, shape)
        lags = (
            _distances(shape[: max(len(past) - 8, 0)] if shape_only else past, span, distances)
            if len(past) > 8
            else 0
        )
        count = _nearest(distances[:lags], best)
        for match in range(count):
            size = min(len(gaps), len(past) - best[match])
            for at in range(size):
                gaps[at] = past[at] - past[at + best[match]]
            shifts[match] = faded_mean(gaps[:size], 0.5)
        for at in range(windows.starts[window], windows.starts[window + 1]):
            left = 1.0 if shape_only else FADING ** windows.ahead[at]
            for match in range(count):
                plain[match] = past[same_phase(windows.ahead[at], best[match])]
                shifted[match] = plain[match] + left * shifts[match]
            answers[at, 0] = median(plain, count) if count else np.nan
            answers[at, 1] = median(shifted, count) if count else np.nan
    return answers

"""A season learned over many cycles, on a smoothed level and trend."""

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.members.base import Forecaster, SeasonalParams
from driftline.models.forecast.members.levels import faded_mean
from driftline.models.forecast.members.seasonal import same_phase
from driftline.models.forecast.members.trend import REACH, damped_steps, holt
from driftline.models.forecast.windows import Windows

f32 = np.float32


class DecompositionParams(SeasonalParams):
    rate: float = Field(0.15, ge=0.02, le=1)
    """How much less each older season counts."""


class Decomposition(Forecaster):
    """Takes out the season, forecasts the rest by five kinds of level, trend and drift, and puts it back.

    The season multiplies the level of a series that stays well above zero, and is added to any
    other. It is shrunk as far as its cycles disagree.
    """

    kind = "decomposition"
    Params = DecompositionParams
    params: DecompositionParams

    @property
    def voices(self) -> int:
        return 5

    def forecast(self, windows: Windows) -> Array:
        return _forecast(windows, self.params.steps(windows), self.params.rate, self.blank(windows))


@vector_kernel
def seasonal_shape(past: Array, season: int, rate: float, zero: float, shape: Array) -> None:
    """Set `shape[lag % season]` to the usual departure from the level, as a share of it if `zero` is a
    number.
    """
    cycles = min(len(past) // season, int(3 / rate) + 1)
    means, mass, mass_squared, squares = np.empty(cycles), 0.0, 0.0, 0.0
    shape[:] = 0
    if cycles < 2 or season < 2:
        return
    for cycle in range(cycles):
        means[cycle] = past[cycle * season : (cycle + 1) * season].sum() / season
    for cycle in range(cycles):
        newer, older, weight = max(cycle - 1, 0), min(cycle + 1, cycles - 1), (1 - rate) ** cycle
        slope = f32((means[older] - means[newer]) / ((older - newer) * season))
        start, values = (
            f32(means[cycle] - slope * (season - 1) / 2),
            past[cycle * season : (cycle + 1) * season],
        )
        factor, total = f32(1 if np.isnan(zero) else 1 / (means[cycle] - zero)), f32(0)
        for lag in range(season):
            departure = (values[lag] - start - slope * f32(lag)) * factor
            shape[lag] += f32(weight) * departure
            total += departure * departure
        mass += weight
        mass_squared += weight * weight
        squares += weight * float(total)
    signal = 1e-30
    for lag in range(season):
        signal += (shape[lag] / mass) ** 2
    noise = (squares / mass - signal) * mass_squared / max(mass * mass - mass_squared, 1e-9)
    shrink = f32(min(max(1 - noise / signal, 0.0), 1.0) / mass)
    for lag in range(season):
        shape[lag] *= shrink


@kernel
def _multiplying_zero(past: Array, zero: float) -> float:
    """Where zero lies, if the series stays clear of it; else NaN."""
    clear = 0
    for value in past:
        clear += value - zero > -0.05 * zero
    return zero if zero < 0 and clear == len(past) else np.nan


@kernel
def _forecast(windows: Windows, season: int, rate: float, answers: Array) -> Array:
    shape, rest = np.empty(season, f32), np.empty(REACH, f32)
    for window, frame in enumerate(windows.frames):
        past = windows.past[window, : min(frame.length, max(season * (int(3 / rate) + 1), REACH))]
        if len(past) < 2 * season:
            answers[windows.starts[window] : windows.starts[window + 1]] = np.nan
            continue
        zero, size = _multiplying_zero(past, frame.zero), min(len(past), REACH)
        seasonal_shape(past, season, rate, zero, shape)
        for lag in range(size):
            part = shape[lag % season]
            rest[lag] = (
                past[lag] - part if np.isnan(zero) else (past[lag] + zero * part) / max(1 + part, 0.02)
            )
        quick, slow = faded_mean(rest[:size], 0.8), faded_mean(rest[:size], 0.1)
        middle = faded_mean(rest[:size], 0.3)
        level, trend = holt(rest[:size], 0.3, 0.02, 0.98)
        drift = (rest[0] - rest[size - 1]) / max(size - 1, 8)
        for at in range(windows.starts[window], windows.starts[window + 1]):
            ahead = windows.ahead[at]
            part, trending = shape[same_phase(ahead, season)], level + trend * damped_steps(ahead, 0.98)
            drifting = quick + drift * (damped_steps(ahead, 0.995) + 0.25)
            for voice, base in enumerate((quick, middle, slow, trending, drifting)):
                answers[at, voice] = base + (part if np.isnan(zero) else part * (base - zero))
    return answers

"""A season learned over many cycles, on a smoothed level and trend."""

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.members.base import Forecaster, SeasonalParams
from driftline.models.forecast.members.fitted_smoothing import (
    DRIFTING,
    FLAT,
    TREND_DAMPING,
    TRENDING,
    fit_smoothing,
)
from driftline.models.forecast.members.levels import faded_mean
from driftline.models.forecast.members.shapes import cycles_at, seasonal_shape
from driftline.models.forecast.members.trend import REACH, damped_steps, holt
from driftline.models.forecast.seasons import same_phase
from driftline.models.forecast.windows import Windows

LOW_SEASON = 0.8  # dividing by a smaller seasonal factor would blow a quiet night's noise up into a level


class DecompositionParams(SeasonalParams):
    rate: float = Field(0.15, ge=0.02, le=1)
    """How much less each older season counts."""


class Decomposition(Forecaster):
    """Takes out the season, forecasts the rest by six kinds of level, drift and trend, and puts it back.

    The season multiplies the level of a series that stays well above zero, and is added to any
    other. It resists odd values, and is shrunk as far as its cycles disagree.
    """

    kind = "decomposition"
    Params = DecompositionParams
    params: DecompositionParams

    @property
    def voices(self) -> int:
        return 6

    def forecast(self, windows: Windows) -> Array:
        return _forecast(windows, self.params.steps(windows), self.params.rate, self.blank(windows))


@kernel
def _multiplying_zero(past: Array, zero: float) -> float:
    """Where zero lies, if the series stays clear of it; else NaN."""
    clear = 0
    for value in past:
        clear += value - zero > -0.05 * zero
    return zero if zero < 0 and clear == len(past) else np.nan


@kernel
def _take_out(past: Array, shape: Array, zero: float, rest: Array) -> None:
    season = len(shape)
    for start in range(0, len(rest), season):
        whole = min(start, len(past) - season)
        level = 0.0 if np.isnan(zero) else past[whole : whole + season].mean()
        for lag in range(start, min(start + season, len(rest))):
            part = shape[lag - start]
            if np.isnan(zero):
                rest[lag] = past[lag] - part
            else:
                rest[lag] = level + (past[lag] - level - part * (level - zero)) / max(1 + part, LOW_SEASON)


@kernel
def _forecast(windows: Windows, season: int, rate: float, answers: Array) -> Array:
    shape, room, fits = np.empty(season, np.float32), np.empty(REACH, np.float32), np.empty((3, 2))
    for window, frame in enumerate(windows.frames):
        past = windows.past[window, : min(frame.length, max(season * cycles_at(rate), REACH))]
        if len(past) < 2 * season:
            answers[windows.starts[window] : windows.starts[window + 1]] = np.nan
            continue
        zero, rest = _multiplying_zero(past, frame.zero), room[: len(past)]
        seasonal_shape(past, rate, zero, True, shape)
        _take_out(past, shape, zero, rest)
        fit_smoothing(rest, fits)
        quick, slow = faded_mean(rest, 0.8), faded_mean(rest, 0.1)
        level, trend = holt(rest, 0.3, 0.02, 0.98)
        for at in range(windows.starts[window], windows.starts[window + 1]):
            ahead = windows.ahead[at]
            bases = (
                quick,
                slow,
                level + trend * damped_steps(ahead, 0.98),
                fits[FLAT, 0],
                fits[DRIFTING, 0] + fits[DRIFTING, 1] * damped_steps(ahead, 0.99),
                fits[TRENDING, 0] + fits[TRENDING, 1] * damped_steps(ahead, TREND_DAMPING),
            )
            part = shape[same_phase(ahead, season)]
            for voice, base in enumerate(bases):
                answers[at, voice] = base + (part if np.isnan(zero) else part * (base - zero))
    return answers

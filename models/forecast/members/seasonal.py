"""Members that repeat what happened at the same phase of earlier seasons."""

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.members.base import Forecaster, SeasonalParams
from driftline.models.forecast.members.levels import faded_mean
from driftline.models.forecast.order import median
from driftline.models.forecast.seasons import same_phase
from driftline.models.forecast.windows import Windows

FADING = 0.97  # the share of a recent departure from the season that is left after each step
DEPARTURES = 40


class SeasonalNaive(Forecaster):
    """Repeats the last season: as it was, and shifted by how the latest steps differ from it."""

    kind = "seasonal_naive"
    Params = SeasonalParams
    params: SeasonalParams

    @property
    def voices(self) -> int:
        return 2

    def forecast(self, windows: Windows) -> Array:
        return _naive(windows, self.params.steps(windows), self.blank(windows))


class DoubleSeasonal(Forecaster):
    """The last short season, changed as it changed one long season ago: today is to yesterday as it was
    last week.
    """

    kind = "double_seasonal"

    def forecast(self, windows: Windows) -> Array:
        return _double(windows, self.blank(windows))


class SeasonalProfileParams(SeasonalParams):
    cycles: int = Field(5, ge=2, le=16)
    """How many seasons the median is taken over."""


class SeasonalProfile(Forecaster):
    """The median of several seasons: as it is, and shifted by the last, recent and lasting departure
    from it.
    """

    kind = "seasonal_profile"
    Params = SeasonalProfileParams
    params: SeasonalProfileParams

    @property
    def voices(self) -> int:
        return 4

    def forecast(self, windows: Windows) -> Array:
        return _profile(windows, self.params.steps(windows), self.params.cycles, self.blank(windows))


@kernel
def _naive(windows: Windows, season: int, answers: Array) -> Array:
    departures = np.empty(16, np.float32)
    for window, frame in enumerate(windows.frames):
        past, count = windows.past[window], min(frame.length - season, len(departures))
        for at in range(count):
            departures[at] = past[at] - past[at + season]
        shift = faded_mean(departures[:count], 0.3) if count > 0 else 0.0
        for at in range(windows.starts[window], windows.starts[window + 1]):
            answers[at, 0] = past[same_phase(windows.ahead[at], season)] if count >= 0 else np.nan
            answers[at, 1] = answers[at, 0] + shift
    return answers


@kernel
def _double(windows: Windows, answers: Array) -> Array:
    for window, frame in enumerate(windows.frames):
        past = windows.past[window]
        for at in range(windows.starts[window], windows.starts[window + 1]):
            ahead = windows.ahead[at]
            short, long = (
                same_phase(ahead, windows.seasons.middle),
                same_phase(ahead, windows.seasons.longest),
            )
            both = short + long + ahead
            answers[at, 0] = past[short] + past[long] - past[both] if both < frame.length else np.nan
    return answers


@kernel
def _median_from(past: Array, start: int, season: int, values: Array) -> float:
    count = min((len(past) - 1 - start) // season + 1, len(values))
    for cycle in range(count):
        values[cycle] = past[start + cycle * season]
    return median(values, count)


@kernel
def _profile(windows: Windows, season: int, cycles: int, answers: Array) -> Array:
    values, departures = np.empty(cycles), np.zeros(DEPARTURES, np.float32)
    for window, frame in enumerate(windows.frames):
        past, count = windows.past[window, : frame.length], min(frame.length - season, DEPARTURES)
        if count <= 0:
            answers[windows.starts[window] : windows.starts[window + 1]] = np.nan
            continue
        for at in range(count):
            departures[at] = past[at] - _median_from(past, at + season, season, values)
        recent = faded_mean(departures[:count], 0.3)
        lasting = faded_mean(departures[:count], min(0.1, 1.5 / windows.seasons.middle))
        for at in range(windows.starts[window], windows.starts[window + 1]):
            usual = _median_from(past, same_phase(windows.ahead[at], season), season, values)
            left = FADING ** windows.ahead[at]
            answers[at, 0], answers[at, 1] = usual, usual + left * departures[0]
            answers[at, 2], answers[at, 3] = usual + left * recent, usual + lasting
    return answers

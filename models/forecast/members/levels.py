"""Members that forecast one level for all steps."""

from typing import Annotated

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.order import median
from driftline.models.forecast.windows import Windows
from driftline.models.kinds import Params

Rate = Annotated[float, Field(ge=0.001, le=1)]


class LastValue(Forecaster):
    """Repeats the series' last value."""

    kind = "last_value"

    def forecast(self, windows: Windows) -> Array:
        return np.zeros((len(windows.ahead), 1), np.float32)


class SmoothingParams(Params):
    rates: list[Rate] = Field([0.5, 0.2, 0.02], min_length=1, max_length=4)
    """For each of its forecasts, how far the level moves toward a new value."""


class Smoothing(Forecaster):
    """Simple exponential smoothing."""

    kind = "smoothing"
    Params = SmoothingParams
    params: SmoothingParams

    @property
    def voices(self) -> int:
        return len(self.params.rates)

    def forecast(self, windows: Windows) -> Array:
        return _smooth(windows, np.array(self.params.rates), self.blank(windows))


class MovingMedianParams(Params):
    windows: list[Annotated[int, Field(ge=1, le=128)]] = Field([5, 37], min_length=1, max_length=4)
    """For each of its forecasts, how many of the latest steps it takes the median of."""


class MovingMedian(Forecaster):
    """The median of the latest values, which spikes do not move."""

    kind = "moving_median"
    Params = MovingMedianParams
    params: MovingMedianParams

    @property
    def voices(self) -> int:
        return len(self.params.windows)

    def forecast(self, windows: Windows) -> Array:
        return _medians(windows, np.array(self.params.windows), self.blank(windows))


class IntermittentParams(Params):
    rate: Rate = 0.05
    """How fast the chance and the size of a demand are revised."""


class Intermittent(Forecaster):
    """For demand with many zeros: the chance of a demand times its size, and the likelier of zero and
    that size.

    It abstains unless over a tenth of recent steps are zero.
    Reference: Teunter, Syntetos and Babai (2011), Eur. J. Operational Research 214(3).
    """

    kind = "intermittent"
    Params = IntermittentParams
    params: IntermittentParams

    @property
    def voices(self) -> int:
        return 2

    def forecast(self, windows: Windows) -> Array:
        return _demand(windows, self.params.rate, self.blank(windows))


@vector_kernel
def faded_mean(values: Array, rate: float) -> float:
    """The mean of values, newest first, whose weights fall by `rate` at each step."""
    total, mass, weight = 0.0, 0.0, 1.0
    for at in range(min(len(values), int(5 / rate) + 1)):
        total += weight * values[at]
        mass += weight
        weight *= 1 - rate
    return total / mass


@kernel
def _smooth(windows: Windows, rates: Array, answers: Array) -> Array:
    for window, frame in enumerate(windows.frames):
        for voice, rate in enumerate(rates):
            level = faded_mean(windows.past[window, : frame.length], rate)
            answers[windows.starts[window] : windows.starts[window + 1], voice] = level
    return answers


@kernel
def _medians(windows: Windows, sizes: Array, answers: Array) -> Array:
    values = np.empty(sizes.max())
    for window, frame in enumerate(windows.frames):
        for voice, size in enumerate(sizes):
            for at in range(min(size, frame.length)):
                values[at] = windows.past[window, at]
            level = median(values, min(size, frame.length))
            answers[windows.starts[window] : windows.starts[window + 1], voice] = level
    return answers


@kernel
def _demand(windows: Windows, rate: float, answers: Array) -> Array:
    for window, frame in enumerate(windows.frames):
        mass, demands, total, weight = 0.0, 0.0, 0.0, 1.0
        for value in windows.past[window, : min(frame.length, int(4 / rate))]:
            if abs(value - frame.zero) > 1e-4:
                demands += weight
                total += weight * (value - frame.zero)
            mass += weight
            weight *= 1 - rate
        asked, sparse = answers[windows.starts[window] : windows.starts[window + 1]], demands < 0.9 * mass
        asked[:, 0] = frame.zero + total / mass if sparse else np.nan
        asked[:, 1] = frame.zero + (total / demands if demands > 0.7 * mass else 0.0) if sparse else np.nan
    return answers

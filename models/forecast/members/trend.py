"""Exponential smoothing with a damped trend."""

from pydantic import Field

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.windows import Windows
from driftline.models.kinds import Params

REACH = 160  # steps that the smoothing runs over


class TrendParams(Params):
    level_rate: float = Field(0.5, ge=0.01, le=1)
    """The share of each error that moves the level."""
    trend_rate: float = Field(0.02, ge=0, le=1)
    """The share of each error that moves the trend."""
    damping: float = Field(0.98, ge=0.5, le=1)
    """The share of the trend that is left after each step."""


class Trend(Forecaster):
    """Holt's exponential smoothing of a level and a trend, which fades with the horizon.

    Reference: Gardner and McKenzie (1985), Forecasting trends in time series.
    """

    kind = "trend"
    Params = TrendParams
    params: TrendParams

    def forecast(self, windows: Windows) -> Array:
        params = self.params
        return _forecast(windows, params.level_rate, params.trend_rate, params.damping, self.blank(windows))


@kernel
def holt(values: Array, level_rate: float, trend_rate: float, damping: float) -> tuple[float, float]:
    """The level and trend after these values, which are newest first."""
    size = min(len(values), REACH)
    level, trend = float(values[size - 1]), 0.0
    for at in range(size - 2, -1, -1):
        trend *= damping
        error = values[at] - level - trend
        level += trend + level_rate * error
        trend += trend_rate * error
    return level, trend


@kernel
def damped_steps(ahead: int, damping: float) -> float:
    """How many steps of the present trend add up over a horizon."""
    return float(ahead) if damping == 1 else damping * (1 - damping**ahead) / (1 - damping)


@kernel
def _forecast(
    windows: Windows, level_rate: float, trend_rate: float, damping: float, answers: Array
) -> Array:
    for window, frame in enumerate(windows.frames):
        level, trend = holt(windows.past[window, : frame.length], level_rate, trend_rate, damping)
        for at in range(windows.starts[window], windows.starts[window + 1]):
            answers[at, 0] = level + trend * damped_steps(windows.ahead[at], damping)
    return answers

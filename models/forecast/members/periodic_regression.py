"""A regression fitted afresh to the moments of the past that are in phase with the present."""

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast import ridge
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.order import median_of_seasons
from driftline.models.forecast.seasons import same_phase
from driftline.models.forecast.windows import Windows
from driftline.models.kinds import Params

INPUTS = 13  # then the target
FEWEST = 6
f32 = np.float32


class PeriodicRegressionParams(Params):
    cycles: int = Field(96, ge=8, le=512)
    """How many earlier seasons it learns from."""
    penalty: float = Field(0.1, ge=0.001, le=100)
    """How strongly the weights are drawn toward zero."""
    focus: float = Field(3.0, ge=0, le=8)
    """How much more a season counts for resembling the present one."""


class PeriodicRegression(Forecaster):
    """For each series, phase and horizon, a regression on a few telling lags, so that a morning may
    follow the night otherwise than an evening the noon.

    It gives a plain fit, and one that resists odd seasons and is shrunk as far as the series is noisy.

    Reference: Franses and Paap (2004), Periodic Time Series Models.
    """

    kind = "periodic_regression"
    Params = PeriodicRegressionParams
    params: PeriodicRegressionParams

    @property
    def voices(self) -> int:
        return 2

    def forecast(self, windows: Windows) -> Array:
        params = self.params
        return _forecast(windows, params.cycles, params.penalty, params.focus, self.blank(windows))


@vector_kernel
def _levels(past: Array, season: int, levels: Array) -> None:
    """The mean of the season before each moment in phase; with no season, of the last four steps."""
    span = season if season > 1 else 4
    for moment in range(len(levels)):
        values, total = past[moment * season : moment * season + span], f32(0)
        for at in range(len(values)):
            total += values[at]
        levels[moment] = total / max(len(values), 1)


@kernel
def _gather(past: Array, levels: Array, ahead: int, short: int, long: int, table: Array) -> int:
    """Fill the table's columns: the present, then each moment whose outcome is known. Returns how many.

    Its rows are the inputs and the outcome, less the moment's level.
    """
    near, far = same_phase(ahead, short), same_phase(ahead, long)
    if short == 1:
        near, far, long = 2, 5, 1
    elif long == short or 4 * (far + ahead) > len(past):
        far, long = near + 2 * short, short
    lags = (0, 1, near, near + short, far, near + ahead, far + ahead)
    first = (ahead + short - 1) // short
    count = min((len(past) - 1 - max(far + ahead, near + short)) // short + 1, len(levels) - 4) - first + 1
    for column in range(count):
        moment = first + column - 1 if column else 0
        start, level = moment * short, levels[moment]
        for row in range(len(lags)):
            table[row, column] = past[start + lags[row]] - level
        table[7, column] = levels[moment + 1] - level
        table[8, column] = (levels[moment + 2] + levels[moment + 3] + levels[moment + 4]) / 3 - level
        table[9, column] = level
        table[10, column] = (
            past[start + 1] + past[start + 2] + past[min(start + 3, len(past) - 1)]
        ) / 3 - level
        table[11, column] = median_of_seasons(past, start + far, long) - level
        table[12, column] = median_of_seasons(past, start + far + ahead, long) - level
        table[INPUTS, column] = past[start - ahead] - level if column else 0
    return count


@vector_kernel
def _weigh(table: Array, count: int, focus: float, weights: Array) -> None:
    """Recent moments count more, and so do those whose inputs resemble the present's."""
    mean = f32(1e-9)
    for column in range(count):
        weights[column] = 0
    for row in range(INPUTS):
        now = table[row, 0]
        for column in range(count):
            weights[column] += abs(table[row, column] - now)
    for column in range(count):
        mean += weights[column] / f32(count)
    for column in range(count):
        apart = f32(1) + f32(focus) * weights[column] / mean
        weights[column] = f32(1) / (apart * apart * f32(1 + 2 * column / len(weights)))
    weights[0] = 0


@vector_kernel
def _fit(table: Array, weights: Array, penalty: float, centred: Array, fit: Array) -> float:
    """Returns the forecast for the present, and leaves the residuals in the last row of `centred`."""
    count, mass, outcome = len(weights), weights.sum(), f32(0)
    gram, penalties = np.empty((INPUTS + 1, INPUTS)), np.empty(INPUTS)
    for row in range(INPUTS + 1):
        outcome = f32(0)
        for column in range(count):
            outcome += weights[column] * table[row, column]
        outcome /= mass
        for column in range(count):
            centred[row, column] = table[row, column] - outcome
        for other in range(min(row + 1, INPUTS)):
            total = f32(0)
            for column in range(count):
                total += weights[column] * centred[row, column] * centred[other, column]
            gram[row, other] = total
    for row in range(INPUTS):
        penalties[row] = gram[row, row] * penalty * 10 / count + 1e-4 * mass
    ridge.solve(gram[:INPUTS], penalties, gram[INPUTS:], fit)
    for row in range(INPUTS):
        slope = f32(fit[0, row])
        for column in range(count):
            centred[INPUTS, column] -= slope * centred[row, column]
    return -centred[INPUTS, 0]  # the present's outcome is entered as 0


@vector_kernel
def _reweigh(centred: Array, weights: Array) -> float:
    """Put less weight on the moments that a fit missed most. Returns its noise beside the inputs' spread."""
    count, miss, spread = len(weights), f32(1e-6), f32(1e-6)
    for column in range(1, count):
        miss += abs(centred[INPUTS, column])
    for row in range(INPUTS):
        for column in range(1, count):
            spread += abs(centred[row, column])
    for column in range(count):
        weights[column] /= max(abs(centred[INPUTS, column]) * f32(count) / miss, f32(0.4))
    return min(max((1.5 * INPUTS * float(miss / spread) * count / (count - 4)) ** 2, 0.01), 4.0)


@kernel
def _forecast(windows: Windows, cycles: int, penalty: float, focus: float, answers: Array) -> Array:
    table, centred = np.empty((INPUTS + 1, cycles + 1), f32), np.empty((INPUTS + 1, cycles + 1), f32)
    levels, weights, fit = np.empty(cycles + 4, f32), np.empty(cycles + 1, f32), np.empty((1, INPUTS))
    short, middle, longest, _ = windows.seasons
    long = middle if middle > short else longest
    for window, frame in enumerate(windows.frames):
        past = windows.past[window, : frame.length]
        known = min((len(past) - 1) // short + 1, cycles + 4)
        _levels(past, short, levels[:known])
        levels[known:] = levels[known - 1]
        for at in range(windows.starts[window], windows.starts[window + 1]):
            count = _gather(past, levels, windows.ahead[at], short, long, table)
            if count <= FEWEST:
                answers[at] = np.nan
                continue
            _weigh(table, count, focus, weights)
            answers[at, 0] = levels[0] + _fit(table, weights[:count], penalty / 10, centred, fit)
            noise = _reweigh(centred, weights[:count])
            answers[at, 1] = levels[0] + _fit(table, weights[:count], penalty * noise, centred, fit)
    return answers

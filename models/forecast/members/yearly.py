"""The course of earlier years, for steps of a day to a few weeks."""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.members.levels import faded_mean
from driftline.models.forecast.members.shapes import seasonal_shape
from driftline.models.forecast.order import median
from driftline.models.forecast.seasons import same_phase
from driftline.models.forecast.windows import Windows

DAYS_A_YEAR, MARCH_1968 = 365.25, -671
MOST_YEARS = 10
YEAR_FADING = 0.85  # how much each year counts beside the next
FADING = 0.85  # the share of the latest departure from earlier years that is left after each step
SAMPLES = 30  # steps that the lasting departure is taken from


class Yearly(Forecaster):
    """The smoothed course of earlier years, shifted to this year's level, plus the week and what was
    special about the same date or the same weekday.

    So it sees yearly holidays coming without a `country`. It abstains unless steps are a day to two weeks
    long and a year of them is known.
    """

    kind = "yearly"

    @property
    def voices(self) -> int:
        return 4

    def forecast(self, windows: Windows) -> Array:
        answers = np.full_like(self.blank(windows), np.nan)
        return _forecast(windows, answers) if windows.seasons.year else answers


@kernel
def _around(sums: Array, lag: int, reach: int) -> float:
    """The mean of the values within reach of a lag, from their running sums."""
    start, stop = max(lag - reach, 0), min(lag + reach + 1, len(sums) - 1)
    return (sums[stop] - sums[start]) / (stop - start)


@kernel
def _years_back(cell: int, years: int, year: float, week: int) -> int:
    """The steps back to the same date, or with a `week` over 1 to the nearest day of the same weekday."""
    if week > 1 or year != DAYS_A_YEAR:
        return round(years * year / week) * week
    # A daily cell counts days from 1970. Counted from a 1 March, each fourth year ends with its leap day.
    number = np.floor((cell - MARCH_1968 + 0.75) / year)
    return int(np.floor(number * year) - np.floor((number - years) * year))


@kernel
def _course(
    sums: Array, origin: int, lag: int, year: float, week: int, reach: int, extras: Array
) -> tuple[float, float]:
    """The level at this time in earlier years, and the usual extra of that date. Lags ahead are negative.

    `extras` has room for each year and one more.
    """
    total, mass, weight, first = 0.0, 0.0, 1.0, max(int(np.ceil((week - lag) / year)), 1)
    for at in range(len(extras) - 1):
        then = min(lag + _years_back(origin - lag, first + at, year, week), len(sums) - 2)
        level = (_around(sums, then, reach) + _around(sums, then, 2 * reach)) / 2
        extras[at] = _around(sums, then, 0) - level
        total, mass, weight = total + weight * level, mass + weight, weight * YEAR_FADING
    extras[-1] = 0  # so that what happened only once counts half at most
    return total / mass, median(extras, len(extras))


@kernel
def _weekday(sums: Array, ahead: int, year: float, years: int, week: int, values: Array) -> float:
    """How far a weekday usually lies from the week's shape at this time of year."""
    count, first = 0, max(int(np.ceil(ahead / year)), 1)
    for back in range(first, first + years):
        for weeks in (-1, 0, 1):
            then = (round(back * year / week) + weeks) * week - ahead
            if week // 2 <= then < len(sums) - 1 - week // 2:
                values[count] = _around(sums, then, 0) - _around(sums, then, week // 2)
                count += 1
    return median(values, count) if count else 0.0


@kernel
def _forecast(windows: Windows, answers: Array) -> Array:
    year, season = windows.seasons.year, windows.seasons.middle
    week, reach = season if 8 * season < year else 1, max(round(year / 120), 1)
    shape, running = np.empty(week, np.float32), np.zeros(windows.past.shape[1] + 1)
    latest, spread, values = np.empty(3 * reach + 3), np.empty(SAMPLES), np.empty(3 * MOST_YEARS)
    for window, frame in enumerate(windows.frames):
        past, sums = windows.past[window, : frame.length], running[: frame.length + 1]
        years = min(int((len(past) - 2 * reach) / year), MOST_YEARS)
        if years < 1:
            continue
        seasonal_shape(past, 0.05, np.nan, False, shape)
        for start in range(0, len(past), week):
            for phase in range(min(week, len(past) - start)):
                sums[start + phase + 1] = sums[start + phase] + past[start + phase] - shape[phase]
        extras = values[: years + 1]
        for departures, stride in ((latest, 1), (spread, reach + 1)):
            for at in range(len(departures)):
                lag = min(at * stride, len(past) - 1)
                level, extra = _course(sums, frame.origin, lag, year, 1, reach, extras)
                departures[at] = _around(sums, lag, 0) - level - extra
        now = faded_mean(latest, 0.4)
        recent, lasting = median(latest, 3 * reach), median(spread, SAMPLES)
        for at in range(windows.starts[window], windows.starts[window + 1]):
            ahead = windows.ahead[at]
            level, of_date = _course(sums, frame.origin, -ahead, year, 1, reach, extras)
            of_weekday = _course(sums, frame.origin, -ahead, year, week, reach, extras)[1]
            usual, left = level + shape[same_phase(ahead, week)], FADING**ahead
            settling = usual + lasting + left * (now - lasting)
            answers[at, 0] = settling + _weekday(sums, ahead, year, years, week, values)
            answers[at, 1] = settling + of_weekday
            answers[at, 2] = usual + of_date + recent + left * (now - recent)
            answers[at, 3] = usual + of_date + lasting
    return answers

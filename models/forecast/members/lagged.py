"""Any regression member, forecasting from lags."""

from typing import Any, Self

import numpy as np

from driftline.models.arrays import NOTHING, Array, kernel
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.schedule import LONGEST
from driftline.models.forecast.seasons import Seasons, same_phase
from driftline.models.forecast.windows import Windows
from driftline.models.members.base import Member, Table

STRETCHES = np.array([1] * 8 + [2] * 4 + [4] * 4 + [32] * 2)
INPUTS = len(STRETCHES) + 14
WIDTH = 256  # of a window that holds the inputs, seasons apart
CLIP = 200.0  # in units; a wild value must not ruin a fit


class Lagged(Forecaster):
    """One model for all series and horizons. It sees the latest values, those in phase with the
    step that is asked, the phase itself and the horizon, and answers the change from the last value.
    """

    refits = True

    def __init__(self, member: Member) -> None:
        super().__init__(member.params, member.setup)
        self.member = member
        self.compiled = member.compiled
        self._seasons: Seasons | None = None  # those of its fit

    def fit(self, inputs: Array, truth: Array, weights: Array, seasons: Seasons) -> None:
        """Train on rows of `lag_inputs` under these seasons. With none, it abstains until its next fit."""
        if len(truth):
            self.member.fit(_table(inputs, truth.clip(-CLIP, CLIP), weights))
            self._seasons = seasons

    def predict(self, inputs: Array) -> Array:
        if self._seasons is None:
            return np.full((len(inputs), 1), np.nan, np.float32)
        return self.member.predict(_table(inputs, NOTHING, NOTHING)).clip(-1e30, 1e30).astype(np.float32)

    def forecast(self, windows: Windows) -> Array:
        # Under seasons that were found since the fit, its inputs would mean something else.
        return self.predict(lag_inputs(windows._replace(seasons=self._seasons or windows.seasons)))

    def inherit(self, predecessor: Self) -> None:
        """A fit always starts afresh: what a member carries over was learned row by row, which none is
        here.
        """

    def details(self) -> dict[str, Any]:
        return self.member.details() if self._seasons else {}


def _table(inputs: Array, truth: Array, weights: Array) -> Table:
    return Table(inputs, np.arange(INPUTS), np.zeros(INPUTS, bool), 1, truth, weights)


@kernel
def _back(past: Array, lag: int) -> float:
    """The value at a lag; beyond the start of the series, the last value."""
    return past[lag] if lag < len(past) else 0.0


@kernel
def lag_inputs(windows: Windows) -> Array:
    """(questions, INPUTS) in each window's units."""
    inputs = np.empty((len(windows.ahead), INPUTS))
    for window, frame in enumerate(windows.frames):
        past = windows.past[window, : frame.length]
        for at in range(windows.starts[window], windows.starts[window + 1]):
            row, ahead, start = inputs[at], windows.ahead[at], 1
            for column, size in enumerate(STRETCHES):
                row[column] = past[start : start + size].mean() if start < len(past) else past[-1]
                start += size
            column = len(STRETCHES)
            for season in (windows.seasons.middle, windows.seasons.longest):
                lag, angle = same_phase(ahead, season), 2 * np.pi * ((frame.origin + ahead) % season) / season
                row[column], row[column + 1] = _back(past, lag), _back(past, lag + season)
                row[column + 2], row[column + 3] = _back(past, lag + ahead), _back(past, lag + ahead + season)
                row[column + 4], row[column + 5] = np.sin(angle), np.cos(angle)
                column += 6
            row[column], row[column + 1] = np.log2(min(ahead, LONGEST)), np.arcsinh(frame.zero)
            for column in range(INPUTS):
                row[column] = min(max(row[column], -CLIP), CLIP)
    return inputs

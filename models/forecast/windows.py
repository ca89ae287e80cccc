"""What members see: the past of a series as of one step, whole and on a common scale."""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.effects import has_effect
from driftline.models.forecast.history import History
from driftline.models.forecast.order import median
from driftline.models.forecast.placing import MARGIN
from driftline.models.forecast.reading import read_past
from driftline.models.forecast.rings import Rings
from driftline.models.forecast.seasons import Seasons

USUAL_WIDTH = 2304
LARGEST = 1e6  # in units; keeps a wild value from overflowing a member's sums

# What a window was scaled by. `zero` is where y = 0 lies in it, and `floor` the least sensible answer.
FRAME = np.dtype(
    [(name, "i8") for name in ("series", "origin", "length")]
    + [(name, "f8") for name in ("level", "unit", "zero", "floor")]
    + [("varies", "?")],
    align=True,
)


class Windows(NamedTuple):
    """Some windows, and the questions that are asked of each.

    past: (windows, width) float32, newest first, of which `frames["length"]` are set. A value is
        (y - level) / unit, where the level is the newest y, so `past[:, 0]` is 0. Gaps are filled.
    frames: (windows,) of `FRAME`.
    ahead: (questions,) steps past the newest value. Window `w` has those from `starts[w]` to `starts[w + 1]`.
    crowd: about how many series there are, by which shared models stretch their memory.
    """

    past: Array
    frames: Array
    starts: Array
    ahead: Array
    seasons: Seasons
    crowd: float

    @property
    def owners(self) -> Array:
        """(questions,) the window of each question."""
        return np.repeat(np.arange(len(self.frames)), self.starts[1:] - self.starts[:-1])


def cut_windows(
    history: History, ticks: Array, fits: Array, seasons: Seasons, width: int = USUAL_WIDTH
) -> tuple[Array, Array]:
    """The `past` and `frames` at each tick's origin, less the effects of these `fits`.

    Windows are wider than `width` where two seasons need it.
    """
    width = min(max(width, 2 * seasons.longest + 256), history.values.shape[1])
    past, frames = np.empty((len(ticks), width), np.float32), np.empty(len(ticks), FRAME)
    _cut(history.rings, history.limit, history.zero_gaps, ticks, fits, seasons, past, frames)
    return past, frames


@kernel
def _typical_change(values: Array, means: Array) -> float:
    """The median over recent stretches of the mean absolute change, which a wild value does not move."""
    count, total = 0, 0.0
    for start in range(0, min(len(values) - 1, 24 * len(means)), 24):
        stop, change = min(start + 24, len(values) - 1), 0.0
        for at in range(start, stop):
            change += abs(values[at] - values[at + 1])
        means[count] = change / (stop - start)
        total += means[count]
        count += 1
    if not total:
        return 0.0
    return median(means, count) or total / count


@vector_kernel
def _scale(values: Array, unit: float, out: Array) -> None:
    level, factor = values[0], 1 / unit
    for at in range(len(values)):
        out[at] = min(max((values[at] - level) * factor, -LARGEST), LARGEST)


@kernel
def _cut(
    rings: Rings,
    limit: int,
    zero_gaps: bool,
    ticks: Array,
    fits: Array,
    seasons: Seasons,
    past: Array,
    frames: Array,
) -> None:
    values, means = np.empty(past.shape[1]), np.empty(9)
    for at in range(len(ticks)):
        tick, frame = ticks[at], frames[at]
        series, origin, state = tick.series, tick.origin, rings.series[tick.series]
        # Later rows of the same call may have overwritten the oldest cells, so no window reads those.
        oldest = min(max(state.first, tick.newest - limit + MARGIN), origin)
        length = read_past(rings, series, origin, oldest, fits[at], zero_gaps, seasons, values)
        level, change = values[0], _typical_change(values[:length], means)
        frame.series, frame.origin, frame.length, frame.level = series, origin, length, level
        frame.varies = change > 1e-300 + 1e-14 * abs(level)
        frame.unit = change if frame.varies else max(abs(level) * 0.1 / length**2, 1e-300)
        frame.zero = min(max(-level / frame.unit, -LARGEST), LARGEST)
        frame.floor = -np.inf if tick.negative or has_effect(fits[at]) else frame.zero
        _scale(values[:length], frame.unit, past[at])

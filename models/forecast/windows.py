"""What members see: the past of a series as of one step, whole and on a common scale."""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.effects import effect, has_effect
from driftline.models.forecast.history import History
from driftline.models.forecast.order import median
from driftline.models.forecast.placing import MARGIN
from driftline.models.forecast.rings import Rings, weight_of

USUAL_WIDTH = 2304
LARGEST = 1e6  # in units; keeps a wild value from overflowing a member's sums
SHORT_GAP = 16
LIGHT = 0.5  # a value with less of the usual weight than this is believed only in part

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
    seasons: the shortest, middle and longest season; all 1 if there is none.
    crowd: about how many series there are, by which shared models stretch their memory.
    """

    past: Array
    frames: Array
    starts: Array
    ahead: Array
    seasons: Array
    crowd: float

    @property
    def owners(self) -> Array:
        """(questions,) the window of each question."""
        return np.repeat(np.arange(len(self.frames)), self.starts[1:] - self.starts[:-1])


def cut_windows(history: History, ticks: Array, fits: Array, seasons: Array) -> tuple[Array, Array]:
    """The `past` and `frames` at each tick's origin, less the effects of these `fits`."""
    width = min(max(USUAL_WIDTH, 2 * int(seasons[2]) + 256), history.values.shape[1])
    past, frames = np.empty((len(ticks), width), np.float32), np.empty(len(ticks), FRAME)
    _cut(history.rings, history.limit, history.zero_gaps, ticks, fits, seasons, past, frames)
    return past, frames


@kernel
def _read(ring: Array, origin: int, out: Array) -> int:
    """Copy cells from `origin` back. Returns how many are missing."""
    done, missing = 0, 0
    while done < len(out):
        stop = ((origin - done) & (len(ring) - 1)) + 1
        size = min(stop, len(out) - done)
        source, target = ring[stop - size : stop], out[done : done + size]
        for at in range(size):
            value = target[at] = source[np.uint64(size - 1 - at)]
            missing += value != value
        done += size
    return missing


@kernel
def _read_adjusted(
    rings: Rings,
    series: int,
    origin: int,
    oldest: int,
    fit: Array,
    zero_gaps: bool,
    season: int,
    out: Array,
    weights: Array,
) -> int:
    """Like `_read`, but with weights, less effects, and with whole seasons cut out of long gaps. Returns
    the length.
    """
    mask, length, gap = rings.values.shape[1] - 1, 0, 0
    ring, last = rings.values[series], rings.series[series].last
    for cell in range(origin, oldest - 1, -1):
        value = ring[cell & mask] if cell <= last else np.nan
        if np.isnan(value):
            if not zero_gaps:
                gap += 1
                continue
            value = 0.0
        if gap > SHORT_GAP:
            gap -= (gap - SHORT_GAP) // season * season
        if length + gap >= len(out):
            break
        for at in range(length, length + gap):
            out[at], weights[at] = np.nan, 1
        if len(fit) and cell <= last:
            value -= effect(fit, rings.known[series, cell & mask])
        out[length + gap] = value
        weights[length + gap] = weight_of(rings, series, cell) if cell <= last else 1
        length, gap = length + gap + 1, 0
    return length


@kernel
def _fill_gaps(values: Array, short: int, long: int) -> None:
    """Repeat the season before each gap, bent to meet the values at both its ends."""
    older = len(values) - 1
    for newer in range(len(values) - 2, -1, -1):
        if np.isnan(values[newer]):
            continue
        if older - newer > 1:
            period = long if long <= 8 * short and older + long < len(values) else short
            if older + period >= len(values):
                period = 1
            for at in range(older - 1, newer, -1):
                values[at] = values[at + period]
            start = values[older] - values[older + period] if period > 1 and older - newer <= period else 0.0
            stop = values[newer] - values[newer + period]
            for at in range(newer + 1, older):
                values[at] += start + (stop - start) * (older - at) / (older - newer)
        older = newer


@kernel
def _discount(values: Array, weights: Array, season: int) -> None:
    """Move each light value toward the one before it, changed as it changed a season earlier."""
    for at in range(len(values) - 2, -1, -1):
        if weights[at] < LIGHT:
            guess, share = values[at + 1], weights[at] / LIGHT
            if season > 1 and at + season + 1 < len(values):
                guess += values[at + season] - values[at + season + 1]
            values[at] = share * values[at] + (1 - share) * guess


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
    seasons: Array,
    past: Array,
    frames: Array,
) -> None:
    values, weights, means = np.empty(past.shape[1]), np.empty(past.shape[1]), np.empty(9)
    for at in range(len(ticks)):
        tick, frame = ticks[at], frames[at]
        series, origin, state = tick.series, tick.origin, rings.series[tick.series]
        # Later rows of the same call may have overwritten the oldest cells, so no window reads those.
        oldest = min(max(state.first, tick.newest - limit + MARGIN), origin)
        length = min(origin - oldest + 1, len(values))
        adjusted = has_effect(fits[at])
        plain = not (adjusted or rings.weights.shape[1] or origin > state.last)
        if not plain or _read(rings.values[series], origin, values[:length]):
            length = _read_adjusted(
                rings, series, origin, oldest, fits[at], zero_gaps, seasons[2], values, weights
            )
            _fill_gaps(values[:length], seasons[0], seasons[2])
            _discount(values[:length], weights, seasons[0])
        level, change = values[0], _typical_change(values[:length], means)
        frame.series, frame.origin, frame.length, frame.level = series, origin, length, level
        frame.varies = change > 1e-300 + 1e-14 * abs(level)
        frame.unit = change if frame.varies else max(abs(level) * 0.1 / length**2, 1e-300)
        frame.zero = min(max(-level / frame.unit, -LARGEST), LARGEST)
        frame.floor = -np.inf if tick.negative or adjusted else frame.zero
        _scale(values[:length], frame.unit, past[at])


@kernel
def latest_seen(rings: Rings, series: Array, cells: Array) -> Array:
    """For each cell, the newest one at or before it that has a value; failing that, the oldest."""
    found, mask = np.empty(len(cells), np.int64), rings.values.shape[1] - 1
    for at in range(len(cells)):
        state, ring = rings.series[series[at]], rings.values[series[at]]
        cell = min(cells[at], state.last)
        while cell >= state.first and np.isnan(ring[cell & mask]):
            cell -= 1
        while cell < state.first or np.isnan(ring[cell & mask]):
            cell = max(cell + 1, state.first)
        found[at] = cell
    return found

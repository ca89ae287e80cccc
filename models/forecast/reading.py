"""Reading a series' past from its ring, without effects, gaps or values that weigh little."""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.effects import effect, has_effect
from driftline.models.forecast.rings import Rings
from driftline.models.forecast.seasons import Seasons

SHORT_GAP = 16
LIGHT = 0.5  # a value with less of the usual weight than this is believed only in part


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
            out[at] = np.nan
        if len(fit) and cell <= last:
            value -= effect(fit, rings.known[series, cell & mask])
        out[length + gap] = value
        if len(weights) and cell <= last:
            weights[length + gap] = rings.weights[series, cell & mask]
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
def read_past(
    rings: Rings,
    series: int,
    origin: int,
    oldest: int,
    fit: Array,
    zero_gaps: bool,
    seasons: Seasons,
    out: Array,
) -> int:
    """Fill `out` from `origin` back, as far as `oldest`. Returns the length."""
    length, weighted = min(origin - oldest + 1, len(out)), rings.weights.shape[1] > 0
    plain = not (has_effect(fit) or weighted or origin > rings.series[series].last)
    if plain and not _read(rings.values[series], origin, out[:length]):
        return length
    weights = np.ones(len(out) if weighted else 0)
    length = _read_adjusted(rings, series, origin, oldest, fit, zero_gaps, seasons.longest, out, weights)
    _fill_gaps(out[:length], seasons.middle, seasons.longest)
    if weighted:
        _discount(out[:length], weights, seasons.middle)
    return length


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

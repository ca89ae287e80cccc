"""A series as a ring of cells, one a step, with NaN where no row came.

A cell's number is its step plus the grid's shift for summer time.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.by_series import Record
from driftline.models.formulas import smoothed_size

LAST, SUM, MEAN = 0, 1, 2
LARGEST_Y = 1e300

# A row, with its `position` and `shift` on the grid.
ARRIVAL = np.dtype(
    [("series", "i8"), ("shift", "i8")] + [(name, "f8") for name in ("time", "position", "y", "weight")]
)
SERIES = np.dtype(
    [
        ("rows", "i8"),
        ("anchor", "f8"),  # the time of its first row
        ("position", "f8"),  # and that time on the grid
        ("first", "i8"),  # its oldest and newest cell
        ("last", "i8"),
        ("step", "i8"),  # the step of the newest cell
        ("weight", "f8"),  # the usual weight of its rows
        ("negative", "?"),
        ("fractional", "?"),
    ],
    align=True,
)


class Rings(NamedTuple):
    """series: of `SERIES`. values, masses, weights: (series, depth). known: (series, depth, columns).

    `masses` is the total weight of a cell's rows, kept for means only. `weights` is that of its heaviest row
    over the series' usual one, kept once some row has had a weight. `extent` is the oldest and newest
    cell of all series.
    """

    series: Array
    values: Array
    masses: Array
    weights: Array
    known: Array
    extent: Array


class Rules(NamedTuple):
    """`limit` is the most cells that a series keeps. A row over `far` steps from all others is held."""

    on_repeat: int
    zero_gaps: bool
    rounding: float
    limit: int
    far: int


@kernel
def slot_of(rings: Rings, cell: int) -> int:
    return cell & (rings.values.shape[1] - 1)


@kernel
def weight_of(rings: Rings, series: int, cell: int) -> float:
    return rings.weights[series, slot_of(rings, cell)] if rings.weights.shape[1] else 1.0


@kernel
def _step_at(position: float, anchor: float, rounding: float) -> int:
    """Steps are counted from the position of the series' first row."""
    return int(np.floor(position - anchor + rounding)) + int(np.floor(anchor + 0.5))


@kernel
def steps_at(positions: Array, anchors: Array, rounding: float) -> Array:
    steps = np.empty(len(positions), np.int64)
    for at in range(len(steps)):
        steps[at] = _step_at(positions[at], anchors[at], rounding)
    return steps


@kernel
def step_of(row: Record, state: Record, rules: Rules) -> int:
    return _step_at(row.position, state.position, rules.rounding)


@kernel
def begin(state: Record, row: Record, rules: Rules) -> None:
    """Make this the first row of its series, yet to be written."""
    state.rows, state.anchor, state.position = 0, row.time, row.position
    state.step = step_of(row, state, rules) - 1
    state.last = state.step + row.shift
    state.first = state.last + 1


@kernel
def _cover(rings: Rings, series: int, cell: int, limit: int) -> None:
    """Stretch a series to take in a cell, with nothing known of the cells between."""
    state, mask = rings.series[series], rings.values.shape[1] - 1
    start, stop = (max(state.last + 1, cell - mask), cell + 1) if cell > state.last else (cell, state.first)
    for empty in range(start, stop):
        rings.values[series, empty & mask] = np.nan
        if rings.weights.shape[1]:
            rings.weights[series, empty & mask] = 1
        for column in range(rings.known.shape[2]):
            rings.known[series, empty & mask, column] = np.nan
    state.last = max(state.last, cell)
    state.first = max(min(state.first, cell), state.last - limit + 1)


@kernel
def write(rings: Rings, rules: Rules, row: Record, known: Array) -> bool:
    """Returns whether the row replaced a value."""
    series, state = row.series, rings.series[row.series]
    step = step_of(row, state, rules)
    cell, at = step + row.shift, slot_of(rings, step + row.shift)
    state.rows += 1
    state.weight = smoothed_size(state.weight, row.weight, state.rows, 0.01) if state.rows > 1 else row.weight
    if step > state.step:
        state.step, state.last = step, min(state.last, cell - 1)  # clocks that go back reuse an hour's cells
        state.first = min(state.first, cell)
    elif not state.last - rules.limit < cell <= state.last:
        return False
    _cover(rings, series, cell, rules.limit)
    y, before = min(max(row.y, -LARGEST_Y), LARGEST_Y), rings.values[series, at]
    repeats = not np.isnan(before)
    if rules.on_repeat == MEAN:
        mass = rings.masses[series, at] = row.weight + (rings.masses[series, at] if repeats else 0)
        y = before + (y - before) / (mass / row.weight) if repeats else y
    elif rules.on_repeat == SUM and repeats:
        y = min(max(before + y, -LARGEST_Y), LARGEST_Y)
    rings.values[series, at] = y
    state.negative |= y < 0
    state.fractional |= y != np.floor(y)
    fresh = not repeats or rules.on_repeat == LAST
    if rings.weights.shape[1]:
        weight = row.weight / state.weight
        rings.weights[series, at] = weight if fresh else max(weight, rings.weights[series, at])
    for column in range(len(known) if fresh else 0):
        rings.known[series, at, column] = known[column]
    return repeats and rules.on_repeat == LAST

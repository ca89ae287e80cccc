"""Putting rows on their series' steps: in order, repeated, late, or far off.

A series is a ring of cells, one a step, with NaN where no row came. A cell's number is its step
plus the grid's shift for summer time.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.by_series import Record

LAST, SUM, MEAN = 0, 1, 2
MARGIN = 128  # one call moves a series at most this far past the first of its ticks
ZERO_TICKS = 32  # steps of a gap of zeros that are forecast from, like steps with a row
LARGEST = 1e300

SERIES = np.dtype(
    [
        ("rows", "i8"),
        ("anchor", "f8"),  # the time of its first row
        ("position", "f8"),  # and that time on the grid
        ("first", "i8"),  # its oldest and newest cell
        ("last", "i8"),
        ("step", "i8"),  # the step of the newest cell
        ("held", "f8", 4),  # a far-off row that waits for a second one: time, position, shift, y
        ("holding", "i1"),
        ("negative", "?"),
        ("fractional", "?"),
    ],
    align=True,
)
SUSPECT, DISPLACED = 1, 2

# A series moving on from `origin` to `cell`. `newest` is the cell of the row that moved it.
TICK = np.dtype(
    [(name, "i8") for name in ("row", "series", "origin", "cell", "newest")]
    + [("opens", "?"), ("negative", "?"), ("fractional", "?")],
    align=True,
)


class Rings(NamedTuple):
    """series: (series,) of `SERIES`. values, counts: (series, depth). known: (series, depth, columns).

    `counts` is kept for means only. `extent` is the oldest and newest cell of all series.
    """

    series: Array
    values: Array
    counts: Array
    known: Array
    extent: Array


class Rules(NamedTuple):
    """`limit` is the most cells that a series keeps. A row over `far` steps from all others is held."""

    on_repeat: int
    zero_gaps: bool
    rounding: float
    limit: int
    far: int


class Arrivals(NamedTuple):
    """Rows by the number of their series, with their `positions` and `shifts` on the grid."""

    series: Array
    times: Array
    positions: Array
    shifts: Array
    y: Array
    known: Array


@kernel
def step_of(position: float, anchor: float, rounding: float) -> int:
    return int(np.floor(position - anchor + rounding)) + int(np.floor(anchor + 0.5))


@kernel
def _cover(rings: Rings, series: int, cell: int, limit: int) -> None:
    """Stretch a series to take in a cell, with nothing known of the cells between."""
    state, mask = rings.series[series], rings.values.shape[1] - 1
    start, stop = (max(state.last + 1, cell - mask), cell + 1) if cell > state.last else (cell, state.first)
    for empty in range(start, stop):
        rings.values[series, empty & mask] = np.nan
        for column in range(rings.known.shape[2]):
            rings.known[series, empty & mask, column] = np.nan
    state.last = max(state.last, cell)
    state.first = max(min(state.first, cell), state.last - limit + 1)


@kernel
def _write(rings: Rings, rules: Rules, series: int, step: int, cell: int, y: float, known: Array) -> bool:
    """Returns whether the row replaced a value."""
    state, at = rings.series[series], cell & (rings.values.shape[1] - 1)
    state.rows += 1
    if step > state.step:
        state.step, state.last = step, min(state.last, cell - 1)  # clocks that go back reuse an hour's cells
        state.first = min(state.first, cell)
    elif not state.last - rules.limit < cell <= state.last:
        return False
    _cover(rings, series, cell, rules.limit)
    y, before = min(max(y, -LARGEST), LARGEST), rings.values[series, at]
    repeats = not np.isnan(before)
    if rules.on_repeat == MEAN:
        count = rings.counts[series, at] = rings.counts[series, at] + 1 if repeats else 1
        y = before + (y - before) / count if repeats else y
    elif rules.on_repeat == SUM and repeats:
        y = min(max(before + y, -LARGEST), LARGEST)
    rings.values[series, at] = y
    state.negative |= y < 0
    state.fractional |= y != np.floor(y)
    if not repeats or rules.on_repeat == LAST:
        for column in range(len(known)):
            rings.known[series, at, column] = known[column]
    return repeats and rules.on_repeat == LAST


@kernel
def _begin(rings: Rings, rules: Rules, series: int, time: float, position: float, shift: int) -> None:
    state = rings.series[series]
    state.rows, state.anchor, state.position = 0, time, position
    state.step = step_of(position, position, rules.rounding) - 1
    state.last = state.step + shift
    state.first = state.last + 1


@kernel
def _is_far(rings: Rings, series: int, cell: int, far: int) -> bool:
    state = rings.series[series]
    return cell > max(state.last, rings.extent[1]) + far or cell < min(state.first, rings.extent[0]) - far


@kernel
def _note_ticks(
    ticks: Array, count: int, state: Record, row: int, series: int, cell: int, zeros: bool
) -> int:
    for origin in range(state.last, min(cell, state.last + ZERO_TICKS) if zeros else state.last + 1):
        tick = ticks[count]
        tick.row, tick.series, tick.origin, tick.newest = row, series, origin, cell
        tick.cell, tick.opens = origin + 1 if zeros else cell, origin == state.last
        tick.negative, tick.fractional = state.negative, state.fractional
        count += 1
    return count


@kernel
def _spoils(ticks: Array, count: int, series: int, cell: int, in_order: bool) -> bool:
    """Whether a row would change what an earlier tick of this call has yet to read."""
    for at in range(count):
        if ticks[at].series == series:
            return not in_order or cell - ticks[at].newest >= MARGIN
    return False


@kernel
def _settle_held(rings: Rings, rules: Rules, series: int, cell: int, far: bool) -> bool:
    """Write the held row if the row at `cell` bears it out. Returns whether it did."""
    state = rings.series[series]
    time, position, shift, y = state.held[0], state.held[1], int(state.held[2]), state.held[3]
    held = step_of(position, state.position, rules.rounding) + shift
    if state.holding == DISPLACED:
        if abs(held - cell) > ZERO_TICKS:
            return False
    elif not far or held == cell or abs(held - cell) > abs(held - state.last):
        state.holding = 0
        return False
    state.holding = 0
    if state.rows == 1:
        # Two rows outweigh one. If that one was later, it counts again once history has caught up with it.
        state.holding = DISPLACED if state.last > held else 0
        state.held[0], state.held[1], state.held[2] = state.anchor, state.position, state.last - state.step
        state.held[3] = rings.values[series, state.last & (rings.values.shape[1] - 1)]
        _begin(rings, rules, series, time, position, shift)
    step = step_of(position, state.position, rules.rounding)
    _write(rings, rules, series, step, step + shift, y, np.zeros(0, np.float32))
    return True


@kernel
def _span_with(state: Record, cell: int, rules: Rules) -> int:
    """How many cells a series may need once it has this row, and the row that it holds."""
    oldest, newest = min(state.first, cell), max(state.last, cell)
    if state.holding:
        held = step_of(state.held[1], state.position, rules.rounding) + int(state.held[2])
        if abs(held - cell) <= max(abs(held - state.last) if state.holding == SUSPECT else 0, ZERO_TICKS):
            oldest, newest = min(oldest, held), max(newest, held)
    return min(newest - oldest + 1, rules.limit)


@kernel
def place(
    rings: Rings, rules: Rules, rows: Arrivals, start: int, ticks: Array, replaced: Array, late: Array
) -> tuple[int, int, int]:
    """Write rows from `start` for as long as the ticks that they make stay valid, and fit in `ticks`.

    Returns the next row, the number of ticks, and the depth that the rings need to go on (or 0).
    """
    count = 0
    for row in range(start, len(rows.y)):
        series, position, shift = rows.series[row], rows.positions[row], rows.shifts[row]
        state = rings.series[series]
        if not state.rows:
            _begin(rings, rules, series, rows.times[row], position, shift)
        step = step_of(position, state.position, rules.rounding)
        cell = step + shift
        far = _is_far(rings, series, cell, rules.far)
        in_order = not state.holding and (
            cell > state.last or (step == state.step and rules.on_repeat != LAST)
        )
        if count + ZERO_TICKS > len(ticks) or _spoils(ticks, count, series, cell, in_order):
            return row, count, 0
        if (state.holding or not far) and _span_with(state, cell, rules) > rings.values.shape[1]:
            return row, count, _span_with(state, cell, rules)
        if state.holding and _settle_held(rings, rules, series, cell, far):
            step = step_of(position, state.position, rules.rounding)
            cell = step + shift
        elif far:
            state.holding = SUSPECT
            state.held[0], state.held[1], state.held[2], state.held[3] = (
                rows.times[row],
                position,
                shift,
                rows.y[row],
            )
            continue
        if state.rows and step > state.step and 0 < cell - state.last < rules.limit - 2 * MARGIN:
            count = _note_ticks(ticks, count, state, row, series, cell, rules.zero_gaps)
        if state.rows:
            rings.extent[0], rings.extent[1] = min(rings.extent[0], cell), max(rings.extent[1], cell)
        is_late = step < state.step
        replaced[row] = _write(rings, rules, series, step, cell, rows.y[row], rows.known[row])
        late[row] = is_late and not replaced[row]
    return len(rows.y), count, 0

"""Each series' recent past, and the kernels that move it on by a row.

A series has a state vector, copies of it from earlier rows, and a grid: a ring over its steps
in time, for seasonal lags.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.formulas import smoothed

RATES = (0.25, 0.04, 0.008)
TRACKED = 32  # features whose last value and average are kept
SAVED, SAVE_EVERY = 8, 16

# The state vector. Y and RESIDUAL hold the last three; the MEANs hold one average for each rate.
COUNT, TIME, CELL, BEHIND, BEHIND_TIME, RUN, BASE = range(7)
Y, RESIDUAL, Y_MEAN, RESIDUAL_MEAN, BASE_MEAN = range(7, 22, 3)
SEASON = 22  # for each season: the last row's lag, profile and usual residual, and the profile before
X_LAST = SEASON + 8
X_MEAN = X_LAST + TRACKED
X_SLOW = X_MEAN + TRACKED  # an average of the average, which lags it by the trend
CLASSES = X_SLOW + TRACKED  # for each class: three averages of its share, and two of its residual
PER_CLASS = 5
# A cell of the grid. PROFILE and RESIDUAL_PROFILE hold a fading average over the cycles of each season.
STAMP, CELL_Y, CELL_RESIDUAL, PROFILE, RESIDUAL_PROFILE, CELL_SIZE = 0, 1, 2, 3, 5, 7


class Past(NamedTuple):
    """states: (series, 1 + SAVED, state). grids: (series, cells, CELL_SIZE). periods: (2,) in steps, or 0.

    tracked: (features, 5) the columns of a feature, its change, it less its average for recent and for
    delayed inputs, and its trend; -1 for none. moves: (TRACKED,) usual changes. runs: (32, 2) how often a run
    of each length went on and ended. clock: the step, the origin and the longest gap that counts as near.
    """

    states: Array
    grids: Array
    periods: Array
    tracked: Array
    moves: Array
    runs: Array
    clock: Array
    first_column: int
    classes: bool


@kernel
def cycle_back(grid: Array, cell: float, known: float, period: int) -> int:
    """The slot of the newest known cell that lies a whole number of periods back, or -1."""
    if not period or not abs(cell) + abs(known) < 1e17:
        return -1
    wanted, fallback = int(cell) - int(max(np.ceil((cell - known) / period), 1.0)) * period, -1
    for _ in range(3):
        slot = wanted % len(grid)
        if grid[slot, STAMP] == wanted:
            return slot
        if fallback < 0 and grid[slot, STAMP] < wanted:
            fallback = slot
        wanted -= period
    return fallback


@kernel
def is_late(state: Array, time: float) -> bool:
    """Whether a row lies before its series' clock. After three such rows in order, the clock was wrong."""
    if not state[COUNT] or time >= state[TIME]:
        state[BEHIND] = 0
        return False
    state[BEHIND] = state[BEHIND] + 1 if time >= state[BEHIND_TIME] else 1
    state[BEHIND_TIME] = time
    return state[BEHIND] <= 3


@kernel
def absorb_features(tracked: Array, moves: Array, state: Array, x: Array) -> None:
    for at in range(len(tracked)):
        value, mean = x[tracked[at, 0]], state[X_MEAN + at]
        if np.isnan(value):
            continue
        if np.isnan(mean):
            state[X_MEAN + at] = state[X_SLOW + at] = value
        else:
            move, usual = abs(value - state[X_LAST + at]), moves[at]
            moves[at] = usual + 0.01 * (min(move, 100 * usual) - usual) if usual > 1e-200 else move
            reach = 30 * moves[at]  # one wild value must not sit in the average for long
            state[X_MEAN + at] += 0.04 * min(max(value - mean, -reach), reach)
            state[X_SLOW + at] += 0.1 * (state[X_MEAN + at] - state[X_SLOW + at])
        state[X_LAST + at] = value


@kernel
def absorb_class(state: Array, runs: Array, y: float, base: Array) -> None:
    """Before `absorb_label`. The tiny constants keep slow subnormal numbers out."""
    if state[COUNT]:
        run = int(min(state[RUN], len(runs) - 1))
        runs[run, 0] = 0.99 * runs[run, 0] + (y == state[Y]) + 1e-20
        runs[run, 1] = 0.99 * runs[run, 1] + (y != state[Y]) + 1e-20
    state[RUN] = state[RUN] + 1 if y == state[Y] else 1
    for label in range(len(base)):
        at, hit = CLASSES + PER_CLASS * label, (label == y) + 1e-20
        for offset, rate in enumerate((0.2, 0.03, 0.003)):
            state[at + offset] = smoothed(state[at + offset], hit, state[COUNT] + 1, rate)
        state[at + 3] += 0.1 * (hit - base[label] - state[at + 3])
        state[at + 4] += 0.01 * (hit - base[label] - state[at + 4])


@kernel
def absorb_label(
    state: Array, grid: Array, periods: Array, when: tuple[float, float], y: float, base: float
) -> None:
    state[COUNT] += 1
    count, residual, cell = state[COUNT], y - base, when[1]
    for back in (2, 1):
        state[Y + back] = state[Y + back - 1] if count > 1 else y
        state[RESIDUAL + back] = state[RESIDUAL + back - 1]
    state[Y], state[RESIDUAL], state[BASE], state[TIME], state[CELL] = y, residual, base, when[0], cell
    for at, rate in enumerate(RATES):
        state[Y_MEAN + at] = smoothed(state[Y_MEAN + at], y, count, rate)
        state[RESIDUAL_MEAN + at] = smoothed(state[RESIDUAL_MEAN + at], residual, count, rate)
        state[BASE_MEAN + at] = smoothed(state[BASE_MEAN + at], base, count, rate)
    if not len(grid) or not abs(cell) < 1e17:
        return
    own = int(cell) % len(grid)
    for season in range(2):
        at, slot = SEASON + 4 * season, cycle_back(grid, cell, cell - 1, periods[season])
        lag, profile, usual = np.nan, np.nan, 0.0
        if slot >= 0:
            lag, profile = grid[slot, CELL_Y], grid[slot, PROFILE + season]
            usual = grid[slot, RESIDUAL_PROFILE + season]
        state[at], state[at + 1], state[at + 2], state[at + 3] = lag, profile, usual, state[at + 1]
        grid[own, PROFILE + season] = y if slot < 0 else profile + 0.3 * (y - profile)
        grid[own, RESIDUAL_PROFILE + season] = usual + 0.25 * (residual - usual)
    grid[own, STAMP], grid[own, CELL_Y], grid[own, CELL_RESIDUAL] = cell, y, residual

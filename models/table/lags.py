"""Describing a row by its series' recent past.

Its *recent* columns assume that the last label has just come. Its *delayed* columns hold for any
gap, and are learned from a state up to 128 rows old, so that a member finds out how little an old
label says. Its *context* is for the aggregator: corrections to a number, or scores for each class.
"""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.blocks import BLOCK
from driftline.models.table import series_state as s
from driftline.models.table.layout import LAST
from driftline.models.table.series_state import Past, cycle_back

MAX_GAP = 128.0
RECENT_NUMBERS, RECENT_CLASSES, DELAYED = 20, 6, 7
CONTEXT_NUMBERS, CONTEXT_CLASSES = 20, 12
Slots = tuple[int, int]


@kernel
def _recent_numbers(state: Array, grid: Array, slots: Slots, base: float, out: Array) -> None:
    last = state[s.Y]
    out[1], out[2], out[3] = last, last - state[s.Y + 1], state[s.Y + 1] - state[s.Y + 2]
    out[4], out[5] = state[s.Y_MEAN] - last, state[s.Y_MEAN + 1] - last
    out[6], out[7] = base - last, base - state[s.BASE]
    out[8], out[9] = state[s.RESIDUAL] - state[s.RESIDUAL + 1], state[s.RESIDUAL_MEAN]
    for season, slot in enumerate(slots):
        at, kept = 10 + 5 * season, s.SEASON + 4 * season
        if slot >= 0:
            lag, profile, before = grid[slot, s.CELL_Y], grid[slot, s.PROFILE + season], state[kept + 1]
            out[at], out[at + 1], out[at + 2] = lag - state[kept], lag - last, profile - before
            out[at + 3] = last - state[s.Y + 1] - (before - state[kept + 3])
            out[at + 4] = last * (min(profile / before, 5.0) - 1) if profile > 0 and before > 0 else 0.0


@kernel
def _delayed(state: Array, grid: Array, slots: Slots, gap: float, out: Array) -> None:
    out[0], out[1], out[2] = gap, state[s.Y_MEAN + 1], state[s.Y_MEAN + 2]
    for season, slot in enumerate(slots):
        out[3 + 2 * season] = grid[slot, s.CELL_Y] if slot >= 0 else state[s.Y_MEAN + 2]
        out[4 + 2 * season] = grid[slot, s.PROFILE + season] if slot >= 0 else state[s.Y_MEAN + 2]


@kernel
def _number_context(
    state: Array, grid: Array, slots: Slots, gap: float, near: bool, base: float, out: Array
) -> None:
    quick, slow = (1.0, 1.0) if near else (np.exp(-gap / 4), np.exp(-gap / 24))
    residual, means, last = state[s.RESIDUAL], s.RESIDUAL_MEAN, state[s.Y]
    out[0], out[1], out[2], out[3] = residual * quick, state[means] * slow, state[means + 1], state[means + 2]
    out[4] = (last - base) * quick
    if near:
        out[5], out[6], out[7] = state[s.RESIDUAL + 1], state[s.Y + 1] - last, state[s.RESIDUAL + 2]
    else:
        out[5], out[6], out[7] = residual * slow, (last - base) * slow, state[means + 1] * slow
    for rate in range(2):
        level = state[s.BASE_MEAN + rate]
        if level > 0:
            out[8 + rate] = (
                (base - level) * min(max(state[means + rate] / level, -1.0), 1.0) * (1.0 if rate else slow)
            )
    if near:
        out[10] = state[s.Y_MEAN + 2] - base
    else:  # where the level wanders for good, the last label never fades
        out[10], out[19] = last - base, state[s.Y_MEAN + 1] - base
    for season, slot in enumerate(slots):
        at, usual = 11 + 4 * season, state[s.SEASON + 4 * season + 2]
        if slot >= 0:
            out[at], out[at + 1] = grid[slot, s.CELL_RESIDUAL], grid[slot, s.RESIDUAL_PROFILE + season]
            out[at + 2] = 0.0 if near else grid[slot, s.PROFILE + season] - base
            out[at + 3] = 0.0 if np.isnan(usual) else usual * quick


@kernel
def _class_context(
    state: Array, grid: Array, slots: Slots, gap: float, near: bool, hints: tuple[float, float], out: Array
) -> None:
    """hints: the odds of the run going on, and how far x has moved."""
    quick, slow = (1.0, 1.0) if near else (np.exp(-gap / 4), np.exp(-gap / 24))
    last = int(state[s.Y])
    out[last, 0] = 3 * quick
    if near:
        out[last, 1], out[last, 2] = hints
        out[int(state[s.Y + 1]), 3], out[0, 11] = 3, 1
    else:
        out[last, 1], out[last, 2] = 3 * slow, 3
    for label in range(len(out)):
        at = s.CLASSES + s.PER_CLASS * label
        if at >= len(state):
            break
        out[label, 4], out[label, 5] = 3 * state[at] * slow, 3 * state[at + 1] * slow
        out[label, 6] = np.log(np.float32(state[at + 2] + 0.01))
        out[label, 7], out[label, 8] = 3 * state[at + 3] * slow, 3 * state[at + 4]
    for season, slot in enumerate(slots):
        if slot >= 0:
            out[int(grid[slot, s.CELL_Y]), 9 + season] = 1


@kernel
def _compare_features(tracked: Array, moves: Array, state: Array, x: Array, stale: bool) -> float:
    """Fill in the features' changes. Returns how far x has moved, against its usual, as a logarithm."""
    total, count = 0.0, 0
    for at in range(len(tracked)):
        value = x[tracked[at, 0]]
        change, excess = value - state[s.X_LAST + at], value - state[s.X_MEAN + at]
        if tracked[at, 1] >= 0 and not stale:
            x[tracked[at, 1]] = change
        if tracked[at, 2] >= 0 and not stale:
            x[tracked[at, 2]] = excess
        if tracked[at, 3] >= 0:
            x[tracked[at, 3]] = excess
        if tracked[at, 4] >= 0 and not stale:
            x[tracked[at, 4]] = state[s.X_MEAN + at] - state[s.X_SLOW + at]
        if moves[at] > 0 and not np.isnan(change):
            total, count = total + min(abs(change) / moves[at], 20.0), count + 1
    return np.log(total / max(count, 1) + 0.03)


@kernel
def trace(
    past: Past, series: Array, time: Array, local: Array, base: Array, y: Array, x: Array, stale_x: Array
) -> tuple[Array, Array, Array]:
    """Describe each row, then add it to its series if there is a `y`.

    base: (rows, outputs) what the members without lags say. Fills the lag columns of `x`, and
    when learning copies it to `stale_x` with delayed columns from an older state. Returns the
    context (2, rows, outputs, terms), fresh and stale; gaps (3, rows), fresh and stale in steps
    and then in time; and nearness (rows,).
    """
    all_states, grids, periods, tracked, moves, runs, clock, first, classes = past
    views = 2 if len(y) else 1
    context = np.zeros((views, len(x), base.shape[1], CONTEXT_CLASSES if classes else CONTEXT_NUMBERS))
    gaps, near = np.full((3, len(x)), MAX_GAP), np.zeros(len(x), np.bool_)
    for row in range(len(x)):
        kept = series[row] < len(all_states)
        states, grid = all_states[series[row] if kept else 0], grids[series[row] if kept else 0]
        count = int(states[0, s.COUNT]) if kept else 0
        cell = np.floor((local[row] - clock[1]) / clock[0] + 0.5)
        gaps[2, row] = time[row] - states[0, s.TIME] if count else np.nan
        for view in range(views):
            stale, state, out = view == 1, states[0], x[row]
            if stale:
                out = stale_x[row]
                for column in range(len(out)):
                    out[column] = x[row, column]
                # As of the last multiple of 64 rows, and at random up to 64 older.
                saved = count - count % BLOCK - max((count * 2654435761 >> 9) % 7 - 2, 0) * s.SAVE_EVERY
                if saved > 0:
                    state = states[1 + saved // s.SAVE_EVERY % s.SAVED]
                    out[LAST] = state[s.Y]
            if not count:
                continue
            gap = (time[row] - state[s.TIME]) / clock[0]
            close = not stale and 0 <= gap <= clock[2]
            gap = gaps[view, row] = min(abs(gap), MAX_GAP) if gap == gap else MAX_GAP
            known = state[s.CELL]
            slots = cycle_back(grid, cell, known, periods[0]), cycle_back(grid, cell, known, periods[1])
            _delayed(state, grid, slots, gap, out[first:])
            moved = _compare_features(tracked, moves, state, out, stale)
            if classes:
                run = int(min(state[s.RUN], len(runs) - 1))
                odds = np.log((runs[run, 0] + 0.5) / (runs[run, 1] + 0.5))
                _class_context(state, grid, slots, gap, close, (odds, moved), context[view, row])
            else:
                _number_context(state, grid, slots, gap, close, base[row, 0], context[view, row, 0])
            if not stale:
                recent, near[row] = out[first + DELAYED :], close
                recent[0] = min(gap, 10.0)
                if classes:
                    recent[1], recent[2], recent[3] = state[s.Y], state[s.Y + 1], min(state[s.RUN], 200)
                    recent[4], recent[5] = state[s.Y_MEAN + 1], moved
                else:
                    _recent_numbers(state, grid, slots, base[row, 0], recent)
        state = states[0]
        if not len(y) or not kept or np.isnan(time[row]) or s.is_late(state, time[row]):
            continue
        if not count:
            state[s.SEASON : s.CLASSES] = np.nan
        if classes:
            s.absorb_class(state, runs, y[row], base[row])
        s.absorb_features(tracked, moves, state, x[row])
        s.absorb_label(state, grid, periods, (time[row], cell), y[row], base[row, 0])
        if (count + 1) % s.SAVE_EVERY == 0:
            for at in range(len(state)):
                states[1 + (count + 1) // s.SAVE_EVERY % s.SAVED, at] = state[at]
    return context, gaps, near

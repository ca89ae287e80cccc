"""Rows whose time may be mistyped. Each series keeps one such row, until later ones show what it was.

A row far from all others is not believed until a second one comes near it. One that only leaps
ahead is believed at once, as after an outage, and taken back if its series goes on where it was.
"""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.by_series import Record
from driftline.models.forecast.rings import ARRIVAL, Rings, Rules, begin, slot_of, step_of, write

NEAR = 10  # steps; a row further past its series' last one is a leap
CAUGHT_UP = 32  # steps

# FAR: not written. DISPLACED: a first row that gave way to older ones. LEAPT: written. DOUBTED: written,
# but one row since went on from before it. RETRACTED: a second did, so it is out until its step comes.
NONE, FAR, DISPLACED, LEAPT, DOUBTED, RETRACTED = range(6)
# `last` and `step` are where the series would be without a row that leapt.
STRAY = np.dtype([("row", ARRIVAL), ("status", "i8"), ("last", "i8"), ("step", "i8")])


@kernel
def is_far(rings: Rings, rules: Rules, state: Record, cell: int) -> bool:
    oldest, newest = min(state.first, rings.extent[0]), max(state.last, rings.extent[1])
    return not oldest - rules.far <= cell <= newest + rules.far


@kernel
def cell_of(stray: Record, state: Record, rules: Rules) -> int:
    return step_of(stray.row, state, rules) + stray.row.shift


@kernel
def is_borne_out(stray: Record, state: Record, rules: Rules, cell: int, far: bool) -> bool:
    """Whether a row at `cell` shows that the stray, which is not in the ring, belongs there."""
    held = cell_of(stray, state, rules)
    if stray.status == FAR:
        return far and held != cell and abs(held - cell) <= abs(held - state.last)
    if stray.status == DISPLACED:
        return abs(held - cell) <= CAUGHT_UP
    return stray.status == RETRACTED and cell >= held - 1 and not far


@kernel
def hold(stray: Record, row: Record, status: int) -> None:
    held, stray.status = stray.row, status
    held.series, held.shift, held.time, held.position = row.series, row.shift, row.time, row.position
    held.y, held.weight = row.y, row.weight


@kernel
def admit(rings: Rings, rules: Rules, strays: Array, series: int) -> None:
    """Write a series' stray."""
    stray, copies = strays[series], strays[series : series + 1].copy()
    state, held, row = rings.series[series], stray.row, copies[0].row
    stray.status = NONE
    if state.rows == 1:
        # Two rows outweigh one. If that one was later, it counts again once history has caught up with it.
        stray.status = DISPLACED if state.last > cell_of(stray, state, rules) else NONE
        held.time, held.position, held.shift = state.anchor, state.position, state.last - state.step
        held.y, held.weight = rings.values[row.series, slot_of(rings, state.last)], state.weight
        begin(state, row, rules)
    write(rings, rules, copies[0].row, np.zeros(0, np.float32))


@kernel
def reconsider(rings: Rings, stray: Record, step: int, cell: int) -> None:
    """Weigh the stray against a row that does not bear it out."""
    state = rings.series[stray.row.series]
    if stray.status == FAR:
        stray.status = NONE
    if stray.status not in (LEAPT, DOUBTED) or cell <= stray.last:
        return
    if cell > min(stray.last + NEAR, state.last - NEAR) or stray.last < state.first:
        stray.status = NONE
    elif stray.status == LEAPT:
        stray.status, stray.last, stray.step = DOUBTED, cell, step
    else:
        stray.status, state.last, state.step = RETRACTED, stray.last, stray.step
        state.rows -= 1
        rings.extent[1] = state.last
        for other in rings.series:
            if other.rows > 1:
                rings.extent[1] = max(rings.extent[1], other.last)

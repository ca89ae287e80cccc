"""Putting rows on their series' steps, and noting each step that a series moves on by."""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast import strays
from driftline.models.forecast.by_series import Record
from driftline.models.forecast.rings import LAST, Rings, Rules, begin, step_of, write

MARGIN = 128  # one call moves a series at most this far past the first of its ticks
ZERO_TICKS = 32  # steps of a gap of zeros that are forecast from, like steps with a row

# A series moving on from `origin` to `cell`. `newest` is the cell of the row that moved it.
TICK = np.dtype(
    [(name, "i8") for name in ("row", "series", "origin", "cell", "newest")]
    + [("opens", "?"), ("negative", "?"), ("fractional", "?")],
    align=True,
)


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
def place(
    rings: Rings,
    rules: Rules,
    held: Array,
    rows: Array,
    known: Array,
    start: int,
    ticks: Array,
    replaced: Array,
    late: Array,
) -> tuple[int, int, int]:
    """Write `ARRIVAL` rows from `start` for as long as their ticks stay valid, and fit in `ticks`.

    `held` is each series' `STRAY`. Returns the next row, the number of ticks, and the depth that the rings
    need to go on (or 0).
    """
    count = 0
    for at in range(start, len(rows)):
        row = rows[at]
        state, stray = rings.series[row.series], held[row.series]
        if not state.rows:
            begin(state, row, rules)
        step = step_of(row, state, rules)
        cell = step + row.shift
        far = strays.is_far(rings, rules, state, cell)
        borne_out = stray.status and strays.is_borne_out(stray, state, rules, cell, far)
        in_order = not borne_out and (cell > state.last or (step == state.step and rules.on_repeat != LAST))
        if count + ZERO_TICKS > len(ticks) or _spoils(ticks, count, row.series, cell, in_order):
            return at, count, 0
        if far and not borne_out:
            strays.hold(stray, row, strays.FAR)
            continue
        other = strays.cell_of(stray, state, rules) if borne_out else cell
        depth = min(max(state.last, cell, other) - min(state.first, cell, other) + 1, rules.limit)
        if depth > rings.values.shape[1]:
            return at, count, depth
        if not borne_out:
            strays.reconsider(rings, stray, step, cell)
        last, last_step = state.last, state.step
        if borne_out:
            strays.admit(rings, rules, held, row.series)
            step = step_of(row, state, rules)
            cell = step + row.shift
        if cell > last + strays.NEAR and not far and stray.status != strays.DISPLACED:
            strays.hold(stray, row, strays.LEAPT)
            stray.last, stray.step = last, last_step
        if state.rows and step > state.step and 0 < cell - state.last < rules.limit - 2 * MARGIN:
            count = _note_ticks(ticks, count, state, at, row.series, cell, rules.zero_gaps)
        if state.rows:
            rings.extent[0], rings.extent[1] = min(rings.extent[0], cell), max(rings.extent[1], cell)
        is_late = step < state.step
        replaced[at] = write(rings, rules, row, known[at])
        late[at] = is_late and not replaced[at]
    return len(rows), count, 0

"""Finding the step of a forecast from the times of its rows."""

from dataclasses import replace

import numpy as np

from driftline.models.arrays import Array
from driftline.models.calendar import DAY, local_times
from driftline.models.forecast.grids import (
    MONTH,
    MONTH_EDGES,
    WEEKDAYS,
    Grid,
    HalfMonths,
    Months,
    WorkingDays,
    days_of,
)

RECENT = 512  # gaps that are looked at, so that a change of pace is followed
JITTER = 0.3  # how far, in steps, a gap may lie from a whole number of steps
_DECIMAL = [digit * 10.0**power for power in range(-6, 13) for digit in (1, 2, 2.5, 5)]
_CLOCK = [unit * count for unit in (1, 60) for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
_CLOCK += [3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12)] + [DAY * days for days in (1, 2, 3, 7, 14, 28)]
_ROUND_STEPS = {True: np.array([step for step in _DECIMAL if step < 1] + _CLOCK), False: np.array(_DECIMAL)}


def find_grid(series: Array, times: Array, current: Grid, zero_gaps: bool) -> Grid | None:
    """The coarsest grid that these rows keep to; None until some series has two distinct times."""
    order = np.lexsort((times, series))
    series, times = series[order], times[order]
    later = np.flatnonzero((series[1:] == series[:-1]) & (np.diff(times) >= 1e-6)) + 1
    if not len(later):
        return None
    later = later[np.argsort(times[later], kind="stable")[-RECENT:]]
    starts, ends = times[later - 1], times[later]
    plain = Grid(1.0, current.dated, current.zone, current.totals)
    if not plain.dated:
        return replace(plain, seconds=_step(ends - starts, current))
    walls = [local_times(column, plain.zone) for column in (starts, ends)]
    if months := _half_months(walls[0], walls[1], plain) or _months(walls[0], walls[1], plain):
        return months
    step = _step(ends - starts, current)
    if 0.9 * DAY < step < 4 * DAY and not zero_gaps and (weekmask := _working_days(*walls)):
        return WorkingDays(DAY, True, plain.zone, plain.totals, weekmask)
    return replace(plain, seconds=step)


def _fits(gaps: Array, step: float) -> bool:
    steps = gaps / step
    return bool(np.mean(np.abs(steps - np.maximum(np.round(steps), 1)) <= JITTER) >= 0.9)


def _step(gaps: Array, current: Grid) -> float:
    """The usual gap, or a round fraction of it if rows are often left out."""
    usual = float(np.quantile(gaps, 0.5, method="lower"))
    rounds = _ROUND_STEPS[current.dated]
    finer = rounds[(rounds < usual) & (rounds >= usual / 12)][::-1].tolist()
    whole = DAY if current.dated else 1.0
    for step in (_refined(gaps, usual, current), *finer):
        # Any gaps fit a step that is fine enough, so it must be one that does occur.
        if _fits(gaps, step) and gaps.min() < 1.5 * step:
            return step
    if _fits(gaps, whole) and usual < 100 * whole:
        return whole
    if current.totals and current.dated:
        return DAY
    return float(rounds[np.abs(np.log(rounds / usual)).argmin()])


def _refined(gaps: Array, usual: float, current: Grid) -> float:
    """The mean of the gaps near the usual one; a round or the current step if jitter explains the rest."""
    near = gaps[np.abs(gaps / usual - 1) < 0.5]
    mean = float(near.mean())
    doubt = 3 * float(near.std()) / len(near) ** 0.5 + mean * (1e-3 if len(gaps) > 3 else 0.02)
    rounds = _ROUND_STEPS[current.dated]
    nearest = float(rounds[np.abs(rounds - mean).argmin()])
    days = max(round(mean / DAY), 1) * DAY if current.dated else nearest
    exact = mean % 1 == 0 and not near.std() and not current.dated
    for step in () if exact else (nearest, days, current.seconds):
        if abs(step - mean) <= doubt + (3600 / len(near) if step % DAY == 0 else 0):
            return step
    return max(round(mean, 6), 1e-6)


def _falls_on(grid: Grid, wall: Array) -> bool:
    """Whether nearly all of these times are on the days that the grid would give them."""
    return bool(np.mean(days_of(grid.times(wall, np.zeros(len(wall), np.int64))) == days_of(wall)) >= 0.9)


def _months(starts: Array, ends: Array, plain: Grid) -> Months | None:
    gaps = (ends - starts) / MONTH
    whole = np.round(gaps)
    if np.mean((whole >= 1) & (np.abs(gaps - whole) < 0.17)) < 0.9:
        return None
    if (
        len(gaps) > 1
        and np.ptp(gaps) < 0.002
        and gaps[0] < 11
        and (len(gaps) > 3 or whole[0] * MONTH > ends[0] - starts[0] + DAY / 4)
    ):
        return None  # every 28 or 30 days
    months = int(np.quantile(whole[whole >= 1], 0.5, method="lower"))
    months = months if _fits(whole, months) else 1
    times = np.union1d(starts, ends)
    for edge in MONTH_EDGES:
        grid = Months(months * MONTH, True, None, False, edge)
        if _falls_on(grid, times):
            return replace(grid, zone=plain.zone, totals=plain.totals)
    return Months(months * MONTH, True, plain.zone, plain.totals)


def _half_months(starts: Array, ends: Array, plain: Grid) -> HalfMonths | None:
    """Rows that fall on the middle of the month and on one of its edges, mostly by turns."""
    if not 13 * DAY <= np.quantile(ends - starts, 0.5, method="lower") <= 17 * DAY:
        return None
    times = np.union1d(starts, ends)
    for days in ((1, 15), (1, 16), (15, 31)) if len(times) > 2 else ():
        grid = HalfMonths(MONTH / 2, True, None, False, days)
        if _falls_on(grid, times):
            return replace(grid, zone=plain.zone, totals=plain.totals)
    return None


def _working_days(starts: Array, ends: Array) -> str | None:
    """The days of the week that have rows, if the others have been passed over often enough."""
    first, last = days_of(starts), days_of(ends)
    had = np.array([np.is_busday(np.concatenate([first, last]), day).sum() for day in WEEKDAYS])
    passed = np.array(
        [np.minimum(np.busday_count(first + 1, last, day), 1).clip(0).sum() for day in WEEKDAYS]
    )
    closed = had <= 0.05 * passed
    weekend = closed.tolist() == [False] * 5 + [True] * 2
    if not 0 < closed.sum() < 6 or passed[closed].min() < (1 if weekend else 3):
        return None
    return " ".join(day for day, shut in zip(WEEKDAYS, closed, strict=True) if not shut)

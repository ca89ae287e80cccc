"""The steps of a forecast on the calendar: fixed lengths, working days, or months."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas import offsets
from pandas.tseries.frequencies import to_offset

from driftline.models.arrays import Array
from driftline.models.calendar import DAY, local_times
from driftline.models.errors import InvalidInput

WEEK = 7 * DAY
MONTH = 365.25 * DAY / 12
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTH_EDGES = {"MS": offsets.MonthBegin, "ME": offsets.MonthEnd}
MONTH_EDGES |= {"BMS": offsets.BusinessMonthBegin, "BME": offsets.BusinessMonthEnd}


def days_of(wall: Array) -> Array:
    """Wall-clock seconds as dates."""
    return (wall // DAY).astype(np.int64).astype("M8[D]")


def _seconds_of(dates: Array) -> Array:
    return dates.astype("M8[s]").astype(np.int64).astype(float)


@dataclass(frozen=True)
class Grid:
    """Steps of one length, in absolute time or, from a day up, on the zone's wall clock.

    With `totals`, a step of a day or more takes in the rows from its midnight on, as a day's
    receipts need. Otherwise a row belongs to the nearest step.
    """

    seconds: float
    dated: bool = True
    zone: str | None = None
    totals: bool = False

    @property
    def name(self) -> str:
        """The step as a pandas offset, or as a number of counted steps."""
        if not self.dated:
            return f"{self.seconds:g}"
        if self.seconds % DAY == 0:
            return f"{self.seconds // DAY:.0f}D"
        offset = to_offset(pd.Timedelta(microseconds=max(round(self.seconds * 1e6), 1)))
        return f"{offset.n}{offset.rule_code}"

    @property
    def in_days(self) -> bool:
        return self.dated and self.seconds % DAY == 0

    @property
    def rounding(self) -> float:
        """What is added to a distance in steps before it is rounded down."""
        return 1e-6 if self.totals and self.in_days else 0.5

    def positions(self, times: Array) -> Array:
        """Times as fractional numbers of steps."""
        if not self.in_days:
            return np.clip(times / self.seconds, -1e18, 1e18)
        return self._wall_positions(self._wall(times))

    def times(self, anchors: Array, steps: Array) -> Array:
        """The times that lie these whole numbers of steps after the anchors."""
        if not self.in_days:
            return anchors + steps * self.seconds
        wall = self._wall_times(self._wall(anchors), steps)
        return wall - self._offsets(wall - self._offsets(wall))

    def shifts(self, times: Array) -> Array:
        """Steps to add so that, across a clock change, a day back is still the same local hour."""
        if self.zone is None or self.in_days or not self.dated:
            return np.zeros(len(times), np.int64)
        summer = self._offsets(times) - self._offsets(np.zeros(1))
        return np.trunc(summer / self.seconds).astype(np.int64)

    def seasons(self) -> tuple[int, ...]:
        """The seasons that the calendar suggests, in steps."""
        if not self.dated:
            return ()
        if self.seconds in (DAY, WEEK):
            return (7, 364) if self.seconds == DAY else (52,)
        cycles = [length / self.seconds for length in (3600, DAY, WEEK)]
        seasons = tuple(round(steps) for steps in cycles if 2 <= steps <= 2016 and steps % 1 == 0)
        # From a quarter of an hour up, members see enough days to do without the hour.
        return seasons if self.seconds < 900 else seasons[-2:]

    @property
    def year(self) -> float:
        """The steps in a year if they are a day to two weeks long, and else 0."""
        return 12 * MONTH / self.seconds if self.in_days and self.seconds <= 2 * WEEK else 0.0

    def _offsets(self, times: Array) -> Array:
        times = np.clip(times, -6e10, 2.5e11)  # the years that a zone can be asked about
        return np.round(local_times(times, self.zone) - times)

    def _wall(self, times: Array) -> Array:
        wall = local_times(times, self.zone)
        return wall - wall % DAY if self.totals else wall

    def _wall_positions(self, wall: Array) -> Array:
        return wall / self.seconds

    def _wall_times(self, anchors: Array, steps: Array) -> Array:
        return anchors + steps * self.seconds


@dataclass(frozen=True)
class WorkingDays(Grid):
    """Some days of each week. A row on another day counts for the next working day."""

    weekmask: str = "Mon Tue Wed Thu Fri"

    @property
    def name(self) -> str:
        return "B" if self.weekmask == WorkingDays.weekmask else self.weekmask

    def seasons(self) -> tuple[int, ...]:
        week = len(self.weekmask.split())
        return (week, 52 * week)

    @property
    def year(self) -> float:
        return 12 * MONTH / WEEK * len(self.weekmask.split())

    def _wall_positions(self, wall: Array) -> Array:
        return np.busday_count("0001-01-01", days_of(wall), self.weekmask) + wall % DAY / DAY

    def _wall_times(self, anchors: Array, steps: Array) -> Array:
        return (
            _seconds_of(np.busday_offset(days_of(anchors), steps, "forward", self.weekmask)) + anchors % DAY
        )


@dataclass(frozen=True)
class Months(Grid):
    """Whole months, dated at an `edge` of `MONTH_EDGES` or else on the day of a series' first row."""

    edge: str | None = None

    @property
    def months(self) -> int:
        return round(self.seconds / MONTH)

    @property
    def name(self) -> str:
        return f"{self.months}{self.edge or ' months'}"

    @property
    def in_days(self) -> bool:
        return True

    def seasons(self) -> tuple[int, ...]:
        return (12 // self.months,) if self.months < 12 and 12 % self.months == 0 else ()

    def _wall_positions(self, wall: Array) -> Array:
        month = days_of(wall).astype("M8[M]")
        if self.totals:
            return (month.astype(np.int64) // self.months).astype(float)
        start = _seconds_of(month)
        return (month.astype(np.int64) + (wall - start) / (_seconds_of(month + 1) - start)) / self.months

    def _wall_times(self, anchors: Array, steps: Array) -> Array:
        first = days_of(anchors).astype("M8[M]")
        month = first + steps * self.months
        if self.totals:
            at_end = self.edge in ("ME", "BME")
            month = month - month.astype(np.int64) % self.months + at_end * (self.months - 1)
        if self.edge:
            starts = pd.DatetimeIndex(month.astype("M8[s]")) + MONTH_EDGES[self.edge](0)
            return _seconds_of(starts.to_numpy()) + anchors % DAY
        latest = _seconds_of(month + 1) - DAY + anchors % DAY
        return np.minimum(_seconds_of(month) + (anchors - _seconds_of(first)) * (not self.totals), latest)


@dataclass(frozen=True)
class HalfMonths(Grid):
    """Two `days` of each month. A 31 stands for its last day."""

    days: tuple[int, int] = (1, 15)

    @property
    def name(self) -> str:
        first, second = self.days
        return f"SMS-{second}" if first == 1 else f"SME-{first}"

    @property
    def in_days(self) -> bool:
        return True

    def seasons(self) -> tuple[int, ...]:
        return (24,)

    def _wall_positions(self, wall: Array) -> Array:
        half = 2 * days_of(wall).astype("M8[M]").astype(np.int64) + 1
        for _ in self.days:
            half -= wall < self._starts(half)
        if self.totals:  # a total that is dated at a half's end takes in the days up to it
            return (half + (self.days[0] > 1) * (wall > self._starts(half))).astype(float)
        return half + (wall - self._starts(half)) / (self._starts(half + 1) - self._starts(half))

    def _wall_times(self, anchors: Array, steps: Array) -> Array:
        return self._starts(np.round(self._wall_positions(anchors)).astype(np.int64) + steps) + anchors % DAY

    def _starts(self, halves: Array) -> Array:
        month = (halves // 2).astype("M8[M]")
        day = _seconds_of(month) + (np.array(self.days)[halves % 2] - 1) * DAY
        return np.minimum(day, _seconds_of(month + 1) - DAY)


def parse_grid(frequency: str, dated: bool, zone: str | None, totals: bool) -> Grid:
    """The grid of a `frequency` setting. Raises ValueError if it names none.

    >>> [parse_grid(text, True, None, False).name for text in ("15min", "W", "B", "QS", "Mon Wed Fri")]
    ['15min', '7D', 'B', '3MS', 'Mon Wed Fri']
    """
    days = [day for day in WEEKDAYS if day in frequency.split()]
    if len(days) == len(frequency.split()) > 1:
        grid: Grid = WorkingDays(DAY, True, zone, totals, " ".join(days))
    elif frequency.replace(".", "", 1).isdigit():
        grid = Grid(float(frequency), dated, zone, totals)
    else:
        grid = _of_offset(to_offset(frequency), zone, totals)
    if not 1e-6 <= grid.seconds <= 1200 * MONTH:
        raise ValueError("the step is out of range")
    return grid


def check_frequency(frequency: str | None, dated: bool) -> None:
    """Refuse a `frequency` setting that is not in the unit of the rows' times."""
    if frequency is not None and parse_grid(frequency, False, None, False).dated != dated:
        fitting = (
            'dates, so it must be a step such as "1h"'
            if dated
            else 'step counts, so it must be a number such as "1"'
        )
        raise InvalidInput(
            f"The ensemble's frequency {frequency!r} does not fit: the rows' ts are {fitting}."
        )


def _of_offset(offset: pd.DateOffset, zone: str | None, totals: bool) -> Grid:
    code = offset.rule_code.split("-")[0]
    if isinstance(offset, offsets.Tick):
        return Grid(offset.nanos / 1e9, True, zone, totals)
    if code in ("D", "W"):
        return Grid(offset.n * (DAY if code == "D" else WEEK), True, zone, totals)
    if code == "B" and offset.n == 1:
        return WorkingDays(DAY, True, zone, totals)
    if isinstance(offset, offsets.SemiMonthBegin | offsets.SemiMonthEnd) and offset.n == 1:
        middle = offset.day_of_month
        return HalfMonths(MONTH / 2, True, zone, totals, (1, middle) if code == "SMS" else (middle, 31))
    for unit, months in (("M", 1), ("Q", 3), ("Y", 12)):
        if unit in code and (edge := code.replace(unit, "M")) in MONTH_EDGES:
            return Months(offset.n * months * MONTH, True, zone, totals, edge)
    raise ValueError("the offset has no even steps")

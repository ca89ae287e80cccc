"""Features that are known ahead, and public holidays, as columns of numbers."""

from functools import lru_cache

import numpy as np

from driftline.models.arrays import Array
from driftline.models.calendar import DAY, holidays_of, is_holiday, local_times
from driftline.models.forecast.grids import Grid, Months, days_of
from driftline.models.rows import Column, Rows

MOST_COLUMNS = 32
MOST_VALUES = 12  # of one category
HOLIDAYS = ("holiday", "holiday at a weekend", "day before a holiday", "day after a holiday")

WORKING_DAYS = ("working days in the month", None)

Key = tuple[str, str | None]  # a feature's name and, for a category, one of its values


class KnownAhead:
    """Columns are numbered by first row, then name. Holidays come first, if there is a country."""

    def __init__(self, country: str | None) -> None:
        self.country = country
        self.holiday_columns = len(HOLIDAYS) if country else 0
        self.columns: dict[Key, float] = {}  # with a number's first value, which is taken off the rest

    @property
    def names(self) -> list[str]:
        """The feature behind each column."""
        return ["country"] * self.holiday_columns + [name for name, _ in self.columns]

    def novelties(self, rows: Rows) -> dict[int, list[tuple[Key, float]]]:
        """The columns that these rows will add, by the row that brings each."""
        found = [
            (row, name, value, first)
            for name, column in rows.x.items()
            for row, value, first in self._firsts(name, column)
        ]
        added: dict[int, list[tuple[Key, float]]] = {}
        for row, name, value, first in sorted(found, key=lambda new: new[:2])[
            : MOST_COLUMNS - len(self.columns.keys() - {WORKING_DAYS})
        ]:
            added.setdefault(row, []).append(((name, value), first))
        return added

    def encode(self, rows: Rows | None, which: slice, times: Array, grid: Grid) -> Array:
        """(times, columns) float32, with NaN for missing."""
        known = np.full((len(times), self.holiday_columns + len(self.columns)), np.nan, np.float32)
        if self.country:
            known[:, : self.holiday_columns] = self.holidays(times, grid)
        for at, ((name, value), first) in enumerate(self.columns.items(), self.holiday_columns):
            if (name, value) == WORKING_DAYS:
                known[:, at] = self.working_days(times, grid)
            if rows is None or (column := rows.x.get(name)) is None:
                continue
            if value is None:
                known[:, at] = np.clip(np.clip(column[which], -1e300, 1e300) - first, -1e18, 1e18)
            else:
                known[:, at] = [np.nan if text is None else text == value for text in column[which]]
        return known

    def holidays(self, times: Array, grid: Grid) -> Array:
        """(times, 4) as in `HOLIDAYS`. Steps longer than a day have none."""
        if not grid.dated or grid.seconds > DAY:
            return np.zeros((len(times), len(HOLIDAYS)))
        days = days_of(local_times(times, grid.zone)).astype(np.int64)
        return np.array([_holiday_columns(self.country, day) for day in days.tolist()]).reshape(
            -1, len(HOLIDAYS)
        )

    def working_days(self, times: Array, grid: Grid) -> Array:
        """How many days from Monday to Friday, less holidays, the month of each time has."""
        if not is_monthly(grid):
            return np.zeros(len(times))
        months = days_of(local_times(times, grid.zone)).astype("M8[M]")
        years = np.unique(months.astype("M8[Y]").astype(np.int64) + 1970).tolist() if self.country else []
        closed = [day for year in years for day in holidays_of(self.country, year)]
        return np.busday_count(months, months + 1, holidays=closed)

    def _firsts(self, name: str, column: Column) -> list[tuple[int, str | None, float]]:
        if isinstance(column, np.ndarray):
            if (name, None) in self.columns:
                return []
            return [(row, None, column[row]) for row in np.flatnonzero(~np.isnan(column))[:1].tolist()]
        room = MOST_VALUES - sum(known == name for known, _ in self.columns)
        new = [
            text for text in dict.fromkeys(column) if text is not None and (name, text) not in self.columns
        ]
        return [(column.index(text), text, 0.0) for text in new[:room]]


def is_monthly(grid: Grid) -> bool:
    return isinstance(grid, Months) and grid.months == 1


@lru_cache(maxsize=8192)
def _holiday_columns(country: str, day: int) -> tuple[bool, ...]:
    before, today, after = is_holiday(np.arange(day - 1.0, day + 2) * DAY, country).tolist()
    working = bool(np.is_busday(np.datetime64(day, "D")))
    return today and working, today and not working, after and not today, before and not today

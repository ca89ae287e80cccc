"""The recent past of every series in a table with `ts`: its columns, step, seasons and memory."""

import math

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.calendar import DAY
from driftline.models.forecast.seasons import find_seasons
from driftline.models.table import lags
from driftline.models.table import series_state as s
from driftline.models.table.layout import Form, Layout

MEMORY_BYTES = 512 * 2**20  # series past what fits are served from their features alone
LONGEST_SEASON = 10_080
SEASON_ROWS, FEWEST_CYCLES = 256, 5  # before a season of step counts is looked for, and believed
MONTH = 30.436875 * DAY
WITH_COLUMNS = 16  # in a wider table, columns of changes add more noise than news


class Timeline:
    """Owns the arrays of `series_state.Past`."""

    def __init__(self, layout: Layout, classes: bool, dated: bool, origin: float) -> None:
        self._layout, self._dated = layout, dated
        first = layout.width
        for _ in range(lags.DELAYED):
            layout.add("delayed")
        label: Form = "category" if classes else "number"
        count = lags.RECENT_CLASSES if classes else lags.RECENT_NUMBERS
        recent = [layout.add("recent", label if at in (1, 2) else "number") for at in range(count)]
        self.last_column = recent[1]
        self.past = s.Past(
            states=np.zeros((1, 1 + s.SAVED, s.CLASSES)),
            grids=np.zeros((1, 0, s.CELL_SIZE)),
            periods=np.zeros(2, np.int64),
            tracked=np.zeros((0, 5), np.int64),
            moves=np.zeros(s.TRACKED),
            runs=np.zeros((32, 2)),
            clock=np.array([np.nan, origin, 1.5]),
            first_column=first,
            classes=classes,
        )

    @property
    def step(self) -> float:
        return float(self.past.clock[0])

    def track(self, columns: list[int], features: int) -> None:
        """Follow these new numeric columns, of a table that now has this many features."""
        layout, tracked = self._layout, self.past.tracked.tolist()
        for column in columns[: s.TRACKED - len(tracked)]:
            change = recent = delayed = trend = -1
            if features <= WITH_COLUMNS:
                name = layout.names[column]
                change, delayed = layout.add("recent", name=name), layout.add("delayed", name=name)
                if self.past.classes:
                    recent, trend = layout.add("recent", name=name), layout.add("recent", name=name)
            tracked.append([column, change, recent, delayed, trend])
        self.past = self.past._replace(tracked=np.array(tracked, np.int64).reshape(-1, 5))

    def make_room(self, series: int) -> None:
        """For series numbered below this, and for all classes so far."""
        past = self.past
        width = s.CLASSES + s.PER_CLASS * self._layout.outputs * past.classes
        if series > len(past.states) or width > past.states.shape[2]:
            size = max(1 << (series - 1).bit_length(), len(past.states))
            size = min(size, self._most_series(width, past.grids.shape[1]))
            states = grown(grown(past.states[:size], size), width, axis=2)
            self.past = past._replace(states=states, grids=grown(past.grids[:size], size, fill=np.nan))

    def forget(self, series: slice) -> None:
        self.past.states[series], self.past.grids[series] = 0, np.nan

    def survey(self, gaps: Array, labels: Array) -> None:
        """Revise the step and the seasons from the latest gaps in time, and one series' latest labels."""
        gaps = gaps[gaps > 1e-9]
        if not len(gaps):
            return
        usual, long = np.quantile(gaps, [0.5, 0.97], method="lower").tolist()
        past = self.past
        if self._dated:
            step, periods = _calendar_seasons(usual)
        else:
            step, periods = usual, (0 if past.classes else _clear_season(labels) or int(past.periods[0]), 0)
        if not 0.8 < step / self.step < 1.25 or (not self._dated and periods[0] != past.periods[0]):
            longest = max(periods)
            cells = longest and longest * math.ceil(1 + (lags.MAX_GAP + 2) / longest)
            size = min(len(past.states), self._most_series(past.states.shape[2], cells))
            grids = np.full((size, cells, s.CELL_SIZE), np.nan)
            past.clock[0], past.periods[:], past.states[:, :, s.CELL] = step, periods, np.nan
            self.past = past._replace(states=past.states[:size], grids=grids)
        past.clock[2] = max(1.5, long / self.step)

    @staticmethod
    def _most_series(width: int, cells: int) -> int:
        return MEMORY_BYTES // (8 * ((1 + s.SAVED) * width + cells * s.CELL_SIZE))


def _clear_season(labels: Array) -> int:
    """The season of numbers on step counts, if a cycle back says far more than half a cycle back; else 0."""
    season, *_ = (find_seasons([labels], ()) if len(labels) >= SEASON_ROWS else ()) or (0,)
    if not 0 < season * FEWEST_CYCLES <= len(labels):
        return 0
    whole, half = (np.abs(labels[lag:] - labels[:-lag]).mean() for lag in (season, season // 2))
    return season if whole < 0.7 * half else 0


def _calendar_seasons(step: float) -> tuple[float, tuple[int, int]]:
    """The step, snapped to the calendar, and up to two seasons in steps: one, and a multiple of it."""
    for unit, periods in ((DAY, (7, 364)), (7 * DAY, (52, 0)), (MONTH, (12, 0)), (3 * MONTH, (4, 0))):
        if 0.9 < step / unit < 1.1:
            return unit, periods
    daily = round(DAY / step)
    if not 2 <= daily <= LONGEST_SEASON:
        return step, (0, 0)
    return DAY / daily, (daily, 7 * daily if 7 * daily <= LONGEST_SEASON else 0)

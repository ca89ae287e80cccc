"""The recent past of every series, on one grid."""

from collections.abc import Iterator

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.calendar import DAY
from driftline.models.forecast.by_series import BySeries
from driftline.models.forecast.grids import Grid
from driftline.models.forecast.placing import TICK, place
from driftline.models.forecast.rings import (
    ARRIVAL,
    LARGEST_Y,
    LAST,
    MEAN,
    SERIES,
    SUM,
    Rings,
    Rules,
    steps_at,
)
from driftline.models.forecast.strays import NEAR, STRAY
from driftline.models.settings import Settings

BUDGET_BYTES = 2**27  # for the cells of all series together
SHORTEST = 512  # cells that a series may keep however many series there are
TICKS = 128
_REPEATS = {None: LAST, "last": LAST, "sum": SUM, "mean": MEAN}
_NO_EXTENT = (2**62, -(2**62))


class History(BySeries):
    """Rings that deepen as series grow, up to a limit that falls as series become many."""

    by_series = ("series", "strays", "values", "masses", "weights", "known")

    def __init__(self, settings: Settings, grid: Grid) -> None:
        self.grid = grid
        self.on_repeat = _REPEATS[settings.on_repeat]
        self.zero_gaps = settings.gaps == "zero"
        self.limit = max(1 << (settings.history - 1).bit_length(), SHORTEST)
        self.series = np.zeros(0, SERIES)
        self.strays = np.zeros(0, STRAY)
        self.values = np.zeros((0, 16))
        self.masses = np.zeros((0, 16 if self.on_repeat == MEAN else 0))
        self.weights = np.zeros((0, 0), np.float32)
        self.known = np.zeros((0, 16, 0), np.float32)
        self.extent = np.array(_NO_EXTENT)

    @property
    def rings(self) -> Rings:
        return Rings(self.series, self.values, self.masses, self.weights, self.known, self.extent)

    @property
    def rules(self) -> Rules:
        a_year = 300 * DAY / self.grid.seconds if self.grid.dated else np.inf
        far = int(max(min(a_year, self.limit // 2, 5000), NEAR))
        return Rules(self.on_repeat, self.zero_gaps, self.grid.rounding, self.limit, far)

    def placing(self, rows: Array, known: Array, replaced: Array, late: Array) -> Iterator[Array]:
        """Write rows of `journal.ROW`, marking those that `replaced` a value or came `late`.

        Yields their ticks in batches. Each must be used before the next is asked for.
        """
        arrivals, times = np.empty(len(rows), ARRIVAL), rows["time"]
        for name in ("series", "time", "y", "weight"):
            arrivals[name] = rows[name]
        arrivals["position"], arrivals["shift"] = self.grid.positions(times), self.grid.shifts(times)
        if not self.weights.shape[1] and (rows["weight"] != 1).any():
            self.weights = np.ones(self.values.shape, np.float32)
        ticks, rules, row = np.empty(TICKS, TICK), self.rules, 0
        while row < len(rows):
            row, count, depth = place(
                self.rings, rules, self.strays, arrivals, known, row, ticks, replaced, late
            )
            if count:
                yield ticks[:count]
            if depth:
                self._set_depth(1 << (depth - 1).bit_length())

    def steps_at(self, series: Array, times: Array) -> Array:
        """The steps of their series that these times belong to."""
        return steps_at(self.grid.positions(times), self.series["position"][series], self.grid.rounding)

    def cells_at(self, series: Array, times: Array) -> Array:
        return self.steps_at(series, times) + self.grid.shifts(times)

    def times_at(self, series: Array, steps: Array) -> Array:
        first = np.floor(self.series["position"][series] + 0.5).astype(np.int64)
        return self.grid.times(self.series["anchor"][series], steps - first)

    def times_in(self, series: Array, cells: Array) -> Array:
        return self.times_at(series, cells - self.grid.shifts(self.times_at(series, cells)))

    def holds(self, series: Array, cells: Array) -> Array:
        return (self.series["first"][series] <= cells) & (cells <= self.series["last"][series])

    def slots(self, cells: Array) -> Array:
        return cells & (self.values.shape[1] - 1)

    def read(self, series: Array | int, cells: Array) -> Array:
        """Values with NaN for missing, or zero if that is what gaps mean."""
        values = self.values[series, self.slots(cells)]
        return np.nan_to_num(values) if self.zero_gaps else values

    def weights_in(self, series: Array | int, cells: Array) -> Array:
        """Weights over the series' usual one."""
        return self.weights[series, self.slots(cells)] if self.weights.shape[1] else np.ones(len(cells))

    def latest(self, series: int, most: int) -> Array:
        """A series' newest cells, oldest first."""
        first, last = self.series[["first", "last"]][series]
        return np.arange(max(first, last - most + 1), last + 1)

    def amend(self, series: int, time: float, old: float, new: float, weight: float) -> None:
        """Change one row's value. `old` is NaN if it is no longer known."""
        which = np.array([series])
        cell = self.cells_at(which, np.array([time]))
        if not self.holds(which, cell)[0]:
            return
        at, new = (series, int(self.slots(cell)[0])), float(np.clip(new, -LARGEST_Y, LARGEST_Y))
        if self.on_repeat == LAST:
            if np.isnan(old) or self.values[at] == old:  # otherwise a later row has replaced it
                self.values[at] = new
        elif not np.isnan(old):
            self.values[at] += (new - old) / (self.masses[at] / weight if self.on_repeat == MEAN else 1)
        self.series["negative"][series] |= new < 0
        self.series["fractional"][series] |= new % 1 != 0

    def add_column(self, before: float) -> None:
        """Add a column that is known ahead, with this value in the cells so far."""
        self.known = grown(self.known, self.known.shape[2] + 1, 2, before)

    def ration(self, series: int) -> None:
        """Lower the limit until this many series fit the budget."""
        cell_bytes = 8 + 4 * self.known.shape[2] + 8 * (self.on_repeat == MEAN) + 4 * bool(self.weights.size)
        while self.limit > SHORTEST and series * self.limit * cell_bytes > BUDGET_BYTES:
            self.limit //= 2
            self.series["first"] = np.maximum(self.series["first"], self.series["last"] - self.limit + 1)
        if self.values.shape[1] > self.limit:
            self._set_depth(self.limit)

    def restart(self, grid: Grid) -> None:
        """Empty every series, to be filled again on another grid."""
        self.grid, self.extent = grid, np.array(_NO_EXTENT)
        self.series, self.strays = np.zeros_like(self.series), np.zeros_like(self.strays)

    def _set_depth(self, depth: int) -> None:
        for name in ("values", "masses", "weights", "known"):
            old = getattr(self, name)
            if not old.shape[1]:
                continue
            if depth > old.shape[1]:
                # A cell's place in the deeper ring is its old place in one of the copies.
                setattr(self, name, np.concatenate([old] * (depth // old.shape[1]), axis=1))
                continue
            new = np.zeros((len(old), depth, *old.shape[2:]), old.dtype)
            for series in np.flatnonzero(self.series["rows"]).tolist():
                cells = self.latest(series, depth)
                new[series, cells % depth] = old[series, cells % old.shape[1]]
            setattr(self, name, new)

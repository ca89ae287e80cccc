"""All series of an ensemble by name: their history, grid, seasons and known-ahead effects."""

import numpy as np

from driftline.models.arrays import Array
from driftline.models.errors import NotFound
from driftline.models.forecast.effects import Effects
from driftline.models.forecast.grids import Grid
from driftline.models.forecast.history import History
from driftline.models.forecast.journal import Journal, rows_of, within
from driftline.models.forecast.known_ahead import WORKING_DAYS, Key, KnownAhead, is_monthly
from driftline.models.forecast.placing import TICK
from driftline.models.forecast.reading import latest_seen
from driftline.models.forecast.seasons import Seasons
from driftline.models.forecast.windows import USUAL_WIDTH, Windows, cut_windows
from driftline.models.settings import Settings
from driftline.models.spans import Span

SILENCE = 14  # steps without a row that never mean that a series has ended


class Panel:
    def __init__(self, settings: Settings) -> None:
        self.history = History(settings, Grid(1.0, dated=False))
        self.journal = Journal(settings.history)
        self.known_ahead = KnownAhead(settings.country)
        self.effects = Effects()
        self.numbers: dict[str | None, int] = {}
        self.seasons = Seasons.of((), 0.0)
        self.crowd = 1.0
        self._free: list[int] = []
        for _ in range(self.known_ahead.holiday_columns):
            self._widen(np.nan)

    def enrol(self, names: list[str | None]) -> Array:
        """The numbers of these series. A new one takes the number of a removed one, or the next."""
        numbers = self.numbers
        for name in names:
            if name not in numbers:
                numbers[name] = self._free.pop() if self._free else len(numbers)
        return np.array([numbers[name] for name in names], np.int64)

    def find(self, names: list[str | None]) -> Array:
        try:
            return np.array([self.numbers[name] for name in names], np.int64)
        except KeyError as error:
            if error.args[0] is None:
                raise NotFound(
                    "This ensemble's series have names: say which is meant, with series."
                ) from None
            raise NotFound(f"There is no series {error.args[0][:80]!r}.") from None

    def remove(self, name: str) -> int:
        self._free.append(self.numbers.pop(name))
        self.journal.remove(self._free[-1])
        return self._free[-1]

    def add_column(self, key: Key, first: float) -> None:
        # Rows that had another value of a category did not have this one.
        self._widen(0.0 if key[1] is not None and key[0] in self.known_ahead.names else np.nan)
        self.known_ahead.columns[key] = first

    def rows_in(self, span: Span) -> tuple[Array, Array]:
        """The series and cell of each kept row in a span."""
        rows = self.journal.rows[self.journal.slots()]
        rows = within(
            rows[self.history.holds(rows["series"], self.history.cells_at(rows["series"], rows["time"]))],
            span,
        )
        return rows["series"], self.history.cells_at(rows["series"], rows["time"])

    def origins_before(self, series: Array, cells: Array) -> Array:
        """The newest cell before each of these from which its series can be forecast."""
        history = self.history
        if not history.zero_gaps:
            return latest_seen(history.rings, series.copy(), cells - 1)
        # A series without a row has sold nothing, for as long as other series show that time has passed.
        states = history.series[series]
        clock = np.clip(history.extent[1], states["last"], states["last"] + history.limit // 2)
        return np.clip(cells - 1, states["first"], clock)

    def ended(self, series: Array, origins: Array) -> Array:
        """Where gaps are zero: which series have been silent for over twice as long as ever before."""
        history = self.history
        silence = origins - history.series["last"][series]
        longest = np.zeros(len(history.series))
        for number in np.unique(series[silence > SILENCE]).tolist():
            sold = np.flatnonzero(history.read(number, history.latest(number, history.limit)))
            longest[number] = np.diff(sold).max() if len(sold) > 4 else np.inf
        return silence > SILENCE + 2 * longest[series]

    def ticks(self, series: Array, origins: Array, cells: Array | None = None) -> Array:
        """Ticks for moments of the kept history."""
        ticks, states = np.zeros(len(series), TICK), self.history.series[series]
        ticks["series"], ticks["origin"] = series, origins
        ticks["cell"] = ticks["newest"] = origins + 1 if cells is None else cells
        ticks["negative"], ticks["fractional"] = states["negative"], states["fractional"]
        return ticks

    def windows(self, ticks: Array, starts: Array, ahead: Array, width: int = USUAL_WIDTH) -> Windows:
        past, frames = cut_windows(
            self.history, ticks, self.effects.fits[ticks["series"]], self.seasons, width
        )
        return Windows(past, frames, starts, ahead, self.seasons, self.crowd)

    def recent_ticks(self, most: int) -> Array:
        """About this many of the latest steps with a row, of the most active series, in time order."""
        history, active = self.history, self.journal.rows["series"][self.journal.slots()][::-1]
        active = active[np.sort(np.unique(active, return_index=True)[1])]
        spans = history.series["last"][active] - history.series["first"][active] + 1
        spans = np.diff(np.minimum(spans.cumsum(), most + 1), prepend=0)
        series = active.repeat(spans)
        cells = history.series["last"][series] + 1 + np.arange(len(series)) - spans.cumsum().repeat(spans)
        seen = ~np.isnan(history.read(series, cells))
        series, cells = series[seen], cells[seen]
        on = np.flatnonzero(series[1:] == series[:-1])
        ticks = self.ticks(series[on], cells[on], cells[on + 1])
        return ticks[np.argsort(ticks["cell"], kind="stable")]

    def regrid(self, grid: Grid) -> None:
        """Place all kept rows again. Cells older than the journal count as rows."""
        history, journal, slots = self.history, self.journal, self.journal.slots()
        rows = journal.rows[slots]
        if is_monthly(grid) and WORKING_DAYS not in self.known_ahead.columns:
            self.add_column(WORKING_DAYS, 0.0)
            journal.known[slots, -1] = self.known_ahead.working_days(rows["time"], grid)
        batches = [] if journal.is_whole else self._cells_beside(rows)
        history.restart(grid)
        for batch, known in [*batches, (rows, journal.known[slots])]:
            marks = np.zeros(len(batch), bool)
            for _ in history.placing(batch, known, marks, marks):
                pass

    def _cells_beside(self, rows: Array) -> list[tuple[Array, Array]]:
        """For each series, the cells that these rows do not cover: as rows, and what was known ahead."""
        history, batches = self.history, []
        wanted = ~np.isnan(history.values)
        cells = history.cells_at(rows["series"], rows["time"])
        held = history.holds(rows["series"], cells)
        wanted[rows["series"][held], history.slots(cells[held])] = False
        for number in self.numbers.values():
            cells = history.latest(number, history.limit)
            if len(cells := cells[wanted[number, history.slots(cells)]]):
                times = history.times_in(np.full(len(cells), number), cells)
                weights = history.weights_in(number, cells) * history.series["weight"][number]
                batch = rows_of(number, times, history.read(number, cells), weights, 0)
                batches.append((batch, history.known[number, history.slots(cells)]))
        return batches

    def _widen(self, before: float) -> None:
        self.history.add_column(before)
        self.journal.add_column(before)
        self.effects.add_column()

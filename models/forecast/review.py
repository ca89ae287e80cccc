"""Revising the step and the seasons as rows come in."""

import numpy as np

from driftline.models.arrays import Array
from driftline.models.calendar import DAY
from driftline.models.forecast.frequency import find_grid
from driftline.models.forecast.grids import Grid, parse_grid
from driftline.models.forecast.panel import Panel
from driftline.models.forecast.seasons import Seasons, find_seasons
from driftline.models.settings import Settings

SAMPLED_SERIES = 32
SAMPLED_STEPS = 4096


class Review:
    """Looks again at fixed rows: at each one at first, then as the history grows by a share."""

    def __init__(self, settings: Settings) -> None:
        self.due = 0
        self.has_step = False
        self._settings = settings
        self._seasons_due = 0

    def first_grid(self, dated: bool) -> Grid:
        """The grid of the `frequency` setting, or a guess that stands until a series has two times."""
        settings = self._settings
        totals, self.has_step = settings.on_repeat in ("sum", "mean"), settings.frequency is not None
        if settings.frequency:
            return parse_grid(settings.frequency, dated, settings.timezone, totals)
        return Grid(DAY if dated else 1.0, dated, settings.timezone, totals)

    def run(self, panel: Panel, series: int, time: float) -> bool:
        """Look at the kept rows and the one that comes next. Returns whether the step has changed."""
        rows = panel.journal.count
        self.due = rows + min(max(rows // 8, 1) if rows >= 32 else 1, 1024 + 2 * len(panel.numbers))
        grid = None if self._settings.frequency else self._find_grid(panel, series, time)
        self.has_step |= grid is not None
        changed = grid is not None and grid != panel.history.grid
        if grid and changed:
            panel.regrid(grid)
        if changed or rows >= self._seasons_due:
            self._seasons_due = rows + min(max(rows // 4, 8), 2048 * len(panel.numbers))
            panel.seasons = Seasons.of(self._find_seasons(panel), panel.history.grid.year)
        return changed

    def _find_grid(self, panel: Panel, series: int, time: float) -> Grid | None:
        history, rows = panel.history, panel.journal.rows[panel.journal.slots()]
        # Among very many series the journal may hold only one row of each.
        known = (
            np.flatnonzero(history.series["rows"])
            if len(rows) < 4 * len(panel.numbers)
            else rows["series"][:0]
        )
        rows = rows[-(2048 + 4 * len(panel.numbers)) :]
        all_series = np.concatenate([known, rows["series"], [series]])
        times = np.concatenate([history.series["anchor"][known], rows["time"], [time]])
        return find_grid(all_series, times, history.grid, history.zero_gaps)

    def _find_seasons(self, panel: Panel) -> tuple[int, ...]:
        if self._settings.seasons is not None:
            return tuple(self._settings.seasons)
        states = panel.history.series
        longest = np.argsort(states["first"] - states["last"], kind="stable")[
            : max(len(panel.numbers) // 2, 1)
        ]
        chosen = longest[:: -(-len(longest) // SAMPLED_SERIES)]
        samples = [self._sample(panel, series) for series in chosen.tolist() if states["rows"][series]]
        return find_seasons(samples, panel.history.grid.seasons())

    def _sample(self, panel: Panel, series: int) -> Array:
        values = panel.history.read(series, panel.history.latest(series, SAMPLED_STEPS))
        seen = np.flatnonzero(~np.isnan(values))
        return np.interp(np.arange(len(values)), seen, values[seen])

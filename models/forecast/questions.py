"""From a query to the steps that it asks about."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from driftline.models.arrays import Array
from driftline.models.errors import InvalidInput
from driftline.models.forecast.panel import Panel
from driftline.models.forecast.windows import Windows
from driftline.models.predictions import Query

BATCH = 128  # windows at a time
MOST_QUESTIONS = 16_384  # in one batch, unless a single window has more
FARTHEST = 10**9


@dataclass(slots=True)
class Questions:
    """One entry for each prediction, in the order of the reply. `origins` are the cells forecast from."""

    names: list[str | None]
    series: Array
    origins: Array
    cells: Array
    steps: Array
    times: Array
    known: Array

    def batches(self, panel: Panel) -> Iterator[tuple[Array, Array, Windows]]:
        """Some questions' positions, the ticks that they share, and those ticks' windows."""
        order = np.lexsort((self.origins, self.series))
        series, origins = self.series[order], self.origins[order]
        opens = np.flatnonzero((series[1:] != series[:-1]) | (origins[1:] != origins[:-1])) + 1
        bounds = np.concatenate([[0], opens, [len(order)]])
        ahead = np.minimum(np.maximum(self.cells[order] - origins, 1), FARTHEST)
        size = max(min(BATCH, MOST_QUESTIONS * (len(bounds) - 1) // len(order)), 1)
        for start in range(0, len(bounds) - 1, size):
            starts = bounds[start : start + size + 1]
            ticks, part = panel.ticks(series[starts[:-1]], origins[starts[:-1]]), slice(starts[0], starts[-1])
            yield order[part], ticks, panel.windows(ticks, starts - starts[0], ahead[part])


def questions_of(query: Query, panel: Panel) -> Questions:
    return _of_horizon(query, panel) if query.rows is None else _of_rows(query, panel)


def _of_horizon(query: Query, panel: Panel) -> Questions:
    if not query.horizon:
        raise InvalidInput("A forecast needs a horizon, or rows with their ts.")
    history, horizon = panel.history, query.horizon
    names: list[str | None] = list(panel.numbers if query.series is None else query.series)
    numbers = panel.find(names)
    if query.start is None:
        first, origins = history.series["step"][numbers] + 1, history.series["last"][numbers]
    else:
        start = np.full(len(numbers), query.start)
        first = history.steps_at(numbers, start)
        origins = panel.origins_before(numbers, first + history.grid.shifts(start))
    series, counted = numbers.repeat(horizon), np.arange(len(numbers) * horizon) % horizon
    steps = first.repeat(horizon) + counted
    times = history.times_at(series, steps)
    known = panel.known_ahead.encode(None, slice(0), times, history.grid)
    names = [name for name in names for _ in range(horizon)]
    return Questions(
        names, series, origins.repeat(horizon), steps + history.grid.shifts(times), counted + 1, times, known
    )


def _of_rows(query: Query, panel: Panel) -> Questions:
    """A row at or before its series' last step is forecast from the step before it."""
    rows, history = query.rows, panel.history
    assert rows is not None
    names = rows.series or [None] * rows.size
    if len(panel.numbers) == 1:
        names = [next(iter(panel.numbers)) if name is None else name for name in names]
    series, times = panel.find(names), np.asarray(rows.ts if rows.size else [], np.float64)
    steps = history.steps_at(series, times)
    cells = steps + history.grid.shifts(times)
    known = panel.known_ahead.encode(rows, slice(None), times, history.grid)
    counted = steps - history.series["step"][series]
    return Questions(names, series, panel.origins_before(series, cells), cells, counted, times, known)

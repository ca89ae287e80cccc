"""A forecast's rows as its ensemble counts them, so that a day's forecast meets a day's total."""

from dataclasses import replace

import numpy as np
import pandas as pd

from driftline.models.calendar import DAY
from driftline.models.forecast.frequency import find_grid
from driftline.models.forecast.grids import Grid, parse_grid
from driftline.service.analysis.study import Study


def one_row_a_step(study: Study) -> Study:
    """Rows that share a series and a step become one: their sum, their mean, or the last of them."""
    rows, settings = study.rows, study.settings
    if settings.task != "forecast":
        return study
    times, y = np.asarray(rows.ts), np.asarray(rows.y)
    series = pd.factorize(pd.Series(rows.series or [""] * rows.size), use_na_sentinel=False)[0]
    if settings.on_repeat in ("sum", "mean"):
        grid = Grid(DAY if rows.dated else 1.0, rows.dated, settings.timezone, totals=True)
        if settings.frequency:
            grid = parse_grid(settings.frequency, rows.dated, settings.timezone, totals=True)
        else:
            grid = find_grid(series, times, grid, settings.gaps == "zero") or grid
        anchors = times[np.unique(series, return_index=True)[1]][series]
        steps = np.floor(grid.positions(times) - grid.positions(anchors) + grid.rounding)
        times = grid.times(anchors, steps.astype(np.int64))
    table = pd.DataFrame({"ts": times, "series": series, "y": y, "row": np.arange(rows.size)})
    merged = table.groupby(["ts", "series"], as_index=False).agg(
        {"y": settings.on_repeat or "last", "row": "last"}
    )
    kept = rows.take(merged["row"].to_numpy())
    return replace(study, rows=replace(kept, ts=np.array(merged["ts"]), y=np.array(merged["y"])))

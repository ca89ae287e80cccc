"""A picture of a forecast."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from driftline.models.arrays import Array
from driftline.models.calendar import DAY
from driftline.models.columns import plain
from driftline.models.predictions import Predictions
from driftline.service.analysis.figures import BLUE, GREY, INK, broken_line, on_axis, saved_figure
from driftline.service.analysis.steps import one_row_a_step
from driftline.service.analysis.study import Study

MOST_PANELS = 6
_UNITS = {
    "minute": 60,
    "hour": 3600,
    "day": DAY,
    "week": 7 * DAY,
    "month": 30 * DAY,
    "quarter": 91 * DAY,
    "year": 365 * DAY,
}


def plot_forecast(study: Study, said: Predictions, source: str, path: Path) -> None:
    """One series under its whole history, or the largest few of many."""
    rows = one_row_a_step(study).rows
    past = np.array(rows.series or [None] * rows.size, object)
    ahead = np.array(said.series or [None] * len(said), object)
    sizes: Counter[Any] = Counter()
    for name, point in zip(ahead, said.point, strict=True):
        sizes[name] += abs(point)
    shown = [name for name, _ in sizes.most_common(MOST_PANELS)]
    title = f"{study.target} in {source}: the next {_span(study, np.asarray(said.ts)[ahead == shown[0]])}"
    if len(sizes) > len(shown):
        title += f", for the largest {len(shown)} of {len(sizes):,} series"
    with saved_figure(path, title, 6.6 if len(shown) < 5 else 8) as figure:
        if len(shown) == 1:
            whole, *panels = figure.subplots(2, 1, height_ratios=[1, 2.3])
        else:
            across = 1 if len(shown) < 4 else 2
            panels = [
                figure.add_subplot(-(-len(shown) // across), across, at + 1) for at in range(len(shown))
            ]
        for axes, name in zip(panels, shown, strict=True):
            times, values = np.asarray(rows.ts)[past == name], np.asarray(rows.y)[past == name]
            future = np.flatnonzero(ahead == name)
            recent = slice(-max(4 * len(future), 60), None)
            axes.plot(
                *broken_line(study, times[recent], values[recent]), color=INK, linewidth=1.2, label="actual"
            )
            _draw_forecast(axes, on_axis(study, np.asarray(said.ts)[future]), said, future)
            axes.set_title(str(name or "")[:60] if len(shown) > 1 else "Latest values and forecast")
        if len(shown) == 1:
            whole.plot(*broken_line(study, times, values), color=GREY, linewidth=0.6)
            whole.axvspan(*panels[0].get_xlim(), color=BLUE, alpha=0.15, linewidth=0)
            whole.set_title(f"All {len(values):,} values")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)


def _draw_forecast(axes: Axes, times: Array, said: Predictions, which: Array) -> None:
    marker = "o" if len(which) < 4 else None
    axes.plot(times, said.point[which], color=BLUE, linewidth=2, marker=marker, label="forecast", zorder=3)
    for at, (level, bounds) in enumerate(sorted(said.intervals.items())):
        style: Any = {"color": BLUE, "alpha": 0.22 / (1 + at), "label": f"{plain(level)}% interval"}
        if len(which) == 1:
            axes.vlines(times, *bounds[which].T, linewidth=8, **style)
        else:
            axes.fill_between(times, *bounds[which].T, linewidth=0, **style)


def _span(study: Study, times: Array) -> str:
    """Such as `36 months`, where the steps are a unit of the calendar."""
    step = np.median(np.diff(times)) if study.rows.dated and len(times) > 1 else 0
    unit = next((unit for unit, seconds in _UNITS.items() if abs(step / seconds - 1) < 0.08), "step")
    return f"{len(times):,} {unit}s" if len(times) > 1 else unit

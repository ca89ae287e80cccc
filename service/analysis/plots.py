"""Pictures of a forecast and of a backtest."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from driftline.models.arrays import Array
from driftline.models.calendar import DAY, local_times
from driftline.models.columns import plain
from driftline.models.predictions import Predictions
from driftline.service.analysis.backtest import LAST_VALUE, TRAINED_ONCE, Backtest, by_period
from driftline.service.analysis.steps import one_row_a_step
from driftline.service.analysis.study import Study

MOST_PANELS = 6
INK, BLUE, GREY = "#27303f", "#2563eb", "#9aa3b2"
RECIPE_COLOURS = [BLUE, "#059669", "#9333ea", "#db2777", "#0891b2"]
BASELINE_COLOURS = {LAST_VALUE: INK, TRAINED_ONCE: "#ea7317"}
_UNITS = {
    "minute": 60,
    "hour": 3600,
    "day": DAY,
    "week": 7 * DAY,
    "month": 30 * DAY,
    "quarter": 91 * DAY,
    "year": 365 * DAY,
}
_DATE_LABELS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S.%f"]
_ROUND_DATE_LABELS = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
_STYLE: Any = {
    "text.parse_math": False,  # a column may be called "$ in, $ out"
    "text.color": INK,
    "font.size": 10,
    "date.converter": "concise",
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.xmargin": 0.01,
    "grid.color": "#e8ebf0",
    "xtick.color": "#5b6575",
    "ytick.color": "#5b6575",
    "legend.frameon": False,
    "savefig.dpi": 130,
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
    with _figure(path, title, 6.6 if len(shown) < 5 else 8) as figure:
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
            axes.plot(*_line(study, times[recent], values[recent]), color=INK, linewidth=1.2, label="actual")
            _draw_forecast(axes, _axis(study, np.asarray(said.ts)[future]), said, future)
            axes.set_title(str(name or "")[:60] if len(shown) > 1 else "Latest values and forecast")
        if len(shown) == 1:
            whole.plot(*_line(study, times, values), color=GREY, linewidth=0.6)
            whole.axvspan(*panels[0].get_xlim(), color=BLUE, alpha=0.15, linewidth=0)
            whole.set_title(f"All {len(values):,} values")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)


def plot_backtest(study: Study, result: Backtest, title: str, path: Path) -> None:
    """Error over time, above the latest answers beside the truth (or, for classes, mistakes so far)."""
    classes = study.settings.task == "classification"
    times = result.scored if study.rows.ts is None else np.asarray(study.rows.ts)[result.scored]
    periods = int(np.clip(len(times) // 30, min(len(times), 5), 40))
    middles = _axis(study, np.array(by_period(times, periods)))
    colours = dict(zip(result.recipes, RECIPE_COLOURS * len(result.recipes), strict=False)) | BASELINE_COLOURS
    models = result.recipes | result.baselines
    with _figure(path, title, 7.2) as figure:
        top, bottom = figure.subplots(2, 1, height_ratios=[1.4, 1])
        for name, errors in models.items():
            overall = f"{errors.mean():.2%}" if classes else _number(float(f"{errors.mean():.3g}"))
            style = {"linewidth": 2.2, "zorder": 4} if name in result.recipes else {"linewidth": 1.3}
            top.plot(
                middles, by_period(errors, periods), color=colours[name], label=f"{name}: {overall}", **style
            )
        top.set_ylim(
            0, top.get_ylim()[1] or 1
        )  # before the members, so that a poor one cannot squash the rest
        for at, errors in enumerate(result.members.values()):
            curve = np.array(by_period(errors, periods), float)
            top.plot(
                middles,
                curve,
                color=GREY,
                linewidth=0.6,
                alpha=0.55,
                zorder=1,
                label=None if at else "members",
            )
        top.set_title("Share of wrong answers" if classes else "Mean absolute error", pad=8)
        top.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0)
        if classes:
            top.yaxis.set_major_formatter(PercentFormatter(1))
            for name, errors in reversed(models.items()):
                bottom.plot(_axis(study, times), errors.cumsum(), color=colours[name], linewidth=1.5)
            bottom.set_title("Wrong answers so far")
        else:
            _draw_latest(bottom, study, result, times)
        if study.rows.ts is None:
            bottom.set_xlabel("row")


def _draw_forecast(axes: Axes, times: Array, said: Predictions, which: Array) -> None:
    marker = "o" if len(which) < 4 else None
    axes.plot(times, said.point[which], color=BLUE, linewidth=2, marker=marker, label="forecast", zorder=3)
    for at, (level, bounds) in enumerate(sorted(said.intervals.items())):
        style: Any = {"color": BLUE, "alpha": 0.22 / (1 + at), "label": f"{plain(level)}% interval"}
        if len(which) == 1:
            axes.vlines(times, *bounds[which].T, linewidth=8, **style)
        else:
            axes.fill_between(times, *bounds[which].T, linewidth=0, **style)


def _draw_latest(axes: Axes, study: Study, result: Backtest, times: Array) -> None:
    series, which, title = study.rows.series, np.arange(len(times)), "Latest predictions"
    if series:
        which = np.flatnonzero(np.array(series, object)[result.scored] == series[result.scored[-1]])
        title += f" for {str(series[result.scored[-1]])[:60]}"
    which = which[-200:]
    axes.plot(*_line(study, times[which], result.truth[which]), color=INK, linewidth=1.1, label="actual")
    axes.plot(
        *_line(study, times[which], result.predicted[which]), color=BLUE, linewidth=1.3, label="predicted"
    )
    axes.set_title(title, pad=8)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


def _line(study: Study, times: Array, values: Array) -> tuple[Array, Array]:
    """A line that breaks at long gaps, where it would otherwise show values that were never seen."""
    steps = np.diff(times)
    usual = np.quantile(steps[steps > 0], 0.75) if steps.any() else 0
    gaps = np.flatnonzero(steps > 5 * usual) + 1
    return _axis(study, np.insert(times, gaps, times[gaps])), np.insert(values, gaps, np.nan)


def _span(study: Study, times: Array) -> str:
    """Such as `36 months`, where the steps are a unit of the calendar."""
    step = np.median(np.diff(times)) if study.rows.dated and len(times) > 1 else 0
    unit = next((unit for unit, seconds in _UNITS.items() if abs(step / seconds - 1) < 0.08), "step")
    return f"{len(times):,} {unit}s" if len(times) > 1 else unit


def _axis(study: Study, times: Array) -> Array:
    if not study.rows.dated:
        return times
    return (local_times(times, study.settings.timezone) * 1000).astype("datetime64[ms]")


def _number(value: float, _: object = None) -> str:
    return f"{value:,.10g}"


@contextmanager
def _figure(path: Path, title: str, height: float) -> Iterator[Figure]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(11, height))
        figure.suptitle(title[:120], x=0.008, ha="left", fontsize=14, fontweight="bold")
        yield figure
        for axes in figure.axes:
            if not isinstance(axes.yaxis.get_major_formatter(), PercentFormatter):
                axes.yaxis.set_major_formatter(FuncFormatter(_number))
            if axes.xaxis.get_converter() is None:
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            else:
                ticks = axes.xaxis.get_major_locator()
                corner = ["", "%Y", "%Y", "%Y", "%d %b %Y", "%d %b %Y %H:%M"]
                axes.xaxis.set_major_formatter(
                    ConciseDateFormatter(ticks, None, _DATE_LABELS, corner, _ROUND_DATE_LABELS)
                )
        figure.savefig(path)

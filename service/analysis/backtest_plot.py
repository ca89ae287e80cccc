"""A picture of a backtest."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from driftline.models.arrays import Array
from driftline.service.analysis.backtest import LAST_VALUE, TRAINED_ONCE, Backtest, by_period
from driftline.service.analysis.figures import BLUE, GREY, INK, broken_line, on_axis, saved_figure, spelled
from driftline.service.analysis.study import Study

RECIPE_COLOURS = [BLUE, "#059669", "#9333ea", "#db2777", "#0891b2"]
BASELINE_COLOURS = {LAST_VALUE: INK, TRAINED_ONCE: "#ea7317"}


def plot_backtest(study: Study, result: Backtest, title: str, path: Path) -> None:
    """Error over time, above the latest answers beside the truth (or, for classes, mistakes so far)."""
    classes = study.settings.task == "classification"
    times = result.scored if study.rows.ts is None else np.asarray(study.rows.ts)[result.scored]
    periods = int(np.clip(len(times) // 30, min(len(times), 5), 40))
    middles = on_axis(study, np.array(by_period(times, periods)))
    colours = dict(zip(result.recipes, RECIPE_COLOURS * len(result.recipes), strict=False)) | BASELINE_COLOURS
    models = result.recipes | result.baselines
    with saved_figure(path, title, 7.2) as figure:
        top, bottom = figure.subplots(2, 1, height_ratios=[1.4, 1])
        for name, errors in models.items():
            overall = f"{errors.mean():.2%}" if classes else spelled(float(f"{errors.mean():.3g}"))
            style = {"linewidth": 2.2, "zorder": 4} if name in result.recipes else {"linewidth": 1.3}
            top.plot(
                middles, by_period(errors, periods), color=colours[name], label=f"{name}: {overall}", **style
            )
        # Before the members, so that a poor one cannot squash the rest.
        top.set_ylim(0, top.get_ylim()[1] or 1)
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
                bottom.plot(on_axis(study, times), errors.cumsum(), color=colours[name], linewidth=1.5)
            bottom.set_title("Wrong answers so far")
        else:
            _draw_latest(bottom, study, result, times)
        if study.rows.ts is None:
            bottom.set_xlabel("row")


def _draw_latest(axes: Axes, study: Study, result: Backtest, times: Array) -> None:
    series, which, title = study.rows.series, np.arange(len(times)), "Latest predictions"
    if series:
        which = np.flatnonzero(np.array(series, object)[result.scored] == series[result.scored[-1]])
        title += f" for {str(series[result.scored[-1]])[:60]}"
    which = which[-200:]
    axes.plot(
        *broken_line(study, times[which], result.truth[which]), color=INK, linewidth=1.1, label="actual"
    )
    axes.plot(
        *broken_line(study, times[which], result.predicted[which]),
        color=BLUE,
        linewidth=1.3,
        label="predicted",
    )
    axes.set_title(title, pad=8)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)

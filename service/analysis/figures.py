"""What the pictures share: their look, and their axis of time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from driftline.models.arrays import Array
from driftline.models.calendar import local_times
from driftline.service.analysis.study import Study

INK, BLUE, GREY = "#27303f", "#2563eb", "#9aa3b2"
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


def broken_line(study: Study, times: Array, values: Array) -> tuple[Array, Array]:
    """A line that breaks at long gaps, where it would otherwise show values that were never seen."""
    steps = np.diff(times)
    usual = np.quantile(steps[steps > 0], 0.75) if steps.any() else 0
    gaps = np.flatnonzero(steps > 5 * usual) + 1
    return on_axis(study, np.insert(times, gaps, times[gaps])), np.insert(values, gaps, np.nan)


def on_axis(study: Study, times: Array) -> Array:
    if not study.rows.dated:
        return times
    return (local_times(times, study.settings.timezone) * 1000).astype("datetime64[ms]")


def spelled(value: float, _: object = None) -> str:
    return f"{value:,.10g}"


@contextmanager
def saved_figure(path: Path, title: str, height: float) -> Iterator[Figure]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(11, height))
        figure.suptitle(title[:120], x=0.008, ha="left", fontsize=14, fontweight="bold")
        yield figure
        for axes in figure.axes:
            if not isinstance(axes.yaxis.get_major_formatter(), PercentFormatter):
                axes.yaxis.set_major_formatter(FuncFormatter(spelled))
            if axes.xaxis.get_converter() is None:
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            else:
                # Few enough that their labels do not touch in a panel of half the width.
                axes.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=8))
                corner = ["", "%Y", "%Y", "%Y", "%d %b %Y", "%d %b %Y %H:%M"]
                axes.xaxis.set_major_formatter(
                    ConciseDateFormatter(ticks, None, _DATE_LABELS, corner, _ROUND_DATE_LABELS)
                )
        figure.savefig(path)

"""What the admin API shows of a forecast ensemble."""

from typing import Any

import numpy as np

from driftline.models.forecast.calibration import COUNT, ERROR, LEVEL, summary
from driftline.models.forecast.forecasting import Forecasting
from driftline.models.forecast.panel import Panel
from driftline.models.forecast.schedule import Agenda
from driftline.models.times import spell_times

SHOWN_SERIES = 100
WEIGHED_SERIES = 8
WEIGHED_HORIZONS = np.array([1, 2, 4, 8, 16, 32])


def standing(work: Forecasting) -> dict[str, tuple[float, float | None]]:
    """Each member's mean weight over some series and horizons, and its recent error one step ahead."""
    panel, committee = work.panel, work.committee
    if not committee.seats or not panel.numbers:
        return {seat.id: (1 / len(committee.seats), None) for seat in committee.seats}
    live = np.flatnonzero(panel.history.series["rows"])
    series = live[:: -(-len(live) // WEIGHED_SERIES)]
    starts, ahead = np.arange(len(series) + 1) * len(WEIGHED_HORIZONS), np.tile(WEIGHED_HORIZONS, len(series))
    windows = panel.windows(panel.ticks(series, panel.history.series["last"][series]), starts, ahead)
    # Weights need only who answers, so no member is asked: a voice counts if it has a record.
    silent = np.isnan(committee.record.ratios()) & ~committee.record.guests
    answers = np.tile(np.where(silent & ~silent.all(), np.nan, 0).astype(np.float32), (len(ahead), 1))
    votes = committee.weigh(windows, Agenda.empty(len(series), len(ahead)), answers)
    weights = votes.by_member(committee.aggregator.usual_weights(votes)).mean(axis=0).tolist()
    usual = float(committee.record.sizes[live, 0, 1].mean())
    errors = [usual * ratio if np.isfinite(usual * ratio) else None for ratio in committee.ratios()]
    return {
        seat.id: pair for seat, pair in zip(committee.seats, zip(weights, errors, strict=True), strict=True)
    }


def metrics(work: Forecasting) -> dict[str, Any]:
    """Error, bias and coverage by horizon, and one step ahead for the series with the most error."""
    numbers, scores = work.panel.numbers, work.calibration.scores[:, 0]
    errors = (scores[:, ERROR] / np.maximum(scores[:, COUNT], 1)).tolist()
    worst = sorted(numbers, key=lambda name: -errors[numbers[name]])[:SHOWN_SERIES]
    return {
        "coverage_level": LEVEL,
        "by_horizon": work.calibration.by_horizon(slice(None)),
        "by_series": [{"series": name, **summary(scores[numbers[name]])} for name in worst],
    }


def describe_series(work: Forecasting, names: list[str | None]) -> list[dict[str, Any]]:
    history, numbers = work.panel.history, work.panel.find(names)
    states, grid = history.series[numbers], history.grid
    first = spell_times(history.times_in(numbers, states["first"]), grid.dated, grid.zone)
    last = spell_times(history.times_at(numbers, states["step"]), grid.dated, grid.zone)
    return [
        {"series": name, "rows": int(states["rows"][at]), "first": first[at], "last": last[at]}
        | summary(work.calibration.scores[number, 0])
        | {"by_horizon": work.calibration.by_horizon(number)}
        for at, (name, number) in enumerate(zip(names, numbers.tolist(), strict=True))
    ]


def effect_sizes(panel: Panel) -> dict[str, float]:
    """By feature, its typical effect as a share of the typical change in y."""
    sizes: dict[str, float] = {}
    for name, size in zip(
        panel.known_ahead.names, np.nan_to_num(panel.effects.sizes()).tolist(), strict=True
    ):
        sizes[name] = sizes.get(name, 0.0) + size
    return sizes

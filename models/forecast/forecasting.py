"""The way from ticks and questions to answers, through effects, members, aggregator and calibration."""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.by_series import BySeries
from driftline.models.forecast.calibration import SMALL_COUNT, Calibration
from driftline.models.forecast.committee import Committee
from driftline.models.forecast.effects import effect
from driftline.models.forecast.known_ahead import WORKING_DAYS
from driftline.models.forecast.panel import Panel
from driftline.models.forecast.questions import Questions
from driftline.models.forecast.rings import LARGEST_Y, LAST, Rings, slot_of
from driftline.models.forecast.schedule import Agenda, Schedule, scramble
from driftline.models.forecast.windows import Windows, cut_windows
from driftline.models.predictions import Predictions, Query, Vote

# For each row: what was `said` about it, and the step that it completes, with the forecast for that.
SAID, TRUTH, POINT, BASELINE, SURPRISE, ANOMALY = range(6)
WITNESSES = 4


class Forecasting:
    def __init__(self, panel: Panel, committee: Committee, mean: bool) -> None:
        self.panel, self.committee, self.mean = panel, committee, mean
        self.schedule, self.calibration = Schedule(), Calibration()

    @property
    def parts(self) -> tuple[BySeries, ...]:
        return self.panel.history, self.panel.effects, self.schedule, self.calibration, *self.committee.parts

    def learn(self, ticks: Array, report: Array, failures: dict[str, str]) -> None:
        """Forecast from each tick, then learn from what has come due. Fills in `report`, (6, rows)."""
        panel, history, committee = self.panel, self.panel.history, self.committee
        if history.zero_gaps and (count := panel.known_ahead.holiday_columns):
            times = history.times_in(ticks["series"], ticks["cell"])
            history.known[ticks["series"], history.slots(ticks["cell"]), :count] = panel.known_ahead.holidays(
                times, history.grid
            )
        # Among small counts, exact zeros tell more than a month's working days do.
        least = SMALL_COUNT if panel.known_ahead.names == [WORKING_DAYS[0]] else 0.0
        fits = panel.effects.learn(
            history.rings, ticks, panel.seasons.middle, history.zero_gaps, panel.crowd, least
        )
        past, frames = cut_windows(history, ticks, fits, panel.seasons)
        starts, ahead, agenda = self.schedule.plan(history, ticks, frames, fits)
        windows = Windows(past, frames, starts, ahead, panel.seasons, panel.crowd)
        votes = committee.weigh(windows, agenda, committee.ask(windows, True, failures))
        points, verdicts = self._settle(ticks, windows, agenda, committee.combine(votes), votes.outlook)
        _report(
            history.rings, history.on_repeat != LAST, ticks, fits, windows, agenda, points, verdicts, report
        )

    def predict(self, questions: Questions, query: Query) -> Predictions:
        panel, committee, size = self.panel, self.committee, len(questions.series)
        point, median, spread, base, unit = np.empty((5, size))
        weights, answers = np.empty((2, size, len(committee.seats) * query.explain))
        for which, ticks, windows in questions.batches(panel) if size else ():
            agenda = Agenda.empty(len(ticks), len(which))
            votes = committee.weigh(windows, agenda, committee.ask(windows, False, {}))
            median[which] = medians = committee.combine(votes)
            point[which] = self._settle(ticks, windows, agenda, medians, votes.outlook)[0]
            frames = windows.frames[windows.owners]
            spread[which], base[which], unit[which] = (
                votes.outlook["expected"],
                frames["level"],
                frames["unit"],
            )
            if weights.size:
                weights[which], answers[which] = committee.explain(votes)
        base += panel.effects.ahead(
            panel.history.rings,
            questions.series,
            questions.origins,
            questions.cells,
            questions.known,
            panel.seasons.middle,
        )
        if panel.history.zero_gaps:
            ended = panel.ended(questions.series, questions.origins)
            point[ended] = median[ended] = base[ended] = 0
        floor = np.where(panel.history.series["negative"][questions.series], -LARGEST_Y, 0.0)

        def in_y(values: Array) -> Array:
            return _in_y(values, base, unit, floor)

        predictions = Predictions(
            in_y(point), series=questions.names, step=questions.steps, ts=questions.times
        )
        ahead = questions.cells - questions.origins
        for level in query.levels:
            low, high = (
                median + spread * self.calibration.quantiles(ahead, 0.5 + side * level / 200)
                for side in (-1, 1)
            )
            predictions.intervals[level] = np.column_stack(
                [in_y(np.minimum(low, point)), in_y(np.maximum(high, point))]
            )
        if query.explain:
            predictions.votes = [
                Vote(seat.id, seat.spec.kind, weights[:, at], in_y(answers[:, at].copy()))
                for at, seat in enumerate(committee.seats)
            ]
        return predictions

    def _settle(
        self, ticks: Array, windows: Windows, agenda: Agenda, medians: Array, outlook: Array
    ) -> tuple[Array, Array]:
        whole = ~ticks["fractional"] & (windows.frames["floor"] > -np.inf) & (not self.mean)
        return self.calibration.settle(windows, agenda, medians, outlook, whole, self.mean)


@kernel
def _to_y(value: float, base: float, unit: float, floor: float) -> float:
    y = base + unit * value
    if abs(y) < 1e-6 * min(abs(base), 10 * unit):
        return 0.0  # what is left of zero after rounding to float32
    return y if np.isnan(y) else min(max(y, floor), LARGEST_Y)


@kernel
def _in_y(values: Array, base: Array, unit: Array, floor: Array) -> Array:
    y = np.empty(len(values))
    for at in range(len(values)):
        y[at] = _to_y(values[at], base[at], unit[at], floor[at])
    return y


@kernel
def _report(
    rings: Rings,
    waits: bool,
    ticks: Array,
    fits: Array,
    windows: Windows,
    agenda: Agenda,
    points: Array,
    verdicts: Array,
    report: Array,
) -> None:
    for at in range(len(ticks)):
        tick, frame = ticks[at], windows.frames[at]
        line, floor = report[:, tick.row], -LARGEST_Y if tick.negative else 0.0
        if tick.opens:
            base = frame.level + effect(fits[at], rings.known[tick.series, slot_of(rings, tick.newest)])
            line[SAID] = _to_y(points[windows.starts[at]], base, frame.unit, floor)
        # A sum or mean is judged when the next step begins.
        completed, nearest = (tick.origin if waits else tick.cell), 1 << 60
        if not (tick.opens if waits else tick.cell == tick.newest):
            continue
        for index in range(agenda.starts[at], agenda.starts[at + 1]):
            due, verdict = agenda.dues[index], verdicts[index]
            # Of two forecasts for a step, the one with the shorter horizon was made later.
            if due.target == completed and due.ahead < nearest:
                nearest = due.ahead
                line[TRUTH], line[POINT], line[BASELINE] = due.y, max(verdict.point, floor), due.last
                line[ANOMALY] = verdict.anomaly
                # Series share their good and bad days, so only a few of each step may testify to drift.
                if scramble(tick.series ^ (tick.cell << 20)) % windows.crowd < WITNESSES:
                    line[SURPRISE] = min(abs(verdict.z) / 4, 1.0)

"""The learner for forecasts."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from driftline.models.arrays import Array
from driftline.models.blocks import BLOCK
from driftline.models.forecast import forecasting, reports
from driftline.models.forecast.committee import Committee
from driftline.models.forecast.effects import Effects
from driftline.models.forecast.forecasting import Forecasting
from driftline.models.forecast.history import TICKS
from driftline.models.forecast.journal import rows_of
from driftline.models.forecast.known_ahead import WORKING_DAYS, Key
from driftline.models.forecast.panel import Panel
from driftline.models.forecast.questions import questions_of
from driftline.models.forecast.review import Review
from driftline.models.forecast.training import training, try_out
from driftline.models.kinds import Setup
from driftline.models.learner import Fitted, Job, Outcome
from driftline.models.predictions import Predictions, Query
from driftline.models.registry import AGGREGATORS
from driftline.models.roster import Seat
from driftline.models.rows import Label, Rows, id_keys
from driftline.models.settings import Settings
from driftline.models.spans import Span

REHEARSED = 4096  # steps that are gone over again when the history has changed much


@dataclass(slots=True)
class Encoded:
    rows: Rows
    names: list[str | None]
    times: Array
    y: Array
    novelties: dict[int, list[tuple[Key, float]]]


class ForecastLearner:
    classes: list[Label] | None = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._panel = Panel(settings)
        self._review = Review(settings)
        self._work = Forecasting(self._panel, Committee(self._aggregator()), settings.point == "mean")
        self._late_rows = 0

    def encode(self, rows: Rows) -> Encoded:
        times, y = (np.asarray(column, np.float64) for column in (rows.ts, rows.y))
        return Encoded(
            rows, rows.series or [None] * rows.size, times, y, self._panel.known_ahead.novelties(rows)
        )

    def room(self, encoded: Encoded, start: int) -> int:
        """A review or a new column comes at the start of a run."""
        if self._review_comes_at(encoded, start):
            return 1
        room = min(
            self._review.due - self._panel.journal.count,
            BLOCK - self._panel.journal.count % BLOCK,
            len(encoded.y) - start,
        )
        room = min([room, *(row - start for row in encoded.novelties if row > start)])
        if not self._review.has_step:
            firsts: dict[str | None, float] = {}
            for row in range(start, start + room):
                if firsts.setdefault(encoded.names[row], encoded.times[row]) != encoded.times[
                    row
                ] or self._review_comes_at(encoded, row):
                    return row - start
        return room

    def learn(self, encoded: Encoded, start: int, stop: int) -> Outcome:
        panel, rows, which = self._panel, encoded.rows, slice(start, stop)
        if not panel.journal.count:
            panel.regrid(self._review.first_grid(rows.dated))
        if panel.journal.count % BLOCK == 0:
            panel.crowd = float(max(len(panel.numbers), 1))
            panel.history.ration(len(panel.numbers) + BLOCK)
        for key, first in encoded.novelties.get(start, ()):
            panel.add_column(key, first)
        reviewing, failures = self._review_comes_at(encoded, start), dict[str, str]()
        series, times, y = panel.enrol(encoded.names[which]), encoded.times[which], encoded.y[which]
        self._reserve()
        regridded = reviewing and self._look_again(int(series[0]), float(times[0]), failures)
        known = panel.known_ahead.encode(rows, which, times, panel.history.grid)
        weights = 1.0 if rows.weight is None else np.asarray(rows.weight[which])
        new = rows_of(series, times, y, weights, 0 if rows.id is None else id_keys(rows.id[which]))
        panel.journal.add(new, known)
        report, (replaced, late) = np.full((6, len(y)), np.nan), np.zeros((2, len(y)), bool)
        report[forecasting.TRUTH] = y
        for ticks in panel.history.placing(new, known, replaced, late):
            self._work.learn(ticks, report, failures)
        self._late_rows += int(late.sum())
        said, truth, point, baseline, surprise, anomaly = report
        return Outcome(
            truth, point, baseline, surprise, None, anomaly == 1, replaced, failures, regridded, said
        )

    def predict(self, query: Query) -> Predictions:
        return self._work.predict(questions_of(query, self._panel), query)

    def correct(self, rows: Rows) -> None:
        assert rows.id is not None
        panel, new = self._panel, self.encode(rows)
        old, weights = panel.journal.amend(id_keys(rows.id), new.y).tolist()
        for name, *change in zip(new.names, new.times.tolist(), old, new.y.tolist(), weights, strict=True):
            if name in panel.numbers:
                panel.history.amend(panel.numbers[name], *change)

    def rows_in(self, span: Span) -> int:
        return len(self._panel.rows_in(span)[0])

    def job(self, seat: Seat, model: Any, span: Span, *, held_out: bool) -> Job | None:
        return training(self._panel, model, span, held_out)

    def install(self, seat: Seat, fitted: Fitted) -> None:
        if not fitted.model.refits:
            trial = try_out(self._panel, fitted.model)
            fitted.extra.trial = None if seat.status == "active" else trial
        seat.model, self._work.committee.debuts[seat.id] = fitted.model, fitted.extra

    def reseat(self, seats: list[Seat]) -> None:
        self._work.committee.seat(seats)

    def configure(self, settings: Settings) -> None:
        before, self._settings = self._settings, settings
        self._work.mean = settings.point == "mean"
        if settings.aggregator != before.aggregator:
            self._work.committee.replace_aggregator(self._aggregator())

    def adapt(self) -> None:
        """Members read the latest steps afresh each time, and their records fade as it is."""

    def wants_refit(self) -> bool:
        return False

    def standing(self) -> dict[str, tuple[float, float | None]]:
        return reports.standing(self._work)

    def inferred(self) -> dict[str, Any]:
        panel = self._panel
        return {
            "frequency": panel.history.grid.name if self._review.has_step else None,
            "seasons": panel.seasons.lengths,
            "series": len(panel.numbers),
            "known_ahead": list(dict.fromkeys(panel.known_ahead.names)),
        }

    def metrics(self) -> dict[str, Any]:
        return reports.metrics(self._work)

    def importances(self, seat: Seat | None) -> dict[str, float]:
        sizes = {} if seat else reports.effect_sizes(self._panel)
        total = sum(sizes.values())
        return {name: size / total for name, size in sizes.items()} if total else {}

    def relied_on(self) -> list[str]:
        given = {name for name, _ in self._panel.known_ahead.columns.keys() - {WORKING_DAYS}}
        return [
            name for name, size in reports.effect_sizes(self._panel).items() if size > 0.2 and name in given
        ]

    def series(self, offset: int, limit: int) -> tuple[int, list[dict[str, Any]]]:
        names = self._panel.numbers
        return len(names), reports.describe_series(self._work, list(islice(names, offset, offset + limit)))

    def series_names(self) -> Iterable[str | None]:
        return self._panel.numbers

    def past(self, series: str | None, steps: int) -> tuple[Array, Array]:
        """The times and values of a series' latest steps, with NaN in gaps."""
        history, number = self._panel.history, int(self._panel.find([series])[0])
        cells = history.latest(number, steps)
        return history.times_in(np.full(len(cells), number), cells), history.read(number, cells)

    def has_series(self, name: str) -> bool:
        return name in self._panel.numbers

    def remove_series(self, name: str) -> None:
        number = self._panel.remove(name)
        for part in self._work.parts:
            part.forget(number)
        for debut in self._work.committee.debuts.values():
            debut.segment[number : number + 1] = np.nan

    def _aggregator(self) -> Any:
        assert self._settings.aggregator is not None
        return AGGREGATORS.build(
            self._settings.aggregator, Setup("forecast", self._settings.seed).child("aggregator")
        )

    def _reserve(self) -> None:
        needed = len(self._panel.numbers)
        if needed > len(self._panel.history.series):
            for part in self._work.parts:
                part.reserve(needed + needed // 4)

    def _review_comes_at(self, encoded: Encoded, row: int) -> bool:
        """A review is due, or this row is the first to show a step."""
        panel = self._panel
        if panel.journal.count >= self._review.due:
            return True
        number = None if self._review.has_step else panel.numbers.get(encoded.names[row])
        return number is not None and bool(panel.history.series["anchor"][number] != encoded.times[row])

    def _look_again(self, series: int, time: float, failures: dict[str, str]) -> bool:
        """Review the grid. Go over the history again if that changed, or if much of it came late."""
        panel, regridded = self._panel, self._review.run(self._panel, series, time)
        if regridded:
            self._start_over()
        if regridded or self._late_rows > max(panel.journal.count // 5, 8):
            self._late_rows = 0
            self._work.schedule.pending[:] = 0
            scores, ticks = self._work.calibration.scores.copy(), panel.recent_ticks(REHEARSED)
            for start in range(0, len(ticks), TICKS):
                self._work.learn(ticks[start : start + TICKS], np.empty((6, 1)), failures)
            self._work.calibration.scores = scores  # these forecasts were never served
        return regridded

    def _start_over(self) -> None:
        """Forget all that was learned about errors: they were counted in other steps."""
        panel, old = self._panel, self._work.committee
        panel.effects = Effects()
        for _ in panel.known_ahead.names:
            panel.effects.add_column()
        self._work = Forecasting(panel, Committee(self._aggregator()), self._work.mean)
        self._work.committee.debuts = old.debuts
        self._work.committee.seat(old.seats)
        for part in self._work.parts:
            part.reserve(len(panel.history.series))

"""Filling the matrix that members read: the user's features, category means, the calendar, the last label."""

import numpy as np

from driftline.models.arrays import NOTHING, Array, grown, kernel
from driftline.models.calendar import DAY
from driftline.models.formulas import smoothed
from driftline.models.spans import Span
from driftline.models.table import lags
from driftline.models.table.encoder import Batch, Encoder
from driftline.models.table.history import History
from driftline.models.table.layout import LAST, Form, Layout
from driftline.models.table.target import Target
from driftline.models.table.timeline import Timeline

MEAN_SLOTS = 1 << 16
WITH_MEANS = 32
CALENDAR: list[Form] = ["clock", "category", "clock", "flag"]  # time of day, weekday, time of year, holiday
CALENDAR_NAMES = ["(time of day)", "(weekday)", "(time of year)", "(holiday)"]
# Harmonics of the day. A number may have sharp rush hours, while a class says too little to place them.
NUMBER_HARMONICS, CLASS_HARMONICS = 8, 2


@kernel
def _calendar(local: Array, holiday: Array, first: int, harmonics: int, x: Array) -> None:
    """The columns of `CALENDAR`, then waves: that of the year, and each harmonic of the day."""
    for row in range(len(x)):
        days, out = local[row] / DAY, x[row, first:]
        out[0], out[1], out[2], out[3] = days % 1, (np.floor(days) + 3) % 7, days / 365.2425 % 1, holiday[row]
        for wave in range(1 + harmonics):
            angle = 2 * np.pi * (wave * out[0] if wave else out[2])
            out[4 + 2 * wave], out[5 + 2 * wave] = np.sin(angle), np.cos(angle)


@kernel
def _phase(local: Array, cycle: float, first: int, x: Array) -> None:
    """Where each row lies in a season of step counts, plain and as two harmonics."""
    for row in range(len(x)):
        x[row, first] = local[row] / cycle % 1
        for harmonic in (1, 2):
            angle = 2 * np.pi * harmonic * x[row, first]
            x[row, first + 2 * harmonic - 1], x[row, first + 2 * harmonic] = np.sin(angle), np.cos(angle)


@kernel
def _category_means(x: Array, y: Array, pairs: Array, means: Array) -> None:
    """Give each row its categories' mean labels so far, less that of all rows, then count it in.

    pairs: (categories, 2) the columns of the code and of the mean. means: hashed (count, mean), overall last.
    """
    overall = len(means) - 1
    for row in range(len(x)):
        for at in range(len(pairs)):
            code = x[row, pairs[at, 0]]
            if np.isnan(code):
                continue
            slot = (at * 40_503 + int(code)) % overall
            count, mean = means[slot, 0], means[slot, 1]
            x[row, pairs[at, 1]] = (mean - means[overall, 1]) * count / (count + 5)
            if len(y):
                means[slot, 0], means[slot, 1] = count + 1, smoothed(mean, y[row], count + 1, 0.002)
        if len(y):
            means[overall, 0] += 1
            means[overall, 1] = smoothed(means[overall, 1], y[row], means[overall, 0], 0.0005)


@kernel
def _last_labels(series: Array, y: Array, lasts: Array, latest: Array) -> Array:
    """Each row's previous label in its series, or in any series for a new one; then keep its own."""
    before = np.empty(len(series))
    for row, code in enumerate(series):
        before[row] = lasts[code, 0] if code < len(lasts) and lasts[code, 1] else latest[0]
        if len(y):
            lasts[code, 0], latest[0] = y[row], y[row]
            lasts[code, 1] += 1
    return before


class Features:
    """Grows the layout as rows bring new things, and fills in all columns but the lags."""

    def __init__(self, encoder: Encoder, classes: bool) -> None:
        self.layout = Layout()
        self.layout.legend.classes = encoder.labels
        self.timeline: Timeline | None = None
        self.own_columns = np.zeros(0, np.int64)
        self.lasts = np.zeros((1, 2))  # each series' last label and number of rows
        self._latest = np.full(1, np.nan)
        self._encoder, self._classes = encoder, classes
        self._pairs = np.zeros((0, 2), np.int64)
        self._means = np.zeros((1, 2))
        self._calendar: int | None = None
        self._harmonics = CLASS_HARMONICS if classes else NUMBER_HARMONICS
        self._phase: tuple[float, int] | None = None  # the length of a cycle, and its first column

    def is_news(self, batch: Batch) -> Array:
        """(rows,) whether a row changes the shape of things: a new class, or the first `ts`."""
        news = batch.classes > self.layout.outputs
        return news if self.timeline else news | ~np.isnan(batch.time)

    def grow(self, batch: Batch) -> None:
        """Make room for these rows. Only the first of them may be news."""
        self.layout.outputs = max(self.layout.outputs, int(batch.classes[-1]))
        if self.timeline is None and not np.isnan(batch.time[0]):
            self._start_time(float(batch.local[0]))
        if batch.features[-1] > len(self.own_columns):
            names = list(self._encoder.features)
            for count in np.unique(batch.features[batch.features > len(self.own_columns)]).tolist():
                self._add(names[len(self.own_columns) : count])
        series = int(batch.series.max()) + 1
        if series > len(self.lasts):
            self.lasts = grown(self.lasts, 2 * series)
        if self.timeline:
            self.timeline.make_room(series)

    def describe(self, batch: Batch, y: Array = NOTHING) -> Array:
        """The rows' matrix. With `y`, each row is then counted into its categories' means."""
        x = np.full((len(batch), self.layout.width), np.nan)
        known = min(len(self.own_columns), batch.raw.shape[1])
        x[:, self.own_columns[:known]] = batch.raw[:, :known]
        if self._calendar is not None:
            _calendar(batch.local, batch.holiday, self._calendar, self._harmonics, x)
        if self._phase:
            _phase(batch.local, *self._phase, x)
        _category_means(x, y, self._pairs, self._means)
        return x

    def survey(self, history: History, rows: int) -> None:
        """Revise the step and seasons from the latest rows. A season of steps stands in for a calendar."""
        if self.timeline is None:
            return
        series = history.latest("series", rows)
        self.timeline.survey(history.latest("gap", rows), history.latest("y", rows)[series == series[-1]])
        cycle = self.timeline.step * int(self.timeline.past.periods[0])
        if cycle > 0 and not self._encoder.dated:
            first = self._phase[1] if self._phase else self.layout.width
            for at in range(0 if self._phase else 5):
                self.layout.add("features", "wave" if at else "clock", "(season)")
            self._phase = cycle, first
            history.widen(self.layout.width)
            _phase(history.facts["local"], cycle, first, history.x)

    def describe_again(self, history: History, target: Target) -> tuple[Array, Array, Array]:
        """Rewrite the history's columns that come from labels. Returns its slots, x and y."""
        slots = history.slots(history.numbers(Span()))
        facts = {name: column[slots] for name, column in history.facts.items()}
        x, y = np.ascontiguousarray(history.x[slots, : self.layout.width]), target.within(facts["raw"])
        self._means[:] = 0
        _category_means(x, y, self._pairs, self._means)
        x[:, LAST] = _last_labels(facts["series"], y, np.zeros_like(self.lasts), np.full(1, np.nan))
        if self.timeline:
            self.timeline.forget(slice(None))
            when, base = (facts["time"], facts["local"]), target.within(facts["base"]).reshape(-1, 1)
            lags.trace(self.timeline.past, facts["series"], *when, base, y, x.copy(), x)
        history.x[slots, : x.shape[1]] = x
        return slots, x, y

    def last_labels(self, batch: Batch, *, learning: bool) -> Array:
        return _last_labels(batch.series, batch.y if learning else NOTHING, self.lasts, self._latest)

    def _start_time(self, origin: float) -> None:
        if self._encoder.dated:
            self._calendar = self.layout.width
            for at in range(len(CALENDAR) + 2 * (1 + self._harmonics)):
                self.layout.add("features", CALENDAR[at] if at < len(CALENDAR) else "wave", "(calendar)")
            for at, name in enumerate(CALENDAR_NAMES):
                self.layout.legend.add(self._calendar + at, name)
        self.layout.timed = True
        self.timeline = Timeline(self.layout, self._classes, self._encoder.dated, origin)
        self._track(self.own_columns)

    def _add(self, names: list[str | None]) -> None:
        layout, codes = self.layout, self._encoder.codes
        columns = np.array(
            [
                layout.add("features", "category" if name in codes else "number", name or "(series)")
                for name in names
            ]
        )
        for column, name in zip(columns.tolist(), names, strict=True):
            layout.legend.add(
                column, layout.names[column], self._encoder.series if name is None else codes.get(name)
            )
        self.own_columns = np.concatenate([self.own_columns, columns])
        for column in columns[layout.categorical[columns]][: WITH_MEANS - len(self._pairs)].tolist():
            self._pairs = np.vstack(
                [self._pairs, [column, layout.add("features", name=layout.names[column])]]
            )
            if len(self._means) == 1:
                self._means = np.vstack([np.zeros((MEAN_SLOTS, 2)), self._means])
        self._track(columns)

    def _track(self, columns: Array) -> None:
        if self.timeline:
            self.timeline.track(columns[~self.layout.categorical[columns]].tolist(), len(self.own_columns))

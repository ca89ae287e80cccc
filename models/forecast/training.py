"""Training a member on a span of the history, and trying it out before it has a say."""

import copy
from dataclasses import dataclass

import numpy as np

from driftline.models.arrays import Array
from driftline.models.forecast.committee import Debut
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.members.lagged import INPUTS, WIDTH, Lagged, lag_inputs
from driftline.models.forecast.panel import Panel
from driftline.models.forecast.schedule import BUCKETS
from driftline.models.forecast.seasons import Seasons
from driftline.models.forecast.windows import LARGEST, USUAL_WIDTH, Windows
from driftline.models.learner import Fitted
from driftline.models.spans import Span

MOST_LESSONS = 8192
DRAWS = 8  # the most horizons that one row is a lesson for
BUCKET_SHARES = (0.25, 0.17, 0.15, 0.14, 0.12, 0.08, 0.05, 0.04)
HELD_OUT = 0.2
TRIAL_STEPS = 2048
BATCH = 256


@dataclass(slots=True)
class Lessons:
    """Questions about the past with their truth, oldest first."""

    inputs: Array
    truth: Array
    weights: Array
    ahead: Array
    seasons: Seasons


@dataclass(slots=True)
class Training:
    """A job. Only a member that forecasts from lags has lessons; the others need no fit."""

    model: Forecaster
    rows: int
    segment: Array
    lessons: Lessons | None
    held_out: bool

    def __call__(self) -> Fitted:
        model, lessons, trial = copy.deepcopy(self.model), self.lessons, None
        model.prepare()
        if isinstance(model, Lagged) and lessons:
            if self.held_out and (cut := int(len(lessons.truth) * (1 - HELD_OUT))):
                early = copy.deepcopy(model)
                early.fit(lessons.inputs[:cut], lessons.truth[:cut], lessons.weights[:cut], lessons.seasons)
                trial = _score(early.predict(lessons.inputs[cut:]), lessons.truth[cut:], lessons.ahead[cut:])
            model.fit(lessons.inputs, lessons.truth, lessons.weights, lessons.seasons)
        return Fitted(model, self.rows, Debut(self.segment, trial))


def training(panel: Panel, model: Forecaster, span: Span, held_out: bool) -> Training | None:
    series, cells = panel.rows_in(span)
    if not len(series):
        return None
    lessons = _lessons(panel, series, cells, model.setup.seed) if isinstance(model, Lagged) else None
    return Training(model, len(series), _segment(panel, series, cells), lessons, held_out)


def try_out(panel: Panel, model: Forecaster) -> Array:
    """Let a member that needs no fit learn from the recent past. Returns its trial, as `TrackRecord`
    takes it.
    """
    ticks, trial = panel.recent_ticks(TRIAL_STEPS), np.zeros((BUCKETS, 2, model.voices))
    ahead = _horizons(len(ticks), model.setup.seed)
    for start in range(0, len(ticks), BATCH):
        windows, truth = _questions(
            panel, ticks[start : start + BATCH], ahead[start : start + BATCH], USUAL_WIDTH
        )
        answers = model.learn(windows)
        if start + BATCH > len(ticks) // 2:
            trial += _score(answers, truth, windows.ahead)
    return trial


def _horizons(count: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    tops = 1 << rng.choice(BUCKETS, count, p=BUCKET_SHARES)
    return rng.integers(tops // 2 + 1, tops + 1)


def _questions(panel: Panel, ticks: Array, ahead: Array, width: int) -> tuple[Windows, Array]:
    """One question a tick, and its truth in the window's units: NaN if unknown or of no use."""
    history, series, cells = panel.history, ticks["series"], ticks["origin"] + ahead
    windows = panel.windows(ticks, np.arange(len(ticks) + 1), ahead, width)
    known = history.known[series, history.slots(cells)]
    effects = panel.effects.ahead(history.rings, series, ticks["origin"], cells, known, panel.seasons.middle)
    with np.errstate(over="ignore"):
        truth = (history.read(series, cells) - effects - windows.frames["level"]) / windows.frames["unit"]
    return windows, np.where(
        history.holds(series, cells) & windows.frames["varies"], truth.clip(-LARGEST, LARGEST), np.nan
    )


def _lessons(panel: Panel, series: Array, cells: Array, seed: int) -> Lessons:
    """Each lesson's truth is a row of the span. Its lags may reach back before the span."""
    rows = np.linspace(0, len(cells) - 1, min(DRAWS * len(cells), MOST_LESSONS)).round().astype(np.int64)
    series, cells = series[rows], cells[rows]
    origins = panel.origins_before(series, cells - _horizons(len(rows), seed) + 1)
    ticks, ahead = panel.ticks(series, origins), cells - origins
    inputs, truth = np.empty((len(rows), INPUTS)), np.empty(len(rows))
    for start in range(0, len(rows), BATCH):
        part = slice(start, start + BATCH)
        windows, truth[part] = _questions(panel, ticks[part], np.maximum(ahead[part], 1), WIDTH)
        inputs[part] = lag_inputs(windows)
    useful = ~np.isnan(truth) & (ahead > 0)
    weights = panel.history.weights_in(series, cells).astype(np.float64)
    return Lessons(inputs[useful], truth[useful], weights[useful], ahead[useful], panel.seasons)


def _segment(panel: Panel, series: Array, cells: Array) -> Array:
    """(series, 2) the mean and standard deviation of these cells; NaN for a series with none."""
    values, counts = panel.history.read(series, cells), np.bincount(series)
    with np.errstate(all="ignore"):
        means = np.bincount(series, values) / counts
        return np.column_stack([means, np.sqrt(np.bincount(series, (values - means[series]) ** 2) / counts)])


def _score(answers: Array, truth: Array, ahead: Array) -> Array:
    """(buckets, 2, voices) sums of the voices' errors, and of the last value's on the same questions."""
    errors = np.abs(answers - truth[:, None])
    pairs = np.stack([errors, np.abs(truth)[:, None] + 0 * errors], axis=1)
    sums = np.zeros((BUCKETS, *pairs.shape[1:]))
    np.add.at(
        sums,
        np.ceil(np.log2(ahead)).astype(np.int64).clip(max=BUCKETS - 1),
        np.nan_to_num(pairs).clip(max=100),
    )
    return sums

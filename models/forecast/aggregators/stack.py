"""The default aggregator: the weighted blend, corrected by a ridge regression and a network."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, grown, kernel, vector_kernel
from driftline.models.forecast import ridge
from driftline.models.forecast.aggregators import corrector
from driftline.models.forecast.aggregators.base import Aggregator, Votes
from driftline.models.forecast.aggregators.corrector import Corrector
from driftline.models.forecast.by_series import Record, regathered
from driftline.models.forecast.schedule import BUCKETS, LONGEST, NOT_KEPT, SLOTS, Agenda, bucket_of
from driftline.models.forecast.track_record import Blend
from driftline.models.forecast.windows import Windows
from driftline.models.formulas import dot
from driftline.models.kinds import Params, Setup

CONTEXT = 12  # inputs that describe the question; those of the voices follow
FORGETTING = 0.0005
SOLVE_EVERY = 32
EPISODES = 2500  # the corrections count half at a length of √(this times the horizon)
f32 = np.float32


class StackParams(Params):
    hidden: int = Field(32, ge=1, le=256)
    """The units of the network that corrects the blend."""
    fresh: int = Field(6, ge=1, le=32)
    """How many of the 32 examples in each of its training steps are new."""
    learning_rate: float = Field(0.001, gt=0, le=0.1)
    """Its step size."""
    weight_decay: float = Field(0.25, ge=0, le=3)
    """How fast its weights shrink, relative to the learning rate."""
    penalty: float = Field(60.0, ge=0.001, le=1e9)
    """How strongly the weights of the ridge regression are drawn toward zero."""
    network_share: float = Field(0.5, ge=0, le=1)
    """The network's share of the correction; the ridge regression has the rest."""


class State(NamedTuple):
    """kept: (series, slots, inputs) of pending questions, and `scales` their size of error (0: none).
    By bucket: `grams` (voices, voices), `moments` and `weights` (1, voices), and `counts`."""

    kept: Array
    scales: Array
    grams: Array
    moments: Array
    weights: Array
    counts: Array


class Stack(Aggregator):
    """Weighs members by recent error for each series and horizon, then corrects that blend with models
    that all series share.

    The corrections see how far each voice lies from the blend, so they can also lean away from one.
    """

    kind = "stack"
    Params = StackParams
    params: StackParams
    by_series = ("kept", "scales")

    def __init__(self, params: StackParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self.kept = np.zeros((0, SLOTS, CONTEXT), f32)
        self.scales = np.zeros((0, SLOTS), f32)
        self._grams = np.zeros((BUCKETS, 0, 0))
        self._moments, self._weights = np.zeros((2, BUCKETS, 1, 0))
        self._counts = np.zeros(BUCKETS, np.int64)
        self._corrector = corrector.new_corrector(CONTEXT, params.hidden, setup.seed)

    def seat(self, sources: Array) -> None:
        inputs = np.concatenate([np.arange(CONTEXT), np.where(sources < 0, -1, sources + CONTEXT)])
        rows = np.append(inputs, self.kept.shape[2])
        self.kept = regathered(self.kept, inputs)
        self._grams = regathered(regathered(self._grams, sources).transpose(0, 2, 1), sources)
        self._moments, self._weights = regathered(self._moments, sources), regathered(self._weights, sources)
        old, layers = (
            self._corrector,
            corrector.new_corrector(len(inputs), self.params.hidden, self.setup.seed).layers,
        )
        layers[:, rows >= 0] = old.layers[:, rows[rows >= 0]]
        if old.counts[1]:
            layers[:, rows < 0] = 0
            layers[corrector.SQUARE, rows < 0] = 0.01
        self._corrector = Corrector(layers, regathered(old.examples, rows), old.counts)

    def weights(self, votes: Votes) -> Array:
        return votes.blend.weights

    def combine(self, votes: Votes) -> Array:
        layers, examples, counts = self._corrector
        needed = min(counts[0] + len(votes.agenda.dues), corrector.REMEMBERED)
        if needed > len(examples):
            self._corrector = Corrector(
                layers, grown(examples, min(2 * needed, corrector.REMEMBERED)), counts
            )
        state = State(self.kept, self.scales, self._grams, self._moments, self._weights, self._counts)
        points = np.empty(len(votes.outlook))
        params = self.params
        tuning = params.fresh, params.learning_rate, params.weight_decay, params.penalty, params.network_share
        _run(state, self._corrector, tuning, votes.windows, votes.agenda, votes.blend, votes.outlook, points)
        return points


@vector_kernel
def _deviations(answers: Array, merits: Array, centre: float, scale: float, inputs: Array) -> None:
    """How far each voice lies from the blend, shrunk by its merit and softly clipped at 2."""
    middle, factor = f32(centre), f32(1 / scale)
    for voice in range(len(answers)):
        merit = merits[voice]
        value = (answers[voice] - middle) * factor * merit * np.sqrt(merit) if merit > 0 else f32(0)
        inputs[voice] = value / np.sqrt(f32(1) + f32(0.25) * value * value)


@kernel
def _describe(
    frame: Record,
    ahead: int,
    season: int,
    view: Record,
    centre: float,
    spread: float,
    scale: float,
    inputs: Array,
) -> None:
    inputs[0], inputs[1] = 1, bucket_of(ahead) / 3.5 - 1
    for at, size in enumerate((view.expected, spread, view.recent)):
        inputs[2 + at] = np.log(size / scale + 0.1)
    inputs[5] = view.last / (scale + abs(view.last) / 3)
    for at, cell in enumerate((frame.origin + ahead, frame.origin)):
        angle = f32(2 * np.pi * (cell % season) / season)
        inputs[6 + 2 * at], inputs[7 + 2 * at] = np.sin(angle), np.cos(angle)
    inputs[10] = min(np.log(abs(centre - frame.zero) / scale + 0.3) / 2, 3.0)


@kernel
def _bounded(answers: Array, weights: Array, merits: Array, point: float) -> float:
    """The corrected blend, kept within the regular voices' range, and joined by the guests."""
    low, high, share, guests = np.inf, -np.inf, 0.0, 0.0
    for voice in range(len(answers)):
        if merits[voice] > 0:
            low, high = min(low, answers[voice]), max(high, answers[voice])
        elif weights[voice] > 0:
            share += weights[voice]
            guests += weights[voice] * answers[voice]
    return guests + ((1 - share) * min(max(point, low), high) if low <= high else 0.0)


@kernel
def _learn_ridge(
    state: State, bucket: int, deviations: Array, target: float, penalty: float, crowd: float
) -> None:
    # Weighing rows by their inverse error turns least squares into least absolute error.
    weight = 1 / max(abs(target - dot(state.weights[bucket, 0], deviations)), 0.3)
    ridge.accumulate(state.grams[bucket], deviations, weight)
    for voice in range(len(deviations)):
        state.moments[bucket, 0, voice] += weight * target * deviations[voice]
    state.counts[bucket] += 1
    if state.counts[bucket] % SOLVE_EVERY == 0 or state.counts[bucket] == SOLVE_EVERY // 2:
        # Forecasts far ahead overlap, so each tells less.
        penalties = np.full(len(deviations), penalty * np.sqrt(1 + bucket))
        ridge.solve(state.grams[bucket], penalties, state.moments[bucket], state.weights[bucket])
        for sums in (state.grams[bucket], state.moments[bucket]):
            ridge.fade(sums, 1 - FORGETTING * SOLVE_EVERY / crowd)


@kernel
def _run(
    state: State,
    network: Corrector,
    tuning: tuple[int, float, float, float, float],
    windows: Windows,
    agenda: Agenda,
    blend: Blend,
    outlook: Array,
    points: Array,
) -> None:
    spare, hidden = np.empty(state.kept.shape[2], f32), np.empty(network.layers.shape[2], f32)
    fresh, rate, decay, penalty, share = tuning
    for window in range(len(windows.frames)):
        frame = windows.frames[window]
        for at in range(windows.starts[window], windows.starts[window + 1]):
            ahead, slot, centre = windows.ahead[at], agenda.slots[at], blend.centre[at]
            inputs = spare if slot == NOT_KEPT else state.kept[frame.series, slot]
            scale = (outlook[at].usual + blend.spread[at]) / 2
            _deviations(blend.answers[at], blend.merits[at], centre, scale, inputs[CONTEXT:])
            _describe(
                frame, ahead, windows.seasons.shortest, outlook[at], centre, blend.spread[at], scale, inputs
            )
            linear = inputs[CONTEXT - 1] = dot(state.weights[bucket_of(ahead), 0], inputs[CONTEXT:])
            learned = corrector.answer(network.layers[corrector.AVERAGE], inputs, hidden)
            # A short history holds few episodes, however many series lived through them together.
            trust = 1 / (1 + EPISODES * min(ahead, LONGEST) / frame.length**2)
            linear *= trust + (1 - trust) / (2 * windows.crowd)
            point = centre + scale * (linear + share * trust * (learned - linear))
            points[at] = _bounded(blend.answers[at], blend.weights[at], blend.merits[at], point)
            if slot != NOT_KEPT:
                state.scales[frame.series, slot] = scale
        for at in range(agenda.starts[window], agenda.starts[window + 1]):
            due = agenda.dues[at]
            inputs, scale = state.kept[frame.series, due.slot], state.scales[frame.series, due.slot]
            if due.teaches and scale:
                target = blend.misses[at] / scale
                _learn_ridge(state, due.bucket, inputs[CONTEXT:], target, penalty, windows.crowd)
                corrector.learn(network, inputs, target, fresh, rate, decay)

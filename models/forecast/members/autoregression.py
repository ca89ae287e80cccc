"""A ridge regression from a series' recent past to each step ahead, shared by all series."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast import ridge
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.members.shapes import seasonal_shape
from driftline.models.forecast.seasons import Seasons, same_phase
from driftline.models.forecast.windows import Windows
from driftline.models.formulas import dot
from driftline.models.kinds import Params, Setup

# The inputs are means over stretches of these lengths, one behind the other.
STRETCHES = np.array([1] * 26 + [2] * 4 + [6] * 4 + [24] * 6)
INPUTS, REACH = len(STRETCHES), int(STRETCHES.sum())
# A window teaches the steps up to each of these by hiding that many of its newest values.
TIERS = np.array([0, 4, 16, 64])
CLIP = 3.0
SOLVE_EVERY = 32
f32 = np.float32


class AutoregressionParams(Params):
    seasonal: bool = False
    """Take the season out first, and put it back after."""
    penalty: float = Field(50.0, ge=0.001, le=1e6)
    """How strongly the weights are drawn toward zero."""
    memory: int = Field(5000, ge=100, le=10_000_000)
    """About how many steps of each series it remembers."""


class State(NamedTuple):
    """grams: (tiers, inputs, inputs). counts: (tiers,). moments, weights: (steps, inputs)."""

    grams: Array
    counts: Array
    moments: Array
    weights: Array


class Autoregression(Forecaster):
    """A linear model from the last 200 steps to each of the next 64. All series share it, so a new one
    starts well.
    """

    kind = "autoregression"
    Params = AutoregressionParams
    params: AutoregressionParams

    def __init__(self, params: AutoregressionParams, setup: Setup) -> None:
        super().__init__(params, setup)
        tiers, steps = len(TIERS) - 1, TIERS[-1]
        self._sums = (
            np.zeros((tiers, INPUTS, INPUTS)),
            np.zeros(tiers, np.int64),
            *(np.zeros((steps, INPUTS)) for _ in "mw"),
        )

    def forecast(self, windows: Windows) -> Array:
        return self._run(windows, learning=False)

    def learn(self, windows: Windows) -> Array:
        return self._run(windows, learning=True)

    def _run(self, windows: Windows, learning: bool) -> Array:
        params, state = self.params, State(*self._sums)
        return _run(
            state, windows, params.seasonal, params.penalty, params.memory, learning, self.blank(windows)
        )


@kernel
def _take_shape(past: Array, seasons: Seasons, seasonal: bool, shape: Array) -> int:
    """Set the shape of the longest season that has been seen often enough. Returns that season."""
    season = 1 if not seasonal else seasons.longest if len(past) >= 3 * seasons.longest else seasons.middle
    seasonal_shape(past, 0.15, np.nan, False, shape[:season])
    return season


@vector_kernel
def _take_inputs(past: Array, shape: Array, rest: Array, inputs: Array) -> tuple[float, float]:
    """Set the inputs from the past less its season. Returns the mean and spread that scaled them."""
    size, mean, spread = min(len(past), REACH), f32(0), f32(0)
    for start in range(0, size, len(shape) if len(shape) > 1 else size):
        source, target = past[start:size], rest[start:]
        for at in range(min(len(shape), len(source)) if len(shape) > 1 else size):
            target[at] = source[at] - (shape[at] if len(shape) > 1 else f32(0))
    for at in range(size):
        mean += rest[at]
    mean /= f32(size)
    for at in range(size):
        spread += abs(rest[at] - mean)
    spread, start = spread / f32(size), 0
    for at in range(INPUTS):
        total = f32(0)
        for lag in range(start, min(start + STRETCHES[at], size)):
            total += rest[lag] - mean
        inputs[at] = min(max(total / (STRETCHES[at] * (spread + f32(1e-6))), -CLIP), CLIP)
        start += STRETCHES[at]
    return float(mean), float(spread)


@vector_kernel
def _teach(
    state: State, tier: int, past: Array, shape: Array, inputs: Array, mean: float, spread: float
) -> None:
    hidden = TIERS[tier + 1]
    ridge.accumulate(state.grams[tier], inputs, 1.0)
    for ahead in range(TIERS[tier] + 1, hidden + 1):
        truth = past[hidden - ahead] - shape[same_phase(ahead, len(shape))]
        target, moments = f32(min(max((truth - mean) / spread, -CLIP), CLIP)), state.moments[ahead - 1]
        for at in range(INPUTS):
            moments[at] += target * inputs[at]
    state.counts[tier] += 1


@kernel
def _solve(state: State, tier: int, penalty: float, fading: float) -> None:
    steps = slice(TIERS[tier], TIERS[tier + 1])
    ridge.solve(state.grams[tier], np.full(INPUTS, penalty), state.moments[steps], state.weights[steps])
    ridge.fade(state.grams[tier], fading)
    ridge.fade(state.moments[steps], fading)


@kernel
def _run(
    state: State,
    windows: Windows,
    seasonal: bool,
    penalty: float,
    memory: int,
    learning: bool,
    answers: Array,
) -> Array:
    shape, rest, inputs = np.empty(windows.seasons.longest, f32), np.empty(REACH, f32), np.empty(INPUTS, f32)
    for window, frame in enumerate(windows.frames):
        past = windows.past[window, : frame.length]
        season = _take_shape(past, windows.seasons, seasonal, shape)
        mean, spread = _take_inputs(past, shape[:season], rest, inputs)
        for at in range(windows.starts[window], windows.starts[window + 1]):
            ahead = windows.ahead[at]
            change = dot(state.weights[min(ahead, TIERS[-1]) - 1], inputs)
            answers[at, 0] = mean + spread * change + shape[same_phase(ahead, season)]
        for tier in range(len(TIERS) - 1 if learning else 0):
            before = past[TIERS[tier + 1] :]
            if len(before) < 4:
                break
            season = _take_shape(before, windows.seasons, seasonal, shape)
            mean, spread = _take_inputs(before, shape[:season], rest, inputs)
            if spread > 1e-4:
                _teach(state, tier, past, shape[:season], inputs, mean, spread)
                if state.counts[tier] % SOLVE_EVERY == 0:
                    _solve(state, tier, penalty, 1 - SOLVE_EVERY / (memory * windows.crowd))
    return answers

"""A small network, shared by all series, that learns where the blend goes wrong.

It has one hidden ReLU layer and is trained on absolute error by RMSprop, one example at a time.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.schedule import scramble

HIDDEN = 32
BATCH = 16
RATE = 0.0015
DECAY = 0.1
REPLAYS = 2
REMEMBERED = 16_384
WEIGHT, SLOPE, SQUARE = range(3)
f32 = np.float32


class Corrector(NamedTuple):
    """layers: (3, inputs + 1, hidden) weights, summed gradients and their mean squares; the last
    row is the output layer. examples: (rows, inputs + 1), a ring with the target last.
    counts: of examples, and of training steps."""

    layers: Array
    examples: Array
    counts: Array


def new_corrector(inputs: int, seed: int) -> Corrector:
    layers = np.zeros((3, inputs + 1, HIDDEN), f32)
    layers[WEIGHT] = np.random.default_rng(seed).normal(0, 0.08, layers.shape[1:])
    layers[WEIGHT, -1] /= 4
    return Corrector(layers, np.zeros((0, inputs + 1), f32), np.zeros(2, np.int64))


@vector_kernel
def answer(weights: Array, inputs: Array, hidden: Array) -> float:
    for unit in range(HIDDEN):
        hidden[unit] = 0
    for at in range(len(inputs)):
        value = inputs[at]
        for unit in range(HIDDEN):
            hidden[unit] += value * weights[at, unit]
    total = f32(0)
    for unit in range(HIDDEN):
        hidden[unit] = max(hidden[unit], f32(0))
        total += hidden[unit] * weights[len(inputs), unit]
    return total


@vector_kernel
def _descend(layers: Array, steps: int) -> None:
    weights, slopes, squares = (
        layers[WEIGHT].reshape(-1),
        layers[SLOPE].reshape(-1),
        layers[SQUARE].reshape(-1),
    )
    rate, averaging = f32(RATE / np.sqrt(1 + steps / 1e5)), f32(max(0.005, BATCH / steps))
    shrink = f32(1 - rate * DECAY)
    for at in range(len(weights)):
        slope = slopes[at]
        squares[at] += averaging * (slope * slope + f32(1e-12) - squares[at])
        weights[at] = shrink * weights[at] + rate * slope / np.sqrt(squares[at]) + f32(1e-15)
        slopes[at] = 0


@vector_kernel
def _train(layers: Array, example: Array, hidden: Array) -> None:
    size, weights, slopes = len(example) - 1, layers[WEIGHT], layers[SLOPE]
    error = f32(min(max(5 * (example[size] - answer(weights, example[:size], hidden)), -1.0), 1.0))
    for unit in range(HIDDEN):
        slopes[size, unit] += error * hidden[unit]
        hidden[unit] = error * weights[size, unit] if hidden[unit] > 0 else f32(0)
    for at in range(size):
        value = example[at]
        for unit in range(HIDDEN):
            slopes[at, unit] += value * hidden[unit]


@kernel
def learn(layers: Array, examples: Array, counts: Array, inputs: Array, target: float, hidden: Array) -> None:
    """Train on a new example, and on a few remembered ones."""
    row = counts[0] % REMEMBERED
    for at in range(len(inputs)):
        examples[row, at] = inputs[at]
    examples[row, len(inputs)] = target
    counts[0] += 1
    for _ in range(1 + REPLAYS):
        _train(layers, examples[row], hidden)
        counts[1] += 1
        if counts[1] % BATCH == 0:
            _descend(layers, counts[1])
        row = scramble(counts[1]) % min(counts[0], REMEMBERED)

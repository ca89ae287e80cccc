"""A small network, shared by all series, that learns where the blend goes wrong.

Each hidden unit is a sum of the inputs times a ReLU gate, so that it can lean toward a voice in some
situations only. It is trained on absolute error by RMSprop. Each batch holds the newest examples and
some remembered ones, and it answers with a running average of its weights.

Reference: Shazeer (2020), GLU variants improve transformer.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.schedule import scramble

BATCH = 32
REMEMBERED = 32_768
WEIGHT, SQUARE, AVERAGE = range(3)
f32 = np.float32
OFFSET = f32(0.4)  # added to each sum, so that a unit starts as a plain ReLU


class Corrector(NamedTuple):
    """layers: (3, inputs + 1, 2 * hidden) weights, mean squares of their gradients, and averaged weights.
    Gates come before sums, and the last row is the output layer. examples: (rows, inputs + 1), a ring with
    the target last. counts: of examples, and of training steps."""

    layers: Array
    examples: Array
    counts: Array


def new_corrector(inputs: int, hidden: int, seed: int) -> Corrector:
    layers = np.zeros((3, inputs + 1, 2 * hidden), f32)
    layers[WEIGHT, :-1] = np.random.default_rng(seed).normal(0, 0.08, (inputs, 2 * hidden))
    return Corrector(layers, np.zeros((0, inputs + 1), f32), np.zeros(2, np.int64))


@vector_kernel
def _output(hidden: Array, weights: Array) -> float:
    units, total = len(hidden) // 2, f32(0)
    for unit in range(units):
        total += max(hidden[unit], f32(0)) * (hidden[units + unit] + OFFSET) * weights[unit]
    return float(total)


@vector_kernel
def answer(weights: Array, inputs: Array, hidden: Array) -> float:
    """One example at a time, since BLAS rounds differently for each size of batch."""
    size = len(inputs)
    for unit in range(len(hidden)):
        hidden[unit] = 0
    for at in range(0, size, 2):
        other = min(at + 1, size - 1)
        first, second = inputs[at], inputs[other] if other > at else f32(0)
        for unit in range(len(hidden)):
            hidden[unit] += first * weights[at, unit] + second * weights[other, unit]
    return _output(hidden, weights[size])


@vector_kernel
def _slopes(weights: Array, batch: Array) -> Array:
    """The direction in which the weights lower the batch's error."""
    size, units = len(weights) - 1, weights.shape[1] // 2
    targets, outputs, last = np.empty(BATCH, f32), np.zeros(units, f32), weights[size]
    for row in range(BATCH):
        targets[row], batch[row, size] = batch[row, size], 0
    hidden = np.dot(batch, weights)
    for row in range(BATCH):
        error = f32(min(max(5 * (targets[row] - _output(hidden[row], last)), -1.0), 1.0))
        gates, sums = hidden[row, :units], hidden[row, units:]
        for unit in range(units):
            gate, total, pull = max(gates[unit], f32(0)), sums[unit] + OFFSET, error * last[unit]
            outputs[unit] += error * gate * total
            gates[unit], sums[unit] = pull * total if gate > 0 else f32(0), pull * gate
    slopes = np.dot(batch.T, hidden)
    for unit in range(units):
        slopes[size, unit] = outputs[unit]
    return slopes


@vector_kernel
def _descend(layers: Array, slopes: Array, step: int, rate: float, decay: float) -> None:
    weights, squares, averages = layers[WEIGHT].ravel(), layers[SQUARE].ravel(), layers[AVERAGE].ravel()
    size, fading = f32(rate / np.sqrt(1 + step / 6000)), f32(max(0.005, 1 / step))
    shrink, averaging, flat = f32(1 - size * decay), f32(max(0.005, 4 / (step + 3))), slopes.ravel()
    for at in range(len(weights)):
        # The small constants keep slow subnormal numbers out.
        squares[at] += fading * (flat[at] * flat[at] + f32(1e-8) - squares[at])
        weights[at] = shrink * weights[at] + size * flat[at] / np.sqrt(squares[at]) + f32(1e-15)
        averages[at] += averaging * (weights[at] - averages[at])


@kernel
def learn(network: Corrector, inputs: Array, target: float, fresh: int, rate: float, decay: float) -> None:
    """Remember an example, and take a training step after every `fresh` of them."""
    examples, counts = network.examples, network.counts
    example = examples[counts[0] % REMEMBERED]
    for at in range(len(inputs)):
        example[at] = inputs[at]
    example[len(inputs)] = target
    counts[0] += 1
    if counts[0] % fresh:
        return
    counts[1] += 1
    batch = np.empty((BATCH, len(example)), f32)
    for row in range(BATCH):
        back = row if row < fresh else scramble(counts[1] * BATCH + row) % min(counts[0], REMEMBERED)
        source, line = examples[(counts[0] - 1 - back) % REMEMBERED], batch[row]
        for at in range(len(source)):
            line[at] = source[at]
    _descend(network.layers, _slopes(network.layers[WEIGHT], batch), counts[1], rate, decay)

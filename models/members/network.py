"""A small network on flat float32 parameters: answering, and training by Adam.

Layer `l` is a (sizes[l] + 1, sizes[l + 1]) matrix whose last row is the bias. Units are ReLUs
with a rounded corner, of which `bend` gives the size (Barron, 2021, Squareplus).
"""

import numpy as np

from driftline.models.arrays import Array, vector_kernel
from driftline.models.formulas import softmax
from driftline.models.members.scaling import scale_rows

f32 = np.float32
NUMBER_BEND, CLASS_BEND = f32(1.0), f32(0.2)  # numbers vary smoothly, while classes have edges


@vector_kernel
def _activate(value: f32, bend: f32) -> tuple[f32, f32]:
    """A unit's output and its slope."""
    root = np.sqrt(value * value + bend * bend)
    return f32(0.5) * (value + root - bend), f32(0.5) + f32(0.5) * value / root


@vector_kernel
def _layer(inputs: Array, matrix: Array) -> Array:
    """Rows go one at a time, since BLAS rounds differently for each size of batch."""
    size, outputs = matrix.shape[0] - 1, matrix.shape[1]
    out, last = np.empty((len(inputs), outputs), f32), size - 1
    for row in range(len(inputs)):
        if outputs < 8:
            for to in range(outputs):
                total = matrix[size, to]
                for at in range(size):
                    total += inputs[row, at] * matrix[at, to]
                out[row, to] = total
        else:
            for to in range(outputs):
                out[row, to] = matrix[size, to]
            for a in range(0, size, 4):
                b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
                u, v = inputs[row, a], inputs[row, b] * f32(b > a)
                w, z = inputs[row, c] * f32(c > b), inputs[row, d] * f32(d > c)
                i, j, k, m = np.uint32(a), np.uint32(b), np.uint32(c), np.uint32(d)
                for to in range(outputs):
                    out[row, to] += (
                        u * matrix[i, to] + v * matrix[j, to] + w * matrix[k, to] + z * matrix[m, to]
                    )
    return out


@vector_kernel
def answer(x: Array, plan: Array, knee: float, parameters: Array, sizes: Array, unit: Array) -> Array:
    """(rows, outputs). unit: the centre and scale of numbers; empty for classes."""
    values, start = np.empty((len(x), sizes[0]), f32), 0
    bend = NUMBER_BEND if len(unit) else CLASS_BEND
    scale_rows(x, np.arange(len(x)), plan, knee, values)
    for layer in range(len(sizes) - 1):
        stop = start + (sizes[layer] + 1) * sizes[layer + 1]
        values = _layer(values, parameters[start:stop].reshape(-1, sizes[layer + 1]))
        for row in range(len(x) if layer < len(sizes) - 2 else 0):
            for at in range(values.shape[1]):
                values[row, at] = _activate(values[row, at], bend)[0]
        start = stop
    answers = np.empty(values.shape)
    for row in range(len(x)):
        for to in range(values.shape[1]):
            answers[row, to] = unit[0] + unit[1] * values[row, to] if len(unit) else values[row, to]
        if not len(unit):
            softmax(answers, row)
    return answers


@vector_kernel
def _matrices(flat: Array, sizes: Array) -> list[Array]:
    matrices = []
    start = 0
    for at in range(len(sizes) - 1):
        stop = start + (sizes[at] + 1) * sizes[at + 1]
        matrices.append(flat[start:stop].reshape(-1, sizes[at + 1]))
        start = stop
    return matrices


@vector_kernel
def _adam(state: Array, slope: Array, step: int, rate: float, decay: float, averaging: float) -> None:
    parameters, average, momentum, square = state[0], state[1], state[2], state[3]
    size = f32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    shrink, blend = f32(1 - rate * decay), f32(min(max(averaging, 2 / (step + 1)), 1.0))
    for at in range(len(slope)):
        value = slope[at] + f32(1e-12)  # the small constants keep slow subnormal numbers out
        momentum[at] = f32(0.9) * momentum[at] + f32(0.1) * value
        square[at] = f32(0.99) * square[at] + f32(0.01) * value * value
        change = size * momentum[at] / (np.sqrt(square[at]) + f32(1e-3))
        parameters[at] = parameters[at] * shrink - change + f32(1e-15)
        average[at] += blend * (parameters[at] - average[at])


@vector_kernel
def train(
    data: tuple[Array, Array, Array],
    batches: Array,
    plan: Array,
    knee: float,
    state: Array,
    sizes: Array,
    unit: Array,
    step: int,
    rates: tuple[float, float, float],
) -> None:
    """One step for each row of `batches`, which holds positions in `data`: x, y and weight.

    state: (4, parameters): the parameters, their running average, and Adam's two moments.
    rates: of learning, weight decay and averaging. The loss is cross-entropy or a smoothed L1.
    """
    (x, y, weight), batch = data, batches.shape[1]
    gradient = np.empty(state.shape[1], f32)
    layers, gradients = _matrices(state[0], sizes), _matrices(gradient, sizes)
    inputs = [np.ones((batch, size + 1), f32) for size in sizes[:-1]]
    sums = [np.empty((batch, size), f32) for size in sizes[1:]]
    slopes = [np.empty((batch, size), f32) for size in sizes[1:-1]]
    last, bend = sums[-1], NUMBER_BEND if len(unit) else CLASS_BEND
    for turn in range(len(batches)):
        places = batches[turn]
        scale_rows(x, places, plan, knee, inputs[0])
        np.dot(inputs[0], layers[0], sums[0])
        for layer in range(1, len(layers)):
            below, hidden, slope = sums[layer - 1], inputs[layer], slopes[layer - 1]
            for row in range(batch):
                for at in range(below.shape[1]):
                    hidden[row, at], slope[row, at] = _activate(below[row, at], bend)
            np.dot(hidden, layers[layer], sums[layer])
        # From here on, `sums` hold the gradient of the loss by each sum.
        for row in range(batch):
            label = y[places[row]]
            if len(unit):
                last[row, 0] = min(max((last[row, 0] - (label - unit[0]) / unit[1]) * 5, -1.0), 1.0)
            else:
                softmax(last, row)
                last[row, int(label)] -= 1
            for at in range(last.shape[1]):
                last[row, at] *= f32(weight[places[row]])
        for layer in range(len(layers) - 1, -1, -1):
            np.dot(inputs[layer].T, sums[layer], gradients[layer])
            if layer:
                below, slope = sums[layer - 1], slopes[layer - 1]
                np.dot(sums[layer], layers[layer][:-1].T, below)
                for row in range(batch):
                    for at in range(below.shape[1]):
                        below[row, at] *= slope[row, at]
        _adam(state, gradient, step + turn + 1, rates[0], rates[1], rates[2])

"""Quadratic discriminant analysis whose classes may move."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from driftline.models.arrays import NOTHING, Array, grown, vector_kernel
from driftline.models.formulas import smoothed, softmax
from driftline.models.members.base import Member, MemberParams, Table
from driftline.models.members.scaling import Scaler, scale_rows

CELLS = 120_000  # classes times the square of the inputs, which is what a row costs
FEWEST_INPUTS, MAX_INPUTS = 4, 160
FIT_ROWS, REFRESH_ROWS = 3000, 64
TAILS = 5.0  # the degrees of freedom of each bell, a Student's t
POOLED_ROWS = 2.0  # for each input: how many of a class's own rows the shape of all classes is worth
LEAST_VARIANCE = 0.03
ROWS, CENTRE_MASS, SHAPE_MASS, CHANGED = range(4)


class Bells(NamedTuple):
    """What answers are made from, for each class.

    centres: (classes, inputs). whiteners: (classes, inputs, inputs) lower triangles that turn a distance
    from the centre into deviations. heights: the log of the density there. shares: of the recent rows.
    """

    centres: Array
    whiteners: Array
    heights: Array
    shares: Array


@vector_kernel
def _whiten(covariance: Array, whitener: Array) -> float:
    """Invert the Cholesky factor, which overwrites the lower triangle. Returns the log determinant."""
    height = 0.0
    for i in range(len(covariance)):
        for j in range(i + 1):
            rest = covariance[i, j]
            for k in range(j):
                rest -= covariance[i, k] * covariance[j, k]
            covariance[i, j] = np.sqrt(max(rest, 1e-9)) if i == j else rest / covariance[j, j]
            whitener[i, j] = i == j
        for k in range(i):
            factor = np.float32(covariance[i, k])
            for j in range(k + 1):
                whitener[i, j] -= factor * whitener[k, j]
        for j in range(i + 1):
            whitener[i, j] /= covariance[i, i]
        height -= np.log(covariance[i, i])
    return height


@vector_kernel
def _refresh(bells: Bells, scatters: Array, counts: Array) -> None:
    """Reshape each class that has changed: by its own scatter, shrunk toward that of all classes."""
    size, total = scatters.shape[1], 1.0
    pooled, covariance = np.eye(size), np.empty((size, size))
    for label in range(len(counts)):
        total += counts[label, SHAPE_MASS]
        for i in range(size):
            for j in range(i + 1):
                pooled[i, j] += scatters[label, i, j]
    for label in range(len(counts)):
        if not counts[label, CHANGED]:
            continue
        pull, counts[label, CHANGED] = POOLED_ROWS * size, 0
        for i in range(size):
            for j in range(i + 1):
                prior = pooled[i, j] / total + LEAST_VARIANCE * (i == j)
                covariance[i, j] = (scatters[label, i, j] + pull * prior) / (counts[label, SHAPE_MASS] + pull)
        bells.heights[label] = _whiten(covariance, bells.whiteners[label])


@vector_kernel
def _answer(z: Array, row: int, bells: Bells, offset: Array, answers: Array) -> None:
    centres, whiteners, heights, shares = bells
    size = len(offset)
    for label in range(len(centres)):
        for at in range(size):
            offset[at] = z[row, at] - centres[label, at]
        distance = np.float32(0)
        for i in range(size):
            along = np.float32(0)
            for j in range(i + 1):
                along += whiteners[label, i, j] * offset[j]
            distance += along * along
        density = heights[label] - (size + TAILS) / 2 * np.log(np.float32(1 + distance / TAILS))
        # Real classes are no bells, so evidence grows far more slowly than the number of inputs.
        answers[row, label] = density / max(np.sqrt(size) / 2, 1.0) + np.log(shares[label] + 1e-300)
    softmax(answers, row)


@vector_kernel
def _run(
    data: tuple[Array, Array, Array],
    plan: Array,
    knee: float,
    state: tuple[Array, ...],
    memory: int,
    fitting: bool,
) -> Array:
    """Answer each row unless `fitting`, then learn it if there is a y. data: x, y and weight."""
    (x, y, weight), (centres, whiteners, heights, shares, scatters, counts) = data, state
    bells, (classes, size) = Bells(centres, whiteners, heights, shares), centres.shape
    z, offset = np.empty((len(x), size), np.float32), np.empty(size, np.float32)
    scale_rows(x, np.arange(len(x)), plan, knee, z)
    answers, rows, keep = np.empty((len(x), classes)), counts[:, ROWS].sum(), 1 - 0.1 / memory
    for row in range(len(x)):
        if not fitting:
            _answer(z, row, bells, offset, answers)
        if not len(y) or weight[row] <= 0:
            continue
        label, rows = int(y[row]), rows + 1
        for other in range(classes):
            hit = (other == label) + 1e-9 * (counts[other, ROWS] > 0)
            shares[other] = smoothed(shares[other], hit, rows, 0.001)
        before = counts[label, CENTRE_MASS]
        counts[label, CENTRE_MASS] = before * (1 - 1 / memory) + weight[row]
        for at in range(size):
            offset[at] = z[row, at] - centres[label, at]
            centres[label, at] += offset[at] * weight[row] / counts[label, CENTRE_MASS]
        mass = weight[row] * before / (before + weight[row])
        for i in range(size):
            for j in range(i + 1):  # the small constant keeps slow subnormal numbers out
                scatters[label, i, j] = keep * scatters[label, i, j] + mass * offset[i] * offset[j] + 1e-30
        counts[label, SHAPE_MASS] = keep * counts[label, SHAPE_MASS] + mass
        counts[label, ROWS], counts[label, CHANGED] = counts[label, ROWS] + 1, 1
        if not fitting and (rows % REFRESH_ROWS == 0 or not before):
            _refresh(bells, scatters, counts)
    if fitting:
        _refresh(bells, scatters, counts)
    return answers


class DiscriminantParams(MemberParams):
    memory: int = Field(200, ge=2, le=1_000_000)
    """About how many of its latest rows place a class's centre. Ten times as many give its shape."""


class Discriminant(Member):
    """Quadratic discriminant analysis, learned row by row: each class is a heavy-tailed bell that may move.

    It needs few rows of a new class, and makes use of features that are almost copies of each other.

    Reference: Friedman (1989), Regularized discriminant analysis, JASA 84(405), 165-175.
    """

    kind = "discriminant"
    tasks = ("classification",)
    Params = DiscriminantParams
    params: DiscriminantParams
    compiled = True
    online = True
    harmonics = True

    def fit(self, table: Table) -> None:
        if table.in_order:
            table = table.take(slice(-max(FIT_ROWS, 15 * self.params.memory), None))
        else:
            table = table.take(np.random.default_rng(self.setup.seed).permutation(len(table)))
        self._scaler = Scaler(table, knee=3.0, roots=True)
        self._scaler.limit(table, min(max(int((CELLS / table.outputs) ** 0.5), FEWEST_INPUTS), MAX_INPUTS))
        classes, size = table.outputs, len(self._scaler)
        square = classes, size, size
        bells = np.zeros((classes, size)), np.zeros(square, np.float32), np.zeros(classes), np.zeros(classes)
        self._state: tuple[Array, ...] = *bells, np.zeros(square), np.zeros((classes, 4))
        self._run(table, table.y, fitting=True)

    def predict(self, table: Table) -> Array:
        return self._run(table, NOTHING)

    def learn(self, table: Table) -> Array:
        if table.outputs > len(self._state[0]):
            self._state = tuple(grown(part, table.outputs) for part in self._state)
        return self._run(table, table.y)

    def frozen(self) -> Self:
        bells = len(Bells._fields)
        return self.twin(_state=(*(part.copy() for part in self._state[:bells]), *self._state[bells:]))

    def _run(self, table: Table, y: Array, fitting: bool = False) -> Array:
        scaler, data = self._scaler, (table.x, y, table.weight)
        return _run(data, scaler.plan, scaler.knee, self._state, self.params.memory, fitting)

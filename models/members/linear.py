"""Linear and logistic regression as a Kalman filter."""

from typing import Self

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, grown, kernel
from driftline.models.formulas import dot, has_jumped, kalman_gain, softmax, track_size
from driftline.models.members.base import Member, MemberParams, Table
from driftline.models.members.scaling import Scaler, centre_and_spread, scale_rows

MAX_INPUTS = 160  # a row costs their square
FIT_ROWS = 2000


@kernel
def _filter(
    x: Array,
    y: Array,
    weight: Array,
    plan: Array,
    knee: float,
    state: tuple[Array, Array, Array],
    noise: float,
) -> Array:
    """Answer each row, then learn it if there is a `y`.

    state: coefficients (outputs, inputs + 1), their covariance, and for numbers the size of errors.
    """
    coefficients, covariance, errors = state
    answers = np.empty((len(x), len(coefficients)))
    scaled = np.ones((len(x), len(covariance)))
    scale_rows(x, np.arange(len(x)), plan, knee, scaled)
    z, gain, outputs = np.empty(len(covariance)), np.empty(len(covariance)), len(coefficients)
    for row in range(len(x)):
        for at in range(len(z)):
            z[at] = scaled[row, at]
        for output in range(outputs):
            answers[row, output] = dot(coefficients[output], z)
        if not len(errors):
            softmax(answers, row)
        if not len(y) or weight[row] <= 0:
            continue
        if len(errors):
            error = y[row] - answers[row, 0]
            track_size(errors, abs(error), 0.02)
            if has_jumped(errors) and noise > 0:
                for at in range(len(z)):
                    covariance[at, at] += 1
            # Large errors count less, which makes this a fit of the median rather than the mean.
            precision = weight[row] * (errors[1] / abs(error) if abs(error) > errors[1] > 0 else 1.0)
            kalman_gain(covariance, z, precision, noise, gain)
            for at in range(len(z)):
                coefficients[0, at] += gain[at] * error * precision
        else:
            # All classes share one covariance, so a row costs no more for many classes than for two.
            right = answers[row, int(y[row])]
            kalman_gain(covariance, z, weight[row] * max(2 * right * (1 - right), 0.03), noise, gain)
            for output in range(outputs):
                error = weight[row] * ((output == y[row]) - answers[row, output])
                for at in range(len(z)):
                    coefficients[output, at] += gain[at] * error
    return answers


class LinearParams(MemberParams):
    l2: float = Field(0.1, ge=1e-6, le=1e6)
    """How hard the coefficients of scaled inputs are pulled to zero. For classes, ten times this."""
    drift: float = Field(1e-5, ge=0, le=1)
    """The variance that each coefficient gains per row; for classes, ten times this. 0 never forgets."""


class Linear(Member):
    """Linear regression, or logistic regression for classes, learned row by row by a Kalman filter."""

    kind = "linear"
    Params = LinearParams
    params: LinearParams
    compiled = True
    online = True
    harmonics = True

    def fit(self, table: Table) -> None:
        classes = self.setup.task == "classification"
        table = table.take(slice(-FIT_ROWS * (1 if self.params.drift and table.in_order else 16), None))
        self._scaler = Scaler(table, knee=3.0, roots=True) if classes else Scaler(table, knee=30.0)
        self._scaler.limit(table, MAX_INPUTS)
        size, factor = len(self._scaler) + 1, 10 if classes else 1
        coefficients, covariance = np.zeros((table.outputs, size)), np.eye(size) / (self.params.l2 * factor)
        if not classes:
            coefficients[0, -1] = centre_and_spread(table.y)[0]
        self._state = coefficients, covariance, np.zeros(0 if classes else 4)
        self._noise = self.params.drift * factor
        if table.in_order:
            self._run(table, self._noise)
        else:
            self._run(table.take(np.random.default_rng(self.setup.seed).permutation(len(table))), 0.0)

    def predict(self, table: Table) -> Array:
        scaler = self._scaler
        return _filter(table.x, table.y[:0], table.weight, scaler.plan, scaler.knee, self._state, 0.0)

    def learn(self, table: Table) -> Array:
        self._state = grown(self._state[0], table.outputs), *self._state[1:]
        return self._run(table, self._noise)

    def frozen(self) -> Self:
        return self.twin(_state=(self._state[0].copy(), *self._state[1:]))

    def adapt(self) -> None:
        covariance = self._state[1]
        covariance += np.eye(len(covariance)) * min(1000 * self._noise, 0.1)

    def _run(self, table: Table, noise: float) -> Array:
        scaler = self._scaler
        return _filter(table.x, table.y, table.weight, scaler.plan, scaler.knee, self._state, noise)

"""Turning a table's columns into inputs of a common scale."""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.members.base import Table

NUMBER, MISSING = -1.0, -2.0  # what an output is, where it does not stand for one category
SAMPLE = 1000
ONE_HOT = 16


@kernel
def scale_row(row: Array, plan: Array, knee: float, out: Array) -> None:
    """Scale one row by a `Scaler.plan`. Past `knee` deviations a value grows by its logarithm."""
    for at in range(len(plan)):
        value, code = row[int(plan[at, 0])], plan[at, 1]
        if code == NUMBER:
            z = (value - plan[at, 2]) * plan[at, 3]
            if not abs(z) <= knee:
                z = 0.0 if np.isnan(z) else np.sign(z) * (knee + min(np.log(abs(z) - knee + 1), 4.0))
            out[at] = z
        else:
            out[at] = np.isnan(value) if code == MISSING else value == code


@kernel
def _scale(x: Array, plan: Array, knee: float) -> Array:
    out = np.empty((len(x), len(plan)), np.float32)
    for row in range(len(x)):
        scale_row(x[row], plan, knee, out[row])
    return out


@kernel
def _centre_and_spread(values: Array) -> tuple[float, float]:
    """The mean and deviation of a column once its tails are pulled in, so one wild value moves neither."""
    known = values[~np.isnan(values)]
    if not len(known):
        return 0.0, 0.0
    sample = np.sort(known[:: 1 + len(known) // SAMPLE])
    tail = max(len(sample) // 200, 1) if len(sample) > 5 else 0
    low, high = sample[tail], sample[len(sample) - 1 - tail]
    if low == high:  # a flag that is rarely set
        return low, np.abs(known - low).max() / 4
    unit = (np.minimum(np.maximum(sample, low), high) - low) / (high - low)
    return low + unit.mean() * (high - low), unit.std() * (high - low)


def centre_and_spread(values: Array) -> tuple[float, float]:
    return _centre_and_spread(np.ascontiguousarray(values))


class Scaler:
    """Centres and scales robustly in float64, fills what is missing, and spreads categories one-hot.

    `plan` has a row for each output: its column of `x`, its category code, centre and factor.
    `sources` gives each output's position in `table.columns`.
    """

    def __init__(self, table: Table, one_hot: bool = True, knee: float = 2.0) -> None:
        self.knee = knee
        plan, sources = [], []
        sample = table.x[:: 1 + len(table) // (4 * SAMPLE)]
        for source, column in enumerate(table.columns.tolist()):
            values = np.ascontiguousarray(sample[:, column])
            missing = np.isnan(values)
            if table.categorical[column] and one_hot:
                codes, counts = np.unique(values[~missing], return_counts=True)
                common = np.sort(codes[np.argsort(-counts, kind="stable")[:ONE_HOT]])
                outputs = [(column, code, 0.0, 1.0) for code in common]
            elif table.scaled is not None and table.scaled[column]:
                outputs = [(column, NUMBER, 0.0, 1.0)]
            else:
                centre, spread = _centre_and_spread(values)
                outputs = [(column, NUMBER, centre, 1 / spread if spread > 1e-300 else 0.0)]
                if 0.02 < missing.mean() < 1:
                    outputs.append((column, MISSING, 0.0, 1.0))
            plan += outputs
            sources += [source] * len(outputs)
        # Estimators refuse a table with no columns, so a constant one stands in.
        self.plan = np.array(plan or [(0, NUMBER, 0.0, 0.0)], np.float64)
        self.sources = np.array(sources or [0])

    def __len__(self) -> int:
        return len(self.plan)

    def transform(self, x: Array) -> Array:
        """(rows, outputs) float32."""
        return _scale(x, self.plan, self.knee)

    def keep(self, outputs: Array) -> None:
        self.plan, self.sources = self.plan[outputs], self.sources[outputs]

    def keys(self) -> list[tuple[float, float]]:
        """What each output stands for, to match it with an output of another scaler."""
        return [(column, code) for column, code in self.plan[:, :2].tolist()]


def most_related(z: Array, table: Table, count: int) -> Array:
    """The positions, in order, of the `count` columns of `z` that move most with the table's `y`."""
    if z.shape[1] <= count:
        return np.arange(z.shape[1])
    y = table.y[-len(z) :]
    targets = y[:, None] if table.outputs == 1 else np.equal.outer(y, np.arange(table.outputs))
    related = np.square((z - z.mean(axis=0)).T @ (targets - targets.mean(axis=0))).sum(axis=1)
    return np.sort(np.argsort(-related / (z.var(axis=0) + 1e-3), kind="stable")[:count])

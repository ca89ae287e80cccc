"""Turning a table's columns into inputs of a common scale."""

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.members.base import Table

NUMBER, MISSING = -1.0, -2.0  # what an output is, where it does not stand for one category
SAMPLE = 1000
ONE_HOT = 16


@vector_kernel
def scale_rows(x: Array, rows: Array, plan: Array, knee: float, out: Array) -> None:
    """Scale these rows of `x` by a `Scaler.plan` into the first columns of `out`.

    Past `knee` deviations a value flattens out, and gains four more at most.
    """
    columns, codes, centres, factors = plan[0], plan[1], plan[2], plan[3]
    values = np.empty(len(columns))
    for place in range(len(rows)):
        row = rows[place]
        for at in range(len(columns)):
            values[at] = x[row, np.uint32(columns[at])]
        for at in range(len(columns)):
            value, code = values[at], codes[at]
            z = (value - centres[at]) * factors[at]
            excess = min(max(abs(z) - knee, 0.0), 1e9)
            z = np.copysign(min(abs(z), knee) + excess / (1 + excess / 4), z) if z == z else 0.0
            flag = (value == code) | ((code == MISSING) & (value != value))
            out[place, at] = z if code == NUMBER else flag


@kernel
def centre_and_spread(values: Array) -> tuple[float, float]:
    """The mean and deviation of a column once its tails are pulled in, so one wild value moves neither."""
    stride, count = 1 + len(values) // SAMPLE, 0
    sample = np.empty(SAMPLE)
    for at in range(0, len(values), stride):
        sample[count] = values[at]
        count += not np.isnan(values[at])
    if not count:
        return 0.0, 0.0
    # The few highest and lowest, kept in order by insertion: far quicker than a sort.
    ends = np.full((2, 1 + (max(count // 200, 1) if count > 5 else 0)), -np.inf)
    for side in range(2):
        for at in range(count):
            value, place = sample[at] * (1 - 2 * side), ends.shape[1] - 1
            if value > ends[side, place]:
                while place and ends[side, place - 1] < value:
                    ends[side, place] = ends[side, place - 1]
                    place -= 1
                ends[side, place] = value
    low, high, total, squares = -ends[1, -1], ends[0, -1], 0.0, 0.0
    if low == high:  # a flag that is rarely set
        for value in values:
            total = abs(value - low) if abs(value - low) > total else total
        return low, total / 4
    for at in range(count):
        unit = (min(max(sample[at], low), high) - low) / (high - low)
        total, squares = total + unit, squares + unit * unit
    mean = total / count
    return low + mean * (high - low), np.sqrt(max(squares / count - mean * mean, 0.0)) * (high - low)


@kernel
def _common_codes(values: Array) -> Array:
    """Whether each code is among the commonest, which get an output of their own."""
    top = 0
    for value in values:
        top = int(value) if value > top else top
    counts, common = np.zeros(top + 1, np.int64), np.zeros(top + 1, np.bool_)
    for value in values:
        if value >= 0:
            counts[int(value)] += 1
    for _ in range(ONE_HOT):
        best = counts.argmax()
        common[best] |= counts[best] > 0
        counts[best] = 0
    return common


@kernel
def _make_plan(x: Array, columns: Array, spread_out: Array, scaled: Array) -> Array:
    """(outputs, 5): each one's column of `x`, code, centre and factor, and its position in `columns`."""
    plan, size = np.zeros((max(len(columns), 1) * ONE_HOT, 5)), 0
    stride = 1 + len(x) // (4 * SAMPLE)
    sample = np.empty((len(columns), (len(x) + stride - 1) // stride))
    for place in range(sample.shape[1]):
        for source, column in enumerate(columns):
            sample[source, place] = x[place * stride, column]
    for source, column in enumerate(columns):
        values, first = sample[source], size
        if spread_out[column]:
            for code, common in enumerate(_common_codes(values)):
                plan[size, 1] = code
                size += common
                if size - first == ONE_HOT:
                    break
        else:
            centre, spread = (0.0, 1.0) if scaled[column] else centre_and_spread(values)
            plan[size, 1], plan[size, 2], plan[size, 3] = (
                NUMBER,
                centre,
                1 / spread if spread > 1e-300 else 0.0,
            )
            missing = 0
            for value in values:
                missing += np.isnan(value)
            plan[size + 1, 1] = MISSING
            size += 1 + (0.02 * len(values) < missing < len(values) and not scaled[column])
        for at in range(first, size):
            plan[at, 0], plan[at, 4] = column, source
    if not size:  # estimators refuse a table with no columns, so a constant one stands in
        plan[0, 1] = NUMBER
    return plan[: max(size, 1)]


class Scaler:
    """Centres and scales robustly in float64, fills what is missing, and spreads categories one-hot.

    `plan` is (4, outputs): each one's column of `x`, its category code, centre and factor.
    `sources` gives each output's position in `table.columns`.
    """

    def __init__(self, table: Table, one_hot: bool = True, knee: float = 2.0) -> None:
        scaled = table.categorical & False if table.scaled is None else table.scaled
        plan = _make_plan(table.x, table.columns, table.categorical & one_hot, scaled)
        self.plan, self.sources, self.knee = plan[:, :4].T.copy(), plan[:, 4].astype(np.int64), knee

    def __len__(self) -> int:
        return len(self.sources)

    def transform(self, x: Array) -> Array:
        """(rows, outputs) float32."""
        out = np.empty((len(x), len(self)), np.float32)
        scale_rows(x, np.arange(len(x)), self.plan, self.knee, out)
        return out

    def keep(self, outputs: Array) -> None:
        self.plan, self.sources = np.ascontiguousarray(self.plan[:, outputs]), self.sources[outputs]

    def places_in(self, other: "Scaler") -> Array:
        """For each output, the other scaler's output that stands for the same thing, or -1."""
        places = {key: at for at, key in enumerate(zip(*other.plan[:2].tolist(), strict=True))}
        return np.array([places.get(key, -1) for key in zip(*self.plan[:2].tolist(), strict=True)])


def most_related(z: Array, table: Table, count: int) -> Array:
    """The positions, in order, of the `count` columns of `z` that move most with the table's `y`."""
    if z.shape[1] <= count:
        return np.arange(z.shape[1])
    y = table.y[-len(z) :]
    targets = y[:, None] if table.outputs == 1 else np.equal.outer(y, np.arange(table.outputs))
    related = np.square((z - z.mean(axis=0)).T @ (targets - targets.mean(axis=0))).sum(axis=1)
    return np.sort(np.argsort(-related / (z.var(axis=0) + 1e-3), kind="stable")[:count])

"""Turning a table's columns into inputs of a common scale."""

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.members.base import Table

NUMBER, MISSING = -1.0, -2.0  # what an output is, where it does not stand for one category
SAMPLE = 1000
ONE_HOT = 16
TILE = 32
LONG_TAIL = 1.0  # the skewness from which a column is better read as its square root


@vector_kernel
def _rooted(value: float, origin: float) -> float:
    """The signed root of the distance from the origin."""
    return np.copysign(np.sqrt(abs(value - origin)), value - origin)


@vector_kernel
def scale_rows(x: Array, rows: Array, plan: Array, knee: float, out: Array) -> None:
    """Scale these rows of `x` by a `Scaler.plan` into the first columns of `out`, whose others hold ones.

    Past `knee` deviations a value flattens out, and gains four more at most.
    """
    width, like = plan.shape[1], out.dtype.type
    for first in range(0, len(rows), TILE):
        # Column by column, so that the rows are fetched from memory side by side.
        tile, scaled = rows[first : first + TILE], out[first : first + TILE]
        for at in range(width):
            column, code, centre, factor = np.uint32(plan[0, at]), plan[1, at], plan[2, at], plan[3, at]
            origin = plan[4, at]
            if code != NUMBER:
                for place in range(len(tile)):
                    value = x[np.uint32(tile[place]), column]
                    scaled[place, at] = (value == code) | ((code == MISSING) & (value != value))
            elif np.isnan(origin):
                for place in range(len(tile)):
                    scaled[place, at] = (x[np.uint32(tile[place]), column] - centre) * factor
            else:
                for place in range(len(tile)):
                    scaled[place, at] = (_rooted(x[np.uint32(tile[place]), column], origin) - centre) * factor
        cells, bend = scaled.reshape(-1), like(knee)
        for at in range(len(cells)):
            z = cells[at]
            excess = min(max(abs(z) - bend, like(0)), like(1e9))
            flattened = min(abs(z), bend) + excess / (like(1) + excess * like(0.25))
            cells[at] = np.copysign(flattened, z) if z == z else like(0)


@kernel
def _moments(values: Array) -> tuple[float, float, float]:
    """A column's mean and deviation, and its short end if it has one long tail, else NaN.

    The tails are pulled in first, so that one wild value moves none of them.
    """
    stride, count = 1 + len(values) // SAMPLE, 0
    sample = np.empty(SAMPLE)
    for at in range(0, len(values), stride):
        sample[count] = values[at]
        count += not np.isnan(values[at])
    if not count:
        return 0.0, 0.0, np.nan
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
    low, high, total, squares, cubes = -ends[1, -1], ends[0, -1], 0.0, 0.0, 0.0
    if low == high:  # a flag that is rarely set
        for value in values:
            total = abs(value - low) if abs(value - low) > total else total
        return low, total / 4, np.nan
    for at in range(count):
        unit = (min(max(sample[at], low), high) - low) / (high - low)
        total, squares, cubes = total + unit, squares + unit**2, cubes + unit**3
    mean = total / count
    spread = np.sqrt(max(squares / count - mean * mean, 0.0))
    skew = (cubes / count - 3 * mean * spread**2 - mean**3) / spread**3
    short_end = low if skew > LONG_TAIL else high if skew < -LONG_TAIL else np.nan
    return low + mean * (high - low), spread * (high - low), short_end


def centre_and_spread(values: Array) -> tuple[float, float]:
    """A mean and deviation that one wild value does not move."""
    return _moments(values)[:2]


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
def _make_plan(x: Array, columns: Array, spread_out: Array, scaled: Array, roots: bool) -> Array:
    """(outputs, 6): the five values of a `Scaler.plan`, and the output's position in `columns`."""
    plan, size = np.zeros((max(len(columns), 1) * ONE_HOT, 6)), 0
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
            centre, spread, origin = (0.0, 1.0, np.nan) if scaled[column] else _moments(values)
            if roots and not np.isnan(origin):
                for at in range(len(values)):
                    values[at] = _rooted(values[at], origin)
                centre, spread, _ = _moments(values)
            plan[size, 1], plan[size, 2], plan[size, 4] = NUMBER, centre, origin if roots else np.nan
            plan[size, 3] = 1 / spread if spread > 1e-300 else 0.0
            missing = 0
            for value in values:
                missing += np.isnan(value)
            plan[size + 1, 1] = MISSING
            size += 1 + (0.02 * len(values) < missing < len(values) and not scaled[column])
        for at in range(first, size):
            plan[at, 0], plan[at, 5] = column, source
    if not size:  # estimators refuse a table with no columns, so a constant one stands in
        plan[0, 1] = NUMBER
    return plan[: max(size, 1)]


class Scaler:
    """Centres and scales robustly in float64, fills what is missing, and spreads categories one-hot.

    With `roots`, a column with one long tail is read as the root of its distance from the other end.
    `plan` is (5, outputs): each one's column of `x`, its category code, centre, factor and that end.
    `sources` gives each output's position in `table.columns`.
    """

    def __init__(self, table: Table, one_hot: bool = True, knee: float = 2.0, roots: bool = False) -> None:
        scaled = table.categorical & False if table.scaled is None else table.scaled
        plan = _make_plan(table.x, table.columns, table.categorical & one_hot, scaled, roots)
        self.plan, self.sources, self.knee = plan[:, :5].T.copy(), plan[:, 5].astype(np.int64), knee

    def __len__(self) -> int:
        return len(self.sources)

    def transform(self, x: Array) -> Array:
        """(rows, outputs) float32."""
        out = np.empty((len(x), len(self)), np.float32)
        scale_rows(x, np.arange(len(x)), self.plan, self.knee, out)
        return out

    def keep(self, outputs: Array) -> None:
        self.plan, self.sources = np.ascontiguousarray(self.plan[:, outputs]), self.sources[outputs]

    def limit(self, table: Table, count: int) -> None:
        """Keep the `count` outputs that move most with `y` in the table's latest rows."""
        if len(self) <= count:
            return
        z, y = self.transform(table.x[-2 * SAMPLE :]), table.y[-2 * SAMPLE :]
        targets = y[:, None] if table.outputs == 1 else np.equal.outer(y, np.arange(table.outputs))
        related = np.square((z - z.mean(axis=0)).T @ (targets - targets.mean(axis=0))).sum(axis=1)
        self.keep(np.sort(np.argsort(-related / (z.var(axis=0) + 1e-3), kind="stable")[:count]))

    def places_in(self, other: "Scaler") -> Array:
        """For each output, the other scaler's output that stands for the same thing, or -1."""
        places = {key: at for at, key in enumerate(zip(*other.plan[:2].tolist(), strict=True))}
        return np.array([places.get(key, -1) for key in zip(*self.plan[:2].tolist(), strict=True)])

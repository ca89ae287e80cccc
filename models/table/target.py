"""The numbers that members learn: with wild values pulled in, and perhaps in another unit."""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.table.history import History
from driftline.models.table.units import Unit, logarithm_for_sizes, root_for_counts

TRUSTED_ROWS = 16  # too few rows to call any of them wild
ROOT_ROW = 256  # the square root is decided once, here


@kernel
def _tame(y: Array, bounds: Array) -> Array:
    """Keep each value within the range so far of its ends. A true shift doubles that range at each row.

    bounds: the lowest value, the highest, and the number of rows.
    """
    tamed = np.empty(len(y))
    for row, value in enumerate(y):
        reach = bounds[1] - bounds[0]
        if bounds[2] >= TRUSTED_ROWS and reach > 0:
            value = min(max(value, bounds[0] - reach), bounds[1] + reach)
        tamed[row] = value
        bounds[0], bounds[1], bounds[2] = min(bounds[0], value), max(bounds[1], value), bounds[2] + 1
    return tamed


class Target:
    """Maps users' numbers to what members learn, and back. Classes pass unchanged."""

    def __init__(self, classes: bool, auto: bool) -> None:
        self.unit = Unit()
        self.believable = -1e150, 1e150  # answers outside this range are nonsense
        self._classes, self._auto = classes, auto
        self._bounds = np.array([np.inf, -np.inf, 0.0])
        self._settled = -np.inf, np.inf
        self._never_negative, self._negatives = False, 0

    def inward(self, y: Array) -> Array:
        return self.unit.inward(y)

    def outward(self, y: Array) -> Array:
        return self.unit.outward(y)

    def floored(self, y: Array) -> Array:
        """Under the default recipe, labels that were never negative get no negative answer or bound."""
        return np.maximum(y, 0) if self._auto and self._never_negative else y

    def room(self, y: Array) -> int:
        """How many of these labels can be learned in one run: the first negative one ends it."""
        if self._never_negative and len(negative := np.flatnonzero(y < 0)):
            return int(negative[0]) + 1
        return len(y)

    def lift_floor(self) -> None:
        """Once a run has been answered: if it had a negative label, later answers may be negative."""
        self._never_negative &= not self._negatives

    def learn(self, y: Array) -> Array:
        if self._classes:
            return y.copy()
        self._negatives += int(np.count_nonzero(y < 0))
        return _tame(self.inward(y), self._bounds)

    def within(self, y: Array) -> Array:
        """Like `learn`, but by the range as it was last settled, which does not move."""
        return np.minimum(np.maximum(self.inward(y), self._settled[0]), self._settled[1])

    def settle(self) -> None:
        low, high, _ = self._bounds.tolist()
        self._never_negative = self._negatives == 0
        if high > low:
            self._settled = 2 * low - high, 2 * high - low
            reach = np.log(1000) if self.unit.name == "logarithm" else 1000 * (high - low)
            self.believable = low - reach, high + reach

    def survey(self, history: History) -> bool:
        """Revise from the kept rows and what was said of them. True if they must be learned afresh."""
        rows = history.rows
        if self._classes or rows < TRUSTED_ROWS // 2:
            return False
        tamed = history.latest("y", len(history))
        low, high = _inner_range(tamed, max(1, len(tamed) // (20 if rows <= ROOT_ROW else 1000)))
        if not high > low:
            return False
        spoiled = rows <= ROOT_ROW and bool(max(tamed.max() - high, low - tamed.min()) > 50 * (high - low))
        if unit := self._better_unit(history):
            # A range in the old unit has cut off any series that is far larger than the first ones.
            tail = max(1, len(tamed) // (20 if spoiled else 1000))
            low, high = _inner_range(unit.inward(history.latest("raw", len(history))), tail)
            self.unit = unit
        if spoiled or unit or rows > ROOT_ROW:
            self._bounds[:] = low, high, max(rows, TRUSTED_ROWS)
            self.settle()
        return spoiled or unit is not None

    def _better_unit(self, history: History) -> Unit | None:
        if not self._auto or self.unit.name == "logarithm":
            return None
        raw, series = history.latest("raw", len(history)), history.latest("series", len(history))
        if unit := logarithm_for_sizes(raw, series):
            return unit
        return (
            root_for_counts(raw, history.latest("said", len(history))) if history.rows == ROOT_ROW else None
        )


def _inner_range(values: Array, tail: int) -> tuple[float, float]:
    ordered = np.partition(values, [tail, len(values) - 1 - tail])
    return float(ordered[tail]), float(ordered[-1 - tail])

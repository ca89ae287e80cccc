"""The latest rows, kept for training."""

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.blocks import BLOCK, LONG_BLOCK
from driftline.models.spans import Span, seconds

CELLS = 16_000_000  # rows times columns; a wide table keeps fewer rows
FEWEST_ROWS = 1024
# `raw` is the label as sent and `y` as members learn it. `change` and `near_weight` are the label
# and weight for members with recent inputs. `base` and `said` are in the unit of `raw`.
FACTS = ("raw", "y", "weight", "change", "near_weight", "time", "local", "gap", "base", "said")


class History:
    """A ring: row `n` is at `n % capacity`. Runs of rows never cross a block's end, so they never wrap."""

    def __init__(self, capacity: int) -> None:
        self.capacity = -(-capacity // LONG_BLOCK) * LONG_BLOCK
        self.rows = 0
        self.x = np.zeros((0, 0))
        self.facts: dict[str, Array] = {name: np.zeros(0) for name in FACTS}
        self.facts |= {"key": np.zeros(0, np.uint64), "series": np.zeros(0, np.int64)}

    def __len__(self) -> int:
        return min(self.rows, self.capacity)

    def append(self, x: Array, **facts: Array) -> None:
        at = self.rows % self.capacity
        if at + len(x) > len(self.x):
            size = min(max(2 * len(self.x), BLOCK), self.capacity)
            self.x = grown(self.x, size, fill=np.nan)
            self.facts = {name: grown(column, size) for name, column in self.facts.items()}
        self.widen(x.shape[1])
        self.x[at : at + len(x), : x.shape[1]] = x
        for name, column in facts.items():
            self.facts[name][at : at + len(x)] = column
        self.rows += len(x)

    def widen(self, width: int) -> None:
        if width > self.x.shape[1]:
            self.x = grown(self.x, max(width, self.x.shape[1] * 5 // 4), axis=1, fill=np.nan)

    def fit_in_memory(self, width: int) -> None:
        """Give up the oldest rows if the table has grown too wide to keep them all."""
        capacity = self.capacity
        while capacity * width > CELLS and capacity >= 2 * FEWEST_ROWS:
            capacity = capacity // (2 * LONG_BLOCK) * LONG_BLOCK
        if capacity < self.capacity:
            numbers = self.numbers(Span(last=capacity))
            slots = self.slots(numbers[np.argsort(numbers % capacity)])
            self.x, self.capacity = self.x[slots], capacity
            self.facts = {name: column[slots] for name, column in self.facts.items()}

    def slots(self, numbers: Array) -> Array:
        return numbers % self.capacity

    def latest(self, name: str, count: int) -> Array:
        return self.facts[name][self.slots(self.numbers(Span(last=count)))]

    def numbers(self, span: Span) -> Array:
        """The numbers of the kept rows that lie in a span, in order."""
        by_time = span.start is not None or span.stop is not None or isinstance(span.last, str)
        count = min(len(self), span.last) if isinstance(span.last, int) and not by_time else len(self)
        numbers = np.arange(self.rows - count, self.rows)
        if by_time:
            times = self.facts["time"][self.slots(numbers)]
            if np.isnan(times).all():
                times = numbers.astype(np.float64)
            inside = times >= (-np.inf if span.start is None else span.start)
            inside &= times <= (np.inf if span.stop is None else span.stop)
            if isinstance(span.last, str) and inside.any():
                # The end is the latest time but for a leap, which a mistyped date would be.
                ends, length = np.sort(times[inside])[-3:], seconds(span.last)
                inside &= times > ends[ends <= ends[0] + max(2 * length, 366 * 86_400)][-1] - length
            numbers = numbers[inside]
        return numbers[-span.last :] if isinstance(span.last, int) else numbers

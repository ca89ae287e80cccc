"""The latest rows as they came, before they were put on a grid."""

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.spans import Span, seconds

ROW = np.dtype([("series", "i8"), ("time", "f8"), ("y", "f8"), ("weight", "f8"), ("key", "u8")])
REMOVED = -1


class Journal:
    """What a new step is found from and applied to, and what spans and corrections refer to."""

    def __init__(self, capacity: int) -> None:
        self.count = 0
        self.rows = np.zeros(0, ROW)
        self.known = np.zeros((0, 0), np.float32)
        self._capacity = capacity

    @property
    def is_whole(self) -> bool:
        return self.count <= self._capacity

    def add(self, new: Array, known: Array) -> None:
        if len(self.rows) < min(self.count + len(new), self._capacity):
            size = min(2 * (self.count + len(new)), self._capacity)
            self.rows, self.known = grown(self.rows, size), grown(self.known, size)
        slots = np.arange(self.count, self.count + len(new)) % self._capacity
        self.rows[slots], self.known[slots] = new, known
        self.count += len(new)

    def add_column(self, before: float) -> None:
        self.known = grown(self.known, self.known.shape[1] + 1, 1, before)

    def slots(self) -> Array:
        """Where the kept rows are, oldest first."""
        slots = np.arange(max(self.count - self._capacity, 0), self.count) % self._capacity
        return slots[self.rows["series"][slots] != REMOVED]

    def remove(self, series: int) -> None:
        self.rows["series"][self.rows["series"] == series] = REMOVED

    def amend(self, keys: Array, y: Array) -> Array:
        """Change the values of rows by id. Returns their old values and their weights, NaN if gone."""
        slots = np.flatnonzero(np.isin(self.rows["key"], keys))
        slot_of = dict(zip(self.rows["key"][slots].tolist(), slots.tolist(), strict=True))
        old = np.full((2, len(keys)), np.nan)
        for at, key in enumerate(keys.tolist()):
            if key in slot_of:
                row = self.rows[slot_of[key]]
                old[:, at], row["y"] = (row["y"], row["weight"]), y[at]
        return old


def rows_of(series: Array | int, times: Array, y: Array, weights: Array | float, keys: Array | int) -> Array:
    rows = np.empty(len(y), ROW)
    rows["series"], rows["time"], rows["y"], rows["weight"], rows["key"] = series, times, y, weights, keys
    return rows


def within(rows: Array, span: Span) -> Array:
    """The journal rows that lie in a span."""
    if span.start is not None:
        rows = rows[rows["time"] >= span.start]
    if span.stop is not None:
        rows = rows[rows["time"] <= span.stop]
    if isinstance(span.last, str) and len(rows):
        return rows[rows["time"] > rows["time"].max() - seconds(span.last)]
    return rows[-span.last :] if isinstance(span.last, int) else rows

"""Every so many rows, or every so long in the stream's own time."""

import math

import numpy as np

from driftline.models.arrays import Array
from driftline.models.policies.base import NEVER
from driftline.models.spans import Span, seconds

WITNESSES = 3  # rows in a row that must lie in a later period, so that one mistyped date closes none


class Pace:
    """Cuts a stream into periods. Durations count from the Unix epoch, so `1d` ends at midnight UTC."""

    def __init__(self, length: int | str) -> None:
        self._rows = length if isinstance(length, int) else None
        self._seconds = math.nan if isinstance(length, int) else seconds(length)
        self._period, self._start = math.inf, -math.inf
        self._recent = np.empty(0)
        self._closed_at = 0

    def room(self, rows: int, times: Array | None) -> int:
        """The number of coming rows up to the end of this period."""
        if self._rows:
            return self._rows - rows % self._rows
        if times is None:
            return NEVER
        if self._period == math.inf:
            return 1
        later = np.flatnonzero(self._periods(times) > self._period)
        return int(later[0]) + 1 if len(later) else NEVER

    def closed(self, rows: int, times: Array | None) -> tuple[Span, int] | None:
        """The period that these rows have ended, if any, and about how many rows it held."""
        if self._rows:
            return None if rows % self._rows else (Span(last=self._rows), self._rows)
        if times is None:
            return None
        if self._period == math.inf:
            self._recent = np.concatenate([self._recent, times[~np.isnan(times)]])
            if len(self._recent) == WITNESSES:
                self._period, self._closed_at = np.median(self._recent) // self._seconds, rows - WITNESSES
                self._recent = self._recent[1:]
            return None
        period = self._periods(times)[-1]
        self._recent = np.concatenate([self._recent, times])[1 - WITNESSES :]
        if not period > self._period:
            return None
        start, stop = self._start, period * self._seconds
        size, self._period, self._closed_at, self._start = rows - self._closed_at, period, rows, stop
        return Span(start=float(start), stop=math.nextafter(stop, -math.inf)), size

    def _periods(self, times: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(np.concatenate([self._recent, times]), WITNESSES)
        return windows.min(axis=1) // self._seconds

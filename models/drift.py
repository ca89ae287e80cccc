"""Noticing that the ensemble's error has risen."""

import numpy as np

from driftline.models.arrays import Array, kernel

SHOCK, BURST = 0.75, 5  # the surprise of an error six times the usual, and how many make a burst
QUIET_ROWS = 256  # one change is reported once, though the window shrinks in several steps
BUCKETS, PAIRS = 512, 16  # the window: this many buckets of this many pairs of rows
FALSE_ALARMS = 0.002


@kernel
def _shift(window: Array, size: int) -> tuple[int, float]:
    """How many of the latest buckets differ from the rest by more than chance, and by how much."""
    pairs, total, squares = window[:size, 0].sum(), window[:size, 1].sum(), window[:size, 2].sum()
    variance = max(squares / pairs - (total / pairs) ** 2, 0.0)
    strictness = np.log(2 * np.log(pairs) / FALSE_ALARMS)
    later, later_total, cut = 0.0, 0.0, 1
    for count in range(1, size):
        later, later_total = later + window[size - count, 0], later_total + window[size - count, 1]
        if count < cut:
            continue
        cut += 1 + cut // 4
        shift = later_total / later - (total - later_total) / (pairs - later)
        chance = strictness * (1 / (later - 4) + 1 / (pairs - later - 4))
        if abs(shift) > np.sqrt(2 * variance * chance) + 2 / 3 * chance:
            return count, shift
    return size, 0.0


@kernel
def _watch(surprises: Array, window: Array, size: int) -> tuple[int, bool, int]:
    """Add rows to the window: pairs, sum and sum of squares of `size` full buckets, then of the open one.

    Returns the new size, whether the mean rose, and the number of shocks.
    """
    rose, shocks = False, 0
    for surprise in surprises:
        shocks += surprise > SHOCK
    for row in range(1, len(surprises), 2):
        mean = (surprises[row - 1] + surprises[row]) / 2
        if np.isnan(mean):
            continue
        for power in range(3):
            window[size, power] += mean**power
        if window[size, 0] == PAIRS:
            kept, shift = _shift(window, size + 1)
            kept, rose = kept if kept < BUCKETS else BUCKETS * 3 // 4, rose or shift > 0
            for at in range(3 * kept if kept <= size else 0):
                window[at // 3, at % 3] = window[size + 1 - kept + at // 3, at % 3]
            size, window[kept] = kept, 0
    return size, rose, shocks


class DriftWatch:
    """An adaptive window over the surprise of each pair of rows. A fall in error is not drift.

    With `bursts`, it also reports a block with far more shocks than usual: members that learn row by row can
    mend a broken concept before the mean error has risen enough.

    Reference: Bifet and Gavaldà (2007), Learning from time-changing data with adaptive windowing.
    """

    def __init__(self, bursts: bool) -> None:
        self._shock_rate = 0.0
        self._bursts = bursts
        self._window, self._size = np.zeros((BUCKETS, 3)), 0
        self._waiting: list[Array] = []
        self._quiet_until = QUIET_ROWS

    def add(self, surprise: Array) -> None:
        self._waiting.append(surprise)

    def drifted(self, row: int) -> bool:
        """Whether the rows added since the last call show a rise."""
        surprises, self._waiting = np.concatenate(self._waiting), []
        self._size, rose, shocks = _watch(surprises, self._window, self._size)
        if self._bursts and len(surprises):
            rose |= shocks >= BURST + 8 * self._shock_rate * len(surprises)
            self._shock_rate += 0.05 * (shocks / len(surprises) - self._shock_rate)
        if not rose or row < self._quiet_until:
            return False
        self._quiet_until = row + QUIET_ROWS
        return True

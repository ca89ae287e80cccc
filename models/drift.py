"""Noticing that the ensemble's error has risen."""

from river.drift import ADWIN

from driftline.models.arrays import Array

QUIET_ROWS = 256  # one change is reported once, though the window shrinks in several steps


class DriftWatch:
    """River's ADWIN over the surprise of each pair of rows. A fall in error is not drift.

    Reference: Bifet and Gavaldà (2007), Learning from time-changing data with adaptive windowing.
    """

    def __init__(self) -> None:
        self._detector = ADWIN(delta=0.002, clock=16)
        self._waiting: list[float] = []
        self._quiet_until = QUIET_ROWS

    def add(self, surprise: Array) -> None:
        self._waiting += surprise.tolist()

    def drifted(self, row: int) -> bool:
        """Whether the rows added since the last call show a rise."""
        detector, rose = self._detector, False
        before = detector.estimation
        for first, second in zip(self._waiting[::2], self._waiting[1::2], strict=False):
            if (mean := (first + second) / 2) == mean:
                detector.update(mean)
                rose |= detector.drift_detected and detector.estimation > before
        self._waiting = []
        if not rose or row < self._quiet_until:
            return False
        self._quiet_until = row + QUIET_ROWS
        return True

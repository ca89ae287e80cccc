"""Noticing that the ensemble's error has risen."""

from river.drift import ADWIN

from driftline.models.arrays import Array

QUIET_ROWS = 256  # one change is reported once, though the window shrinks in several steps


class DriftWatch:
    """River's ADWIN over each row's surprise. A fall in error is not drift.

    Reference: Bifet and Gavaldà (2007), Learning from time-changing data with adaptive windowing.
    """

    def __init__(self) -> None:
        self._detector = ADWIN(delta=0.0005)
        self._waiting: list[float] = []
        self._quiet_until = QUIET_ROWS

    def add(self, surprise: Array) -> None:
        self._waiting += surprise.tolist()

    def drifted(self, row: int) -> bool:
        """Whether the rows added since the last call show a rise."""
        detector, rose = self._detector, False
        before = detector.estimation
        for value in self._waiting:
            if value == value:
                detector.update(value)
                if detector.drift_detected:
                    rose |= detector.estimation > before
        self._waiting = []
        if not rose or row < self._quiet_until:
            return False
        self._quiet_until = row + QUIET_ROWS
        return True

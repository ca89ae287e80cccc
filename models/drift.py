"""Noticing that the ensemble's error has risen."""

from river.drift import ADWIN

from driftline.models.arrays import Array

SHOCK, BURST = 0.75, 5  # the surprise of an error six times the usual, and how many make a burst
QUIET_ROWS = 256  # one change is reported once, though the window shrinks in several steps


class DriftWatch:
    """River's ADWIN over the surprise of each pair of rows. A fall in error is not drift.

    With `bursts`, it also reports a block with far more shocks than usual: members that learn row by row can
    mend a broken concept before the mean error has risen enough.

    Reference: Bifet and Gavaldà (2007), Learning from time-changing data with adaptive windowing.
    """

    def __init__(self, bursts: bool) -> None:
        self._shock_rate = 0.0
        self._bursts = bursts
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
        if self._bursts and self._waiting:
            shocks = sum(surprise > SHOCK for surprise in self._waiting)
            rose |= shocks >= BURST + 8 * self._shock_rate * len(self._waiting)
            self._shock_rate += 0.05 * (shocks / len(self._waiting) - self._shock_rate)
        self._waiting = []
        if not rose or row < self._quiet_until:
            return False
        self._quiet_until = row + QUIET_ROWS
        return True

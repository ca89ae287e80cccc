"""The unit in which members learn numbers, and when the data calls for another."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftline.models.arrays import Array

SIZE_RATIO = 50.0  # between the largest series and the small ones, from which logarithms are learned
LARGEST = 1e300


@dataclass(frozen=True, slots=True)
class Unit:
    """Each keeps the order of numbers and their sign, so a median stays a median.

    A logarithm is straight below `knee`, which lets it take zeros.
    """

    name: Literal["plain", "square_root", "logarithm"] = "plain"
    knee: float = 0.0

    @property
    def key(self) -> float:
        """A number that differs between any two units."""
        return -1.0 if self.name == "square_root" else self.knee

    def inward(self, y: Array) -> Array:
        if self.name == "logarithm":
            return np.sign(y) * (np.log(np.abs(y) + self.knee) - np.log(self.knee))
        return np.sign(y) * np.sqrt(np.abs(y)) if self.name == "square_root" else y

    def outward(self, y: Array) -> Array:
        if self.name == "logarithm":
            size = np.exp(np.minimum(np.abs(y) + np.log(self.knee), np.log(LARGEST)))
            return np.sign(y) * np.maximum(size - self.knee, 0)
        return y * np.abs(y) if self.name == "square_root" else y


def root_for_counts(y: Array, said: Array) -> Unit | None:
    """Where errors grow with the level, as for counts and concentrations, roots are easier to learn."""
    if not 0 <= y.min() < 0.4 * np.median(y):
        return None
    y, said = y[len(y) // 4 :], said[len(y) // 4 :]
    errors = np.abs(y - said)[np.argsort(said)]
    low, high = np.median(errors[: len(y) // 2]), np.median(errors[len(y) // 2 :])
    return Unit("square_root") if high > 1.2 * low and high > 0.05 * np.median(y) else None


def logarithm_for_sizes(y: Array, series: Array) -> Unit | None:
    """Where series differ widely in size and the large ones move more, their noise would drown the small."""
    if series.min() == series.max():
        return None
    order = np.argsort(series, kind="stable")
    y, series = y[order] / 2, series[order]  # halves cannot overflow
    # The lesser of two neighbours, so that one wild label makes no series large.
    moves, levels = np.abs(np.diff(y)), np.minimum(np.abs(y[1:]), np.abs(y[:-1])) * 2
    paired = (np.diff(series) == 0) & (moves > 0) & (levels > 0)
    places, counts = np.unique(series[1:][paired], return_inverse=True, return_counts=True)[1:]
    known = counts >= min(np.median(counts) if len(counts) else 1, 8)
    level, move = (
        np.bincount(places, np.log(part[paired]))[known] / counts[known] for part in (levels, moves)
    )
    if len(level) < 2 or paired.sum() < 32:
        return None
    small = np.quantile(level, 0.1, method="lower")
    if level.max() - small < np.log(SIZE_RATIO) or np.polyfit(level, move, 1)[0] < 0.4:
        return None
    return Unit("logarithm", max(float(np.exp(small)) / 4, 1 / LARGEST))

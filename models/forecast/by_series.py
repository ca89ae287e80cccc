"""State that has one row for each series."""

from typing import Any, ClassVar

import numpy as np

from driftline.models.arrays import Array, grown

Record = Any  # one element of a structured array, whose fields a kernel reads as attributes


class BySeries:
    """Holds arrays whose first axis is the series, and in which zeros mean that nothing is known.

    A series' state is contiguous in each, so a snapshot rewrites only the pages of active series.
    """

    by_series: ClassVar[tuple[str, ...]] = ()

    def reserve(self, capacity: int) -> None:
        for name in self.by_series:
            setattr(self, name, grown(getattr(self, name), capacity))

    def forget(self, series: int) -> None:
        for name in self.by_series:
            getattr(self, name)[series] = 0


def regathered(array: Array, sources: Array) -> Array:
    """The array with the entries of its last axis taken from `sources`; zeros where that is -1."""
    return np.ascontiguousarray(grown(array, array.shape[-1] + 1, array.ndim - 1).take(sources, axis=-1))

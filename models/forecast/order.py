"""Medians of a few numbers."""

from driftline.models.arrays import Array, kernel


@kernel
def median(values: Array, count: int) -> float:
    """The median of the first `count` values, which it sorts in place."""
    for done in range(1, count):
        value, at = values[done], done
        while at and values[at - 1] > value:
            values[at] = values[at - 1]
            at -= 1
        values[at] = value
    return 0.5 * values[count // 2] + 0.5 * values[(count - 1) // 2]


@kernel
def median_of_seasons(past: Array, lag: int, season: int) -> float:
    """The median of the value at a lag and those one and two seasons before it, as far as there are any."""
    first = past[lag]
    second = past[lag + season] if lag + season < len(past) else first
    third = past[lag + 2 * season] if lag + 2 * season < len(past) else (first + second) / 2
    return max(min(first, second), min(max(first, second), third))

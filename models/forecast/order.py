"""The median of a few numbers."""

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

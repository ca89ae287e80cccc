"""Examples of rare classes, kept beyond the window that members are trained on."""

import numpy as np

from driftline.models.arrays import Array, grown, kernel

ROWS, CELLS = 1024, 4_000_000


def _rare_share(classes: int) -> float:
    return min(0.03, 0.25 / classes)


@kernel
def _follow(shares: Array, y: Array, rate: float) -> float:
    """Move the shares toward those among `y`, and return the least."""
    for label in range(len(shares)):
        shares[label] *= 1 - rate
    for label in y:
        shares[int(label)] += rate / len(y)
    return shares.min()


class RareRows:
    """The latest rows of each class that is rare: its number, id key, weight and x."""

    def __init__(self) -> None:
        self._shares = np.zeros(0)
        self._seen = 0
        self._rows: dict[int, list[tuple[int, int, float, Array]]] = {}

    def count(self, y: Array, outputs: int) -> bool:
        """Follow each class's share of the stream, over some ten thousand rows. True if any is rare."""
        self._seen += len(y)
        self._shares = grown(self._shares, outputs)
        return _follow(self._shares, y, len(y) / min(self._seen, 10_000)) < _rare_share(outputs)

    def offer(self, numbers: Array, keys: Array, x: Array, y: Array, weight: Array) -> None:
        shares = grown(self._shares, int(y.max()) + 1)
        room = min(ROWS, max(CELLS // (x.shape[1] * len(shares)), 16))
        for row in np.flatnonzero(shares[y.astype(np.int64)] < _rare_share(len(shares))).tolist():
            kept = self._rows.setdefault(int(y[row]), [])
            kept.append((int(numbers[row]), int(keys[row]), float(weight[row]), x[row].copy()))
            del kept[:-room]

    def drop(self, keys: Array) -> None:
        gone = set(keys.tolist())
        self._rows = {
            label: [row for row in rows if row[1] not in gone] for label, rows in self._rows.items()
        }

    def add_to(self, numbers: Array, x: Array, y: Array, weight: Array) -> tuple[Array, Array, Array, Array]:
        """The rows of a fit, after older rare ones. A class keeps its total weight, so chances stay true."""
        older = [(label, *row) for label, rows in self._rows.items() for row in rows if row[0] < numbers[0]]
        if not older:
            return numbers, x, y, weight
        labels, old_numbers, _, weights, rows = zip(*older, strict=True)
        size = int(max(*labels, y.max())) + 1
        before = np.bincount(y.astype(np.int64), weight, size)
        x = np.vstack([*(grown(row, x.shape[1], fill=np.nan)[: x.shape[1]] for row in rows), x])
        y, weight = np.concatenate([labels, y]), np.concatenate([weights, weight])
        after = np.bincount(y.astype(np.int64), weight, size)
        factor = np.minimum(np.maximum(before, weight.mean()) / np.maximum(after, 1e-300), 1)
        return np.concatenate([old_numbers, numbers]), x, y, weight * factor[y.astype(np.int64)]

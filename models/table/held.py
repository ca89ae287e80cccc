"""Rows whose labels are held back, so that a backfill learns as late as the live stream will."""

import numpy as np

from driftline.models.spans import seconds
from driftline.models.table.encoder import Batch


class HeldRows:
    """A queue of rows that were predicted, each with what was said about it."""

    def __init__(self, delay: int | str) -> None:
        self._delay = delay
        self._blocks: list[Batch] = []
        self._open: list[Batch] = []
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, batch: Batch) -> None:
        self._open.append(batch)
        self._size += len(batch)

    def last_label(self) -> float:
        return float((self._open or self._blocks)[-1].y[-1])

    def release(self, *, everything: bool = False) -> list[Batch]:
        """The rows that have waited long enough, oldest first."""
        if self._open:
            self._blocks.append(Batch.join(self._open))
            self._open = []
        due: list[Batch] = []
        while self._blocks:
            block = self._blocks[0]
            count = len(block) if everything else self._ripe(block)
            due += [block[:count]] if count else []
            self._size -= count
            if count < len(block):
                self._blocks[0] = block[count:]
                break
            del self._blocks[0]
        return due

    def correct(self, labels: dict[int, float]) -> None:
        """Amend the held rows among these, and take them out of `labels`."""
        keys = np.array(list(labels), np.uint64)
        for batch in self._blocks + self._open:
            for row in np.flatnonzero(np.isin(batch.key, keys)).tolist():
                batch.y[row] = labels.pop(int(batch.key[row]), batch.y[row])

    def _ripe(self, block: Batch) -> int:
        if isinstance(self._delay, int):
            return min(max(self._size - self._delay, 0), len(block))
        times = np.concatenate([part.time for part in self._blocks[-2:]])
        if not len(times := times[~np.isnan(times)]):
            return 0 if np.isfinite(block.time).any() else len(block)
        # Neither end goes by one row, so that a mistyped date neither releases nor holds the rest.
        young = block.time > np.median(times[-3:]) - seconds(self._delay)
        firsts = np.flatnonzero(young & np.append(young[1:], True))
        return int(firsts[0]) if len(firsts) else len(block)

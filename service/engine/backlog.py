"""Rows that are on disk and acknowledged, and will be learned before anyone looks.

A learner call costs about as much as ten more rows in it. So a trickle of small requests is
learned a block at a time, or sooner when a question comes. No answer depends on this.
"""

import asyncio
from dataclasses import dataclass, field

from driftline.models.live import LiveEnsemble
from driftline.models.policies.retrain import AT_ONCE
from driftline.service.engine.batcher import cells
from driftline.service.store.catalog import Log
from driftline.service.store.entry import Batch, Entry

MOST_ROWS = 128
MOST_CELLS = 4096


@dataclass(eq=False)
class Backlog:
    log: Log  # as of its last entry
    entries: list[Entry] = field(default_factory=list)
    rows: int = 0
    cells: int = 0
    learning: asyncio.Task | None = None

    def add(self, log: Log, entries: list[Entry], ensemble: LiveEnsemble) -> bool:
        """Take these entries, if a prediction could still learn all quickly, with no fit to wait for."""
        rows, size = self.rows, self.cells
        for entry in entries:
            if not isinstance(batch := entry.content, Batch) or batch.corrections:
                return False
            rows, size = rows + batch.rows.size, size + cells(batch.rows)
        if self.learning or rows > MOST_ROWS or size > MOST_CELLS:
            return False
        if ensemble.rows < AT_ONCE or ensemble.membership.room() <= rows or not is_compiled(ensemble):
            return False
        self.log, self.rows, self.cells = log, rows, size
        self.entries += entries
        return True


def is_compiled(ensemble: LiveEnsemble) -> bool:
    """Any other member may take any time over a row."""
    return all(seat.model.compiled for seat in ensemble.membership.roster)

"""A second look at each block: what the members would have said of it, had its labels come late."""

import numpy as np

from driftline.models.arrays import Array
from driftline.models.blocks import LONG_BLOCK
from driftline.models.members.base import Table
from driftline.models.table.ledger import Entry
from driftline.models.table.panel import Panel, vet
from driftline.models.table.target import Target


class StaleRows:
    """For each row of the open block: how stale its late votes are, and whether it was really served far."""

    def __init__(self, target: Target, classes: bool) -> None:
        self._target, self._classes = target, classes
        self._gaps, self._served_far = np.zeros(LONG_BLOCK), np.zeros(LONG_BLOCK, bool)

    def note(self, first: int, gaps: Array, served_far: Array) -> None:
        places = _places(first, len(gaps))
        self._gaps[places], self._served_far[places] = gaps, served_far

    def answer(self, block: Entry, table: Table, panel: Panel) -> tuple[Array, Array]:
        """Fill in a closed block's late answers: those that were served far, else stale ones.

        Returns the rows' gaps, and which were served.
        """
        assert block.late is not None
        places, fresh = _places(block.first, len(table)), block.fresh.answers
        served_far, answers = self._served_far[places], fresh.copy()
        if not served_far.all():
            panel.ask_stale(table, answers)
            vet(answers, self._target.believable, self._classes)
            answers[:, served_far] = fresh[:, served_far]
        answers[panel.recent] = np.nan
        block.late.answers = answers
        return self._gaps[places], served_far


def _places(first: int, count: int) -> slice:
    return slice(first % LONG_BLOCK, first % LONG_BLOCK + count)

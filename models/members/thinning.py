"""Fewer rows of a class that swamps the others."""

import numpy as np

from driftline.models.arrays import Array
from driftline.models.members.base import Table

RATIO = 10
LEAST = 1000


def thinned(table: Table, seed: int) -> tuple[Array, Array]:
    """The rows to grow trees on, in order, and weights that make up for those left out.

    A tree that scores its cuts on a sample would otherwise hardly meet a rare class.
    """
    rows = np.arange(len(table))
    if table.outputs == 1:
        return rows, table.weight
    counts = np.bincount(table.y.astype(np.int64))
    share = max(RATIO * (len(table) - counts.max()), LEAST) / counts.max()
    if share >= 1:
        return rows, table.weight
    common = table.y == counts.argmax()
    rows = rows[~common | (np.random.default_rng([seed, len(table)]).random(len(table)) < share)]
    return rows, (table.weight / np.where(common, share, 1))[rows]

"""A member that knows nothing."""

import numpy as np
from xxhash import xxh3_64_intdigest

from driftline.models.arrays import Array
from driftline.models.kinds import Params
from driftline.models.members.base import Member, Table


class Random(Member):
    """Answers by a seeded hash of the row. It is useless on purpose, to show how an aggregator copes."""

    kind = "random"
    Params = Params
    compiled = True

    def fit(self, table: Table) -> None:
        self._columns = table.columns
        self._low, self._high = table.y.min(), table.y.max()

    def predict(self, table: Table) -> Array:
        rows = np.ascontiguousarray(np.nan_to_num(table.x[:, self._columns]))
        draws = np.array([xxh3_64_intdigest(row.tobytes(), self.setup.seed) >> 11 for row in rows]) / 2**53
        if self.setup.task != "classification":
            return (self._low + draws * (self._high - self._low))[:, None]
        return np.equal.outer(np.floor(draws * table.outputs), np.arange(table.outputs)).astype(np.float64)

"""The baseline: nothing changes."""

import numpy as np

from driftline.models.arrays import Array
from driftline.models.kinds import Params
from driftline.models.members.base import Inputs, Member, Table


class LastValueParams(Params):
    needs_ts: bool = False
    """Abstain while the rows have no `ts`, since their order may then mean nothing."""


class LastValue(Member):
    """Answers with the last label of the row's series."""

    kind = "last_value"
    Params = LastValueParams
    params: LastValueParams
    compiled = True
    refits = False

    @property
    def inputs(self) -> Inputs:
        return "last"

    def fit(self, table: Table) -> None:
        self._fitted = table.y[-1]

    def predict(self, table: Table) -> Array:
        if self.params.needs_ts and not table.timed:
            return np.full((len(table), table.outputs), np.nan)
        # Inside another member it is given that one's inputs, and has only its fit to go by.
        last = np.full(len(table), self._fitted) if table.last is None else table.x[:, table.last]
        last = np.where(np.isnan(last), self._fitted, last)
        if self.setup.task != "classification":
            return last[:, None]
        return np.equal.outer(last, np.arange(table.outputs)).astype(np.float64)

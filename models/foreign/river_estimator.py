"""A user's river estimator as a member."""

import copy
from typing import Any

from driftline.models.classic.river_member import RiverMember
from driftline.models.foreign.naming import Naming
from driftline.models.kinds import Setup
from driftline.models.members.base import MemberParams, Table


class RiverEstimator(RiverMember):
    """An untrained copy of `prototype`, which learns row by row from the user's own names and labels."""

    refits = False

    def __init__(self, prototype: Any, setup: Setup) -> None:
        super().__init__(MemberParams(), setup)
        self._prototype = prototype

    def _make(self) -> Any:
        if not hasattr(self._prototype, "clone"):
            return copy.deepcopy(self._prototype)
        unseeded = self._prototype._get_params().get("seed", 0) is None
        return self._prototype.clone({"seed": self.setup.seed} if unseeded else None)

    def _features(self, table: Table) -> list[dict[Any, Any]]:
        naming = Naming(table)
        rows = zip(*naming.values(table), strict=True) if naming.names else [()] * len(table)
        return [
            {name: value for name, value in zip(naming.names, row, strict=True) if value == value}
            for row in rows
        ]

    def _labels(self, table: Table) -> list[Any]:
        return Naming(table).labels

    def _probabilities(self, x: dict[Any, Any]) -> dict[Any, float]:
        try:
            return self._model.predict_proba_one(x)
        except (NotImplementedError, AttributeError):
            label = self._model.predict_one(x)
            return {} if label is None else {label: 1.0}

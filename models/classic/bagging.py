"""Bagging, pasting, random subspaces and random patches, of any member."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.classic import parts
from driftline.models.classic.batch import out_of_bag_score, weighed
from driftline.models.kinds import Spec
from driftline.models.members.base import Member, MemberParams, Table


class BaggingParams(MemberParams):
    member: Spec = Spec(kind="tree")
    """The member to make copies of."""
    copies: int = Field(20, ge=1, le=1000)
    """How many copies are trained."""
    row_share: float = Field(1, gt=0, le=1)
    """The size of each copy's sample, as a share of the rows."""
    replacement: bool = True
    """Whether a row may be drawn twice. Without, and with a `row_share` below 1, this is pasting."""
    feature_share: float = Field(1, gt=0, le=1)
    """The share of the features that each copy sees: random patches, or subspaces if it sees all rows."""

    def repeats(self) -> int:
        return self.copies


class Bagging(Member):
    """The mean of copies of a member, each trained on its own sample of the rows and features.

    References: Breiman (1996), Bagging predictors. Louppe and Geurts (2012), Ensembles on random patches.
    """

    kind = "bagging"
    Params = BaggingParams
    params: BaggingParams

    def fit(self, table: Table) -> None:
        table, params = weighed(table), self.params
        random = np.random.default_rng(self.setup.seed)

        def draw(size: int, share: float, replacement: bool) -> Array:
            return np.sort(random.choice(size, min(size, max(round(size * share), 1)), replacement))

        self._columns = table.columns
        self._copies: list[Member] = []
        self._patches: list[Array] = []
        total, count = np.zeros((len(table), table.outputs)), np.zeros((len(table), 1))
        for at in range(params.copies):
            rows = draw(len(table), params.row_share, params.replacement)
            patch = replace(
                table, columns=table.columns[draw(len(table.columns), params.feature_share, False)]
            )
            copy = parts.build(params.member, self.setup, str(at))
            copy.fit(patch.take(rows))
            self._copies.append(copy)
            self._patches.append(patch.columns)
            unseen = np.bincount(rows, minlength=len(table)) == 0
            if unseen.any():
                said = parts.answer(copy, parts.question(patch.take(unseen)))
                total[unseen] += np.nan_to_num(said)
                count[unseen] += ~np.isnan(said[:, :1])
        self._score = out_of_bag_score(total, count, table.y, table.weight, self.setup.task)

    def predict(self, table: Table) -> Array:
        pairs = zip(self._copies, self._patches, strict=True)
        return parts.mean_of_voters(
            parts.answer(copy, replace(table, columns=patch)) for copy, patch in pairs
        )

    def importances(self) -> Array | None:
        return parts.shared_importances(self._copies, self._patches, self._columns)

    def details(self) -> dict[str, Any]:
        return {"out_of_bag_score": self._score}

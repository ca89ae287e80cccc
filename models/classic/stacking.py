"""Stacking and blending, as a member."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.classic import parts
from driftline.models.classic.batch import weighed
from driftline.models.kinds import Spec
from driftline.models.members.base import Member, MemberParams, Table

FEWEST_ROWS = 10  # fewer teach a meta-learner nothing, so the members' mean answers


class StackingParams(MemberParams):
    members: list[Spec] = Field(
        [Spec(kind="knn"), Spec(kind="extra_trees"), Spec(kind="linear")], min_length=1, max_length=50
    )
    """The first layer. One of them may be a `stacking` or an `ensemble` in its turn."""
    meta_learner: Spec = Spec(kind="linear")
    """The member that learns from the first layer's answers."""
    folds: int = Field(5, ge=2, le=20)
    """The number of folds that give the out-of-fold answers."""
    holdout: float | None = Field(None, ge=0.05, le=0.95)
    """Blend instead: the meta-learner gets this share of the rows, and the first layer the rest."""
    passthrough: bool = False
    """Whether the meta-learner also sees the features."""

    def repeats(self) -> int:
        return 1 if self.holdout else self.folds + 1


class Stacking(Member):
    """A meta-learner over other members' answers for rows that they were not trained on.

    Reference: Wolpert (1992), Stacked generalization.
    """

    kind = "stacking"
    Params = StackingParams
    params: StackingParams

    def fit(self, table: Table) -> None:
        table, params, setup = weighed(table), self.params, self.setup
        self._columns, self._outputs = table.columns, table.outputs
        self._meta: Member | None = None
        if len(table) < FEWEST_ROWS:
            self._layer = parts.trained(params.members, setup, table)
            return
        if params.holdout:
            held = np.zeros(len(table), bool)
            held[parts.shuffled(table, setup)] = (
                np.diff(np.ceil(np.arange(len(table) + 1) * params.holdout)) > 0
            )
            held[held.argmin()] = False  # the first layer needs a row, however large the share
            self._layer = parts.trained(params.members, setup, table.take(~held))
            table = table.take(held)
            said = parts.answers(self._layer, parts.question(table))
        else:
            self._layer = parts.trained(params.members, setup, table)
            said = parts.out_of_fold(params.members, setup, table, params.folds)
        self._meta = parts.build(params.meta_learner, setup, "meta")
        self._meta.fit(self._second_layer(said, table))

    def predict(self, table: Table) -> Array:
        said = parts.answers(self._layer, table)
        if self._meta is None:
            return parts.mean_of_voters(said)
        return self._meta.predict(self._second_layer(said, table))

    def importances(self) -> Array | None:
        return parts.shared_importances(self._layer, [self._columns] * len(self._layer), self._columns)

    def _second_layer(self, said: Array, table: Table) -> Table:
        second = parts.as_features(said[:, :, : self._outputs], table.outputs, table.y, table.weight)
        if not self.params.passthrough:
            return second
        x = np.hstack([second.x, table.x.take(self._columns, axis=1)])
        categorical = np.concatenate([second.categorical, table.categorical[self._columns]])
        return replace(second, x=x, columns=np.arange(x.shape[1]), categorical=categorical)

"""The protocol of aggregators for classes and numbers."""

from dataclasses import dataclass, replace

import numpy as np

from driftline.models.arrays import Array
from driftline.models.kinds import Kind


@dataclass(slots=True)
class Votes:
    """What the members said about some rows.

    answers: (members, rows, outputs) class probabilities or the number; NaN where one abstains.
    x, columns, categorical: the rows' features, as in `members.base.Table`.
    near: (rows,) True for a row that directly follows its series' last label.
    context: (rows, outputs, terms) what recent labels and residuals suggest; see `table.lags`.
    y, weight: (rows,) when learning, else empty.
    """

    answers: Array
    x: Array
    columns: Array
    categorical: Array
    near: Array
    context: Array
    y: Array
    weight: Array

    def take(self, which: Array | slice) -> "Votes":
        rows = {name: getattr(self, name)[which] for name in ("x", "near", "context", "y", "weight")}
        return replace(self, answers=self.answers[:, which].copy(), **rows)


class Aggregator(Kind):
    """Needs only `combine`. Results are (rows, outputs), and NaN where it has nothing to say.

    A row's result must not depend on the other rows, nor on where `learn` calls were cut.
    """

    roles: tuple[str, ...] = ()
    any_unit = False  # True if numbers may be shown as members learn them, which can be roots or logarithms

    @property
    def learns(self) -> bool:
        """Whether it has any use for held-out answers."""
        return type(self).learn is not Aggregator.learn

    def combine(self, votes: Votes) -> Array:
        """Changes nothing."""
        raise NotImplementedError

    def learn(self, votes: Votes) -> Array:
        """Combine the votes on each row, then learn from its label."""
        return self.combine(votes)

    def learn_late(self, votes: Votes) -> Array:
        """Like `learn`, on what the members say about the same rows when their labels are stale."""
        return self.combine(votes)

    def seat(self, roles: tuple[str, ...]) -> None:
        """From now on votes come from these roles, in this order. Keep what is known of the rest."""
        self.roles = roles

    def adapt(self) -> None:
        """Drift was detected: trust the past less."""

    def weights(self, votes: Votes) -> Array:
        """(members, rows) each member's share in each row's result."""
        voted = ~np.isnan(votes.answers[:, :, 0])
        return voted / np.maximum(voted.sum(axis=0), 1)

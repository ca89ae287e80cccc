"""Stacking with any member as the meta-learner."""

import logging

import numpy as np
from pydantic import Field

from driftline.models.aggregators.base import Votes
from driftline.models.aggregators.weighing import losses, normalised
from driftline.models.aggregators.windowed import Windowed, WindowParams
from driftline.models.arrays import Array
from driftline.models.classic import parts
from driftline.models.classic.stacking import FEWEST_ROWS
from driftline.models.fits import describe
from driftline.models.kinds import Spec
from driftline.models.members.base import Member, Table

log = logging.getLogger("driftline")


class MetaParams(WindowParams):
    meta_learner: Spec = Spec(kind="linear")
    """The member that learns from the others' answers."""
    every: int = Field(256, ge=16, le=100_000)
    """After how many new rows it is fitted again, while learning waits; sooner while a member is new."""

    def repeats(self) -> int:
        return 25  # about as many fits as the arrival of a member sets off


class Meta(Windowed):
    """Stacking with any member as the meta-learner, fitted on the members' latest out-of-sample answers.

    The weights that it shows follow the members' errors, since a meta-learner need not have any.
    """

    kind = "meta"
    Params = MetaParams
    params: MetaParams
    _learner: Member | None = None
    _say: Array | None = None

    def combine(self, votes: Votes) -> Array:
        mean = parts.mean_of_voters(votes.answers)
        if self._learner is None:
            return mean
        said = parts.answer(self._learner, parts.question(self._table(votes, mean)))
        return np.where(np.isnan(said[:, :1] + mean[:, :1]), mean, said)

    def weights(self, votes: Votes) -> Array:
        return super().weights(votes) if self._say is None else normalised(self._say[:, None], votes)

    def _study(self, window: Votes) -> None:
        errors = parts.mean_of_voters(losses(window, self.setup.task).T) + 1e-300
        self._say = np.nan_to_num((np.fmin.reduce(errors) / errors) ** 4)
        if len(window.y) >= FEWEST_ROWS:
            self._outputs = window.answers.shape[2]
            self._learner = parts.build(self.params.meta_learner, self.setup, "learner")
            try:
                self._learner.fit(self._table(window, parts.mean_of_voters(window.answers)))
            except Exception as error:  # rows that it cannot learn must not stop the ensemble
                log.warning("The meta-learner failed, so the members' mean answers: %s", describe(error))
                self._learner = None

    def _table(self, votes: Votes, mean: Array) -> Table:
        """A member that abstains is taken to agree with the rest."""
        said = np.where(np.isnan(votes.answers[:, :, :1]), mean, votes.answers)
        return parts.as_features(said[:, :, : self._outputs], said.shape[2], votes.y, votes.weight)

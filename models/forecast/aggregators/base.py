"""The protocol of aggregators for forecasts."""

from dataclasses import dataclass

import numpy as np

from driftline.models.arrays import Array
from driftline.models.forecast.by_series import BySeries
from driftline.models.forecast.schedule import Agenda
from driftline.models.forecast.track_record import Blend
from driftline.models.forecast.windows import Windows
from driftline.models.kinds import Kind


@dataclass(slots=True)
class Votes:
    """What the members said at some windows, and what is known about them.

    outlook: (questions,) of `error_sizes.OUTLOOK`.
    members: (voices,) the position of each voice's member.
    segments: for each member, (series, 2) the mean and standard deviation of the rows of its fit.
    """

    windows: Windows
    agenda: Agenda
    blend: Blend
    outlook: Array
    members: Array
    segments: list[Array]

    def shares(self) -> Array:
        """(questions, voices) each voice's equal share in its member's answer; 0 where it abstains."""
        voted = ~np.isnan(self.blend.answers)
        return voted / np.maximum(self.by_member(voted)[:, self.members], 1)

    def by_member(self, by_voice: Array) -> Array:
        """(questions, members) sums over each member's voices."""
        starts = np.searchsorted(self.members, np.arange(len(self.segments)))
        return np.add.reduceat(by_voice.astype(np.float64), starts, axis=1)


class Aggregator(Kind, BySeries):
    """Needs only `weights`. A question's result must not depend on the other questions."""

    tasks = ("forecast",)

    def weights(self, votes: Votes) -> Array:
        """(questions, voices) shares that sum to 1, or to 0 where all abstain. Changes nothing."""
        raise NotImplementedError

    def usual_weights(self, votes: Votes) -> Array:
        """The weights to expect before the answers are known."""
        return self.weights(votes)

    def combine(self, votes: Votes) -> Array:
        """(questions,) in the windows' units. Learns from each window's dues after its questions."""
        return (self.weights(votes) * np.nan_to_num(votes.blend.answers)).sum(axis=1)

    def seat(self, sources: Array) -> None:
        """Voices now come in this order of their old places; -1 is a new one."""


def normalised(weights: Array) -> Array:
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)

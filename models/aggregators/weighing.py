"""What aggregators that weigh their members have in common."""

import numpy as np

from driftline.models.aggregators.base import Votes
from driftline.models.arrays import Array
from driftline.models.kinds import Task


def losses(votes: Votes, task: Task) -> Array:
    """(members, rows) the Brier score or the absolute error; NaN where a member abstains."""
    if task != "classification":
        return np.abs(votes.answers[:, :, 0] - votes.y)
    truth = votes.y[:, None] == np.arange(votes.answers.shape[2])
    return ((votes.answers - truth) ** 2).sum(axis=2)


def normalised(say: Array, votes: Votes) -> Array:
    """(members, rows) shares among those that voted. If none of them has a say, they count alike."""
    voted = ~np.isnan(votes.answers[:, :, 0])
    say = np.where(voted, say, 0)
    say = np.where(say.any(axis=0), say, voted)
    total = sum(say, np.zeros(say.shape[1]))
    return say / np.where(total > 0, total, 1)

"""Weights by how much each member's training data resembles the present."""

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array, grown
from driftline.models.forecast.aggregators.base import Aggregator, Votes, normalised
from driftline.models.kinds import Params


class SimilarityParams(Params):
    window: int = Field(128, ge=2, le=2048)
    """How many of the latest steps stand for the present."""
    power: float = Field(1.0, gt=0, le=16)
    """Weights fall with this power of the distance."""


class Similarity(Aggregator):
    """Weighs each member by the inverse distance from its segment's mean and variance to the latest window's.

    This is the rule of ADLE (Adaptive Deep Learning Ensembles). Variances enter as standard
    deviations, so that both coordinates are in the units of y. A member whose segment holds no
    row of a series counts as far from it as the farthest one that does.
    """

    kind = "similarity"
    Params = SimilarityParams
    params: SimilarityParams

    def weights(self, votes: Votes) -> Array:
        windows, frames = votes.windows, votes.windows.frames
        latest = [
            past[: min(length, self.params.window)]
            for past, length in zip(windows.past, frames["length"], strict=True)
        ]
        now = np.array([(values.mean(), values.std()) for values in latest])
        needed = frames["series"].max() + 1
        then = np.array([grown(segment, needed, fill=np.nan)[frames["series"]] for segment in votes.segments])
        then[:, :, 0] -= frames["level"]
        with np.errstate(over="ignore"):
            distances = np.hypot(*(then / frames["unit"][:, None] - now).T).clip(1e-3, 1e9)
        distances = np.where(
            np.isnan(distances), np.nan_to_num(distances, nan=1e-3).max(axis=1, keepdims=True), distances
        )
        return normalised(votes.shares() * distances[windows.owners][:, votes.members] ** -self.params.power)

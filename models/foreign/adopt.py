"""Whatever a user hands over, as a member or an aggregator."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftline.models.aggregators.base import Aggregator, Votes
from driftline.models.arrays import Array
from driftline.models.errors import InvalidInput
from driftline.models.foreign.estimator import Estimator
from driftline.models.foreign.river_estimator import RiverEstimator
from driftline.models.kinds import TABLE_TASKS, Kind, Params, Setup

NEEDS = {
    "member": "the methods fit and predict, or learn_one and predict_one",
    "aggregator": "the method combine",
}


class Combiner(Aggregator):
    """An object whose `combine` takes the answers, (members, rows, outputs), and nothing else."""

    def __init__(self, combiner: Any, setup: Setup) -> None:
        super().__init__(Params(), setup)
        self._combiner = combiner

    def combine(self, votes: Votes) -> Array:
        said = np.asarray(self._combiner.combine(votes.answers.copy()), np.float64)
        return said.reshape(votes.answers.shape[1:])


@dataclass(frozen=True)
class Maker:
    """Makes a fresh member or aggregator from a `Kind` subclass and its params, or from an object.

    `order` holds the features' names as the user ordered them.
    """

    noun: str
    source: Any
    params: Any = None
    order: Sequence[str] = ()

    def __post_init__(self) -> None:
        wanted = (
            [["combine"]] if self.noun == "aggregator" else [["fit", "predict"], ["learn_one", "predict_one"]]
        )
        if self.noun not in NEEDS or not any(
            all(hasattr(self.source, name) for name in both) for both in wanted
        ):
            raise InvalidInput(
                f"{self.source!r:.80} cannot be a {self.noun}: give the name of a kind"
                + (f", or an object with {NEEDS[self.noun]}." if self.noun in NEEDS else ".")
            )

    def __call__(self, setup: Setup) -> Kind:
        source = self.source
        tasks = source.tasks if is_kind(source) else TABLE_TASKS
        if self.noun == "member" and setup.task == "forecast" and "forecast" not in tasks:
            setup = Setup("regression", setup.seed)  # it forecasts from lags
        if setup.task not in tasks:
            raise InvalidInput(
                f"This {self.noun} serves {' and '.join(tasks)}, but the task is {setup.task}."
            )
        if is_kind(source):
            return source(self.params, setup)
        if self.noun == "aggregator":
            return Combiner(copy.deepcopy(source), setup)
        return (
            Estimator(source, setup, self.order) if hasattr(source, "fit") else RiverEstimator(source, setup)
        )


def is_kind(source: Any) -> bool:
    return isinstance(source, type) and issubclass(source, Kind)

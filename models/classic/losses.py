"""The losses of gradient boosting, and the params that all its implementations share."""

from typing import Literal

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.classic.batch import softmax
from driftline.models.kinds import Task
from driftline.models.members.base import MemberParams

LossName = Literal["log_loss", "squared_error", "absolute_error", "poisson", "quantile"]


class BoostingParams(MemberParams):
    loss: LossName | None = None
    """By default `log_loss` for classes and `squared_error` for numbers. `poisson` needs y of 0 or more."""
    quantile: float = Field(0.5, ge=0.001, le=0.999)
    """The quantile that the `quantile` loss aims at."""
    trees: int = Field(100, ge=1, le=2000)
    """The number of rounds. With more than two classes, a round grows a tree for each."""
    max_depth: int = Field(4, ge=1, le=8)
    """The most splits between the root and a leaf."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    """The share of each tree's step that is taken."""
    row_share: float = Field(0.8, ge=0.01, le=1)
    """The share of the rows that each round draws."""
    feature_share: float = Field(0.8, ge=0.01, le=1)
    """The share of the features that each tree draws."""
    l2: float = Field(1, ge=0.001, le=1e6)
    """Shrinks each leaf as if it also held this many rows that need no correction."""
    min_leaf: int = Field(3, ge=1, le=10_000)
    """The fewest rows in a leaf. A row whose class is already predicted well counts for less."""

    def loss_for(self, task: Task) -> LossName:
        return self.loss or ("log_loss" if task == "classification" else "squared_error")

    def fault(self, task: Task) -> str | None:
        if (self.loss_for(task) == "log_loss") != (task == "classification"):
            return f"params.loss: {self.loss} is not a loss for {task}"
        if "quantile" in self.model_fields_set and self.loss != "quantile":
            return "params.quantile: it takes effect only if loss is quantile"
        return None


def check_counts(y: Array) -> None:
    if y.min() < 0:
        raise ValueError("the poisson loss needs y of 0 or more, but the training rows have a negative one")


class SquaredError:
    """Scores are (rows, outputs), and so are a loss's negative gradient and its curvature."""

    def start(self, y: Array, weight: Array) -> Array:
        return np.average(y, weights=weight, keepdims=True)

    def pulls(self, scores: Array, y: Array) -> tuple[Array, Array]:
        return y[:, None] - scores, np.ones_like(scores)

    def steps(self, slope: Array, mass: Array, leaves: Array, residuals: Array, weight: Array) -> Array:
        """Each leaf's value, given its summed gradient and curvature, and the rows that it holds."""
        return slope / mass

    def each(self, scores: Array, y: Array) -> Array:
        return (y - scores[:, 0]) ** 2

    def answers(self, scores: Array) -> Array:
        return scores


class Quantile(SquaredError):
    def __init__(self, level: float) -> None:
        self._level = level

    def start(self, y: Array, weight: Array) -> Array:
        return np.quantile(y, [self._level], weights=weight, method="inverted_cdf")

    def pulls(self, scores: Array, y: Array) -> tuple[Array, Array]:
        residuals = y[:, None] - scores
        return (self._level - (residuals < 0)) * (residuals != 0), np.ones_like(scores)

    def steps(self, slope: Array, mass: Array, leaves: Array, residuals: Array, weight: Array) -> Array:
        """The gradient has no size to go by, so a leaf takes the quantile of its residuals."""
        order = np.lexsort((residuals, leaves))
        held = np.bincount(leaves, weight, len(mass))
        at = np.searchsorted(weight[order].cumsum(), held.cumsum() - (1 - self._level) * held)
        return residuals[order[np.minimum(at, len(order) - 1)]] * held / mass

    def each(self, scores: Array, y: Array) -> Array:
        return self.pulls(scores, y)[0][:, 0] * (y - scores[:, 0])


class Poisson(SquaredError):
    def start(self, y: Array, weight: Array) -> Array:
        self._mean = max(np.average(y, weights=weight), 1e-100)
        return np.log([self._mean])

    def pulls(self, scores: Array, y: Array) -> tuple[Array, Array]:
        check_counts(y)
        # In units of the mean, so that `l2` and `min_leaf` count rows whatever the unit of y.
        rate = self.answers(scores) / self._mean
        return y[:, None] / self._mean - rate, rate

    def steps(self, slope: Array, mass: Array, leaves: Array, residuals: Array, weight: Array) -> Array:
        return np.log(np.maximum(1 + slope / mass, 0.01))  # the exact step: Newton's overshoots upward

    def each(self, scores: Array, y: Array) -> Array:
        return self.answers(scores)[:, 0] - y * scores[:, 0]

    def answers(self, scores: Array) -> Array:
        return np.exp(np.minimum(scores, 700))


class LogLoss(SquaredError):
    """Two classes have one score, that of the second."""

    def __init__(self, classes: int) -> None:
        self._classes = classes
        self._scored = slice(classes == 2, None)

    def start(self, y: Array, weight: Array) -> Array:
        logs = np.log(np.bincount(y.astype(np.intp), weight, self._classes) + 0.01)
        return (logs - logs[0])[self._scored]

    def pulls(self, scores: Array, y: Array) -> tuple[Array, Array]:
        # Times four, so that a row that could go either way counts as one.
        chances = self._chances(scores)
        slope = (y[:, None] == np.arange(self._classes)[self._scored]) - chances
        return 4 * slope, 4 * chances * (1 - chances)

    def steps(self, slope: Array, mass: Array, leaves: Array, residuals: Array, weight: Array) -> Array:
        return np.clip(slope / mass, -8, 8)

    def each(self, scores: Array, y: Array) -> Array:
        return -np.log(self.answers(scores)[np.arange(len(y)), y.astype(np.intp)] + 1e-15)

    def answers(self, scores: Array) -> Array:
        return self._chances(np.hstack([-scores, scores]) if self._classes == 2 else scores)

    def _chances(self, scores: Array) -> Array:
        """Of the classes that these scores stand for."""
        return 1 / (1 + np.exp(np.minimum(-scores, 700))) if self._classes == 2 else softmax(scores)


def loss_of(params: BoostingParams, task: Task, classes: int) -> SquaredError:
    match params.loss_for(task):
        case "log_loss":
            return LogLoss(classes)
        case "poisson":
            return Poisson()
        case "quantile" | "absolute_error":
            return Quantile(params.quantile)
    return SquaredError()

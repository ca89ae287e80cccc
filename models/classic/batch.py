"""What members that are fitted on a whole table have in common."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from driftline.models.arrays import Array
from driftline.models.kinds import Task
from driftline.models.members.base import Member, Table
from driftline.models.members.scaling import Scaler

SLICE = 4096


class BatchMember(Member):
    """Gives `_fit` a problem that any library can take, and settles the trivial ones itself.

    Inputs are scaled and complete. Classes are numbered without gaps, numbers are standardised,
    and weights are positive with a mean of one.
    """

    one_hot = True
    knee = 3.0

    @property
    def classifies(self) -> bool:
        return self.setup.task == "classification"

    @property
    def centred(self) -> bool:
        """False for a loss that needs the target's own zero."""
        return True

    def fit(self, table: Table) -> None:
        table = self._training_rows(weighed(table))
        self._columns = len(table.columns)
        self._scaler = Scaler(table, self.one_hot, self.knee)
        x, weight = self._scaler.transform(table.x), table.weight / table.weight.mean()
        y: Array
        if self.classifies:
            self._classes, y = np.unique(table.y.astype(np.intp), return_inverse=True)
            self._prior = np.bincount(y, weight) / len(y)
        else:
            self._shift = float(np.median(table.y)) if self.centred else 0.0
            self._scale = typical_size(table.y - self._shift)
            y = (table.y - self._shift) / self._scale
            self._prior = np.average(y, weights=weight, keepdims=True)
        self._trivial = bool((y == y[0]).all() or (x == x[0]).all())
        if not self._trivial:
            self._fit(x, y, weight)

    def predict(self, table: Table) -> Array:
        if self._trivial or not len(table):
            answers = np.tile(self._prior, (len(table), 1))
        else:
            answers = in_slices(lambda x: self._predict(self._scaler.transform(x)), table.x)
        return self._in_terms_of(table, answers)

    def _in_terms_of(self, table: Table, answers: Array) -> Array:
        """From the fit's classes or standardised numbers to the table's."""
        if not self.classifies:
            return answers.astype(np.float64, copy=False).reshape(-1, 1) * self._scale + self._shift
        spread = np.zeros((len(table), table.outputs))
        spread[:, self._classes] = answers
        return spread

    def importances(self) -> Array | None:
        shares = None if self._trivial else self._importances()
        return None if shares is None else np.bincount(self._scaler.sources, shares, self._columns)

    def _training_rows(self, table: Table) -> Table:
        return table

    def _fit(self, x: Array, y: Array, weight: Array) -> None:
        raise NotImplementedError

    def _predict(self, x: Array) -> Array:
        """(rows, classes of the fit), or the numbers."""
        raise NotImplementedError

    def _importances(self) -> Array | None:
        """A share for each column of the scaled inputs."""
        return None


def in_slices(answer: Callable[[Array], Array], x: Array) -> Array:
    """Answer many rows in parts, as the work for each row may take far more memory than the row."""
    if len(x) <= SLICE:
        return answer(x)
    return np.concatenate([answer(x[at : at + SLICE]) for at in range(0, len(x), SLICE)])


def weighed(table: Table) -> Table:
    """The rows that count. If none does they count alike, since a member must have an answer."""
    counts = table.weight > 0
    if counts.all():
        return table
    return table.take(counts) if counts.any() else replace(table, weight=np.ones(len(table)))


def typical_size(values: Array) -> float:
    """The median size of the values that are not zero, which one wild value does not move."""
    sizes = np.abs(values[values != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def out_of_bag_score(total: Array, count: Array, y: Array, weight: Array, task: Task) -> float | None:
    """Accuracy or R², from the sum and the count, (rows, 1), of each row's out-of-bag answers."""
    scored = count[:, 0] > 0
    said, y, weight = total[scored] / count[scored], y[scored], weight[scored]
    if not len(y):
        return None
    if task == "classification":
        return float(np.average(said.argmax(axis=1) == y, weights=weight))
    variance = np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)
    return float(1 - np.average((y - said[:, 0]) ** 2, weights=weight) / variance) if variance > 0 else None

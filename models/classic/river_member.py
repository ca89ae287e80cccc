"""A river model as a member."""

import math
import random
from typing import Any

import numpy as np

from driftline.models.arrays import Array
from driftline.models.members.base import Member, Table

MOST_REPEATS = 10


class RiverMember(Member):
    """Feeds rows to a river model as dicts, one at a time."""

    online = True
    takes_weights = False  # whether the model's `learn_one` heeds `w`

    def fit(self, table: Table) -> None:
        self.fit_answering(table, np.zeros(len(table), bool))

    def fit_answering(self, table: Table, asked: Array) -> Array:
        """Implements `table.training.OnePass`."""
        self._model = self._make()
        self._random = random.Random(self.setup.seed)
        self._weight_total, self._rows = 0.0, 0
        return self._go_through(table, asked)

    def predict(self, table: Table) -> Array:
        labels = self._labels(table)
        return np.array([self._answer(x, labels) for x in self._features(table)]).reshape(-1, table.outputs)

    def learn(self, table: Table) -> Array:
        return self._go_through(table, np.ones(len(table), bool))

    def _go_through(self, table: Table, asked: Array) -> Array:
        labels, answers = self._labels(table), np.full((len(table), table.outputs), np.nan)
        y = table.y.tolist()
        if self.setup.task == "classification":
            y = [labels[int(code)] for code in y]
        rows = zip(self._features(table), y, table.weight.tolist(), strict=True)
        for at, (x, label, weight) in enumerate(rows):
            if asked[at]:
                answers[at] = self._answer(x, labels)
            self._learn_one(x, label, weight)
        return answers

    def _make(self) -> Any:
        raise NotImplementedError

    def _features(self, table: Table) -> list[dict[Any, Any]]:
        raise NotImplementedError

    def _labels(self, table: Table) -> list[Any]:
        """What the model calls each class."""
        return list(range(table.outputs))

    def _probabilities(self, x: dict[Any, Any]) -> dict[Any, float]:
        return self._model.predict_proba_one(x)

    def _answer(self, x: dict[Any, Any], labels: list[Any]) -> list[float]:
        if self.setup.task != "classification":
            number = self._model.predict_one(x)
            return [math.nan if number is None else float(number)]
        said = self._probabilities(x)
        chances = [said.get(label, 0.0) for label in labels]
        total = sum(chances) or math.nan
        return [chance / total for chance in chances]

    def _learn_one(self, x: dict[Any, Any], y: Any, weight: float) -> None:
        if weight <= 0:
            return
        self._rows += 1
        self._weight_total += weight
        share = weight * self._rows / self._weight_total
        if self.takes_weights:
            self._model.learn_one(x, y, w=share)
            return
        for _ in range(min(int(share + self._random.random()), MOST_REPEATS)):
            self._model.learn_one(x, y)

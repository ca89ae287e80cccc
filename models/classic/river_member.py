"""A river model as a member."""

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
        self._model = self._make()
        self._random = random.Random(self.setup.seed)
        self._weight_total, self._rows = 0.0, 0
        for row in self._labelled(table):
            self._learn_one(*row)

    def predict(self, table: Table) -> Array:
        answers = np.zeros((len(table), table.outputs))
        for answer, x in zip(answers, self._features(table), strict=True):
            self._answer(x, answer)
        return answers

    def learn(self, table: Table) -> Array:
        answers = np.zeros((len(table), table.outputs))
        for answer, (x, y, weight) in zip(answers, self._labelled(table), strict=True):
            self._answer(x, answer)
            self._learn_one(x, y, weight)
        return answers

    def _make(self) -> Any:
        raise NotImplementedError

    def _features(self, table: Table) -> list[dict[Any, Any]]:
        raise NotImplementedError

    def _labelled(self, table: Table) -> list[tuple[dict[Any, Any], Any, float]]:
        y = table.y.astype(int) if self.setup.task == "classification" else table.y
        return list(zip(self._features(table), y.tolist(), table.weight.tolist(), strict=True))

    def _answer(self, x: dict[Any, Any], answer: Array) -> None:
        if self.setup.task == "classification":
            for code, probability in self._probabilities(x).items():
                answer[code] = probability
            answer /= answer.sum() or np.nan
        else:
            number = self._model.predict_one(x) if self._rows else None
            answer[0] = np.nan if number is None else number

    def _probabilities(self, x: dict[Any, Any]) -> dict[int, float]:
        return self._model.predict_proba_one(x) if self._rows else {}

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

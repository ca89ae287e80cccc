"""Log loss, precision, recall and the area under the precision-recall curve, in bounded memory."""

from typing import Any

import numpy as np

from driftline.models.arrays import Array, grown, kernel

BINS = 256
LOGIT_RANGE = 12.0
LEAST_PROBABILITY = 1e-6


@kernel
def _count(
    truth: Array, point: Array, weight: Array, probabilities: Array, curves: Array, counts: Array
) -> tuple[float, float]:
    loss, total = 0.0, 0.0
    for row in range(len(truth)):
        if np.isnan(point[row]):
            continue
        actual, answer = int(truth[row]), int(point[row])
        counts[actual, 0] += weight[row]
        counts[answer, 1] += weight[row]
        counts[actual, 2] += weight[row] * (actual == answer)
        total += weight[row]
        for label in range(len(curves)):
            p = probabilities[row, label] if label < probabilities.shape[1] else 0.0
            p = min(p, 1 - LEAST_PROBABILITY) if p > LEAST_PROBABILITY else LEAST_PROBABILITY
            position = (np.log(p / (1 - p)) + LOGIT_RANGE) / (2 * LOGIT_RANGE) * BINS
            curves[label, int(label == actual), min(max(int(position), 0), BINS - 1)] += weight[row]
            if label == actual:
                loss -= weight[row] * np.log(p)
    return loss, total


class ClassScores:
    """Per class, histograms of the probability given to rows that were and were not of it."""

    def __init__(self) -> None:
        self._curves = np.zeros((0, 2, BINS))
        self._counts = np.zeros((0, 3))  # actual, answered, both
        self._loss = np.zeros(2)

    def add(self, rows: Array, probabilities: Array, sign: int) -> None:
        """Count scoreboard rows, or take them back with a `sign` of -1."""
        if len(rows):
            self._widen(max(int(rows["truth"].max()) + 1, probabilities.shape[1]))
            truth, point, weight = rows["truth"].copy(), rows["point"].copy(), sign * rows["weight"]
            self._loss += _count(truth, point, weight, probabilities, self._curves, self._counts)

    def log_loss(self) -> float | None:
        return _ratio(*self._loss)

    def by_class(self, classes: int) -> list[dict[str, Any]]:
        self._widen(classes)
        return [
            {
                "rows": float(actual),
                "precision": _ratio(both, answered),
                "recall": _ratio(both, actual),
                "average_precision": _average_precision(curve),
            }
            for (actual, answered, both), curve in zip(self._counts[:classes], self._curves, strict=False)
        ]

    def _widen(self, classes: int) -> None:
        known = len(self._curves)
        self._curves, self._counts = grown(self._curves, classes), grown(self._counts, classes)
        self._curves[known:, 0, 0] = self._loss[1]  # earlier rows gave a new class no chance


def _average_precision(curve: Array) -> float | None:
    negatives, positives = curve[:, ::-1]
    precision = positives.cumsum() / np.maximum((positives + negatives).cumsum(), 1e-12)
    return _ratio(precision @ positives, positives.sum())


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 1e-9 else None

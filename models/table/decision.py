"""From class probabilities to the class that is answered."""

import numpy as np

from driftline.models.arrays import Array
from driftline.models.rows import Label, label_name
from driftline.models.settings import Settings


def decide(probabilities: Array, labels: list[Label], settings: Settings) -> Array:
    """(rows,) the position of the likeliest class, or of the one that thresholds or costs call for."""
    if not (settings.threshold or settings.costs):
        return probabilities.argmax(axis=1).astype(np.float64)
    places = {label_name(label): at for at, label in enumerate(labels[: probabilities.shape[1]])}
    if settings.costs:
        costs = 1 - np.eye(probabilities.shape[1])
        for truth, answers in settings.costs.items():
            for answer, cost in answers.items():
                if truth in places and answer in places:
                    costs[places[truth], places[answer]] = cost
        return np.einsum("rt,ta->ra", probabilities, costs).argmin(axis=1).astype(np.float64)
    # A class at its threshold beats all others, and one below it loses to those that have none.
    scores = probabilities.copy()
    for name, threshold in (settings.threshold or {}).items():
        if name in places:
            ratio = probabilities[:, places[name]] / threshold
            scores[:, places[name]] = np.where(ratio >= 1, 1 + ratio, ratio - 2)
    return scores.argmax(axis=1).astype(np.float64)

"""`Ensemble.predict` beside scikit-learn's forest, on the very same trees and one core.

The library is timed from raw rows to labels. scikit-learn is handed its rows ready scaled.
"""

import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from driftline.models import Ensemble
from driftline.models.classic.flat_trees import FlatTrees
from driftline.models.kinds import Task

TRAINING_ROWS = 5000


def seconds(predict: Callable[[Any], Any], x: Any) -> float:
    """The median CPU time of a call."""
    times = []
    for _ in range(200 if len(x) == 1 else 7):
        start = time.process_time()
        predict(x)
        times.append(time.process_time() - start)
    return float(np.median(times))


def twins(task: Task, x: Any, y: Any, rows: Any) -> tuple[Ensemble, Any, Any]:
    """An ensemble of one forest, scikit-learn's forest of those trees, and `rows` as the trees see them."""
    peer = RandomForestClassifier if task == "classification" else RandomForestRegressor
    # The member keeps only flat copies of its trees, so the forest is caught as it is grown.
    with patch.object(peer, "fit", autospec=True, side_effect=peer.fit) as fit:
        ensemble = Ensemble(task, ["random_forest"], aggregator="mean").fit(x, y)
    with patch.object(FlatTrees, "total", autospec=True, side_effect=FlatTrees.total) as total:
        ours = ensemble.predict(rows)
    forest, scaled = fit.call_args.args[0], np.vstack([call.args[1] for call in total.call_args_list])
    # The forest answers in the member's own class codes, or its own unit.
    if abs(np.corrcoef(ours, forest.predict(scaled))[0, 1]) < 1 - 1e-9:
        raise AssertionError("The two forests disagree.")
    return ensemble, forest, scaled


def main() -> None:
    x, labels = make_classification(TRAINING_ROWS + 10_000, 20, n_informative=10, random_state=0)
    targets: dict[Task, Any] = {
        "classification": labels,
        "regression": x[:, :5].sum(axis=1) + np.sin(x[:, 5]),
    }
    rows = x[TRAINING_ROWS:]
    print("| task | rows | driftline, ms | scikit-learn, ms | times as fast |\n|---|---|---|---|---|")
    for task, y in targets.items():
        ensemble, forest, scaled = twins(task, x[:TRAINING_ROWS], y[:TRAINING_ROWS], rows)
        for size in (1, len(rows)):
            ours, theirs = seconds(ensemble.predict, rows[:size]), seconds(forest.predict, scaled[:size])
            print(f"| {task} | {size:,} | {ours * 1e3:.3f} | {theirs * 1e3:.3f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()

"""`Ensemble.predict` beside scikit-learn's forest, on the very same trees and one core.

The library is timed from raw rows to labels. scikit-learn is handed its rows ready scaled.
"""

import argparse
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks.report import table
from benchmarks.timing import cpu_ms
from driftline.models import Ensemble
from driftline.models.classic.flat_trees import FlatTrees
from driftline.models.kinds import Task

TRAINING_ROWS = 5000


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
    argparse.ArgumentParser(description=__doc__).parse_args()
    x, labels = make_classification(TRAINING_ROWS + 10_000, 20, n_informative=10, random_state=0)
    targets: dict[Task, Any] = {
        "classification": labels,
        "regression": x[:, :5].sum(axis=1) + np.sin(x[:, 5]),
    }
    rows, figures = x[TRAINING_ROWS:], []
    for task, y in targets.items():
        ensemble, forest, scaled = twins(task, x[:TRAINING_ROWS], y[:TRAINING_ROWS], rows)
        for size, times in ((1, 200), (len(rows), 7)):
            ours = cpu_ms(partial(ensemble.predict, rows[:size]), times)
            theirs = cpu_ms(partial(forest.predict, scaled[:size]), times)
            figures.append([task, f"{size:,}", ours, theirs, theirs / ours])
    table(["task", "rows", "driftline, ms", "scikit-learn, ms", "times as fast"], figures)


if __name__ == "__main__":
    main()

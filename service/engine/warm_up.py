"""Loading every kernel before the service is ready, so that no request waits for numba."""

from functools import cache
from types import SimpleNamespace

import numpy as np
from threadpoolctl import threadpool_limits

from driftline.models.blocks import BLOCK
from driftline.models.classic.flat_trees import FlatTrees
from driftline.models.kinds import Spec
from driftline.models.live import LEARNERS, LiveEnsemble
from driftline.models.predictions import Query
from driftline.models.release import code_version
from driftline.models.rows import Rows
from driftline.models.settings import Settings
from driftline.service.store.checkpoints import release

# Early rows are costly, so only one task goes on to the end of a block, where all tasks run the same kernels.
_ROWS = {"classification": BLOCK + 4, "regression": 12, "forecast": 12}


@cache
def warm_up() -> None:
    """Each task's default recipe learns a few rows and answers."""
    threadpool_limits(1)  # for good: sums must not depend on a machine's cores, nor threads spin on them
    release(), code_version()  # of the files that were imported, whatever an upgrade does to them later
    for task in LEARNERS:
        steps = np.arange(size := _ROWS[task], dtype=np.float64)
        wave, times = np.sin(steps), 1.7e9 + 3600 * steps
        y = (wave > 0).tolist() if task == "classification" else wave
        rows = Rows(size, {"a": np.cos(steps), "b": ["on", "off"] * (size // 2)}, y, times, dated=True)
        ensemble = LiveEnsemble(Settings(task=task))
        ensemble.learn(rows.take(slice(0, -2)))
        levels = () if task == "classification" else (80.0,)
        ensemble.predict(Query(rows.take(slice(-2, None)), levels=levels, explain=True, remember=True))
        ensemble.metrics()
        ensemble.learner.importances(None)
        if task == "forecast":
            ensemble.predict(Query(horizon=2, levels=levels))
    _other_kinds(Rows(4, {"a": steps[:4]}, wave[:4]))


def _other_kinds(rows: Rows) -> None:
    """The kinds of table member and aggregator that have kernels of their own."""
    members = [Spec(kind="knn"), Spec(kind="gradient_boosting", params={"trees": 1})]
    ensemble = LiveEnsemble(Settings(task="regression", members=members, aggregator=Spec(kind="weighted")))
    ensemble.learn(rows)
    ensemble.predict(Query(rows, explain=True))
    # A tree of one leaf, written out since importing scikit-learn would slow every start.
    none = np.array([-1])
    nodes = {"children_left": none, "children_right": none, "feature": none, "threshold": np.zeros(1)}
    leaf = SimpleNamespace(node_count=1, value=np.zeros((1, 1, 1)), **nodes)
    FlatTrees([SimpleNamespace(tree_=leaf)]).total(np.zeros((1, 1), np.float32))

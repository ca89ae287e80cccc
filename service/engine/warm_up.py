"""Loading every kernel before the service is ready, so that no request waits for numba."""

from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from driftline.models.live import LEARNERS, LiveEnsemble
from driftline.models.predictions import Query
from driftline.models.rows import Rows
from driftline.models.settings import Settings
from driftline.service.store.checkpoints import release

_ROWS = 130


@cache
def warm_up() -> None:
    """Each task's default recipe learns a few rows and answers."""
    threadpool_limits(1)  # for good: sums must not depend on a machine's cores, nor threads spin on them
    release()
    steps = np.arange(_ROWS, dtype=np.float64)
    wave, times = np.sin(steps), 1.7e9 + 3600 * steps
    for task in LEARNERS:
        y = (wave > 0).tolist() if task == "classification" else wave
        rows = Rows(_ROWS, {"a": np.cos(steps), "b": ["on", "off"] * (_ROWS // 2)}, y, times, dated=True)
        ensemble = LiveEnsemble(Settings(task=task))
        ensemble.learn(rows.take(slice(0, -2)))
        levels = () if task == "classification" else (80.0,)
        ensemble.predict(Query(rows.take(slice(-2, None)), levels=levels, explain=True, remember=True))
        ensemble.metrics()
        if task == "forecast":
            ensemble.predict(Query(horizon=2, levels=levels))

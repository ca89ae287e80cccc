"""Learn a file's series and say what comes next."""

from dataclasses import replace

import numpy as np

from driftline.models.errors import InvalidInput
from driftline.models.live import LiveEnsemble, check_settings
from driftline.models.predictions import Predictions, Query
from driftline.service.analysis.study import Study, stretches
from driftline.service.progress import Progress

_USUAL_HORIZON = 12


def forecast(
    study: Study, horizon: int | None, levels: tuple[float, ...], progress: Progress
) -> tuple[LiveEnsemble, Predictions]:
    """Where there are features, the file's future rows are forecast. Else the horizon is, or one season."""
    rows = study.rows
    if rows.x and not study.future.size:
        raise InvalidInput(
            "With `known=`, end the file with the rows to forecast: times, known values, and no target."
        )
    ensemble = LiveEnsemble(check_settings(study.settings))
    for stretch in stretches(0, rows.size):
        ensemble.learn(rows.take(stretch))
        progress("Learning", stretch.stop, rows.size)
    if rows.x:
        future = replace(study.future, y=None)
        if horizon:
            times = np.asarray(future.ts)
            future = future.take(np.flatnonzero(np.isin(times, np.unique(times)[:horizon])))
        return ensemble, ensemble.predict(Query(future, levels=levels))
    horizon = horizon or min(ensemble.learner.inferred().get("seasons") or [_USUAL_HORIZON])
    return ensemble, ensemble.predict(Query(horizon=horizon, levels=levels))

"""What a user would run on a stream of labelled rows instead.

Each peer takes `known`: for each row, how many rows' labels have come when it is predicted. It gives
a number for each row, or (rows, classes) probabilities with the classes in sorted order.
"""

from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from river import forest

from benchmarks.streams import Stream
from driftline.models.arrays import Array

Peer = Callable[[Stream, Array], Array]
LAGS = 3
WINDOW = 10_000


def labels_known(rows: int, step: int = 1, delay: int = 0) -> Array:
    """Rows are predicted `step` at a time, and the labels of the last `delay` before them have not come."""
    return np.maximum(np.arange(rows) // step * step - delay, 0)


def target(stream: Stream) -> Array:
    """The numbers, or each label's place among the sorted classes."""
    y = stream.frame["y"]
    return pd.factorize(y, sort=True)[0] if stream.task == "classification" else y.to_numpy(float)


def last_label(stream: Stream, known: Array) -> Array:
    last = np.nan_to_num(_lags(stream, known)[:, 0])
    return np.eye(target(stream).max() + 1)[last.astype(int)] if stream.task == "classification" else last


def river_forest(stream: Stream, known: Array) -> Array:
    """river's adaptive random forest of ten trees."""
    rows, y = [river_features(x) for x in _features(stream).to_dict("records")], target(stream).tolist()
    model, said, learned = new_forest(stream.task), _blank(stream), 0
    for at, x in enumerate(rows):
        for row in range(learned, known[at]):
            model.learn_one(rows[row], y[row])
        learned = known[at]
        if stream.task == "regression":
            said[at] = model.predict_one(x)
            continue
        for label, probability in model.predict_proba_one(x).items():
            said[at, label] = probability
    return said


def new_forest(task: str) -> Any:
    return (forest.ARFRegressor if task == "regression" else forest.ARFClassifier)(n_models=10, seed=0)


def river_features(x: dict[Any, Any]) -> dict[str, float]:
    """A category is one-hot, and what is missing is left out."""
    text = {f"{name}:{value}": 1.0 for name, value in x.items() if isinstance(value, str)}
    return text | {
        name: value for name, value in x.items() if isinstance(value, int | float) and value == value
    }


def lightgbm_refit(stream: Stream, known: Array, *, lags: bool = False, **params: Any) -> Array:
    """Fitted to the latest 10,000 labels: after each 100 up to 2,000, then after each 500."""
    frame, y, said = _features(stream), target(stream), _blank(stream)
    categories = [at for at, name in enumerate(frame) if not pd.api.types.is_numeric_dtype(frame[name])]
    columns = [
        pd.factorize(frame[name])[0] if at in categories else frame[name].to_numpy(float)
        for at, name in enumerate(frame)
    ]
    x = np.column_stack([*columns, *(_lags(stream, known).T if lags else [])])
    params = {"n_jobs": 1, "verbose": -1, "random_state": 0, **params}
    fitted_at = np.where(known < 2000, known // 100 * 100, known // 500 * 500)
    for stop in np.unique(fitted_at[fitted_at > 0]):
        past, served = slice(max(stop - WINDOW, 0), stop), np.flatnonzero(fitted_at == stop)
        if stream.task == "regression":
            model = lightgbm.LGBMRegressor(**params).fit(x[past], y[past], categorical_feature=categories)
            said[served] = model.predict(x[served])
        elif np.ptp(y[past]) == 0:
            said[served, y[stop - 1]] = 1
        else:
            model = lightgbm.LGBMClassifier(**params).fit(x[past], y[past], categorical_feature=categories)
            said[np.ix_(served, model.classes_)] = model.predict_proba(x[served])
    return said


def _blank(stream: Stream) -> Array:
    rows = len(stream.frame)
    return np.zeros((rows, target(stream).max() + 1) if stream.task == "classification" else rows)


def _features(stream: Stream) -> pd.DataFrame:
    """The stream's own, its series and its calendar."""
    frame = stream.frame.drop(columns=["y", "ts"], errors="ignore")
    if "ts" not in stream.frame:
        return frame
    when = stream.frame["ts"].dt
    return frame.assign(
        ts_hour=when.hour + when.minute / 60, ts_weekday=when.day_of_week, ts_day=when.day_of_year
    )


def _lags(stream: Stream, known: Array) -> Array:
    """(rows, LAGS): the latest labels of each row's series that have come, newest first."""
    y = target(stream)
    lags = np.full((len(y), LAGS), np.nan)
    for rows in stream.frame.groupby(stream.frame.get("series", np.zeros(len(y)))).indices.values():
        places = np.searchsorted(rows, known[rows])[:, None] - np.arange(1, LAGS + 1)
        lags[rows] = np.where(places >= 0, y[rows][np.maximum(places, 0)], np.nan)
    return lags

"""What an ensemble is measured against: the last known label, and a model that is trained once.

`known[i]` is how many rows' labels had come when row i was predicted, so it is at most i.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from driftline.models.arrays import Array
from driftline.models.rows import Rows

_MOST_CATEGORIES = 250
_MOST_TRAINING_ROWS = 100_000


def codes(values: Any) -> Array:
    """Labels or names as numbers in order of appearance, with NaN for missing."""
    found = pd.factorize(
        pd.Series([(type(value), value) if type(value) is bool else value for value in values], dtype=object)
    )[0]
    return np.where(found < 0, np.nan, found)


def latest_known(rows: Rows, known: Array) -> Array:
    """For each row, the latest row of its series whose label had come; -1 if there is none."""
    series = (
        np.nan_to_num(codes(rows.series), nan=-1).astype(np.int64)
        if rows.series
        else np.zeros(rows.size, np.int64)
    )
    order = np.argsort(series, kind="stable")
    before = np.searchsorted(series[order] * rows.size + order, series * rows.size + known) - 1
    return np.where((before >= 0) & (series[order[before]] == series), order[before], -1)


def last_value(rows: Rows, truth: Array, known: Array) -> Array:
    latest = latest_known(rows, known)
    return np.where(latest < 0, np.nan, truth[latest])


def trained_once(rows: Rows, truth: Array, known: Array, start: int, *, classes: bool) -> Array:
    """Gradient boosting, fitted to the labels that had come by row `start`, and its answers from there on.

    It goes on getting fresh inputs: the features and, with times, the calendar and the last known label.
    """
    fit = slice(max(known[start] - _MOST_TRAINING_ROWS, 0), known[start])
    columns = [(x, isinstance(x, list)) for x in [*rows.x.values(), rows.series] if x is not None]
    if rows.ts is not None:
        times, latest = np.asarray(rows.ts), latest_known(rows, known)
        columns += [
            (last_value(rows, truth, known), False),
            (np.where(latest < 0, np.nan, times - times[latest]), False),
        ]
        if rows.dated:
            moments = pd.to_datetime(times.astype("datetime64[s]"))
            columns += [(part, False) for part in (times % 86_400, moments.day_of_week, moments.day_of_year)]
    x = np.column_stack([codes(c) if named else np.asarray(c, float) for c, named in columns] or [truth * 0])
    named = np.array([named for _, named in columns] or [False])
    x[:, named] = np.minimum(x[:, named], _MOST_CATEGORIES)
    usable = ~np.isnan(x[fit]).all(axis=0)
    answers = np.full(rows.size, np.nan)
    if usable.any() and len(np.unique(truth[fit])) > 1:
        kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
        model = kind(categorical_features=named[usable], early_stopping=False, random_state=0)
        with threadpool_limits(1):  # on a busy machine, OpenMP's threads mostly wait for each other
            answers[start:] = model.fit(x[fit][:, usable], truth[fit]).predict(x[start:, usable])
    elif len(truth[fit]):
        answers[start:] = truth[fit][-1]
    return answers

"""Predictions as arrays and frames."""

from typing import TYPE_CHECKING, Any

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.predictions import Predictions
from driftline.models.rows import Label

if TYPE_CHECKING:
    import pandas as pd


def label_array(labels: list[Label]) -> Array:
    """Typed where all are of one type, as scikit-learn's metrics need."""
    return np.array(labels, None if len(set(map(type, labels))) == 1 else object)


def class_order(labels: list[Label]) -> list[int]:
    """The classes' positions, sorted by label as in scikit-learn."""
    return sorted(range(len(labels)), key=lambda at: (isinstance(labels[at], str), labels[at]))


def values(predictions: Predictions, point: Array) -> Array:
    """Labels or numbers; None or NaN where there is no answer."""
    if predictions.classes is None:
        return point
    if np.isnan(point).any() or not predictions.classes:
        return np.array(predictions.values(point), object)
    return label_array(predictions.classes)[point.astype(np.intp)]


def probabilities(predictions: Predictions, labels: list[Label]) -> Array:
    assert predictions.probabilities is not None
    return grown(predictions.probabilities, len(labels), axis=1)[:, class_order(labels)]


def forecast_frame(predictions: Predictions, dated: bool, zone: str | None) -> "pd.DataFrame":
    import pandas as pd

    times: Any = predictions.ts
    if dated:
        times = pd.to_datetime(np.round(times * 1e6).astype(np.int64), unit="us", utc=True).tz_convert(
            zone or "UTC"
        )
    columns = {"series": predictions.series, "step": predictions.step, "ts": times, "y": predictions.point}
    if not any(predictions.series or []):
        del columns["series"]
    for level, bounds in predictions.intervals.items():
        columns |= {f"lower_{level:g}": bounds[:, 0], f"upper_{level:g}": bounds[:, 1]}
    return pd.DataFrame(columns)

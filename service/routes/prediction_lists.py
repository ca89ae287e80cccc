"""Predictions, which the engine gives as columns, as the JSON list that users get."""

from itertools import repeat
from typing import Any

import msgspec
import numpy as np
from pydantic import BaseModel, ConfigDict

from driftline.models.arrays import Array
from driftline.models.columns import plain
from driftline.models.predictions import Predictions
from driftline.models.rows import label_name
from driftline.models.times import spell_times
from driftline.service.web.bodies import off_loop
from driftline.service.web.documents import encode

PIECE_CELLS = 20_000  # bounds the objects that exist at once, and the time that the event loop is held
_WIDEST = np.finfo(np.float64).max * np.array([-1, 1])


class Vote(BaseModel):
    id: str
    kind: str
    weight: float | None
    y: float | bool | str | None


class Prediction(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    y: float | bool | str | None
    """The label or the number; null while there was nothing to say."""
    probabilities: dict[str, float] | None = None
    """For classes, by the label as JSON spells it."""
    intervals: dict[str, tuple[float, float]] | None = None
    """The lower and upper bound at each level that was asked for."""
    anomaly: bool | None = None
    """For a number that was observed: whether it lay far from this prediction."""
    series: str | None = None
    step: int | None = None
    """For a forecast, from 1."""
    ts: str | float | None = None
    members: list[Vote] | None = None
    """With `explain`."""


async def listed(predictions: Predictions, dated: bool = False, zone: str | None = None) -> Any:
    """A value that `encode` writes as a list of `Prediction`."""
    width = (
        2 + len(predictions.classes or ()) + 3 * len(predictions.intervals) + 4 * len(predictions.votes or ())
    )
    step = PIECE_CELLS // width + 1
    if len(predictions) <= step:
        return _objects(predictions, dated, zone)

    def in_pieces() -> msgspec.Raw:
        pieces = (predictions.take(slice(at, at + step)) for at in range(0, len(predictions), step))
        return msgspec.Raw(b"[%b]" % b",".join(encode(_objects(p, dated, zone))[1:-1] for p in pieces))

    return await off_loop(True, in_pieces)


def _answers(predictions: Predictions) -> list[dict[str, Any]]:
    answers, chances = predictions.values(), predictions.probabilities
    if chances is None:
        return [{"y": y} for y in answers]
    names = list(map(label_name, predictions.classes or ()))
    by_name = list(map(dict, map(zip, repeat(names), chances.tolist())))
    objects = [{"y": y, "probabilities": shares} for y, shares in zip(answers, by_name, strict=True)]
    for row, label in np.argwhere(np.isnan(chances)).tolist():  # a class that was not known yet
        del by_name[row][names[label]]
    for row in np.flatnonzero(np.isnan(predictions.point)).tolist():
        del objects[row]["probabilities"]
    return objects


def _objects(predictions: Predictions, dated: bool, zone: str | None) -> list[dict[str, Any]]:
    objects = _answers(predictions)

    def add(key: str, values: Any) -> None:
        for row, value in zip(objects, values, strict=True):
            row[key] = value

    if predictions.step is not None:
        add("series", predictions.series or [None] * len(objects))
        add("step", predictions.step.astype(np.int64).tolist())
    if predictions.ts is not None:
        add("ts", spell_times(predictions.ts, dated, zone))
    if predictions.intervals:
        levels = [str(plain(level)) for level in predictions.intervals]
        bounds = zip(*(_finite(pairs).tolist() for pairs in predictions.intervals.values()), strict=True)
        add("intervals", (dict(zip(levels, pairs, strict=True)) for pairs in bounds))
    if predictions.anomaly is not None:
        add("anomaly", (predictions.anomaly == 1).tolist())
    if predictions.votes is not None:
        add("members", ([] for _ in objects))
        for vote in predictions.votes:
            for row, weight, y in zip(
                objects, vote.weight.tolist(), predictions.values(vote.point), strict=True
            ):
                row["members"].append({"id": vote.id, "kind": vote.kind, "weight": weight, "y": y})
    return objects


def _finite(bounds: Array) -> Array:
    """A bound that overflowed is as far out as a number can be: JSON would make it null."""
    return np.where(np.isfinite(bounds), bounds, _WIDEST)

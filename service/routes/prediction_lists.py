"""Predictions, which the engine gives as columns, as the JSON list that users get."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import msgspec
import numpy as np
from pydantic import BaseModel, ConfigDict

from driftline.models.arrays import Array
from driftline.models.columns import plain
from driftline.models.predictions import Predictions
from driftline.models.rows import Label, label_name
from driftline.models.times import spell_times
from driftline.service.web.bodies import off_loop
from driftline.service.web.documents import encode

PIECE_CELLS = 20_000  # bounds the objects that exist at once, and the time that the event loop is held
_NULL = b"null"
_WIDEST = np.finfo(np.float64).max * np.array([-1, 1])

Cells = list[bytes]  # a column, with each value as JSON text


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


async def encoded(predictions: Predictions, dated: bool = False, zone: str | None = None) -> msgspec.Raw:
    """A list of `Prediction`, as JSON text."""
    width = (
        2 + len(predictions.classes or ()) + 3 * len(predictions.intervals) + 4 * len(predictions.votes or ())
    )
    step = PIECE_CELLS // width + 1
    if len(predictions) <= step:
        return msgspec.Raw(b"[%b]" % _objects(predictions, dated, zone))

    def in_pieces() -> msgspec.Raw:
        pieces = (predictions.take(slice(at, at + step)) for at in range(0, len(predictions), step))
        return msgspec.Raw(b"[%b]" % b",".join(_objects(piece, dated, zone) for piece in pieces))

    return await off_loop(True, in_pieces)


def _objects(predictions: Predictions, dated: bool, zone: str | None) -> bytes:
    """Whole columns are encoded and then dealt into a template, in a third of the time that dicts take."""
    if not (size := len(predictions)):
        return b""
    labels, keys = (None, []) if predictions.classes is None else _class_texts(*predictions.classes)
    columns, shares = [_answers(predictions.point, labels)], [b""] * size
    if (chances := predictions.probabilities) is not None:
        cells, width = _numbers(chances.ravel()), chances.shape[1]
        columns += [cells[at::width] for at in range(width)]
        if _NULL in cells or _NULL in columns[0]:  # classes that were not known yet, which come last
            known = ((chances == chances).sum(axis=1) * (predictions.point == predictions.point)).tolist()
            by_count = {count: _shares(keys[:count], width) for count in set(known)}
            shares = [by_count[count] for count in known]
        else:
            shares = [_shares(keys[:width], width)] * size
    rest = b""
    for text, *more in _other_fields(predictions, labels, dated, zone):
        rest += text
        columns += more
    template = b'{"y":%b' + (rest + b'},{"y":%b').join(shares) + rest + b"}"
    return template % tuple(chain.from_iterable(zip(*columns, strict=True)))


@lru_cache(64, typed=True)
def _class_texts(*classes: Label) -> tuple[Cells, list[bytes]]:
    """Each class as an answer, and as a part of the template for `probabilities`."""
    return list(map(encode, classes)), [_literal(label_name(label)) + b":%b" for label in classes]


def _shares(keys: list[bytes], width: int) -> bytes:
    text = b',"probabilities":{%b}' % b",".join(keys) if keys else b""
    return text + b"%.0b" * (width - len(keys))  # takes a value and writes none of it


def _other_fields(
    predictions: Predictions, labels: Cells | None, dated: bool, zone: str | None
) -> Iterator[tuple[bytes, *tuple[Cells, ...]]]:
    """Pieces of the template, each with the columns that fill it."""
    if predictions.step is not None:
        series = list(map(encode, predictions.series or [None] * len(predictions)))
        yield b',"series":%b,"step":%b', series, _numbers(predictions.step.astype(np.int64))
    if predictions.ts is not None:
        yield b',"ts":%b', list(map(encode, spell_times(predictions.ts, dated, zone)))
    if intervals := predictions.intervals:
        levels = b",".join(_literal(str(plain(level))) + b":[%b,%b]" for level in intervals)
        bounds = [_numbers(side) for pairs in intervals.values() for side in _finite(pairs).T]
        yield b',"intervals":{%b}' % levels, *bounds
    if predictions.anomaly is not None:
        yield b',"anomaly":%b', _numbers(predictions.anomaly == 1)
    if (votes := predictions.votes) is not None:
        member = b'{"id":%b,"kind":%b,"weight":%%b,"y":%%b}'
        members = b",".join(member % (_literal(vote.id), _literal(vote.kind)) for vote in votes)
        said = [cells for vote in votes for cells in (_numbers(vote.weight), _answers(vote.point, labels))]
        yield b',"members":[%b]' % members, *said


def _answers(points: Array, labels: Cells | None) -> Cells:
    if labels is None:
        return _numbers(points)
    return [labels[int(point)] if point == point else _NULL for point in points.tolist()]


def _numbers(column: Array) -> Cells:
    return encode(column.tolist())[1:-1].split(b",")


def _literal(text: str) -> bytes:
    return encode(text).replace(b"%", b"%%")


def _finite(bounds: Array) -> Array:
    """A bound that overflowed is as far out as a number can be: JSON would make it null."""
    return np.where(np.isfinite(bounds), bounds, _WIDEST)

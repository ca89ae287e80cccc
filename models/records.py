"""Rows as people write them, one dict each, turned into columns."""

from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from driftline.models.columns import BadRow, shown
from driftline.models.errors import LimitExceeded
from driftline.models.rows import Rows
from driftline.models.settings import Limits

ROW_KEYS = frozenset({"x", "y", "ts", "series", "id", "weight"})


def rows_from(records: Sequence[Any], limits: Limits) -> Rows:
    """Loose `Rows` from dicts such as `{"x": {"a": 1}, "y": 2}`. Values are checked on admission.

    >>> rows_from([{"x": {"a": 1}, "y": 2}, {"x": {"b": "on"}}], Limits()).x
    {'a': [1, None], 'b': [None, 'on']}
    """
    if len(records) == 1 and (rows := _single(records[0], limits)):
        return rows
    check_shape(len(records), 0, limits)
    _check_mappings(records, 'the row is {}, but must be an object such as {{"x": {{"a": 1}}, "y": 2}}')
    keys = set(chain.from_iterable(records))
    if not keys <= ROW_KEYS:
        at, key = next((at, key) for at, row in enumerate(records) for key in row if key not in ROW_KEYS)
        raise BadRow(
            at, f"the key {shown(key)} is not known: a row has x (the features), y, ts, series, id and weight"
        )
    columns: dict[str, Any] = {key: [row.get(key) for row in records] for key in keys}
    if "x" in columns:
        features: list[Any] = [{} if x is None else x for x in columns["x"]]
        _check_mappings(features, "x is {}, but must be an object of features by name")
        columns["x"] = _transposed(features, limits)
    return Rows(len(records), **columns)


def check_shape(rows: int, features: int, limits: Limits) -> None:
    """Refuse a table that is too large, before it is built."""
    if rows > limits.rows:
        raise LimitExceeded(f"The request has {rows:,} rows; the limit is {limits.rows:,}. Send it in parts.")
    if features > limits.features:
        raise LimitExceeded(
            f"There would be {features:,} features; the limit is {limits.features:,}. "
            'If names hold values, such as `user_17: 1`, send those as a category: `user: "17"`.'
        )
    if rows * features > limits.cells:
        raise LimitExceeded(
            f"The request has {rows:,} rows of {features:,} features; the limit is {limits.cells:,} cells. "
            "Send it in parts."
        )


def _single(record: Any, limits: Limits) -> Rows | None:
    """The usual request, of one sound row, in a third of the time."""
    if type(record) is not dict or type(x := record.get("x")) is not dict or not ROW_KEYS.issuperset(record):
        return None
    check_shape(1, len(x), limits)
    columns: dict[str, Any] = {key: [value] for key, value in record.items()}
    columns["x"] = {name: [value] for name, value in x.items()}
    return Rows(1, **columns)


def _check_mappings(values: Sequence[Any], fault: str) -> None:
    if not {dict}.issuperset(map(type, values)):
        for at, value in enumerate(values):
            if not isinstance(value, Mapping):
                raise BadRow(at, fault.format("null" if value is None else shown(value)))


def _transposed(features: list[Any], limits: Limits) -> dict[Any, list[Any]]:
    size, names = len(features), list(features[0])
    check_shape(size, len(names), limits)
    if len(names) > 1 and sum(map(len, features)) == size * len(names):
        try:
            cells = list(chain.from_iterable(map(itemgetter(*names), features)))
            return {name: cells[at :: len(names)] for at, name in enumerate(names)}
        except KeyError:
            pass
    names = list(dict.fromkeys(chain.from_iterable(features)))
    check_shape(size, len(names), limits)
    columns: dict[Any, list[Any]] = {name: [None] * size for name in names}
    for at, row in enumerate(features):
        for name, value in row.items():
            columns[name][at] = value
    return columns

"""Rows as `/observations` takes them, in batches of JSON."""

import math
import uuid
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from numbers import Real
from typing import Any

from driftline.models.errors import InvalidInput
from driftline.service.client.replies import Json
from driftline.service.client.transport import Transport, is_missing


def send_rows(
    transport: Transport, rows: Any, query: Json, batch_rows: int, *, learning: bool
) -> Iterator[Json]:
    """The reply to each batch. `rows` is one row, or an iterable that is read a batch at a time."""
    numbered, prefix = enumerate([rows] if isinstance(rows, Mapping) else rows), uuid.uuid4().hex
    path = "/observations" if learning else "/predict"
    while batch := list(islice(numbered, batch_rows)):
        sent = [
            _with_id(_checked(row, at), f"{prefix}-{at}") if learning else _checked(row, at)
            for at, row in batch
        ]
        repeatable = not learning or all(row.get("id") is not None for row in sent)
        yield transport.call("POST", path, json={"rows": sent}, params=query, repeatable=repeatable)


def _checked(row: Any, at: int) -> Mapping[str, Any]:
    """JSON has no infinity, so the service would get null and could not refuse it."""
    if not isinstance(row, Mapping) or not isinstance(x := {} if row.get("x") is None else row["x"], Mapping):
        raise InvalidInput(
            f'Row {at + 1} must be a dict such as {{"x": {{"a": 1}}, "y": 2}}, or send a frame.'
        )
    for name, value in chain(row.items(), x.items()):
        if isinstance(value, float | Real) and abs(value) == math.inf:
            raise InvalidInput(f"In row {at + 1}, {name} is not a finite number (a missing value is None).")
    return row


def _with_id(row: Mapping[str, Any], id: str) -> Mapping[str, Any]:
    """A row of nothing but `y` gets none: with an id, it would be the late label of another row."""
    said = [row.get("ts"), row.get("series"), *(row.get("x") or {}).values()]
    bare = all(map(is_missing, said))
    return row if bare or not (is_missing(row.get("id")) or row["id"] == "") else {**row, "id": id}

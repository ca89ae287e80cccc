"""A body whose rows all have the same keys, decoded straight to columns with no dict for each row.

What this cannot read is left to `documents.decode` and `rows_from`, which say what is wrong with it.
"""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from driftline.models.errors import LimitExceeded
from driftline.models.records import ROW_KEYS, check_shape
from driftline.models.rows import Rows
from driftline.models.settings import Limits
from driftline.service.web.documents import LONG_BYTES, decode_items, decode_keys, decode_value

LEAST_BYTES, LEAST_ROWS = 8192, 32  # with less, the work for each column outweighs what is saved
_PIECE_BYTES = 2**18
_EXACT = 2.0**53  # a larger whole number may be a code, of which a float would lose digits

_decode_start = json.JSONDecoder().raw_decode


def decode_alike(body: bytes, limits: Limits) -> dict[str, Any] | None:
    """The object that a body holds, with its `rows` as loose `Rows`."""
    if len(body) < LEAST_BYTES:
        return None
    try:
        parts = decode_keys(body)
        text = parts.pop("rows")
        first, length = _decode_start(str(memoryview(text)[1:_PIECE_BYTES], errors="ignore").lstrip())
        if (
            len(text) < LEAST_ROWS * length
            or not first.keys() <= ROW_KEYS
            or len(first["x"]) > limits.features
        ):
            return None
        features = tuple((name, type(value) in (int, float)) for name, value in first["x"].items())
        reader = _reader(tuple(sorted(first.keys() - {"x"})), features)
        rows = Rows.join([reader.read(piece) for piece in _pieces(text, reader.names, limits)])
        document = {key: decode_value(part) for key, part in parts.items()}
    except LimitExceeded:
        raise
    except (_Unlike, msgspec.MsgspecError, KeyError, AttributeError, TypeError, RecursionError, ValueError):
        return None
    check_shape(rows.size, len(rows.x), limits)
    return document | {"rows": rows}


class _Unlike(Exception):
    """The rows are sound, but not for this way."""


class _Reader:
    """Of rows with these keys, and with these features, each of which is a number or not."""

    def __init__(self, keys: tuple[str, ...], features: tuple[tuple[str, bool], ...]) -> None:
        self._keys, self.names = keys, [name for name, _ in features]
        self._numeric = [at for at, (_, is_number) in enumerate(features) if is_number]
        self._others = [at for at, (_, is_number) in enumerate(features) if not is_number]
        fields = [
            (f"f{at}", float | None if is_number else Any) for at, (_, is_number) in enumerate(features)
        ]
        names = {field: name for (field, _), name in zip(fields, self.names, strict=True)}
        exact: dict[str, Any] = {"forbid_unknown_fields": True, "gc": False}
        x = msgspec.defstruct("Features", fields, rename=names, **exact)
        row: Any = msgspec.defstruct("Row", [("x", x), *keys], **exact)
        self._decode = msgspec.json.Decoder(list[row]).decode

    def read(self, text: bytes | msgspec.Raw) -> Rows:
        records, width = self._decode(text), len(self.names)
        cells = list(chain.from_iterable(map(astuple, map(attrgetter("x"), records))))
        columns: dict[int, Any] = {at: cells[at::width] for at in self._others}
        for at in self._others:
            cells[at::width] = [0.0] * len(records)
        numbers = np.fromiter(cells, np.float64, len(cells)).reshape(len(records), width).T[self._numeric]
        if (abs(numbers) >= _EXACT).any():
            raise _Unlike
        columns.update(zip(self._numeric, numbers, strict=True))
        keys: dict[str, Any] = {key: list(map(attrgetter(key), records)) for key in self._keys}
        return Rows(len(records), {name: columns[at] for at, name in enumerate(self.names)}, **keys)


_reader = lru_cache(32)(_Reader)


def _pieces(text: msgspec.Raw, names: list[str], limits: Limits) -> Iterator[bytes | msgspec.Raw]:
    """A list of rows as shorter ones, so that other threads get their turn."""
    if len(text) < LONG_BYTES:
        yield text
        return
    rows = decode_items(text)
    check_shape(len(rows), len(names), limits)
    if list(decode_value(rows[-1])["x"]) != names:  # a struct is searched for each key that is out of order
        raise _Unlike
    step = max(len(rows) * _PIECE_BYTES // len(text), 64)
    for at in range(0, len(rows), step):
        yield b"[%b]" % b",".join(rows[at : at + step])

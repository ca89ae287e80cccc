"""A body whose rows all have the same keys, decoded straight to columns in half the time that dicts take.

This refuses nothing. Whatever it cannot read is left to `documents.decode` and `rows_from`, which say why.
"""

import json
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import astuple

from driftline.models.records import ROW_KEYS
from driftline.models.rows import Rows
from driftline.service.web.documents import LONG_BYTES, decode_keys, decode_value

LEAST_BYTES = 8192  # a shorter body is not worth it
MOST_FEATURES = 200  # a struct is searched for each key that is out of order
_FIRST_ROW_BYTES = 16_384

_decode_start = json.JSONDecoder().raw_decode


def decode_alike(body: bytes) -> dict[str, Any] | None:
    """The object that a body holds, with its `rows` as loose `Rows`."""
    if not LEAST_BYTES <= len(body) < LONG_BYTES:
        return None
    try:
        parts = decode_keys(body)
        text = parts.pop("rows")
        first, _ = _decode_start(str(memoryview(text)[1:_FIRST_ROW_BYTES], errors="ignore").lstrip())
        if not (first.keys() <= ROW_KEYS and len(names := tuple(first["x"].keys())) <= MOST_FEATURES):
            return None
        keys = tuple(sorted(first.keys() - {"x"}))
        records = _decoder(keys, names).decode(text)
        document = {key: decode_value(part) for key, part in parts.items()}
    except (ValueError, KeyError, AttributeError, RecursionError, msgspec.MsgspecError):
        return None
    cells = list(chain.from_iterable(map(astuple, map(attrgetter("x"), records))))
    x: dict[str, Any] = {name: cells[at :: len(names)] for at, name in enumerate(names)}
    columns: dict[str, Any] = {key: list(map(attrgetter(key), records)) for key in keys}
    return document | {"rows": Rows(len(records), x, **columns)}


@lru_cache(64)
def _decoder(keys: tuple[str, ...], names: tuple[str, ...]) -> msgspec.json.Decoder:
    fields = {f"feature{at}": name for at, name in enumerate(names)}
    exact: dict[str, Any] = {"forbid_unknown_fields": True, "gc": False}
    features = msgspec.defstruct("Features", list(fields), rename=fields, **exact)
    row: Any = msgspec.defstruct("Row", [("x", features), *keys], **exact)
    return msgspec.json.Decoder(list[row])

"""JSON in and out."""

import codecs
import json
import math
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from starlette.exceptions import HTTPException
from starlette.responses import Response

from driftline.models.columns import BadRow
from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.records import check_shape
from driftline.models.settings import Limits

MEDIA_TYPE = "application/json"
MAX_DEPTH = 32
LONG_BYTES = 2**20  # one call of a decoder would hold up other threads for too long
_CONTENT_TYPE = (b"content-type", MEDIA_TYPE.encode())

decode_value = msgspec.json.Decoder().decode
decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
# NaN and infinity are written as null.
encode = msgspec.json.Encoder(enc_hook=lambda value: np.asarray(value).item()).encode


class Reply(Response):
    media_type = MEDIA_TYPE

    def __init__(self, content: Any, status_code: int = 200) -> None:
        self.status_code, self.body, self.background = status_code, encode(content), None
        self.raw_headers = [(b"content-length", b"%d" % len(self.body)), _CONTENT_TYPE]


def decode(body: bytes, limits: Limits) -> dict[str, Any]:
    """The object that a body holds."""
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        document = decode_value(body) if len(body) < LONG_BYTES else _decode_long(body, limits)
    except RecursionError:
        raise _too_deep() from None
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise _diagnosis(body, error) from None
    if not isinstance(document, dict):
        raise InvalidInput(
            'The body must be a JSON object. A list of rows goes under a key: {"rows": [...]}.'
        )
    return document


def check_depth(document: Any) -> None:
    for _ in _leaves(document):
        pass


def _decode_long(body: bytes, limits: Limits) -> Any:
    """Row by row, since other threads cannot run during one call of the decoder."""
    try:
        parts = decode_keys(body)
        rows = decode_items(parts.pop("rows"))
    except (msgspec.ValidationError, KeyError):
        return decode_value(body)
    check_shape(len(rows), 0, limits)
    return {key: decode_value(part) for key, part in parts.items()} | {
        "rows": [decode_value(row) for row in rows]
    }


def _diagnosis(body: bytes, error: Exception) -> Exception:
    """The standard library reads NaN and Infinity and counts lines, so it can say where the fault is."""
    cause = str(error)
    try:
        for path, value in _leaves(json.loads(body.decode())):
            if isinstance(value, float) and not math.isfinite(value):
                fault = "is not a finite number (a missing value is null)"
                if len(path) > 2 and path[0] == "rows" and isinstance(path[1], int):
                    return BadRow(path[1], f"{_dotted(path[2:])} {fault}")
                return InvalidInput(f"In the body, {_dotted(path) or 'the value'} {fault}.")
    except RecursionError:
        return _too_deep()
    except UnicodeError:
        cause = "it is not UTF-8 text"
    except json.JSONDecodeError as fault:
        cause = f"{fault.msg} at line {fault.lineno}, column {fault.colno}"
    except ValueError:
        pass
    return HTTPException(400, f"The body is not valid JSON: {cause}.")


def _leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if len(path) > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*path, step))
    else:
        yield path, value


def _dotted(path: tuple[Any, ...]) -> str:
    return ".".join(str(step)[:80] for step in path)


def _too_deep() -> LimitExceeded:
    return LimitExceeded(f"The nesting of the JSON is deeper than the limit of {MAX_DEPTH}.")

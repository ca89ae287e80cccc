"""Every error as an `application/problem+json` document (RFC 9457)."""

import logging
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from driftline.models.errors import Conflict, DriftlineError, InvalidInput, NotFound
from driftline.models.spans import DURATION, SECONDS
from driftline.service.store.errors import Overloaded, Unavailable

log = logging.getLogger("driftline")

MEDIA_TYPE = "application/problem+json"
# pydantic puts the branch of a union into an error's path, and users know nothing of those.
_UNION_BRANCH = re.compile(r"(constrained-)?(str|int|float|bool)|.*\[.*\]")
_STATUS = ((InvalidInput, 422), (NotFound, 404), (Conflict, 409), (Overloaded, 429), (Unavailable, 503))


class Problem(BaseModel):
    """`detail` is a sentence that names the row, the field and the cause."""

    title: str
    status: int
    detail: str


def problem_reply(error: Exception) -> Response:
    headers: Mapping[str, str] | None = None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    else:
        status = next((status for kind, status in _STATUS if isinstance(error, kind)), 500)
        detail = str(error)
    if isinstance(error, Unavailable):
        headers = {"Retry-After": str(error.retry_after_s)}
    if status == 500:
        log.error("A request failed", exc_info=error)
        detail = "driftline failed on this request. The cause is in the service's log."
    detail = detail.encode(errors="replace").decode()
    document = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return Response(msgspec.json.encode(document), status, headers, MEDIA_TYPE)


def invalid(faults: Sequence[Any], part: str, model: Any = None) -> InvalidInput:
    """pydantic's most telling complaint about a `model`, as a sentence that does not echo the input."""
    # Of a union's complaints, the one from the branch of the right type says most.
    fault = min(
        faults, key=lambda f: (f["type"] != "extra_forbidden", f["type"].endswith(("_type", "_parsing")))
    )
    if fault["type"] == "extra_forbidden":
        fields = _fields(model) if len(fault["loc"]) == 1 else {}
        known = [field.alias or name for name, field in fields.items()]
        return unknown_key(".".join(map(str, fault["loc"])), part, known)
    path = ".".join(str(step)[:80] for step in fault["loc"] if not _UNION_BRANCH.fullmatch(str(step)))
    if fault["type"] == "missing":
        return InvalidInput(f"In the {part}, {path} is missing." if path else "The body is missing.")
    message = fault["msg"].removeprefix("Value error, ").removesuffix(".")
    if fault["type"] == "model_attributes_type":
        message = 'Input should be an object such as {"kind": "..."}'
    elif fault["type"] == "dict_type" and path and (field := _fields(model).get(fault["loc"][0])):
        message = f"Input should be an object. {field.description or ''}".rstrip(". ")
    elif fault.get("ctx", {}).get("pattern") == DURATION:
        message = f"A duration is a whole number with {', '.join(SECONDS)}, such as 7d"
    return InvalidInput(f"In the {part}, {path}: {message}." if path else f"In the {part}: {message}.")


def _fields(model: Any) -> dict[str, Any]:
    return getattr(model, "model_fields", {})


def unknown_key(key: str, part: str, known: Sequence[str]) -> InvalidInput:
    listing = f"These are: {', '.join(known)}." if known else "/docs lists those that are."
    features = " Features go inside x." if "x" in known else ""
    return InvalidInput(f"In the {part}, the key {key[:200]!r} is not known. {listing}{features}")


async def _deliberate(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.detail == HTTPStatus(error.status_code).phrase:
        error.detail = (
            f"There is no call {request.method} {request.scope['path'][:200]}. /docs lists them all."
        )
    return problem_reply(error)


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    part = error.errors()[0]["loc"][0]
    faults = [fault | {"loc": fault["loc"][1:]} for fault in error.errors() if fault["loc"][0] == part]
    body = request.scope["route"].body_field
    return problem_reply(invalid(faults, part, body and body.field_info.annotation))


async def _unexpected(_: Request, error: Exception) -> Response:
    raise error  # for the gate, which answers for both kinds of route


HANDLERS = {
    DriftlineError: _deliberate,
    HTTPException: _deliberate,
    RequestValidationError: _invalid_request,
    Exception: _unexpected,
}
DOCUMENTED = {
    "default": {
        "description": "A refusal, or a 429 or 503 with `Retry-After`.",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
}

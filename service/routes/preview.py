"""`POST /files/preview`."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field
from starlette.exceptions import HTTPException

from driftline.models.kinds import Params
from driftline.service.files import MEDIA_TYPES, FileOptions
from driftline.service.routes import row_bodies
from driftline.service.routes.parameters import engine_of
from driftline.service.web.bodies import off_loop
from driftline.service.web.documents import Reply
from driftline.service.web.openapi import row_operation

router = APIRouter(tags=["Learn and predict"])


class PreviewQuery(Params):
    rows: int = Field(8, ge=0)
    """How many of the first rows to give."""


@router.post(
    "/files/preview",
    response_model=dict[str, Any],
    openapi_extra=row_operation(PreviewQuery, "day;units\n30.04.2026;41\n01.05.2026;44\n"),
)
async def preview_file(request: Request) -> Reply:
    """A file's `columns`, its `first_rows` and a `guess` at their roles. Nothing is learned or kept."""
    received, limits = request.scope["received"], engine_of(request).options.limits
    if received.media_type not in MEDIA_TYPES:
        raise HTTPException(415, "The body must be a file: add the header -H 'Content-Type: text/csv'.")
    query, for_file = row_bodies.split_query(PreviewQuery, request, as_json=False)
    options = row_bodies.validated(FileOptions, for_file, "query")

    def look() -> dict[str, Any]:
        from driftline.service.files.preview import preview  # loads the reader's libraries on first use

        return preview(received.body, received.media_type, options, limits, min(query.rows, limits.rows))

    return Reply(await off_loop(True, look))

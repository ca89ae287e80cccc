"""Parameters that several admin calls share."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request

from driftline.service.engine.engine import Engine


def example(value: Any) -> dict[str, Any]:
    """The `openapi_examples` that make the OpenAPI page fill in this value."""
    return {"example": {"value": value}}


async def _engine(request: Request) -> Engine:
    return request.app.state.engine


ENSEMBLE = "/admin/ensembles/{name}"

EngineDep = Annotated[Engine, Depends(_engine)]
Name = Annotated[str, Path(description="The ensemble.", openapi_examples=example("bikes"))]
Offset = Annotated[int, Query(ge=0, lt=2**31, description="How many to skip.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="The most to list.")]
Wait = Annotated[bool, Query(description="False answers 202 at once, while the work goes on.")]

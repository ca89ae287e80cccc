"""Parameters that several admin calls share."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request

from driftline.service.engine.engine import Engine
from driftline.service.web.problems import unknown_key


def example(value: Any) -> dict[str, Any]:
    """The `openapi_examples` that make the OpenAPI page fill in this value."""
    return {"example": {"value": value}}


def engine_of(request: Request) -> Engine:
    return request.scope["state"]["engine"]


async def _engine(request: Request) -> Engine:
    return engine_of(request)  # FastAPI would call a plain function in a thread


async def refuse_unknown_query(request: Request) -> None:
    """FastAPI ignores such keys, so `retrain?last=50` would quietly train on everything."""
    if request.scope["path"].startswith("/admin/"):
        known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
        for key in request.query_params:
            if key not in known:
                raise unknown_key(key, "query", known)


ENSEMBLE = "/admin/ensembles/{name}"

EngineDep = Annotated[Engine, Depends(_engine)]
Name = Annotated[str, Path(description="The ensemble.", openapi_examples=example("bikes"))]
Offset = Annotated[int, Query(ge=0, lt=2**31, description="How many to skip.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="The most to list.")]
Wait = Annotated[bool, Query(description="False answers 202 at once, while the work goes on.")]

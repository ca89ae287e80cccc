"""What an ensemble has been sent, by request and by series, and taking it back."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response

from driftline.service.routes.parameters import ENSEMBLE, EngineDep, Limit, Name, Offset, Wait, example
from driftline.service.web.documents import Reply

router = APIRouter(prefix=ENSEMBLE, tags=["Batches and series"])

ManySeries = Annotated[str, Path(description="The ensemble.", openapi_examples=example("sales"))]


@router.get("/batches", response_model=dict[str, list[dict[str, Any]]])
async def list_batches(
    name: Name,
    engine: EngineDep,
    before: Annotated[
        int | None, Query(ge=0, lt=2**63, description="Only those with a lower number.")
    ] = None,
    limit: Limit = 100,
) -> Reply:
    """The `batches`, one for each request that was learned, newest first, with time, size and error."""
    return Reply({"batches": await engine.batches(name, before, limit)})


@router.delete("/batches/{batch}", status_code=204, responses={202: {"description": "Relearning has begun."}})
async def take_back_batch(
    name: Name,
    batch: Annotated[int, Path(ge=0, lt=2**63, description="From a receipt.", openapi_examples=example(2))],
    engine: EngineDep,
    wait: Wait = True,
) -> Response:
    """Relearn as if this request had never come. The old state serves until the new one is ready."""
    await engine.undo(name, batch, wait=wait)
    return Response(status_code=204 if wait else 202)


@router.get("/series", response_model=dict[str, Any])
async def list_series(name: ManySeries, engine: EngineDep, offset: Offset = 0, limit: Limit = 100) -> Reply:
    """The `total`, and a page of `series`. A forecast's come with their error, bias and coverage."""
    return Reply(await engine.series(name, offset, limit))


@router.get("/series-names", response_model=dict[str, list[str]])
async def list_series_names(name: ManySeries, engine: EngineDep) -> Reply:
    """The `names` of all series, which is far quicker than paging through their scores."""
    return Reply({"names": await engine.series_names(name)})


@router.get("/past", response_model=dict[str, list[dict[str, Any]]])
async def get_past(
    name: ManySeries,
    engine: EngineDep,
    series: Annotated[
        str | None, Query(description="Needed if series have names.", openapi_examples=example("north"))
    ] = None,
    steps: Limit = 100,
) -> Reply:
    """A forecast series' latest steps as `rows`, oldest first, each with `ts` and `y`; null in a gap."""
    return Reply({"rows": await engine.past(name, series, steps)})


@router.delete("/series/{series:path}", status_code=204)
async def remove_series(
    name: ManySeries, series: Annotated[str, Path(openapi_examples=example("south"))], engine: EngineDep
) -> None:
    """Forget a series that has ended, so that it is no longer forecast."""
    await engine.remove_series(name, series)

"""How an ensemble is doing, and what has happened to it."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from driftline.service.routes.parameters import ENSEMBLE, EngineDep, Limit, Name
from driftline.service.web.documents import Reply

router = APIRouter(prefix=ENSEMBLE, tags=["Scores and events"])

Lists = dict[str, list[dict[str, Any]]]


@router.get("/metrics", response_model=dict[str, Any])
async def get_metrics(name: Name, engine: EngineDep) -> Reply:
    """Rolling and overall test-then-train error of the ensemble, its members and the last-value baseline.

    Classes add log loss, precision and recall; forecasts add figures by horizon. `waiting` counts the
    predictions that have no label yet.
    """
    return Reply(await engine.metrics(name))


@router.get("/events", response_model=Lists)
async def list_events(
    name: Name,
    engine: EngineDep,
    after: Annotated[int, Query(ge=0, description="Only those with a higher `number`.")] = 0,
    before: Annotated[int | None, Query(ge=0, description="Only those with a lower `number`.")] = None,
    kind: Annotated[str | None, Query(description="Only this kind, such as `drift`.")] = None,
    limit: Limit = 1000,
) -> Reply:
    """The latest `events` that match, oldest first: drift, and each change of a member."""
    return Reply({"events": await engine.events(name, after, before, kind, limit)})


@router.get("/timeline", response_model=Lists)
async def get_timeline(name: Name, engine: EngineDep) -> Reply:
    """The whole stream as a `timeline` of even steps, each with its error, the baseline's and the weights."""
    return Reply({"timeline": await engine.timeline(name)})


@router.get("/recent", response_model=Lists)
async def list_recent_rows(
    name: Name,
    engine: EngineDep,
    series: Annotated[str | None, Query(description="Only this series.")] = None,
) -> Reply:
    """The latest `rows`, oldest first, each with its label and what was predicted for it."""
    return Reply({"rows": await engine.recent(name, series)})


@router.get("/importances", response_model=dict[str, dict[str, float]])
async def get_importances(
    name: Name,
    engine: EngineDep,
    member: Annotated[str | None, Query(description="Only this member's.")] = None,
) -> Reply:
    """Each feature's share of the `importances`, largest first. Empty if no member can tell."""
    shares = await engine.importances(name, member)
    return Reply({"importances": dict(sorted(shares.items(), key=lambda share: -share[1]))})

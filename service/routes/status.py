"""Readiness, liveness and figures for Prometheus."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from driftline.service.monitoring import prometheus
from driftline.service.routes.parameters import EngineDep
from driftline.service.store.errors import Unavailable
from driftline.service.web.bodies import off_loop

router = APIRouter(tags=["Status"])


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def readiness(request: Request, engine: EngineDep) -> dict[str, str]:
    """200 once requests can be served; 503 while it starts or the database does not answer."""
    if not request.state.ready.is_set():
        raise Unavailable("The service is starting.")
    await engine.ping()
    return {"status": "ready"}


@router.get("/health/live")
async def liveness() -> dict[str, str]:
    """200 as long as the process answers at all. A restart would not mend what only `/health` reports."""
    return {"status": "alive"}


@router.get("/metrics", response_class=PlainTextResponse)
async def prometheus_metrics(engine: EngineDep) -> PlainTextResponse:
    """Rows, latency, error, members, drift and training backlog by ensemble, in Prometheus' text format."""
    text = await off_loop(True, prometheus.exposition, await engine.gauges())
    return PlainTextResponse(text, media_type=prometheus.MEDIA_TYPE)

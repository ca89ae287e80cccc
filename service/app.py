"""Puts the service together: the engine, the routes, and the gate in front of them."""

import asyncio
import gc
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from driftline.models.errors import DriftlineError
from driftline.service.config import Config
from driftline.service.dashboard import routes as dashboard
from driftline.service.engine.engine import Engine
from driftline.service.monitoring.webhook import Webhook
from driftline.service.routes import (
    clones,
    ensembles,
    history,
    members,
    observations,
    predict,
    preview,
    scores,
    status,
)
from driftline.service.routes.parameters import refuse_unknown_query
from driftline.service.web import openapi, problems
from driftline.service.web.gate import Gate

log = logging.getLogger("driftline")

FAILED_TO_START = 3  # the status on which uvicorn does not start a worker again


def create_app(config: Config) -> ASGIApp:
    """Open the database, or raise `CannotOpen`, and give the app that serves it."""
    webhook = Webhook(str(config.webhook)) if config.webhook else None

    def on_event(name: str, event: dict[str, Any]) -> None:
        notable = event["kind"] in ("drift", "member_failed")
        log.log(logging.INFO if notable else logging.DEBUG, "Event", extra={"ensemble": name, "event": event})
        if webhook and notable:
            webhook.send({"ensemble": name, **event})

    engine, ready = Engine(config.engine_options(), on_event), asyncio.Event()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        # The engine starts beside the server, so that liveness is answered while kernels compile.
        stopping = asyncio.Event()
        running = asyncio.create_task(_run_engine(engine, config.url, ready, stopping))
        yield {"engine": engine, "ready": ready}
        if not ready.is_set():
            os._exit(0)  # nothing was accepted yet, and a compiling thread cannot be interrupted
        stopping.set()
        await running
        if webhook:
            await webhook.close()

    api = create_api(lifespan=lifespan)
    lean = {
        "/observations": observations.observe,
        "/predict": predict.predict,
        "/files/preview": preview.preview_file,
    }
    return Gate(api, lean, config, ready)


def create_api(**options: Any) -> FastAPI:
    """The routes and their description."""
    api = FastAPIOffline(
        title="driftline",
        version="1",  # of the API, which later releases only add to
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        dependencies=[Depends(refuse_unknown_query)],
        responses=problems.DOCUMENTED,
        exception_handlers=problems.HANDLERS,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"tryItOutEnabled": True, "defaultModelsExpandDepth": 0, "validatorUrl": None},
        **options,
    )
    for module in (observations, predict, preview, ensembles, members, scores, history, clones, status):
        api.include_router(module.router)
    api.include_router(dashboard.router)
    openapi.complete(api)
    return api


async def _run_engine(engine: Engine, url: str, ready: asyncio.Event, stopping: asyncio.Event) -> None:
    log.info("Loading the kernels. The first start compiles them, which takes a while.")
    try:
        async with engine:
            gc.freeze()  # else each full collection walks the libraries, and nothing is served meanwhile
            ready.set()
            log.info("Ready at %s (the API is described at %s/docs)", url, url)
            await stopping.wait()
        log.info("Stopped")
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, DriftlineError))
        os._exit(FAILED_TO_START)

"""The one way in: access, the body, the route, and then the record of what happened.

It is bare ASGI, and calls the routes that take rows itself, because FastAPI's own path through
middleware, routing and dependencies costs more than a prediction does.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from driftline.service.config import Config
from driftline.service.monitoring import prometheus
from driftline.service.store.errors import Unavailable
from driftline.service.web import documents
from driftline.service.web.access import Access, is_public
from driftline.service.web.bodies import Budget, Upload, media_type, wrong_media_type
from driftline.service.web.problems import problem_reply

log = logging.getLogger("driftline.requests")

ADMIN_BODY_BYTES = 2**20
START_WAIT_S = 120


@dataclass(slots=True)
class Received:
    """What a lean route finds in `request.scope["received"]`."""

    body: bytes
    media_type: str


class Gate:
    def __init__(
        self,
        api: FastAPI,
        lean: Mapping[str, Callable[[Request], Awaitable[Response]]],
        config: Config,
        ready: asyncio.Event,
    ) -> None:
        self._api, self._lean, self._ready = api, lean, ready
        self._access, self._limits = Access(config), config.limits
        self._budget = Budget(config.max_bodies * config.limits.body_bytes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._api(scope, receive, send)
        began, status = time.perf_counter(), 0

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        path, headers = scope["path"], dict(scope["headers"])
        lean = self._lean.get(path) if scope["method"] == "POST" else None
        upload = Upload(self._budget, self._limits.body_bytes if lean else ADMIN_BODY_BYTES)
        try:
            if not lean and is_public(path):
                await self._api(scope, receive, noting_status)  # none of these reads a body
            elif not lean:
                body = await self._let_in(path, headers, upload, receive)
                await self._api(scope, self._replaying(body, headers, receive), noting_status)
            else:
                body = await self._let_in(path, headers, upload, receive)
                scope["received"] = Received(body, media_type(headers))
                reply = await lean(Request(scope))
                status = reply.status_code
                await reply(scope, receive, send)
        except Exception as error:
            if status:
                raise
            await problem_reply(error)(scope, receive, noting_status)
        finally:
            upload.release()
        _record(scope, path if lean else getattr(scope.get("route"), "path", "other"), status, began)
        return None

    async def _let_in(
        self, path: str, headers: dict[bytes, bytes], upload: Upload, receive: Receive
    ) -> bytes:
        """Check access, wait for the start if need be, and only then take the body."""
        self._access.check(path, headers)
        if not self._ready.is_set():
            try:
                await asyncio.wait_for(self._ready.wait(), START_WAIT_S)
            except TimeoutError:
                raise Unavailable("The service is still starting.") from None
        return await upload.receive(receive, headers)

    def _replaying(self, body: bytes, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        """Hand FastAPI a body that is strict JSON. Its own parser lets NaN and broken text through."""
        if body:
            if (given := media_type(headers)) not in (documents.MEDIA_TYPE, "application/merge-patch+json"):
                raise wrong_media_type(given)
            documents.check_depth(documents.decode(body, self._limits))
        pending = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        return replay


def _record(scope: Scope, route: str, status: int, began: float) -> None:
    seconds, method = time.perf_counter() - began, scope["method"]
    prometheus.count_request(method, route, status, scope.get("ensemble"), seconds)
    changed = method != "GET" and route.startswith("/admin") and status < 400
    level = (
        logging.WARNING
        if status >= 500 and route != "/health"
        else logging.INFO
        if changed
        else logging.DEBUG
    )
    if log.isEnabledFor(level):
        about = {
            "method": method,
            "path": scope["path"][:300],
            "status": status,
            "ms": round(seconds * 1e3, 2),
        }
        log.log(level, "Request", extra=about | {"ensemble": scope.get("ensemble")})

"""Posts events to the operator's URL, in order, without ever holding up learning."""

import asyncio
import contextlib
import logging
from typing import Any

from driftline.service.web.documents import MEDIA_TYPE, encode

log = logging.getLogger("driftline.webhook")

BACKLOG = 1000
PAUSES_S = (0, 1, 5)  # before each attempt
TIMEOUT_S = 10


class Webhook:
    def __init__(self, url: str) -> None:
        self._url = url
        self._queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue(BACKLOG)
        self._sender: asyncio.Task[None] | None = None

    def send(self, event: dict[str, Any]) -> None:
        self._sender = self._sender or asyncio.create_task(self._deliver())
        try:
            self._queue.put_nowait(event)
        except asyncio.QueueFull:
            log.warning("The webhook is too far behind, so an event was dropped", extra={"event": event})

    async def close(self) -> None:
        """Give what is queued a last chance."""
        if self._sender:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._queue.join(), TIMEOUT_S)
            self._sender.cancel()

    async def _deliver(self) -> None:
        import httpx

        async with httpx.AsyncClient(timeout=TIMEOUT_S, headers={"Content-Type": MEDIA_TYPE}) as client:
            while True:
                event = await self._queue.get()
                for pause in PAUSES_S:
                    await asyncio.sleep(pause)
                    try:
                        reply = await client.post(self._url, content=encode(event))
                        if reply.is_success:
                            break
                        cause = f"status {reply.status_code}"
                    except httpx.HTTPError as error:
                        cause = type(error).__name__  # its text may hold the URL
                else:
                    log.warning("The webhook did not take an event", extra={"cause": cause, "event": event})
                self._queue.task_done()

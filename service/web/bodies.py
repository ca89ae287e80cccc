"""Receiving a request's body, within its limit and within the memory for all bodies."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.types import Receive

from driftline.service.store.errors import Unavailable

Result = TypeVar("Result")

STALL_S = 60
SMALL_BYTES = 64 * 1024  # such requests go on being served while large ones have used up the budget
QUICK_BYTES = 256 * 1024  # decoded in a millisecond or two, so not worth handing to a thread

# Few threads, since parsed rows take many times the memory of their text.
_parsers = ThreadPoolExecutor(2, "driftline-parse")


async def off_loop(large: bool, work: Callable[..., Result], *arguments: Any) -> Result:
    """Do large work in a thread, so that other requests are answered meanwhile."""
    if not large:
        return work(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_parsers, work, *arguments)


class Budget:
    """The bytes that all requests under way may still take."""

    def __init__(self, size: int) -> None:
        self.left = size


class Upload:
    """One request's body. It counts against the budget until `release`."""

    def __init__(self, budget: Budget, limit: int) -> None:
        self._budget, self._limit, self._held = budget, limit, 0

    async def receive(self, receive: Receive, headers: dict[bytes, bytes]) -> bytes:
        encoding = headers.get(b"content-encoding", b"identity").lower()
        if encoding not in (b"identity", b"gzip", b"x-gzip"):
            raise HTTPException(415, "The Content-Encoding must be gzip, or be left out.")
        self._check(int(headers.get(b"content-length", 0)))
        message, parts = await receive(), []
        while True:
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "The connection closed before the whole body had come.")
            parts.append(message["body"])
            self._hold(self._held + len(parts[-1]))
            if not message["more_body"]:
                break
            try:
                message = await asyncio.wait_for(receive(), STALL_S)
            except TimeoutError:
                raise HTTPException(408, f"No more of the body came for {STALL_S} seconds.") from None
        body = b"".join(parts)
        if encoding != b"identity":
            body = await off_loop(True, _gunzip, body, self._limit + 1)
            self._hold(len(body))
        return body

    def release(self) -> None:
        self._budget.left += self._held
        self._held = 0

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise HTTPException(
                413,
                f"The body is larger than the limit of {self._limit:,} bytes, counted after decompression. "
                "Send rows in parts, as `driftline feed` does.",
            )

    def _hold(self, size: int) -> None:
        self._check(size)
        if size > SMALL_BYTES and size - self._held > self._budget.left:
            raise Unavailable("Too many large requests are under way. Nothing of this one was taken.")
        self._budget.left -= size - self._held
        self._held = size


def media_type(headers: dict[bytes, bytes]) -> str:
    return headers.get(b"content-type", b"").partition(b";")[0].strip().lower().decode("latin-1")


def wrong_media_type(given: str, more: str = "") -> HTTPException:
    fault = f"The Content-Type is {given[:80]}" if given else "The request has no Content-Type"
    return HTTPException(
        415, f"{fault}. For JSON, add the header: -H 'Content-Type: application/json'.{more}"
    )


def _gunzip(body: bytes, most: int) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)
    except (OSError, EOFError, zlib.error):
        raise HTTPException(
            400, "The Content-Encoding is gzip, but the body is not a whole gzip stream."
        ) from None

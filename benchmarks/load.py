"""Timed requests to a service on loopback. httpx would itself be the bottleneck on single rows."""

import asyncio
import json
import time
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from httptools import HttpResponseParser


def posts(path: str, ensemble: str, rows: list[dict[str, Any]], size: int) -> list[bytes]:
    """Whole HTTP requests of `size` rows each, so that no encoding is timed."""
    requests = []
    for start in range(0, len(rows) - size + 1, size):
        body = json.dumps({"ensemble": ensemble, "rows": rows[start : start + size]}).encode()
        fields = f"Host: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        requests.append(f"POST {path} HTTP/1.1\r\n{fields}\r\n\r\n".encode() + body)
    return requests


def for_at_most(seconds: float, requests: Iterable[bytes]) -> Iterator[bytes]:
    deadline = time.perf_counter() + seconds
    return takewhile(lambda _: time.perf_counter() < deadline, requests)


class _Replies(asyncio.Protocol):
    def __init__(self) -> None:
        self.statuses: asyncio.Queue[int | None] = asyncio.Queue()
        self._parser = HttpResponseParser(self)  # type: ignore[arg-type]

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_complete(self) -> None:
        self.statuses.put_nowait(self._parser.get_status_code())

    def connection_lost(self, exc: Exception | None) -> None:
        self.statuses.put_nowait(None)


async def latencies(port: int, requests: Iterable[bytes], pause_s: float = 0) -> list[float]:
    """Send one after another on one connection."""
    connection, replies = await asyncio.get_running_loop().create_connection(_Replies, "127.0.0.1", port)
    seconds = []
    try:
        for request in requests:
            start = time.perf_counter()
            connection.write(request)
            if (status := await replies.statuses.get()) != 200:
                raise RuntimeError(f"A request got the status {status}.")
            seconds.append(time.perf_counter() - start)
            if pause_s:
                await asyncio.sleep(pause_s)
    finally:
        connection.close()
    return seconds


async def per_second(port: int, requests: Iterable[bytes], connections: int = 1) -> float:
    shared, start = iter(requests), time.perf_counter()
    async with asyncio.TaskGroup() as group:
        senders = [group.create_task(latencies(port, shared)) for _ in range(connections)]
    return sum(len(sender.result()) for sender in senders) / (time.perf_counter() - start)

"""One request to the service, tried again only where that cannot do anything twice."""

import os
import random
import time
from ipaddress import ip_address
from typing import Any

import httpx
import msgspec

from driftline.models.errors import DriftlineError, InvalidInput

DEFAULT_URL = "http://127.0.0.1:8000"
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_LONGEST_WAIT_S = 30.0


class ServiceError(DriftlineError):
    """A request that did not succeed."""


class Refused(ServiceError):
    """The service answered with an error. The message is its `detail`."""

    def __init__(self, detail: str, status: int) -> None:
        super().__init__(detail, status)
        self.detail, self.status = detail, status

    def __str__(self) -> str:
        return self.detail


class Unreachable(ServiceError):
    """No answer came."""


class Transport:
    def __init__(self, url: str | None, key: str | None, timeout_s: float, retries: int) -> None:
        url = url or os.environ.get("DRIFTLINE_URL") or DEFAULT_URL
        key = key or os.environ.get("DRIFTLINE_ADMIN_KEY") or os.environ.get("DRIFTLINE_API_KEY")
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise InvalidInput(f"The service's address is not a URL: {error}.") from None
        if address.scheme not in ("http", "https") or not address.host:
            raise InvalidInput(f"The service's address must be a URL such as {DEFAULT_URL}.")
        self.url, self._retries = str(address.copy_with(userinfo=b"")).rstrip("/"), retries
        self.http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key.strip()}"} if key else None,
            timeout=httpx.Timeout(timeout_s, connect=10),
            trust_env=not _is_local(address.host),  # a proxy would be shown the key, and could not get here
        )

    def call(self, method: str, path: str, *, repeatable: bool | None = None, **request: Any) -> Any:
        """The reply's JSON. Unless `repeatable`, a request is sent again only if it surely had no effect."""
        repeatable = method == "GET" if repeatable is None else repeatable
        request["params"] = {k: v for k, v in request.get("params", {}).items() if v is not None}
        if "json" in request:
            request["content"] = msgspec.json.encode(request.pop("json"), enc_hook=_as_json)
            request["headers"] = {"Content-Type": "application/json"}
        for attempt in range(self._retries + 1):
            wait_s = 0.25 * 2**attempt * random.uniform(0.5, 1)
            try:
                reply = self.http.request(method, path, **request)
            except httpx.TransportError as error:
                unsent = isinstance(error, _NEVER_SENT)
                hint = "Is `driftline serve` running?" if unsent else "The request may have been taken."
                failure: ServiceError = Unreachable(
                    f"No answer from {self.url} ({type(error).__name__}). {hint}"
                )
                again = unsent or repeatable
            else:
                if reply.is_success:
                    return self._json(reply)
                failure = Refused(self._detail(reply), reply.status_code)
                again = reply.status_code == 429 or (repeatable and reply.status_code in (502, 503, 504))
                if (asked := reply.headers.get("retry-after", "")).isdecimal():
                    wait_s = max(wait_s, float(asked))
            if not again or attempt == self._retries:
                break
            time.sleep(min(wait_s, _LONGEST_WAIT_S))
        raise failure

    def _json(self, reply: httpx.Response) -> Any:
        try:
            return msgspec.json.decode(reply.content) if reply.content else None
        except msgspec.DecodeError:
            raise ServiceError(f"What answers at {self.url} is not driftline.") from None

    def _detail(self, reply: httpx.Response) -> str:
        if reply.headers.get("content-type", "").startswith("application/problem+json"):
            return str(self._json(reply)["detail"])
        return f"{self.url} answered {reply.status_code} {reply.reason_phrase}."


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_missing(value: Any) -> bool:
    if value is None or isinstance(value, str | int | float):
        return value is None or value != value
    import pandas as pd

    return pd.isna(value) is True


def _as_json(value: Any) -> Any:
    """NumPy's and pandas' scalars as JSON values."""
    if is_missing(value):
        return None
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "dtype"):
        return str(value) if value.dtype.kind == "M" else value.tolist()
    raise InvalidInput(f"A {type(value).__name__} cannot be sent: use numbers, text, booleans and times.")

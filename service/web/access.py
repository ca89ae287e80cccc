"""Who may call what."""

import hashlib
import hmac
import ipaddress
import os
import re
import secrets
import socket
from pathlib import Path

from starlette.exceptions import HTTPException

from driftline.models.errors import InvalidInput
from driftline.service.config import Config, variable

ROW_PATHS = frozenset({"/observations", "/predict", "/files/preview"})
# These hold no data. Whatever is not listed needs the admin key.
_PUBLIC = re.compile(r"/|/openapi\.json|/favicon\.ico|/(health|docs|dashboard)(/.*)?")
_LOCAL_HOST = re.compile(rb"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_OPENS = {"admin_key": None, "api_key": ROW_PATHS, "metrics_key": frozenset({"/metrics"})}


def is_public(path: str) -> bool:
    return _PUBLIC.fullmatch(path) is not None


class Access:
    """With an API or admin key set, requests need one. With neither, they must come from this machine."""

    def __init__(self, config: Config) -> None:
        keys = ((getattr(config, name), paths) for name, paths in _OPENS.items())
        self._keys = [(_digest(key.get_secret_value().encode()), paths) for key, paths in keys if key]
        self._open = not (config.api_key or config.admin_key) and is_loopback(config.host)

    def check(self, path: str, headers: dict[bytes, bytes]) -> None:
        """Raise a 401 or 403 unless this request for a path that is not public may go on."""
        if self._open:
            # A browser lets any page send requests to localhost, also under the page's own host name.
            host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
            if not _LOCAL_HOST.fullmatch(host) or origin not in (None, b"http://" + host):
                raise HTTPException(
                    403,
                    "With no key set, a request with a foreign Host or Origin is refused. "
                    f"To serve other hosts, or from behind a proxy, set {variable('admin_key')}.",
                )
            return
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        given = _digest(token.strip() if scheme.lower() == b"bearer" else b"")
        opened = [paths for key, paths in self._keys if hmac.compare_digest(key, given)]
        if not opened:
            fault = "The key is wrong" if token else "A key is needed"
            raise HTTPException(
                401, f"{fault}: send the header `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"}
            )
        if not any(paths is None or path in paths for paths in opened):
            raise HTTPException(
                403, f"This key does not open this call, which needs {variable('admin_key')}."
            )


def is_loopback(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InvalidInput(f"The host {host!r} is not an address of this machine.") from None
    return all(ipaddress.ip_address(address[4][0]).is_loopback for address in addresses)


def kept_key(path: Path) -> str:
    """The key in this file, which is made, for its owner's eyes only, if there is none."""
    with open(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(0)
        if not (key := file.read().strip()):
            print(key := secrets.token_urlsafe(32), file=file)
    return key


def _digest(key: bytes) -> bytes:
    """Digests are all of one length, so comparing them does not tell a key's length either."""
    return hashlib.sha256(key).digest()

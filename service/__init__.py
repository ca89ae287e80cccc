"""The service: routes, engine and store, with the command line, client and dashboard."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftline.service.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> Any:
    """Load the client on first use, so that `driftline --help` does not pay for it."""
    if name != "Client":
        raise AttributeError(name)
    from driftline.service.client import Client

    return Client

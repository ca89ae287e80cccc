"""Ensembles that keep learning, usable with no server: `from driftline.models import Ensemble`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftline.models.aggregators.base import Aggregator, Votes
    from driftline.models.ensemble import Ensemble
    from driftline.models.errors import DriftlineError
    from driftline.models.members.base import Member, MemberParams, Table

__all__ = ["Aggregator", "DriftlineError", "Ensemble", "Member", "MemberParams", "Table", "Votes"]

# Loaded on first use: the client and the command line import this package and must start at once.
_HOMES = {
    "Aggregator": "aggregators.base",
    "DriftlineError": "errors",
    "Ensemble": "ensemble",
    "Member": "members.base",
    "MemberParams": "members.base",
    "Table": "members.base",
    "Votes": "aggregators.base",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

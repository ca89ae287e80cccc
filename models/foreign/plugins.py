"""Kinds that installed packages offer through entry points."""

import logging
from collections.abc import Collection
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from driftline.models.foreign.adopt import Maker, is_kind
from driftline.models.kinds import Kind, Setup

GROUPS = {"member": "driftline.members", "aggregator": "driftline.aggregators"}

log = logging.getLogger("driftline")


def plugins(noun: str, taken: Collection[str]) -> list[type[Kind]]:
    """One that cannot be loaded is reported and left out: it must not stop ensembles that do not use it."""
    kinds = []
    for point in sorted(entry_points(group=GROUPS[noun]), key=lambda point: (point.name, point.value)):
        try:
            if point.name in taken:
                raise ValueError("driftline has a kind of that name")
            kinds.append(_kind(noun, point))
        except Exception as error:
            log.warning("The %s plug-in %r (%s) is left out: %r", noun, point.name, point.value, error)
    return kinds


def _kind(noun: str, point: EntryPoint) -> type[Kind]:
    source = point.load()
    if is_kind(source):
        source.kind = point.name
        return source
    make = Maker(noun, source())

    def new(cls: type, params: Any, setup: Setup) -> Kind:
        return make(setup)  # an instance of a class that pickle can find, which this one is not

    return type(point.name, (Kind,), {"kind": point.name, "__doc__": source.__doc__, "__new__": new})

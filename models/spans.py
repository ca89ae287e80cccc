"""Lengths and slices of history, in rows or in the stream's own time."""

import re
from typing import Annotated

import msgspec
from pydantic import Field

from driftline.models.errors import InvalidInput

SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "steps": 1}
DURATION = rf"^([1-9][0-9]{{0,8}}) ?({'|'.join(SECONDS)})$"

Duration = Annotated[str, Field(pattern=DURATION, examples=["90min", "7d", "500 steps"])]
Length = Annotated[int, Field(ge=1, le=10**9)] | Duration


def seconds(duration: str) -> float:
    """A duration in the unit of `ts`: seconds, or steps where `ts` counts steps.

    >>> seconds("2h")
    7200.0
    """
    match = re.match(DURATION, duration)
    assert match, "pydantic has checked the pattern"
    return float(match[1]) * SECONDS[match[2]]


def check_duration(length: int | str | None, *, timed: bool, dated: bool) -> None:
    """Refuse a duration that is not in the unit of the rows' `ts`. A number of rows always fits."""
    if not isinstance(length, str):
        return
    if not timed:
        raise InvalidInput(
            f"The duration {length!r} needs rows with ts. Send ts, or give a number of rows instead."
        )
    if dated == length.endswith("steps"):
        unit = (
            'dates, so give a time such as "7d"' if dated else 'step counts, so give "500 steps" or the like'
        )
        raise InvalidInput(f"The duration {length!r} does not fit: the rows' ts are {unit}.")


class Span(msgspec.Struct, frozen=True, omit_defaults=True):
    """A slice of the kept history; all of it by default.

    `last` is a number of rows or a duration. `start` and `stop` are admitted times, both
    included; rows without `ts` are numbered from 0 instead.
    """

    last: int | str | None = None
    start: float | None = None
    stop: float | None = None

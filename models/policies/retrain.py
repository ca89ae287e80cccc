"""Retraining members on the history that has accumulated."""

import math
from typing import TYPE_CHECKING

from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.blocks import BLOCK, block_room, into_block
from driftline.models.kinds import Params, Setup, Spec
from driftline.models.policies.base import NEVER, Policy
from driftline.models.policies.pace import Pace
from driftline.models.spans import Length, Span

if TYPE_CHECKING:
    from driftline.models.membership import Membership

GROWTH = 0.3
AT_ONCE = 1024  # a fit on fewer rows is quick, and the members need it most, so it is not put off


class RetrainParams(Params):
    every: Length = 4096
    """How often to retrain, in rows or as a duration."""
    growth: float | None = Field(None, ge=0.01, le=10)
    """Retrain sooner when the history has grown by this share, or new features have appeared."""
    last: Length | None = None
    """Train on this much of the latest history instead of on all that is kept."""
    add: Spec | None = None
    """A member to add each time."""
    max_members: int = Field(8, ge=1, le=1000)
    """How many of the added members are kept; the oldest leaves."""


class Retrain(Policy):
    """Retrain the declared members on the accumulated history, and optionally add one each time.

    Until the first period has passed they are refitted as the history grows, so that they can answer.
    """

    kind = "retrain"
    Params = RetrainParams
    params: RetrainParams

    def __init__(self, params: RetrainParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self._pace = Pace(params.every)
        self._growth = params.growth or GROWTH
        self._fitted_at = 0
        self._grown_at = 1
        self._patience = 1

    @property
    def lengths(self) -> list[int | str | None]:
        return [self.params.every, self.params.last]

    @property
    def max_members(self) -> int:
        return self.params.max_members if self.params.add else 0

    def room(self, rows: int, times: Array | None) -> int:
        return min(self._pace.room(rows, times), max(self._grown_at - rows, 1))

    def after(self, members: "Membership", times: Array | None) -> None:
        rows, growing = members.rows, self.params.growth is not None
        due = self._pace.closed(rows, times) is not None
        if not (due or rows >= self._grown_at or (growing and self._inputs_changed(members))):
            return
        period = rows - self._fitted_at
        self._fitted_at = rows
        self._grown_at = NEVER if due and not growing else self._next_growth(rows)
        delay = 0 if rows < AT_ONCE else min(period, self._grown_at - rows) // 2
        delay = max(delay - into_block(rows + delay), 0)
        span = Span(last=self.params.last)
        for seat in members.roster:
            if seat.owner in (None, self.name):
                members.refit(seat, span, delay=delay, quiet=not (due or (growing and rows >= BLOCK)))
        if due and self.params.add:
            members.recruit(self, self.params.add, span, delay=delay)

    def _next_growth(self, rows: int) -> int:
        target = math.ceil(rows * (1 + self._growth))
        if target > 4 * BLOCK:
            target += block_room(target - 1) - 1
        every = self.params.every
        # A fit just before a regular one would be wasted.
        regular = (rows // every + 1) * every if isinstance(every, int) else NEVER
        return regular if self.params.growth and target + (target - rows) // 2 > regular else target

    def _inputs_changed(self, members: "Membership") -> bool:
        """Each such refit doubles the wait for the next: new names may never stop coming."""
        rows = members.rows
        if (
            into_block(rows)
            or rows - self._fitted_at < self._patience * BLOCK
            or not members.learner.wants_refit()
        ):
            return False
        self._patience *= 2
        return True

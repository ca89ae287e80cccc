"""Changing the membership when the error rises."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.blocks import into_block
from driftline.models.kinds import Params, Setup, Spec
from driftline.models.policies.base import NEVER, Policy
from driftline.models.spans import Span

if TYPE_CHECKING:
    from driftline.models.membership import Membership

LONGEST_PAUSE = 8192  # rows between two fits on the rows since a drift


class OnDriftParams(Params):
    action: Literal["add", "retrain", "replace"] = "add"
    """`add` a new member; `retrain` the declared members; or `replace`: add one, and drop the member
    with the highest recent error, whoever brought it in."""
    member: Spec = Spec(kind="extra_trees")
    """The member to add."""
    wait: int = Field(128, ge=0, le=1_000_000)
    """How many rows to gather after the drift was detected before acting."""
    lookback: int = Field(32, ge=1, le=1_000_000)
    """How many rows from before the detection are trained on too."""
    max_members: int = Field(4, ge=1, le=1000)
    """How many of the added members are kept; the oldest leaves."""


class OnDrift(Policy):
    """When drift is detected, add, retrain or replace members, on the rows since the drift.

    Those members are trained again each time that the rows since the drift have doubled. An
    ensemble with no member gets its first at its first row.
    """

    kind = "on_drift"
    Params = OnDriftParams
    params: OnDriftParams

    def __init__(self, params: OnDriftParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self._since = 0  # the row at which the present concept is taken to have begun
        self._act_at = NEVER
        self._regrow_at = NEVER
        self._following: list[str] = []  # the members that train on the present concept
        self._size_before: int | None = None

    @property
    def max_members(self) -> int:
        return 0 if self.params.action == "retrain" else self.params.max_members

    def room(self, rows: int, times: Array | None) -> int:
        if not rows or self._size_before is not None:
            return 1
        return max(min(self._act_at, self._regrow_at) - rows, 1)

    def on_drift(self, members: "Membership") -> None:
        self._since = max(members.rows - self.params.lookback, 0)
        self._act_at, self._regrow_at = min(self._act_at, members.rows + self.params.wait), NEVER

    def after(self, members: "Membership", times: Array | None) -> None:
        rows = members.rows
        if self._size_before is not None:
            self._drop_worst(members, self._size_before)
            self._size_before = None
        acting = rows >= self._act_at or (rows == 1 and self.max_members and not members.roster)
        if acting:
            self._act_at = NEVER
            self._following = self._choose(members)
        due = acting or rows >= self._regrow_at
        if due:
            self._regrow_at = rows + max(min(rows - self._since, LONGEST_PAUSE), 1)
        if due or not into_block(rows):
            for seat in members.roster:
                if seat.id in self._following:
                    # Other policies' refits heed this span too, so none brings the old concept back.
                    seat.span = Span(last=rows - self._since)
                    if due:
                        members.refit(
                            seat, seat.span, delay=0 if acting else self._delay(rows), quiet=not acting
                        )

    def _choose(self, members: "Membership") -> list[str]:
        """Act, and return the members to keep training."""
        if self.params.action == "retrain":
            return [
                seat.id
                for seat in members.roster
                if seat.owner is None and (seat.span is None or seat.id in self._following)
            ]
        if self.params.action == "replace":
            self._size_before = len(members.roster.active())
        known = {seat.id for seat in members.roster}
        members.recruit(self, self.params.member, Span(last=members.rows - self._since), delay=0)
        return [seat.id for seat in members.roster if seat.id not in known]

    def _delay(self, rows: int) -> int:
        return (self._regrow_at - rows) // 8

    def _drop_worst(self, members: "Membership", size_before: int) -> None:
        """Only once the newcomer is live, so that a fit that fails costs no member."""
        active, standing = members.roster.active(), members.learner.standing()
        old = [seat for seat in active if seat.id not in self._following]
        if old and len(active) > size_before:
            members.remove(max(old, key=lambda seat: standing[seat.id][1] or 0))

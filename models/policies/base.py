"""What a policy is, and what it may do to its ensemble."""

from typing import TYPE_CHECKING, Literal

from driftline.models.arrays import Array
from driftline.models.kinds import ALL_TASKS, Kind

if TYPE_CHECKING:
    from driftline.models.membership import Membership

NEVER = 1 << 60


class Policy(Kind):
    """Acts on the membership at rows that depend on the stream alone."""

    tasks = ALL_TASKS
    name = ""  # unique in its ensemble; marks the members that it owns

    @property
    def lengths(self) -> list[int | str | None]:
        """Those of its params that may be durations, which the rows' `ts` must fit."""
        return []

    @property
    def max_members(self) -> int:
        """The most members of its own that it ever keeps."""
        return 0

    @property
    def seats(self) -> int:
        """How many it keeps now."""
        return self.max_members

    @property
    def evict(self) -> Literal["oldest", "worst"]:
        """Which of its members leaves when there is one too many."""
        return "oldest"

    def room(self, rows: int, times: Array | None) -> int:
        """How many of the coming rows, with these times, may be learned before it must act."""
        return NEVER

    def after(self, members: "Membership", times: Array | None) -> None:
        """Rows with these times have just been learned."""

    def on_drift(self, members: "Membership") -> None:
        """Drift has just been detected."""

"""A new member for each chunk of the stream."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.blocks import LONG_BLOCK, block_length
from driftline.models.kinds import Params, Setup, Spec, Task
from driftline.models.policies.base import NEVER, Policy
from driftline.models.policies.pace import Pace
from driftline.models.spans import Length, Span

if TYPE_CHECKING:
    from driftline.models.membership import Membership

AFTER_DRIFT = LONG_BLOCK, 2 * LONG_BLOCK  # the numbers of rows since drift on which members are trained


class AddPerChunkParams(Params):
    member: Spec = Spec(kind="tree")
    """The member to add."""
    chunk_size: Length = 500
    """The length of a chunk, in rows or as a duration."""
    max_members: int = Field(8, ge=1, le=1000)
    """How many of this policy's members are kept."""
    evict: Literal["oldest", "worst"] = "oldest"
    """Which one leaves when there is one too many. The newest always stays."""
    last: Length | None = None
    """Train on this much of the latest history instead of on the chunk alone."""
    early: bool = False
    """Until the first chunk is full, keep one member, replaced each time that the history doubles."""
    follow_drift: bool = False
    """After drift, add two members soon, and train none on rows from before it. Needs `last` in rows."""

    def fault(self, task: Task) -> str | None:
        if self.follow_drift and not isinstance(self.last, int):
            return "follow_drift needs last, as a number of rows"
        return None


class AddPerChunk(Policy):
    """Train a new member on each chunk of rows, and keep a bounded number of them.

    Reference: Street and Kim (2001), A streaming ensemble algorithm for large-scale classification.
    """

    kind = "add_per_chunk"
    Params = AddPerChunkParams
    params: AddPerChunkParams

    def __init__(self, params: AddPerChunkParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self._pace = Pace(params.chunk_size)
        self._early = params.early
        self._since = -NEVER  # the row at which the latest drift is taken to have begun

    @property
    def lengths(self) -> list[int | str | None]:
        return [self.params.chunk_size, self.params.last]

    @property
    def max_members(self) -> int:
        return self.params.max_members

    @property
    def seats(self) -> int:
        return 1 if self._early else self.max_members

    @property
    def evict(self) -> Literal["oldest", "worst"]:
        return self.params.evict

    def room(self, rows: int, times: Array | None) -> int:
        coming = (self._since + fresh - rows for fresh in AFTER_DRIFT if self._since + fresh > rows)
        room = min(self._pace.room(rows, times), next(coming, NEVER))
        return min(room, (1 << rows.bit_length()) - rows) if self._early else room

    def on_drift(self, members: "Membership") -> None:
        if self.params.follow_drift:
            self._since = members.rows - block_length(members.rows - 1)

    def after(self, members: "Membership", times: Array | None) -> None:
        last, fresh = self.params.last, members.rows - self._since
        if closed := self._pace.closed(members.rows, times):
            self._early, delay = False, closed[1] // 4
        elif (self._early and members.rows.bit_count() == 1) or fresh in AFTER_DRIFT:
            delay = 0
        else:
            return
        latest = Span(last=min(last, fresh) if isinstance(last, int) else last)
        members.recruit(self, self.params.member, closed[0] if closed and not last else latest, delay=delay)

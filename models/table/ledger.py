"""What the members said about the latest rows before they learned them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from driftline.models.aggregators.base import Votes
from driftline.models.arrays import Array, grown
from driftline.models.blocks import LONG_BLOCK

ROWS = 1024
CELLS = 65_536  # rows times classes; fewer rows are kept where classes are many


@dataclass(slots=True)
class Entry:
    """Votes on a run of rows, from row number `first`. `late` are the votes when labels are stale."""

    first: int
    roles: tuple[str, ...]
    fresh: Votes
    late: Votes | None

    def aligned(self, roles: tuple[str, ...], width: int, outputs: int) -> "Entry":
        """For today's roles, columns and classes. A role that is new abstains."""
        if (roles, width, outputs) == (self.roles, self.fresh.x.shape[1], self.fresh.answers.shape[2]):
            return self

        def align(votes: Votes) -> Votes:
            places = {role: at for at, role in enumerate(self.roles)}
            answers = grown(votes.answers, len(places) + 1, fill=np.nan)[
                [places.get(role, -1) for role in roles]
            ]
            answers = grown(answers, outputs, axis=2) + 0 * answers[:, :, :1]
            x, context = grown(votes.x, width, 1, np.nan), grown(votes.context, outputs, axis=1)
            return replace(votes, answers=answers, x=x, context=context)

        return Entry(self.first, roles, align(self.fresh), self.late and align(self.late))


def join(parts: list[Votes]) -> Votes:
    """Aligned votes, one run of rows after another."""
    if len(parts) == 1:
        return parts[0]
    terms, names = parts[-1].context.shape[2], ("x", "near", "y", "weight")
    return replace(
        parts[-1],
        answers=np.concatenate([part.answers for part in parts], axis=1),
        context=np.concatenate([grown(part.context, terms, axis=2) for part in parts]),
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
    )


class Ledger:
    """Whole blocks, then the runs of the block that is open. An aggregator is first trained from it."""

    def __init__(self) -> None:
        self.blocks: deque[Entry] = deque()
        self.open: list[Entry] = []

    def __iter__(self) -> Iterator[Entry]:
        return iter([*self.blocks, *self.open])

    @property
    def first(self) -> int | None:
        return next((entry.first for entry in self), None)

    def close_block(self, roles: tuple[str, ...], width: int, outputs: int) -> Entry:
        """Join the open runs. If any has no late votes, the block has none."""
        runs = [entry.aligned(roles, width, outputs) for entry in self.open]
        fresh, late = join([run.fresh for run in runs]), [run.late for run in runs if run.late]
        block = Entry(runs[0].first, roles, fresh, join(late) if len(late) == len(runs) else None)
        self.blocks.append(block)
        self.open = []
        while block.first + len(fresh.y) - self.blocks[0].first > max(
            min(ROWS, CELLS // outputs), LONG_BLOCK
        ):
            self.blocks.popleft()
        return block

    def align(self, roles: tuple[str, ...], width: int, outputs: int) -> None:
        self.blocks = deque(entry.aligned(roles, width, outputs) for entry in self.blocks)
        self.open = [entry.aligned(roles, width, outputs) for entry in self.open]

    def fill(self, member: int, numbers: Array, answers: Array, *, late: bool) -> None:
        """Put in one member's answers (rows, outputs) for these row numbers, and none for other rows."""
        for entry in self:
            inside = (numbers >= entry.first) & (numbers < entry.first + len(entry.fresh.y))
            for votes in [entry.fresh, entry.late] if late else [entry.fresh]:
                if votes:
                    votes.answers[member] = np.nan
                    votes.answers[member, numbers[inside] - entry.first] = answers[inside]

"""Who is in an ensemble, and what has happened to them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from driftline.models.errors import NotFound
from driftline.models.kinds import Spec
from driftline.models.spans import Span

KEPT_EVENTS = 10_000


@dataclass(eq=False)
class Seat:
    """A member's place in an ensemble. `model` is the member itself, replaced at each fit.

    `role` is what an aggregator weighs: a declared member's id, or a policy's "newest member",
    "second newest" and so on, so that a new chunk member inherits its predecessor's weight.
    """

    id: str
    spec: Spec
    model: Any
    origin: str = "declared"
    owner: str | None = None
    span: Span | None = None
    role: str = ""
    status: Literal["training", "active", "failed"] = "training"
    failure: str | None = None
    trained_rows: int = 0
    requests: int = 0


class Roster:
    """The seats, oldest first, and the latest events."""

    def __init__(self) -> None:
        self._seats: dict[str, Seat] = {}
        self._serials = {"m": 0, "p": 0}
        self.events: deque[dict[str, Any]] = deque(maxlen=KEPT_EVENTS)
        self.event_counts: dict[str, int] = {}

    def __iter__(self) -> Iterator[Seat]:
        return iter(list(self._seats.values()))

    def __len__(self) -> int:
        return len(self._seats)

    def __contains__(self, id: str) -> bool:
        return id in self._seats

    def __getitem__(self, id: str) -> Seat:
        if id not in self._seats:
            raise NotFound(f"There is no member {id[:80]!r}.")
        return self._seats[id]

    def next_id(self, declared: bool) -> str:
        # Policies count apart, so that taking rows back renames no member that an admin added.
        prefix = "m" if declared else "p"
        self._serials[prefix] += 1
        return f"{prefix}{self._serials[prefix]}"

    def add(self, seat: Seat) -> None:
        self._seats[seat.id] = seat

    def remove(self, seat: Seat) -> None:
        del self._seats[seat.id]

    def active(self) -> list[Seat]:
        """The seats that have a say, each with its current role."""
        seats = [seat for seat in self if seat.status == "active"]
        ages: dict[str, int] = {}
        for seat in reversed(seats):
            if seat.owner is None:
                seat.role = seat.id
            else:
                ages[seat.owner] = ages.get(seat.owner, 0) + 1
                seat.role = f"{seat.owner}/{ages[seat.owner]}"
        return seats

    def record(self, kind: str, row: int, ts: float | None, seat: Seat | None = None, **more: Any) -> None:
        self.event_counts[kind] = self.event_counts.get(kind, 0) + 1
        about = {"member": seat.id, "member_kind": seat.spec.kind, "origin": seat.origin} if seat else {}
        number = sum(self.event_counts.values())
        self.events.append({"number": number, "kind": kind, "row": row, "ts": ts, **about, **more})

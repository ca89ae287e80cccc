"""What a live ensemble asks of the part that knows its task: tables or forecasts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from driftline.models.arrays import Array
from driftline.models.kinds import Kind
from driftline.models.predictions import Predictions, Query
from driftline.models.roster import Seat
from driftline.models.rows import Label, Rows
from driftline.models.settings import Settings
from driftline.models.spans import Span


class Trainable(Kind):
    """What the members of every task have in common."""

    refits = True  # False for one that learns all that it needs row by row
    compiled = False  # True if its fit is a bounded kernel that frees the GIL, and so safe in a thread

    def inherit(self, predecessor: Self) -> None:
        """Copy what a policy's refit should start from. An admin's fit starts from nothing."""

    def details(self) -> dict[str, Any]:
        """What its fit found that an admin may want to see, as JSON values."""
        return {}


@dataclass(slots=True)
class Outcome:
    """What was said about some rows before they were learned. Arrays have shape (rows,).

    Classes are given by position. `point` and `baseline`, the last label, are NaN where there
    was nothing to say. `surprise`, of any length, runs from 0 to 1 and feeds drift detection; NaN is skipped.
    `failures` gives, by member id, why a member must be left out from now on. With `restart`,
    what members have learned no longer holds, and all must be trained again at once.
    `said` is the answer for each row itself, where a row is scored by the sum that it completes.
    """

    truth: Array
    point: Array
    baseline: Array
    surprise: Array
    probabilities: Array | None = None
    anomaly: Array | None = None
    replaced: Array | None = None
    failures: dict[str, str] = field(default_factory=dict)
    restart: bool = False
    said: Array | None = None


@dataclass(slots=True)
class Fitted:
    """A trained member, the number of rows it saw, and whatever else its learner wants back."""

    model: Any
    rows: int
    extra: Any = None


Job = Callable[[], Fitted]


class Learner(Protocol):
    """Holds the history and the aggregator, and runs the members. It must pickle.

    Its state depends on the rows and calls alone, never on where runs of rows were cut. Each
    member that it is given is a `Trainable`.
    """

    @property
    def classes(self) -> list[Label] | None:
        """The labels so far, in the order of their positions; None for numbers."""

    def encode(self, rows: Rows) -> Any:
        """Whatever is best done once for all the rows of a call. Changes no prediction."""

    def room(self, encoded: Any, start: int) -> int:
        """How many rows from `start` can be learned in one run: at least one."""

    def learn(self, encoded: Any, start: int, stop: int) -> Outcome:
        """Predict each row, then learn it. The rows lie in one of the stream's `blocks`."""

    def predict(self, query: Query) -> Predictions:
        """Changes nothing."""

    def correct(self, rows: Rows) -> None:
        """Give rows that were learned under these ids another label."""

    def rows_in(self, span: Span) -> int:
        """How many rows of the kept history lie in the span."""

    def job(self, seat: Seat, model: Any, span: Span, *, held_out: bool) -> Job | None:
        """A picklable call that trains `model`, on a copy of the data; None if the span is empty.

        With `held_out` it also makes out-of-sample answers, by which the member is first weighed.
        """

    def install(self, seat: Seat, fitted: Fitted) -> None:
        """Set `seat.model`, and let it catch up on the rows since its job was made."""

    def reseat(self, seats: list[Seat]) -> None:
        """These are now the active members."""

    def configure(self, settings: Settings) -> None:
        """Take new settings, whose `aggregator` is set."""

    def adapt(self) -> None:
        """Drift was detected: trust the past less."""

    def wants_refit(self) -> bool:
        """Whether inputs have appeared or changed that the members' last fits did not see."""

    def standing(self) -> dict[str, tuple[float, float | None]]:
        """Each active member's weight and recent error, by id."""

    def inferred(self) -> dict[str, Any]:
        """What was found from the data, as JSON values."""

    def metrics(self) -> dict[str, Any]:
        """Figures that only this task has, as JSON values."""

    def importances(self, seat: Seat | None) -> dict[str, float]:
        """Shares by the user's feature names, for one member or the ensemble. May be empty."""

    def relied_on(self) -> list[str]:
        """The features whose absence from a request deserves a warning."""

    def series(self, offset: int, limit: int) -> tuple[int, list[dict[str, Any]]]:
        """How many series there are, and a page of them as JSON values, each with `series`."""

    def series_names(self) -> Iterable[str | None]: ...

    def has_series(self, name: str) -> bool: ...

    def remove_series(self, name: str) -> None: ...

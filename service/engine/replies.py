"""What the engine answers to rows and questions."""

from dataclasses import dataclass, field

from driftline.models.kinds import Task
from driftline.models.predictions import Predictions


@dataclass(slots=True)
class Receipt:
    """What became of one request's rows. `batch` is None if it changed nothing.

    `predictions`, if asked for, has one for each row of the request: NaN for a row that was not learned.
    """

    ensemble: str
    task: Task
    created: bool = False
    batch: int | None = None
    accepted: int = 0
    duplicates: int = 0
    corrected: int = 0
    replaced: int = 0
    unlabelled: int = 0
    unmatched: list[str] = field(default_factory=list)
    rows: int = 0
    warnings: list[str] = field(default_factory=list)
    predictions: Predictions | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    """Predictions, and what it takes to spell their times."""

    predictions: Predictions
    warnings: list[str]
    dated: bool
    timezone: str | None

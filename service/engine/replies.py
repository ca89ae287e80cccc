"""What the engine answers to rows and questions."""

import msgspec

from driftline.models.kinds import Task
from driftline.models.predictions import Predictions


class Receipt(msgspec.Struct):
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
    unmatched: list[str] = []
    rows: int = 0
    warnings: list[str] = []
    predictions: Predictions | None = None


class Answer(msgspec.Struct, frozen=True):
    """Predictions, and what it takes to spell their times."""

    predictions: Predictions
    warnings: list[str]
    dated: bool
    timezone: str | None

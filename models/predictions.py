"""A question to an ensemble, and its answer as columns."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from driftline.models.arrays import Array
from driftline.models.rows import Label, Rows


@dataclass(frozen=True, slots=True)
class Query:
    """Admitted `rows` to predict, or a forecast's `horizon` for some `series` (None: all).

    `start` is an admitted time. `levels` are in percent. With `remember`, the answer holds
    what must be kept for a label that comes later.
    """

    rows: Rows | None = None
    horizon: int | None = None
    series: list[str] | None = None
    start: float | None = None
    levels: tuple[float, ...] = ()
    explain: bool = False
    remember: bool = False


@dataclass(frozen=True, slots=True)
class Vote:
    """One member's part in the predictions: `weight` and `point` have shape (rows,)."""

    id: str
    kind: str
    weight: Array
    point: Array


@dataclass(slots=True)
class Predictions:
    """One prediction a row.

    point: (rows,) the number, or the position of the class in `classes`; NaN for no answer.
    probabilities: (rows, classes); NaN for a class that was not known yet at that row.
    intervals: (rows, 2) for each level.
    ts: (rows,) Unix seconds or step counts. With `series` and `step`, for forecasts only.
    """

    point: Array
    classes: list[Label] | None = None
    probabilities: Array | None = None
    intervals: dict[float, Array] = field(default_factory=dict)
    anomaly: Array | None = None
    series: list[str | None] | None = None
    step: Array | None = None
    ts: Array | None = None
    votes: list[Vote] | None = None
    served: list[bytes] | None = None

    def __len__(self) -> int:
        return len(self.point)

    def values(self, point: Array | None = None) -> list[Any]:
        """The answers, or a vote's, as users know them: labels or numbers, and None for none."""
        numbers = (self.point if point is None else point).tolist()
        if self.classes is None:
            return [None if number != number else number for number in numbers]
        return [None if number != number else self.classes[int(number)] for number in numbers]

    @staticmethod
    def join(parts: list["Predictions"]) -> "Predictions":
        """The answers of one state to one query, part after part."""

        def column(name: str) -> Any:
            columns = [getattr(part, name) for part in parts]
            if columns[0] is None:
                return None
            return list(chain(*columns)) if isinstance(columns[0], list) else np.concatenate(columns)

        first = parts[0]
        names = ("point", "probabilities", "anomaly", "series", "step", "ts", "served")
        whole = Predictions(classes=first.classes, **{name: column(name) for name in names})
        for level in first.intervals:
            whole.intervals[level] = np.concatenate([part.intervals[level] for part in parts])
        if first.votes is not None:
            whole.votes = [
                Vote(
                    v[0].id,
                    v[0].kind,
                    np.concatenate([p.weight for p in v]),
                    np.concatenate([p.point for p in v]),
                )
                for v in zip(*(part.votes or [] for part in parts), strict=True)
            ]
        return whole

    def take(self, which: slice) -> "Predictions":
        """The predictions for some of the rows."""

        def part(column: Any) -> Any:
            return None if column is None else column[which]

        return Predictions(
            self.point[which],
            self.classes,
            part(self.probabilities),
            {level: bounds[which] for level, bounds in self.intervals.items()},
            part(self.anomaly),
            part(self.series),
            part(self.step),
            part(self.ts),
            self.votes and [Vote(v.id, v.kind, v.weight[which], v.point[which]) for v in self.votes],
            part(self.served),
        )

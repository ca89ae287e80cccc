"""Admission: what an ensemble's rows have been so far, and whether new ones fit."""

from collections.abc import Callable
from typing import Literal

import msgspec
import numpy as np

from driftline.models import columns
from driftline.models.arrays import Array
from driftline.models.columns import LONGEST_NAME, BadRow, first, shown
from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.kinds import Task
from driftline.models.records import check_shape
from driftline.models.rows import Column, Label, Rows, label_name
from driftline.models.settings import Limits, Settings
from driftline.models.spans import check_duration
from driftline.models.times import Clock, read_times

FeatureType = Literal["number", "category"]

_LARGEST_WEIGHT = 1e12


class Schema(msgspec.Struct, frozen=True, omit_defaults=True):
    """What validation must remember. Each part is settled by the first row that has it.

    `classes` holds each label under its JSON spelling. `msgspec.json` stores and loads a schema.
    """

    task: Task
    features: dict[str, FeatureType] = {}
    classes: dict[str, Label] = {}
    clock: Clock | None = None

    @property
    def dated(self) -> bool:
        return self.clock not in (None, "steps")

    def admit(
        self, rows: Rows, settings: Settings, limits: Limits, *, learning: bool, keep_unknown: bool = False
    ) -> tuple["Schema", Rows]:
        """The schema after these rows (itself if they add nothing), and the rows in admitted form.

        Features come sorted by name, less those that are missing throughout. Without `learning`,
        `y` is dropped, and so are unknown features unless `keep_unknown`, which suits rows that
        will be admitted again with their label. Admitted rows pass a second time unchanged.
        """
        check_shape(rows.size, len(rows.x), limits)
        x, added = self._features(rows, settings, learning or keep_unknown)
        ts, clock = self._times(rows, settings)
        y, classes = self._labels(rows.y, limits) if learning and rows.y is not None else (None, self.classes)
        admitted = Rows(
            rows.size,
            x,
            y,
            ts,
            _names(rows.series, "series"),
            _names(rows.id, "id"),
            None if rows.weight is None else _weights(rows.weight),
            rows.served,
            dated=ts is not None and clock != "steps",
        )
        if self.task == "forecast":
            _check_timed(admitted, learning)
        if not learning:
            return self, admitted
        check_shape(0, len(self.features) + len(added), limits)
        if rows.size > limits.series:
            check_series(admitted, 0, lambda _: False, limits)
        if self.task == "forecast" and settings.on_repeat is None:
            _check_repeats(admitted)
        after = self
        if added or classes is not self.classes or clock != self.clock:
            after = Schema(self.task, dict(sorted((self.features | added).items())), classes, clock)
        passed_before = after is self and (self.features or clock)
        labels_only = not (clock or x) and (admitted.id is not None or not rows.size)
        if not (passed_before or labels_only):
            after.check_clock(settings)
        return after, admitted

    def check_clock(self, settings: Settings) -> None:
        """Refuse a policy, `label_delay` or `frequency` in a unit that the rows' `ts` cannot measure."""
        # The client needs a schema, but no models.
        from driftline.models.forecast.grids import check_frequency
        from driftline.models.registry import policies_of

        lengths = [length for policy in policies_of(settings) for length in policy.lengths]
        for length in [*lengths, settings.label_delay]:
            check_duration(length, timed=self.clock is not None, dated=self.dated)
        if self.task == "forecast" and self.clock:
            check_frequency(settings.frequency, self.dated)

    def unknown(self, rows: Rows) -> list[str]:
        """The features of these rows that have a value and were never learned from."""
        return [name for name, x in rows.x.items() if name not in self.features and first(x) is not None]

    def _features(
        self, rows: Rows, settings: Settings, take_new: bool
    ) -> tuple[dict[str, Column], dict[str, FeatureType]]:
        x: dict[str, Column] = {}
        added: dict[str, FeatureType] = {}
        numeric: dict[str, Column] = {}
        for name, column in rows.x.items():
            kind = self.features.get(name)
            if (kind is None and not take_new) or (value := first(column)) is None:
                continue
            if kind is None:
                if not isinstance(name, str) or len(name) > LONGEST_NAME:
                    raise InvalidInput(
                        f"The feature name {shown(name)} must be text of at most {LONGEST_NAME} characters."
                    )
                is_category = isinstance(value, str) or name in settings.categorical
                kind = added[name] = "category" if is_category else "number"
            if kind == "category":
                x[name] = columns.texts(column, _field(name))
            else:
                numeric[name] = column
        x |= _numbers(numeric)
        return {name: x[name] for name in sorted(x)}, added

    def _times(self, rows: Rows, settings: Settings) -> tuple[Array | None, Clock | None]:
        if rows.ts is None or first(rows.ts) is None:
            return None, self.clock
        if not rows.dated:
            return read_times(rows.ts, self.clock, settings.timezone)
        if self.clock == "steps":
            raise BadRow(0, "ts is a date, but this ensemble's times are step counts")
        return read_times(rows.ts, "seconds", None)[0], self.clock or "iso"

    def _labels(self, y: Column, limits: Limits) -> tuple[Column, dict[str, Label]]:
        if self.task != "classification":
            return columns.numbers(y, "y", advice=f", since the task is {self.task}"), self.classes
        labels, classes = columns.labels(y, "y"), self.classes
        for kind, label in dict.fromkeys(zip(map(type, labels), labels, strict=True)):
            if label is None or type(known := classes.get(name := label_name(label))) is kind:
                continue
            if fault := _class_fault(label, known):
                at = next(at for at, other in enumerate(labels) if type(other) is kind and other == label)
                raise BadRow(at, fault)
            if len(classes) >= limits.classes:
                raise LimitExceeded(
                    f"With the label {shown(label)}, y passes the limit of {limits.classes:,} classes. "
                    "If y is a quantity, send numbers and set task to regression."
                )
            classes = classes | {name: label}
        return labels, classes


def infer_task(rows: Rows) -> Task:
    """The task that the loose rows of a first request imply."""
    label = None if rows.y is None else first(rows.y)
    if rows.y is None or label is None:
        raise InvalidInput("No row has a y to tell the task from: send a labelled row, or set task.")
    if isinstance(label, str | bool | np.bool_):
        return "classification"
    if not rows.x:
        return "regression" if rows.ts is None or first(rows.ts) is None else "forecast"
    y = columns.numbers(rows.y, "y", advice=", as the first y is (or set task to classification)")
    if ((y == 0) | (y == 1) | (y != y)).all():
        raise InvalidInput(
            "Every y is 0 or 1, which may be classes or numbers: set task to classification or regression."
        )
    return "regression"


def check_series(rows: Rows, count: int, known: Callable[[str], bool], limits: Limits) -> None:
    """Refuse admitted rows that would take an ensemble of `count` series past the limit.

    The names are not part of the schema, which is stored whole at each change.
    """
    if rows.series is not None and count + rows.size > limits.series:
        new = sum(not known(name) for name in set(rows.series) - {None})
        if new and count + new > limits.series:
            raise LimitExceeded(f"There would be {count + new:,} series; the limit is {limits.series:,}.")


def _class_fault(label: Label, namesake: Label | None) -> str | None:
    """Why a new label cannot be a class, if it cannot."""
    if namesake is not None:
        return f"y is {shown(label)}, but that class is known as {shown(namesake)}: spell it one way"
    if isinstance(label, str):
        too_long = len(label) > LONGEST_NAME
        return f"y is longer than the limit of {LONGEST_NAME} characters" if too_long else None
    return (
        f"y is {shown(label)}, which is too large for a class: send it as text"
        if abs(label) >= 2**63
        else None
    )


def _field(feature: str) -> str:
    return f"the feature {feature[:80]!r}"


def _numbers(features: dict[str, Column]) -> dict[str, Array]:
    """All at once if they allow it: for a few rows, the cost is in the number of calls."""
    lists = [column for column in features.values() if isinstance(column, list)]
    if len(lists) == len(features) and (block := columns.number_block(lists, flags=True)) is not None:
        return dict(zip(features, block, strict=True))
    advice = ", as its first value was (list it under `categorical` if its values are codes)"
    return {name: columns.numbers(x, _field(name), flags=True, advice=advice) for name, x in features.items()}


def _names(column: Column | None, field: str) -> list[str | None] | None:
    if column is None or first(column) is None:
        return None
    names = columns.names(column, field)
    return names if any(names) else None


def _weights(column: Column) -> Array:
    weights = columns.numbers(column, "weight")
    bad = (weights <= 0) | (weights > _LARGEST_WEIGHT)
    if bad.any():
        at = int(bad.argmax())
        raise BadRow(
            at, f"weight is {shown(weights[at])}, but must be above 0 and at most {_LARGEST_WEIGHT:g}"
        )
    return np.where(weights == weights, weights, 1.0)


def _check_timed(rows: Rows, learning: bool) -> None:
    """A forecast's rows need a time, but for labels that are joined by id."""
    for at in range(rows.size) if rows.ts is None else np.flatnonzero(np.isnan(rows.ts)).tolist():
        rest = [rows.series or [], *rows.x.values()]
        bare = all(first(column[at : at + 1]) is None for column in rest)
        if not (learning and bare and rows.id and rows.id[at] is not None):
            raise BadRow(at, "ts is missing, but each row of a forecast needs its time or step count")


def _check_repeats(rows: Rows) -> None:
    if rows.size <= 11 or rows.ts is None or rows.y is None:
        return
    times = np.where(np.isnan(rows.y), np.nan, rows.ts).tolist()  # NaN never repeats
    repeats = rows.size - len(set(zip(rows.series, times, strict=True) if rows.series else times))
    if repeats > max(10, rows.size / 10):
        raise InvalidInput(
            f"{repeats:,} of the {rows.size:,} rows repeat a ts of this request. If they are several series, "
            "say which with series. If they are receipts, create the ensemble with on_repeat "
            "set to sum, mean or last."
        )

"""From admitted rows to numbers: features, categories, series and classes, each numbered on arrival."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from xxhash import xxh3_128_intdigest

from driftline.models.arrays import Array, grown
from driftline.models.calendar import is_holiday, local_times
from driftline.models.rows import Label, Rows, id_keys, label_key
from driftline.models.settings import Settings

SERIES = None  # the name under which the series counts as a feature
MANY_CODES, FEW_CODES, FEATURES_WITH_MANY = 65_536, 1024, 8
LONG_TEXT = 64

Name = str | None


@dataclass(slots=True)
class Batch:
    """Encoded rows. `raw` is (rows, features); the rest are (rows,).

    `time` is NaN for a row with no `ts`, and `local` is that time on the ensemble's wall clock.
    `features` and `classes` say how many of each have been seen once that row has been.
    """

    raw: Array
    series: Array
    time: Array
    local: Array
    holiday: Array
    y: Array
    weight: Array
    key: Array
    served: Array
    features: Array
    classes: Array

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, which: slice) -> "Batch":
        return Batch(*[getattr(self, name)[which] for name in self.__slots__])

    @staticmethod
    def join(parts: list["Batch"]) -> "Batch":
        parts = [replace(part, raw=grown(part.raw, parts[-1].raw.shape[1], 1, np.nan)) for part in parts]
        return Batch(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Batch)))


class Encoder:
    """Numbers things by the first row that has them, and then by name, however rows were cut.

    When predicting, an unseen category gets the code that it would get if it were learned.
    """

    def __init__(self, settings: Settings) -> None:
        self.features: dict[Name, int] = {}
        self.codes: dict[Name, dict[Any, Any]] = {}
        self.series: dict[str | None, int] = {None: 0}
        self.labels: list[Label] = []
        self.dated = False
        self._series_count = 1
        self._label_codes: dict[tuple[bool, Label], int] = {}
        self._room: dict[Name, int] = {}
        self._settings = settings

    def encode(self, rows: Rows, *, learning: bool) -> Batch:
        size = rows.size
        features = np.full(size, len(self.features))
        if learning:
            self.dated |= rows.dated
            for row, name in self._newcomers(rows):
                self._add_feature(name, name is None or isinstance(rows.x[name], list))
                features[row:] += 1
        raw = np.full((size, len(self.features)), np.nan)
        for name, column in rows.x.items():
            if name in self.features:
                raw[:, self.features[name]] = (
                    self._code(name, column, learning) if name in self.codes else column
                )
        series = self._series_codes(rows, learning)
        if SERIES in self.features:
            raw[:, self.features[SERIES]] = np.where(series > 0, series, np.nan)
        time = np.full(size, np.nan) if rows.ts is None else np.ascontiguousarray(rows.ts)
        local, holiday = time, np.zeros(size)
        if self.dated and rows.ts is not None:
            local = local_times(time, self._settings.timezone)
            if self._settings.country:
                holiday = is_holiday(local, self._settings.country).astype(np.float64)
        y, classes = self._targets(rows) if learning else (holiday, features)
        weight = np.ones(size) if rows.weight is None else np.array(rows.weight)
        key = id_keys(rows.id) if learning and rows.id is not None else np.zeros(size, np.uint64)
        served = np.empty(size, object)
        if rows.served is not None:
            served[:] = rows.served
        # Kernels are compiled for each kind of array, and a read-only one would be a new kind.
        return Batch(
            raw, series, time.copy(), local.copy(), holiday, y, weight, key, served, features, classes
        )

    def _newcomers(self, rows: Rows) -> list[tuple[int, Name]]:
        columns: dict[Name, Any] = {
            name: column for name, column in rows.x.items() if name not in self.features
        }
        if rows.series is not None and SERIES not in self.features:
            columns[SERIES] = rows.series
        found = []
        for name, column in columns.items():
            present = (
                [value is not None for value in column] if isinstance(column, list) else ~np.isnan(column)
            )
            if np.any(present):
                found.append((int(np.argmax(present)), name))
        return sorted(found, key=lambda pair: (pair[0], pair[1] is not SERIES, pair[1]))

    def _add_feature(self, name: Name, categorical: bool) -> None:
        self.features[name] = len(self.features)
        if categorical:
            self._room[name] = MANY_CODES if len(self.codes) < FEATURES_WITH_MANY else FEW_CODES
            self.codes[name] = {None: np.nan}

    def _code(self, name: str, column: Any, learning: bool) -> list[Any]:
        codes, room = self.codes[name], self._room[name]
        coded = list(map(codes.get, column))
        if None not in coded:
            return coded
        for row, value in enumerate(column):
            if coded[row] is None:
                key = value if len(value) <= LONG_TEXT else xxh3_128_intdigest(value.encode())
                coded[row] = codes.get(key, len(codes) - 1)
                if learning and len(codes) <= room:
                    codes.setdefault(key, len(codes) - 1)
        return coded

    def _series_codes(self, rows: Rows, learning: bool) -> Array:
        if rows.series is None:
            return np.zeros(rows.size, np.int64)
        if learning:
            for name in dict.fromkeys(rows.series):
                if name not in self.series:
                    self.series[name] = self._series_count
                    self._series_count += 1
        return np.array([self.series.get(name, self._series_count) for name in rows.series], np.int64)

    def _targets(self, rows: Rows) -> tuple[Array, Array]:
        assert rows.y is not None
        if self._settings.task != "classification":
            return np.array(rows.y), np.ones(rows.size, np.int64)
        known, keys = len(self.labels), list(map(label_key, rows.y))
        for key in dict.fromkeys(keys):
            if key not in self._label_codes:
                self._label_codes[key] = len(self.labels)
                self.labels.append(key[1])
        codes = np.array(list(map(self._label_codes.get, keys)), np.int64)
        return codes.astype(np.float64), np.maximum(np.maximum.accumulate(codes) + 1, known)

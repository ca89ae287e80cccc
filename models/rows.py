"""Observations as columns: the one form in which rows move through driftline."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Label = str | int | float | bool
Column = NDArray[np.float64] | list[Any]
KEYS = ("y", "ts", "series", "id", "weight", "served")


@dataclass(frozen=True, slots=True)
class Rows:
    """Rows as columns of equal length. A key that no row has is None.

    A column is a float64 array with NaN for missing, or a list with None for missing. Readers
    may put any value in a list. After `Schema.admit`, which is what a learner expects:

    - a numeric feature is an array and a category is a list of text;
    - `y` is an array for numbers and a list of labels for classes;
    - `ts` is an array of Unix seconds if `dated`, else of step counts; `weight` an array with no NaN;
    - `series` and `id` are lists of text.

    `served` holds, for a label that was joined by id, the `Predictions.served` of its row.
    """

    size: int
    x: dict[str, Column] = field(default_factory=dict)
    y: Column | None = None
    ts: Column | None = None
    series: list[Any] | None = None
    id: list[Any] | None = None
    weight: Column | None = None
    served: list[bytes | None] | None = None
    dated: bool = False

    def __len__(self) -> int:
        return self.size

    def take(self, which: slice | Sequence[int] | NDArray[np.integer]) -> "Rows":
        """The rows at these positions, in this order."""
        size = len(range(self.size)[which]) if isinstance(which, slice) else len(which)
        columns = {key: _take(column, which) for key in KEYS if (column := getattr(self, key)) is not None}
        x = {name: _take(column, which) for name, column in self.x.items()}
        return Rows(size, x, **columns, dated=self.dated)

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        """Admitted rows, one part after another."""
        if len(parts) == 1:
            return parts[0]
        sizes = [part.size for part in parts]
        names = dict.fromkeys(name for part in parts for name in part.x)
        x = {name: _join([part.x.get(name) for part in parts], sizes) for name in names}
        columns = {
            key: _join([getattr(part, key) for part in parts], sizes, 1.0 if key == "weight" else np.nan)
            for key in KEYS
        }
        return Rows(sum(sizes), x, **columns, dated=any(part.dated for part in parts))


def label_key(label: Label) -> tuple[bool, Label]:
    """A label as a dict key: Python holds `True` equal to `1`, and users do not."""
    return isinstance(label, bool), label


def label_name(label: Label) -> str:
    """A label as JSON spells it, which is how replies and settings name classes."""
    return label if isinstance(label, str) else json.dumps(label)


def id_keys(ids: Sequence[str | None]) -> NDArray[np.uint64]:
    """Row ids as numbers of a fixed size; 0 for a row with none."""
    return np.array([0 if id is None else xxh3_64_intdigest(id.encode()) for id in ids], np.uint64)


def _take(column: Column, which: Any) -> Any:
    if isinstance(column, np.ndarray) or isinstance(which, slice):
        return column[which]
    return [column[at] for at in which]


def _join(columns: list[Column | None], sizes: list[int], absent: float = np.nan) -> Any:
    if all(column is None for column in columns):
        return None
    pairs = zip(columns, sizes, strict=True)
    if any(isinstance(column, list) for column in columns):
        return list(chain.from_iterable([None] * size if part is None else part for part, size in pairs))
    return np.concatenate([np.full(size, absent) if part is None else part for part, size in pairs])

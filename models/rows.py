"""Observations as columns: the one form in which rows move through driftline."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, repeat
from operator import attrgetter, itemgetter
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Label = str | int | float | bool
Column = NDArray[np.float64] | list[Any]
KEYS = ("y", "ts", "series", "id", "weight", "served")
_keys = attrgetter(*KEYS)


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
        pick: Callable[[Any], Any]
        if isinstance(which, slice):
            size, pick = len(range(self.size)[which]), itemgetter(which)
        else:
            size, pick = len(which), partial(_take, which)
        keys = {
            key: pick(column) for key, column in zip(KEYS, _keys(self), strict=True) if column is not None
        }
        return Rows(
            size, dict(zip(self.x, map(pick, self.x.values()), strict=True)), **keys, dated=self.dated
        )

    def singles(self) -> list["Rows"]:
        """Each row by itself."""
        names, keys = list(self.x), [repeat(None) if key is None else _cells(key) for key in _keys(self)]
        features = zip(*map(_cells, self.x.values()), strict=True) if names else repeat((), self.size)
        return [
            Rows(1, dict(zip(names, x, strict=True)), y, ts, series, id, weight, served, self.dated)
            for x, y, ts, series, id, weight, served in zip(features, *keys, strict=False)
        ]

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        """Admitted rows, one part after another."""
        if len(parts) == 1:
            return parts[0]
        sizes, features = [part.size for part in parts], [part.x for part in parts]
        names = dict.fromkeys(chain.from_iterable(features))
        x = {name: _join(list(map(dict.get, features, repeat(name))), sizes) for name in names}
        keys = {
            key: _join(columns, sizes, 1.0 if key == "weight" else np.nan)
            for key, *columns in zip(KEYS, *map(_keys, parts), strict=True)
        }
        return Rows(sum(sizes), x, **keys, dated=any(part.dated for part in parts))


def label_key(label: Label) -> tuple[bool, Label]:
    """A label as a dict key: Python holds `True` equal to `1`, and users do not."""
    return isinstance(label, bool), label


def label_name(label: Label) -> str:
    """A label as JSON spells it, which is how replies and settings name classes."""
    return label if isinstance(label, str) else json.dumps(label)


def id_keys(ids: Sequence[str | None]) -> NDArray[np.uint64]:
    """Row ids as numbers of a fixed size; 0 for a row with none."""
    return np.array([0 if id is None else xxh3_64_intdigest(id.encode()) for id in ids], np.uint64)


def _take(places: Any, column: Column) -> Any:
    return column[places] if isinstance(column, np.ndarray) else [column[at] for at in places]


def _cells(column: Column) -> Iterable[Any]:
    return column.reshape(-1, 1) if isinstance(column, np.ndarray) else [[value] for value in column]


def _join(columns: list[Any], sizes: list[int], absent: float = np.nan) -> Any:
    kinds = set(map(type, columns))
    if NoneType in kinds:
        if len(kinds) == 1:
            return None
        filler = partial(repeat, None) if list in kinds else partial(np.full, fill_value=absent)
        columns = [filler(size) if part is None else part for part, size in zip(columns, sizes, strict=True)]
    return list(chain.from_iterable(columns)) if list in kinds else np.concatenate(columns)

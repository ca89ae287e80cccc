"""Arrays, dicts, and pandas or Polars frames, as loose `Rows`."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from itertools import chain, groupby
from typing import Any
from zoneinfo import available_timezones

import numpy as np

from driftline.models import columns
from driftline.models.arrays import Array
from driftline.models.errors import InvalidInput
from driftline.models.rows import Rows


def loose_rows(X: Any, known: list[str], **beside: Any) -> Rows:
    """`known` names the columns of an array. Each of `beside` (y, ts...) is a column or names one of X's."""
    x = {} if X is None else _features(X, known)
    keys = {}
    for key, values in beside.items():
        if isinstance(values, str):
            if values not in x:
                raise InvalidInput(f"{key} names the column {values!r}, which X does not have.")
            keys[key] = x.pop(values)
        elif values is not None:
            keys[key] = _column(values, key, keep_numbers=key == "y")
    if "y" in keys:
        _refuse_times(x)
    sizes = {key: len(values) for key, values in keys.items()}
    sizes |= {f"the feature {name!r}": len(values) for name, values in x.items()}
    if not sizes:
        return Rows(0 if X is None else len(X))
    (first, size), *others = sizes.items()
    for other, length in others:
        if length != size:
            raise InvalidInput(f"There are {size:,} values of {first}, but {length:,} of {other}.")
    return Rows(size, x, **keys)


def zone_of(X: Any, ts: Any) -> dict[str, Any]:
    """The `timezone` setting that a column of times brings along, if any."""
    if isinstance(ts, str):
        ts = X[ts] if ts in getattr(X, "columns", ()) else None
    dtype = getattr(ts, "dtype", None)
    zone = str(getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None))
    return {"timezone": zone} if "/" in zone and zone in available_timezones() else {}


def one_row(x: Mapping[Any, Any] | None, **beside: Any) -> Rows:
    if x is not None and not hasattr(x, "items"):
        raise InvalidInput(f"x is a {type(x).__name__}, but one row is a dict of features by name.")
    features: dict[str, Any] = {str(name): [value] for name, value in ({} if x is None else x).items()}
    keys: dict[str, Any] = {key: [value] for key, value in beside.items() if value is not None}
    return Rows(1, features, **keys)


def unsorted(rows: Rows) -> Rows:
    """Admitted rows, shuffled if they have no `ts` and are sorted by y, which would pass for drift."""
    y = rows.y
    if y is None or rows.ts is not None:
        return rows
    if isinstance(y, np.ndarray):
        by_label = bool((y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all())
    else:
        by_label = sum(1 for _ in groupby(y)) == len(set(y))
    return rows.take(np.random.default_rng(0).permutation(rows.size)) if by_label else rows


def _refuse_times(x: dict[str, Any]) -> None:
    for name, values in x.items():
        if len(values) and isinstance(values[0], date | np.datetime64):
            raise InvalidInput(f"The column {name!r} holds times: pass ts={name!r}, or leave it out.")


def _features(X: Any, known: list[str]) -> dict[str, Any]:
    if hasattr(type(X), "columns"):
        return _frame(X, known)
    if isinstance(X, Mapping):
        if not any(np.ndim(value) for value in X.values()):
            return one_row(X).x
        return {str(name): _column(values, f"the feature {name!r}") for name, values in X.items()}
    if isinstance(X, list | tuple) and all(isinstance(row, Mapping) for row in X):
        return {str(name): [row.get(name) for row in X] for name in dict.fromkeys(chain.from_iterable(X))}
    if hasattr(X, "toarray"):
        X = X.toarray()
    # Lists stay objects, or numpy would turn the numbers that stand beside text into text.
    matrix = np.asarray(X, None if hasattr(X, "dtype") else object)
    if matrix.ndim != 2:
        raise InvalidInput(
            f"X must have a row for each observation and a column for each feature, but has the shape "
            f"{matrix.shape}. One row is [row], and one feature is x.reshape(-1, 1)."
        )
    return dict(zip(_positions(matrix.shape[1], known), _split(matrix), strict=True))


def _frame(frame: Any, known: list[str]) -> dict[str, Any]:
    if not hasattr(frame, "to_numpy"):
        raise InvalidInput(f"X is a {type(frame).__name__}: make it a pandas or Polars DataFrame first.")
    labels = list(frame.columns)
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        raise InvalidInput(f"X has two columns named {max(names, key=names.count)!r}.")
    if known == _positions(len(names), []) and set(names).isdisjoint(known):
        names = known  # it was trained on arrays
    blocks = _number_blocks(frame, labels)
    return {
        name: blocks[label] if label in blocks else _column(frame[label], f"the feature {name!r}")
        for name, label in zip(names, labels, strict=True)
    }


def _number_blocks(frame: Any, labels: list[Any]) -> dict[Any, Array]:
    """Copies of the columns of plain numbers, a type at a time: a frame is slow to give them one by one."""
    by_type = defaultdict(list)
    for label, dtype in zip(labels, frame.dtypes, strict=True):
        by_type[dtype].append(label)
    found: dict[Any, Array] = {}
    for dtype, alike in by_type.items():
        plain = dtype.kind in "fiu" if isinstance(dtype, np.dtype) else getattr(dtype, "is_float", bool)()
        if plain and len(alike) > 1:
            block = frame if alike == labels else frame[alike]
            found |= zip(alike, np.array(block.to_numpy().T, order="C"), strict=True)
    return found


def _positions(width: int, known: list[str]) -> list[str]:
    if known and width != len(known):
        raise InvalidInput(f"X has {width} columns, but the ensemble knows {len(known)} features.")
    return known or [f"x{at}" for at in range(width)]


def _split(matrix: Array) -> list[Any]:
    """A copy of each column: the ensemble keeps rows, and the caller may reuse the array."""
    if matrix.dtype.kind in "fiub":
        return list(np.array(matrix.T, np.float64, order="C"))
    return matrix.T.tolist()


def _column(values: Any, field: str, keep_numbers: bool = False) -> Any:
    if isinstance(values, list | tuple) and not (values and np.ndim(values[0])):
        return list(values)
    if str(getattr(values, "dtype", "")).startswith("period"):
        values = getattr(values, "dt", values).to_timestamp()
    if getattr(getattr(values, "dtype", None), "time_zone", None):
        return values.to_list()  # as an array, Polars' times would lose their zone
    array = np.array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InvalidInput(
            f"In the rows, {field} must have one value a row, but has the shape {array.shape}."
        )
    if str(getattr(values, "dtype", "")) == "category" and not keep_numbers:
        return columns.texts(array.tolist(), field)
    if array.dtype.kind in "fiuM":
        return array
    if hasattr(values, "isna"):
        array = np.where(np.asarray(values.isna()).ravel(), None, array)  # type: ignore[call-overload]
    return array.tolist()

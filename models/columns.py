"""Loose columns as numbers, text or labels, and the error that points at a bad value."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import chain
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np

from driftline.models.arrays import Array
from driftline.models.errors import InvalidInput
from driftline.models.rows import Column, Label, label_name

LONGEST_NAME = 512
_NUMBERS = frozenset({float, int, NoneType})
_NUMBERS_AND_FLAGS = _NUMBERS | {bool}
_TEXTS = frozenset({str, NoneType})
_EXACT_LABELS = _TEXTS | {bool}
_FLOATS, _EXACT, _REALS = float | np.floating, str | bool, int | float | Real | Decimal


class BadRow(InvalidInput):
    """A fault in one row. `row` counts from 0; a reader of files can restate `fault` by line."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(row, fault)
        self.row, self.fault = row, fault

    def __str__(self) -> str:
        return f"In row {self.row + 1} (rows[{self.row}]), {self.fault}."


def shown(value: Any) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, str):
        return repr(value[:80])
    if isinstance(value, int | float):
        return label_name(value).removesuffix(".0")[:40]
    return "an object" if isinstance(value, dict) else f"a {type(value).__name__}"


def plain(value: Any) -> Label | None:
    """One value in its single spelling: 3.0 is 3, and NaN is missing."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, _EXACT):
        return value
    if not isinstance(value, _REALS):
        raise ValueError(f"is {shown(value)}, but must be a number, text, true, false or null")
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise ValueError("is not a finite number (a missing value is null)")
    if number != number:
        return None
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def each(column: Sequence[Any] | Array, field: str, read: Callable[[Any], Any]) -> list[Any]:
    """Read value by value. `read` raises a ValueError that ends the sentence begun by `field`."""
    values: list[Any] = []
    try:
        for value in column.tolist() if isinstance(column, np.ndarray) else column:
            values.append(read(value))
    except ValueError as error:
        raise BadRow(len(values), f"{field} {error}") from None
    return values


def first(column: Column) -> Any:
    """The first value that is not missing, or None."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and len(column) and column[0] != column[0]:
        known = column == column
        return column[known.argmax()] if known.any() else None
    for value in column:
        if value is not None and not (isinstance(value, _FLOATS) and value != value):
            return value
    return None


def number_block(lists: list[Any], *, flags: bool) -> Array | None:
    """Lists of plain finite numbers as the rows of one array. None if any value needs a closer look."""
    if not (_NUMBERS_AND_FLAGS if flags else _NUMBERS).issuperset(map(type, chain.from_iterable(lists))):
        return None
    try:
        block = np.array(lists, np.float64)
    except OverflowError:
        return None
    return None if np.count_nonzero(np.isinf(block)) else block


def numbers(column: Column, field: str, *, flags: bool = False, advice: str = "") -> Array:
    """Finite numbers, with NaN for missing. With `flags`, true and false are 1 and 0."""
    if isinstance(column, list):
        if (block := number_block([column], flags=flags)) is not None:
            return block[0]
    elif column.dtype.kind in "fiu" and not np.count_nonzero(np.isinf(column)):
        return column.astype(np.float64, copy=False)

    def read(value: Any) -> Any:
        value = plain(value)
        if isinstance(value, str) or (isinstance(value, bool) and not flags):
            text = "the text " if isinstance(value, str) else ""
            raise ValueError(f"is {text}{shown(value)}, but must be a number{advice}")
        return value

    return np.array(each(column, field, read), np.float64)


def texts(column: Column, field: str) -> list[str | None]:
    """Text, with None for missing. Other values are spelled as JSON spells them."""
    if isinstance(column, list) and _TEXTS.issuperset(map(type, column)):
        return column
    return [value if value is None else _spelled(value) for value in labels(column, field)]


def names(column: Column, field: str) -> list[str | None]:
    """Text that is short enough to be kept as a key. Empty text is no name, as in a file."""
    values = texts(column, field)
    if values is not column:  # a whole number keeps every digit, however long
        sent = column.tolist() if isinstance(column, np.ndarray) else column
        values = [str(raw) if type(raw) is int else text for raw, text in zip(sent, values, strict=True)]
    if "" in values:
        values = [value or None for value in values]
    if max(map(len, filter(None, values)), default=0) > LONGEST_NAME:
        at = next(at for at, value in enumerate(values) if value and len(value) > LONGEST_NAME)
        raise BadRow(at, f"{field} is longer than the limit of {LONGEST_NAME} characters")
    return values


def labels(column: Column, field: str) -> list[Label | None]:
    """Values in their single spelling, with None for missing."""
    if isinstance(column, list) and _EXACT_LABELS.issuperset(map(type, column)):
        return column
    values = column.tolist() if isinstance(column, np.ndarray) else column
    if _NUMBERS.issuperset(map(type, values)):
        try:
            spelling = {value: plain(value) for value in set(values)}
            return [spelling[value] for value in values]
        except ValueError:
            pass
    return each(values, field, plain)


def _spelled(value: Label) -> str:
    return str(value) if type(value) is int else label_name(value)

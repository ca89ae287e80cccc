"""A file's cells under their column names, each row with the line that it came from."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import polars as pl

from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.settings import Limits

IN_BATCHES = "`driftline feed` sends a large file in batches."


@dataclass(frozen=True)
class Table:
    """`loose` names the text columns whose type is still to be found; the rest keep the file's own.

    Every series is unnamed: Polars would read a name such as `^a$` as a pattern.
    """

    columns: dict[str, pl.Series]
    lines: pl.Series
    loose: frozenset[str] = frozenset()
    hand_made: bool = False  # a CSV file or a workbook, as against a format that programs write
    unit: str = "Line"
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str) -> pl.Series:
        """Nulls for a column that only other parts of the file have."""
        return self.columns[name] if name in self.columns else nulls(len(self))

    def take(self, which: slice) -> "Table":
        columns = named(self.columns, frame_of(self.columns.values())[which])
        return replace(self, columns=columns, lines=self.lines[which])

    def padded(self, whole: "Table") -> "Table":
        """This part with every column of the whole, as loose as it is there."""
        columns = {name: self.column(name) for name in whole.columns}
        columns |= {name: as_text(columns[name]) for name in whole.loose - self.loose}
        return replace(self, columns=columns, loose=self.loose | whole.loose)

    def refuse(self, name: str, bad: pl.Series, cause: str) -> None:
        """Raise for the first cell of a column that is marked `bad`, if any is."""
        if bad.any():
            at = bad.arg_true()[0]
            cell = self.columns[name][at]
            value = "the empty cell" if cell is None else "the value" if is_nested(cell) else quoted(cell)
            raise InvalidInput(f"{self.unit} {self.lines[at]}, column {quoted(name)}: {value} {cause}.")

    def refuse_nested(self, name: str, why: str) -> None:
        if (cells := self.columns[name]).dtype.is_nested():
            self.refuse(name, cells.is_not_null(), f"is nested, {why}")

    @staticmethod
    def join(parts: Sequence["Table"]) -> "Table":
        """Parts of one file. A column whose parts disagree on its type becomes loose."""
        if len(parts) == 1:
            return parts[0]
        columns, loose = {}, {name for part in parts for name in part.loose}
        for name in dict.fromkeys(name for part in parts for name in part.columns):
            columns[name], mixed = _joined([part.column(name) for part in parts])
            if mixed:
                loose.add(name)
        lines, notes = pl.concat([part.lines for part in parts]), [n for part in parts for n in part.notes]
        return replace(parts[0], columns=columns, lines=lines, loose=frozenset(loose), notes=notes)


def _joined(pieces: list[pl.Series]) -> tuple[pl.Series, bool]:
    """One column from its pieces, and whether their types disagreed so that it became text."""
    types = {piece.dtype for piece in pieces if piece.count()} or {pl.Null()}
    types = {kind for kind in types if kind.is_nested()} or types
    if mixed := len(types) > 1 and not all(kind.is_numeric() for kind in types):
        pieces = [as_text(piece) for piece in pieces]
    kind = pl.String() if mixed else pl.Float64() if len(types) > 1 else types.pop()
    return reduce(pl.Series.append, (piece.cast(kind, strict=False) for piece in pieces)), mixed


def nulls(count: int) -> pl.Series:
    return pl.Series().clear(count)


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.Series(np.arange(first, first + count))


def frame_of(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Columns side by side, named by their places. One call on them all costs far less than one on each."""
    return pl.DataFrame([cells.alias(str(at)) for at, cells in enumerate(columns)])


def named(names: Iterable[str], frame: pl.DataFrame) -> dict[str, pl.Series]:
    """The way back from `frame_of`."""
    return {name: cells.alias("") for name, cells in zip(names, frame.get_columns(), strict=True)}


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as JSON would spell them in a name: 3.0 is `3`."""
    if isinstance(cells.dtype, pl.String):
        return cells
    if cells.dtype.is_nested():
        return nulls(len(cells)).cast(pl.String)
    if isinstance(cells.dtype, pl.Duration):
        cells = cells.dt.total_seconds(fractional=True)
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def factorized(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct texts, to be parsed once each, and each cell's place among them. The last is null."""
    distinct = cells.unique().drop_nulls()
    places = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32).fill_null(len(distinct))
    return distinct.extend_constant(None, 1), places


def is_nested(cell: object) -> bool:
    return isinstance(cell, pl.Series | dict | list | bytes)


def name_key(name: str) -> str:
    """What is left of a name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[str], most: int = 20) -> str:
    names = list(names)
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" * (len(names) > most))


def check_size(rows: int, columns: int, limits: Limits) -> None:
    """Refuse a table before it is built."""
    if columns > 2 * limits.features:  # some of them may yet be ignored
        raise LimitExceeded(f"The file has {columns:,} columns; the limit is {limits.features:,} features.")
    if rows > limits.rows:
        raise _too_large(f"has more rows than the limit of {limits.rows:,}")
    check_cells(rows * columns, limits)


def check_cells(cells: int, limits: Limits) -> None:
    if cells > limits.cells:
        raise _too_large(f"has more cells than the limit of {limits.cells:,}")


def check_expansion(size: int, limits: Limits) -> None:
    if size > limits.body_bytes:
        raise _too_large(f"expands to more than the limit of {limits.body_bytes:,} bytes")


def _too_large(cause: str) -> LimitExceeded:
    return LimitExceeded(f"The file {cause}. {IN_BATCHES}")

"""Where the table lies in a grid that people laid out: under titles, beside empty columns, above totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import polars as pl

from driftline.models.errors import InvalidInput
from driftline.service.files.table import Table, frame_of, listing, name_key, quoted

HEAD = 100  # the header is looked for in this many rows
Grid = Sequence[tuple[int, list[str]]]  # each row's line, and its cells

_VALUE = re.compile(r"[-+(\u2212]?[.,]?\d[-\d.,:/ TZeE+%)]*")
_NUMBERED = "The first column has no name and numbers the rows, so it was left out."
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt|totaal|suma)\W*", re.IGNORECASE)


def find_header(grid: Grid, expected: Collection[str]) -> int:
    """The position of the header. `expected` holds the keys of names that it is likely to have."""
    if len(grid) > 1 and len(grid[0][1]) >= len(grid[1][1]) > 1 and all(grid[0][1]):
        first = {name_key(cell) for cell in grid[0][1]}
        if len(first.intersection(expected)) > 1:  # the usual file, which needs no search
            return 0
    filled = [[cell for cell in map(str.strip, cells) if cell] for _, cells in grid]
    if not any(filled):
        raise InvalidInput("The file is empty.")
    usual = Counter(len(cells) for cells in reversed(filled) if cells).most_common(1)[0][0]
    least = 1 if usual == 1 and all(len(cells) < 2 for cells in filled) else max(2, (usual + 1) // 2)
    wide = [at for at, cells in enumerate(filled) if len(cells) >= least]
    worded = [at for at in wide if 2 * _values(filled[at]) <= len(filled[at])]
    hits = {at: len({name_key(cell) for cell in filled[at]}.intersection(expected)) for at in wide}
    if any(hits.values()):
        return max(hits, key=lambda at: (hits[at], len(filled[at]) >= usual - 1))
    # Lines of export details are narrower than the table, or parted from it by an empty line.
    full = [at for at in worded if len(filled[at]) >= usual - 1] or worded or wide
    for at in full:
        parted = 0 < at < 20 and not filled[at - 1] and not _values(filled[at])
        if parted and at + 1 in wide and _values(filled[at + 1]):
            return at
    at = min(full[0], next((at for at in wide if len(filled[at]) >= usual), full[0]))
    if _values(filled[at]) == len(filled[at]):
        raise InvalidInput(
            f"Line {grid[at][0]} starts with {quoted(filled[at][0])} where a header is expected: "
            "add a first line that names the columns."
        )
    return at


def column_names(header: Sequence[str], line: int) -> list[str]:
    """The header's cells as names; empty for a column with none."""
    names = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in header]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InvalidInput(f"Line {line} names more than one column {listing(twice)}: rename or remove one.")
    return names


def trimmed(cells: Sequence[pl.Series]) -> list[pl.Series]:
    """Columns less stray spaces, with null for a cell that is then empty."""
    frame = frame_of(cells).with_columns(pl.col(pl.String).str.strip_chars())
    return [
        column.replace("", None) if column.dtype == pl.String and (column == "").any() else column
        for column in frame.get_columns()
    ]


def tabulate(
    names: Sequence[str],
    cells: Sequence[pl.Series],
    lines: pl.Series,
    skip: set[int],
    earlier: Table | None = None,
) -> Table:
    """The trimmed cells below a header, less empty rows and unnamed columns that say nothing.

    An `earlier` part of the same file settles whether the first column numbers the rows.
    """
    drop, notes = [lines.is_in(list(skip))] if skip else [], []
    if all(column.has_nulls() for column in cells):
        drop.append(frame_of(cells).select(pl.all_horizontal(pl.all().is_null())).to_series())
    if (again := _repeated_headers(cells, names)) is not None:
        drop.append(again)
        notes.append("Rows that repeat the header were left out.")
    if drop and not (keep := ~reduce(or_, drop)).all():
        cells, lines = frame_of(cells).filter(keep).get_columns(), lines.filter(keep)
    columns = {}
    if not names[0] and (_NUMBERED in earlier.notes if earlier else _counts_rows(cells[0])):
        notes.append(_NUMBERED)
    for at, (name, column) in enumerate(zip(names, cells, strict=True)):
        if name or (column.count() and (at > 0 or _NUMBERED not in notes)):
            columns[name or f"column {at + 1}"] = column.alias("")
    loose = frozenset(name for name, column in columns.items() if column.dtype == pl.String)
    return Table(columns, lines, loose, hand_made=True, notes=notes)


def without_total(table: Table) -> Table:
    """The end of a file, less a last row that is headed "Total" where no other row is."""
    if len(table) < 3:
        return table
    cells = next(cells for cells in table.columns.values() if cells[-1] is not None)
    word = cells[-1]
    if not isinstance(word, str) or not _TOTAL.fullmatch(word) or (cells == word).sum() > 1:
        return table
    note = f"{table.unit} {table.lines[-1]} is headed {quoted(word)}, so it was left out as a row of totals."
    return replace(table.take(slice(-1)), notes=[*table.notes, note])


def _repeated_headers(cells: Sequence[pl.Series], names: Sequence[str]) -> pl.Series | None:
    """The rows that joining several exports leaves, if any. One word alone may as well be a value."""
    named = [(column, name) for column, name in zip(cells, names, strict=True) if name]
    if len(named) < 2:
        return None
    again: Any = True
    for column, name in named:
        if column.dtype != pl.String or not (again := (column == name) & again).any():
            return None
    return again.fill_null(False)


def _values(cells: Sequence[str]) -> int:
    return sum(bool(_VALUE.fullmatch(cell)) for cell in cells)


def _counts_rows(column: pl.Series) -> bool:
    numbers = column.cast(pl.Float64, strict=False)
    if (
        not len(numbers)
        or numbers.has_nulls()
        or not (numbers % 1 == 0).all()
        or numbers.n_unique() < len(numbers)
    ):
        return False
    years, dates = numbers.is_between(1800, 2200).all(), (numbers >= 19_000_000).any()
    return not years and not dates

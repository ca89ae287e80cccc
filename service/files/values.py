"""The type of each column, and its cells as values of that type."""

from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np
import polars as pl

from driftline.service.files.numbers import Mark, Numbers, are_words, is_whole, read_plain, units
from driftline.service.files.options import FileOptions
from driftline.service.files.table import Table, as_text, nulls, quoted
from driftline.service.files.words import read_words, tidied

Kind = Literal["number", "flag", "text"]

_EXACT = 2**53  # past this, a float cannot tell neighbouring integers apart
_CODE = r"^0\d+$"


class Values:
    """Reads the columns of one file. What one part of the file has settled holds for the next."""

    def __init__(self, options: FileOptions, notes: list[str]) -> None:
        self._options, self._notes = options, notes
        self._missing = options.listed("missing")
        self._marks: set[Mark] = set()
        self._kinds: dict[str, Kind] = {}
        self._plain: dict[str, pl.Series] = {}
        self._numbers: dict[str, Numbers] = {}
        self._words: set[str] = set()
        self._verbatim: Collection[str] = ()

    def survey(self, table: Table, kinds: Mapping[str, Kind | None], verbatim: Collection[str]) -> None:
        """Look at all the columns that may hold numbers, as one can settle another's decimal mark.

        The `verbatim` columns are text in which every word counts.
        """
        self._verbatim = verbatim
        usual = table.separator != ";" and self._options.decimal != "comma" and "comma" not in self._marks
        self._plain, self._numbers, self._words, marks = {}, {}, set(), set[Mark | None]()
        for name in table.loose.intersection(name for name, kind in kinds.items() if kind != "text"):
            cells = self._marked(table, name)
            plain = read_plain(cells, point_is_decimal=usual)
            if plain and (plain[1] is None or self._options.decimal in (None, plain[1])):
                self._plain[name] = plain[0]
                marks.add(plain[1])
            elif (kinds[name] or self._kinds.get(name, "text")) == "text" and are_words(cells):
                self._words.add(name)
            else:
                numbers = self._numbers[name] = Numbers.read(cells)
                marks.add(None if numbers.words.any() else numbers.evidence())
        if usual and "comma" in marks:  # so 1.234 cannot be taken at its word after all
            self._marks.add("comma")
            self.survey(table, kinds, verbatim)
        else:
            self._marks |= {mark for mark in marks if mark}

    def read(
        self,
        table: Table,
        name: str,
        kind: Kind | None,
        *,
        coded: bool = False,
        classes: Collection[str] | None = None,
    ) -> pl.Series:
        """Floats, booleans or text; nulls if nothing tells the type.

        A `coded` column may hold both words and numbers. `classes` are those known for a target.
        """
        cells = table.columns[name]
        table.refuse_nested(name, f"but records must be flat: set `ignore={name}`")
        if not cells.count():
            return nulls(len(cells))
        kind = kind or self._kinds.get(name)
        if name not in table.loose:
            return self._typed(table, name, kind)
        kind = kind or self._infer(table, name, coded)
        if kind is None:
            return nulls(len(cells))
        self._kinds[name] = kind
        if kind == "text":
            cells = tidied(self._marked(table, name))
            return cells if name in self._verbatim else read_words(table, name, cells, classes, self._notes)
        if kind == "number" and name in self._plain:
            return self._plain[name]
        if name in self._plain:
            table.refuse(name, self._plain[name].is_not_null(), "is neither true nor false")
            return self._plain[name].cast(pl.Boolean)
        if kind == "flag" or (self._numbers[name].words.any() and self._are_flags(table, name)):
            flags = cells.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
            table.refuse(name, flags.is_null() & ~self._numbers[name].blank, "is neither true nor false")
            return flags
        return self._quantities(table, name)

    def _marked(self, table: Table, name: str) -> pl.Series:
        """The cells less the user's own marks for a missing value. -200 also stands for -200,0."""
        cells, marks = table.columns[name], self._missing
        if not marks or cells.dtype.is_nested():
            return cells
        text = as_text(cells)
        numbers = pl.Series(marks).cast(pl.Float64, strict=False).drop_nulls()
        padded = text.str.replace(r",(\d{1,2}|\d{4,})$", ".$1").cast(pl.Float64, strict=False)
        marked = text.is_in(marks) | padded.is_in(numbers.implode())
        return cells.set(marked.fill_null(False), None)

    def _typed(self, table: Table, name: str, kind: Kind | None) -> pl.Series:
        cells = self._marked(table, name)
        if isinstance(cells.dtype, pl.Duration):
            return cells.dt.total_seconds(fractional=True)
        if kind == "text" or cells.dtype.is_temporal():
            return as_text(cells)
        if cells.dtype.is_integer() and kind is None and (cells.cast(pl.Float64).abs() >= _EXACT).any():
            self._kinds[name] = "text"
            return as_text(cells)
        return cells.cast(pl.Float64) if cells.dtype.is_numeric() else cells

    def _infer(self, table: Table, name: str, coded: bool) -> Kind | None:
        cells = table.columns[name]
        if name in self._words:
            return "text"
        if name in self._plain:
            if not is_whole(values := self._plain[name]):
                return "number"
            if np.isnan(values.to_numpy()).all():
                return None
            return "text" if _are_codes(cells, values) else "number"
        numbers = self._numbers[name]
        filled, words = len(cells) - numbers.blank.sum(), numbers.words.sum()
        if not filled:
            return None
        if words:
            if self._are_flags(table, name):
                return "flag"
            # Many different numbers beside one word are measurements with a mark, however common it is.
            variety = numbers.point.n_unique() / (cells.filter(numbers.words).n_unique() + 3)
            if coded or (2 * words > filled and variety < 3):
                return "text"
        return (
            "text"
            if is_whole(numbers.point) and _are_codes(cells.filter(~numbers.blank), numbers.point)
            else "number"
        )

    def _are_flags(self, table: Table, name: str) -> bool:
        said = table.columns[name].filter(~self._numbers[name].blank).unique()
        return said.str.to_lowercase().is_in(["true", "false"]).all()

    def _quantities(self, table: Table, name: str) -> pl.Series:
        cells, numbers = table.columns[name], self._numbers[name]
        if (words := numbers.words).any():
            at = words.arg_true()[0]
            table.refuse(
                name,
                words,
                f"is not a number, as this column's values are. If it marks a missing value, set "
                f"`missing={cells[at][:40]}`; if the line is not data, `skip_lines={table.lines[at]}`; "
                f"if the column is new and holds codes, `text={name}`",
            )
        signs = units(cells)
        if signs.count():
            sign = signs.drop_nulls()[0]
            odd = signs.ne_missing(sign) & (numbers.point != 0) if sign == "%" else signs != sign
            table.refuse(name, odd & ~numbers.blank, f"is not in {sign}, as other values of this column are")
        mark = self._options.decimal or numbers.evidence() or self._usual_mark(table, name)
        values = numbers.by(mark)
        table.refuse(name, values.is_null() & ~numbers.blank, f"is not a number with a decimal {mark}")
        if (errors := cells.filter(numbers.blank).str.contains("^#.*[!?]$").sum()) > 0:
            self._notes.append(
                f"The column {quoted(name)} has {errors:,} spreadsheet errors, read as missing."
            )
        return values

    def _usual_mark(self, table: Table, name: str) -> Mark:
        """The decimal mark for a column such as 1,234 and 5,678, which does not settle it."""
        cells, numbers = table.columns[name], self._numbers[name]
        if len(self._marks) == 1:
            return next(iter(self._marks))
        unsure = (numbers.point != numbers.comma) & ~numbers.blank
        if table.separator != ";" and not cells.str.contains(",").any():
            return "point"
        if table.separator == "," and not self._marks and (unsure.not_() & ~numbers.blank).any():
            return "point"  # 987 beside "1,234" in a file that uses commas as separators
        table.refuse(
            name, unsure, "may have a decimal or a thousands mark: set `decimal=comma` or `decimal=point`"
        )
        return "point"


def _are_codes(cells: pl.Series, values: pl.Series) -> bool:
    """Whether integers would lose something as floats: zeros in front, or their last digits."""
    if cells.str.contains(_CODE).any():
        return True
    return bool((np.abs(values.to_numpy()) >= _EXACT).any() and cells.str.contains(r"^-?\d+$").all())

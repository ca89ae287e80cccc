"""Numbers as people write them: 1,234.5 or 1.234,5 or 1 234,5, with a currency, or (12) for -12."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from driftline.service.files.table import factorized

Mark = Literal["point", "comma"]

# What stands for "no value" among numbers, in lower case. Among words, most of these are words.
_NO_NUMBER = (
    r"^(na|n/a|n\.a\.?|nan|-nan|nat|<na>|null|none|nil|missing|\\n|[-\u2013\u2014?.*]+"
    r"|#(n/a|na|nv|div/0!|value!|ref!|name\?|num!|null!))$"
)
_GROUPED = r"[1-9]\d{0,2}(?:(?:%(group)s\d{3})+|(?:%(group)s\d\d)+%(group)s\d{3}|(?:[ '\u2019]\d{3})+)"
_NUMBER = rf"^-?(?:(?:\d+|{_GROUPED})(?:%(mark)s\d*)?|%(mark)s\d+)(?:[eE][-+]?\d+)?$"
_PATTERNS: dict[Mark, str] = {
    "point": _NUMBER % {"group": ",", "mark": r"\."},
    "comma": _NUMBER % {"group": r"\.", "mark": ","},
}
_UNIT = r"\p{Sc}|%"
_NO_WORD = re.compile(rf"{_NO_NUMBER}|^(true|false|[-+]?inf(inity)?)$")
_FIRST = 100  # cells that are looked at before the whole column is


def read_plain(cells: pl.Series, *, point_is_decimal: bool) -> tuple[pl.Series, Mark | None] | None:
    """The usual column, of bare numbers that can be read one way only, and the mark that it shows.

    None for any other. With `point_is_decimal`, 1.234 is taken at its word.
    """
    values = cells.cast(pl.Float64, strict=False)
    if values.count() == cells.count():
        if point_is_decimal:
            return values, None if is_whole(values) else "point"
        if not cells.str.contains(".", literal=True).any():
            return values, None
        return (values, "point") if _shows(cells, r"\.\d\d?$") else None
    if _shows(cells, r"^-?\d+,\d\d?$") and not cells.str.contains(".", literal=True).any():
        values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if values.count() == cells.count():
            return values, "comma"
    return None


def is_whole(values: pl.Series) -> bool:
    if any(value and value % 1 > 0 for value in values.head(8).to_list()):
        return False
    numbers = values.to_numpy()
    return not (np.floor(numbers) < numbers).any()


def are_words(cells: pl.Series) -> bool:
    """Whether no cell has a digit, and some cell is neither a mark for "no value" nor true or false."""
    first = [cell.lower() for cell in cells.head(_FIRST).to_list() if cell]
    worded = any(not _NO_WORD.match(cell) for cell in dict.fromkeys(first))
    return worded and not re.search(r"\d", "".join(first)) and not cells.unique().str.contains(r"\d").any()


def _shows(cells: pl.Series, pattern: str) -> bool:
    search = re.compile(pattern).search
    return any(cell and search(cell) for cell in cells.head(_FIRST).to_list())


@dataclass(frozen=True)
class Numbers:
    """A column of text read with each decimal mark. A cell is null where it is no number that way.

    `blank` marks the cells that are empty or say that they have no value, and `words` the rest that
    are no number either way.
    """

    point: pl.Series
    comma: pl.Series
    blank: pl.Series
    words: pl.Series

    @classmethod
    def read(cls, cells: pl.Series) -> "Numbers":
        distinct, where = factorized(cells)
        text = _bare(distinct)
        point = _read(text, "point").fill_null(distinct.cast(pl.Float64, strict=False))
        comma, blank = (
            _read(text, "comma"),
            distinct.str.to_lowercase().str.contains(_NO_NUMBER).fill_null(True),
        )
        words = point.is_null() & comma.is_null() & ~blank
        return cls(point[where], comma[where], blank[where], words[where])

    def by(self, mark: Mark) -> pl.Series:
        return self.point if mark == "point" else self.comma

    def evidence(self) -> Mark | None:
        """The mark that more cells can be read with."""
        point, comma = (values.filter(~self.blank).is_finite().sum() for values in (self.point, self.comma))
        return None if point == comma else "point" if point > comma else "comma"


def units(cells: pl.Series) -> pl.Series:
    """The currency or percent sign of each cell."""
    return cells.str.extract(f"({_UNIT})")


def _bare(cells: pl.Series) -> pl.Series:
    text = (
        pl.first()
        .str.normalize("NFKC")
        .str.replace_all("[\u2212\u2013]", "-")
        .str.replace(rf" ?(?:{_UNIT}) ?", "")
        .str.replace(r"^\((.+)\)$", "-$1")
        .str.replace(r"^(.*\d)-$", "-$1")
        .str.strip_prefix("+")
    )
    # A shifted exponent gives the nearest float to 0.07, which 7 / 100 need not be.
    return (
        cells.to_frame()
        .select(pl.when(pl.first().str.ends_with("%")).then(text + "e-2").otherwise(text))
        .to_series()
        .alias("")
    )


def _read(text: pl.Series, mark: Mark) -> pl.Series:
    digits = pl.first().str.replace_all(r"[ '\u2019,]" if mark == "point" else r"[ '\u2019.]", "")
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return (
        text.to_frame()
        .select(pl.when(pl.first().str.contains(_PATTERNS[mark])).then(number))
        .to_series()
        .alias("")
    )

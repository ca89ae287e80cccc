"""Numbers as people write them: 1,234.5 or 1.234,5 or 1 234,5, with a currency, or (12) for -12."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from driftline.service.files.table import factorized

Mark = Literal["point", "comma"]

# What stands for "no value" among numbers, in lower case. Among words, most of these are words.
NO_NUMBER = (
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
        return (values, "point") if cells.head(100).str.contains(r"\.\d\d?$").any() else None
    if (
        cells.head(100).str.contains(r"^-?\d+,\d\d?$").any()
        and not cells.str.contains(".", literal=True).any()
    ):
        values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if values.count() == cells.count():
            return values, "comma"
    return None


def is_whole(values: pl.Series) -> bool:
    numbers = values.to_numpy()
    return not (np.floor(numbers) < numbers).any()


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
            distinct.str.to_lowercase().str.contains(NO_NUMBER).fill_null(True),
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

"""Numbers as people write them: 1,234.5 or 1.234,5 or 1 234,5, with a currency, or (12) for -12."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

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


@dataclass(frozen=True)
class Numbers:
    """A column of text read with each decimal mark. A cell is null where it is no number that way.

    `blank` marks the cells that are empty or say that they have no value.
    """

    point: pl.Series
    comma: pl.Series
    blank: pl.Series

    @classmethod
    def read(cls, cells: pl.Series, *, plain_is_point: bool) -> "Numbers":
        """With `plain_is_point`, a column that a program would read as it stands is taken at its word."""
        plain = cells.cast(pl.Float64, strict=False)
        if plain.count() == cells.count() and (
            plain_is_point or not cells.str.contains(".", literal=True).any()
        ):
            return cls(plain, plain, cells.is_null())
        distinct = cells.unique().drop_nulls()
        text = _bare(distinct)
        point = _read(text, "point").fill_null(distinct.cast(pl.Float64, strict=False))
        blank = distinct.str.to_lowercase().str.contains(NO_NUMBER)
        where = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
        return cls(
            point.gather(where), _read(text, "comma").gather(where), blank.gather(where).fill_null(True)
        )

    def by(self, mark: Mark) -> pl.Series:
        return self.point if mark == "point" else self.comma

    def words(self) -> pl.Series:
        """The cells that are neither a number nor blank."""
        return self.point.is_null() & self.comma.is_null() & ~self.blank

    def evidence(self) -> Mark | None:
        """The mark that more cells can be read with."""
        if self.point is self.comma:
            return "point" if (self.point.fill_nan(None) % 1 != 0).any() else None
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

"""Dates and clock times as people write them."""

import re
from typing import Any

import polars as pl

from driftline.service.files.table import as_text, factorized

MICROSECONDS = {"hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000}

_ISO = re.compile(
    r"\d{4}(?:(?P<dash>-)\d\d-\d\d|\d{4}(?=T))"
    r"(?:(?P<gap>[T ])\d\d(?P<colon>:?)\d\d(?P<second>(?P=colon)\d\d(?P<fraction>\.\d+)?)?"
    r"(?P<offset>Z|[-+][\d:]+)?)?"
)
_YEAR_1000 = -30_610_224_000 * 10**6  # Polars lets `%Y` take the 03 of 03-04-26
_LAST_SHORT_YEAR = 2044  # two digits name one of the hundred years up to this
_CLOCK = (
    r"(?<hour>\d{1,2})(?:[:.h](?<minute>[0-5]\d)(?:[:.](?<second>[0-5]\d(?:[.,]\d+)?))?"
    r"|(?: ?(?<bare>[ap])\.?m\.?))"
    r"(?: ?(?<half>[ap])\.?m\.?)? ?(?<utc>z|utc|gmt)?(?: ?(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?"
)
_MOMENT = rf"^(?:(?<day>.*?\d|.*?[a-z]{{3}})(?:(?:t|,? +|_){_CLOCK})?)$"
_DAY_THEN_CLOCK = r"^[-./0-9]{6,} [0-9]"  # the usual form, whose halves repeat and so are read once each
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+"

# A date's shape once its marks have become spaces, and the format that reads it.
_SHAPES = [
    (r"^(\d{4} \d\d? \d\d?)$", "$1", "%Y %m %d"),
    (r"^(\d{4})(\d\d)(\d\d)$", "$1 $2 $3", "%Y %m %d"),
    (r"^(\d{4}) m?(\d\d?)$|^(\d{4})m(\d\d?)$", "$1$3 $2$4 1", "%Y %m %d"),
    (r"^(\d\d?) (\d{4})$", "$2 $1 1", "%Y %m %d"),
    (r"^(\d\d?) ?([a-z]{3})[a-z]* ?(\d{4})$", "$3 $2 $1", "%Y %b %d"),
    (r"^(\d\d?) ?([a-z]{3})[a-z]* ?(\d\d)$", "$3 $2 $1", "%y %b %d"),
    (r"^([a-z]{3})[a-z]* (\d\d?) (\d{4})$", "$3 $1 $2", "%Y %b %d"),
    (r"^(\d{4}) ([a-z]{3})[a-z]* (\d\d?)$", "$1 $2 $3", "%Y %b %d"),
    (r"^([a-z]{3})[a-z]* (\d{4})$|^(\d{4}) ([a-z]{3})[a-z]*$", "$2$3 $1$4 1", "%Y %b %d"),
    (r"^([a-z]{3})[a-z]* (\d\d)$", "$2 $1 1", "%y %b %d"),
    (r"^(\d{4}) ?w(\d\d?)$", "$1 $2 1", "%G %V %u"),
]
_QUARTERS = [
    (rf"^(\d{{4}}) ?q{quarter}$|^q{quarter} (\d{{4}})$", f"$1$2 {3 * quarter - 2} 1", "%Y %m %d")
    for quarter in (1, 2, 3, 4)
]


def read_iso(cells: pl.Series) -> pl.Series | None:
    """The usual column, all in one ISO 8601 form. None for any other."""
    if not len(cells) or not (first := _ISO.fullmatch(cells[0])):
        return None
    form = "%Y-%m-%d" if first["dash"] else "%Y%m%d"
    if first["gap"]:
        form += first["gap"] + first["colon"].join(["%H", "%M", "%S"] if first["second"] else ["%H", "%M"])
        form += "%.f" * bool(first["fraction"]) + "%#z" * bool(first["offset"])
    moments = cells.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    earliest: Any = moments.to_physical().min()
    return None if moments.has_nulls() or earliest < _YEAR_1000 else moments


def split_moments(cells: pl.Series) -> pl.DataFrame:
    """Each cell's `day` as text, and its `clock` and UTC `offset` in microseconds."""
    if cells.head(1).str.contains(_DAY_THEN_CLOCK).all() and cells.str.contains(_DAY_THEN_CLOCK).all():
        days, clocks = cells.str.splitn(" ", 2).struct.unnest()
        return read_clocks(clocks.alias("")).with_columns(day=days)
    parts = _lowered(cells).str.replace(_WEEKDAY, "").str.extract_groups(_MOMENT).struct.unnest()
    clock = pl.when(pl.col("hour").is_null()).then(0).otherwise(_clock())
    return parts.select("day", clock=clock, offset=_offset())


def read_clocks(cells: pl.Series) -> pl.DataFrame:
    """The `clock` and `offset` of times of day, such as 18:00, 18.00.00 or 6 PM."""
    distinct, where = factorized(cells)
    parts = _lowered(distinct).str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    return parts.select(clock=_clock(), offset=_offset())[where]


def read_days(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Dates in lower case, read with the day first and with the month first where a spelling allows both."""
    distinct, where = factorized(cells)
    spaced = distinct.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.replace_all(r"[-./, \u5e74\u6708]+", " ")
    frame = spaced.to_frame("day")

    def read(pattern: str, rewritten: str, form: str) -> pl.Expr:
        day = pl.when(pl.col("day").str.contains(pattern)).then(pl.col("day").str.replace(pattern, rewritten))
        return in_century(day.str.to_date(form, strict=False), form)

    def either(order: str) -> pl.Expr:
        return pl.coalesce(
            "sure",
            read(r"^(\d\d? \d\d? \d{4})$", "$1", f"{order} %Y"),
            read(r"^(\d\d? \d\d? \d\d)$", "$1", f"{order} %y"),
        )

    frame = frame.with_columns(sure=pl.coalesce(read(*shape) for shape in _SHAPES + _QUARTERS))
    frame = frame.select(day_first=either("%d %m"), month_first=either("%m %d"))
    return frame["day_first"].gather(where).alias(""), frame["month_first"].gather(where).alias("")


def in_century(moments: pl.Expr, form: str) -> pl.Expr:
    """Polars reads the years 00 to 69 as 2000 to 2069, which puts the 1960s after the 1990s."""
    if "%y" not in form:
        return moments
    return (
        pl.when(moments.dt.year() > _LAST_SHORT_YEAR).then(moments.dt.offset_by("-100y")).otherwise(moments)
    )


def holds_dates(cells: pl.Series) -> bool:
    """Whether the first cells of a column are dates, with or without a time of day."""
    sample = as_text((cells.drop_nulls() if cells.has_nulls() else cells).head(20))
    if not len(sample) or sample.cast(pl.Float64, strict=False).count():
        return False
    if 2 * sample.str.contains(r"\d.*[-./ ]|[-./ qQwW].*\d").sum() <= len(sample):
        return False
    day_first, month_first = read_days(split_moments(sample)["day"])
    return 2 * max(day_first.count(), month_first.count()) > len(sample)


def holds_clocks(cells: pl.Series) -> bool:
    """Whether the first cell of a column is a time of day."""
    return bool(read_clocks(as_text(cells.drop_nulls().head(1)))["clock"].count())


def _lowered(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.to_lowercase().str.strip_chars()


def _number(group: str) -> pl.Expr:
    return pl.col(group).str.replace(",", ".").cast(pl.Float64, strict=False)


def _clock() -> pl.Expr:
    half, hour = pl.coalesce("half", "bare"), _number("hour")
    hour = (
        pl.when(half.is_null() & (hour <= 24))
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "p"))
    )
    rest = sum(_number(part).fill_null(0) * MICROSECONDS[part] for part in ("minute", "second"))
    return (hour * MICROSECONDS["hour"] + rest).round().cast(pl.Int64)


def _offset() -> pl.Expr:
    size = (_number("hours") * 60 + _number("minutes").fill_null(0)) * MICROSECONDS["minute"]
    signed = pl.when(pl.col("sign") == "-").then(-size).otherwise(size)
    return pl.coalesce(signed, pl.when(pl.col("utc").is_not_null()).then(0)).cast(pl.Int64)

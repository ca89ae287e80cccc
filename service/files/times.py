"""A row's time, from one column or from several."""

import calendar
import re
from collections.abc import Sequence

import polars as pl

from driftline.models.errors import InvalidInput
from driftline.service.files.dates import (
    MICROSECONDS,
    holds_clocks,
    in_century,
    read_clocks,
    read_days,
    read_iso,
    split_moments,
)
from driftline.service.files.options import FileOptions
from driftline.service.files.table import Table, as_text, frame_of, listing, name_key, quoted

# The names that the parts of a split time go by, from the largest part to the smallest.
PARTS = {
    "year": "year|yr|yyyy|yy|jahr|ann[ée]e|año",
    "quarter": "quarter|qtr",
    "month": "month|mnth|mon|mo|monat|mois|mes",
    "week": "week|wk|kw",
    "doy": "doy|day ?_?of ?_?year",
    "day": "day|dd|dy|tag|jour|d[ií]a",
    "hour": "hour|hr|hh|stunde|heure|hora",
    "minute": "minute|min|mi",
    "second": "second|sec|ss",
}
MONTHS = {
    name.lower(): at
    for names in (calendar.month_abbr, calendar.month_name)
    for at, name in enumerate(names)
    if at
} | {"sept": 9}

_PART = re.compile("|".join(f"(?P<{part}>{names})s?" for part, names in PARTS.items()))
_RANGES = {"year": (1000, 9998), "quarter": (1, 4), "month": (1, 12), "week": (1, 53), "doy": (1, 366)}
_RANGES |= {"day": (1, 31), "hour": (0, 24), "minute": (0, 59), "second": (0, 59)}
_SERIALS = (25_569, 73_051)  # 1970 to 2100, as a spreadsheet counts days
_NOT_A_TIME = (
    "is not a date or time that is known: give its pattern, such as `time_format=%d%m%Y`, "
    "or use `skip_lines=` if the line is not data"
)


def part_named(name: str) -> str | None:
    return match.lastgroup if (match := _PART.fullmatch(name_key(name))) else None


class Times:
    """Reads the times of one file: naive datetimes, datetimes in UTC, or numbers as JSON takes them."""

    def __init__(self, options: FileOptions, counts_steps: bool) -> None:
        self._format = options.time_format or ("number" if counts_steps else None)
        self._day_first = options.day_first

    def read(self, table: Table, names: Sequence[str]) -> pl.Series:
        for name in names:
            cells = table.columns[name]
            table.refuse_nested(name, "and so not a time")
            if (cells := cells.fill_nan(None) if cells.dtype.is_float() else cells).has_nulls():
                cause = "leaves the row without a time: fill it in, or use `skip_lines=`"
                table.refuse(name, cells.is_null(), cause)
        if self._format not in (None, "excel", "number"):
            return self._by_pattern(table, names)
        if len(names) == 1:
            return self._moments(table, names[0])
        return self._assemble(table, names)

    def _by_pattern(self, table: Table, names: Sequence[str]) -> pl.Series:
        texts = frame_of(as_text(table.columns[name]) for name in names)
        joined = texts.select(pl.concat_str(pl.all(), separator=" ")).to_series().alias("")
        form = str(self._format).replace(".%f", "%.f")
        if "%H" in form and "%M" not in form:  # Polars takes no hour without its minute
            joined, form = joined + " 00", f"{form} %M"
        try:
            moments = joined.str.to_datetime(form, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise InvalidInput(f"The time_format {quoted(form)} cannot be used: {str(error)[:200]}") from None
        table.refuse(names[0], moments.is_null(), f"does not fit the time_format {quoted(self._format)}")
        return pl.select(in_century(pl.lit(moments), form)).to_series().alias("")

    def _moments(self, table: Table, name: str) -> pl.Series:
        cells = table.columns[name]
        if isinstance(cells.dtype, pl.Date | pl.Datetime):
            return cells.cast(pl.Datetime("us", getattr(cells.dtype, "time_zone", None)))
        if cells.dtype.is_numeric():
            return self._counted(table, name, cells.cast(pl.Float64))
        cells = as_text(cells)
        if (moments := read_iso(cells)) is not None:
            return moments
        numbers = cells.str.replace(",", "." if table.separator == ";" else ",").cast(
            pl.Float64, strict=False
        )
        if 2 * numbers.count() > len(cells):
            table.refuse(name, numbers.is_null(), "is not a number, as the other times are")
            return self._counted(table, name, numbers)
        parts = split_moments(cells)
        table.refuse(name, parts["clock"].is_null(), _NOT_A_TIME)
        return _moment(table, name, self._days(table, name, parts["day"]).cast(pl.Datetime("us")), parts)

    def _counted(self, table: Table, name: str, numbers: pl.Series) -> pl.Series:
        table.refuse(name, ~numbers.is_finite(), "is not a time")
        if self._format is None:
            serials = table.hand_made and numbers.is_between(*_SERIALS).all()
            fractions = (numbers % 1 != 0).any()
            if serials and not fractions and not re.search("dat[eu]", name_key(name)):
                table.refuse(
                    name,
                    numbers.is_not_null(),
                    "may be a spreadsheet's date or a step count: "
                    "set `time_format=excel` or `time_format=number`",
                )
            if table.hand_made and _date_hours(numbers):
                table.refuse(
                    name,
                    numbers.is_not_null(),
                    "may be a date with its hour or Unix seconds: "
                    "set `time_format=%Y%m%d%H` or `time_format=number`",
                )
            self._format = "excel" if serials else "number"
        if self._format == "number":
            return numbers
        table.refuse(name, ~numbers.is_between(1, 2_900_000), "is not a spreadsheet's date")
        # To the second: a serial that was saved as text has lost its last digits.
        return (((numbers - _SERIALS[0]) * 86_400).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))

    def _days(self, table: Table, name: str, cells: pl.Series) -> pl.Series:
        day_first, month_first = read_days(cells)
        table.refuse(name, day_first.is_null() & month_first.is_null(), _NOT_A_TIME)
        if self._day_first is None and day_first.count() != month_first.count():
            self._day_first = day_first.count() > month_first.count()
        if self._day_first is None:
            cause = "may have the day or the month first: set `day_first=true` or `day_first=false`"
            table.refuse(name, day_first.ne_missing(month_first), cause)
        days = day_first if self._day_first else month_first
        order = "day" if self._day_first else "month"
        table.refuse(name, days.is_null(), f"is not a date with the {order} first (see `day_first=`)")
        return days

    def _assemble(self, table: Table, names: Sequence[str]) -> pl.Series:
        """A date and a time of day, or numbers from the year down."""
        if all(map(part_named, names)) and "year" in map(part_named, names):
            names = sorted(names, key=lambda name: [*PARTS].index(part_named(name) or ""))
        elif ":" in str(table.columns[names[0]][0])[:3] or part_named(names[0]) == "hour":
            names = [names[1], names[0], *names[2:]]
        rest = list(names)
        first = table.columns[rest[0]].head(1)
        if part_named(rest[0]) == "year" or as_text(first).str.contains(r"^\d{4}$").all():
            moments = _from_calendar(table, rest)
        else:
            moments = self._moments(table, name := rest.pop(0))
            if moments.dtype.is_numeric():
                moments = moments.cast(pl.Int64).cast(pl.String).str.to_datetime("%Y%m%d", strict=False)
                table.refuse(name, moments.is_null(), _NOT_A_TIME)
        for usual, name in zip(MICROSECONDS, rest, strict=False):
            if holds_clocks(table.columns[name]):
                clocks = read_clocks(as_text(table.columns[name]))
                table.refuse(name, clocks["clock"].is_null(), "is not a time of day")
                moments = _moment(table, name, moments, clocks)
            elif (part := part_named(name) or usual) in MICROSECONDS:
                moments += (_whole(table, name, part) * MICROSECONDS[part]).cast(pl.Duration("us"))
            else:
                raise InvalidInput(f"The columns {listing(names)} overlap: name each part of the time once.")
        if len(rest) > len(MICROSECONDS):
            raise InvalidInput(f"The columns {listing(names)} are more than the parts of one time.")
        return moments


def _date_hours(numbers: pl.Series) -> bool:
    """Whether these look like 2026050108, as weather services write times. Few Unix times do."""
    if numbers.n_unique() < 3 or not numbers.is_between(1900e6, 2100e6).all():
        return False
    return not (as_text(numbers) + "00").str.to_datetime("%Y%m%d%H%M", strict=False).null_count()


def _from_calendar(table: Table, names: list[str]) -> pl.Series:
    """The date in the leading columns, which are taken off the list."""
    parts: dict[str, pl.Series] = {}
    for usual in ("year", "month", "day"):
        if (
            not names
            or (part := part_named(names[0]) or usual) in MICROSECONDS
            or holds_clocks(table.columns[names[0]])
        ):
            break
        parts[part] = _whole(table, last := names.pop(0), part)
    if "quarter" in parts:
        parts.setdefault("month", parts["quarter"] * 3 - 2)
    form = "%Y %j" if "doy" in parts else "%G %V %u" if "week" in parts else "%Y %m %d"
    order = {"%Y %j": ["year", "doy"], "%G %V %u": ["year", "week", "day"]}.get(
        form, ["year", "month", "day"]
    )
    text = pl.concat_str([pl.col(part) if part in parts else pl.lit(1) for part in order], separator=" ")
    days = pl.DataFrame(parts).select(text.str.to_date(form, strict=False)).to_series().alias("")
    table.refuse(last, days.is_null(), "gives a date that does not exist")
    return days.cast(pl.Datetime("us"))


def _whole(table: Table, name: str, part: str) -> pl.Series:
    text = as_text(table.columns[name])
    if not text.str.contains(r"^\d").all():
        words = {word: str(at) for word, at in MONTHS.items()} if part == "month" else {}
        text = text.str.to_lowercase().replace(words).str.strip_chars_start("qw")
    numbers, (low, high) = text.cast(pl.Float64, strict=False), _RANGES[part]
    fits = numbers.is_between(low, high) & (numbers % 1 == 0)
    table.refuse(name, ~fits.fill_null(False), f"cannot be the {part}, a whole number from {low} to {high}")
    return numbers.cast(pl.Int64)


def _moment(table: Table, name: str, days: pl.Series, clocks: pl.DataFrame) -> pl.Series:
    offsets = clocks["offset"]
    moments = days + (clocks["clock"] - offsets.fill_null(0)).cast(pl.Duration("us"))
    if not offsets.count():
        return moments
    table.refuse(name, offsets.is_null(), "has no UTC offset, where other times have one")
    return moments.dt.replace_time_zone("UTC")

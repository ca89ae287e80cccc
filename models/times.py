"""`ts` as users write it, and as it is admitted: Unix seconds, or a count of steps."""

import re
from datetime import date, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np

from driftline.models.arrays import Array
from driftline.models.columns import BadRow, each, first, numbers, plain, shown
from driftline.models.errors import InvalidInput

# How the first row wrote its time, which settles what later numbers mean.
Clock = Literal["iso", "digits", "seconds", "milliseconds", "steps"]

_EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = ((datetime(year, 1, 1) - _EPOCH).total_seconds() for year in (2, 9999))
_MOST_STEPS = 2.0**53
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")
_COMPACT_DATE = re.compile(r"(1[89]|2[01])[0-9]{4}([0-9]{2}([0-9]{4}([0-9]{2})?)?)?")
_EXPECTED: dict[Clock, str] = {
    "iso": "dates",
    "digits": "dates such as 20260501",
    "seconds": "Unix seconds",
    "milliseconds": "Unix milliseconds",
    "steps": "step counts",
}


def clock_of(value: Any) -> Clock:
    """How one value reads when nothing came before it.

    >>> [clock_of(ts) for ts in ("2026-05-01", 20260501, 1_777_593_600, 1_777_593_600_000, 17)]
    ['iso', 'digits', 'seconds', 'milliseconds', 'steps']
    """
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = float(value)
    if not isinstance(value, int | float | np.number):
        return "iso"
    if _compact_date(value):
        return "digits"
    return "milliseconds" if value >= 1e11 else "seconds" if value >= 1e9 else "steps"


def read_times(column: Any, clock: Clock | None, zone: str | None) -> tuple[Array, Clock | None]:
    """Admitted times, with NaN for missing, and the clock, which the first value settles if none is.

    The column holds ISO 8601 text, numbers or datetimes, or is a datetime64 array. Times with no
    offset are in `zone`; of a local time that occurs twice, the first is meant.
    """
    local = ZoneInfo(zone) if zone else None
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        moments = column.astype("datetime64[us]")
        if local is None and clock != "steps":
            seconds = np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1e6)
            return _in_range(seconds), clock or "iso"
        column = moments.tolist()
    if (earliest := first(column)) is None:
        return np.full(len(column), np.nan), clock
    settled = clock or clock_of(earliest)
    times = _read_alike(column, settled, local)
    if times is None:
        times = np.array(each(column, "ts", lambda value: _read_one(value, settled, local)), np.float64)
    return times if settled == "steps" else _in_range(times), settled


def read_time(value: Any, clock: Clock | None, zone: str | None, field: str) -> float:
    """One admitted time, for a field that is not in a row, such as `start`."""
    try:
        return float(read_times([value], clock, zone)[0][0])
    except BadRow as error:
        raise InvalidInput(f"In the request, {field}{error.fault.removeprefix('ts')}.") from None


def spell_times(times: Array, dated: bool, zone: str | None = None) -> list[Any]:
    """Admitted times as JSON values: ISO 8601, or numbers for step counts; None for missing.

    >>> spell_times(np.array([1_777_593_600.0]), True, "Europe/Berlin")
    ['2026-05-01T02:00:00+02:00']
    """
    distinct, where = np.unique(times, return_inverse=True)
    known = distinct[np.isfinite(distinct)]
    if not dated:
        spelled: list[Any] = [plain(step) for step in known.tolist()]
    elif zone and (known > _EARLIEST).all() and (known < _LATEST).all():
        local = ZoneInfo(zone)
        spelled = [datetime.fromtimestamp(time, local).isoformat() for time in known.tolist()]
    else:
        moments = np.round(known * 1e6).astype(np.int64).astype("datetime64[us]")
        unit: Any = "s" if (known % 1 == 0).all() else "us"
        spelled = np.datetime_as_string(moments, unit, "UTC").tolist()
    values = np.full(len(distinct), None, object)
    values[np.isfinite(distinct)] = spelled
    return values[where].tolist()


def _read_alike(column: Any, clock: Clock, local: ZoneInfo | None) -> Array | None:
    """The usual column, whose values are all written one way. None for any other."""
    try:
        if clock == "iso":
            if all(text[4] == "-" for text in column):
                return np.array([_seconds(moment, local) for moment in map(datetime.fromisoformat, column)])
        elif clock != "digits":
            values = numbers(column, "ts")
            if not np.count_nonzero(_off_clock(values, clock)):
                return values / 1000 if clock == "milliseconds" else values
    except (TypeError, ValueError, LookupError):
        pass
    return None


def _off_clock(value: Any, clock: Clock) -> Any:
    """Whether numbers cannot be meant on this clock. Seconds and milliseconds are easily mixed up."""
    if clock == "milliseconds":
        return (value >= 1e9) & (value < 1e10)
    return abs(value) >= (1e11 if clock == "seconds" else _MOST_STEPS)


def _read_one(value: Any, clock: Clock, local: ZoneInfo | None) -> float | None:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, date):
        if value != value:
            return None
        value = value.isoformat()
    if (value := plain(value)) is None:
        return None
    mismatch = ValueError(f"is {shown(value)}, but this ensemble's times are {_EXPECTED[clock]}")
    if isinstance(value, bool):
        raise mismatch
    if isinstance(value, str) and not _NUMBER.fullmatch(value.strip()):
        moment = _iso(value.strip())
        if clock == "steps":
            raise mismatch
        return _seconds(moment, local)
    number = float(value)
    reading = clock_of(number) if clock == "iso" else clock
    if reading == "digits":
        if compact := _compact_date(number):
            return _seconds(compact, local)
        raise mismatch
    if (reading == "steps" and clock != "steps") or _off_clock(number, reading):
        raise mismatch
    return number / 1000 if reading == "milliseconds" else number


def _iso(text: str) -> datetime:
    try:
        return datetime.fromisoformat(f"{text}-01" if _MONTH.fullmatch(text) else text.upper())
    except ValueError:
        raise ValueError(
            f"is {shown(text)}, but must be an ISO 8601 time such as 2026-05-01T08:00:00Z, or a number"
        ) from None


def _compact_date(number: Any) -> datetime | None:
    """202605, 20260501, 202605010830 or 20260501083000 as a time, if it is one."""
    if not 0 < number < 1e14 or number % 1 or not _COMPACT_DATE.fullmatch(digits := str(int(number))):
        return None
    year, month, day, *rest = int(digits[:4]), *(int(digits[at : at + 2] or 0) for at in range(4, 14, 2))
    try:
        return datetime(year, month, day if len(digits) > 6 else 1, rest[0], rest[1], rest[2])
    except ValueError:
        return None


def _seconds(moment: datetime, local: ZoneInfo | None) -> float:
    if moment.tzinfo is None and local is None:
        return (moment - _EPOCH).total_seconds()
    return (moment if moment.tzinfo else moment.replace(tzinfo=local)).timestamp()


def _in_range(seconds: Array) -> Array:
    outside = (seconds < _EARLIEST) | (seconds >= _LATEST)
    if np.count_nonzero(outside):
        raise BadRow(
            int(outside.argmax()),
            "ts lies outside the years 2 to 9998 (Unix time is in seconds or milliseconds)",
        )
    return seconds

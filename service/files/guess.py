"""Which columns are plainly the time, the series and the target, where the user has not said."""

from collections.abc import Collection, Sequence
from itertools import combinations

import polars as pl

from driftline.service.files.dates import holds_clocks, holds_dates
from driftline.service.files.numbers import Numbers
from driftline.service.files.options import FileOptions
from driftline.service.files.roles import Names, month_columns
from driftline.service.files.table import Table, as_text, frame_of, name_key
from driftline.service.files.times import PARTS, part_named

_TIME_NAMES = {"time", "timestamp", "datetime", "date", "ds", "t", "step", "period", "day", "epoch"}
_TARGET_NAMES = [{"target", "label", "class", "outcome"}, {"value", "sales", "demand"}]
_SAMPLE = 1000


def guess(table: Table, options: FileOptions, known: Collection[str] = ()) -> FileOptions:
    """The options, with the roles that are plain filled in. An ensemble's `known` features get none."""
    if month_columns(table, options):
        return options
    columns, found = Names(table.columns), {}
    named = [name for role in FileOptions.ROLES for name in [getattr(options, role), *options.listed(role)]]
    taken = {columns.find(name) for name in [*named, *known] if name}
    defaults = {role: columns.find(name) for role, name in FileOptions.DEFAULTS.items()}
    if defaults["id"] and table.columns[defaults["id"]].is_duplicated().all():
        defaults["id"] = None  # it names series, not rows
    free = [
        name
        for name, cells in table.columns.items()
        if name not in taken
        and name not in defaults.values()
        and cells.count()
        and not cells.dtype.is_nested()
    ]

    def is_open(role: str) -> bool:
        return getattr(options, role) is None and not defaults[role]

    if is_open("time"):
        found["time"] = time = _time(table, free)
    else:
        time = [name for name in map(columns.find, options.listed("time") or ["ts"]) if name]
    free = [name for name in free if name not in time]
    if is_open("series") and time:
        found["series"] = _series(table, time, free)
        free = [name for name in free if name not in found["series"]]
    if is_open("target"):
        found["target"] = _target(table, free)
    return options.model_copy(update={role: ",".join(names) for role, names in found.items() if names})


def guess_time(table: Table, options: FileOptions, known: Collection[str]) -> str | None:
    """The columns that are plainly the time, where neither the options nor the usual name says which."""
    settled = options.model_copy(update={"series": "", "target": options.target or ""})
    return guess(table, settled, known).time if options.time is None else None


def holds_numbers(table: Table, name: str) -> bool:
    cells = table.columns[name]
    if name not in table.loose:
        return cells.dtype.is_numeric()
    sample = cells.drop_nulls().head(_SAMPLE)
    if sample.cast(pl.Float64, strict=False).is_finite().sum() * 2 > len(sample):
        return True
    numbers = Numbers.read(sample)
    return 2 * numbers.words.sum() < (~numbers.blank).sum()


def _time(table: Table, free: list[str]) -> list[str]:
    dates = [name for name in free if holds_dates(table.columns[name])]
    parts = {part: name for name in reversed(free) if (part := part_named(name))}
    if len(dates) > 1:
        dates = [name for name in dates if name_key(name) in _TIME_NAMES] or dates
    if dates:
        if len(dates) > 1:
            return []
        if as_text(table.columns[dates[0]].head(_SAMPLE)).str.contains(r"[1-9]\d?:\d\d|:0?[1-9]").any():
            return dates
        clocks = [
            n
            for n in free
            if n not in dates and not holds_numbers(table, n) and holds_clocks(table.columns[n])
        ]
        hours = [parts[part] for part in ("hour", "minute") if "hour" in parts and part in parts]
        return dates + (clocks if len(clocks) == 1 else hours)
    if "year" in parts and as_text(table.columns[parts["year"]]).str.contains(r"^\d{4}$").all():
        for chain in (["month", "day", "hour", "minute", "second"], ["doy", "hour"], ["week"], ["quarter"]):
            if chain[0] in parts:
                gap = next((at for at, part in enumerate(chain) if part not in parts), len(chain))
                return [parts[part] for part in PARTS if part in ["year", *chain[:gap]]]
        counters = [parts["year"]]
    else:
        counters = [name for name in free if name_key(name) in _TIME_NAMES and holds_numbers(table, name)]
    # A number is the time only if it runs one way: a car's year or a lap's time does not.
    for name in counters:
        values = table.columns[name].cast(pl.Float64, strict=False)
        steps = values.diff().drop_nulls()
        if (
            not values.null_count()
            and values.n_unique() > 1
            and max((steps >= 0).sum(), (steps <= 0).sum()) >= 0.9 * len(steps)
        ):
            return [name]
    return []


def _series(table: Table, time: list[str], free: list[str]) -> list[str]:
    """If times repeat as a rule, the fewest columns that tell those rows apart."""

    def distinct(names: Sequence[str]) -> int:
        return frame_of(table.columns[name] for name in names).n_unique()

    if (moments := distinct(time)) > 0.7 * len(table):
        return []
    counts = {name: table.columns[name].n_unique() for name in free}
    # Names come before numbers, and a series has several rows.
    able = sorted(
        (holds_numbers(table, n), count, n) for n, count in counts.items() if 1 < count <= len(table) / 2
    )
    for size in (1, 2, 3):
        for group in combinations([name for _, _, name in able[:6]], size):
            dense = distinct(group) * moments <= 4 * len(table)
            if dense and distinct([*time, *group]) >= 0.999 * len(table):
                return [name for name in free if name in group]
    return []


def _target(table: Table, free: list[str]) -> list[str]:
    for usual in _TARGET_NAMES:
        if len(named := [name for name in free if name_key(name) in usual]) == 1:
            return named
    # Beside text, the one number may as well be a feature of a class.
    numeric = [name for name in free if holds_numbers(table, name)]
    varying = [name for name in free if name in numeric or table.columns[name].n_unique() > 1]
    return varying if len(varying) == 1 else []

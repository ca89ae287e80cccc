"""Which column is the target, the time, the series or a feature."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import polars as pl

from driftline.models.errors import InvalidInput
from driftline.service.files.options import FileOptions
from driftline.service.files.table import Table, as_text, listing, name_key, quoted
from driftline.service.files.times import MONTHS, part_named


@dataclass(frozen=True)
class Roles:
    """Column names by role. `features` gives each remaining column the name that the ensemble knows."""

    target: list[str]
    time: list[str]
    series: list[str]
    id: list[str]
    weight: list[str]
    text: list[str]
    features: dict[str, str]


class Names:
    """Finds a name whatever its letter case and stray spaces, unless two differ by nothing else."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)
        self._alike: dict[str, str | None] = {}
        for name in self._exact:
            key = name_key(name)
            self._alike[key] = None if key in self._alike else name

    def find(self, name: str) -> str | None:
        return name if name in self._exact else self._alike.get(name_key(name))


def assign(table: Table, options: FileOptions, known: Collection[str], *, learning: bool) -> Roles:
    """`known` holds the ensemble's features: a column that is one of them takes no role by default."""
    columns, features = Names(table.columns), Names(known)

    def named(option: str) -> list[str]:
        if (whole := columns.find(getattr(options, option) or "")) and getattr(options, option):
            return [whole]
        found = {name: columns.find(name) for name in options.listed(option)}
        absent = [name for name, column in found.items() if column is None]
        # A file of questions may well lack the answer, and the columns that gave it away.
        if absent and (learning or option in ("time", "series", "id")):
            raise no_column(table, absent[0], option)
        if len(found) > 1 and option in ("target", "weight"):
            raise InvalidInput(f"Name one column with `{option}=`, not {listing(found)}.")
        return [column for column in found.values() if column]

    roles = {option: named(option) for option in FileOptions.ROLES}
    taken = {name for names in roles.values() for name in names}
    for option, default in FileOptions.DEFAULTS.items():
        column = columns.find(default)
        if getattr(options, option) is None and column and column not in taken and not features.find(column):
            roles[option] = [column]
            taken.add(column)
    if learning and not roles["target"]:
        raise no_column(table, "y", "target")
    del roles["ignore"]
    rest = [name for name in table.columns if name not in taken]
    spelled = {name: features.find(name) or (name if table.hand_made else name.strip()) for name in rest}
    if len(set(spelled.values())) < len(spelled):  # T and t are two columns, though only one is known
        spelled = {name: name for name in rest}
    return Roles(**roles, text=named("text"), features=spelled)


def month_columns(table: Table, options: FileOptions) -> tuple[str, dict[str, int]] | None:
    """The year's column and those of the months, if the table has a column for each month and no target."""
    months = {name: MONTHS[key] for name in table.columns if (key := name_key(name).rstrip(".")) in MONTHS}
    if sorted(months.values()) != [*range(1, 13)] or options.target or Names(table.columns).find("y"):
        return None
    return next(((name, months) for name in table.columns if part_named(name) == "year"), None)


def lengthen(table: Table, options: FileOptions) -> tuple[Table, FileOptions]:
    """A table of years by months as one value a row. Any other table is returned as it is."""
    if (wide := month_columns(table, options)) is None:
        return table, options
    year, months = wide
    series = {Names(table.columns).find(name) for name in options.listed("series") or ["series"]}
    kept = replace(table, columns={n: c for n, c in table.columns.items() if n == year or n in series})
    parts = []
    for name, month in months.items():
        more = {"month": pl.Series([month] * len(table)), "y": as_text(table.columns[name])}
        parts.append(replace(kept, columns=kept.columns | more, loose=table.loose | {"y"}, notes=[]))
    rest = [name for name in table.columns if name not in months and name not in kept.columns]
    note = "The table has a column for each month, so it was read as a monthly series"
    notes = [*table.notes, note + (f", without {listing(rest)}." if rest else ".")]
    return replace(Table.join(parts), notes=notes), options.model_copy(
        update={"time": f"{year},month", "ignore": None}
    )


def no_column(table: Table, name: str, option: str) -> InvalidInput:
    return InvalidInput(
        f"The file has no column {quoted(name)}. "
        f"Set `{option}=` to one of its columns: {listing(table.columns)}."
    )

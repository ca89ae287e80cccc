"""A file as the admitted rows and the settings of an ensemble that lives only in this process."""

import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from driftline.models.columns import BadRow
from driftline.models.errors import InvalidInput
from driftline.models.rows import Rows
from driftline.models.schema import Schema, infer_task
from driftline.models.settings import Limits, Settings
from driftline.service.files.formats import read_table
from driftline.service.files.guess import guess
from driftline.service.files.large import LOCAL
from driftline.service.files.options import FileOptions
from driftline.service.files.reader import Reader
from driftline.service.files.roles import Names, assign, month_columns, no_column
from driftline.service.files.table import Table, listing

_LIMITS = Limits(rows=sys.maxsize, cells=sys.maxsize, series=sys.maxsize)
_STEP_ROWS = 2048  # between two reports of progress


@dataclass(frozen=True)
class Study:
    """`rows` are the labelled rows in time order; `future` those with no label that follow them all."""

    rows: Rows
    future: Rows
    settings: Settings
    target: str
    columns: dict[str, str]
    notes: list[str]

    def summary(self) -> str:
        """What was read, so that a wrong guess is seen at once."""
        roles = "".join(f", `{role}={name}`" for role, name in self.columns.items())
        features = f", with the features {listing(self.rows.x, 12)}" if self.rows.x else ""
        return f"{self.rows.size:,} rows, `task={self.settings.task}`{roles}{features}."


def load(
    file: BinaryIO, options: FileOptions, settings: dict[str, Any], features: Sequence[str] | None = None
) -> Study:
    """Roles that are not given are guessed. With a list of `features`, no other column is one."""
    table = read_table(file if file.seekable() else io.BytesIO(file.read()), None, options, LOCAL)
    if len(table.columns) == 1 and settings.get("task") == "forecast":
        table = _with_steps(table)
    options = guess(table, options, features or ())
    target = "value"
    if not month_columns(table, options):
        roles = assign(table, options, (), learning=True)
        target = roles.target[0]
        if not roles.time and settings.get("task") == "forecast":
            choice = f"Set `time=` to one of: {listing(roles.features)}" if roles.features else "Add one"
            raise InvalidInput(f"No column is plainly the time. {choice}.")
        if features is not None:
            wanted = {Names(table.columns).find(name): name for name in features}
            if None in wanted:
                raise no_column(table, wanted[None], "known")
            unused = roles.features.keys() - wanted.keys() - set(roles.text)
            table = replace(table, columns={n: c for n, c in table.columns.items() if n not in unused})
    task = settings.get("task")
    reader = Reader(options, Schema(task) if task else None, settings.get("categorical", ()), learning=True)
    read = reader.rows(table)
    try:
        chosen = Settings.model_validate(settings | {"task": task or infer_task(read.rows)})
        _, rows = Schema(chosen.task).admit(read.rows, chosen, _LIMITS, learning=True)
    except BadRow as error:
        raise InvalidInput(f"{read.locate(error.row)}: {error.fault}.") from None
    except InvalidInput as error:  # admission speaks of settings, which are flags here
        named = [f"`{name}=`" for name in ("task", "series", "on_repeat") if name in str(error)]
        raise InvalidInput(f"{error} See {' and '.join(named)}." if named else str(error)) from None
    assert rows.y is not None
    labelled = np.flatnonzero(
        [y is not None for y in rows.y] if isinstance(rows.y, list) else rows.y == rows.y
    )
    if not len(labelled):
        raise InvalidInput(f"The column {target!r} has no value in any row.")
    notes = list(read.warnings)
    if gaps := int(labelled[-1]) + 1 - len(labelled):
        notes.append(f"{gaps:,} rows have no value for {target!r}, and were not learned.")
    columns = {role: name for role in ("target", "time", "series") if (name := getattr(options, role))}
    return Study(
        rows.take(labelled), rows.take(slice(labelled[-1] + 1, None)), chosen, target, columns, notes
    )


def _with_steps(table: Table) -> Table:
    """A bare list of values, numbered from 1. An empty line among them is a gap."""
    return replace(table, columns={"ts": table.lines - table.lines[0] + 1} | table.columns)


def stretches(start: int, stop: int, size: int = _STEP_ROWS) -> Iterator[slice]:
    return (slice(at, min(at + size, stop)) for at in range(start, stop, size))

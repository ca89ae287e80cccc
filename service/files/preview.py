"""A first look at a file, for a user who is about to choose its columns."""

import io
from typing import Any

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files.dates import holds_dates
from driftline.service.files.formats import read_table
from driftline.service.files.guess import guess, holds_numbers
from driftline.service.files.options import FileOptions
from driftline.service.files.reader import Reader
from driftline.service.files.roles import Names, month_columns
from driftline.service.files.table import Table, as_text

SHOWN_ROWS = 8


def preview(
    body: bytes, media_type: str | None, options: FileOptions, limits: Limits, rows: int = SHOWN_ROWS
) -> dict[str, Any]:
    """The `columns`, the `first_rows` (as many as `rows`) as text, and the count of `rows`.

    `guess` gives the columns of each role, as given or as far as they are plain. `wide` is true for a
    table of years by months, which needs none. `problem` says why the file could not be learned with
    those roles, and `warnings` what learning it would report.
    """
    table = read_table(io.BytesIO(body), media_type, options, limits)
    options, columns = guess(table, options), Names(table.columns)
    reader, problem = Reader(options, None, learning=True), None
    try:
        reader.frame(table)
    except InvalidInput as error:
        problem = str(error)
    roles: dict[str, list[str]] = {}
    for role, default in FileOptions.DEFAULTS.items():
        given = default if getattr(options, role) is None else getattr(options, role)
        found = [columns.find(given)] if columns.find(given) else map(columns.find, options.listed(role))
        roles[role] = [name for name in found if name and not (role == "id" and name in roles["series"])]
    shown = [as_text(cells.head(rows)).to_list() for cells in table.columns.values()]
    return {
        "rows": len(table),
        "columns": [{"name": name, "type": _type(table, name)} for name in table.columns],
        "first_rows": [list(row) for row in zip(*shown, strict=True)],
        "guess": roles,
        "wide": month_columns(table, options) is not None,
        "problem": problem,
        "warnings": reader.warnings,
    }


def _type(table: Table, name: str) -> str:
    return "number" if holds_numbers(table, name) else "time" if holds_dates(table.columns[name]) else "text"

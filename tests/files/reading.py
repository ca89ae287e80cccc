"""Files in, plain values out."""

import io

import numpy as np
import openpyxl
import pytest

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files import FileOptions, read_rows


def read(body, *, media_type=None, learning=True, schema=None, categorical=(), limits=None, **options):
    body = body.encode() if isinstance(body, str) else body
    fit = {"learning": learning, "schema": schema, "categorical": categorical}
    return read_rows(body, media_type, FileOptions(**options), limits or Limits(), **fit)


def values(column):
    """A loose column as a list, with None for missing and ISO text for times."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        return [moment.isoformat() for moment in column.tolist()]
    return [
        None if value != value else value
        for value in (column if isinstance(column, list) else column.tolist())
    ]


def columns(body, **options):
    rows = read(body, **options).rows
    keys = {key: getattr(rows, key) for key in ("y", "ts", "series", "id", "weight")}
    return {name: values(column) for name, column in (rows.x | keys).items() if column is not None}


def refusal(body, **options):
    with pytest.raises(InvalidInput) as caught:
        read(body, **options)
    return str(caught.value)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()

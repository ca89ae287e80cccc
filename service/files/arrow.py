"""Arrow's typed columns as a table: those of a Parquet file, or of a data frame."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pandas.core.arrays.arrow.extension_types  # without it, Arrow reads a period as a number
import polars as pl
import pyarrow as pa

from driftline.models.errors import InvalidInput
from driftline.service.files.header import column_names
from driftline.service.files.table import Table, line_numbers


def read_frame(frame: Any) -> Table:
    """A pandas or Polars frame, or an Arrow table."""
    try:
        frame = frame.rename(columns=str) if isinstance(frame, pd.DataFrame) else frame
        arrow = frame.to_arrow() if isinstance(frame, pl.DataFrame) else pa.table(frame)
    except (pa.ArrowException, ValueError) as error:
        raise InvalidInput(f"The frame cannot be sent: {'; '.join(map(str, error.args))}") from None
    arrays = [column.combine_chunks() for column in arrow.columns]
    return arrow_table(column_names(arrow.column_names, 1), arrays, 1, len(arrow))


def arrow_table(names: Sequence[str], arrays: Sequence[pa.Array], first_row: int, rows: int) -> Table:
    columns = {}
    for name, array in zip(names, arrays, strict=True):
        if not name.startswith("__index_level_"):
            columns[name] = _cells(array)
        elif not pa.types.is_integer(array.type):  # pandas' index, where it is more than a row count
            cells = _cells(array)
            columns["index" if "ts" in names or not cells.dtype.is_temporal() else "ts"] = cells
    return Table(columns, line_numbers(first_row, rows), unit="Row")


def _cells(array: pa.Array) -> pl.Series:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind = array.type
    if pa.types.is_timestamp(kind) and kind.tz:
        array = array.cast(pa.timestamp(kind.unit, "UTC"))
    elif pa.types.is_decimal(kind):  # by way of text, which rounds correctly
        array = array.cast(pa.string()).cast(pa.float64() if kind.scale else pa.string())
        return pl.Series(array) if kind.scale else pl.Series(array).cast(pl.Int128)
    elif getattr(kind, "extension_name", None) == "pandas.period":
        return pl.Series(array.to_pandas().dt.start_time).alias("")
    elif not (pa.types.is_primitive(kind) or "string" in str(kind).partition("<")[0]):
        return pl.Series(
            [[] if valid else None for valid in array.is_valid().to_pylist()], dtype=pl.List(pl.Null)
        )
    array.validate(full=True)
    return pl.Series(array)

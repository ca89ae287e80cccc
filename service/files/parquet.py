"""Parquet, whose few bytes can stand for a great many: each batch is measured before it is unpacked."""

from collections.abc import Iterator
from typing import BinaryIO

import pandas.core.arrays.arrow.extension_types  # noqa: F401  (without it, Arrow reads a period as a number)
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files.header import column_names
from driftline.service.files.table import Table, check_expansion, check_size

_BATCH_CELLS = 500_000


def read_parquet(file: BinaryIO, limits: Limits) -> Iterator[Table]:
    try:
        yield from _batches(file, limits)
    except (pa.ArrowException, OSError, UnicodeDecodeError, pl.exceptions.PolarsError) as error:
        raise InvalidInput(f"The file is not sound Parquet: {str(error).strip()[:200]}") from None


def _batches(file: BinaryIO, limits: Limits) -> Iterator[Table]:
    meta = pq.read_metadata(file)
    check_size(meta.num_rows, meta.num_columns, limits)
    groups = [meta.row_group(at) for at in range(meta.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    check_expansion(sum(chunk.total_uncompressed_size for chunk in chunks), limits)
    check_expansion(sum(chunk.num_values - meta.num_rows for chunk in chunks), limits)  # inside lists
    leaves = [meta.schema.column(at) for at in range(meta.num_columns)]
    check_expansion(sum(leaf.length for leaf in leaves) * meta.num_rows, limits)
    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    source = pq.ParquetFile(file, metadata=meta, read_dictionary=texts, pre_buffer=False, buffer_size=2**20)
    names = column_names(source.schema_arrow.names, 1)
    done = size = 0
    for batch in source.iter_batches(max(_BATCH_CELLS // max(len(names), 1), 1), use_threads=False):
        columns = {}
        for name, array in zip(names, batch.columns, strict=True):
            if pa.types.is_dictionary(array.type):
                size += pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
                check_expansion(size, limits)
                array = array.dictionary_decode()
            if not name.startswith("__index_level_"):
                columns[name] = _cells(array)
            elif not pa.types.is_integer(array.type):  # pandas' index, where it is more than a row count
                cells = _cells(array)
                columns["index" if "ts" in names or not cells.dtype.is_temporal() else "ts"] = cells
        yield Table(columns, pl.int_range(done + 1, done + len(batch) + 1, eager=True).alias(""), unit="Row")
        done += len(batch)


def _cells(array: pa.Array) -> pl.Series:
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

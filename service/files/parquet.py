"""Parquet, whose few bytes can stand for a great many: each batch is measured before it is unpacked."""

from collections.abc import Iterator
from typing import BinaryIO

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files.arrow import arrow_table
from driftline.service.files.header import column_names
from driftline.service.files.table import Table, check_expansion, check_size

_BATCH_CELLS = 2_000_000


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
        for array in batch.columns:
            if pa.types.is_dictionary(array.type):
                size += pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
        check_expansion(size, limits)
        yield arrow_table(names, batch.columns, done + 1, len(batch))
        done += len(batch)

"""Flat JSON records, one on each line."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any, TextIO

import msgspec
import polars as pl

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files.delimited import BLOCK_CHARACTERS
from driftline.service.files.table import Table, check_size, is_nested, quoted

_DECODER = msgspec.json.Decoder(dict[str, Any])


def read_ndjson(text: TextIO, limits: Limits) -> Iterator[Table]:
    done = 0
    while block := text.readlines(BLOCK_CHARACTERS):
        records, lines = [], []
        for line, record in enumerate(block, done + 1):
            if record.isspace():
                continue
            try:
                records.append(_DECODER.decode(record))
            except (msgspec.DecodeError, RecursionError) as error:
                raise InvalidInput(
                    f"Line {line} is {quoted(record.strip())}, which is not a JSON object ({error}). "
                    "NDJSON has one whole object on each line."
                ) from None
            lines.append(line)
        done += len(block)
        names = dict.fromkeys(chain.from_iterable(records))
        check_size(len(records), len(names), limits)
        columns, loose = {}, set()
        for name in names:
            columns[name], mixed = _column([*map(dict.get, records, repeat(name))])
            if mixed:
                loose.add(name)
        yield Table(columns, pl.Series(lines, dtype=pl.Int64), frozenset(loose))


def _column(values: Sequence[Any]) -> tuple[pl.Series, bool]:
    """The values in their own type. Those of several types become text, to be read as a CSV file's is."""
    types = set(map(type, values)) - {type(None)}
    if types & {dict, list}:
        return pl.Series(
            [[] if is_nested(value) else None for value in values], dtype=pl.List(pl.Null)
        ), False
    try:
        if types == {int, float}:
            return pl.Series(values, dtype=pl.Float64), False
        if len(types) <= 1:
            return pl.Series(values, dtype=pl.Int64 if types == {int} else None), False
    except (OverflowError, TypeError):  # integers past 64 bits
        pass
    spelled = [v if v is None or isinstance(v, str) else msgspec.json.encode(v).decode() for v in values]
    return pl.Series(spelled, dtype=pl.String), True

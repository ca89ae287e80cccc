"""CSV and its kin, a block of lines at a time."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any, TextIO

import numpy as np
import polars as pl

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files.header import (
    HEAD,
    Grid,
    column_names,
    find_header,
    tabulate,
    trimmed,
    without_total,
)
from driftline.service.files.options import FileOptions
from driftline.service.files.table import Table, check_cells, check_size, line_numbers, quoted

BLOCK_CHARACTERS = 4 * 2**20
# A comma comes last, so that it loses a tie: it is also a decimal mark.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ","}


def read_delimited(
    text: TextIO, options: FileOptions, limits: Limits, expected: Collection[str]
) -> Iterator[Table]:
    head = list(islice(text, HEAD))
    if "\0" in "".join(head[:1]):
        raise InvalidInput(
            "The file is not CSV, NDJSON, Parquet or xlsx. If it is UTF-16 text, set `encoding=utf-16-le`."
        )
    skip = options.skipped_lines()
    separator = SEPARATORS.get(options.separator, " ") if options.separator else _separator(head, skip)
    grid = _grid(head, separator, skip)
    at = find_header(grid, expected)
    line, header = grid[at]
    check_size(0, len(header), limits)
    names = _fit(column_names(header, line), [cells for _, cells in grid[at + 1 :] if cells])

    size = BLOCK_CHARACTERS * (1 + len(names) // 500)  # each column of a block has a fixed cost
    block = "".join(head[line:]) + text.read(size) + text.readline()
    table, held = None, []
    while True:
        for invisible in "\0\u200b\ufeff":  # left by fixed-width exports, web pages and joined files
            if invisible in block:
                block = block.replace(invisible, "")
        data = block.encode()
        count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) + (not data.endswith(b"\n"))
        check_cells(count * len(names), limits)
        if cells := _parse_plain(data, count, separator, len(names)):
            starts = line_numbers(line + 1, count + 1)
        else:
            cells, starts = _parse_any(block, count, text, line, separator, len(names), skip)
        table = replace(tabulate(names, cells, starts[:-1], skip, table), separator=separator)
        held.append(table)
        line = starts[-1] - 1
        if not (block := text.read(size) + text.readline()):
            yield without_total(Table.join(held))
            return
        if len(block) >= size:  # a shorter one is the last, and may be nothing but the totals
            yield held.pop()


def _records(lines: Iterable[str], separator: str, strict: bool = True) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _grid(head: list[str], separator: str, skip: set[int]) -> Grid:
    reader = _records(head, separator, strict=False)
    try:
        rows = [(reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise InvalidInput(f"Line {reader.line_num} cannot be read: {error}.") from None
    return [(line, cells) for line, cells in rows if line not in skip]


def _separator(head: list[str], skip: set[int]) -> str:
    marks = [mark for mark in SEPARATORS.values() if any(mark in line for line in head)]
    if marks == [","]:
        return ","
    scores = {mark: _regularity(_grid(head, mark, skip)) for mark in marks}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _regularity(grid: Grid) -> float:
    """How well a separator cuts the rows into one number of fields."""
    widths = Counter(len(cells) for _, cells in grid if cells)
    split = sum(count for width, count in widths.items() if width > 1)
    if 2 * split < widths.total() and split < 2:
        return 0
    return split + max((count for width, count in widths.items() if width > 1), default=0) / 2 / HEAD


def _fit(names: list[str], rows: list[list[str]]) -> list[str]:
    """R writes a row's name before its cells, with nothing for it in the header."""
    if rows and all(len(cells) == len(names) + 1 for cells in rows[:-1] or rows):
        counted = [cells[0] for cells in rows]
        if not any(cells[-1].strip() for cells in rows):
            return [*names, ""]
        if len(names) > 1 and all(map(str.isdecimal, counted)) and len(set(counted)) == len(counted) > 1:
            return ["", *names]
    return names


def _parse_plain(data: bytes, count: int, separator: str, width: int) -> list[pl.Series] | None:
    """The fast way, for a block with one well-formed record on each line; None for any other."""
    if separator == " " or (b'"' in data and f'{separator} "'.encode() in data):
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String())
    try:
        frame = pl.read_csv(
            data, has_header=False, separator=separator, schema=schema, missing_columns="insert"
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != count:
        return None
    return frame.get_columns() if _is_trim(data, separator) else trimmed(frame.get_columns())


def _is_trim(data: bytes, separator: str) -> bool:
    """Whether surely no cell starts or ends in a space. Trimming them all costs as much as parsing does."""
    if not data.isascii() or any(mark.encode() in data for mark in '"\t\v\f' if mark != separator):
        return False
    codes = np.frombuffer(data, np.uint8)
    spaces = np.flatnonzero(codes == ord(" "))
    # A space at either end of the block is its own neighbour.
    beside = codes.take([spaces - 1, spaces + 1], mode="clip").tobytes()
    return not any(mark.encode() in beside for mark in (separator, "\n", " "))


def _parse_any(
    block: str, count: int, rest: TextIO, line: int, separator: str, width: int, skip: set[int]
) -> tuple[list[pl.Series], pl.Series]:
    """Also takes cells that span lines, even past the block's end, and can say where a fault is.

    Returns the columns, and the line on which each record starts, that of the next one included.
    """
    reader, rows, lines = _records(chain(io.StringIO(block), rest), separator), [], [line]
    try:
        for cells in reader:
            if len(cells) > width and any(map(str.strip, cells[width:])) and lines[-1] + 1 not in skip:
                raise InvalidInput(
                    f"Line {lines[-1] + 1} has {len(cells)} fields where the header has {width}, ending in "
                    f"{quoted(cells[-1])}: put quotes around a value that holds {separator!r}, "
                    f"or set `separator=` or `skip_lines={lines[-1] + 1}`."
                )
            rows.append(cells[:width])
            lines.append(line + reader.line_num)
            if reader.line_num >= count:
                break
    except csv.Error as error:
        raise InvalidInput(f"Line {lines[-1] + 1} has a quote that is out of place ({error}).") from None
    columns = [pl.Series(cells[1:], dtype=pl.String) for cells in zip_longest([""] * width, *rows)]
    return trimmed(columns), pl.Series(lines) + 1

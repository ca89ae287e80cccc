"""Excel workbooks. A sheet is measured before it is loaded, as one far-off cell makes it vast."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any, BinaryIO

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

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
from driftline.service.files.table import (
    Table,
    check_cells,
    check_expansion,
    check_size,
    line_numbers,
    listing,
    name_key,
    quoted,
)

_TAG = rb"<(?:\w{1,9}:)?"


def read_workbook(
    file: BinaryIO, options: FileOptions, limits: Limits, expected: Collection[str]
) -> Iterator[Table]:
    try:
        errors = _measure(zipfile.ZipFile(file), limits)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        asked = [name for name in book.sheet_names if name_key(name) == name_key(options.sheet or "")]
        if options.sheet and not asked:
            raise InvalidInput(f"There is no sheet {quoted(options.sheet)}. There are {listing(shown)}.")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in asked or shown
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInput(f"The file is not a sound xlsx workbook: {str(error)[:200]}.") from None
    skip = options.skipped_lines()
    grids = {
        name: [(line, [*map(_spell, row)]) for line, row in enumerate(rows[:HEAD], 1) if line not in skip]
        for name, rows in sheets.items()
    }
    sheet = _choose(grids, expected)
    line, header = grids[sheet][find_header(grids[sheet], expected)]
    rows = sheets[sheet][line:]
    cells = trimmed([_column([*map(itemgetter(at), rows)]) for at in range(len(header))])
    lines = line_numbers(line + 1, len(rows))
    table = replace(tabulate(column_names(header, line), cells, lines, skip), unit="Row")
    if errors:
        table.notes.append(
            f"The workbook has {errors:,} formulas with an error or no saved value, read as missing."
        )
    yield without_total(table)


def _measure(archive: zipfile.ZipFile, limits: Limits) -> int:
    """Refuse a workbook that would unpack past the limits. Returns how many cells lack their value."""
    check_expansion(sum(entry.file_size for entry in archive.infolist()), limits)
    if "xl/workbook.xml" not in archive.namelist():
        raise InvalidInput(
            "The file is a zip archive but not an xlsx workbook: unpack it, or save it as xlsx."
        )
    parts = [archive.read(entry) for entry in archive.infolist() if not entry.is_dir()]
    shared = [len(item) for part in parts for item in re.split(_TAG + rb"si\b", part)[1:]]
    area = text = errors = 0
    for sheet in (part for part in parts if b"sheetData" in part):
        places = re.findall(rb"""r\s*=\s*["']([A-Za-z]*)(\d{1,12})["']""", sheet)
        rows = re.split(_TAG + rb"row\b", sheet)
        height = max([len(rows) - 1, *map(int, {row for _, row in places})])
        width = max((_column_number(letters) for letters in {letters for letters, _ in places}), default=0)
        if re.search(_TAG + rb"c(?: (?![^>]{0,99}\br=)|/?>)", sheet):  # cells that follow on from the last
            width += max(len(re.findall(_TAG + rb"c\b", row)) for row in rows)
        area += height * width
        check_size(0, width, limits)
        check_cells(area, limits)
        uses = map(int, re.findall(rb"""t=["']s["'][^>]{0,99}>\s*<[\w:]+>(\d{1,9})<""", sheet))
        text += sum(shared[at] for at in uses if at < len(shared))
        check_expansion(text, limits)
        errors += sheet.count(b't="e"') + len(re.findall(rb"</f>(?:<v ?/>|<v></v>)?</c>", sheet))
    return errors


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:7].upper())))


def _choose(grids: Mapping[str, Grid], expected: Collection[str]) -> str:
    """The one sheet that can be meant. Taking the first of several would drop the others' rows unseen."""

    def fitness(grid: Grid) -> tuple[int, bool, bool]:
        rows = [filled for _, cells in grid if (filled := [cell for cell in cells if cell])]
        hits = max((len({*map(name_key, row)}.intersection(expected)) for row in rows), default=0)
        return hits, sum(len(row) > 1 for row in rows) > 1, bool(rows)

    scores = {name: fitness(grid) for name, grid in grids.items()}
    best = [name for name, score in scores.items() if score == max(scores.values()) and any(score)]
    if not best:
        raise InvalidInput("The file is empty.")
    if len(best) > 1:
        raise InvalidInput(f"The sheets {listing(best)} each hold a table: choose one with `sheet=`.")
    return best[0]


def _column(cells: Sequence[Any]) -> pl.Series:
    """Numbers as they are. Anything else as text, to be read as a CSV file's is."""
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Float64)
    return pl.Series([*map(_spell, cells)], dtype=pl.String)


def _spell(cell: Any) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, datetime):
        return cell.isoformat()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

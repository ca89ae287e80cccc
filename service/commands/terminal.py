"""What commands print: results on standard output, and progress and notes on standard error."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driftline.service.cli import for_terminal

if TYPE_CHECKING:
    from driftline.service.files.large import Progress

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def note(*messages: str) -> None:
    for message in messages:
        print(for_terminal(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Columns of numbers to the right, and others to the left."""
    rows = list(rows)
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(header))]
    cells = [[spell(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c.rjust(w) if n else c.ljust(w) for c, w, n in zip(row, widths, numeric, strict=True))
        print("  ".join(padded).rstrip())


def print_records(noun: str, found: Sequence[Mapping[str, Any]], shown: list[str], as_json: bool) -> None:
    if as_json:
        print_json({noun: found})
    elif found:
        print_table(shown, ([record.get(key) for key in shown] for record in found))
    else:
        print(f"There are no {noun}.")


def records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def spell(value: Any) -> str:
    """A value for people to read. Control characters in users' text are shown, not obeyed."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"
    if type(value) is int:
        return f"{value:,}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else repr(text)[1:-1]


def write_rows(columns: dict[str, list[Any]], path: Path | None) -> None:
    """CSV to a file or a pipe, and a table to a terminal."""
    rows = zip(*columns.values(), strict=True)
    if path is None and sys.stdout.isatty():
        print_table(list(columns), rows)
        return
    # Without the byte-order mark, a spreadsheet would misread accents.
    with path.open("w", encoding="utf-8-sig", newline="") if path else nullcontext(sys.stdout) as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(map(_cell, columns))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return json.dumps(value) if isinstance(value, bool) else value


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """A bar for each stage, if standard error is a terminal."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    stages: dict[str, progress.TaskID] = {}
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bars:

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                for earlier in stages.values():
                    bars.update(earlier, visible=False)
                stages[stage] = bars.add_task(stage, total=total)
            bars.update(stages[stage], completed=done, total=total)

        yield report

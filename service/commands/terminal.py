"""What commands print: results on standard output, and progress and notes on standard error."""

import csv
import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from driftline.service.progress import Progress, quiet

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def for_terminal(message: str) -> str:
    """A message with each `option=value` spelled as a flag, and with no character that a terminal obeys."""

    def as_flag(option: re.Match[str]) -> str:
        name, value = flag(option[2]), option[3]
        if option[1] or value.startswith("-"):
            return f"{name}={shlex.quote(value)}"
        return f"{name} {shlex.quote(value)}" if value else name

    message = re.sub(r"(an empty )?`(\w+)=([^`]*)`", as_flag, message)
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in message)


def note(*messages: str) -> None:
    for message in messages:
        print(for_terminal(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_result(value: Any, sentence: str, as_json: bool) -> None:
    print_json(value) if as_json else print(sentence)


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


def print_predictions(
    columns: dict[str, list[Any]], path: Path | None, document: dict[str, Any] | None
) -> None:
    """CSV to a file or a pipe, and a table to a terminal. With a `document`, they are printed in its JSON."""
    if path is not None:
        # Without the byte-order mark, a spreadsheet would misread accents.
        with path.open("w", encoding="utf-8-sig", newline="") as out:
            _write_csv(columns, out)
    rows = zip(*columns.values(), strict=True)
    if document is not None:
        print_json(document | {"predictions": [dict(zip(columns, row, strict=True)) for row in rows]})
    elif path is None:
        print_table(list(columns), rows) if sys.stdout.isatty() else _write_csv(columns, sys.stdout)


def _write_csv(columns: dict[str, list[Any]], out: TextIO) -> None:
    def cells(values: list[Any]) -> Iterable[Any]:
        return values if {str, bool}.isdisjoint(map(type, values)) else map(_cell, values)

    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(zip(*map(cells, columns.values()), strict=True))


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return json.dumps(value) if isinstance(value, bool) else value


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield quiet
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    stages: dict[str, progress.TaskID] = {}
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                for earlier in stages.values():
                    bars.update(earlier, visible=False)
                stages[stage] = bars.add_task(stage, total=total)
            bars.update(stages[stage], completed=done, total=total)

        yield report

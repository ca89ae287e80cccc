"""Flags that several commands share, and the values that they give."""

import argparse
import json
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, get_args

from driftline.models.errors import InvalidInput
from driftline.models.kinds import Task
from driftline.models.settings import Settings
from driftline.service.commands.terminal import flag
from driftline.service.engine.options import Options
from driftline.service.files.options import FileOptions

if TYPE_CHECKING:
    from driftline.service.client import Client

TASKS = get_args(Task)
_PICTURES = (".png", ".svg", ".pdf")
_SETTINGS = (
    "preset",
    "timezone",
    "country",
    "frequency",
    "seasons",
    "on_repeat",
    "gaps",
    "point",
    "categorical",
    "seed",
)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for programs")


def add_service(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--url",
        help="the service (default: DRIFTLINE_URL, or http://127.0.0.1:8000); "
        "its key comes from DRIFTLINE_ADMIN_KEY or DRIFTLINE_API_KEY",
    )
    add_json(parser)


def add_ensemble(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-e", "--ensemble", default="default", metavar="NAME", help="default: default")


def add_database(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--database",
        metavar="URL",
        default=os.environ.get("DRIFTLINE_DATABASE") or Options.database,
        help=f"as for `serve`, which may be running (default: DRIFTLINE_DATABASE, or {Options.database})",
    )


def add_plot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plot", type=picture, metavar="FILE", help="draw it, as PNG, SVG or PDF")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=output, metavar="FILE", help="write the predictions as CSV")


def add_file(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "file",
        nargs=None if required else "?",
        help="CSV, NDJSON, Parquet or xlsx, gzipped or not; - for standard input",
    )
    group = parser.add_argument_group("reading the file")
    for name, field in FileOptions.model_fields.items():
        summary = (field.description or "").replace("%", "%%").replace("`", "")
        if name == "day_first":
            group.add_argument(
                "--day-first", nargs="?", const="true", choices=["true", "false"], help=summary
            )
        else:
            choices = _choices(field.annotation)
            metavar = "COLUMN" if name in (*FileOptions.ROLES, "text") else None
            group.add_argument(flag(name), choices=choices, metavar=metavar, help=summary)


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the ensemble's settings")
    for name in _SETTINGS:
        field = Settings.model_fields[name]
        kind = items if name in ("seasons", "categorical") else str
        summary = (field.description or "").replace("`", "")
        group.add_argument(flag(name), type=kind, choices=_choices(field.annotation), help=summary)
    group.add_argument("--settings", type=Path, metavar="FILE", help="Any other settings, as a JSON object.")


def file_options(args: argparse.Namespace) -> FileOptions:
    return FileOptions.model_validate({name: getattr(args, name) for name in FileOptions.model_fields})


def settings(args: argparse.Namespace) -> dict[str, Any]:
    """Those of the file, under those of the flags."""
    given = {name: getattr(args, name, None) for name in (*_SETTINGS, "task", "label_delay")}
    return (settings_in(args.settings) if args.settings else {}) | {
        k: v for k, v in given.items() if v is not None
    }


def settings_in(path: Path) -> dict[str, Any]:
    try:
        found = json_object(path.read_bytes())
    except argparse.ArgumentTypeError as error:
        raise InvalidInput(f"{path} {error}.") from None
    return {key: value for key, value in found.items() if key != "name"}


def client(args: argparse.Namespace, retries: int = 1) -> "Client":
    from driftline.service.client import Client

    # Leave as on Ctrl-C, so that temporary copies of a file, or a temporary service, do not stay behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    return Client(args.url, retries=retries)


def opened(file: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb")


def json_object(text: str | bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError("must be a JSON object")
    return value


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def whole(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"must be a whole number from {least} up")
    return int(text)


def count(text: str) -> int:
    return whole(text, 1)


def length(text: str) -> int | str:
    """A number of rows, or a duration."""
    return int(text) if text.isdecimal() else text


def levels(text: str) -> tuple[float, ...]:
    found = tuple(sorted({float(item) for item in items(text)}))
    if not all(0 < level < 100 for level in found):
        raise argparse.ArgumentTypeError("levels are in percent, between 0 and 100")
    return found


def output(text: str) -> Path:
    """A place to write to, checked before the long work and not after it."""
    if not (path := Path(text)).parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {str(path.parent)!r}")
    return path


def picture(text: str) -> Path:
    if not text.lower().endswith(_PICTURES):
        raise argparse.ArgumentTypeError(f"the name must end in one of {', '.join(_PICTURES)}")
    return output(text)


def _choices(annotation: Any) -> list[str] | None:
    options = get_args(annotation)
    return [
        word for option in options for word in get_args(option) or [option] if isinstance(word, str)
    ] or None

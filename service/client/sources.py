"""A file or a frame, read and checked here by the service's own reader."""

import io
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from driftline.models.errors import InvalidInput
from driftline.models.refusal import refusal
from driftline.models.rows import label_name
from driftline.models.schema import Schema
from driftline.service.client.replies import Json
from driftline.service.client.row_ids import with_ids
from driftline.service.files.guess import guess_time
from driftline.service.files.large import LargeFile
from driftline.service.files.options import FileOptions
from driftline.service.files.reader import Reader
from driftline.service.progress import Progress


@dataclass(frozen=True)
class Source:
    """A reader's frames in the order of sending. `unit` is what their `line` counts."""

    frames: Iterator[pl.DataFrame]
    rows: int
    unit: str
    warnings: list[str]
    learning: bool


def file_options(given: Json) -> FileOptions:
    """Keyword arguments as options. A list may stand for names with commas."""
    if unknown := given.keys() - FileOptions.model_fields.keys():
        raise InvalidInput(
            f"There is no option {min(unknown)}. There are: {', '.join(FileOptions.model_fields)}."
        )
    lists = {key: ",".join(map(str, v)) for key, v in given.items() if isinstance(v, list | tuple)}
    try:
        return FileOptions.model_validate(given | lists)
    except ValidationError as error:
        raise refusal("the options", error) from None


def from_frame(frame: Any, options: FileOptions, *, learning: bool) -> Source:
    """Its columns keep their types. Its ids are new at each call."""
    from driftline.service.files.arrow import read_frame  # slow to import, and most files do not need it

    table, reader = read_frame(frame), Reader(options, None, learning=learning)
    read = reader.in_order(reader.frame(table))
    frames = with_ids(iter([read.with_columns(hash=pl.lit(0, pl.UInt64))]), uuid.uuid4().hex)
    return Source(frames if learning else iter([read]), read.height, table.unit, reader.warnings, learning)


@contextmanager
def from_file(
    file: Any, options: FileOptions, ensemble: Json | None, progress: Progress, *, learning: bool
) -> Iterator[Source]:
    """Fitted to the `ensemble` that is described, if any. Leaving it removes its temporary files."""
    if isinstance(file, io.TextIOBase):
        raise InvalidInput("The file is open as text: open it with 'rb', or give its path.")
    schema, categorical = (_schema(ensemble), ensemble["categorical"]) if ensemble else (None, [])
    known, notes = schema.features if schema else {}, []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driftline-")))
        if isinstance(file, str | PathLike):
            file = stack.enter_context(open(file, "rb"))
        if not file.seekable():
            piped, file = file, stack.enter_context((folder / "piped").open("w+b"))
            shutil.copyfileobj(piped, file)
        large = LargeFile(file, options, folder, known, progress)
        if time := guess_time(large.sample, options, known):
            options = options.model_copy(update={"time": time})
            notes.append(f"The time was taken from {time!r}; an empty `time=` makes it a feature.")
        reader = Reader(options, schema, categorical, learning=learning)
        frames = large.frames(reader)
        if learning:
            frames = with_ids(frames, (options.target or "y").casefold())
        yield Source(frames, large.rows, large.sample.unit, notes + reader.warnings, learning)


def _schema(ensemble: Json) -> Schema:
    classes = {label_name(label): label for label in ensemble["classes"] or []}
    return Schema(ensemble["task"], ensemble["features"], classes, ensemble["clock"])

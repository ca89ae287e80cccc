"""A file or a frame, read here by the service's own reader and sent as Parquet batches."""

import io
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from pydantic import ValidationError
from xxhash import xxh3_64_intdigest

from driftline.models.errors import InvalidInput
from driftline.models.rows import label_name
from driftline.models.schema import Schema
from driftline.service.client.admin import ensemble_path
from driftline.service.client.replies import Json
from driftline.service.client.transport import Refused, Transport
from driftline.service.files.guess import guess
from driftline.service.files.large import LargeFile, Progress, quiet
from driftline.service.files.options import PARQUET, FileOptions
from driftline.service.files.reader import FEATURE, Reader
from driftline.service.files.table import IN_BATCHES

_ROLES = {"y": "target", "ts": "time", "series": "series", "id": "id", "weight": "weight"}
_BATCH_CELLS = 2_000_000
_OPENING = 16  # files are told apart by this many first rows, so that one equal row is no duplicate


def file_options(columns: Json) -> FileOptions:
    """Keyword arguments as options. A list may stand for names with commas."""
    if unknown := columns.keys() - FileOptions.model_fields.keys():
        raise InvalidInput(
            f"There is no option {min(unknown)}. There are: {', '.join(FileOptions.model_fields)}."
        )
    lists = {key: ",".join(map(str, v)) for key, v in columns.items() if isinstance(v, list | tuple)}
    try:
        return FileOptions.model_validate(columns | lists)
    except ValidationError as error:
        raise InvalidInput(f"The option {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from None


def as_parquet(frame: Any) -> BinaryIO:
    import pyarrow as pa

    file = io.BytesIO()
    try:
        frame.write_parquet(file) if isinstance(frame, pl.DataFrame) else frame.rename(
            columns=str
        ).to_parquet(file)
    except (pa.ArrowException, ValueError) as error:
        raise InvalidInput(f"The frame cannot be sent: {'; '.join(map(str, error.args))}") from None
    return file


class Upload(ExitStack):
    """`prepare`, then `send`. Leaving it removes its temporary files."""

    def __init__(
        self, transport: Transport, file: BinaryIO, progress: Progress | None, *, learning: bool
    ) -> None:
        super().__init__()
        self._transport, self._file, self._learning = transport, file, learning
        self._progress = progress or quiet

    @property
    def warnings(self) -> list[str]:
        return self._guessed + self._reader.warnings

    def prepare(self, options: FileOptions, ensemble: str | None) -> None:
        """Read and check it all. A file is fitted to its `ensemble`; a frame, with None, is typed."""
        schema, categorical = (None, []) if ensemble is None else self._look_up(ensemble)
        folder, file = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="driftline-"))), self._file
        if not file.seekable():
            file = self.enter_context((folder / "piped").open("w+b"))
            shutil.copyfileobj(self._file, file)
        known = schema.features if schema else {}
        self._large = LargeFile(file, options, folder, known, self._progress)
        self._guessed = []
        unsaid = ensemble is not None and options.time is None
        if unsaid and (
            time := guess(self._large.sample, options.model_copy(update={"series": ""}), known).time
        ):
            options = options.model_copy(update={"time": time})
            self._guessed.append(f"The time was taken from {time!r}; an empty `time=` makes it a feature.")
        self._reader = Reader(options, schema, categorical, learning=self._learning)
        self._frames = self._large.frames(self._reader, in_time_order=self._learning)
        self._salt = uuid.uuid4().hex if ensemble is None else (options.target or "y").casefold()

    def send(self, path: str, params: Json, batch_rows: int) -> Iterator[tuple[pl.DataFrame, Json]]:
        """Each batch with the reply to it."""
        done, frames = 0, _rebatched(self._frames, batch_rows)
        for frame in _with_ids(frames, self._salt) if self._learning else frames:
            self._progress("Sending", done, max(done, self._large.rows))
            yield from self._post(path, params, frame, done)
            done += frame.height
        self._progress("Sending", done, done)

    def _post(
        self, path: str, params: Json, frame: pl.DataFrame, done: int
    ) -> Iterator[tuple[pl.DataFrame, Json]]:
        # Roles get names that no feature has, and those that are absent are said to be.
        names = {name: f"driftline.{name}" for name in _ROLES if name in frame}
        names |= {name: name.removeprefix(FEATURE) for name in frame.columns if name.startswith(FEATURE)}
        body = io.BytesIO()
        pl.DataFrame({new: frame[old] for old, new in names.items()}).write_parquet(body, compression="lz4")
        try:
            reply = self._transport.call(
                "POST",
                path,
                content=body.getvalue(),
                headers={"Content-Type": PARQUET},
                params=params | {option: names.get(role, "") for role, option in _ROLES.items()},
                repeatable=not self._learning or not frame["id"].null_count(),
            )
        except Refused as error:
            if (error.status == 413 or IN_BATCHES in error.detail) and frame.height > 1:
                half = frame.height // 2
                yield from self._post(path, params, frame[:half], done)
                yield from self._post(path, params, frame[half:], done + half)
                return
            unit = self._large.sample.unit
            detail = re.sub(
                r"^Row (\d+)", lambda row: f"{unit} {frame['line'][int(row[1]) - 1]}", error.detail
            )
            sent = f" The {done:,} rows before its batch were taken." if done and self._learning else ""
            raise Refused(detail.replace("'driftline.", "'") + sent, error.status) from None
        yield frame, reply

    def _look_up(self, ensemble: str) -> tuple[Schema | None, list[str]]:
        """What the ensemble knows, if it exists and the key may ask. The service fits the rest."""
        try:
            about = self._transport.call("GET", ensemble_path(ensemble))
        except Refused as error:
            if error.status in (403, 404):
                return None, []
            raise
        classes = {label_name(label): label for label in about["classes"] or []}
        return Schema(about["task"], about["features"], classes, about["clock"]), about["categorical"]


def _rebatched(frames: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    held = pl.DataFrame()
    for frame in frames:
        held = pl.concat([held, frame], how="vertical_relaxed") if held.height else frame
        size = max(min(rows, _BATCH_CELLS // frame.width), 1)
        while held.height >= size:
            yield held[:size]
            held = held[size:]
    if held.height:
        yield held


def _with_ids(frames: Iterator[pl.DataFrame], salt: str) -> Iterator[pl.DataFrame]:
    """A row's id is its place and a hash of all the rows up to it.

    So a file that is sent again, even with more rows at its end, has the ids that it had.
    """
    opening: list[pl.DataFrame] = []
    while sum(map(len, opening)) < _OPENING and (frame := next(frames, None)) is not None:
        opening.append(frame)
    first = np.concatenate([frame["hash"].to_numpy() for frame in opening])[:_OPENING]
    chain, done = np.uint64(xxh3_64_intdigest(salt.encode() + first.astype("<u8").tobytes())), 0
    for group in (opening, frames):
        for frame in group:
            sums = frame["hash"].to_numpy().cumsum() + chain
            # The place comes first, so that the database adds these ids in order.
            place = pl.int_range(done, done + frame.height).cast(pl.String).str.zfill(9)
            made = pl.concat_str(place, pl.lit(pl.Series(sums)), separator="-")
            # With an id, a row of nothing but y would be the late label of another row.
            cells = frame.drop("line", "hash", "y", "id", "weight", strict=False).fill_nan(None)
            if cells.width:
                made = pl.when(cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()).then(made)
            else:
                made = pl.lit(None, pl.String)
            yield frame.with_columns(id=pl.coalesce("id", made) if "id" in frame else made)
            chain, done = sums[-1], done + frame.height

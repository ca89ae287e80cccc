"""The rows of a file or a frame, sent as Parquet batches."""

import io
import re
from collections.abc import Iterable, Iterator

import polars as pl

from driftline.service.client.replies import Json
from driftline.service.client.sources import Source
from driftline.service.client.transport import Refused, Transport
from driftline.service.files.options import PARQUET
from driftline.service.files.reader import FEATURE
from driftline.service.files.table import IN_BATCHES
from driftline.service.progress import Progress

_ROLES = {"y": "target", "ts": "time", "series": "series", "id": "id", "weight": "weight"}
_ROLE = "driftline."  # roles get names that no feature has
_BATCH_CELLS = 2_000_000


def upload(
    transport: Transport, source: Source, query: Json, batch_rows: int, progress: Progress
) -> Iterator[tuple[pl.DataFrame, Json]]:
    """Each batch with the reply to it. One that is past a limit of the service goes in halves."""
    done = 0
    for batch in _rebatched(source.frames, batch_rows):
        waiting = [batch]
        while waiting:
            progress("Sending", done, max(done, source.rows))
            frame = waiting.pop()
            try:
                reply = _post(transport, frame, query, learning=source.learning)
            except Refused as error:
                if (error.status != 413 and IN_BATCHES not in error.detail) or frame.height == 1:
                    raise _restated(error, frame, source, done) from None
                waiting += [frame[frame.height // 2 :], frame[: frame.height // 2]]
            else:
                yield frame, reply
                done += frame.height
    progress("Sending", done, done)


def _post(transport: Transport, frame: pl.DataFrame, query: Json, *, learning: bool) -> Json:
    names = {name: _ROLE + name for name in _ROLES if name in frame}
    names |= {name: name.removeprefix(FEATURE) for name in frame.columns if name.startswith(FEATURE)}
    body = io.BytesIO()
    sent = pl.DataFrame([frame[old].alias(new) for old, new in names.items()])
    sent.write_parquet(body, compression="lz4", statistics=False)
    return transport.call(
        "POST",
        "/observations" if learning else "/predict",
        content=body.getvalue(),
        headers={"Content-Type": PARQUET},
        params=query | {option: names.get(role, "") for role, option in _ROLES.items()},
        repeatable=not learning or not frame["id"].has_nulls(),
    )


def _restated(error: Refused, frame: pl.DataFrame, source: Source, done: int) -> Refused:
    """The service's refusal of a batch, in terms of the user's own file."""
    detail = re.sub(
        r"^Row (\d+)", lambda row: f"{source.unit} {frame['line'][int(row[1]) - 1]}", error.detail
    )
    taken = f" The {done:,} rows before its batch were taken." if done and source.learning else ""
    return Refused(detail.replace(f"'{_ROLE}", "'") + taken, error.status)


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

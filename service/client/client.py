"""Learning and predicting from data frames, rows and files, in batches."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from driftline.models.errors import InvalidInput
from driftline.service.client.admin import Admin, Time
from driftline.service.client.json_rows import send_rows
from driftline.service.client.replies import Json, Receipt, as_frame
from driftline.service.client.transport import Refused
from driftline.service.progress import Progress, quiet

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from driftline.models.kinds import Task

File: TypeAlias = str | PathLike[str] | BinaryIO
Data: TypeAlias = "pd.DataFrame | pl.DataFrame | Mapping[str, Any] | Iterable[Mapping[str, Any]] | File"

BATCH_ROWS = 20_000


class Client(Admin):
    """A connection to a service. It is safe to share between threads.

    `data` is a pandas or Polars frame, a file (a path, or open in binary), or rows as `/observations`
    takes them. For frames and files, `**options` are those of a file: `target`, `time` and so on.
    """

    def observe(
        self,
        ensemble: str,
        data: Data,
        *,
        task: "Task | None" = None,
        predictions: bool = False,
        batch_rows: int = BATCH_ROWS,
        progress: Progress = quiet,
        **options: Any,
    ) -> Receipt:
        """Learn from labelled rows: frames and files in time order, other rows as they come.

        A row with no id is given one, so that a retry cannot learn it twice. A file's ids come from
        its content, so a second call resumes it.
        """
        receipt, said, lines, data = Receipt(ensemble), [], [], _collected(data)
        query = {"ensemble": ensemble, "task": task, "predictions": predictions}
        for frame, reply in self._send(data, options, query, batch_rows, progress, learning=True):
            receipt.add(reply)
            if predictions:
                said += reply["predictions"]
                lines += [] if frame is None else frame["line"].to_list()
        if predictions:
            as_given = [said[at] for at in sorted(range(len(lines)), key=lines.__getitem__)] or said
            receipt.predictions = _aligned(as_frame(as_given), data)
        return receipt

    def predict(
        self,
        ensemble: str,
        data: Data,
        *,
        level: Sequence[float] = (),
        explain: bool = False,
        batch_rows: int = BATCH_ROWS,
        progress: Progress = quiet,
        **options: Any,
    ) -> "pd.DataFrame":
        """One prediction for each row, in the same order, and with a pandas frame's own index.

        Those for a file also have its `id`, `series` and `ts`. The service's warnings become Python's.
        """
        import pandas as pd

        parts, notes, data = [], [], _collected(data)
        query = {"ensemble": ensemble, "level": ",".join(map(str, level)) or None, "explain": explain}
        for frame, reply in self._send(data, options, query, batch_rows, progress, learning=False):
            notes += reply["warnings"]
            parts.append(answers := as_frame(reply["predictions"], reply.get("timezone")))
            if frame is not None and not _is_frame(data):
                for key in ("ts", "series", "id"):
                    if key in frame and key not in answers:
                        answers.insert(0, key, frame[key].to_pandas())
        _warn(notes)
        return _aligned(pd.concat(parts or [as_frame([])], ignore_index=True), data)

    def forecast(
        self,
        ensemble: str,
        horizon: int,
        *,
        series: str | Sequence[str] | None = None,
        start: Time | None = None,
        level: Sequence[float] = (),
        explain: bool = False,
    ) -> "pd.DataFrame":
        """One row for each series and step."""
        body = {"horizon": horizon, "series": series, "start": start, "level": level, "explain": explain}
        reply = self._call("POST", "/predict", json={"ensemble": ensemble, **body}, repeatable=True)
        _warn(reply["warnings"])
        return as_frame(reply["predictions"], reply.get("timezone"))

    def _send(
        self, data: Any, options: Json, query: Json, batch_rows: int, progress: Progress, *, learning: bool
    ) -> Iterator[tuple["pl.DataFrame | None", Json]]:
        """The reply to each batch, and the batch itself if it is part of a frame or a file."""
        if not isinstance(batch_rows, int) or batch_rows < 1:
            raise InvalidInput(f"batch_rows is {batch_rows!r}, but must be a whole number from 1 up.")
        if not _is_frame(data) and not _is_file(data):
            if options:
                raise InvalidInput(f"The option {min(options)} is for frames and files, but these are rows.")
            for reply in send_rows(self._transport, data, query, batch_rows, learning=learning):
                yield None, reply
            return
        # The reader's libraries are slow to import, and rows need none of them.
        from driftline.service.client.sources import file_options, from_file, from_frame
        from driftline.service.client.uploads import upload

        reading = file_options(options)
        if _is_frame(data) and not len(data):
            return
        with (
            nullcontext(from_frame(data, reading, learning=learning))
            if _is_frame(data)
            else from_file(data, reading, self._look_up(query["ensemble"]), progress, learning=learning)
        ) as source:
            for frame, reply in upload(self._transport, source, query, batch_rows, progress):
                yield frame, reply | {"warnings": source.warnings + reply["warnings"]}

    def _look_up(self, ensemble: str) -> Json | None:
        """What the ensemble knows, if it exists and the key may ask. The service fits the rest."""
        try:
            return self.describe(ensemble)
        except Refused as error:
            if error.status in (403, 404):
                return None
            raise


def _collected(data: Any) -> Any:
    """A lazy frame as a frame, and a series as the column `y`."""
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        return data.collect()
    return data.to_frame("y") if hasattr(type(data), "to_frame") else data


def _is_frame(data: Any) -> bool:
    return hasattr(type(data), "columns")


def _is_file(data: Any) -> bool:
    return isinstance(data, str | PathLike) or hasattr(data, "read")


def _aligned(frame: "pd.DataFrame", data: Any) -> "pd.DataFrame":
    return frame.set_axis(data.index) if _is_frame(data) and hasattr(data, "index") else frame


def _warn(notes: list[str]) -> None:
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=3)

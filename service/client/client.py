"""Learning and predicting from data frames, rows and files, in batches."""

import io
import math
import uuid
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, islice
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

import msgspec

from driftline.models.errors import InvalidInput
from driftline.service.client.admin import Admin, Time
from driftline.service.client.replies import Json, Receipt, as_frame

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from driftline.models.kinds import Task
    from driftline.service.client.uploads import Upload
    from driftline.service.files.large import Progress

File: TypeAlias = str | PathLike[str] | BinaryIO
Data: TypeAlias = "pd.DataFrame | pl.DataFrame | Mapping[str, Any] | Iterable[Mapping[str, Any]] | File"

BATCH_ROWS = 20_000


class Client(Admin):
    """A connection to a service. It is safe to share between threads.

    `data` is a pandas or Polars frame, a file (a path, or open in binary), or rows as `/observations`
    takes them. For frames and files, `**columns` are the options of a file: `target`, `time` and so on.
    """

    def observe(
        self,
        ensemble: str,
        data: Data,
        *,
        task: "Task | None" = None,
        predictions: bool = False,
        batch_rows: int = BATCH_ROWS,
        progress: "Progress | None" = None,
        **columns: Any,
    ) -> Receipt:
        """Learn from labelled rows: frames and files in time order, other rows as they come.

        A row with no id is given one, so that a retry cannot learn it twice. A file's ids come from
        its content, so a second call resumes it.
        """
        receipt, said, lines = Receipt(ensemble), [], []
        params = {"ensemble": ensemble, "task": task, "predictions": predictions}
        if _is_table(data := _collected(data)):
            with self._upload(ensemble, data, columns, progress, learning=True) as upload:
                for frame, reply in upload.send("/observations", params, batch_rows):
                    receipt.add(reply)
                    if predictions:
                        said += reply["predictions"]
                        lines += frame["line"].to_list()
                receipt.warnings = list(dict.fromkeys(upload.warnings + receipt.warnings))
            said = [said[at] for at in sorted(range(len(lines)), key=lines.__getitem__)]
        else:
            for rows in _batches(data, batch_rows, columns):
                prefix = uuid.uuid4().hex
                rows = [_with_id(row, f"{prefix}-{at}") for at, row in enumerate(rows)]
                repeatable = all(row.get("id") is not None for row in rows)
                receipt.add(reply := self._post("/observations", {"rows": rows}, params, repeatable))
                said += reply.get("predictions", [])
        if predictions:
            receipt.predictions = _aligned(as_frame(said), data)
        return receipt

    def predict(
        self,
        ensemble: str,
        data: Data,
        *,
        level: Sequence[float] = (),
        explain: bool = False,
        batch_rows: int = BATCH_ROWS,
        progress: "Progress | None" = None,
        **columns: Any,
    ) -> "pd.DataFrame":
        """One prediction for each row, in the same order, and with a pandas frame's own index.

        Those for a file also have its `id`, `series` and `ts`. The service's warnings become Python's.
        """
        import pandas as pd

        params = {"ensemble": ensemble, "level": ",".join(map(str, level)) or None, "explain": explain}
        said: list[Json] = []
        notes: list[str] = []
        keys = []
        reply: Json = {}
        if _is_table(data := _collected(data)):
            with self._upload(ensemble, data, columns, progress, learning=False) as upload:
                for frame, reply in upload.send("/predict", params, batch_rows):
                    said += reply["predictions"]
                    notes += reply["warnings"]
                    keys.append(
                        frame.select(k for k in ("line", "id", "series", "ts") if k in frame).to_pandas()
                    )
                notes += upload.warnings
        else:
            for rows in _batches(data, batch_rows, columns):
                reply = self._post("/predict", {"rows": rows}, params, repeatable=True)
                said += reply["predictions"]
                notes += reply["warnings"]
        _warn(notes)
        answers = as_frame(said, reply.get("timezone"))
        if not keys or _is_frame(data):
            return _aligned(answers, data)
        known = pd.concat(keys, ignore_index=True).drop(columns=[*answers, "line"], errors="ignore")
        return pd.concat([known, answers], axis=1)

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
        reply = self._post("/predict", body, {"ensemble": ensemble}, repeatable=True)
        _warn(reply["warnings"])
        return as_frame(reply["predictions"], reply.get("timezone"))

    def _post(self, path: str, body: Json, params: Json, repeatable: bool) -> Json:
        content, headers = msgspec.json.encode(body, enc_hook=_plain), {"Content-Type": "application/json"}
        return self._call(
            "POST", path, content=content, headers=headers, params=params, repeatable=repeatable
        )

    @contextmanager
    def _upload(
        self, ensemble: str, data: Any, columns: Json, progress: "Progress | None", *, learning: bool
    ) -> Iterator["Upload"]:
        from driftline.service.client.uploads import Upload, as_parquet, file_options

        options, is_frame = file_options(columns), _is_frame(data)
        source = as_parquet(data) if is_frame else data
        with (
            open(source, "rb") if isinstance(source, str | PathLike) else nullcontext(source) as file,
            Upload(self._transport, file, progress, learning=learning) as upload,
        ):
            upload.prepare(options, None if is_frame else ensemble)
            yield upload


def _collected(data: Any) -> Any:
    """A lazy frame as a frame, and a pandas series as the column `y`."""
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        return data.collect()
    return data.to_frame("y") if hasattr(data, "to_frame") else data


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def _is_table(data: Any) -> bool:
    """Whether it goes through the reader of files. An empty frame does not: it is no rows, not a fault."""
    return len(data) > 0 if _is_frame(data) else isinstance(data, str | PathLike | io.IOBase)


def _batches(data: Any, size: int, columns: Json) -> Iterator[list[Any]]:
    if _is_frame(data):
        return
    if columns:
        raise InvalidInput(f"The option {next(iter(columns))} is for frames and files, but these are rows.")
    rows = enumerate([data] if isinstance(data, Mapping) else data)
    while batch := [_checked(row, at) for at, row in islice(rows, size)]:
        yield batch


def _checked(row: Any, at: int) -> Mapping[str, Any]:
    """JSON has no infinity, so the service would get null and could not refuse it."""
    if not isinstance(row, Mapping) or not isinstance(x := {} if row.get("x") is None else row["x"], Mapping):
        raise InvalidInput(
            f'Row {at + 1} must be a dict such as {{"x": {{"a": 1}}, "y": 2}}, or send a frame.'
        )
    for name, value in chain(row.items(), x.items()):
        if isinstance(value, Real) and abs(value) == math.inf:
            raise InvalidInput(f"In row {at + 1}, {name} is not a finite number (a missing value is None).")
    return row


def _with_id(row: Mapping[str, Any], id: str) -> Mapping[str, Any]:
    """A row of nothing but `y` gets none: with an id, it would be the late label of another row."""
    said = [row.get("ts"), row.get("series"), *(row.get("x") or {}).values()]
    bare = all(map(_is_missing, said))
    return row if bare or not (_is_missing(row.get("id")) or row["id"] == "") else {**row, "id": id}


def _is_missing(value: Any) -> bool:
    if value is None or isinstance(value, str | int | float):
        return value is None or value != value
    import pandas as pd

    return pd.isna(value) is True


def _plain(value: Any) -> Any:
    """NumPy's and pandas' scalars as JSON values."""
    if _is_missing(value):
        return None
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "dtype"):
        return str(value) if value.dtype.kind == "M" else value.tolist()
    raise InvalidInput(f"A {type(value).__name__} cannot be sent: use numbers, text, booleans and times.")


def _aligned(frame: "pd.DataFrame", data: Any) -> "pd.DataFrame":
    return frame.set_axis(data.index) if _is_frame(data) and hasattr(data, "index") else frame


def _warn(notes: list[str]) -> None:
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=3)

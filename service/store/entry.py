"""What a log holds, and its bytes. Every later release must read what this one writes."""

import zlib
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
import numpy as np

from driftline.models.changes import Change
from driftline.models.rows import KEYS, Column, Rows
from driftline.service.store.errors import Unreadable

Source = Literal["request", "default_label", "admin"]

# The first byte names the format: MessagePack for a batch and JSON for a change, as it is or deflated.
# A new layout takes a new byte.
_PLAIN, _DEFLATED = b"\x01", b"\x02"
_WORTH_DEFLATING = 2048
_NUMBER = np.dtype("<f8")

_encode = msgspec.msgpack.Encoder(enc_hook=lambda numbers: np.asarray(numbers, _NUMBER).tobytes()).encode


class Batch(msgspec.Struct, frozen=True):
    """One request's labelled rows. Those at the places in `corrections` amend earlier ones.

    The rows are admitted, but for two things. A category keeps the numbers that were sent for it,
    in case the batch that made it a category is taken back. And `served` is set for each row that
    had waited for its label, to `pack_served` of what each ensemble had said.
    """

    rows: Rows
    corrections: tuple[int, ...] = ()

    @property
    def accepted(self) -> int:
        return self.rows.size - len(self.corrections)

    def runs(self) -> Iterator[tuple[slice, bool]]:
        """The batch in order, as runs of new rows and runs of corrections (True)."""
        if not self.corrections:
            yield slice(0, self.rows.size), False
            return
        corrects = np.zeros(self.rows.size, bool)
        corrects[list(self.corrections)] = True
        starts = [0, *(np.flatnonzero(np.diff(corrects)) + 1).tolist()]
        for start, stop in zip(starts, [*starts[1:], self.rows.size], strict=True):
            yield slice(start, stop), bool(corrects[start])


class Entry(msgspec.Struct, frozen=True):
    """A batch or an admin's change. One with an `ensemble_id` is for that ensemble alone.

    `watched` is not stored: it tells that the sender waits for each row's prediction.
    """

    position: int
    content: Batch | Change
    source: Source
    received: float
    ensemble_id: int | None = None
    watched: bool = False


class _Columns(msgspec.Struct, omit_defaults=True):
    """A column of numbers is little-endian float64 bytes; any other is a list."""

    size: int
    x: dict[str, Any]
    keys: dict[str, Any]
    dated: bool = False
    corrections: tuple[int, ...] = ()


def pack(content: Batch | Change) -> bytes:
    if isinstance(content, Batch):
        rows = content.rows
        keys = {key: column for key in KEYS if (column := getattr(rows, key)) is not None}
        data = _encode(_Columns(rows.size, rows.x, keys, rows.dated, content.corrections))
    else:
        data = msgspec.json.encode(content)
    return _PLAIN + data if len(data) < _WORTH_DEFLATING else _DEFLATED + zlib.compress(data, 1)


def unpack(data: bytes, source: Source) -> Batch | Change:
    """Raises `Unreadable`."""
    try:
        body = zlib.decompress(data[1:]) if data[:1] == _DEFLATED else data[1:]
        if source == "admin":
            return msgspec.json.decode(body, type=Change)
        stored = msgspec.msgpack.decode(body, type=_Columns)
    except (zlib.error, msgspec.DecodeError) as error:
        raise Unreadable(f"A batch in the database is damaged: {error}.") from None
    x = {name: _unpacked(column) for name, column in stored.x.items()}
    keys = {key: _unpacked(column) for key, column in stored.keys.items()}
    return Batch(Rows(stored.size, x, **keys, dated=stored.dated), stored.corrections)


def pack_served(by_ensemble: dict[int, bytes]) -> bytes:
    return msgspec.msgpack.encode(by_ensemble)


def unpack_served(served: bytes | None) -> dict[int, bytes]:
    return msgspec.msgpack.decode(served) if served else {}


def listed(column: Column | None, size: int) -> list[Any]:
    """A column as a list, with None for missing."""
    if isinstance(column, np.ndarray):
        return [value if value == value else None for value in column.tolist()]
    return [None] * size if column is None else column


def _unpacked(column: Any) -> Any:
    # A copy, since numba would compile its kernels again for a read-only array.
    return np.frombuffer(column, _NUMBER).astype(np.float64) if isinstance(column, bytes) else column

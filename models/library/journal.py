"""All that was done to an ensemble, as plain data from which any release can learn it again."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import IO, Any, Literal

from driftline.models.rows import Rows

JOIN_AT = 256  # small batches are joined, as each costs far more memory than its values
MEMORY_CELLS = 8_000_000  # rows times columns; what comes after these waits on disk


@dataclass(frozen=True, slots=True)
class Entry:
    """One call. Saved files hold these, so an action and its arguments never change their meaning."""

    action: Literal["learn", "fit", "add_member", "remove_member", "retrain", "configure"]
    arguments: dict[str, Any] = field(default_factory=dict)
    rows: Rows | None = None


@dataclass(frozen=True, slots=True)
class _Kept:
    """An entry with `size` rows, which are in the journal's file if there is an `offset`."""

    entry: Entry
    size: int
    offset: int | None = None


class Journal:
    """The settings at the start, and the calls since.

    It is `whole` unless a `retention` has made it drop older rows. Without one it grows with the
    stream, in a temporary file.
    """

    def __init__(self, start: dict[str, Any], entries: Iterable[Entry] = (), whole: bool = True) -> None:
        self.start = start
        self.whole = whole
        self.retention: int | None = start.get("retention")
        self.streamed = 0  # the rows of its `learn` entries
        self._kept: list[_Kept] = []
        self._fresh: list[Rows] = []
        self._cells = 0
        self._file: IO[bytes] | None = None
        for entry in entries:
            self.record(entry)

    def __iter__(self) -> Iterator[Entry]:
        self._settle()
        for kept in self._kept:
            yield kept.entry if kept.offset is None else replace(kept.entry, rows=self._read(kept.offset))

    def __reduce__(self) -> tuple[Any, ...]:
        return Journal, (self.start, list(self), self.whole)

    def record(self, entry: Entry) -> None:
        if entry.action == "configure":
            self.retention = entry.arguments["settings"].get("retention", self.retention)
        if entry.action != "learn":
            self._settle()
            self._keep(entry)
            return
        assert entry.rows is not None
        self._fresh.append(entry.rows)
        self.streamed += entry.rows.size
        if len(self._fresh) >= JOIN_AT or entry.rows.size >= JOIN_AT:
            self._settle()
            self._trim()

    def membership(self) -> list[Entry]:
        """The calls that added and removed members, less the rows that they were to be trained on."""
        return [
            Entry(kept.entry.action, {key: kept.entry.arguments[key]})
            for kept in self._kept
            if (key := {"add_member": "member", "remove_member": "id"}.get(kept.entry.action))
        ]

    def _settle(self) -> None:
        """How rows are cut into batches changes nothing that is learned."""
        if self._fresh:
            fresh, self._fresh = self._fresh, []
            self._keep(Entry("learn", rows=Rows.join(fresh)))

    def _keep(self, entry: Entry) -> None:
        self._kept.append(kept := _Kept(entry, len(entry.rows or ())))
        self._cells += kept.size * (1 + len(entry.rows.x)) if entry.rows else 0
        if entry.rows and self._cells > MEMORY_CELLS and not self.retention:
            # Swapped only once they are written, so that a full disk loses no row.
            self._kept[-1] = _Kept(replace(entry, rows=None), kept.size, self._write(entry.rows))

    def _trim(self) -> None:
        while self.retention:
            oldest = next(at for at, kept in enumerate(self._kept) if kept.entry.action == "learn")
            if self.streamed - self._kept[oldest].size < self.retention:
                return
            self.streamed, self.whole = self.streamed - self._kept.pop(oldest).size, False

    def _write(self, rows: Rows) -> int:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the journal
            weakref.finalize(self, self._file.close)
        offset = self._file.seek(0, os.SEEK_END)
        pickle.dump(rows, self._file, pickle.HIGHEST_PROTOCOL)
        self._file.flush()
        return offset

    def _read(self, offset: int) -> Rows:
        assert self._file is not None
        self._file.seek(offset)
        return pickle.load(self._file)

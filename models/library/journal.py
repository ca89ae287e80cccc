"""All that was done to an ensemble, as plain data from which any release can learn it again."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from driftline.models.rows import Rows

KEPT_ROWS = 200_000
JOIN_AT = 256  # small batches are joined, as each costs far more memory than its values


@dataclass(frozen=True, slots=True)
class Entry:
    """One call. Saved files hold these, so an action and its arguments never change their meaning."""

    action: Literal["learn", "fit", "add", "remove", "train", "configure"]
    arguments: dict[str, Any] = field(default_factory=dict)
    rows: Rows | None = None


class Journal:
    """The settings at the start, and the calls since. It is `whole` until old rows must make room."""

    def __init__(self, start: dict[str, Any], whole: bool = True) -> None:
        self.start = start
        self.whole = whole
        self.entries: list[Entry] = []
        self._fresh: list[Rows] = []
        self.size = 0  # rows that were learned as a stream, and are kept

    def record(self, entry: Entry, history: int) -> None:
        if entry.action == "learn":
            assert entry.rows is not None
            self._fresh.append(entry.rows)
            self.size += entry.rows.size
            if len(self._fresh) >= JOIN_AT or entry.rows.size >= JOIN_AT:
                self.settle()
                self._trim(max(KEPT_ROWS, history))
        else:
            self.settle()
            self.entries.append(entry)

    def settle(self) -> list[Entry]:
        """All entries. How rows are cut into batches changes nothing that is learned."""
        if self._fresh:
            self.entries.append(Entry("learn", rows=Rows.join(self._fresh)))
            self._fresh = []
        return self.entries

    def membership(self) -> list[Entry]:
        """The calls that added and removed members, less the rows that they were to be trained on."""
        return [
            replace(entry, rows=None, arguments={key: entry.arguments[key] for key in keys})
            for entry in self.entries
            if (keys := {"add": ["member"], "remove": ["id"]}.get(entry.action))
        ]

    def _trim(self, kept: int) -> None:
        while True:
            oldest = next(at for at, entry in enumerate(self.entries) if entry.action == "learn")
            size = len(self.entries[oldest].rows or ())
            if self.size - size < kept:
                return
            del self.entries[oldest]
            self.size, self.whole = self.size - size, False

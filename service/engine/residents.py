"""The ensembles that are in memory. They come on first use, and leave when they are idle."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from driftline.service.engine.resident import Resident
from driftline.service.engine.runtime import Runtime
from driftline.service.engine.state import State
from driftline.service.store.catalog import Log, Record

Result = TypeVar("Result")


@dataclass(eq=False)
class Family:
    """An ensemble and its clones come and go together, since the clones follow its feed."""

    log: Log
    used: float = 0.0
    residents: dict[int, Resident] = field(default_factory=dict)
    upkeep: asyncio.Task | None = None
    changed: float = 0.0  # when its log was last seen to have changed
    swept: float = 0.0  # when expired rows were last dropped
    retained: tuple[int, object] | None = None  # the head and retention for which the log is trimmed

    @property
    def busy(self) -> bool:
        return any(resident.busy for resident in self.residents.values())

    @property
    def size_bytes(self) -> int:
        return sum(resident.loaded.size_bytes for resident in self.residents.values() if resident.loaded)


class Residents:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._families: dict[int, Family] = {}

    def __iter__(self) -> Iterator[Family]:
        return iter(list(self._families.values()))

    def __len__(self) -> int:
        return len(self._families)

    def use(self, log: Log, record: Record) -> Resident:
        if (family := self._families.get(log.id)) is None:
            family = self._families[log.id] = Family(log)
        family.used = time.monotonic()
        return self.of(family, record)

    def of(self, family: Family, record: Record) -> Resident:
        if record.id not in family.residents:
            family.residents[record.id] = Resident(self._runtime, record.id)
        return family.residents[record.id]

    async def look(self, log: Log, record: Record, look: Callable[[State], Result]) -> Result:
        """Look at an ensemble's current state."""
        return await (await self.use(log, record).current(log)).read(look)

    def forget(self, log_id: int, kept: Log | None) -> None:
        """Let go of a log's ensembles, but for those that `kept` still has."""
        if (family := self._families.get(log_id)) is None:
            return
        for id in family.residents.keys() - {record.id for record in (kept.records if kept else ())}:
            family.residents.pop(id).drop()
        if kept is None:
            del self._families[log_id]
            self._runtime.catalog.forget(log_id)

    async def unload(self, family: Family) -> None:
        """Write checkpoints and let go, unless the family is used meanwhile."""
        used = family.used
        if not family.busy:
            await self.save(family)
        if family.used == used and not family.busy:
            self.forget(family.log.id, None)

    async def save(self, family: Family) -> None:
        log = await self._runtime.refreshed(family.log)
        for resident in list(family.residents.values()):
            await asyncio.shield(resident.save(log))

"""What happens with no request: following other replicas, expiry, retention and unloading."""

import asyncio
import time
from contextlib import suppress

from driftline.service.engine import retention
from driftline.service.engine.late_labels import LateLabels
from driftline.service.engine.residents import Family, Residents
from driftline.service.engine.runtime import Runtime
from driftline.service.store import drafts
from driftline.service.store.errors import Unavailable
from driftline.service.store.statements import chunks

TICK_S = 0.5
SWEEP_S = 30
AT_REST_S = 5  # an ensemble that nothing has touched for this long is only tended at each sweep
ALWAYS_LOADED = 8  # however large they are: loading them again at each request would help nobody


class Upkeep:
    def __init__(self, runtime: Runtime, residents: Residents, late_labels: LateLabels) -> None:
        self._runtime, self._residents, self._late_labels = runtime, residents, late_labels
        self._swept = time.monotonic()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            with suppress(Unavailable):
                await self._tick()

    async def _tick(self) -> None:
        runtime, options = self._runtime, self._runtime.options
        if time.monotonic() - self._swept > SWEEP_S:
            self._swept = time.monotonic()
            runtime.spawn(self._discard_drafts())
        families = sorted(self._residents, key=lambda family: -family.used)
        logs = {family.log.id: log for family in families if (log := runtime.catalog.known(family.log.id))}
        for ids in chunks([family.log.id for family in families if family.log.id not in logs]):
            logs |= await runtime.blocking(runtime.catalog.heads, list(ids))
        pause = not any(family.busy or time.monotonic() - family.used < TICK_S for family in families)
        room = options.max_loaded_bytes
        for rank, family in enumerate(families):
            room -= family.size_bytes
            if (log := logs.get(family.log.id)) is None:
                self._residents.forget(family.log.id, None)
            elif family.upkeep is None or family.upkeep.done():
                if (log.head, log.revision) != (family.log.head, family.log.revision):
                    family.changed = time.monotonic()
                family.log = log
                crowded_out = room < 0 and rank >= ALWAYS_LOADED
                leaving = crowded_out or time.monotonic() - family.used > options.idle_s
                if leaving or _needs_tending(family):
                    family.upkeep = runtime.spawn(self._tend(family, leaving, pause))

    async def _tend(self, family: Family, leaving: bool, pause: bool) -> None:
        log = await self._runtime.refreshed(family.log) if self._has_strays(family) else family.log
        self._residents.forget(log.id, log)
        if leaving:
            await self._residents.unload(family)
            return
        for record in log.records:
            resident = self._residents.of(family, record)
            resident.tend(log, pause=pause)
            loaded = resident.loaded
            if loaded and (loaded.state.position < log.head or loaded.epoch < log.epoch):
                resident.follow(log)
            if loaded and not loaded.broken and len(self._residents) > ALWAYS_LOADED:
                await loaded.weigh()
        settings = log.leader.settings
        if settings.label_after:
            await self._late_labels.apply_default(log, None)
        if time.monotonic() - family.swept > SWEEP_S:
            family.swept = time.monotonic()
            await self._late_labels.expire(log)
        if settings.retention and family.retained != (log.head, settings.retention):
            done = await retention.trim(self._runtime, self._residents, family)
            family.retained = (log.head, settings.retention) if done else None

    async def _discard_drafts(self) -> None:
        for log_id in await self._runtime.read(drafts.abandoned):
            await self._runtime.write(drafts.discard, log_id)

    def _has_strays(self, family: Family) -> bool:
        """Whether some resident was deleted, or else is a clone that is newer than `family.log`."""
        return not family.residents.keys() <= {record.id for record in family.log.records}


def _needs_tending(family: Family) -> bool:
    now, settings = time.monotonic(), family.log.leader.settings
    by_the_clock = settings.label_after or (settings.retention and family.retained is None)
    touched = now - max(family.used, family.changed) < AT_REST_S
    return bool(by_the_clock) or touched or now - family.swept > SWEEP_S

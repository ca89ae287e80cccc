"""Observations: commit, then learn, then reply."""

from contextlib import suppress

import numpy as np

from driftline.models.errors import Conflict, InvalidInput, NotFound
from driftline.models.learner import Learner
from driftline.models.live import check_settings
from driftline.models.predictions import Predictions
from driftline.models.rows import Rows
from driftline.models.schema import check_series, infer_task
from driftline.models.settings import Limits, Settings
from driftline.service.engine.admission import admit, bare_rows
from driftline.service.engine.batcher import Batcher, cells
from driftline.service.engine.intake import Intake, Request, Taken
from driftline.service.engine.residents import Residents
from driftline.service.engine.runtime import Runtime, check_leads, check_name, no_such
from driftline.service.engine.state import Effect
from driftline.service.store.catalog import Log, Transaction, new_log
from driftline.service.store.entry import Entry, listed


class Observer:
    def __init__(self, runtime: Runtime, residents: Residents) -> None:
        self._runtime, self._residents = runtime, residents
        self.queues = Batcher[Request, tuple[Log, Taken]](runtime, self._handle, patient=True)

    async def observe(self, name: str, request: Request) -> tuple[Log, Taken]:
        return await self.queues.submit(name, request, cells(request.rows))

    async def _handle(self, name: str, requests: list[Request]) -> list[tuple[Log, Taken] | Exception]:
        refused: list[Exception] = []
        created = False
        while (log := await self._runtime.look_up(name)) is None:
            try:
                created = await self._create(name, requests[len(refused)])
            except (InvalidInput, NotFound) as error:
                refused.append(error)
                if len(refused) == len(requests):
                    return [*refused]
        log, results = await self._write(log, name, requests[len(refused) :])
        if created and isinstance(results[0], Taken):
            results[0].receipt.created = True
        return [(log, result) if isinstance(result, Taken) else result for result in [*refused, *results]]

    async def _create(self, name: str, request: Request) -> bool:
        """Make an ensemble for a request that it will take. False if another replica was first."""
        check_name(name)
        if not self._runtime.options.auto_create:
            raise NotFound(f"{no_such(name)} Create it with POST /admin/ensembles.")
        log = await self._runtime.compute(_log_for, name, request, self._runtime.limits)
        with suppress(Conflict):
            await self._runtime.blocking(self._runtime.catalog.create, log)
            return True
        return False

    async def _write(
        self, log: Log, name: str, requests: list[Request]
    ) -> tuple[Log, list[Taken | Exception]]:
        record, limits = log.named(name), self._runtime.limits
        assert record
        check_leads(log, record, "send rows")
        resident, results = self._residents.use(log, record), list[Taken | Exception]()
        async with resident.turn:
            if (loaded := await resident.ready(log)).reach < log.head:
                loaded = await resident.caught_up(log, log.head)
            series = _SeriesCount(loaded.state.ensemble.learner, limits)
            # A forecast's receipt says which values were replaced, and only learning finds that out.
            needs_effects = log.schema.task == "forecast" or any(request.predictions for request in requests)

            def write(transaction: Transaction) -> list[Entry]:
                intake = Intake(transaction, limits, series.check)
                results.extend(intake.take(requests))
                return intake.entries

            log, effects = await resident.append(log, write, lambda: not needs_effects and not series.new)
        for other in log.records:
            if other.id != record.id:
                self._residents.use(log, other).follow(log)
        for request, result in zip(requests, results, strict=True):
            if isinstance(result, Taken):
                result.receipt.ensemble = name
                if needs_effects:
                    _complete(result, request, effects.get(result.receipt.batch or 0))
        return log, results


def _log_for(name: str, request: Request, limits: Limits) -> Log:
    rows = request.rows
    if rows.size and None not in listed(rows.id, rows.size) and all(bare_rows(rows)):
        raise no_such(name)  # late labels, for predictions that it never made
    if not rows.size:
        raise InvalidInput(f"The request has no rows, and there is no ensemble {name!r} yet.")
    log = new_log(name, check_settings(Settings(task=request.task or infer_task(rows)), limits))
    request.check_reply(admit(log, log.schema, rows, limits)[0], limits)
    return log


class _SeriesCount:
    """Keeps one group within the limit. The learner has not seen the group's `new` series yet."""

    def __init__(self, learner: Learner, limits: Limits) -> None:
        self.new = set[str]()
        self._learner, self._limits = learner, limits

    def check(self, rows: Rows) -> None:
        if rows.series is not None and (
            new := [name for name in set(rows.series) - {None} if not self._known(name)]
        ):
            check_series(rows, self._learner.series(0, 0)[0] + len(self.new), self._known, self._limits)
            self.new.update(new)

    def _known(self, name: str) -> bool:
        return name in self.new or self._learner.has_series(name)


def _complete(taken: Taken, request: Request, effect: Effect | None) -> None:
    receipt, runs = taken.receipt, effect.learned if effect else []
    receipt.replaced = sum(int(np.count_nonzero(learned.replaced[which])) for learned, which in runs)
    if receipt.accepted and not runs:
        receipt.warnings.append(
            "The rows were learned while the ensemble was being reloaded, so their predictions are not known."
        )
    if request.predictions:
        parts = [learned.predictions.take(which) for learned, which in runs]
        receipt.predictions = _spread(
            parts, taken.places, request.rows.size, receipt.task == "classification"
        )


def _spread(parts: list[Predictions], places: range | list[int], size: int, classes: bool) -> Predictions:
    """Predictions for a whole request, from those for the rows that were learned."""
    if len(parts) == 1 and len(parts[0]) == size:
        return parts[0]
    whole, start = Predictions(np.full(size, np.nan)), 0
    if classes:
        whole.classes = (parts[-1].classes if parts else None) or []
        whole.probabilities = np.full((size, len(whole.classes)), np.nan)
    else:
        whole.anomaly = np.zeros(size, bool)
    for part in parts:
        at, start = list(places[start : start + len(part)]), start + len(part)
        whole.point[at] = part.point
        if whole.probabilities is not None and part.probabilities is not None:
            whole.probabilities[at, : part.probabilities.shape[1]] = part.probabilities
        if whole.anomaly is not None and part.anomaly is not None:
            whole.anomaly[at] = part.anomaly
    return whole

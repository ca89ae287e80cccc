"""Predictions: their queues, where each is answered, and keeping those that wait for a label."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

from driftline.models.predictions import Predictions, Query
from driftline.service.engine.answering import Answered, answer_all, ask, reply_length
from driftline.service.engine.batcher import Batcher, cells
from driftline.service.engine.late_labels import LateLabels
from driftline.service.engine.loaded import Loaded
from driftline.service.engine.replies import Answer
from driftline.service.engine.residents import Residents
from driftline.service.engine.runtime import Runtime, logger
from driftline.service.engine.state import State
from driftline.service.store.catalog import Log, Record

Result = TypeVar("Result")

QUICK_S = 0.004  # a call that is expected to take less runs on the event loop
QUICK_CELLS = 16_384
LONG_CELLS = 250_000  # a larger call is answered from a copy of the state,
COPIED_BYTES = 500  # if that has at most so many bytes a cell: copying them takes less time than answering
CLONE_WAIT_S = 0.25
STEP_CELLS = 50  # one step of a forecast takes about as long as so many cells of a table

_Result = tuple[Log, Record, Answered]


class _Long(Exception):
    """The query would hold up the others in its queue."""


class Predictor:
    def __init__(self, runtime: Runtime, residents: Residents, late_labels: LateLabels) -> None:
        self._runtime, self._residents, self._late_labels = runtime, residents, late_labels
        self._quick_cells = WeakKeyDictionary[Loaded, float]()  # by experience, what it answers in QUICK_S
        self.queues = Batcher[Query, _Result](runtime, self._handle)
        self.long_queues = Batcher[Query, _Result](runtime, partial(self._handle, long=True))

    async def predict(self, name: str, query: Query) -> Answer:
        try:
            log, record, (admitted, answer) = await self.queues.submit(name, query, _cells(query))
        except _Long:
            log, record, (admitted, answer) = await self.long_queues.submit(name, query, _cells(query))
        if not admitted.remember:
            return answer
        if not record.leads:
            answer.warnings.append(
                f"This is a clone, so ids wait for no label: predict at {log.leader.name!r}."
            )
            return answer
        assert admitted.rows is not None
        served = {record.id: answer.predictions.served}
        for other in log.records:
            if other is not record and (said := await self._ask_clone(log, other, admitted)):
                served[other.id] = said.served
        await self._late_labels.hold(log, admitted.rows, served)
        return answer

    async def _handle(
        self, name: str, queries: list[Query], *, long: bool = False
    ) -> list[_Result | Exception]:
        log, record = await self._runtime.find(name)
        loaded = await self._residents.use(log, record).current(log)
        works = [_work(loaded.state, query) for query in queries]
        longest = math.inf if long else LONG_CELLS
        taken = [query for query, work in zip(queries, works, strict=True) if work <= longest]
        size = sum(work for work in works if work <= longest)
        answers = iter(await self._answer(loaded, log, record, taken, size) if taken else ())
        results = (next(answers) if work <= longest else _Long() for work in works)
        return [each if isinstance(each, Exception) else (log, record, each) for each in results]

    async def _answer(
        self, loaded: Loaded, log: Log, record: Record, queries: list[Query], size: int
    ) -> list[Answered | Exception]:
        def answer(state: State) -> list[Answered | Exception]:
            began = time.thread_time()
            answers = answer_all(state, log, record, queries, self._runtime.limits)
            affordable = min(size * QUICK_S / max(time.thread_time() - began, 1e-6), QUICK_CELLS)
            self._quick_cells[loaded] = (
                max(affordable, quick_cells) if affordable >= min(size, QUICK_CELLS) else affordable
            )
            return answers

        quick_cells = self._quick_cells.get(loaded, 0)
        return await _read(loaded, answer, size, quick=size < quick_cells)

    async def _ask_clone(self, log: Log, clone: Record, query: Query) -> Predictions | None:
        """What a clone would have served, so that the late label scores both alike."""
        resident = self._residents.use(log, clone)
        following = resident.follow(log)
        if resident.loaded is None:
            return None
        await asyncio.wait([following], timeout=CLONE_WAIT_S)
        if loaded := resident.loaded:
            try:
                return await _read(
                    loaded,
                    lambda state: ask(state, Query(query.rows, remember=True)),
                    _work(loaded.state, query),
                )
            except Exception as error:  # an experiment must not fail the ensemble that serves
                logger.warning("The clone %r gave no prediction: %s", clone.name, error)
        return None


async def _read(loaded: Loaded, look: Callable[[State], Result], size: int, *, quick: bool = False) -> Result:
    if size > LONG_CELLS:
        return await loaded.read_aside(look, size * COPIED_BYTES)
    return await loaded.read(look, quick=quick)


def _cells(query: Query) -> int:
    """What a query is taken for until its ensemble is at hand. A horizon may be of any size."""
    return QUICK_CELLS if query.rows is None else cells(query.rows)


def _work(state: State, query: Query) -> int:
    """The cells of a table that take as long to answer."""
    if state.ensemble.settings.task != "forecast":
        return _cells(query)
    return max(_cells(query), STEP_CELLS * reply_length(state, query))

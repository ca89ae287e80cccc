"""An ensemble as a function of its log. This is what a checkpoint holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from driftline.models import changes, columns
from driftline.models.live import Learned, LiveEnsemble
from driftline.models.membership import Steps
from driftline.models.rows import Column, Rows
from driftline.models.schema import Schema
from driftline.service.store.catalog import Record
from driftline.service.store.entry import Batch, Entry, unpack_served

CALL_CELLS = 4_000_000  # a learner gives each row all known features and classes, however few it came with
CORRECTED_ROWS = 4096  # in one step, for which predictions wait


@dataclass(slots=True)
class Effect:
    """What an entry did: the member that a change concerned, or what each run of a batch taught."""

    watched: bool
    member: str | None = None
    learned: list[tuple[Learned, slice]] = field(default_factory=list)


class State:
    """A live ensemble that has seen its log up to `position`."""

    def __init__(self, record: Record) -> None:
        self.ensemble = LiveEnsemble(record.initial)
        self.position = 0
        # The last row whose late label was scored against another ensemble's prediction, but not this one's.
        self.excused_until = 0
        # Its own, since a clone may read numbers as codes, and the schema changes when a batch is taken back.
        self._is_category: dict[str, bool] = {}

    def following(
        self, entries: Iterable[Entry], record: Record, schema: Schema, effects: dict[int, Effect]
    ) -> Steps:
        """Apply entries in order, and note their effects by position. Neighbours are learned in one call."""
        run: list[tuple[Effect, Rows]] = []
        run_shape = None

        def learning() -> Steps:
            if run:
                yield from self._learning(run, record, schema)
                run.clear()

        for entry in entries:
            effect = effects[entry.position] = Effect(entry.watched)
            if not isinstance(batch := entry.content, Batch):
                if concerns(entry, record):
                    yield from learning()
                    effect.member = yield from self.ensemble.applying(batch)
                continue
            if run_shape != (run_shape := shape(batch.rows)):
                yield from learning()
            for which, corrects in batch.runs():
                rows = batch.rows.take(which) if batch.corrections else batch.rows
                if corrects:
                    yield from learning()
                    yield from self._correcting(self._prepared(rows, record, schema), schema)
                else:
                    run.append((effect, rows))
        yield from learning()

    def conformed(self, rows: Rows) -> Rows:
        """Admitted or logged rows, with each feature of the type that this ensemble knows it by."""
        x: dict[str, Column] = {}
        for name, column in rows.x.items():
            if self._is_category.get(name):
                x[name] = columns.texts(column, name)
            elif name in self._is_category:
                x[name] = column if isinstance(column, np.ndarray) else _numbers(column)
        return replace(rows, x=x)

    def _learning(self, run: list[tuple[Effect, Rows]], record: Record, schema: Schema) -> Steps:
        rows = self._prepared(Rows.join([rows for _, rows in run]), record, schema)
        most = self._call_rows(schema)
        for first in range(0, rows.size, most):
            some = rows if rows.size <= most else rows.take(slice(first, first + most))
            learned = yield from self.ensemble.learning(self._own_served(some, record.id))
            start, watched = -first, False
            for effect, part in run:
                which = slice(max(start, 0), min(start := start + part.size, some.size))
                if which.start < which.stop:
                    effect.learned.append((learned, which))
                    watched |= effect.watched
            if not watched:
                learned.predictions.probabilities = None

    def _correcting(self, rows: Rows, schema: Schema) -> Steps:
        most, rows = min(self._call_rows(schema), CORRECTED_ROWS), replace(rows, served=None)
        for first in range(0, rows.size, most):
            self.ensemble.correct(rows.take(slice(first, first + most)))
            yield None

    def _call_rows(self, schema: Schema) -> int:
        return max(CALL_CELLS // (1 + len(self._is_category) + len(schema.classes)), 1)

    def _prepared(self, rows: Rows, record: Record, schema: Schema) -> Rows:
        for name in rows.x:
            if name not in self._is_category:
                is_category = schema.features.get(name) == "category" or name in record.initial.categorical
                self._is_category[name] = is_category
        return self.conformed(rows)

    def _own_served(self, rows: Rows, id: int) -> Rows:
        if rows.served is None:
            return rows
        said = [unpack_served(served) for served in rows.served]
        if excused := [count for count, each in enumerate(said, 1) if each and id not in each]:
            self.excused_until = self.ensemble.rows + excused[-1]
        own = [each.get(id) for each in said]
        return replace(rows, served=own if any(own) else None)


def shape(rows: Rows) -> tuple[Any, ...]:
    """Rows of one shape are joined without padding, so sparse requests do not make one wide table."""
    return type(rows.ts), type(rows.series), rows.dated, *rows.x, *map(type, rows.x.values())


def concerns(entry: Entry, record: Record) -> bool:
    if entry.ensemble_id is None or entry.ensemble_id == record.id:
        return True
    # A clone starts from its source's latest settings, so it repeats only the changes of members.
    inherited = entry.position <= record.lineage.get(entry.ensemble_id, 0)
    return inherited and not isinstance(entry.content, changes.Configure)


def _numbers(column: list[Any]) -> Column:
    return np.array([None if isinstance(value, str) else value for value in column], np.float64)

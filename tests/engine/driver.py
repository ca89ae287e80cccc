"""An engine that tests call as plain functions, and rows to feed it."""

import asyncio
import threading
import time

import numpy as np
import sqlalchemy as sa

from driftline.models.kinds import Spec
from driftline.models.predictions import Query
from driftline.models.records import rows_from
from driftline.models.settings import Settings
from driftline.service.engine.engine import Engine
from driftline.service.engine.options import Options
from driftline.service.store.database import Database

# Quick to train, with an online member, a fitted one and a policy.
SMALL = {
    "members": [Spec(kind="linear"), Spec(kind="extra_trees", params={"trees": 2})],
    "policies": [
        Spec(
            kind="add_per_chunk",
            params={
                "member": {"kind": "extra_trees", "params": {"trees": 1}},
                "chunk_size": 100,
                "max_members": 2,
            },
        )
    ],
}


class Driver:
    """Runs an `Engine` on a loop of its own. Any thread may call the engine's methods on it."""

    def __init__(self, database, **options):
        self.url, self.announced = database, []
        self.engine = Engine(Options(database, **options), lambda *event: self.announced.append(event))
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.run(self.engine.__aenter__())

    def __getattr__(self, method):
        return lambda *args, **options: self.run(getattr(self.engine, method)(*args, **options))

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(300)

    def together(self, *calls):
        """The results or errors of engine calls that all arrive at once."""

        async def gather():
            return await asyncio.gather(*calls, return_exceptions=True)

        return self.run(gather())

    def close(self):
        if self._thread.is_alive():
            self.run(self.engine.__aexit__())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def create(self, name, task="classification", **settings):
        return self.run(self.engine.create(name, Settings(task=task, **(SMALL | settings))))

    def observe(self, name, rows, **options):
        return self.run(self.observing(name, rows, **options))

    def observing(self, name, rows, **options):
        return self.engine.observe(name, rows_from(rows, self.engine.options.limits), **options)

    def predict(self, name, rows, **question):
        return self.run(self.predicting(name, rows, **question))

    def predicting(self, name, rows, **question):
        rows = rows_from([without(row, "y") for row in rows], self.engine.options.limits)
        return self.engine.predict(name, Query(rows, **question))

    def opinion(self, name):
        """What must agree when two ensembles agree."""
        said = self.predict(name, plane(20, seed=99)).predictions
        return (said.point if said.probabilities is None else said.probabilities).round(9).tolist()

    def in_memory(self):
        return {each["name"] for each in self.gauges() if "members" in each}


def plane(count, seed=0, ids=None):
    points = np.random.default_rng(seed).normal(size=(count, 2)).tolist()
    rows = [{"x": {"a": a, "b": b}, "y": "up" if a + b > 0 else "down"} for a, b in points]
    return rows if ids is None else [row | {"id": f"{ids}{at}"} for at, row in enumerate(rows)]


def labels(rows):
    return [{"id": row["id"], "y": row["y"]} for row in rows]


def without(row, *keys):
    return {key: value for key, value in row.items() if key not in keys}


def sql(url, statement, **values):
    with Database(url, guest=True) as database, database.write() as connection:
        result = connection.execute(sa.text(statement), values)
        return result.all() if result.returns_rows else None


def eventually(condition):
    """Wait for work in the background. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result

"""A process that works on an ensemble and is killed."""

import multiprocessing
import os
import signal

import sqlalchemy as sa

from driftline.models.live import LiveEnsemble
from driftline.service.engine import engine
from driftline.service.store import statements
from tests.engine.driver import Driver, plane

POISON = [{"x": {"a": 666.0, "b": 0.0}, "y": "up"}]


def poisoned(fail):
    """`LiveEnsemble.learning`, but with a fault that one row sets off."""
    learning = LiveEnsemble.learning
    return lambda self, rows: fail() if 666 in rows.x["a"] else learning(self, rows)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def doomed(url, when):
    """`when` is "poison", for on learning that row, or the words of the SQL statement after which to die."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([engine.__name__])
    process = context.Process(target=_work, args=(url, when))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def _work(url, when):
    engine.warm_up = lambda: None  # it needs few kernels, and is started often
    LiveEnsemble.learning = poisoned(die)
    sa.event.listen(sa.Engine, "after_cursor_execute", lambda *event: when in event[2] and die())
    execute = statements.execute_text  # which goes round SQLAlchemy
    statements.execute_text = lambda *words: execute(*words) or (when in words[1] and die())
    driver = Driver(url)
    driver.observe("e", POISON if when == "poison" else plane(100, 1, ids="r"))
    driver.close()

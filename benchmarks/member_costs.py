"""What each kind of member costs with its default params, on a small and a large table, in CPU time."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits

from driftline.models.kinds import TABLE_TASKS, Setup, Spec, Task
from driftline.models.members.base import Table
from driftline.models.registry import MEMBERS

SMALL, LARGE, ASKED, WIDTH = 1000, 10_000, 1000, 20


def table(task: Task, size: int, seed: int) -> Table:
    x, y = make_friedman1(size, WIDTH, noise=1, random_state=seed)
    if task == "classification":
        y = np.digitize(y, [12, 17]).astype(np.float64)
    outputs = 3 if task == "classification" else 1
    return Table(x, np.arange(WIDTH), np.zeros(WIDTH, bool), outputs, y, np.ones(size))


def milliseconds(call: Callable[[Table], Any], rows: Table, times: int = 1) -> float:
    start = time.process_time()
    for _ in range(times):
        call(rows)
    return (time.process_time() - start) / times * 1e3


def measure(kind: str, task: Task) -> str:
    test, fits = table(task, ASKED, 1), []
    for size in (50, SMALL, LARGE):  # the first only loads libraries and kernels
        member = MEMBERS.build(Spec(kind=kind), Setup(task, 0))
        fits.append(milliseconds(member.fit, table(task, size, 0)))
    said = member.predict(test)
    error = np.mean(said.argmax(axis=1) != test.y if test.outputs > 1 else np.abs(said[:, 0] - test.y))
    one, many = milliseconds(member.predict, test.take(slice(1)), 20), milliseconds(member.predict, test)
    return f"| {kind} | {task} | {fits[1]:.0f} | {fits[2]:.0f} | {one:.3f} | {many:.1f} | {error:.3f} |"


def main() -> None:
    """Name kinds on the command line to time only those."""
    print(
        f"| kind | task | fit {SMALL:,} rows, ms | fit {LARGE:,} | answer 1 | answer {ASKED:,} | test error |"
    )
    print("|---" * 7 + "|")
    for listed in MEMBERS.describe():
        if not listed["params"].get("required") and listed["kind"] in (sys.argv[1:] or [listed["kind"]]):
            for task in filter(listed["tasks"].__contains__, TABLE_TASKS):
                with threadpool_limits(1):
                    print(measure(listed["kind"], task), flush=True)


if __name__ == "__main__":
    main()

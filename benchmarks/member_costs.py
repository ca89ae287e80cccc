"""What each kind of member costs with its default params, on a small and a large table, in CPU time."""

import argparse
from functools import partial

import numpy as np
from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits

from benchmarks.report import say, table
from benchmarks.timing import cpu_ms
from driftline.models.kinds import TABLE_TASKS, Setup, Spec, Task
from driftline.models.members.base import Table
from driftline.models.registry import MEMBERS

SMALL, LARGE, ASKED, WIDTH = 1000, 10_000, 1000, 20


def sample(task: Task, size: int, seed: int) -> Table:
    x, y = make_friedman1(size, WIDTH, noise=1, random_state=seed)
    if task == "classification":
        y = np.digitize(y, [12, 17]).astype(np.float64)
    outputs = 3 if task == "classification" else 1
    return Table(x, np.arange(WIDTH), np.zeros(WIDTH, bool), outputs, y, np.ones(size))


def measure(kind: str, task: Task) -> list[object]:
    test, fits = sample(task, ASKED, 1), []
    for size in (50, SMALL, LARGE):  # the first only loads libraries and kernels
        member = MEMBERS.build(Spec(kind=kind), Setup(task, 0))
        fits.append(cpu_ms(partial(member.fit, sample(task, size, 0))))
    said = member.predict(test)
    error = np.mean(said.argmax(axis=1) != test.y if test.outputs > 1 else np.abs(said[:, 0] - test.y))
    one, many = (
        cpu_ms(partial(member.predict, test.take(slice(1))), 21),
        cpu_ms(partial(member.predict, test)),
    )
    return [f"{kind}, {task}", *fits[1:], one, many, float(error)]


def main() -> None:
    tasks = {
        listed["kind"]: [task for task in TABLE_TASKS if task in listed["tasks"]]
        for listed in MEMBERS.describe()
        if not listed["params"].get("required")
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=tasks, default=list(tasks), metavar="KIND")
    kinds = parser.parse_args().kinds
    say(f"CPU time in ms, on rows of {WIDTH} features.")
    with threadpool_limits(1):
        table(
            ["kind", f"fit {SMALL:,} rows", f"fit {LARGE:,}", "answer 1", f"answer {ASKED:,}", "test error"],
            (measure(kind, task) for kind in kinds for task in tasks[kind]),
        )


if __name__ == "__main__":
    main()

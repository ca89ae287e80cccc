"""Memory and time per row, early and late in one long stream, in an engine that writes every row to disk.

    python -m benchmarks.long_stream [--rows 5000000] [--task regression] [--database URL]

The first tenth of the stream is compared with the whole: the time per row over the twentieth before
each of the two marks, and the process's memory there. Then the ensemble is loaded afresh.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
import uuid
from dataclasses import dataclass

import numpy as np
import psutil

from benchmarks.report import table
from driftline.models.kinds import ALL_TASKS, Task
from driftline.models.rows import Rows
from driftline.service.engine.engine import Engine
from driftline.service.engine.options import Options

BATCH = 1000


@dataclass(frozen=True)
class Sample:
    wall_s: float
    cpu_s: float
    memory_bytes: int


def batch(task: Task, number: int) -> Rows:
    """A row a minute, each with an id. The concept turns slowly, and flips every 20,000 rows."""
    rng, at = np.random.default_rng(number), np.arange(number * BATCH, (number + 1) * BATCH)
    x, angle = rng.normal(size=(8, BATCH)), at / 3000
    signal = np.cos(angle) * x[0] + np.sin(angle) * x[1] + np.where(at // 20_000 % 2, 1, -1) * x[2] * x[3]
    y = signal + 2 * np.sin(2 * np.pi * at / 1440) + rng.normal(0, 0.3, BATCH)
    ts, ids = 1.6e9 + 60.0 * at, [f"r{row}" for row in at]
    if task == "forecast":
        return Rows(BATCH, {}, y, ts, id=ids, dated=True)
    features = {f"x{column}": values for column, values in enumerate(x)}
    shops = [f"shop {shop}" for shop in rng.integers(0, 50, BATCH)]
    return Rows(
        BATCH, {**features, "shop": shops}, y if task == "regression" else (y > 0).tolist(), ts, id=ids
    )


async def stream(database: str, task: Task, batches: int) -> list[Sample]:
    name, process, samples = f"long-{uuid.uuid4().hex[:8]}", psutil.Process(), []
    async with Engine(Options(database)) as engine:
        for number in range(batches):
            rows = batch(task, number)
            wall, cpu = time.perf_counter(), time.process_time()
            await engine.observe(name, rows, task=task)
            samples.append(
                Sample(time.perf_counter() - wall, time.process_time() - cpu, process.memory_info().rss)
            )
    async with Engine(Options(database)) as engine:
        began = time.perf_counter()
        learned = (await engine.metrics(name))["rows"]
        print(f"Loading the ensemble of {learned:,} rows afresh took {time.perf_counter() - began:.2f} s.")
        await engine.delete(name)
    return samples


def figures(samples: list[Sample]) -> dict[str, float]:
    return {
        "wall clock, µs a row": statistics.mean(sample.wall_s for sample in samples) / BATCH * 1e6,
        "CPU, µs a row": statistics.mean(sample.cpu_s for sample in samples) / BATCH * 1e6,
        "memory, MB": statistics.median(sample.memory_bytes for sample in samples) / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--task", choices=ALL_TASKS, default="regression")
    parser.add_argument("--database", help="a temporary SQLite file by default")
    args = parser.parse_args()
    window = max(args.rows // BATCH // 20, 1)
    with tempfile.TemporaryDirectory() as folder:
        samples = asyncio.run(stream(args.database or f"{folder}/long.db", args.task, 20 * window))
    early, late = figures(samples[window : 2 * window]), figures(samples[-window:])
    table(
        ["at row", f"{2 * window * BATCH:,}", f"{20 * window * BATCH:,}", "ratio"],
        ([figure, early[figure], late[figure], late[figure] / early[figure]] for figure in early),
    )


if __name__ == "__main__":
    main()

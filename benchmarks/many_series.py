"""Memory and cost per row of a forecast ensemble, with one series and with 10,000.

Each size runs in a process of its own. Series get hourly rows in time order. Memory is the
peak of the whole process, libraries included.
"""

import argparse
import multiprocessing
import resource
import sys
import time

import numpy as np

from benchmarks.report import say, table
from driftline.models.forecast.history import BUDGET_BYTES
from driftline.models.live import LiveEnsemble
from driftline.models.predictions import Query
from driftline.models.rows import Rows
from driftline.models.settings import Settings

HORIZON = 24
ROWS_A_CALL = 10_000


def hourly_rows(series: int, start: int, stop: int) -> Rows:
    steps, numbers = np.divmod(np.arange(start, stop), series)
    noise = np.random.default_rng(start).normal(0, 2, len(steps))
    y = (1 + numbers % 9) * (50 + 20 * np.sin((steps + numbers) * 2 * np.pi / 24) + noise)
    return Rows(len(y), {}, y, 1.7e9 + 3600.0 * steps, [f"s{number}" for number in numbers], dated=True)


def measure(series: int, steps: int) -> list[object]:
    warm = LiveEnsemble(Settings(task="forecast"))
    warm.learn(hourly_rows(1, 0, 200))
    warm.predict(Query(horizon=HORIZON, levels=(80.0,)))
    ensemble, rows, learning = LiveEnsemble(Settings(task="forecast")), series * steps, 0.0
    for start in range(0, rows, ROWS_A_CALL):
        batch = hourly_rows(series, start, min(start + ROWS_A_CALL, rows))
        began = time.process_time()
        ensemble.learn(batch)
        learning += time.process_time() - began
    began = time.process_time()
    ensemble.predict(Query(horizon=HORIZON, levels=(80.0,)))
    forecasting = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [f"{series:,}", f"{steps:,}", learning / rows * 1e6, forecasting / series * 1e6, peak / 2**20]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=64, help="rows for each of the many series")
    steps = parser.parse_args().steps
    header = ["series", "steps", "CPU, µs a row", f"µs a forecast of {HORIZON} steps", "peak memory, MB"]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        table(header, (pool.apply(measure, size) for size in ((1, 10_000), (100, steps), (10_000, steps))))
    say(f"Longer series add at most {BUDGET_BYTES / 2**20:.0f} MB of history, and a quarter more in reserve.")


if __name__ == "__main__":
    main()

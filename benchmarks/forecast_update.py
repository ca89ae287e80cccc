"""A new point and a new forecast: driftline over HTTP, beside statsforecast refitting in process.

Both know 2,048 hours of a series with a daily and a weekly season, take one more point, and forecast
24 steps with an 80% interval. driftline also writes the point to disk. statsforecast may need an
older pandas, so `--peer-python` names the Python of another environment that has it.
"""

import argparse
import sys
import time

import numpy as np

from benchmarks import statsforecast_peer
from benchmarks.report import table
from benchmarks.serving import serving

KNOWN, NEW, HORIZON = 2048, 20, 24


def hourly_demand(size: int) -> np.ndarray:
    hours, rng = np.arange(size), np.random.default_rng(0)
    seasons = 20 * np.sin(hours * 2 * np.pi / 24) + 15 * (hours % 168 < 120)
    return 200 + seasons + rng.normal(0, 0.5, size).cumsum() + rng.normal(0, 2, size)


def over_http(y: list[float]) -> dict[str, list]:
    rows = [{"ts": 1_767_225_600 + 3600 * hour, "y": value} for hour, value in enumerate(y)]
    seconds, forecasts = [], []
    with serving() as service:
        service.observe("demand", rows[:KNOWN])
        for row in rows[KNOWN:]:
            began = time.perf_counter()
            service.observe("demand", [row])
            forecasts.append([step["y"] for step in service.predict("demand", horizon=HORIZON, level=[80])])
            seconds.append(time.perf_counter() - began)
    return {"seconds": seconds, "forecasts": forecasts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    python = statsforecast_peer.python_with_it(parser.parse_args().peer_python)
    y = hourly_demand(KNOWN + NEW + HORIZON)
    sent, truth = y[:-HORIZON].tolist(), np.lib.stride_tricks.sliding_window_view(y[KNOWN + 1 :], HORIZON)
    results = {"driftline": over_http(sent)}
    results |= statsforecast_peer.ask(python, "statsforecast_refit.py", y=sent, new=NEW, horizon=HORIZON)
    ours, rows = np.median(results["driftline"]["seconds"]), []
    for name, result in results.items():
        seconds, error = np.median(result["seconds"]), np.abs(result["forecasts"] - truth).mean()
        rows.append([name, seconds * 1e3, seconds / ours, error])
    table(["model", "ms", "times driftline's", "mean absolute error"], rows)


if __name__ == "__main__":
    main()

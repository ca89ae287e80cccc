"""The peer's side of `forecast_update`. It imports no driftline, so it can run in another environment.

Reads {"y", "new", "horizon"} as JSON, and prints each model's seconds and forecast for each new point.
"""

import json
import sys
import time

import numpy as np
from statsforecast.models import MSTL, AutoETS


def main() -> None:
    asked = json.load(sys.stdin)
    y, results = np.array(asked["y"]), {}
    for name, model in {"MSTL": MSTL([24, 168]), "AutoETS": AutoETS(24)}.items():
        model.forecast(y[:400], asked["horizon"], level=[80])  # its first call loads code
        seconds, forecasts = [], []
        for known in range(len(y) - asked["new"] + 1, len(y) + 1):
            began = time.perf_counter()
            forecasts.append(model.forecast(y[:known], asked["horizon"], level=[80])["mean"].tolist())
            seconds.append(time.perf_counter() - began)
        results[name] = {"seconds": seconds, "forecasts": forecasts}
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()

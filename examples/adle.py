"""ADLE beside a single network and the default recipe, on sunspots and the Mackey-Glass series.

Each forecasts the last third of a series a few steps at a time, and then learns those steps.
The figure is the mean absolute error over that of repeating the last value.

Neither series drifts, so ADLE loses here: each of its networks learns from one segment, while the
single network learns from all rows.
"""

import numpy as np
from statsmodels.datasets import sunspots

from driftline.models import Ensemble


def mackey_glass(size: int) -> np.ndarray:
    """The chaotic delay equation with a delay of 17, by Euler steps of 0.1."""
    x = [1.2] * 171
    for _ in range(10 * (size + 100)):
        x.append(x[-1] + 0.1 * (0.2 * x[-171] / (1 + x[-171] ** 10) - 0.1 * x[-1]))
    return np.array(x[-10 * size :: 10])


def relative_error(ensemble: Ensemble, y: np.ndarray, horizon: int) -> float:
    start, own, naive = 2 * len(y) // 3, 0.0, 0.0
    ensemble.learn(y=y[:start])
    for at in range(start, len(y) - horizon, horizon):
        truth = y[at : at + horizon]
        own += np.abs(ensemble.forecast(horizon).y.to_numpy() - truth).sum()
        naive += np.abs(y[at - 1] - truth).sum()
        ensemble.learn(y=truth)
    return own / naive


yearly = sunspots.load_pandas().data.SUNACTIVITY.to_numpy()
# The preset's segments are 256 rows long. Three centuries of years need shorter ones.
short_segments = [{"kind": "add_per_chunk", "params": {"member": {"kind": "mlp"}, "chunk_size": 55}}]
cases = {
    "sunspots": (yearly, 3, Ensemble("forecast", policies=short_segments, aggregator="similarity")),
    "Mackey-Glass": (mackey_glass(2400), 12, Ensemble("forecast", preset="adle")),
}
for name, (y, horizon, adle) in cases.items():
    rivals = {"ADLE": adle, "one network": Ensemble("forecast", ["mlp"]), "default": Ensemble("forecast")}
    for label, ensemble in rivals.items():
        print(f"{name}, {label}: {relative_error(ensemble, y, horizon):.3f}")

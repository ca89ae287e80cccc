"""The default recipe's error on streams of classes and numbers, beside what a user would run instead.

Every model predicts each row before it gets the label. driftline is told the task and nothing else,
and a stream without times gets its row numbers as `ts`. The peers get the calendar as features.
"""

from functools import partial

import numpy as np

from benchmarks import peers, public_streams
from benchmarks.report import contest, say
from benchmarks.streams import Stream, parser_with_streams
from driftline.models import Ensemble
from driftline.models.arrays import Array

WARM_UP = 500
SCHEDULES = {
    1: "Prompt labels: each comes before the next row.",
    100: "Late labels: 100 rows are predicted before their labels come.",
}
PEERS: dict[str, peers.Peer] = {
    "last label": peers.last_label,
    "river's forest": peers.river_forest,
    "LightGBM": peers.lightgbm_refit,
    "LightGBM with lags": partial(peers.lightgbm_refit, lags=True),
}


def by_driftline(stream: Stream, step: int) -> Array:
    """Its answers, with none for the first `step` rows."""
    frame, ensemble = stream.timed(), Ensemble(stream.task)  # type: ignore[arg-type]
    roles = {role: role for role in ("ts", "series") if role in frame}
    if step == 1:
        return ensemble.learn(frame, "y", **roles)
    said = np.full(len(frame), None)
    for start in range(step, len(frame), step):
        ensemble.learn(frame[start - step : start], "y", **roles)
        said[start : start + step] = ensemble.predict(frame[start : start + step].drop(columns="y"), **roles)
    return said


def errors(stream: Stream, step: int) -> dict[str, float]:
    y = stream.frame["y"].to_numpy()
    known, scored = peers.labels_known(len(y), step), slice(min(WARM_UP, len(y) // 2), None)
    said = {name: peer(stream, known) for name, peer in PEERS.items()}
    if stream.task == "classification":
        said = {name: np.unique(y)[probabilities.argmax(axis=1)] for name, probabilities in said.items()}
    said = {"driftline": by_driftline(stream, step), **said}
    miss = np.not_equal if stream.task == "classification" else np.subtract
    return {name: float(np.abs(miss(each[scored], y[scored])).mean()) for name, each in said.items()}


def main() -> None:
    parser = parser_with_streams(__doc__)
    public_streams.add_choices(parser)
    streams = public_streams.chosen(parser.parse_args(), "classification", "regression")
    say(f"The share of wrong labels or the mean absolute error, after {WARM_UP} rows or half a short stream.")
    for step, title in SCHEDULES.items():
        say(title)
        contest({stream.name: errors(stream, step) for stream in streams})


if __name__ == "__main__":
    main()

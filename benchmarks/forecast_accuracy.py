"""The default recipe's forecasts beside naive ones and statsforecast's.

One series is forecast from `--origins` points over its second half, and a panel once, for the last steps
of each series. driftline learns the rows as they come and is told only the task. The peers are told the
season, and are fitted afresh to the latest 2,048 steps, with gaps interpolated. statsforecast may need an
older pandas, so `--peer-python` names the Python of another environment that has it.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks import public_streams, statsforecast_peer
from benchmarks.report import contest, say
from benchmarks.streams import Stream, parser_with_streams
from driftline.models import Ensemble
from driftline.models.arrays import Array

HISTORY = 2048


@dataclass(frozen=True)
class Case:
    """A series' past on its grid, what came next (NaN in a gap), and driftline's forecast of that."""

    past: Array
    truth: Array
    said: Array


def rolling(stream: Stream, origins: int) -> Iterator[Case]:
    frame, ensemble, sent = stream.frame[["ts", "y"]], Ensemble("forecast"), 0
    values = frame.set_index("ts")["y"]
    for known in np.unique(np.linspace(len(frame) // 2, len(frame) - stream.horizon, origins).astype(int)):
        ensemble.learn(frame[sent:known], "y", ts="ts")
        sent, now = known, values.index[known - 1]
        behind = pd.date_range(end=now, periods=HISTORY, freq=stream.frequency, unit="s")
        ahead = pd.date_range(now, periods=stream.horizon + 1, freq=stream.frequency)[1:]
        past = values[:known].reindex(behind).interpolate().dropna()
        said = ensemble.forecast(stream.horizon).set_index("ts")["y"].loc[ahead]
        yield Case(past.to_numpy(), values.reindex(ahead).to_numpy(), said.to_numpy())


def held_out(stream: Stream) -> Iterator[Case]:
    frame = stream.timed()[["ts", "series", "y"]]
    train = frame.groupby("series").head(-stream.horizon).sort_values("ts", kind="stable")
    ensemble = Ensemble("forecast").fit(train, "y", ts="ts", series="series")
    said = ensemble.forecast(stream.horizon).groupby("series")["y"].agg(list)
    for name, series in frame.groupby("series")["y"]:
        past, truth = np.split(series.to_numpy(), [-stream.horizon])
        yield Case(past[-HISTORY:], truth, np.array(said[name]))


def errors(stream: Stream, origins: int, python: str | None) -> dict[str, float]:
    season, horizon = stream.season, stream.horizon
    cases = list(held_out(stream) if stream.task == "panel" else rolling(stream, origins))
    pasts = [case.past.tolist() for case in cases]
    said = {
        "driftline": [case.said for case in cases],
        "naive": [np.full(horizon, case.past[-1]) for case in cases],
        "seasonal naive": [np.resize(case.past[-season:], horizon) for case in cases],
        **statsforecast_peer.ask(
            python, "statsforecast_origins.py", pasts=pasts, season=season, horizon=horizon
        ),
    }
    truth, scale = np.array([case.truth for case in cases]), np.ones(len(cases))
    if stream.task == "panel":
        scale = np.array([np.abs(case.past[season:] - case.past[:-season]).mean() for case in cases])
    scale[scale == 0] = np.nan  # a series that never changed has no scaled error
    return {name: float(np.nanmean(np.abs(truth - each) / scale[:, None])) for name, each in said.items()}


def main() -> None:
    parser = parser_with_streams(__doc__)
    public_streams.add_choices(parser)
    parser.add_argument("--origins", type=int, default=20)
    parser.add_argument("--peer-python", default=sys.executable)
    args = parser.parse_args()
    python = statsforecast_peer.python_with_it(args.peer_python)
    for task, title in {
        "forecast": f"One series: the mean absolute error over {args.origins} forecasts.",
        "panel": "Panels: the mean absolute error, scaled by each series' past change over a season.",
    }.items():
        say(title)
        contest({s.name: errors(s, args.origins, python) for s in public_streams.chosen(args, task)})


if __name__ == "__main__":
    main()

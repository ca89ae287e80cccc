"""The peer's side of `forecast_accuracy`. It imports no driftline, so it can run in another environment.

Reads {"pasts", "season", "horizon"} as JSON, and prints each model's forecast for each past.
"""

import json
import sys

import numpy as np
from statsforecast.models import MSTL, AutoETS, AutoTheta

LONGEST_ETS_SEASON = 52  # it fits a state for each phase, which takes minutes on longer seasons


def main() -> None:
    asked = json.load(sys.stdin)
    season, pasts = asked["season"], [np.array(past) for past in asked["pasts"]]
    models = {
        "AutoETS": AutoETS(season if season <= LONGEST_ETS_SEASON else 1),
        "AutoTheta": AutoTheta(season),
    }
    if season > 1:
        models["MSTL"] = MSTL(season)
    said = {
        name: [model.forecast(past, asked["horizon"])["mean"].tolist() for past in pasts]
        for name, model in models.items()
    }
    json.dump(said, sys.stdout)


if __name__ == "__main__":
    main()

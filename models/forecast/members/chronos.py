"""A pretrained Chronos model as a member."""

import os
from functools import cache
from typing import Any

import numpy as np
from pydantic import Field

from driftline.models.arrays import Array
from driftline.models.forecast.members.base import Forecaster
from driftline.models.forecast.schedule import LONGEST
from driftline.models.forecast.windows import Windows
from driftline.models.kinds import Params, Setup

MODEL_VARIABLE = "DRIFTLINE_CHRONOS_MODEL"
DEFAULT_MODEL = "amazon/chronos-2"
SHORTEST = 8  # values that it needs


class ChronosParams(Params):
    context: int = Field(2048, ge=16, le=2048)
    """How many of the latest steps it reads."""
    every: int = Field(256, ge=16, le=1_000_000)
    """While rows are learned it forecasts from one in this many, which earns its weight and bounds its
    cost.
    """


class Chronos(Forecaster):
    """A pretrained Chronos model, for up to 128 steps ahead. The operator chooses which, by
    DRIFTLINE_CHRONOS_MODEL.

    Reference: Ansari et al. (2025), Chronos-2: from univariate to universal forecasting.
    """

    kind = "chronos"
    Params = ChronosParams
    params: ChronosParams
    extra = "chronos"
    costly = True

    def __init__(self, params: ChronosParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self._seen = 0

    def prepare(self) -> None:
        _pipeline(model_name())

    def forecast(self, windows: Windows) -> Array:
        return self._answer(windows, np.arange(len(windows.frames)))

    def learn(self, windows: Windows) -> Array:
        turns = self._seen + 1 + np.arange(len(windows.frames))
        self._seen += len(turns)
        return self._answer(windows, np.flatnonzero(turns % self.params.every == 0))

    def details(self) -> dict[str, Any]:
        return {"model": model_name()}

    def _answer(self, windows: Windows, chosen: Array) -> Array:
        answers = np.full((len(windows.ahead), 1), np.nan, np.float32)
        for window in chosen:
            frame, asked = windows.frames[window], np.arange(*windows.starts[window : window + 2])
            asked = asked[windows.ahead[asked] <= LONGEST]
            if frame["varies"] and frame["length"] >= SHORTEST and len(asked):
                path = _median_path(windows.past[window, : min(frame["length"], self.params.context)])
                answers[asked, 0] = path[windows.ahead[asked] - 1]
        return answers


def model_name() -> str:
    """A name on Hugging Face, or a folder. No request has a say in it."""
    return os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL


@cache
def _pipeline(name: str) -> Any:
    import torch
    from chronos import BaseChronosPipeline

    torch.set_num_threads(1)  # sums must not depend on the number of cores
    return BaseChronosPipeline.from_pretrained(name, device_map="cpu")


def _median_path(past: Array) -> Array:
    """One series at a time and always to the same horizon, so that no answer depends on what else is
    asked.
    """
    import torch

    context = [torch.from_numpy(past[::-1].copy())]
    quantiles, _ = _pipeline(model_name()).predict_quantiles(context, LONGEST, quantile_levels=[0.5])
    return quantiles[0].numpy().reshape(-1)

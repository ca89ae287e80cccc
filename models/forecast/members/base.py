"""The protocol of members that forecast."""

from typing import Literal

import numpy as np

from driftline.models.arrays import Array
from driftline.models.forecast.windows import Windows
from driftline.models.kinds import Params
from driftline.models.learner import Trainable


class Forecaster(Trainable):
    """Needs only `forecast`. It keeps nothing for any one series: the windows hold all of that.

    So a late row, a correction or a new season takes effect at once, and a member that joins late
    has nothing to catch up on. A member may give several forecasts, its `voices`, which share
    their work and are weighed apart.
    """

    tasks = ("forecast",)
    refits = False
    compiled = True
    costly = False  # True for one that `learn` lets abstain from most windows

    @property
    def voices(self) -> int:
        return 1

    def prepare(self) -> None:
        """Do what is slow or may fail, such as loading a model, before it goes live."""

    def forecast(self, windows: Windows) -> Array:
        """(questions, voices) float32 in each window's units; NaN abstains. Changes nothing.

        An answer must not depend on the other windows or questions.
        """
        raise NotImplementedError

    def learn(self, windows: Windows) -> Array:
        """Forecast from each window in turn, and then learn from its past."""
        return self.forecast(windows)

    def blank(self, windows: Windows) -> Array:
        """An array for the answers."""
        return np.empty((len(windows.ahead), self.voices), np.float32)


class SeasonalParams(Params):
    season: Literal["shortest", "middle", "longest"] = "middle"
    """Which of the ensemble's seasons it uses. Of two, the shorter is also the middle one."""

    def steps(self, windows: Windows) -> int:
        return getattr(windows.seasons, self.season)

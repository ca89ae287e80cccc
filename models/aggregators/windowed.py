"""Aggregators that learn from a window of the latest votes."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from driftline.models.aggregators.base import Aggregator, Votes
from driftline.models.arrays import Array, grown
from driftline.models.kinds import Params, Setup


class WindowParams(Params):
    window: int = Field(1000, ge=10, le=20_000)
    """How many of the latest rows it learns from."""
    every: int = Field(64, ge=1, le=100_000)
    """After how many new rows it learns from the window again; sooner while a member is new."""


class Windowed(Aggregator):
    """Calls `_study` at rows that depend on their count alone, and so not on where calls were cut."""

    params: WindowParams

    def __init__(self, params: WindowParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self._parts: list[Votes] = []
        self._age = 0  # rows since a member last joined
        self._due = 1

    def seat(self, roles: tuple[str, ...]) -> None:
        if roles == self.roles:
            return
        if not set(roles) <= set(self.roles):
            self._age, self._due = 0, 1
        places = [self.roles.index(role) if role in self.roles else -1 for role in roles]
        self.roles = roles
        if self._parts:
            window = self._window()
            answers = grown(window.answers, len(window.answers) + 1, fill=np.nan)[places]
            self._parts = [replace(window, answers=answers)]
            if roles:
                self._study(self._parts[0])

    def learn(self, votes: Votes) -> Array:
        said, start = np.empty(votes.answers.shape[1:]), 0
        while start < len(said):
            stop = min(len(said), start + self._due - self._age)
            part = votes.take(np.arange(start, stop))
            said[start:stop] = self.combine(part)
            self._parts.append(part)
            self._age, start = self._age + stop - start, stop
            if self._age == self._due:
                self._due += min(1 + self._age // 3, self.params.every)
                self._parts = [self._window()]
                self._study(self._parts[0])
        return said

    def _study(self, window: Votes) -> None:
        raise NotImplementedError

    def _window(self) -> Votes:
        """The latest rows as one, at the width of the last. It has no context."""
        last, latest = self._parts[-1], slice(-self.params.window, None)
        outputs, width = last.answers.shape[2], last.x.shape[1]
        answers = np.concatenate([grown(part.answers, outputs, axis=2) for part in self._parts], axis=1)
        x = np.concatenate([grown(part.x, width, axis=1, fill=np.nan) for part in self._parts])[latest]
        near, y, weight = (
            np.concatenate([getattr(part, name) for part in self._parts])[latest]
            for name in ("near", "y", "weight")
        )
        answers, context = np.ascontiguousarray(answers[:, latest]), np.empty((len(x), outputs, 0))
        return replace(last, answers=answers, x=x, near=near, context=context, y=y, weight=weight)

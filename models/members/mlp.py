"""A small neural network, fitted once or kept in training on replayed rows."""

import math
import sys
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from driftline.models.arrays import NOTHING, Array, grown, kernel
from driftline.models.blocks import BLOCK, block_length
from driftline.models.members import network
from driftline.models.members.base import Member, MemberParams, Table
from driftline.models.members.scaling import Scaler, centre_and_spread

BATCH = 32
MAX_INPUTS = 512
MAX_STRETCH = 10.0  # of a weight, when scales change; training could not undo more
MAX_STEPS = 20_000
EAGER_ROWS = 4000  # with fewer, it replays up to four times as much
LATEST_ROWS = 400  # a quarter of each replayed batch comes from these


@lru_cache(maxsize=4)
@kernel
def _draw(steps: int, batch: int, rows: int, size: int, reach: int, evenly: bool) -> Array:
    """(steps, batch) places in a ring, biased to its latest rows unless `evenly`.

    An ensemble's networks share a draw, so that the first brings the rows into the cache for the rest.
    """
    np.random.seed(rows % 2**32)
    places = np.empty((steps, batch), np.int64)
    for step in range(steps):
        for at in range(batch):
            draw = np.random.random()
            if not evenly:
                draw *= min(LATEST_ROWS / reach, 1.0) if at < batch // 4 else draw
            places[step, at] = (rows - 1 - int(draw * reach)) % size
    return places


def _line(new: Array, old: Array) -> tuple[Array, Array]:
    """For each column, the slope and shift that best turn the new values into the old."""
    centred = new - new.mean(axis=0)
    slope = ((centred * old).mean(axis=0) + 1e-3) / ((centred * centred).mean(axis=0) + 1e-3)
    slope = np.clip(slope, 0, MAX_STRETCH)
    return slope, old.mean(axis=0) - slope * new.mean(axis=0)


class MlpParams(MemberParams):
    hidden: list[Annotated[int, Field(ge=1, le=512)]] = Field([32], min_length=1, max_length=4)
    """The number of units in each hidden layer."""
    epochs: int = Field(20, ge=1, le=1000)
    """Passes over the rows in a fit. A small table gets more."""
    learning_rate: float = Field(0.005, gt=0, le=0.3)
    """Adam's step size."""
    weight_decay: float = Field(0.03, ge=0, le=3)
    """How fast weights shrink, relative to the learning rate."""
    averaging: float = Field(0.03, gt=0, le=1)
    """It answers with a running average of its weights, which moves this much at each step."""
    replay: int = Field(0, ge=0, le=64)
    """Above 0, it stays in training, on this many recency-biased rows of history for each new row."""
    memory: int = Field(16_000, ge=64, le=2_000_000)
    """How far back it replays, in rows."""
    follow_drift: bool = False
    """After drift, replay no rows from before it."""


class Mlp(Member):
    """A multilayer perceptron with smooth ReLU units. With `replay` it keeps learning between fits."""

    kind = "mlp"
    Params = MlpParams
    params: MlpParams
    compiled = True
    harmonics = True

    @property
    def rehearses(self) -> bool:
        return self.params.replay > 0

    def fit(self, table: Table) -> None:
        self.prepare(table)
        self._latest = NOTHING
        layers, rng = self._blank_layers(), np.random.default_rng([self.setup.seed, len(table)])
        for layer in layers:
            gain = 0.3 if layer is layers[-1] else 0.5 if layer is layers[0] else 1
            layer[:2, :-1] = rng.normal(0, gain / layer.shape[1] ** 0.5, layer[0, :-1].shape)
        self._pack(layers)
        steps = min(max(self.params.epochs * len(table) // BATCH, min(4 * len(table), 300)), MAX_STEPS)
        self._train(table, rng.integers(len(table), size=(steps, BATCH)))

    def prepare(self, table: Table) -> None:
        self._scaler = Scaler(table, roots=True)
        self._scaler.limit(table, MAX_INPUTS)
        centre, spread = centre_and_spread(table.y)
        self._unit = np.array([] if self.setup.task == "classification" else [centre, spread or 1e-300])
        self._sizes = np.array([len(self._scaler), *self.params.hidden, table.outputs])
        self._steps, self._since_drift = 0, sys.maxsize
        self._latest = table.x[-LATEST_ROWS:].copy() if len(self._unit) else NOTHING

    def take_over(self, old: Self) -> None:
        """Weights carry over input by input, and a new input starts at zero."""
        self._sizes[-1] = max(self._sizes[-1], old._sizes[-1])
        first, (before, *rest) = self._blank_layers()[0], old._layers()
        places = self._scaler.places_in(old._scaler)
        first[:, :-1], first[:, -1] = before[:, places] * (places >= 0)[:, None], before[:, -1]
        self._pack([first, *rest[:-1], grown(rest[-1], self._sizes[-1], axis=2)])
        if len(self._unit):
            self._convert(old, places)
        self._steps, self._since_drift, self._latest = old._steps, old._since_drift, NOTHING

    def predict(self, table: Table) -> Array:
        scaler = self._scaler
        return network.answer(table.x, scaler.plan, scaler.knee, self._state[1], self._sizes, self._unit)

    def rehearse(self, history: Table, rows: int) -> None:
        if history.outputs > self._sizes[-1]:
            *layers, last = self._layers()
            self._sizes = np.array([*self._sizes[:-1], history.outputs])
            self._pack([*layers, grown(last, history.outputs, axis=2)])
        eagerness = min(max(EAGER_ROWS / min(rows, self._since_drift), 1), 4)
        new = block_length(rows - 1)
        self._since_drift += new
        reach = min(len(history), self.params.memory, self._since_drift) if history.in_order else len(history)
        batch = BATCH * new // BLOCK
        steps = math.ceil(new * self.params.replay * eagerness / batch)
        self._train(history, _draw(steps, batch, rows, len(history), reach, not history.in_order))

    def adapt(self) -> None:
        if self.params.follow_drift:
            self._since_drift = BLOCK // 2

    def _convert(self, old: Self, places: Array) -> None:
        """Make up for the new scales. Chances are bounded, but a number could leap by their ratio."""
        first, *_, last = self._layers()
        slope, shift = _line(
            self._scaler.transform(self._latest), old._scaler.transform(self._latest)[:, places]
        )
        first[:2, -1] += shift @ first[:2, :-1]
        first[:2, :-1] *= slope[:, None]
        centre, spread = self._unit
        last[:2] *= min(old._unit[1] / spread, MAX_STRETCH)
        last[:2, -1] += np.clip((old._unit[0] - centre) / spread, -MAX_STRETCH, MAX_STRETCH)

    def _train(self, table: Table, batches: Array) -> None:
        params, scaler = self.params, self._scaler
        size = batches.shape[1] / BATCH  # a larger batch takes the steps of several small ones
        rates = params.learning_rate * size**0.5, params.weight_decay * size**0.5, params.averaging * size
        data = table.x, table.y, table.weight
        network.train(
            data, batches, scaler.plan, scaler.knee, self._state, self._sizes, self._unit, self._steps, rates
        )
        self._steps += len(batches)

    def _blank_layers(self) -> list[Array]:
        return [np.zeros((4, inputs + 1, outputs), np.float32) for inputs, outputs in pairwise(self._sizes)]

    def _layers(self) -> list[Array]:
        """Views of the state."""
        shapes = [(4, inputs + 1, outputs) for inputs, outputs in pairwise(self._sizes)]
        parts = np.split(self._state, np.cumsum([shape[1] * shape[2] for shape in shapes])[:-1], axis=1)
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _pack(self, layers: list[Array]) -> None:
        self._state = np.concatenate([layer.reshape(4, -1) for layer in layers], axis=1)

"""A forecast ensemble in process, fed as the service feeds it."""

import numpy as np
import pandas as pd

from driftline.models import changes
from driftline.models.live import LiveEnsemble, check_settings
from driftline.models.predictions import Query
from driftline.models.records import rows_from
from driftline.models.schema import Schema
from driftline.models.settings import Limits, Settings
from driftline.models.spans import Span
from driftline.models.times import read_time, spell_times


def rows_at(times, values, **more):
    spelled = [time.isoformat() if isinstance(time, pd.Timestamp) else time for time in times]
    return [{"ts": ts, "y": float(y), **more} for ts, y in zip(spelled, values, strict=True)]


def series(values, frequency="1h", start="2026-01-05", **more):
    return rows_at(pd.date_range(start, periods=len(values), freq=frequency), values, **more)


def wave(size, noise=1.0, season=24, seed=0):
    clean = 50 + 20 * np.sin(np.arange(size) * 2 * np.pi / season)
    return clean + np.random.default_rng(seed).normal(0, noise, size)


def error(said, truth):
    return float(np.mean(np.abs(said.point - truth)))


class Forecaster:
    def __init__(self, rows=(), **settings):
        self.live = LiveEnsemble(check_settings(Settings(task="forecast", **settings)))
        self.schema = Schema("forecast")
        if rows:
            self.learn(rows)

    def admit(self, rows, learning=True):
        loose = rows_from(rows, Limits())
        self.schema, admitted = self.schema.admit(loose, self.live.settings, Limits(), learning=learning)
        return admitted

    def learn(self, rows):
        return self.live.learn(self.admit(rows))

    def forecast(self, horizon, start=None, **query):
        if start is not None:
            start = read_time(start, self.schema.clock, self.live.settings.timezone, "start")
        return self.live.predict(Query(horizon=horizon, start=start, **query))

    def predict(self, rows, **query):
        return self.live.predict(Query(self.admit(rows, learning=False), **query))

    def next_times(self, horizon, **query):
        return spell_times(self.forecast(horizon, **query).ts, self.schema.dated, self.live.settings.timezone)

    def add(self, kind, **params):
        id = self.live.apply(changes.AddMember({"kind": kind, "params": params}, Span()))
        self.live.apply(changes.GoLive(self.live.membership.fits.of(id).id))
        return id

    def weights(self):
        return {member["id"]: member["weight"] for member in self.live.members()}

    @property
    def inferred(self):
        return self.live.learner.inferred()

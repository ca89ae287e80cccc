"""Small generated streams, and an ensemble to feed them to."""

import numpy as np

from driftline.models.live import LiveEnsemble
from driftline.models.predictions import Query
from driftline.models.rows import Rows
from driftline.models.settings import Settings

START = 1_767_225_600.0  # 2026-01-01


def ensemble(task="regression", **settings):
    return LiveEnsemble(Settings(task=task, **settings))


def ask(live, rows, **options):
    return live.predict(Query(rows, **options))


def cut(rows, start, stop=None):
    return rows.take(slice(start, stop))


def line(size, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=size)
    return Rows(size, {"a": a}, 3 * a + 40 + rng.normal(0, noise, size))


def plane(size, seed=0, flip=False):
    a, b = np.random.default_rng(seed).normal(size=(2, size))
    return Rows(size, {"a": a, "b": b}, np.where((a + b > 0) != flip, "up", "down").tolist())


def demand(size, seed=0):
    """Hourly counts with a daily wave, weather, and a level that wanders."""
    rng, hour = np.random.default_rng(seed), np.arange(size)
    warmth, sky = rng.normal(size=size), rng.choice(["clear", "rain"], size)
    level = np.convolve(rng.normal(size=size + 300), 0.98 ** np.arange(300), "valid")[:size] / 16
    rate = np.exp(3.5 + 1.5 * np.sin(hour * np.pi / 12) + 0.2 * warmth - 0.4 * (sky == "rain") + level)
    x = {"sky": sky.tolist(), "warmth": warmth}
    return Rows(size, x, rng.poisson(rate).astype(float), START + 3600.0 * hour, dated=True)


def unruly(size, task, seed):
    """Features, categories, series, classes and `ts` that come and go, with gaps, late rows and weights."""
    rng, row = np.random.default_rng(seed), np.arange(size)
    base, births = demand(size, seed), rng.integers(0, size // 2, 4)
    x = dict(base.x)
    x["late"] = np.where((row >= births[0]) & (rng.random(size) < 0.8), rng.normal(size=size), np.nan)
    x["code"] = [f"c{rng.integers(1 + at // 20)}" if at >= births[1] else None for at in range(size)]
    ts = base.ts + 3600 * 30 * np.cumsum(rng.random(size) < 0.02) - 3600 * 9 * (rng.random(size) < 0.03)
    ts[(row < births[2] // 8) | (rng.random(size) < 0.01)] = np.nan
    y = (
        base.y
        if task == "regression"
        else [int(np.log1p(v) * (1 + at // 300)) // 2 for at, v in enumerate(base.y)]
    )
    series = [None if at < births[3] else "abc"[at % 3] for at in range(size)]
    return Rows(size, x, y, ts, series, weight=rng.choice([0.5, 1.0, 3.0], size), dated=True)


def numbers(predictions):
    return predictions.point if predictions.probabilities is None else predictions.probabilities


def error(live, rows):
    """Test-then-train, row by row."""
    return live.learn(rows).errors

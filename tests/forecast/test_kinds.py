"""The contract of every forecast member and aggregator, and members that come and go."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from driftline.models import changes
from driftline.models.forecast import kinds
from driftline.models.forecast.members import chronos
from driftline.models.forecast.members.fitted_smoothing import DRIFTING, FLAT, fit_smoothing
from driftline.models.forecast.members.levels import LastValue
from tests.forecast.driver import Forecaster, error, rows_at, series, wave

OWN = [kind.kind for kind in kinds.MEMBERS]
FROM_LAGS = ["linear", "mlp", "extra_trees", "knn"]


@pytest.fixture
def tiny_chronos(monkeypatch):
    pytest.importorskip("chronos")
    monkeypatch.setenv(chronos.MODEL_VARIABLE, "amazon/chronos-bolt-tiny")


@pytest.fixture(params=OWN + FROM_LAGS)
def kind(request):
    if request.param == "chronos":
        request.getfixturevalue("tiny_chronos")
    return request.param


def test_a_member_keeps_the_contract(kind):
    values = np.maximum(wave(260) - 38, 0)
    step = "W" if kind == "yearly" else "1h"
    rows = [
        row
        for name, y in {"a": values, "b": values[:1], "c": [4] * 30}.items()
        for row in series(y, step, series=name)
    ]
    whole, cut = (Forecaster(members=[{"kind": kind}]) for _ in range(2))
    whole.learn(rows)
    for at in range(0, len(rows), 37):
        cut.learn(rows[at : at + 37])
        cut.forecast(2)
    said = whole.forecast(300, explain=True)
    assert np.isfinite(said.votes[0].point[:24]).all() and whole.live.members()[0]["status"] == "active"
    assert said.point.min() >= 0 and said.point.max() < 200 and said.point[600:] == approx(4, abs=0.01)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cut, 5)).forecast(300).point, said.point)
    np.testing.assert_array_equal(whole.forecast(5, series=["a"]).point, said.point[:5])


@pytest.mark.parametrize(
    "kind",
    [
        "seasonal_naive",
        "double_seasonal",
        "seasonal_profile",
        "decomposition",
        "analogues",
        "autoregression",
        *FROM_LAGS,
    ],
)
def test_a_member_that_is_added_late_learns_a_season_and_is_weighed_at_once(kind):
    values = wave(824)
    forecaster = Forecaster(series(values[:800]), members=[{"kind": "last_value"}])
    id = forecaster.add(kind)
    assert forecaster.weights()[id] > 0.8 and error(forecaster.forecast(24), values[800:]) < 4
    forecaster.live.apply(changes.RemoveMember(id))
    assert forecaster.forecast(24).point == approx(values[799])


def test_a_useless_member_gets_no_say():
    forecaster = Forecaster(series(wave(800)))
    id = forecaster.add("random")
    assert forecaster.weights()[id] < 0.001


def test_holt_matches_its_recursion():
    values = np.random.default_rng(0).normal(1, 1, 40).cumsum() + 0.5
    level, trend = values[0], 0.0
    for value in values[1:]:
        miss = value - level - 0.9 * trend
        level, trend = level + 0.9 * trend + 0.5 * miss, 0.9 * trend + 0.2 * miss
    member = {"kind": "trend", "params": {"trend_rate": 0.2, "damping": 0.9}}
    said = Forecaster(series(values), members=[member]).forecast(2)
    assert said.point == approx([level + 0.9 * trend, level + 1.71 * trend], rel=1e-5)


def test_a_new_series_starts_with_what_others_taught_the_shared_model():
    def swinging(size):
        return 50.5 + 10 * (-1.0) ** np.arange(size)

    rows = rows_at(range(500), swinging(500), series="old") + rows_at(range(8), 3 * swinging(8), series="new")
    said = Forecaster(rows, members=[{"kind": "autoregression"}]).forecast(2, series=["new"])
    assert said.point[0] > said.point[1] + 15


@pytest.mark.parametrize("aggregator", [kind.kind for kind in kinds.AGGREGATORS])
def test_an_aggregator_can_be_swapped_in_and_explains_itself(aggregator):
    rows = series(wave(400))
    forecaster = Forecaster(rows[:300], aggregator={"kind": "weighted"})
    forecaster.live.apply(changes.Configure({"aggregator": {"kind": aggregator}}))
    forecaster.learn(rows[300:])
    said = forecaster.forecast(24, explain=True)
    weights, answers = (
        np.array([getattr(vote, name) for vote in said.votes]) for name in ("weight", "point")
    )
    assert weights.sum(axis=0) == approx(1, abs=1e-5) and sum(forecaster.weights().values()) == approx(
        1, abs=1e-5
    )
    assert np.nansum(weights * answers, axis=0) == approx(
        said.point, abs=2 if aggregator == "stack" else 1e-3
    )
    if aggregator in ("mean", "median"):
        assert said.point == approx(getattr(np, f"nan{aggregator}")(answers, axis=0), abs=1e-3)


def test_adle_favours_the_segment_that_resembles_the_present():
    calm, loud = wave(256), 4 * wave(256)
    forecaster = Forecaster(series(np.concatenate([calm, loud, loud, calm[:200]])), preset="adle")
    *_, first, second, third = forecaster.live.members()
    assert {first["kind"], first["trained_rows"]} == {"mlp", 256}
    assert first["weight"] > 10 * max(second["weight"], third["weight"])


def test_chunks_may_be_durations():
    policy = {
        "kind": "add_per_chunk",
        "params": {"member": {"kind": "linear"}, "chunk_size": "7d", "max_members": 2},
    }
    forecaster = Forecaster(series(wave(800)), policies=[policy])
    assert [member["trained_rows"] for member in forecaster.live.members()] == [168, 168]


def test_a_member_that_raises_is_reported_and_left_out(monkeypatch):
    forecaster = Forecaster(series(wave(100)))
    monkeypatch.setattr(LastValue, "forecast", lambda *_: 1 / 0)
    forecaster.learn(series([50], start="2026-01-09T04:00"))
    assert forecaster.live.members()[0]["failure"].startswith("ZeroDivisionError")
    assert np.isfinite(forecaster.forecast(3).point).all()


def test_chronos_has_a_say_and_is_asked_seldom_while_learning(tiny_chronos, monkeypatch):
    calls, ask = [], chronos._median_path
    monkeypatch.setattr(chronos, "_median_path", lambda past: calls.append(1) or ask(past))
    values = wave(1124)
    forecaster = Forecaster(series(values[:1100]), preset="chronos")
    assert len(calls) == 4
    said = forecaster.forecast(24, explain=True)
    assert said.votes[-1].weight.min() > 0.02 and error(said, values[1100:]) < 1.2


def test_a_chronos_model_that_cannot_load_fails_alone(tiny_chronos, monkeypatch, tmp_path):
    monkeypatch.setenv(chronos.MODEL_VARIABLE, str(tmp_path))
    forecaster = Forecaster(series(wave(3)), preset="chronos")
    assert (
        forecaster.live.members()[-1]["status"] == "failed"
        and np.isfinite(forecaster.forecast(2).point).all()
    )


def test_in_the_example_every_recipe_beats_the_last_value(capsys):
    pytest.importorskip("statsmodels")
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "adle.py"))
    figures = [float(line.rpartition(": ")[2]) for line in capsys.readouterr().out.splitlines()]
    assert len(figures) == 6 and max(figures) < 1


@pytest.mark.parametrize("year", [2023, 2024, 2025, 2026])
def test_a_date_that_is_special_each_year_is_foreseen_whatever_the_leap_years(year):
    days = pd.date_range(f"{year - 3}-01-01", f"{year}-10-10")
    usual = (100 + 20 * np.sin(days.day_of_year / 58) + 9 * (days.day_of_week == 4)).to_numpy()
    values = usual - 50 * (days.strftime("%m%d") == "1003") + np.random.default_rng(0).normal(size=len(days))
    rows = rows_at(days[:-14], values[:-14])
    said = Forecaster(rows, members=[{"kind": "yearly"}], aggregator={"kind": "mean"}).forecast(14)
    dips = usual[-14:] - said.point
    assert dips[6] > 20 and np.abs(np.delete(dips, 6)).mean() < 5


def test_an_outage_hardly_bends_the_seasonal_shape():
    values = wave(24 * 9)
    spoiled = values[: 24 * 8].copy()
    spoiled[100:106] = 400
    said = Forecaster(series(spoiled), members=[{"kind": "decomposition"}], aggregator={"kind": "mean"})
    assert error(said.forecast(24), values[24 * 8 :]) < 5


def test_fitted_smoothing_averages_noise_follows_a_walk_and_finds_a_drift():
    noise, fits = np.random.default_rng(0).normal(size=160).astype(np.float32), np.empty((3, 2))
    noise[0] = 3
    fit_smoothing(noise, fits)
    assert abs(fits[FLAT, 0]) < 0.6
    fit_smoothing(walk := noise[::-1].cumsum()[::-1].copy(), fits)
    assert fits[FLAT, 0] == approx(walk[0], abs=0.6)
    fit_smoothing(noise - 2 * np.arange(160, dtype=np.float32), fits)
    assert fits[DRIFTING, 1] == approx(2, abs=0.05)


def test_a_member_that_forecasts_from_lags_keeps_its_inputs_when_a_season_is_found():
    values = wave(417, season=17)
    policy = {
        "kind": "add_per_chunk",
        "params": {"member": {"kind": "linear"}, "chunk_size": 32, "max_members": 20},
    }
    forecaster = Forecaster(rows_at(range(32), values[:32]), policies=[policy], aggregator={"kind": "mean"})
    assert forecaster.inferred["seasons"] == []
    forecaster.learn(rows_at(range(32, 40), values[32:40]))
    before = forecaster.forecast(5, start=32, explain=True).votes[0].point
    forecaster.learn(rows_at(range(40, 400), values[40:400]))
    assert forecaster.inferred["seasons"] == [17]
    assert forecaster.forecast(5, start=32, explain=True).votes[0].point == approx(before)

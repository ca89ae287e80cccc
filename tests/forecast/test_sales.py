"""Sales as shops export them, and what is known ahead."""

import holidays
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from driftline.models import changes
from driftline.models.errors import NotFound
from tests.forecast.driver import Forecaster, error, rows_at, series, wave


@pytest.mark.parametrize("frequency", [None, "1D"])
def test_receipts_add_up_to_their_calendar_day(frequency):
    rng = np.random.default_rng(0)
    days = pd.date_range("2026-01-05", periods=140)
    open_days = days[days.day_of_week != 2].repeat(6)
    times = (
        open_days + pd.to_timedelta(rng.integers(8 * 3600, 23 * 3600, len(open_days)), "s")
    ).sort_values()
    forecaster = Forecaster(
        rows_at(times, [2.5] * len(times)), on_repeat="sum", gaps="zero", frequency=frequency
    )
    assert forecaster.next_times(1) == ["2026-05-25T00:00:00Z"]
    assert forecaster.forecast(7).point == approx([15, 15, 0, 15, 15, 15, 15], abs=0.5)
    scores = forecaster.live.metrics()
    assert scores["ensemble"]["rolling"] < 2 and scores["by_horizon"][0]["error"] < 2


def test_repeats_are_averaged_or_replaced():
    rows = rows_at([0, 1, 2, 2, 2, 1], [1, 1, 3, 4, 8, 2])
    assert Forecaster(rows, on_repeat="mean").live.learner.past(None, 9)[1].tolist() == [1, 1.5, 5]
    forecaster = Forecaster()
    assert forecaster.learn(rows).replaced.tolist() == [False] * 3 + [True] * 3
    assert forecaster.live.learner.past(None, 9)[1].tolist() == [1, 2, 8]


@pytest.mark.parametrize("on_repeat, amended", [("last", 9), ("sum", 13), ("mean", 6.5)])
def test_a_correction_amends_its_step(on_repeat, amended):
    rows = [row | {"id": str(at)} for at, row in enumerate(rows_at([0, 1, 1, 2], [1, 4, 5, 1]))]
    forecaster = Forecaster(rows, on_repeat=on_repeat)
    forecaster.live.correct(forecaster.admit([rows[2] | {"y": 9}]))
    assert forecaster.live.learner.past(None, 9)[1].tolist() == [1, amended, 1]


def test_means_of_sparse_sales_add_up_and_medians_are_zero():
    rng, days = np.random.default_rng(0), pd.date_range("2025-01-01", periods=300)
    rates, rows = rng.uniform(0.1, 0.4, 40), []
    for shop, rate in enumerate(rates):
        sold = rng.poisson(rate, 300)
        rows += rows_at(days[sold > 0], sold[sold > 0], series=f"s{shop}")
    forecaster = Forecaster(rows, gaps="zero", frequency="1D")
    said = forecaster.forecast(28, start="2025-10-28")
    assert len(set(said.ts[::28])) == 1 and np.mean(said.point == 0) > 0.95
    forecaster.live.apply(changes.Configure({"point": "mean"}))
    assert forecaster.forecast(28, start="2025-10-28").point.sum() == approx(28 * rates.sum(), rel=0.12)


def test_a_series_that_ended_is_forecast_to_sell_nothing():
    rows = series(wave(100, season=7), "1D", series="ended") + series(
        wave(200, season=7), "1D", series="alive"
    )
    said = Forecaster(rows, gaps="zero").forecast(7, start="2026-07-24")
    assert said.point[:7].max() < 1 and said.point[7:].min() > 25


def test_series_are_listed_and_a_removed_one_leaves_no_trace():
    forecaster = Forecaster(series(wave(100), series="a") + series(1e6 - wave(50), series="b"))
    total, [listed] = forecaster.live.learner.series(1, 5)
    assert (total, listed["series"], listed["rows"], listed["last"]) == (2, "b", 50, "2026-01-07T01:00:00Z")
    forecaster.live.apply(changes.RemoveSeries("b"))
    with pytest.raises(NotFound, match="'b'"):
        forecaster.forecast(1, series=["b"])
    forecaster.learn(series([3], series="c"))
    said = forecaster.forecast(1, series=["c"], levels=(80,))
    assert said.point == approx([3], abs=0.5) and said.intervals[80].max() < 6
    assert [row["series"] for row in forecaster.live.metrics()["by_series"]] == ["a", "c"]


def test_a_price_a_category_and_a_bend_are_learned_together():
    rng, size = np.random.default_rng(0), 620
    price, warmth = rng.uniform(4, 6, size), rng.normal(15, 8, size)
    display = rng.choice(["none", "shelf", "door"], size)
    values = 200 + wave(size, season=7) - 15 * price + 2 * abs(warmth - 15) + 25 * (display == "door")
    rows = [
        row
        | {
            "x": {
                "price": price[at],
                "warmth": warmth[at],
                "display": str(display[at]),
                "noise": rng.normal(),
            }
        }
        for at, row in enumerate(series(values, "1D"))
    ]
    forecaster = Forecaster(rows[:600])
    assert error(forecaster.predict(rows[600:]), values[600:]) < 2
    assert set(forecaster.live.learner.relied_on()) == {"price", "warmth", "display"}
    assert error(forecaster.forecast(20), values[600:]) < 25


def test_a_promotion_is_expected_to_work_in_a_series_that_never_had_one():
    rng, rows = np.random.default_rng(0), []
    for name, level, chance in (("a", 100, 0.1), ("b", 10, 0.1), ("new", 1000, 0)):
        promoted = rng.random(200) < chance
        values = level * (1 + 0.5 * promoted + rng.normal(0, 0.02, 200))
        rows += [
            row | {"x": {"on": bool(on)}}
            for row, on in zip(series(values, "1D", series=name), promoted, strict=True)
        ]
    ask = [{"ts": "2026-07-24", "series": "new", "x": {"on": on}} for on in (False, True)]
    assert Forecaster(rows).predict(ask).point == approx([1000, 1500], rel=0.07)


@pytest.mark.parametrize("gaps", ["missing", "zero"])
def test_a_holiday_is_foreseen(gaps):
    days, closed = pd.date_range("2023-01-01", "2026-04-10"), holidays.country_holidays("DE")
    values = np.where(
        [day in closed for day in days], 0, 100 + np.random.default_rng(0).normal(0, 2, len(days))
    )
    rows = [row for row in rows_at(days[:-14], values[:-14]) if row["y"] or gaps == "missing"]
    assert Forecaster(rows, country="DE", gaps=gaps).forecast(14).point == approx(values[-14:], abs=15)

"""Steps, seasons, and rows that are not where they should be."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from pytest import approx

from driftline.models.errors import InvalidInput
from driftline.models.settings import Settings
from tests.forecast.driver import Forecaster, error, rows_at, series, wave

FREQUENCIES = ["100ms", "1s", "7s", "5min", "1h", "6h", "1D", "B", "W-WED", "14D", "28D", "30D"]
FREQUENCIES += ["MS", "ME", "BMS", "BME", "2MS", "QS", "QE", "YS", "YE", "SMS", "SMS-16", "SME", "15D"]
OFFSETS = [pd.DateOffset(months=1), pd.offsets.CustomBusinessDay(weekmask="Mon Tue Wed Thu Fri Sat")]
NAIVE = {"members": [{"kind": "last_value"}]}


def moments(spelled):
    return list(pd.to_datetime(spelled, utc=True, format="ISO8601"))


@pytest.mark.parametrize("frequency", FREQUENCIES + OFFSETS, ids=str)
@settings(max_examples=4)
@given(day=st.integers(0, 27), month=st.integers(1, 12), size=st.integers(24, 70))
def test_the_calendar_of_the_rows_goes_on(frequency, day, month, size):
    times = pd.date_range(f"2021-{month}-{day + 1}", periods=size + 9, freq=frequency, tz="UTC")
    assert moments(Forecaster(rows_at(times[:size], range(size)), **NAIVE).next_times(9)) == list(
        times[size:]
    )


@pytest.mark.parametrize("step", [1, 10, 7, 0.5, 1001])
def test_counted_steps_go_on(step):
    forecaster = Forecaster(rows_at([3 + step * at for at in range(9)], range(9)), **NAIVE)
    assert forecaster.next_times(2) == [3 + 9 * step, 3 + 10 * step]


@pytest.mark.parametrize("frequency", ["15min", "1D", "B", "W-FRI", "ME", "QS", "YS", "SME"])
def test_a_given_frequency_applies_from_one_row(frequency):
    times = pd.date_range("2026-01-01", periods=4, freq=frequency, tz="UTC")
    assert moments(Forecaster(rows_at(times[:1], [1]), frequency=frequency).next_times(3)) == list(times[1:])


@pytest.mark.parametrize("frequency", ["often", "0h", "-1D", "bh", "", "9" * 400])
def test_a_frequency_that_names_no_step_is_refused(frequency):
    with pytest.raises(ValidationError, match="frequency"):
        Settings(task="forecast", frequency=frequency)


@pytest.mark.parametrize("seed", range(3))
def test_jitter_and_missing_rows_keep_the_season(seed):
    rng, values = np.random.default_rng(seed), wave(624)
    times = pd.date_range("2026-01-05", periods=600, freq="1h")
    times += pd.to_timedelta(rng.integers(-500, 500, 600), "s")
    kept = np.append(rng.random(599) > 0.2, True)
    forecaster = Forecaster(rows_at(times[kept], values[:600][kept]))
    assert forecaster.inferred["frequency"] == "1h"
    assert error(forecaster.forecast(24), values[600:]) < 1.5


@pytest.mark.parametrize("history", [64, 32_768])
def test_a_finer_step_is_taken_up(history):
    forecaster = Forecaster(series(wave(400, 0.1)), history=history)
    values = wave(2096, 0.1, season=96)
    forecaster.learn(series(values[1600:2000], "15min", pd.Timestamp("2026-01-05") + pd.Timedelta(hours=400)))
    assert forecaster.inferred["frequency"] == "15min" and forecaster.inferred["seasons"] == [96, 672]
    assert error(forecaster.forecast(96), values[2000:]) < 1.5


@pytest.mark.parametrize(
    "last", ["2026-03-28 20:00", "2026-03-30 03:00", "2026-10-24 20:00", "2026-10-26 03:00"]
)
def test_a_local_day_keeps_its_shape_across_a_clock_change(last):
    end = pd.Timestamp(last, tz="Europe/Berlin") + pd.Timedelta(hours=24)
    times = pd.date_range(end=end, periods=524, freq="1h")
    values = 10 + 30.0 * ((times.hour >= 8) & (times.hour < 17))
    forecaster = Forecaster(timezone="Europe/Berlin")
    assert not forecaster.learn(rows_at(times[:500], values[:500])).replaced.any()
    assert moments(forecaster.next_times(24)) == list(times[500:])
    assert forecaster.forecast(24).point == approx(values[500:], abs=2)


def test_local_midnights_stay_midnights():
    rows = rows_at(pd.date_range("2026-03-10", "2026-03-28"), range(19))
    times = Forecaster(rows, timezone="Europe/Berlin").next_times(2)
    assert times == ["2026-03-29T00:00:00+01:00", "2026-03-30T00:00:00+02:00"]


@pytest.mark.parametrize("order", ["newest first", "history after live rows", "shuffled"])
def test_history_in_any_order_is_learned_from(order):
    values = wave(724)
    rows = series(values[:700])
    arranged = {
        "newest first": rows[::-1],
        "history after live rows": rows[-5:] + rows[:-5],
        "shuffled": [rows[at] for at in np.random.default_rng(0).permutation(700)],
    }[order]
    said = Forecaster(arranged).forecast(24, levels=(80,))
    assert said.ts[0] == pd.Timestamp(rows[-1]["ts"]).timestamp() + 3600
    assert error(said, values[700:]) < 1.3 and np.ptp(said.intervals[80], axis=1).mean() < 5


@pytest.mark.parametrize("year", ["2027", "2062", "2016", "0026", "9026"])
@pytest.mark.parametrize("at", [0, 1, 150, 299])
def test_one_mistyped_year_strands_nothing(year, at):
    values = wave(314, season=7)
    rows = series(values[:300], "1D")
    rows.insert(at, rows[at] | {"ts": year + rows[299]["ts"][4:]})
    forecaster = Forecaster(rows)
    assert forecaster.next_times(1) == ["2026-11-01T00:00:00Z"]
    assert error(forecaster.forecast(14), values[300:]) < 2


def test_a_series_that_resumes_much_later_moves_on():
    forecaster = Forecaster(series(wave(300)) + series(wave(3), start="2027-01-04"))
    assert forecaster.next_times(1) == ["2027-01-04T03:00:00Z"]
    assert error(forecaster.forecast(24), wave(27, 0)[3:]) < 3


def test_years_of_history_may_follow_the_first_live_row():
    rows = series(wave(900, season=7), "1D")
    forecaster = Forecaster(rows[-1:] + rows[:-4])
    assert moments(forecaster.next_times(1)) == [
        pd.Timestamp(rows[-1]["ts"], tz="UTC") + pd.Timedelta(days=1)
    ]


def test_two_seasons_are_found_without_a_calendar():
    steps = np.arange(1540)
    values = 10 * (steps % 7 == 0) + 8 * (steps % 30 < 3) + np.random.default_rng(0).normal(0, 0.3, 1540)
    forecaster = Forecaster(rows_at(steps[:1500].tolist(), values[:1500]))
    assert forecaster.inferred["seasons"] == [7, 30]
    assert error(forecaster.forecast(40), values[1500:]) < 0.5


def test_a_week_is_found_among_counted_hours():
    values = wave(1200) + 6 * (np.arange(1200) % 168 < 120)
    assert Forecaster(rows_at(range(1200), values), **NAIVE).inferred["seasons"] == [24, 168]


def test_a_clear_season_outweighs_the_calendar_and_a_given_one_outweighs_both():
    rows = series(wave(600, season=17))
    assert Forecaster(rows, **NAIVE).inferred["seasons"] == [17]
    assert Forecaster(rows, seasons=[5, 9], **NAIVE).inferred["seasons"] == [5, 9]
    noise = rows_at(range(600), np.random.default_rng(0).normal(size=600))
    assert Forecaster(noise, **NAIVE).inferred["seasons"] == []
    noisy_swell = rows_at(range(600), wave(600, 8, season=2000))
    assert Forecaster(noisy_swell, **NAIVE).inferred["seasons"] == []


@pytest.mark.parametrize("days", [12, 31, 61, 250])
@pytest.mark.parametrize("at", [150, 290, 298])
def test_a_mistyped_month_is_taken_back_when_the_series_goes_on(days, at):
    values = wave(314, season=7)
    rows = series(values[:300], "1D")
    rows.insert(at, {"ts": (pd.Timestamp(rows[at]["ts"]) + pd.Timedelta(days=days)).isoformat(), "y": 50})
    forecaster = Forecaster(rows)
    assert forecaster.next_times(1) == ["2026-11-01T00:00:00Z"]
    assert forecaster.live.learner.past(None, 400)[1].tolist() == values[:300].tolist()


def test_a_backlog_may_follow_the_first_row_after_an_outage():
    values = wave(200)
    rows = series(values)
    forecaster = Forecaster(rows[:150] + rows[-1:] + rows[150:151], **NAIVE)
    assert forecaster.forecast(1).point == approx(values[-1:])
    forecaster.learn(rows[151:-1])
    assert forecaster.live.learner.past(None, 400)[1].tolist() == values.tolist()


@pytest.mark.parametrize("frequency, first_total", [("SMS", 14), ("SMS-16", 15), ("SME", 15)])
def test_receipts_add_up_to_half_months(frequency, first_total):
    forecaster = Forecaster(
        series([1] * 59, "1D", "2026-01-01"), frequency=frequency, on_repeat="sum", **NAIVE
    )
    times, totals = forecaster.live.learner.past(None, 9)
    assert totals[:2].tolist() == [first_total, 31 - first_total]
    assert list(pd.to_datetime(times, unit="s")) == list(
        pd.date_range("2026-01-01", periods=4, freq=frequency)
    )


def test_a_long_smooth_season_is_found_at_its_peak():
    values = wave(2000, 6, season=169)
    assert Forecaster(rows_at(range(2000), values), **NAIVE).inferred["seasons"] == [approx(169, abs=1)]


def test_steps_of_a_few_minutes_have_the_hour_as_a_season():
    values = wave(1012, season=288) + 30 * (np.arange(1012) % 12 == 0)
    forecaster = Forecaster(series(values[:1000], "5min"))
    assert forecaster.inferred["seasons"] == [12, 288, 2016]
    assert error(forecaster.forecast(12), values[1000:]) < 1.6


@pytest.mark.parametrize("frequency, ts", [("1h", 3), ("MS", 3), ("10", "2026-01-05")])
def test_a_frequency_of_the_wrong_kind_is_refused(frequency, ts):
    with pytest.raises(InvalidInput, match="frequency"):
        Forecaster(rows_at([ts], [1]), frequency=frequency)
